"""The hosts, kernels and browsers other than the newest JupyterLab in Chromium."""

import pytest
from playwright.sync_api import expect

from pdwidget import Explainer, PDWidget
from pdwidget.widget import library
from tests.ui import hosts
from tests.ui.notebook import IMPORTS, Notebook, write
from tests.ui.screen import Screen
from tests.widget import models
from tests.widget.peer import Peer, until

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


def exercise(screen):
    screen.ready().shows(expected(nvars=2))
    screen.slide("Horizon", 2500).shows(expected(nvars=2, time=2500))
    screen.control("slider", "Horizon").press("ArrowLeft")
    expect(screen.y_title).to_contain_text("time 2499")
    screen.panels.first.click()
    expect(screen.ready().enlarged.locator("canvas")).to_be_visible()
    assert b",2499" in screen.press("Export").download("CSV")
    expect(screen.page.locator(".pdw-preview").filter(visible=True)).to_have_count(0)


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


def test_voila_stays_responsive_while_it_works(tmp_path, new_page):
    slow = """
        import ipywidgets
        box, release = models.Gated(), ipywidgets.Button(description="Release")
        release.on_click(lambda _: box.gate.set())
        display(release, PDWidget(box, box.X, box.y, refit=box.refit, n_jobs=1, bands=True, refits=20))
    """
    write(tmp_path / "app.ipynb", IMPORTS, "PDWidget(*models.pbc(), nvars=2, ice=True)", slow)
    with hosts.voila(tmp_path, "app.ipynb") as server:
        page = new_page()
        page.goto(f"{server.url}?token={server.token}")
        quick, waiting = (Screen(page.locator(".pdw").nth(at)) for at in range(2))
        # The refits wait at their gate throughout, so a kernel that awaited them would answer nothing.
        expect(waiting.root.get_by_text("Refits: 2 of 20")).to_be_visible()
        exercise(quick)
        waiting.control("button", "Cancel").click()
        page.get_by_role("button", name="Release").click()
        expect(waiting.ready().control("checkbox", "Bands")).not_to_be_checked()
        expect(page.locator(".pdw-saving:not(:empty)")).to_have_count(0)


DROP_THREAD_SENDS = """
import threading
session = get_ipython().kernel.session
deliver, dropped = session.send, []

def send(stream, kind, *rest, **options):
    name = kind if isinstance(kind, str) else kind["msg_type"]
    if threading.current_thread() is not threading.main_thread() and name.startswith(("comm", "update")):
        return dropped.append(name)
    return deliver(stream, kind, *rest, **options)

session.send = send
"""

# Outside JupyterLab, a widget's manager has no notebook behind it.
HIDE_THE_NOTEBOOK = """async () => {
    const {rendermime} = jupyterapp.shell.currentWidget.content;
    const renderer = rendermime.createRenderer("application/vnd.jupyter.widget-view+json");
    Object.defineProperty(await renderer._manager.promise, "context", {value: undefined});
}"""


@pytest.mark.parametrize(
    ("kernel", "versions", "drops"),
    [("ipykernel70", "7.0.1 8.", False), ("colab", "6.17.1 7.7.1", False), ("colab", "6.17.1 7.7.1", True)],
)
def test_older_kernels_and_one_that_drops_what_threads_send(server, new_page, kernel, versions, drops):
    assert (hosts.OVERLAYS / kernel).exists(), "Run `make overlays`."
    notebook = Notebook(new_page(), server, f"{kernel}-{drops}.ipynb", kernel=kernel).connected()
    notebook.execute(f"{IMPORTS}import ipykernel, ipywidgets")
    assert notebook.value("ipykernel.__version__ + ' ' + ipywidgets.__version__").startswith(versions)
    if drops:
        notebook.execute(DROP_THREAD_SENDS)
        notebook.page.evaluate(HIDE_THE_NOTEBOOK)
    screen = notebook.explain("models.pbc()", "nvars=2, ice=True")
    exercise(screen)
    notebook.saved_previews()
    notebook.run("w.time, w.focus = 700, None", cell=1)
    expect(screen.y_title).to_contain_text("time 700")
    screen.ready().shows(expected(nvars=2, time=700))
    (preview,) = notebook.saved_previews()
    assert "time 700" in preview["text/plain"]
    if drops:
        assert set(notebook.value("dropped")) == {"comm_msg", "update_display_data"}
    notebook.shut_down()


CATCH_DOWNLOADS = """() => {
    window.caught = [];
    document.body.addEventListener("click", async (event) => {
        const anchor = event.composedPath().find(node => node.href?.startsWith("blob:"));
        if (!anchor || !event.view) return;
        event.preventDefault();
        caught.push([anchor.download, await (await fetch(anchor.href)).text()]);
    });
}"""


def test_a_page_that_behaves_as_vs_code_does(server, new_page):
    """It catches downloads on the body, and removes outputs without ending their views."""
    notebook = Notebook(new_page(), server, "code.ipynb").connected()
    notebook.execute(IMPORTS)
    page = notebook.page
    page.evaluate(HIDE_THE_NOTEBOOK)
    page.evaluate(CATCH_DOWNLOADS)
    screen = notebook.explain("models.pbc()", "nvars=2")
    expect(screen.root).not_to_have_css("background-color", "rgba(0, 0, 0, 0)")
    screen.press("Export").press("CSV")
    page.wait_for_function("caught.length")
    ((name, table),) = page.evaluate("caught")
    assert (name[-4:], "bili" in table) == (".csv", True)

    view = screen.root.evaluate_handle("root => [root.parentNode, root.parentNode.parentNode]")
    view.evaluate("([view]) => view.remove()")
    until(lambda: not notebook.value("w._worker.is_viewed"))
    notebook.execute("w.time = 600")
    view.evaluate("([view, parent]) => parent.append(view)")
    expect(screen.y_title).to_contain_text("time 600")
    notebook.shut_down()


PRECOMPUTED = """async ([code, views]) => {
    const {mount} = await import(URL.createObjectURL(new Blob([code], {type: "text/javascript"})));
    let show;
    mount({
        open(_, listener) {
            let at = 0;
            show = ({type, number}) => {
                if (type == "control") at = 1 - at;
                const {frame, json, bytes} = views[at];
                const picture = {json, buffer: new Uint8Array(bytes)};
                listener({frame: {...frame, answered: number}, picture});
            };
            show({number: 0});
            return () => {};
        },
        send: message => show(message),
        download: async ({ending}) => new File(["stored"], "stored" + ending),
    }, document.body);
}"""


def test_the_views_run_on_precomputed_frames(new_page, tmp_path):
    widget, views = PDWidget(*models.pbc(), nvars=2), []
    peer = Peer(widget)
    for widget.scale in ("surv", "rmst"):
        frame, picture = peer.frame, peer.received["picture"]
        views.append({"frame": frame, "json": picture["json"], "bytes": list(picture["buffer"])})
    widget.close()
    page = new_page()
    (tmp_path / "page.html").write_text("<!doctype html><body></body>")
    page.goto((tmp_path / "page.html").as_uri())
    page.evaluate(PRECOMPUTED, [(library.STATIC / "app.js").read_text("utf-8"), views])
    screen = Screen(page.locator(".pdw"))
    screen.ready().shows(expected(nvars=2))
    screen.choose("Scale", "RMST").shows(expected(nvars=2, scale="rmst"))
    assert screen.press("Export").download("CSV") == b"stored"
    assert page.errors == page.refused == []
