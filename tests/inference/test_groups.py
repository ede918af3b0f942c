"""Rows that belong together, such as one patient's visits."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from pdwidget import Explainer
from tests.oracle import assert_close

RNG = np.random.default_rng(0)
PATIENT = np.repeat(np.arange(60), RNG.integers(2, 9, 60))
X = pd.DataFrame({"dose": RNG.random(60)[PATIENT], "day": RNG.random(len(PATIENT))})
y = X.dose + X.day + RNG.normal(size=60)[PATIENT] + RNG.normal(size=len(X)) / 5
MODEL, NAMED = LinearRegression().fit(X, y), X.assign(patient=[f"p{own}" for own in PATIENT])


def half_width(ex, **settings):
    settings = {"bands": True, "refits": 5} | settings
    return (
        ex.curves("dose", grid={"dose": [0, 1]}, center=True, **settings)
        .to_frame()
        .eval("upper - estimate")[1]
    )


@pytest.mark.parametrize("bands", ["bootstrap", "subsample"])
def test_the_band_is_the_cluster_robust_interval(bands):
    influence = np.linalg.pinv(X.assign(one=1))[0] * (y - MODEL.predict(X))
    error = np.linalg.norm(np.bincount(PATIENT, influence))
    assert error > 2 * np.linalg.norm(influence)
    found = half_width(Explainer(MODEL, X, y, groups=PATIENT), bands=bands, refits=150)
    assert found == pytest.approx(2.05 * error, rel=0.15)


def test_groups_may_be_values_or_a_name_in_x_or_in_train():
    found = [
        half_width(ex)
        for ex in (
            Explainer(MODEL, NAMED, y, groups="patient"),
            Explainer(MODEL, X, y, groups=pl.Series(NAMED.patient.tolist())),
            Explainer(MODEL, X, y, groups=NAMED.patient.astype("category")),
            Explainer(MODEL, X[:20], train=(NAMED, y), groups="patient"),
        )
    ]
    assert_close(found, [half_width(Explainer(MODEL, X, y, groups=PATIENT.tolist()))] * 4)


def test_refit_gets_whole_groups_and_one_that_is_drawn_twice_has_two_labels():
    seen = []

    def fit(rows, y, groups):
        seen.append(rows.groupby(groups).patient.agg(["first", "nunique", "size"]))
        return LinearRegression().fit(rows[list(X)], y)

    half_width(Explainer(MODEL, NAMED, y, groups="patient", refit=fit))
    for drawn in seen:
        assert (len(drawn), drawn["first"].duplicated().any(), drawn["nunique"].max()) == (60, True, 1)
        assert drawn["size"].tolist() == NAMED.patient.value_counts()[drawn["first"]].tolist()


def test_a_levels_band_has_the_degrees_of_freedom_of_its_groups():
    clinic = np.repeat(np.arange(26), 10)
    rows = pd.DataFrame({"arm": np.select([clinic < 20, clinic < 25], ["a", "b"], "c")})
    means = np.random.default_rng(0).normal(size=26)
    model = make_pipeline(OneHotEncoder(), LinearRegression()).fit(rows, means[clinic])
    table = Explainer(model, rows, means[clinic], groups=clinic).curves(bands=True, refits=100).to_frame()
    expected = stats.t.ppf(0.975, 4) * stats.sem(means[20:25])
    assert table.upper[1] - table.estimate[1] == pytest.approx(expected, rel=0.2)
    assert np.isnan(table.upper[2])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": PATIENT[1:]}, "groups has shape"),
        ({"groups": np.where(PATIENT, PATIENT, np.nan)}, "groups is missing in"),
        ({"groups": PATIENT % 2}, "3 or more rows or groups, not 2"),
        ({"groups": "patent"}, "groups.*'patient'"),
        ({"groups": NAMED.patient[::-1]}, r"groups\.loc\[X\.index\]"),
        ({"groups": PATIENT, "train": (X, y)}, "with train=, pass the name"),
    ],
)
def test_bad_groups_are_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        half_width(Explainer(MODEL, NAMED, y, **options))
