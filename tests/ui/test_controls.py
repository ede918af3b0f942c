"""Each control moves its trait, and what is then drawn is what Python computes."""

import numpy as np
import pytest
from playwright.sync_api import expect


def test_scale_and_horizon(lab):
    screen = lab.explain("models.pbc()", "nvars=3")
    expect(screen.control("slider", "Horizon")).to_have_value("1788")
    expect(screen.y_title).to_have_text("Survival probability at time 1788 (higher is better)")
    screen.shows(lab.curves("nvars=3"))
    screen.slide("Horizon", 3000).shows(lab.curves("nvars=3, time=3000"))
    screen.choose("Scale", "RMST").shows(lab.curves("nvars=3, time=3000, scale='rmst'"))
    assert lab.value("w.scale, w.time") == ["rmst", 3000]
    screen.choose("Scale", "Mortality")
    expect(screen.control("slider", "Horizon")).to_have_count(0)
    expect(screen.y_title).to_have_text("Mortality (lower is better)")


def test_python_moves_the_controls_and_observes_them(lab):
    screen = lab.explain("models.pbc()", "nvars=2")
    lab.execute("w.scale, w.time, w.ice = 'risk', 900, True")
    expect(screen.y_title).to_contain_text("by time 900")
    expect(screen.control("slider", "Horizon")).to_have_value("900")
    expect(screen.control("checkbox", "ICE lines")).to_be_checked()
    expect(screen.control("combobox", "Scale").locator(":checked")).to_have_text("Risk")
    screen.ready().shows(lab.curves("nvars=2, scale='risk', time=900"))

    lab.execute("seen = []; w.observe(lambda change: seen.append(change.new), 'time')")
    screen.control("slider", "Horizon").press("ArrowRight")
    screen.ready()
    assert lab.value("seen") == [901]


def test_the_axis_holds_still_under_the_pointer_and_fits_on_release(lab):
    screen = lab.explain("models.pbc()", "features='bili', ice=True")
    before, box = screen.read("bili").y.values, screen.control("slider", "Horizon").bounding_box()
    mouse, middle = screen.page.mouse, box["y"] + box["height"] / 2
    mouse.move(box["x"] + 0.4 * box["width"], middle)
    mouse.down()
    mouse.move(box["x"] + 0.15 * box["width"], middle, steps=15)
    time = float(screen.control("slider", "Horizon").input_value())
    assert time < 900
    screen.ready().shows(lab.curves(f"'bili', time={time}"))
    assert screen.read("bili").y.values == before
    mouse.up()
    assert screen.ready().read("bili").y.values[0] > before[0]


def test_class_and_all_classes(lab):
    screen = lab.explain("models.iris()", "nvars=2")
    expect(screen.control("slider", "Horizon")).to_have_count(0)
    screen.choose("Class", "setosa").shows(lab.curves("nvars=2, target='setosa'"))
    expect(screen.y_title).to_have_text("Probability of setosa")
    screen.choose("Class", "All classes").shows(lab.curves("nvars=2, target='all'"))
    assert screen.legend == ["setosa", "versicolor", "virginica"]


def test_features_by_count_and_by_name_and_grid_points(lab):
    screen = lab.explain("models.untidy()", "nvars=1")
    screen.slide("Features", 4).shows(lab.curves("nvars=4"))
    screen.slide("Grid points", 7).shows(lab.curves("nvars=4, grid=7"))
    (first,) = screen.slide("Features", 1).titles

    screen.press("Pick features").control("searchbox", "Search features").fill("CIT")
    expect(screen.control("group", "Pick features").get_by_role("checkbox")).to_have_count(1)
    screen.tick("city").shows(lab.curves(f"['{first}', 'city'], grid=7"))
    assert lab.value("w.features") == [first, "city"]


def test_a_panel_has_its_rows_a_tooltip_and_the_missing_value_apart(lab):
    screen = lab.explain("models.untidy()", "features=['ratio', 'city']")
    counts = lab.value("data[1]['city'].value_counts(sort=False)")
    expect(screen.panel("city").get_by_text("n=")).to_have_text([f"n={count}" for count in counts])
    assert screen.panel("ratio").locator(".role-mark.mark-rule line").count() > 50

    ratio, estimates = screen.read("ratio"), lab.curves("'ratio'")["estimate"]
    ((x, y),) = ratio.points
    ratio.y.agrees(y, estimates.iloc[-1])
    assert x > ratio.lines[0][-1, 0] + 10
    screen.page.mouse.move(x, y)
    tooltip = screen.page.locator("#pdw-tooltip.visible")
    expect(tooltip).to_contain_text("(missing)")
    shown = tooltip.locator("tr", has_text="Estimate").locator(".value").text_content()
    assert float(shown) == pytest.approx(estimates.iloc[-1], rel=1e-3)


