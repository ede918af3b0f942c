"""The Importance and Interactions views."""

import numpy as np
from playwright.sync_api import expect

from tests.ui.reading import Ruler

TICKS = """chart => {
    const axis = chart.querySelector(".role-axis-tick").closest(".role-axis");
    const labels = axis.querySelector(".role-axis-label").children;
    return [...axis.querySelector(".role-axis-tick").children].map(
        (tick, at) => [labels[at].textContent, tick.getScreenCTM().e - 0.5]);
}"""
ENDS = "marks => marks.map(mark => mark.getBoundingClientRect()).map(box => [box.left, box.right])"
VALUES = "marks => marks.map(mark => [mark.__data__.datum.value, +(mark.getAttribute('opacity') ?? 1)])"


def test_each_ranking_has_sorted_bars_with_errors_and_orders_the_grid(lab):
    screen = lab.explain("models.untidy()", "nvars=3").choose("View", "Importance")
    chart = screen.control("figure", "Importance of each feature")
    rankings = {
        "impurity": "Impurity decrease",
        "varpro": "Variable priority",
        "effect": "Effect size",
        "permutation": "Permutation loss",
    }
    for method, text in rankings.items():
        screen.choose("Rank by", text)
        table, x = (
            lab.table(f"Explainer(*data).importance('{method}').to_frame()"),
            Ruler(chart.evaluate(TICKS)),
        )
        bars = np.array(chart.locator(".role-mark.mark-rect").nth(1).locator("path").evaluate_all(ENDS))
        x.agrees(bars[:, 1], table["importance"])
        names = chart.locator(".role-axis-label").last.locator("text")
        assert (
            sorted(names.all(), key=lambda name: name.bounding_box()["y"])[0].text_content()
            == table.feature[0]
        )
    errors = np.array(chart.locator(".role-mark.mark-rule line").evaluate_all(ENDS))
    x.agrees(errors[:, 1], table["importance"] + table["se"])

    chart.locator(".role-mark.mark-rect").first.locator("path").last.click()
    screen.ready().shows(lab.curves("nvars=3, rank='permutation'"))
    expect(screen.enlarged).to_have_attribute("aria-label", table["feature"].iloc[-1])


def test_a_ranking_that_does_not_apply_says_why(lab):
    screen = lab.explain("models.iris()[:2]", "view='importance'")
    option = screen.control("combobox", "Rank by").get_by_role("option", name="Permutation loss")
    expect(option).to_contain_text("needs y")
    assert option.evaluate("option => option.disabled")


def test_a_click_on_a_pair_opens_its_surface(lab):
    screen = lab.explain("models.untidy()", "nvars=3").choose("View", "Interactions")
    matrix = screen.control("figure", "Interaction strength of each pair")
    pairs = lab.table("Explainer(*data).interactions(3).to_frame()")
    printed = matrix.locator(".role-mark.mark-text text")
    np.testing.assert_allclose([float(text) for text in printed.all_text_contents()], pairs["strength"], 0.05)

    printed.first.click()
    surface = screen.ready().control("figure", "Surface of two features")
    assert set(lab.value("w.pair")) == set(pairs.loc[0, ["feature_a", "feature_b"]]) == {"size", "count"}
    table = lab.table("Explainer(*data).surface(*w.pair).to_frame()")
    for text, column in (("Interaction alone", "interaction"), ("Prediction", "estimate")):
        screen.choose("Show", text)
        values, opacity = np.array(surface.locator(".role-mark.mark-rect path").evaluate_all(VALUES)).T
        np.testing.assert_allclose(values, table[column])
        np.testing.assert_array_equal(opacity < 1, table["count"] == 0)
        assert surface.locator(".role-mark.mark-line path").count() > 2

    screen.choose("Against", "city")
    expect(surface.get_by_text("(missing)")).to_be_visible()
    expect(surface.locator(".role-mark.mark-line path")).to_have_count(0)
