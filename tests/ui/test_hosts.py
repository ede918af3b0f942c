"""Several widgets, reopening, and the hosts other than JupyterLab."""

import json
import re
import subprocess
import sys

import pytest
from playwright.sync_api import expect

from pdwidget import Explainer
from tests.ui import hosts
from tests.ui.notebook import IMPORTS, Notebook, write
from tests.ui.screen import Screen
from tests.widget import models

STILL = ".pdw-preview img"
TIMES = [1000, 1500, 2000, 2500, 3000]

OPEN = """async ([path, shouldStart]) => {
    jupyterapp.shell.currentWidget?.dispose();
    const kernelPreference = {shouldStart};
    await jupyterapp.commands.execute("docmanager:open", {path, factory: "Notebook", kernelPreference});
}"""

MARIMO = """
import marimo

app = marimo.App()


@app.cell
def _():
    import marimo as mo

    from pdwidget import PDWidget
    from tests.widget import models

    more = mo.ui.checkbox(label="One more")
    more
    return PDWidget, models, more


@app.cell
def _(PDWidget, models, more):
    PDWidget(*models.pbc(), nvars=2 + more.value, ice=True)
    return
"""


def expected(**settings):
    return Explainer(*models.pbc()).curves(**settings).to_frame()


def stills_shown(page):
    return page.locator(STILL).filter(visible=True)


def is_a_picture(image):
    return image.evaluate("async image => { await image.decode(); return image.naturalWidth > 300; }")


@pytest.fixture(scope="module")
def five(browser, server):
    """A notebook that was saved with five live widgets, each of which was then at its own horizon."""
    page = hosts.offline_page(browser, height=4000)
    notebook = Notebook(page, server, "five.ipynb").connected()
    notebook.execute(IMPORTS)
    for cell, time in enumerate(TIMES):
        notebook.show("PDWidget(*models.pbc(), ice=True)", cell).slide("Horizon", time)
    for cell, time in enumerate(TIMES):
        expect(page.locator(STILL).nth(cell)).to_have_attribute("alt", re.compile(f"time {time}"))
    notebook.save()
    yield notebook
    notebook.shut_down()
    page.context.close()


@pytest.fixture(scope="module")
def reader(browser, server):
    """JupyterLab in a page that has never met a widget or a kernel."""
    page = hosts.offline_page(browser, height=4000)
    page.goto(f"{server.url}/lab/workspaces/reader?token={server.token}")
    page.wait_for_function("window.jupyterapp")
    page.evaluate("async () => { await jupyterapp.restored; }")
    yield page
    page.context.close()


def test_five_widgets_keep_apart_and_hide_their_still_pictures(five):
    for cell, time in enumerate(TIMES):
        five.screen(cell).shows(expected(time=time))
    expect(stills_shown(five.page)).to_have_count(0)
    assert five.page.errors == five.page.refused == []


def test_five_widgets_add_little_to_a_notebook_with_their_state(five):
    state = json.loads(five.path.read_text())["metadata"]["widgets"]
    assert json.dumps(state).count('"_library"') >= 5
    assert five.path.stat().st_size <= 2.5e6


def test_a_page_reload_restores_the_view_and_its_settings(five):
    five.page.reload()
    screen = five.connected().screen(4).ready()
    expect(screen.control("slider", "Horizon")).to_have_value("3000")
    expect(screen.control("checkbox", "ICE lines")).to_be_checked()
    screen.shows(expected(time=3000))
    expect(stills_shown(five.page)).to_have_count(0)
    screen.choose("Scale", "RMST").shows(expected(time=3000, scale="rmst"))
    screen.choose("Scale", "Survival")


def reopen(notebook, page, *, state, trusted, kernel):
    saved, name = json.loads(notebook.path.read_text()), f"reopened-{state}-{trusted}-{kernel}.ipynb"
    # A signature goes by the content, so each copy is made different.
    saved["metadata"] |= {"title": name}
    if not state:
        del saved["metadata"]["widgets"]
    notebook.path.with_name(name).write_text(json.dumps(saved))
    if trusted:
        jupyter(notebook.path.parent, "trust", name)
    page.evaluate(OPEN, [name, kernel])


@pytest.mark.parametrize(("state", "trusted"), [(False, False), (True, False), (True, True)])
def test_with_no_kernel_a_reopened_notebook_shows_each_picture_once(five, reader, state, trusted):
    reopen(five, reader, state=state, trusted=trusted, kernel=False)
    pictures = reader.locator(".jp-OutputArea :is(img, .pdw)").filter(visible=True)
    expect(pictures).to_have_count(5)
    assert is_a_picture(pictures.last)
    assert reader.refused == []


def test_with_a_new_kernel_a_reopened_notebook_shows_each_picture_once(five, reader):
    reopen(five, reader, state=True, trusted=True, kernel=True)
    expect(reader.locator(".jp-OutputArea .lm-Widget:empty[class*=jp-Rendered]")).to_have_count(0)
    expect(stills_shown(reader)).to_have_count(5)


def jupyter(folder, *arguments):
    command = [sys.executable, "-m", "jupyter", *arguments]
    done = subprocess.run(command, cwd=folder, env=hosts.environment(folder), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_nbconvert_shows_each_picture_once_with_no_network(five, new_page):
    folder = five.path.parent
    write(folder / "unrun.ipynb", IMPORTS, "w = PDWidget(*models.pbc(), nvars=2)\nw", "w.time = 777")
    jupyter(folder, "nbconvert", "--to=html", "five.ipynb")
    jupyter(folder, "nbconvert", "--to=html", "--execute", "unrun.ipynb")
    for name, times in (("five", TIMES), ("unrun", [777])):
        page = new_page()
        page.goto((folder / f"{name}.html").as_uri())
        expect(page.locator("img, .pdw").filter(visible=True)).to_have_count(len(times))
        for image, time in zip(stills_shown(page).all(), times, strict=True):
            assert f"time {time}" in image.get_attribute("alt")
            assert is_a_picture(image)


def exercise(screen):
    screen.ready().shows(expected(nvars=2))
    screen.slide("Horizon", 2500).shows(expected(nvars=2, time=2500))
    screen.control("slider", "Horizon").press("ArrowLeft")
    expect(screen.y_title).to_contain_text("time 2499")
    screen.panels.first.click()
    expect(screen.ready().enlarged.locator("canvas")).to_be_visible()
    assert b",2499" in screen.press("Export").download("CSV")
    expect(stills_shown(screen.page)).to_have_count(0)


def test_notebook_7(server, new_page):
    notebook = Notebook(new_page(), server, "seven.ipynb", app="notebook").connected()
    notebook.execute(IMPORTS)
    exercise(notebook.explain("models.pbc()", "nvars=2, ice=True"))
    notebook.shut_down()


def test_marimo(tmp_path, new_page):
    (tmp_path / "notebook.py").write_text(MARIMO)
    with hosts.marimo(tmp_path, "notebook.py") as server:
        page = new_page()
        page.goto(f"{server.url}?access_token={server.token}")
        screen = Screen(page.locator(".pdw"))
        exercise(screen)
        page.get_by_label("One more").click()
        expect(screen.panels).to_have_count(3)
        screen.ready().slide("Horizon", 900).shows(expected(nvars=3, time=900))