def test_a_curve_has_its_tooltip_before_and_after_a_change(lab):
    screen = lab.explain("models.pbc()", "features=['bili', 'age'], grid=5")
    shown = screen.page.locator("#pdw-tooltip.visible tr", has_text="Estimate").locator(".value")
    for time, feature in ((1000, "bili"), (3000, "bili"), (3000, "age")):
        lab.execute(f"w.time = {time}")
        expect(screen.page.locator(".pdw-y-title")).to_contain_text(f"time {time} ")
        screen.ready()
        x, y = screen.read(feature).lines[0][3]
        screen.page.mouse.move(x - 1, y)
        screen.page.mouse.move(x, y)
        expect(shown).to_be_visible()
        estimate = lab.curves(f"'{feature}', grid=5, time={time}")["estimate"].iloc[3]
        assert float(shown.text_content()) == pytest.approx(estimate, rel=1e-3)
    screen.page.mouse.move(1, 1)
    expect(shown).to_be_hidden()


def test_y_range_its_reset_and_shared_y(lab):
    screen = lab.explain("models.pbc()", "features=['bili', 'sex']")
    fitted, table = screen.read("bili").y.values, lab.curves("['bili', 'sex']")
    assert screen.read("sex").y.values == fitted
    expect(screen.control("button", "Reset Y range")).to_be_disabled()

    for end, key in (("minimum", "Home"), ("maximum", "End")):
        screen.control("slider", f"Y range {end}").press(key)
    screen.ready().shows(table)
    reading, area = screen.read("bili"), screen.panel("bili").locator(".role-frame .background").first
    box = area.bounding_box()
    reading.y.agrees([box["y"] + box["height"] - 0.5, box["y"] - 0.5], lab.value("w.y_range"))
    assert reading.y.values[0] < fitted[0]

    assert screen.press("Reset Y range").read("bili").y.values == fitted
    assert lab.value("w.y_range") is None
    screen.tick("Shared y", False).shows(table)
    assert np.ptp(screen.read("sex").y.values) < np.ptp(fitted) / 2


def drag(screen, track, start, end):
    """From and to shares of the way that a thumb can travel."""
    box, mouse = track.bounding_box(), screen.page.mouse
    start, end = (box["x"] + 7 + share * (box["width"] - 14) for share in (start, end))
    mouse.move(start, box["y"] + box["height"] / 2)
    mouse.down()
    mouse.move(end, box["y"] + box["height"] / 2, steps=5)
    mouse.up()
    screen.ready()


def test_a_thumb_can_return_to_where_python_set_it(lab):
    screen = lab.explain("models.pbc()", "features='sex', y_range=(0, 1), grid=150")
    for name, there, back in (
        ("Y range maximum", 0.8, 1),
        ("Y range minimum", 0.5, 0),
        ("Grid points", 20, 150),
    ):
        screen.slide(name, there).slide(name, back)
    assert lab.value("w.y_range, w.grid") == [[0, 1], 150]


def test_the_thumbs_of_the_range_do_not_trap_each_other(lab):
    screen = lab.explain("models.pbc()", "features='sex', y_range=(0, 1)")
    track = screen.control("slider", "Y range maximum")
    drag(screen, track, 0, 1)
    assert 0.99 < lab.value("w.y_range[0]") < lab.value("w.y_range[1]") == 1
    drag(screen, track, 1, 0.5)
    assert lab.value("w.y_range") == pytest.approx([0.5, 1], abs=0.02)


def test_a_count_box_shows_the_count_that_is_in_force(lab):
    screen = lab.explain("models.pbc()", "features='age', ice=True")
    box, rows = screen.control("spinbutton", "Line count"), lab.value("len(data[1])")
    screen.enter("Line count", 10**6)
    expect(box).to_have_value(str(rows))
    assert lab.value("w.ice_lines") == rows
    screen.enter("Line count", 20).enter("Line count", "")
    expect(box).to_have_value("20")

    lab.execute("from pdwidget.common import limits; most, limits.DRAWN_POINTS = limits.DRAWN_POINTS, 2000")
    screen.enter("Line count", 200)
    lab.execute("limits.DRAWN_POINTS = most")
    expect(screen.error).to_contain_text("the limit is 2,000")
    expect(box).to_have_value("20")
    assert lab.value("w.ice_lines") == 20


