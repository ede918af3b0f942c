"""Provisional curves, and panels that are out of view."""

from playwright.sync_api import expect

from tests.widget.peer import until

# On a few rows it ranks x0, x1, x2. On more it waits for its gate, and then ranks x2, x1, x0.
FICKLE = """
import threading
import numpy as np, pandas as pd
gate, X = threading.Event(), pd.DataFrame(np.random.default_rng(0).normal(size=(300, 3))).add_prefix("x")
def fickle(rows):
    is_many = len(rows) > 1500
    assert not is_many or gate.wait(120)
    return rows.to_numpy() @ ([1, 2, 3] if is_many else [3, 2, 1])
"""

# The last panel's mean curve, at the moment when a picture's first panel is drawn, and once printing begins.
PRINT = """async (root) => {
    const panels = [...root.querySelectorAll(".pdw-grid .pdw-panel")];
    const shape = (at) => panels.at(at).querySelector(".mark-line path")?.getAttribute("d");
    const [first, last] = [shape(0), shape(-1)];
    const slider = [...root.querySelectorAll("label")].find(own => own.textContent == "Horizon").control;
    const drawn = new Promise(resolve => new MutationObserver(() => shape(0) != first && setTimeout(resolve))
        .observe(root, {subtree: true, childList: true, attributes: true}));
    slider.value = 3000;
    slider.dispatchEvent(new Event("input"));
    await drawn;
    const waited = shape(-1) == last;
    dispatchEvent(new Event("beforeprint"));
    for (let turn = 0; turn < 10000; turn++) await null;
    const printed = shape(-1);
    dispatchEvent(new Event("afterprint"));
    return [waited, printed != last];
}"""


def test_provisional_panels_are_marked_and_keep_their_places_under_the_pointer(lab):
    lab.execute(FICKLE)
    lab.run("w = PDWidget(fickle, X, n_jobs=1)\nw")
    screen = lab.screen()
    marks = screen.root.get_by_text("provisional", exact=True).filter(visible=True)
    expect(marks).to_have_count(3)
    expect(screen.panels.locator("svg.marks")).to_have_count(3)
    screen.panel("x0").hover()
    lab.execute("gate.set()")
    screen.ready()
    expect(marks).to_have_count(0)
    assert screen.titles == ["x0", "x1", "x2"]
    lab.page.mouse.move(0, 0)
    expect(screen.panels.first).to_have_attribute("aria-label", "x2")
    screen.shows(lab.table("w.to_frame()"))


def test_panels_out_of_view_wait_and_are_right_after_a_drag_and_in_print(lab):
    screen = lab.explain("models.pbc()", "nvars=9, columns=1, y_range=(0, 1)")
    lab.execute("""
        patches, send = [], w.send
        w.send = lambda own, *more: (patches.append('"places"' in own.get("picture", "")), send(own, *more))
    """)
    slider = screen.control("slider", "Horizon")
    slider.dispatch_event("pointerdown")
    for time in (900, 1000):
        slider.fill(str(time))
        screen.ready()
    assert lab.value("any(patches)")
    screen.shows(lab.curves("nvars=9, time=1000"))
    slider.dispatch_event("pointerup")
    screen.ready().control("slider", "Horizon").scroll_into_view_if_needed()
    assert screen.root.evaluate(PRINT) == [True, True]


MARKS = """panels => panels.map(panel => [...panel.querySelectorAll(".role-mark > *")]
    .map(mark => ["d", "transform", "y2", "fill", "stroke"].map(name => mark.getAttribute(name)).join())
    .sort())"""


def test_panels_that_a_drag_has_moved_are_those_that_are_drawn_afresh(lab):
    """Points leave the range and come back, so Vega's filters must follow rows that change in place."""
    settings = "features=['bili', 'ascites', 'edema'], y_range=(0.5, 0.9), bands=True, refits=3, by='sex'"
    screen = lab.explain("models.pbc()", settings)
    first, slider = screen.panels.evaluate_all(MARKS), screen.control("slider", "Horizon")
    slider.dispatch_event("pointerdown")
    for time in (300, 4000, 2500):
        slider.fill(str(time))
        screen.ready()
    moved = screen.panels.evaluate_all(MARKS)
    assert moved != first
    assert moved == lab.show("PDWidget(w.explainer, **w.settings)").panels.evaluate_all(MARKS)


def test_a_drag_sends_no_step_while_the_last_is_unanswered_and_its_end_at_once(lab):
    screen = lab.explain("models.pbc()", "nvars=1")
    lab.execute("""
        heard = []
        w._connection.receive = lambda own: own["type"] == "control" and heard.append(own["value"])
    """)
    screen.control("slider", "Horizon").evaluate("""slider => {
        let now = performance.now() + 1000;
        performance.now = () => now;
        slider.dispatchEvent(new Event("pointerdown"));
        for (const time of [900, 1000, 1100, 1200]) {
            slider.value = time;
            slider.dispatchEvent(new Event("input"));
            now += 25; // more than the pace of other messages
        }
        slider.dispatchEvent(new Event("pointerup"));
        delete performance.now;
    }""")
    until(lambda: 1200 in lab.value("heard"))
    assert lab.value("heard") == [900, 1200]
