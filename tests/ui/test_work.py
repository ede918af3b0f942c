"""Work that is slow, fails, is cancelled or comes too fast."""

from playwright.sync_api import expect

from tests.ui.notebook import IMPORTS, Notebook, write
from tests.widget.peer import until

# Each change is made as soon as the page has had a turn, with no wait for the kernel.
STORM = """async (root, [rounds, last]) => {
    const named = (name) => [...root.querySelectorAll("label")].find(own => own.textContent == name).control;
    for (let round = rounds - 1; round >= 0; round--) {
        const changes = {
            Horizon: last - 37 * round,
            Scale: ["RMST", "Survival", "Risk"][round % 3],
            Features: 2 + (round % 3),
            "Grid points": 20 + round,
            "ICE lines": round % 2 == 0,
        };
        for (const [name, value] of Object.entries(changes)) {
            const control = named(name);
            control[control.type == "checkbox" ? "checked" : "value"] = value;
            control.dispatchEvent(new Event(control.type == "range" ? "input" : "change"));
            await new Promise(resolve => setTimeout(resolve, 5));
        }
    }
}"""

SETTLED = """
import gc, threading, psutil
from tests.widget.peer import own_threads, until
until(lambda: not own_threads())
gc.collect()
"""


def test_the_cell_returns_while_panels_fill_in_and_the_work_can_be_stopped_and_resumed(lab):
    lab.execute("box = models.Gated(); box.slow = 'x2'")
    settings = "features=['x0', 'x1', 'x2', 'x3'], grid=box.grid, sample=10, n_jobs=1"
    lab.run(f"w = PDWidget(box, box.X, {settings})\nw")
    screen = lab.screen()
    expect(screen.panels.locator("svg.marks")).to_have_count(2)
    assert screen.titles == ["x0", "x1"]
    lab.execute("box.reached.wait()")
    screen.control("button", "Cancel").click()
    expect(screen.root.get_by_text("Stopping…")).to_be_visible()
    lab.execute("box.gate.set()")
    screen.press("Resume").shows(lab.table("w.to_frame()"))
    assert screen.titles == ["x0", "x1", "x2", "x3"]


def test_refits_show_progress_and_can_be_cancelled(lab):
    lab.execute("box = models.Gated()")
    screen = lab.explain("box, box.X, box.y", "refit=box.refit, n_jobs=1, nvars=2, refits=20")
    screen.control("checkbox", "Bands").check()
    expect(screen.root.get_by_text("Refits: 2 of 20")).to_be_visible()
    expect(screen.control("progressbar", "Progress")).to_have_attribute("value", "2")
    screen.control("button", "Cancel").click()
    expect(screen.control("checkbox", "Bands")).not_to_be_checked()
    # Work that has only just begun is finished although it is stale.
    lab.execute("import time; time.sleep(0.3); box.gate.set()")
    screen.ready().shows(lab.curves("nvars=2"))
    assert lab.value("w.bands, box.refits") == [None, 3]


def test_an_error_is_a_sentence_and_the_last_good_picture_stays(lab):
    lab.execute("box = models.Gated()")
    screen = lab.explain("box, box.X", "nvars=2")
    good = screen.read(screen.titles[0]).found["lines"]
    lab.execute("box.failure = RuntimeError('out of <b>licences</b>')")
    expect(screen.slide("Grid points", 7).error).to_contain_text("out of <b>licences</b>")
    now = screen.read(screen.titles[0]).found["lines"]
    assert [x for x, _ in now[0]["corners"]] == [x for x, _ in good[0]["corners"]]
    lab.execute("box.failure = None")
    screen.slide("Grid points", 8).shows(lab.curves("nvars=2, grid=8"))


def test_with_no_y_bands_are_disabled_and_say_why(lab):
    screen = lab.explain("models.iris()[:2]", "nvars=1")
    expect(screen.control("checkbox", "Bands")).to_be_disabled()
    expect(screen.control("checkbox", "Bands")).to_have_accessible_description(
        lab.value("w.explainer.capabilities.why_no_bands")
    )
    expect(screen.root.get_by_text("(need y)")).to_be_visible()


