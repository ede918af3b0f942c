"""The Contrasts view."""

import numpy as np
from playwright.sync_api import expect

from tests.ui.reading import Ruler
from tests.ui.test_views import ENDS, TICKS

COX = """
from sksurv.linear_model import CoxPHSurvivalAnalysis
from tests.datasets import rotterdam
X, y = (own[::5] for own in rotterdam())
cox = CoxPHSurvivalAnalysis().fit(X, y), X, y
"""


def test_the_forest_plot_draws_and_prints_the_contrasts_and_opens_a_feature(lab):
    lab.execute(COX)
    screen = lab.explain("cox", "features=['hormon', 'age']").choose("View", "Contrasts")
    screen.choose("Scale", "Risk").choose("Split by", "grade")
    chart = screen.control("figure", "Forest plot of each feature's contrasts")
    call = "Explainer(*data).contrasts(['hormon', 'age'], scale='risk', by='grade')"
    table = lab.table(f"{call}.to_frame()[['lower', 'upper']]")
    bars = np.array(chart.locator(".role-mark.mark-rule").nth(1).locator("line").evaluate_all(ENDS))
    Ruler(chart.evaluate(TICKS)).agrees(bars.ravel(), 100 * table.to_numpy().ravel())
    for text in lab.value(f"{call}.table().to_frame().iloc[:, -2]"):
        expect(chart).to_contain_text(text)

    chart.locator(".role-mark.mark-rect path").last.click()
    expect(screen.ready().enlarged).to_have_attribute("aria-label", "age")


def test_the_forest_plot_follows_a_column_that_is_set_for_everyone(lab):
    lab.execute(COX)
    screen = lab.explain("cox", "features=['hormon', 'age'], view='contrasts', scale='risk'")
    screen.choose("Split by", "grade").choose("Split how", "Set for everyone")
    chart = screen.control("figure", "Forest plot of each feature's contrasts")
    call = "Explainer(*data).contrasts(['hormon', 'age'], scale='risk', at='grade')"
    for text in ["grade = 3 vs grade = 2", *lab.value(f"{call}.table().to_frame().iloc[:, -2]")]:
        expect(chart).to_contain_text(text)