def test_progress_and_cancel_are_right_under_the_controls(lab):
    lab.run(
        """
        box = models.Gated()
        w = PDWidget(box, box.X, box.y, refit=box.refit, n_jobs=1, columns=1, nvars=5)
        w
        """
    )
    screen = lab.screen().ready()
    panel = screen.panels.first.bounding_box()
    screen.control("checkbox", "Bands").check()
    expect(screen.control("progressbar", "Progress")).to_be_visible()
    switch, cancel = (
        screen.control(*own).bounding_box() for own in (("checkbox", "Bands"), ("button", "Cancel"))
    )
    after = screen.panels.first.bounding_box()
    lab.execute("box.gate.set()")
    assert 0 < cancel["y"] - switch["y"] < 70
    assert after == panel


def test_bands_with_their_level_kind_and_refits(lab):
    screen, asked = lab.explain("models.untidy()", "features='size', refits=3"), "'size', bands"
    screen.tick("Bands").shows(lab.curves(f"{asked}=True, refits=3"))
    screen.choose("Level", "80%").press("More").choose("Band kind", "Subsample").enter("Refits", 4)
    screen.shows(lab.curves(f"{asked}='subsample', refits=4, level=0.8"))
    screen.tick("Bands", False).shows(lab.curves("'size'"))


def test_several_models_split_by_a_column_centred_and_with_bands(lab):
    screen = lab.explain("models.forest_and_cox()", "features=['bili', 'age'], refits=3")
    assert screen.legend == ["Forest", "Cox"]
    screen.press("More").choose("Split by", "trt").tick("Center").tick("Bands")
    screen.shows(lab.curves("['bili', 'age'], by='trt', center=True, bands=True, refits=3"))
    assert screen.legend == ["Forest · trt: 1", "Forest · trt: 2", "Cox · trt: 1", "Cox · trt: 2"]
    screen.choose("Columns", "1")
    assert len({panel.bounding_box()["x"] for panel in screen.panels.all()}) == 1


def test_the_mark_of_a_correlated_feature_adds_ale_and_twins_follow_the_cut(lab):
    asked = "features='petal width (cm)', method=['pd', 'ale'"
    screen = lab.explain("models.iris()", "features='petal width (cm)'")
    screen.press("correlated with petal length (cm) · add ALE").shows(lab.curves(f"{asked}]"))
    screen.press("More")
    expect(screen.control("slider", "Cut")).to_have_count(0)
    expect(screen.control("checkbox", "Virtual twins, contrast")).to_be_disabled()

    screen.tick("Virtual twins, nonparametric").tick("Virtual twins, parametric").slide("Cut", 0.03)
    asked += ", 'nonparametric', 'parametric'"
    screen.shows(lab.curves(f"{asked}], cut=0.03"))
    screen.choose("Scale", "Log-odds").tick("Virtual twins, contrast")
    screen.shows(lab.curves(f"{asked}, 'causal'], cut=0.03, scale='logodds'"))
    dashes = {line["dash"] for line in screen.read("petal width (cm)").found["lines"]}
    assert len(dashes) == len(screen.legend) == 5


def test_saved_curves_are_drawn_with_no_controls_that_need_a_model(lab):
    lab.execute("saved = Explainer(*models.pbc()).curves(nvars=3, scale='rmst').to_frame()")
    screen = lab.show("PDWidget(Curves.from_frame(saved))")
    screen.shows(lab.table("saved"))
    expect(screen.y_title).to_contain_text("Restricted mean survival up to time 1788")
    for name in ("View", "Scale", "Horizon", "Grid points", "ICE lines", "Bands"):
        expect(screen.root.get_by_label(name, exact=True)).to_have_count(0)
    assert len(screen.slide("Features", 2).titles) == 2


def test_stored_settings_open(lab):
    lab.execute("""
        import json
        from tests.widget.test_code import STORED
        stored = json.loads(STORED[0].read_text())[0]
    """)
    screen = lab.explain("models.pbc()", "**stored")
    assert screen.titles == ["Bilirubin (mg/dl)", "age"]
    screen.read("age").shows(lab.table("w.to_frame().query('feature == \"age\"')"))
    expect(screen.control("checkbox", "Log x")).to_be_checked()
