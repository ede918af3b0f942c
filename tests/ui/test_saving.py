"""What a saved notebook holds, and what its readers see."""

import base64
import io
import json
import re
import subprocess
import sys

import nbformat
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.ui import hosts
from tests.ui.notebook import IMPORTS, PANEL, RUN_CELL, Notebook, previews, write
from tests.ui.test_hosts import expected
from tests.widget.peer import until

PICTURE = ".pdw-preview img"
TIMES = [1000, 1500, 2000, 2500, 3000]

OPEN = """async ([path, shouldStart]) => {
    jupyterapp.shell.currentWidget?.dispose();
    const kernelPreference = {shouldStart};
    await jupyterapp.commands.execute("docmanager:open", {path, factory: "Notebook", kernelPreference});
}"""

HOLD_PREVIEWS = """
import threading
from pdwidget.widget import preview
gate, rendered = threading.Event(), preview._rendered
preview._rendered = lambda spec: gate.wait() and rendered(spec)
"""


def pictures_shown(page):
    return page.locator(PICTURE).filter(visible=True)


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
        expect(page.locator(PICTURE).nth(cell)).to_have_attribute("alt", re.compile(f"time {time}"))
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


def test_five_widgets_keep_apart_and_hide_their_previews(five):
    for cell, time in enumerate(TIMES):
        five.screen(cell).shows(expected(time=time))
    expect(pictures_shown(five.page)).to_have_count(0)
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
    expect(pictures_shown(five.page)).to_have_count(0)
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
    expect(reader.locator(".jupyter-widgets-disconnected")).to_have_count(5)
    expect(pictures_shown(reader)).to_have_count(5)
    # A new widget brings the front end's code, which the saved ones then run too, with nothing to draw.
    reader.wait_for_function(f"{PANEL}.sessionContext.session?.kernel?.status == 'idle'")
    assert reader.evaluate(RUN_CELL, [5, IMPORTS + "PDWidget(*models.pbc(), nvars=1)"]) == []
    expect(reader.locator(".pdw")).to_have_count(6)
    expect(reader.locator(".pdw-panel").filter(visible=True)).to_have_count(1)
    expect(pictures_shown(reader)).to_have_count(5)


