"""A table that was prepared before the fit gives what the same model gives behind a pipeline."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from pdwidget import Explainer
from tests.oracle import assert_close

rng = np.random.default_rng(0)
raw = pd.DataFrame(
    {
        "age": rng.uniform(20, 80, 240),
        "dose": rng.uniform(1, 2, 240),
        "site": pd.Categorical(rng.choice(list("abc"), 240)),
    }
)
y = (raw.age - 50) ** 2 / 100 + raw.dose * raw.age / 10 + 4 * raw.site.cat.codes + rng.normal(size=240)


def prepared(rows):
    return pd.get_dummies(rows).assign(age2=rows.age**2, age_dose=rows.age * rows.dose)


@pytest.fixture(
    scope="module", params=[Ridge(), RandomForestRegressor(8, min_samples_leaf=4, random_state=0)], ids=str
)
def both(request):
    pipeline = make_pipeline(FunctionTransformer(prepared), request.param).fit(raw, y)
    weights = 1 + (raw.dose > 1.5)
    pipeline[-1].fit(prepared(raw), y, sample_weight=weights)
    return tuple(
        Explainer(model, X, y, sample_weight=weights)
        for model, X in [(pipeline[-1], prepared(raw)), (pipeline, raw)]
    )


CALLS = {
    "curves": lambda ex: ex.curves(grid=8),
    "ale": lambda ex: ex.curves(grid=8, method="ale"),
    "twins": lambda ex: ex.curves(grid=8, method="nonparametric"),
    "by": lambda ex: ex.curves(grid=8, by="site", center=True),
    "bands": lambda ex: ex.curves(grid=8, bands="bootstrap", refits=4),
    "effect": lambda ex: ex.importance(),
    "permutation": lambda ex: ex.importance("permutation"),
    "varpro": lambda ex: ex.importance("varpro"),
    "surface of a product": lambda ex: ex.surface("age", "dose", grid=5),
    "surface of a group": lambda ex: ex.surface("site", "age", grid=5),
    "interactions": lambda ex: ex.interactions(3),
    "merging": lambda ex: ex.merge_levels("site"),
    "surrogate": lambda ex: ex.surrogate(),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_every_result_is_the_pipelines(both, call):
    found, expected = (call(ex).to_frame().drop(columns="caption_notes", errors="ignore") for ex in both)
    pd.testing.assert_frame_equal(found, expected, rtol=1e-6, atol=1e-8)


def test_the_surrogate_reads_prepared_rows(both):
    found, expected = (ex.surrogate() for ex in both)
    assert_close(
        pickle.loads(pickle.dumps(found)).predict(prepared(raw)[:9]), expected.predict(raw[:9]), 1e-6
    )
    assert found.fidelity(prepared(raw)).r2 == pytest.approx(expected.fidelity(raw).r2)


def test_the_impurity_of_each_column_goes_to_its_features():
    X = prepared(raw)
    forest = RandomForestRegressor(1, random_state=0).fit(X, y)
    shares = pd.Series(forest.feature_importances_, X.columns)
    table = Explainer(forest, X).importance("impurity").to_frame().set_index("feature").importance
    expected = [shares.age + shares.age2 + shares.age_dose / 2, shares.filter(like="site").sum()]
    assert_close(table[["age", "site"]] / table.sum(), expected)


def test_the_caption_says_what_was_found_and_how_to_undo_it(both):
    caption = both[0].curves(grid=3).caption
    assert "varied together as site (one_hot=False" in caption
    assert "columns age2 and age_dose follow their inputs (derived=False" in caption
    assert "derived" not in both[0].curves("site").caption + both[1].curves(grid=3).caption
