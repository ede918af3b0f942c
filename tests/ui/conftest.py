import pytest

from tests.ui import hosts
from tests.ui.notebook import IMPORTS, Notebook


# For the package, because Playwright holds the thread's event loop, which later tests may need.
@pytest.fixture(scope="package")
def browser():
    with hosts.chromium() as browser:
        yield browser


@pytest.fixture(scope="package")
def server(tmp_path_factory):
    with hosts.jupyter(tmp_path_factory.mktemp("jupyter")) as server:
        yield server


@pytest.fixture(scope="package")
def shared(browser, server):
    notebook = Notebook(hosts.offline_page(browser), server, "shared.ipynb").connected()
    notebook.execute(IMPORTS)
    return notebook


@pytest.fixture
def lab(shared):
    """An empty notebook in JupyterLab. No test may make its page throw, or ask the network for anything."""
    shared.page.errors.clear()
    shared.page.refused.clear()
    yield shared
    shared.clear()
    assert shared.page.errors == shared.page.refused == []


@pytest.fixture
def new_page(browser):
    """Makes pages that share no memory or cache."""
    pages = []

    def make(**options):
        pages.append(hosts.offline_page(browser, **options))
        return pages[-1]

    yield make
    for page in pages:
        page.context.close()