def jupyter(folder, *arguments):
    command = [sys.executable, "-m", "jupyter", *arguments]
    done = subprocess.run(command, cwd=folder, env=hosts.environment(folder), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_nbconvert_shows_each_picture_once_with_no_network(five, new_page):
    folder = five.path.parent
    in_a_tab = "import ipywidgets\nipywidgets.Tab([PDWidget(*models.pbc(), nvars=1, time=888)])"
    write(
        folder / "unrun.ipynb", IMPORTS, "w = PDWidget(*models.pbc(), nvars=2)\nw", in_a_tab, "w.time = 777"
    )
    jupyter(folder, "nbconvert", "--to=html", "five.ipynb")
    jupyter(folder, "nbconvert", "--to=html", "--execute", "unrun.ipynb")
    for name, times in (("five", TIMES), ("unrun", [777, 888])):
        page = new_page()
        page.goto((folder / f"{name}.html").as_uri())
        expect(page.locator("img, .pdw").filter(visible=True)).to_have_count(len(times))
        for image, time in zip(pictures_shown(page).all(), times, strict=True):
            assert f"time {time}" in image.get_attribute("alt")
            assert is_a_picture(image)


def picture_of(preview):
    (data,) = [preview[kind] for kind in ("image/png", "image/jpeg") if kind in preview]
    return Image.open(io.BytesIO(base64.b64decode(data)))


def test_a_save_holds_the_present_view_or_none_and_the_widget_says_which(server, new_page):
    notebook = Notebook(new_page(), server, "reloaded.ipynb").connected()
    notebook.execute(IMPORTS)
    notebook.show("PDWidget(*models.pbc(), ice=True)")
    for nvars, is_reloaded in ((4, False), (2, True)):
        (before,) = notebook.saved_previews()
        assert "faint lines" in before["text/plain"]
        if is_reloaded:
            notebook.page.reload()
        screen = notebook.connected().screen().ready()
        notebook.execute(HOLD_PREVIEWS)
        screen.tick("ICE lines", False).slide("Features", nvars)
        expect(screen.root.get_by_text("Not ready to save")).to_be_in_viewport()
        (meanwhile,) = previews(notebook.save())
        assert "not drawn yet" in meanwhile["text/plain"]
        assert "base64" not in json.dumps(meanwhile)
        assert set(meanwhile) == {"text/plain", "text/html"}

        notebook.execute("preview._rendered = rendered; gate.set()")
        (after,) = notebook.saved_previews()
        assert after["text/plain"] == notebook.value("w.caption")
        assert "faint lines" not in after["text/plain"]
        assert picture_of(after).tobytes() != picture_of(before).tobytes()
        screen.tick("ICE lines")
    notebook.shut_down()


def test_the_picture_of_thirty_features_has_them_all_at_full_size(lab):
    lab.show("PDWidget(*models.cancer(), nvars=30, ice=True, ice_lines=30)")
    (preview,) = lab.saved_previews()
    lab.execute("from pdwidget.results.files import svg")
    width, height = lab.value("svg(w.to_vegalite(width=min(w._connection.width, 900))).size")
    assert picture_of(preview).size == pytest.approx((1.25 * width, 1.25 * height), abs=2)


def test_a_widget_in_a_tab_has_a_picture(lab):
    lab.execute("import ipywidgets; w = PDWidget(*models.pbc(), nvars=2)")
    lab.run("ipywidgets.Tab([ipywidgets.VBox([w]), ipywidgets.Label('other')])")
    lab.screen().ready().slide("Horizon", 900)
    lab.run("ipywidgets.VBox([ipywidgets.Label('plain')])", cell=1)
    assert [output.output_type for output in lab.save().cells[1].outputs] == ["execute_result"]
    (preview,) = lab.saved_previews()
    assert "time 900" in preview["text/plain"]
    assert picture_of(preview).width > 300
    expect(pictures_shown(lab.page)).to_have_count(0)


def test_where_no_picture_can_be_saved_the_widget_says_so(lab):
    lab.execute("import ipywidgets; w = PDWidget(*models.pbc(), nvars=2, ice=True)")
    lab.run("out = ipywidgets.Output()\ndisplay(out)\nwith out: display(w)")
    expect(lab.screen().ready().root.get_by_text("A saved notebook will not show this view")).to_be_visible()
    assert "base64" not in json.dumps(lab.save())


def test_a_failed_first_draw_is_saved_as_its_error(lab):
    lab.execute("box = models.Gated(); box.failure = RuntimeError('out of <b>licences</b>')")
    lab.explain("box, box.X")
    (preview,) = lab.saved_previews()
    assert "out of &lt;b&gt;licences" in preview["text/html"]


def test_a_picture_that_cannot_be_made_is_reported(lab):
    lab.execute(HOLD_PREVIEWS + "preview._rendered = lambda spec: 1 / 0")
    try:
        screen = lab.explain("models.pbc()", "nvars=1")
        expect(screen.root.get_by_text("The picture for the saved notebook failed")).to_be_visible()
    finally:
        lab.execute("preview._rendered = rendered")
    assert "ZeroDivisionError" in previews(lab.save())[0]["text/plain"]


def test_a_cell_that_runs_again_stops_its_picture_and_a_new_display_starts_it(lab):
    lab.execute("""
        from pdwidget.common.progress import checkpoint
        from pdwidget.widget import preview
        import time
        drawing, rendered = [], preview._rendered
        def endless(spec):
            drawing.append(spec)
            try:
                while True:
                    checkpoint(), time.sleep(0.01)
            finally:
                drawing.clear()
        preview._rendered = endless
    """)
    try:
        lab.explain("models.pbc()", "nvars=1")
        until(lambda: lab.value("len(drawing)"))
        lab.run("pass")
        until(lambda: not lab.value("len(drawing)"))
    finally:
        lab.execute("preview._rendered = rendered")
    lab.show("w")
    assert "image/png" in lab.saved_previews()[0]


def test_saved_state_holds_nothing_that_is_drawn_and_cleared_outputs_leave_nothing(lab):
    lab.explain("models.untidy()", "ice=True, focus='size'")
    assert len(lab.saved_previews()) == 1
    states = lab.save().metadata.widgets["application/vnd.jupyter.widget-state+json"]["state"].values()
    (own,) = [model for model in states if "_library" in model["state"]]
    plumbing = {"_anywidget_id", "_esm", "_library", "layout"}
    assert {name for name in own["state"] if not name.startswith(("_model", "_view"))} == plumbing
    assert not any(model.get("buffers") for model in states)

    lab.command("notebook:clear-all-cell-outputs")
    lab.execute("w.nvars = 2; w.curves")
    saved = lab.save()
    assert previews(saved) == []
    assert "base64" not in nbformat.writes(saved)


CLICK_AND_READ = """checkbox => {
    checkbox.click();
    return JSON.stringify(jupyterapp.shell.currentWidget.content.model.toJSON());
}"""


def test_the_old_picture_leaves_the_notebook_with_the_very_click(lab):
    screen = lab.explain("models.pbc()", "nvars=1, ice=True")
    assert "base64" in json.dumps(lab.saved_previews())
    assert "base64" not in screen.control("checkbox", "ICE lines").evaluate(CLICK_AND_READ)
    (drawn,) = lab.saved_previews()
    # A gesture that changes nothing brings the picture back.
    screen.control("slider", "Horizon").dispatch_event("change")
    assert lab.saved_previews() == [drawn]


def test_a_notebook_that_is_closed_and_opened_again_has_its_live_widget(server, new_page):
    notebook = Notebook(new_page(), server, "closed.ipynb").connected()
    notebook.execute(IMPORTS)
    notebook.run("display(PDWidget(*models.pbc(), nvars=2))")
    notebook.screen().ready()
    notebook.saved_previews()
    notebook.command("application:close")
    notebook.page.locator(".pdw").wait_for(state="detached")
    notebook.command("docmanager:open", path="closed.ipynb")
    notebook.connected().execute("import gc; gc.collect()")
    notebook.screen().ready().slide("Horizon", 900).shows(expected(nvars=2, time=900))
    (preview,) = notebook.saved_previews()
    assert "time 900" in preview["text/plain"]
    notebook.shut_down()
