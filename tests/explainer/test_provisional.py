"""A black box's first picture and ranking, measured in calls and rows."""

import numpy as np
import pandas as pd
import pytest

from pdwidget import Explainer
from pdwidget.explainer.settings import Settings


class Counted:
    def __init__(self, function):
        self.function, self.sizes = function, []

    def __call__(self, rows):
        self.sizes.append(len(rows))
        return self.function(rows)


def table(rows=1000, columns=15, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    return X.assign(x1=rng.integers(20, 80, rows), x2=rng.choice(list("abc"), rows))


def truth(X):
    return 9 * X.x9 + 0.3 * X.x1 + 8 * (X.x2 == "b") + 3 * np.sin(X.x4) + X.x5 + 0.5 * X.x0 + 0.01 * X.x7


@pytest.mark.parametrize("rows", [300, 1000, 20_000])
@pytest.mark.parametrize("settings", [{}, {"ice": True, "center": True}])
def test_the_first_picture_takes_ten_calls_and_the_rows_of_ten(rows, settings):
    model, X, seen = Counted(truth), table(rows), []
    explainer = Explainer(model, X)
    exact = explainer.run(Settings(**settings), lambda own: seen.append((own, list(model.sizes))))
    first, sizes = seen[0]
    assert len(sizes) <= 10
    assert sum(sizes) <= 10 * min(rows, 1000)
    names = [panel.axis.feature for panel in first.provisional]
    assert names == list(first.pending) == ["x9", "x1", "x2", "x4", "x5", "x0"]
    # The model is additive, so any rows give the curve's shape.
    for rough, line in zip(first.provisional, exact.lines, strict=True):
        assert np.ptp(rough.lines[0].estimate - line.estimate) < 1e-9
    assert [len(own.provisional) for own, _ in seen] == [6, 6, 5, 4, 3, 2, 1]
    assert [len(own.panels) for own, _ in seen] == [0, 0, 1, 2, 3, 4, 5]
    assert exact.provisional == exact.pending == ()
    assert exact.to_frame().equals(Explainer(truth, X).curves(**settings).to_frame())


def test_curves_that_are_known_have_no_provisional_ones():
    explainer, seen = Explainer(truth, table()), []
    explainer.curves()
    explainer.run(Settings(), seen.append)
    explainer.run(Settings(nvars=7), seen.append)
    assert [own.pending for own in seen if own.provisional] == [("x7",)]


def test_provisional_panels_stay_until_exact_ones_replace_them():
    explainer, seen = Explainer(truth, table()), []
    explainer.curves("x4")
    explainer.run(Settings(features=["x9", "x4", "x5"]), seen.append)
    assert [(len(own.panels), len(own.provisional)) for own in seen] == [(0, 3), (1, 2), (2, 1)]


def test_each_group_and_set_value_has_a_provisional_curve():
    X, seen = table().assign(rare=np.arange(1000) < 12), []
    for settings in ({"by": "rare"}, {"at": {"x2": ["a", "b"]}}):
        exact = Explainer(truth, X).run(Settings(features=["x9"], **settings), seen.append)
        (panel,) = seen[-1].provisional
        assert len(panel.lines) == 2
        for rough, line in zip(panel.lines, exact.lines, strict=True):
            assert np.ptp(rough.estimate - line.estimate) < 1e-9


def test_the_top_features_take_a_fraction_of_the_predictions_of_a_whole_ranking():
    X, top, whole = table(columns=40), Counted(truth), Counted(truth)
    Explainer(top, X).curves(grid=2)
    Explainer(whole, X).importance()
    for_curves = 6 * 2 * len(X)
    assert sum(top.sizes) - for_curves < sum(whole.sizes) / 3


@pytest.mark.parametrize("seed", range(12))
def test_the_top_features_are_those_of_the_whole_ranking(seed):
    rng, X = np.random.default_rng(seed), table(600, 12, seed)
    slopes = rng.exponential(size=4) * (rng.random(4) < 0.7)

    def model(X):
        rare_rows, rare_values = 40 * X.x3 * (X.x4 > 2.2), 8 * (X.x5 > 2.3)
        return X[["x0", "x6", "x7", "x8"]] @ slopes + rare_rows + rare_values + (X.x2 == "a") * X.x1 / 50

    weights = rng.exponential(size=600) if seed % 2 else None
    ranking = list(Explainer(model, X, sample_weight=weights).importance().features)
    explainer = Explainer(model, X, sample_weight=weights)
    for count in (1, 3, 6, 10):
        assert explainer.curves(nvars=count, grid=2).features == ranking[:count]
