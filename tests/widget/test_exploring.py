"""The enlarged panel, the brush, clusters and merged levels."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.nonparametric import kaplan_meier_estimator
from sksurv.util import Surv

from tests.widget import models


def focus(peer):
    return peer.picture["grid"]["focus"]


def test_a_feature_outside_the_grid_can_be_enlarged(opened):
    w, peer = opened(*models.pbc(), features="bili", focus="age")
    expected = w.explainer.curves("age").to_frame()["estimate"]
    np.testing.assert_array_equal(focus(peer)["tables"]["curve"]["estimate"], expected)
    assert w.curves.features == ["bili"]


def test_the_histogram_counts_the_rows(opened):
    model, X, y = models.pbc()
    bars = focus(opened(model, X, y, focus="age")[1])["tables"]["histogram"]
    inner = [X.age.between(*ends, inclusive="left").sum() for ends in zip(bars["x"], bars["x2"], strict=True)]
    assert bars["rows"][1:-1].tolist() == inner[1:-1]


def test_the_observed_outcome_is_the_mean_of_y_at_each_level(opened):
    model, X, y = models.untidy()
    seen = focus(opened(model, X, y, focus="city")[1])["tables"]["observed"]
    expected = y.groupby(X.city, observed=True, dropna=False).mean()
    np.testing.assert_allclose(seen["estimate"], expected)


def test_the_observed_outcome_of_survival_is_kaplan_meier_at_the_horizon(opened):
    model, X, y = models.pbc()
    _, peer = opened(model, X, y, categorical="hepato", focus="hepato", time=2000)
    for level, drawn in enumerate(focus(peer)["tables"]["observed"]["estimate"]):
        times, survival = kaplan_meier_estimator(*(y[field][X.hepato == level] for field in y.dtype.names))
        assert drawn == pytest.approx(survival[times <= 2000][-1])


def assert_over_time(table, model, rows, feature):
    """At each of the model's times, the step that is drawn is within a pixel of the model's mean."""
    times = model.unique_times_
    for label, steps in pd.DataFrame(table).groupby("label"):
        mean = model.predict_survival_function(
            rows.assign(**{feature: float(label)}), return_array=True
        ).mean(0)
        at_once, soon = (
            steps["estimate"].to_numpy()[np.searchsorted(steps["time"], when, "right") - 1]
            for when in (times, times + times[-1] / 1000)
        )
        assert (soon - 0.001 <= mean).all()
        assert (mean <= at_once + 0.001).all()


def test_survival_over_time_is_the_models_at_every_time_of_a_long_tail(opened):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.integers(1, 50, 1500).astype(float), "z": rng.normal(size=1500)})
    y = Surv.from_arrays(rng.random(1500) < 0.9, rng.lognormal(X.z, 1.2))
    model = CoxPHSurvivalAnalysis().fit(X, y)
    (plot,) = opened(model, X, y, nvars=1, focus="dose", over_time=True)[1].picture["plots"]
    labels = set(plot["tables"]["over_time"]["label"])
    assert len(labels) == 5
    assert set(map(float, labels)) <= set(X.dose)
    assert_over_time(plot["tables"]["over_time"], model, X, "dose")


def test_with_split_by_the_outcome_and_survival_over_time_are_per_group(opened):
    model, X, y = models.pbc()
    settings = {"categorical": "hepato", "focus": "hepato", "by": "ascites", "over_time": True, "time": 1000}
    _, peer = opened(model, X, y, nvars=1, **settings)
    (plot,) = peer.picture["plots"]
    assert ["ascites: 0" in plot["spec"], "ascites: 1" in plot["spec"]] == [True, True]
    seen, expected = focus(peer)["tables"]["observed"], []
    for group, name in enumerate(["over_time", "over_time1"]):
        assert_over_time(plot["tables"][name], model, X[X.ascites == group], "hepato")
        for level in (0, 1):
            own = (X.ascites == group) & (X.hepato == level)
            times, survival = kaplan_meier_estimator(*(y[field][own] for field in y.dtype.names))
            expected.append((own.sum(), survival[times <= 1000][-1]))
    assert seen["series"] == ["Observed · ascites: 0"] * 2 + ["Observed · ascites: 1"] * 2
    colours = {entry["label"]: entry["colour"] for entry in peer.picture["grid"]["legend"]}
    assert colours["Observed · ascites: 0"] == colours["ascites: 0"] != colours["Observed · ascites: 1"]
    np.testing.assert_allclose(np.column_stack([seen["rows"], seen["estimate"]]), expected)


@pytest.mark.parametrize("feature", ["bili", "hepato"])
def test_survival_over_time_takes_no_colour_of_a_group_or_cluster(opened, feature):
    settings = {"categorical": "hepato", "by": "trt", "clusters": 2, "over_time": True, "ice_lines": 20}
    _, peer = opened(*models.pbc(), nvars=1, focus=feature, **settings)
    lines = json.loads(peer.picture["plots"][0]["spec"])["vconcat"][0]["layer"][1]
    colours = lines["encoding"]["color"]["scale"]["range"]
    assert len(set(colours)) == len(colours) > 1
    assert not set(colours) & {entry["colour"] for entry in peer.picture["grid"]["legend"]}


def test_a_log_axis_gets_bins_that_are_equally_wide_on_it(opened):
    X = pd.DataFrame({"x": np.geomspace(0.01, 100, 900), "count": np.geomspace(1, 5000, 900).astype(int)})
    w, peer = opened(lambda rows: rows.x * rows["count"], X, focus="x", log_x=True)
    bars = focus(peer)["tables"]["histogram"]
    assert np.ptp(np.log(bars["x2"] / bars["x"])[1:-1]) < 1e-9
    assert np.ptp(bars["rows"]) <= 1
    assert bars["share"].min() > 0.9
    w.focus = "count"
    bars = focus(peer)["tables"]["histogram"]
    inner = [X["count"].between(*ends).sum() for ends in zip(bars["x"], bars["x2"], strict=True)]
    assert bars["rows"][1:-1].tolist() == inner[1:-1]
    assert bars["x2"][0] < 2


def test_every_level_is_merged_although_the_rarest_are_not_drawn(opened):
    X = pd.DataFrame({"site": [f"s{at % 60:02}" for at in range(640)], "x": np.arange(640) % 7 / 7})

    def model(rows):
        return rows.site.str[1:].astype(int) // 20 + rows.x

    w, peer = opened(model, X, features="site", focus="site", merge_penalty=2)
    assert peer.controls["Merge levels"]["text"] == "penalty 2: 3 groups"
    assert len(w.explainer.merge_levels("site").groups) == 3
    assert peer.frame["notes"] == ["Every level is merged, and the 20 rarest are not drawn."]


@pytest.mark.filterwarnings("ignore:The inplace keyword")
def test_the_selection_is_of_x_as_it_was_given(opened):
    model, X, _ = models.two_slopes()
    own = X.copy()
    w, peer = opened(model, own, ice=True)
    own.sort_values("dose", inplace=True)
    peer.tell("brush", rows=[0, 5])
    pd.testing.assert_frame_equal(w.selection, X.iloc[[0, 5]])


def test_the_table_holds_an_enlarged_feature_outside_the_grid(opened):
    w, _ = opened(*models.pbc(), features="bili", focus="age")
    assert set(w.to_frame()["feature"]) == {"age", "bili"}


def test_a_brush_gives_rows_of_x_their_mean_and_what_sets_them_apart(opened):
    model, X, y = models.two_slopes()
    w, peer = opened(model, X, y, features=["dose", "noise"], ice=True)
    seen = []
    w.observe(lambda change: seen.append(len(change.new)), "selection")
    rows = [row for row in peer.panels[0]["ice"]["rows"].tolist() if X.arm.iloc[row] == "b"]
    peer.tell("brush", rows=rows)

    pd.testing.assert_frame_equal(w.selection, X.iloc[sorted(rows)])
    assert "(100% of these, 0% of the rest)" in peer.frame["notes"][0]
    assert "arm is" in peer.frame["notes"][0]
    for panel in peer.panels:
        curve = pd.DataFrame(panel["tables"]["curve"]).query("series == 'Selected rows'")
        expected = w.explainer.ice(panel["title"]).loc[w.selection.index].mean()
        np.testing.assert_allclose(curve["estimate"], expected)
    peer.move("Clear selection", None)
    assert seen == [len(rows), 0]


def test_the_selection_comes_in_the_kind_of_table_that_was_given(opened):
    X = pl.DataFrame({"a": np.arange(20.0), "b": np.arange(20.0) % 3})
    w, peer = opened(lambda rows: rows["a"] * rows["b"], X, ice=True)
    peer.tell("brush", rows=[4, 2])
    assert w.selection.equals(X[[2, 4]])
    w.ice_lines = 5
    assert w.selection.is_empty()


def test_clusters_are_described_by_the_feature_that_makes_them(opened):
    _, peer = opened(*models.two_slopes(), focus="dose", clusters=2)
    rules = [entry.split(": ")[1] for entry in peer.legend if entry.startswith("Cluster")]
    assert sorted(rules) == ["arm is a", "arm is b"]


def test_without_ice_lines_the_clusters_keep_their_means(opened):
    w, peer = opened(*models.two_slopes(), focus="dose")
    means = focus(peer.move("Clusters", "2"))["tables"]["curve"]["estimate"]
    assert focus(peer)["ice"]
    peer.move("ICE lines", False)
    assert [panel["ice"] for panel in (focus(peer), *peer.panels)] == [None] * 4
    np.testing.assert_array_equal(focus(peer)["tables"]["curve"]["estimate"], means)
    assert not [name for name in w.to_vegalite()["datasets"] if name.endswith("_ice")]


def test_a_rule_on_a_column_of_0_and_1_names_the_value(opened):
    X = pd.DataFrame({"dose": np.linspace(0, 1, 200), "treated": np.arange(200) % 3 // 2})
    _, peer = opened(lambda rows: rows.dose * rows.treated, X, focus="dose", clusters=2)
    rules = [entry.split(": ")[1] for entry in peer.legend if entry.startswith("Cluster")]
    assert rules == ["treated is 0", "treated is 1"]


def test_a_few_lines_are_enough_for_a_rule_among_many_features(opened):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(2_000, 60))).add_prefix("x")

    def model(rows):
        return rows.x0 * np.sign(rows.x1 + rows.loc[:, "x2":"x9"].sum(axis=1) / 3)

    _, peer = opened(model, X, features="x0", focus="x0", clusters=2, ice_lines=12, center=True)
    rules = [entry.split(": ")[1] for entry in peer.legend if entry.startswith("Cluster")]
    assert sorted(rule[:4] for rule in rules) == ["x1 >", "x1 ≤"]
    assert all(rule.endswith("of the rest)") for rule in rules)


def test_parallel_lines_make_one_cluster_and_say_so(opened):
    w, peer = opened(*models.two_slopes(), focus="noise", clusters=3)
    assert "fewer than 3 distinct shapes" in peer.frame["notes"][0]
    w.log_x = True
    assert "fewer than 3 distinct shapes" in peer.frame["notes"][0]


def test_the_merge_slider_regroups_with_no_new_predictions(opened):
    model, X, y = models.untidy()
    calls = []
    w, peer = opened(lambda rows: calls.append(1) or model.predict(rows), X, y, focus="city", merge_penalty=2)
    assert peer.panels
    asked, drawn = len(calls), {}
    for w.merge_penalty in (0.1, 20, 50_000):
        curve = pd.DataFrame(focus(peer)["tables"]["curve"])
        drawn[w.merge_penalty] = {frozenset(levels) for _, levels in curve.groupby("series")["at"]}
        assert curve["estimate"][:-1].is_monotonic_increasing
    assert len(calls) == asked
    assert len(drawn[0.1]) > len(drawn[20]) > len(drawn[50_000]) == 1
    for penalty, groups in drawn.items():
        assert groups == set(map(frozenset, w.explainer.merge_levels("city", penalty=penalty).groups))


def test_refits_say_how_often_a_group_stays_together(opened):
    w, peer = opened(*models.untidy(), focus="city", merge_penalty=20, refits=4)
    assert not any("refits" in entry for entry in peer.legend)
    w.bands = True
    assert any("% of refits)" in entry for entry in peer.legend)


def test_clicks_open_a_feature_a_surface_and_ale(opened):
    w, peer = opened(*models.pbc(), view="importance", nvars=3)
    assert peer.picture["plots"]
    peer.tell("pick", what="importance", at=8)
    assert (w.view, w.focus) == ("curves", w.explainer.importance().features[8])
    assert peer.panels
    peer.tell("pick", what="ale", at=0)
    assert w.curves.methods == ["pd", "ale"]
    assert peer.move("View", "Interactions").picture["plots"]
    strongest = w.to_frame().iloc[0]
    peer.tell("pick", what="pair", at=0)
    assert set(w.pair) == {strongest.feature_a, strongest.feature_b}
