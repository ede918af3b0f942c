"""The widget in JupyterLab, on a 200-tree survival forest of pbc. The clocks run in the browser."""

from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from tests.benchmarks.timing import duration, header, row, verdict
from tests.ui import hosts
from tests.ui.notebook import Notebook

SETUP = """
import altair as alt
from pdwidget import Explainer, PDWidget
from tests.widget.models import pbc

model, X, y = pbc(200)
Explainer(model, X, y).curves(ice=True)
"""
# No horizon comes twice, so no answer comes from a cache.
DRAGGED, KEYED, REDRAWN = range(1000, 2500, 50), range(1010, 2510, 50), range(1020, 2020, 200)


def first_picture(notebook):
    """From running the cell, in a kernel and a page that have drawn no widget before."""
    source = "w = PDWidget(model, X, y, ice=True)\nw"
    return notebook.page.evaluate("source => clocks.firstPicture(source, 6)", source)


def steps(screen, times, held):
    slider = screen.control("slider", "Horizon")
    slider.dispatch_event("pointerdown" if held else "focus")
    seconds = [slider.evaluate("(slider, time) => clocks.step(slider, time)", time) for time in times]
    slider.dispatch_event("pointerup")
    screen.ready()
    return median(seconds)


def edits(screen):
    """Each is of a value that the row has not had."""
    field = screen.control("textbox", "bili")
    return median(field.evaluate("(field, to) => clocks.edit(field, to)", 0.71 + at / 3) for at in range(20))


def redraws(notebook):
    """The charts are made beforehand, so `JupyterChart` pays for no model and no layout."""
    notebook.execute(f"""
        charts = []
        for w.time in {list(REDRAWN)}:
            charts.append(w.chart())
        w.close()
        alt.JupyterChart.enable_offline()
    """)
    notebook.run("peer = alt.JupyterChart(charts.pop())\npeer")
    notebook.page.locator(".vega-embed .marks").wait_for()
    redraw = "() => clocks.redraw('peer.chart = charts.pop()')"
    return median(notebook.page.evaluate(redraw) for _ in REDRAWN[1:])


def main():
    with TemporaryDirectory() as folder, hosts.chromium() as browser, hosts.jupyter(Path(folder)) as server:
        notebook = Notebook(hosts.offline_page(browser, 1400, 1300), server, "timings.ipynb").connected()
        notebook.page.evaluate(Path(__file__).with_name("browser_timings.js").read_text())
        notebook.execute(SETUP)

        header("Work, with 100 ICE lines", "Time", "Target")
        first = first_picture(notebook)
        row("First picture of 6 panels", duration(first), verdict("2 s", first <= 2))
        for how, times, held in (("dragged", DRAGGED, True), ("by keyboard", KEYED, False)):
            step = steps(notebook.screen(), times, held)
            row(f"Horizon step {how}, 6 panels", duration(step), verdict("100 ms", step <= 0.1))

        edit = edits(notebook.show("PDWidget(model, X, y, row=3)"))
        row("What-if edit, 6 panels and the survival curve", duration(edit), verdict("100 ms", edit <= 0.1))

        ours = steps(notebook.show("PDWidget(model, X, y, ice=True, nvars=12)"), DRAGGED, held=True)
        row("Horizon step dragged, 12 panels", duration(ours), "")
        peer = redraws(notebook)
        ratio = f"{duration(peer)}, {peer / ours:.0f}x"
        row("The same 12 panels in `alt.JupyterChart`", ratio, verdict("10x", peer >= 10 * ours))
