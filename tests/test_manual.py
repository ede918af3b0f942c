"""Runs every notebook, and every example in the README and the docs."""

import re

import nbformat
import pytest
from nbclient import NotebookClient

from tests.pages import EXAMPLE, LIBRARY_PAGES, ROOT, run_examples

NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
LINK = re.compile(r"\]\((?!\w+:|#)([^)#\s]+)")

# A widget computes on a thread, and raises its error only when asked for the result.
AWAIT_WIDGETS = """
import gc
from pdwidget import PDWidget
widgets = [each for each in gc.get_objects() if issubclass(type(each), PDWidget) and each.comm]
assert len(widgets) == {count}
for widget in widgets:
    assert len(widget.to_frame())
    widget.close()
"""


def name(path):
    return path.name


@pytest.mark.parametrize("path", NOTEBOOKS, ids=name)
def test_a_notebook_runs_without_error_or_warning(path, tmp_path):
    notebook = nbformat.read(path, as_version=4)
    assert not any(cell.get("outputs") or cell.get("execution_count") for cell in notebook.cells)
    count = sum(cell.source.count("PDWidget(") for cell in notebook.cells if cell.cell_type == "code")
    notebook.cells.append(nbformat.v4.new_code_cell(AWAIT_WIDGETS.format(count=count)))
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    assert any({"image/png", "image/jpeg"} & set(output.get("data", ())) for output in outputs)


@pytest.mark.parametrize(
    "path", [page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))], ids=name
)
def test_the_examples_of_a_page_run_in_order(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_examples(path)


@pytest.mark.parametrize("path", [*PAGES, *LIBRARY_PAGES, *NOTEBOOKS], ids=name)
def test_links_lead_to_files(path):
    assert [link for link in LINK.findall(path.read_text("utf-8")) if not (path.parent / link).exists()] == []
