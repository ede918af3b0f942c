import inspect
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression

from pdwidget import Explainer
from pdwidget.common import limits
from pdwidget.common.progress import Cancelled, Watcher, watching
from pdwidget.explainer.settings import Settings
from tests.datasets import friedman, untidy
from tests.oracle import assert_close, brute_ice

X, y = friedman(300, 8)
FOREST = RandomForestRegressor(10, random_state=0).fit(X, y)


def test_more_features_extend_the_grid_and_given_ones_keep_their_order():
    ex = Explainer(FOREST, X)
    assert ex.curves(nvars=99).features[:3] == ex.curves(nvars=3).features
    assert set(ex.curves(nvars=5).features) == {"x0", "x1", "x2", "x3", "x4"}
    assert ex.curves(["x7", "x0"]).features == ["x7", "x0"]


def test_ice_lines_are_the_same_rows_in_every_panel():
    ex = Explainer(FOREST, X)
    panels = ex.curves(ice=True, ice_lines=20).panels
    rows = panels[0].lines[0].ice_rows
    for panel in panels:
        assert_close(
            panel.lines[0].ice, brute_ice(FOREST.predict, X.iloc[rows], panel.axis.feature, panel.axis.values)
        )
    assert set(rows) < set(ex.curves(ice=True, ice_lines=21).panels[0].lines[0].ice_rows)


def test_equal_weights_change_nothing_and_whole_weights_repeat_rows():
    counts, settings = (
        np.arange(300) % 3,
        {"features": "x0", "grid": {"x0": [0.2, 0.5, 0.7]}, "method": ["pd", "ale"]},
    )
    for weights, rows in [(np.full(300, 0.1), X), (counts, X.loc[X.index.repeat(counts)])]:
        weighted = Explainer(FOREST, X, sample_weight=weights).curves(**settings)
        assert_close(
            weighted.to_frame().estimate, Explainer(FOREST, rows).curves(**settings).to_frame().estimate
        )


def test_centring():
    ex = Explainer(lambda X: 3 * X.x0 + X.x1, X)
    (first,) = ex.curves("x0", center=True, ice=True).panels
    assert_close(first.lines[0].ice, np.tile(3 * (first.axis.values - first.axis.values[0]), (100, 1)))
    table = ex.curves("x0", center={"x0": 0.5}).to_frame()
    assert_close(table.estimate, 3 * (table.value - 0.5))
    assert (table.estimate == 0).sum() == 1


def test_by_levels_tertiles_and_columns_that_the_model_lacks():
    rows, _ = untidy()
    model = LinearRegression().fit(rows[["size", "count"]], rows["size"] + rows["count"])
    ex = Explainer(model, rows)
    tertile = pd.cut(rows.ratio, [0, *np.nanquantile(rows.ratio, [1 / 3, 2 / 3]), np.inf], labels=False)
    for by, groups in [("city", rows.city), ("ratio", tertile)]:
        table = ex.curves("size", by=by, grid={"size": [0]}).to_frame()
        assert_close(table.estimate, rows["count"].groupby(groups, dropna=False, observed=True).mean())
        assert table.group.iloc[-1] == "(missing)"
    lines = ex.curves("size", by="city", ice=True).panels[0].lines
    assert all((rows.city[line.ice_rows] == line.group).all() for line in lines[:-1])


def test_models_with_different_columns_share_a_grid():
    small = LinearRegression().fit(X[["x3"]], y)
    table = (
        Explainer({"forest": FOREST, "small": small}, X)
        .curves(["x3", "x0"])
        .to_frame()
        .query("model == 'small'")
    )
    assert_close(table.estimate[:50], small.predict(pd.DataFrame({"x3": table.value[:50]})))
    assert_close(table.estimate[50:], np.full(50, y.mean()))
    with pytest.raises(ValueError, match="cannot share a y axis"):
        Explainer({"a": FOREST, "b": LogisticRegression().fit(X, y > 14)}, X).curves()


def test_a_strong_tie_names_the_other_feature():
    rows = X.assign(
        x1=np.exp(5 * X.x0) + X.x1, x2=pd.cut(X.x3, 4).astype(str), x4=(X.x4 * 20).astype(int).astype(str)
    )
    curves = Explainer(lambda X: X.x0, rows, labels={"x1": "Twin"}).curves(["x0", "x2", "x3", "x4", "x5"])
    assert [panel.correlated_with for panel in curves.panels] == ["Twin", "x3", "x2", None, None]


