"""Merged levels, from planted groups."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sksurv.linear_model import CoxPHSurvivalAnalysis

from pdwidget import Explainer
from pdwidget.effects.merging import MERGE_METHODS
from tests.datasets import survival_outcome
from tests.oracle import assert_close, brute_ice

PREMIUM = {"a": 2.0, "b": 0.0, "c": 2.0, "d": -2.0, "e": 0.0}
PLANTED = [{"d"}, {"b", "e"}, {"a", "c"}]

rng = np.random.default_rng(0)
X = pd.DataFrame({"size": rng.normal(size=1500), "city": rng.choice(list(PREMIUM), 1500)})
noise = rng.logistic(size=1500)


def truth(rows):
    return rows["size"] + rows["city"].map(PREMIUM).astype(float).fillna(2)


def encoded(model):
    return make_pipeline(make_column_transformer((OneHotEncoder(), ["city"]), remainder="passthrough"), model)


def sets(merge):
    return [set(group) for group in merge.groups]


@pytest.fixture(scope="module")
def merge():
    return Explainer(truth, X).merge_levels("city")


@pytest.mark.parametrize("method", MERGE_METHODS)
def test_each_method_finds_the_planted_groups(method):
    assert sets(Explainer(truth, X).merge_levels("city", method=method)) == PLANTED


def test_a_classifier_is_merged_on_the_log_odds_of_its_target():
    y = truth(X) + noise > 0
    model = encoded(LogisticRegression()).fit(X, y)
    ex = Explainer(model, X, y)
    table = ex.merge_levels("city", penalty=200).to_frame()
    assert_close(table.estimate, brute_ice(model.decision_function, X, "city", table.level).mean(axis=0))
    assert sets(ex.merge_levels("city", penalty=200)) == PLANTED
    assert sets(ex.merge_levels("city", penalty=200, target=False)) == PLANTED[::-1]


def test_a_survival_model_is_merged_on_survival_at_the_horizon():
    y = survival_outcome(truth(X))
    model = encoded(CoxPHSurvivalAnalysis(alpha=0.1)).fit(X, y)
    ex = Explainer(model, X, y)
    merge = ex.merge_levels("city", penalty=100, time=0.5)
    assert sets(merge) == PLANTED[::-1]
    assert_close(merge.to_frame().estimate, np.sort(ex.ice("city", time=0.5).mean()))


def test_the_path_is_cut_at_the_least_gic_and_another_cut_needs_no_predictions():
    calls = []
    merge = Explainer(lambda rows: calls.append(1) or truth(rows), X).merge_levels("city")
    before, path = len(calls), merge.path
    assert path.groups.tolist() == [5, 4, 3, 2, 1]
    assert_close(path.gic, -2 * path.loglik + 2 * path.groups)
    assert path.groups[path.chosen].tolist() == [path.groups[path.gic.idxmin()]] == [3]
    assert (path.left.iloc[-1], path.right.iloc[-1]) == ("d + b + e", "a + c")
    assert "has no effect" in repr(merge.at(1e9))
    assert len(calls) == before


def test_the_table_and_the_mapping_agree(merge):
    table = merge.to_frame()
    assert list(table) == ["level", "group", "estimate"]
    assert dict(zip(table.level, table.group, strict=True)) == merge.mapping
    assert merge.mapping == {"d": "d", "b": "b + e", "e": "b + e", "a": "a + c", "c": "a + c"}


def test_a_column_comes_back_in_its_own_kind(merge):
    cells, expected = ["c", None, "d"], ["a + c", None, "d"]
    series = merge.apply(pd.Series(cells, [7, 7, 1], name="city"))
    assert (series.name, series.index.tolist(), series.cat.codes.tolist()) == ("city", [7, 7, 1], [2, -1, 0])
    assert merge.apply(pl.Series(cells)).to_list() == expected
    assert merge.apply(pa.chunked_array([cells])).to_pylist() == expected
    assert merge.apply(cells).tolist() == expected


def test_the_gap_is_a_level():
    merge = Explainer(truth, X.assign(city=X.city.mask(X.index < 90))).merge_levels("city")
    assert merge.groups[-1] == ["a", "c", "(missing)"]
    assert len(set(merge.apply(["a", None, np.nan]))) == 1


def test_numbers_named_as_levels_keep_their_type():
    rows = pd.DataFrame({"size": X["size"], "code": X.index % 4})
    merge = Explainer(lambda X: X["size"] + X.code // 2, rows, categorical=["code"]).merge_levels("code")
    assert merge.groups == [[0, 1], [2, 3]]
    assert merge.apply(np.array([3.0, 0.0])).tolist() == ["2 + 3", "0 + 1"]


def test_every_one_of_200_levels_is_merged():
    rows = pd.DataFrame({"size": X["size"], "shop": pd.Categorical(X.index % 200)})
    merge = Explainer(lambda X: X["size"] + X.shop.astype(int) % 4, rows).merge_levels("shop")
    assert merge.groups == [list(range(first, 200, 4)) for first in range(4)]


def test_refits_say_how_often_a_group_stays_together():
    y = truth(X) + noise / 10
    ex = Explainer(encoded(LinearRegression()).fit(X, y), X, y)
    assert ex.merge_levels("city").stability is None
    ex.curves("city", bands=True, refits=8)
    assert ex.merge_levels("city", penalty=50).stability == [1, 1, 1]


def test_a_booster_and_its_predict_function_give_one_path():
    rows = X.astype({"city": "category"})
    model = HistGradientBoostingRegressor(max_iter=20).fit(rows, truth(X) + noise)
    fast, slow = (Explainer(own, rows).merge_levels("city").path for own in (model, model.predict))
    pd.testing.assert_frame_equal(fast, slow)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ex: ex.merge_levels("size"), r"pass categorical=\['size'\]"),
        (lambda ex: ex.merge_levels("citty"), "Did you mean 'city'"),
        (lambda ex: ex.merge_levels("city", method="adaptve"), "Did you mean 'adaptive'"),
        (lambda ex: ex.merge_levels("city", penalty=-1), "penalty must be 0 or more"),
        (lambda ex: ex.merge_levels("city").apply(["a", "z"]), "'z'"),
        (lambda ex: ex.merge_levels("city").apply(X), "one column of levels"),
        (lambda ex: Explainer({"a": truth, "b": truth}, X).merge_levels("city"), "needs one model"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(Explainer(truth, X))
