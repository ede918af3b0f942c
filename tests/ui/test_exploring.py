"""Enlarging, hovering, brushing, clusters and merged levels."""

import numpy as np
from playwright.sync_api import expect

from tests.ui.reading import Reading

EVERY_LINE = "features=['dose', 'noise'], ice=True, ice_lines=200, grid=5"


def test_a_click_enlarges_a_panel_with_its_histogram_outcome_and_log_axis(lab):
    screen = lab.explain("models.pbc()", "features=['age', 'bili']")
    screen.panel("bili").click()
    screen.ready()
    assert lab.value("w.focus") == "bili"
    table, reading = lab.curves("'bili'"), Reading(screen.enlarged)
    reading.shows(table)
    large, small = screen.enlarged.bounding_box(), screen.panel("age").bounding_box()
    assert large["x"] + large["width"] < small["x"]
    assert screen.enlarged.locator(".role-mark.mark-rect path").count() > 5

    lab.execute("""
        from pdwidget.explainer import explore, settings
        seen = explore.observed(w.explainer.state, "bili", settings.Settings())
    """)
    reading.x.agrees(reading.points[:, 0], lab.value("seen.values"))
    reading.y.agrees(reading.points[:, 1], lab.value("seen.estimate"))

    screen.tick("Observed", False).tick("Log x")
    reading = Reading(screen.enlarged)
    assert not len(reading.points)
    assert np.corrcoef(reading.lines[0][:, 0], np.log(table["value"]))[0, 1] > 0.99999
    screen.press("Close")
    expect(screen.enlarged).to_be_hidden()


def test_the_keyboard_enlarges_a_panel_and_its_keys_are_no_notebook_commands(lab):
    screen = lab.explain("models.pbc()", "features=['age', 'bili']")
    screen.control("button", "Enlarge age").press("Enter")
    screen.ready().control("checkbox", "Over time").press("x")  # cuts the cell, in command mode
    screen.control("checkbox", "Over time").press("Space")
    reading = Reading(screen.ready().control("figure", "Survival over time"))

    lab.execute("""
        model, X, _ = data
        ages = np.quantile(X.age, [0.1, 0.3, 0.5, 0.7, 0.9], method="nearest")
        means = [model.predict_survival_function(X.assign(age=age), True).mean(0) for age in ages]
    """)
    times, means = np.array(lab.value("model.unique_times_")), np.array(lab.value("means"))
    for line, mean in zip(reading.lines, means, strict=True):
        # A pixel to the right of each time, the line is where the model is within those two pixels.
        places = reading.x.pixel(times)
        drawn = line[np.searchsorted(line[:, 0], places + 1) - 1, 1]
        assert (drawn > reading.y.pixel(mean) - 1).all()
        assert (drawn < reading.y.pixel(mean[np.searchsorted(places, places + 2) - 1]) + 1).all()

    at = len(times) // 2
    screen.page.mouse.move(float(reading.x.pixel(times[at])), float(reading.y.pixel(means[-1, at])))
    tooltip = screen.page.locator("#pdw-tooltip.visible")
    shown = tooltip.locator("tr", has_text="Estimate").locator(".value").text_content()
    assert abs(float(shown) - means[-1, at]) < 0.05


def test_hovering_over_a_line_lights_its_row_in_every_panel(lab):
    screen = lab.explain(
        "models.two_slopes()[:2]", "features=['dose', 'noise'], ice=True, ice_lines=3, grid=5"
    )
    dose, ice = screen.read("dose"), lab.value("[panel.lines[0].ice[1] for panel in w.curves.panels]")
    screen.page.mouse.move(dose.lines[0][3, 0], float(dose.y.pixel(ice[0][3])))
    for title, line in zip(screen.titles, ice, strict=True):
        reading = screen.read(title)
        reading.y.agrees(reading.lit[:, 1], line)
    screen.page.mouse.move(0, 0)
    assert not len(screen.read("noise").lit)


def test_a_brush_selects_rows_draws_their_mean_and_says_what_sets_them_apart(lab):
    screen = lab.explain("models.two_slopes()[:2]", EVERY_LINE)
    dose, mouse = screen.read("dose"), screen.page.mouse
    mouse.move(float(dose.x.pixel(0.7)), float(dose.y.pixel(1.1)))
    mouse.down()
    mouse.move(float(dose.x.pixel(0.9)), float(dose.y.pixel(0.3)), steps=3)
    mouse.up()
    screen.ready()

    lab.execute("model, X = data; rows = X[X.arm == 'a']")
    assert lab.value("w.selection.equals(rows), w.focus") == [True, None]
    expect(screen.root.get_by_text("lines selected")).to_contain_text("Set apart by: arm is")
    assert screen.legend == ["Partial dependence", "Selected rows"]
    for panel, title in enumerate(screen.titles):
        reading = screen.read(title)
        means = f"[model(rows.assign({title}=x)).mean() for x in w.curves.panels[{panel}].axis.values]"
        reading.y.agrees(reading.lines[1][:, 1], lab.value(means))
    assert len(screen.press("Clear selection").read("dose").lines) == 1
    assert lab.value("len(w.selection)") == 0


def test_a_brush_takes_no_line_that_the_range_hides(lab):
    screen = lab.explain("models.two_slopes()[:2]", f"{EVERY_LINE}, y_range=(0.3, 1.2)")
    dose, mouse = screen.read("dose"), screen.page.mouse
    for top, arms in ((0.27, []), (1.1, ["a"])):
        mouse.move(float(dose.x.pixel(0.7)), float(dose.y.pixel(top)))
        mouse.down()
        mouse.move(float(dose.x.pixel(0.9)), float(dose.y.pixel(-1.2)), steps=3)
        mouse.up()
        screen.ready()
        assert lab.value("list(set(w.selection.arm))") == arms


def test_centred_lines_are_clustered_and_each_cluster_has_a_rule(lab):
    screen = lab.explain("models.two_slopes()[:2]", f"{EVERY_LINE}, focus='dose'")
    screen.press("More").tick("Center").choose("Clusters", "2")
    reading, x = Reading(screen.enlarged), lab.curves("'dose', grid=5")["value"]
    rules = [entry.partition("): ")[2] for entry in screen.legend[1:]]
    slopes = {"arm is a": 1, "arm is not b": 1, "arm is b": -1, "arm is not a": -1}
    assert sorted(slopes[rule] for rule in rules) == [-1, 1]
    for line, rule in zip(reading.lines[1:], rules, strict=True):
        reading.y.agrees(line[:, 1], slopes[rule] * (x - x[0]))


def test_the_merge_slider_recolours_the_levels_and_refits_say_how_stable_a_group_is(lab):
    screen = lab.explain("models.untidy()", "features='city', focus='city', observed=False, refits=3")
    counts = set()
    for position in (1, 6, 18):
        reading = Reading(screen.slide("Merge levels", position).enlarged)
        levels = [*(text for text, _ in reading.found["xTicks"]), "(missing)"]
        colours = {}
        for level, point in zip(levels, reading.found["points"], strict=True):
            colours.setdefault(point["colour"], set()).add(level)
        merged = lab.table("Explainer(*data).merge_levels('city', penalty=w.merge_penalty).to_frame()")
        groups = {frozenset(own) for _, own in merged.groupby("group")["level"]}
        assert set(map(frozenset, colours.values())) == groups
        counts.add(len(groups))
    assert len(counts) > 1
    assert "together in 100% of refits" in screen.tick("Bands").legend[1]