def test_a_slow_model_gives_its_panels_one_by_one_and_can_be_stopped():
    ex, partial = Explainer(FOREST.predict, X), []
    whole = ex.run(Settings(nvars=3), partial.append)
    assert [(own.features, list(own.pending)) for own in partial if own.panels] == [
        (whole.features[:done], whole.features[done:]) for done in (1, 2)
    ]
    calls = []
    ex = Explainer(lambda X: calls.append(1) or X.x0, X)
    with watching(Watcher(is_cancelled=lambda: len(calls) > 2)), pytest.raises(Cancelled):
        ex.curves()
    assert len(calls) == 3


@pytest.mark.parametrize(
    "settings",
    [
        {"grid": limits.GRID_POINTS + 1},
        {"features": "x0", "grid": {"x0": range(10**7)}},
        {"features": "id", "grid": {"id": range(limits.LEVELS + 1)}},
        {"nvars": limits.PANELS + 1},
        {"features": ["x0"] * (limits.PANELS + 1)},
        {"bands": True, "refits": limits.REFITS + 1},
        {"ice": True, "ice_lines": limits.ICE_LINES + 1},
        {"ice": True, "ice_lines": 300, "grid": 1000, "nvars": 8},
        {"by": "id"},
    ],
    ids=lambda settings: str(settings)[:40],
)
def test_past_a_limit_nothing_is_computed(settings, peak_bytes):
    sizes = []
    ex = Explainer(lambda X: sizes.append(len(X)) or X.x0, X.assign(id=range(300)), y, categorical="id")

    def refused():
        with pytest.raises(ValueError, match="limit"):
            ex.curves(**settings)

    assert peak_bytes(refused) < 5e6
    assert sum(sizes) < 200


def test_all_rows_are_averaged_without_holding_their_ice(peak_bytes):
    rows, _ = friedman(200_000, 8)
    cube_bytes = 200_000 * 8 * 50 * 8
    for model in (FOREST, LogisticRegression().fit(X, y > 14)):
        Explainer(model, X).curves()
        ex = Explainer(model, rows, sample=None, sample_weight=rows.x0, n_jobs=2)
        assert peak_bytes(lambda ex=ex: ex.curves(nvars=8)) < cube_bytes / 8
    table = ex.curves("x0", grid=3).to_frame()
    expected = brute_ice(lambda X: model.predict_proba(X)[:, 1], rows, "x0", table.value)
    assert_close(table.estimate, np.average(expected, axis=0, weights=rows.x0))


def test_many_chunks_of_rows_through_the_trees():
    rows, _ = friedman(70_001, 8, seed=1)
    table = Explainer(FOREST, rows, sample=None).curves("x0", grid=3).to_frame()
    assert_close(table.estimate, brute_ice(FOREST.predict, rows, "x0", table.value).mean(axis=0))


def test_help_lists_every_keyword():
    assert inspect.signature(Explainer.curves).parameters["refits"].default == 25
    assert inspect.signature(Explainer).parameters["sample"].default == 5000
    assert "confidence level" in Explainer.curves.__doc__


def test_heavy_libraries_wait_until_they_are_needed():
    heavy = "{'altair', 'anywidget', 'numba', 'sklearn', 'sksurv', 'vl_convert', 'statsmodels'}"
    code = f"import sys; from pdwidget import Explainer; print(sorted({heavy} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_a_time_unit_names_the_horizon(pbc):
    from sksurv.linear_model import CoxPHSurvivalAnalysis

    from pdwidget import Curves

    X, labels = pbc[0][["age", "bili"]], {"time_unit": "days"}
    ex = Explainer(CoxPHSurvivalAnalysis().fit(X, pbc[1]), X, pbc[1], labels=labels)
    assert ex.curves().caption.startswith("Survival probability at 1788 days (higher is better)")
    curves = ex.curves(scale="rmst", time=365)
    assert curves.label == "Restricted mean survival up to 365 days (higher is better)"
    assert Curves.from_frame(curves.to_frame(), labels=labels).label == curves.label
