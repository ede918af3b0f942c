"""Each view fits its room, follows the theme, is accessible, and shows a user's text as typed."""

import re

import pytest
from playwright.sync_api import expect

from tests.ui.hosts import ROOT
from tests.ui.screen import Screen
from tests.widget.models import MARKUP

VIEWS = [
    ("models.pbc()", "nvars=3, ice=True, focus='bili', over_time=True, clusters=2", "More"),
    ("models.marked_up()[:2]", "target='all'", "Pick features"),
    ("models.untidy()", "view='importance'", "Export"),
    ("models.untidy()", "view='interactions', pair=('ratio', 'city')", "Export"),
]

AUDIT = """async root => (await axe.run(root)).violations
    .filter(({impact}) => impact == "serious" || impact == "critical")
    .map(({id, nodes}) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`)"""

FAULTS = """root => {
    const shown = [...root.querySelectorAll("svg text, button, label, select, input, .pdw-legend li")]
        .filter(own => own.checkVisibility({opacityProperty: true}) && own.getBoundingClientRect().width)
        .map(own => [own, own.getBoundingClientRect()]);
    const faults = [];
    for (const [own, box] of shown) {
        const room = (own.closest(".pdw-panel") ?? root).getBoundingClientRect();
        if (box.left < room.left - 3 || box.right > room.right + 3)
            faults.push(`${own.textContent} runs out`);
    }
    const level = shown.filter(([own]) => own.matches("text") && !/rotate\\(.?(45|315)/.test(own.outerHTML));
    for (const [at, [one, a]] of level.entries())
        for (const [other, b] of level.slice(at + 1))
            if (Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
                && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 3)
                faults.push(`${one.textContent} overlaps ${other.textContent}`);
    return faults;
}"""

BRIGHTNESS = (
    "text => getComputedStyle(text).fill.match(/[\\d.]+/g).slice(0, 3).reduce((a, b) => a + +b, 0) / 3"
)


@pytest.fixture
def restored(lab):
    size = lab.page.viewport_size
    yield lab
    lab.page.set_viewport_size(size)
    lab.theme("Light")


@pytest.mark.parametrize(("theme", "width"), [("Light", 1600), ("Dark", 600)])
def test_every_view_fits_and_has_no_serious_accessibility_finding(restored, theme, width):
    lab, page = restored, restored.page
    lab.theme(theme)
    page.set_viewport_size({"width": width + 180, "height": 2000})  # with JupyterLab's margins
    page.evaluate((ROOT / "js/node_modules/axe-core/axe.min.js").read_text() + "; null")
    for data, settings, drawer in VIEWS:
        screen = lab.explain(data, settings).press(drawer)
        assert screen.root.bounding_box()["width"] == pytest.approx(width, abs=30)
        assert screen.root.evaluate(FAULTS) == []
        assert screen.root.evaluate(AUDIT) == []
        brightness = screen.root.locator(".role-axis-label text").last.evaluate(BRIGHTNESS)
        assert (brightness > 128) == (theme == "Dark")


def test_the_grid_follows_the_width_of_the_page(restored):
    screen = restored.explain("models.pbc()", "nvars=4")
    restored.page.set_viewport_size({"width": 780, "height": 1400})
    expect(screen.root.locator(".pdw-grid")).to_have_attribute("style", re.compile(r"repeat\(2,"))
    screen.ready().shows(restored.curves("nvars=4"))
    assert screen.root.evaluate(FAULTS) == []


def test_two_widgets_share_a_row(lab):
    lab.run("""
        import ipywidgets
        ipywidgets.HBox([PDWidget(*models.pbc(), nvars=2), PDWidget(*models.untidy(), nvars=2)])
    """)
    left, right = (Screen(lab.screen().root.nth(at)).ready() for at in (0, 1))
    for screen in (left, right):
        assert screen.root.bounding_box()["width"] > 400
        assert screen.root.evaluate(FAULTS) == []


def test_the_y_title_of_a_long_grid_is_beside_its_first_rows(lab):
    screen = lab.explain("models.pbc()", "nvars=16, columns=2")
    title, third_row = screen.y_title.bounding_box(), screen.panels.nth(4).bounding_box()
    assert title["y"] + title["height"] / 2 < third_row["y"]


def test_markup_in_names_levels_and_classes_is_drawn_as_typed(lab):
    screen = lab.explain("models.marked_up()", "target='all', focus='__proto__'")
    assert sorted(screen.titles) == sorted(MARKUP)
    assert sorted(screen.legend) == sorted(MARKUP[:3])
    for text in MARKUP[1:]:
        expect(screen.enlarged.locator(".role-axis-label").get_by_text(text, exact=True)).to_be_visible()
    screen.panel(MARKUP[0]).hover()
    screen.press("Pick features").choose("Class", MARKUP[0])
    expect(screen.y_title).to_have_text(f"Probability of {MARKUP[0]}")
    expect(lab.page.locator('img[src="x"]')).to_have_count(0)
    expect(screen.error).to_have_count(0)