def test_a_hundred_rapid_changes_end_on_the_last_state_and_leave_nothing_behind(lab):
    screen, session = lab.explain("models.pbc()", "nvars=4"), lab.page.context.new_cdp_session(lab.page)
    sizes = []
    for last in (3000, 3001, 3002):
        screen.root.evaluate(STORM, [20, last])
        screen.ready().shows(lab.curves(f"nvars=2, scale='rmst', time={last}, grid=20"))
        assert lab.value("w.time, w.scale, w.nvars, w.grid, w.ice") == [last, "rmst", 2, 20, True]
        expect(screen.control("slider", "Horizon")).to_have_value(str(last))
        lab.execute(SETTLED)
        session.send("HeapProfiler.collectGarbage")
        uncached = "psutil.Process().memory_info().rss - w.explainer.state.cache.nbytes"
        kernel = lab.value(f"threading.active_count(), {uncached}")
        sizes.append([*kernel, session.send("Runtime.getHeapUsage")["usedSize"]])
    # The first hundred compile code. The page's heap rises by a few MB a hundred, then falls back.
    threads, kernel, page = (after - before for before, after in zip(*sizes[1:], strict=True))
    assert threads <= 0
    assert kernel < 10e6
    assert page < 10e6


def test_closing_a_widget_ends_its_work_and_frees_its_model(lab):
    lab.execute("import weakref; box = models.Gated(); box.slow = 'x1'; held = weakref.ref(box)")
    lab.run("w = PDWidget(box, box.X, features=['x0', 'x1'], grid=box.grid, sample=10, n_jobs=1)\nw")
    expect(lab.screen().panels).to_have_count(1)
    lab.execute("w.close(); box.gate.set(); del box")
    expect(lab.screen().root).to_have_count(0)
    lab.execute(SETTLED)
    assert lab.value("held() is None")


def test_the_bands_toggle_refits_on_a_dask_cluster(lab):
    lab.execute("""
        import distributed, joblib
        client = distributed.Client(processes=False, n_workers=1, dashboard_address=None)
        data = models.untidy()
        with joblib.parallel_config(backend="dask"):
            remote = PDWidget(*data, features="size", refits=3)
    """)
    screen = lab.show("remote").tick("Bands")
    tasks = lab.value("client.run(lambda dask_worker: dask_worker.state.executed_count)")
    lab.execute("client.shutdown()")
    assert sum(tasks.values()) >= 3
    screen.shows(lab.curves("'size', bands=True, refits=3"))


RERUN = """async (times) => {
    const {content} = jupyterapp.shell.currentWidget;
    content.activeCellIndex = 0;
    const runs = Array.from({length: times}, () => jupyterapp.commands.execute("notebook:run-cell"));
    await Promise.allSettled(runs);
}"""

ENDLESS = """
import gc, time, weakref
from tests.widget.peer import own_threads, until
box, made, refitting = models.Gated(), [], set()
box.gate.set()

def endless():
    def refit(X, y, own=len(made)):
        refitting.add(own)
        time.sleep(0.2)
        return box.refit(X, y)

    w = PDWidget(box, box.X, box.y, refit=refit, n_jobs=1, nvars=1, bands=True, refits=1000)
    made.append(weakref.ref(w))
    return w

def workers():
    return sum(thread.name == "pdwidget-worker" for thread in own_threads())

def alive():
    gc.collect()
    return [at for at, each in enumerate(made) if each() is not None]
"""


def test_ten_quick_reruns_leave_one_widget_at_work_and_free_the_others(lab):
    lab.execute(ENDLESS)
    lab.run("w = endless()\nw")
    lab.page.evaluate(RERUN, 9)
    until(lambda: lab.value("len(made), workers(), 9 in refitting") == [10, 1, True])
    lab.execute("refitting.clear(); until(lambda: refitting); time.sleep(0.5)")
    assert lab.value("sorted(refitting)") == [9]
    # IPython's `_`, `__` and `___` are the last three values.
    until(lambda: lab.value("alive()") == [7, 8, 9])


def test_a_widget_works_and_lives_for_as_long_as_any_output_shows_it(lab):
    lab.execute(ENDLESS)
    lab.run("display(endless())")
    lab.run("display(made[0]())", cell=1)
    expect(lab.screen(1).root.get_by_text("Refits:")).to_be_visible()
    lab.run("", cell=0)
    lab.execute("refitting.clear(); until(lambda: refitting)")
    assert lab.value("alive(), workers()") == [[0], 1]
    lab.command("notebook:clear-all-cell-outputs")
    until(lambda: lab.value("alive(), workers()") == [[], 0])


def test_a_widget_draws_while_a_later_cell_keeps_the_kernel_busy(server, new_page):
    signal = server.folder / "go-on"
    wait = f"import os, time\nwhile not os.path.exists({str(signal)!r}): time.sleep(0.05)"
    write(server.folder / "all.ipynb", IMPORTS, "PDWidget(*models.pbc(), nvars=2)", wait)
    notebook = Notebook(new_page(), server, "all.ipynb").connected()
    notebook.page.evaluate("() => { jupyterapp.commands.execute('notebook:run-all-cells'); }")
    expect(notebook.screen(1).panels.locator("svg.marks")).to_have_count(2)
    signal.touch()
    notebook.screen(1).ready()
    notebook.shut_down()
