import pytest

from tests.pages import LIBRARY_PAGES, run_examples


@pytest.mark.parametrize("path", LIBRARY_PAGES, ids=lambda path: path.name)
def test_the_examples_of_a_page_run_in_order(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(path)
