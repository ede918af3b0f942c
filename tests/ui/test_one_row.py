"""The Diagnostics and What if views."""

import json

import pytest
from playwright.sync_api import expect

from pdwidget.results.what_if import in_digits


def click(panel, across, down=0.4):
    panel.scroll_into_view_if_needed()
    box = panel.locator(".pdw-area").bounding_box()
    panel.page.mouse.click(box["x"] + across * box["width"], box["y"] + down * box["height"])


def test_a_panel_of_the_diagnostics_opens_its_curve(lab):
    screen = lab.explain("models.untidy()", "features=['size', 'city']").choose("View", "Diagnostics")
    assert screen.legend == ["Mean prediction", "Partial dependence", "Observed"]
    expect(screen.root.get_by_text("Observed and predicted differ")).to_be_visible()
    click(screen.panel("city"), 0.5)
    expect(screen.ready().enlarged).to_have_attribute("aria-label", "city")


def test_a_row_is_picked_edited_and_reset_and_its_label_is_not_saved(lab):
    lab.execute("model, X, y = models.untidy()\nX = X.set_axis([f'secret{at}' for at in range(300)])")
    screen = lab.explain("model, X, y.values", "features=['size', 'ratio'], ice=True, focus='size'")
    for down in (0.3, 0.4, 0.5, 0.6):
        if screen.ready().control("textbox", "Row").count() == 0:
            click(screen.enlarged, 0.5, down)
    expect(screen.ready().control("textbox", "Row")).to_have_value(lab.value("w.row"))

    def enter(name, text):
        screen.control("textbox", name).fill(text)
        screen.control("textbox", name).press("Enter")
        screen.ready()

    enter("Row", "secret7")
    enter("size", "1.5")
    click(screen.panel("ratio"), 0.96)
    screen.ready()
    assert lab.value("w.edits") == {"size": 1.5, "ratio": None}
    click(screen.panel("size"), 0.3)
    screen.ready()
    assert lab.value("w.edits['size']") == pytest.approx(-1, abs=0.4)
    both = lab.value("[model.predict(X[7:8].assign(**edits))[0] for edits in ({}, w.edits)]")
    expect(screen.control("status", "Prediction")).to_have_text(" → ".join(in_digits(both)))

    assert lab.saved_previews()
    assert "secret" not in json.dumps(lab.save())
    expect(screen.press("Reset").control("status", "Prediction")).to_have_text(in_digits(both[:1])[0])


def test_the_title_that_names_the_horizon_is_not_beside_the_panel_of_all_times(lab):
    screen = lab.explain("models.pbc()", "row=3, nvars=2")
    expect(screen.enlarged.get_by_text("Survival probability", exact=True)).to_be_visible()
    assert screen.y_title.bounding_box()["x"] > screen.enlarged.bounding_box()["x"] + 300
    lab.execute("w.view, w.focus = 'curves', 'bili'")
    expect(screen.ready().enlarged).to_have_attribute("aria-label", "bili")
    assert screen.y_title.bounding_box()["x"] < screen.enlarged.bounding_box()["x"]
