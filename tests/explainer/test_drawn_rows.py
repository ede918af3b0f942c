"""What a figure says of the rows: each group's own, and no row's exact value."""

import re

import numpy as np
import pandas as pd
import pytest

from pdwidget import Explainer
from pdwidget.results.base import contents
from tests.charts.rendering import drawn, texts


@pytest.fixture(scope="module")
def split():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"age": rng.integers(30, 70, 300), "grade": rng.choice(["I", "II"], 300)})
    X["stage"] = np.where(X.age < 50, "Pre", "Post")
    return X, Explainer(lambda rows: rows.age / 10 + (rows.grade == "I"), X).curves(
        ["age", "grade"], by="stage"
    )


def test_a_tooltips_rows_and_the_counts_are_those_of_the_group(split):
    X, curves = split
    spec = curves.to_vegalite()
    truth = pd.crosstab(X.age, X.stage)
    for row in spec["datasets"]["panel0_curve"]:
        assert (row["rows"], row["pooled"]) == (truth.loc[row["x"], row["series"].split()[-1]], False)
    counts = pd.crosstab(X.grade, X.stage)
    assert [text for text in texts(spec) if text.startswith("n=")] == [
        f"n={post}+{pre}" for post, pre in counts[["Post", "Pre"]].to_numpy()
    ]
    assert "counts are per group" in curves.caption


def test_each_group_has_a_rug_in_its_own_colour(split):
    spec = split[1].to_vegalite()
    post, pre = (points[0]["stroke"] for points in drawn(spec, "line"))
    ticks = pd.DataFrame(drawn(spec, "rule")[1]).groupby("stroke")
    assert ticks.x.max()[pre] < ticks.x.min()[post]
    assert ticks.y.max()[post] < ticks.y.min()[pre]


@pytest.mark.parametrize("rows", [30, 80])
@pytest.mark.parametrize("cents", [0, 0.01])
def test_a_default_export_holds_no_exact_salary(rows, cents):
    rng = np.random.default_rng(0)
    salary = (
        100 * rng.integers(200, 1500, rows) + rng.integers(1, 50, rows) + cents * rng.integers(1, 99, rows)
    )
    curves = Explainer(lambda X: np.log(X.salary), pd.DataFrame({"salary": salary})).curves()
    exported = b" ".join(contents(curves, ending) for ending in (".vl.json", ".csv")).decode()
    numbers = np.array(re.findall(r"\d+\.?\d*", exported), dtype=float)
    assert np.abs(numbers[:, None] - salary).min() > 0.005

    (panel,) = curves.panels
    np.testing.assert_allclose(panel.lines[0].estimate, np.log(panel.axis.values))
    assert salary.min() <= panel.axis.values[0] < panel.axis.values[-1] <= salary.max()
    rug = np.array([row["x"] for row in curves.to_vegalite()["datasets"]["panel0_rug"]])
    inside = salary[(salary >= panel.axis.values[0]) & (salary <= panel.axis.values[-1])]
    assert np.abs(rug[:, None] - inside).min(axis=0).max() <= np.ptp(panel.axis.values) / 799


def test_dates_of_birth_are_rounded_but_codes_and_a_given_grid_are_not():
    rng = np.random.default_rng(0)
    born = pd.Timestamp("1940-01-01") + pd.to_timedelta(rng.integers(0, 22_000, 40), "D")
    X = pd.DataFrame({"born": born, "postcode": [10115, 80331, 50667] * 13 + [20095], "pay": rng.random(40)})
    ex = Explainer(lambda X: X.born.dt.year + X.postcode + X.pay, X)
    table = ex.curves(list(X), grid={"pay": [0.123456, 0.5]}).to_frame().groupby("feature")
    assert pd.to_datetime(table.get_group("born").level).isin(born).sum() <= 2
    assert table.get_group("postcode").value.tolist() == [10115, 20095, 50667, 80331]
    assert table.get_group("pay").value.tolist() == [0.123456, 0.5]


@pytest.mark.parametrize("seed", range(12))
def test_a_rounded_grid_stays_in_range_close_to_the_rows_and_of_their_kind(seed):
    rng = np.random.default_rng(seed)
    numbers = (rng.normal(size=25) + rng.choice([0, 5, 1000])) * 10.0 ** rng.integers(-9, 9)
    days = rng.integers(0, [4, 60, 900, 40_000][seed % 4], 25)
    X = pd.DataFrame({"number": numbers, "day": pd.Timestamp("1900-01-01") + pd.to_timedelta(days, "D")})
    number, day = (own.axis.values for own in Explainer(lambda X: X.number, X).curves(list(X)).panels)
    for points, rows in ((number, numbers), (day / 86_400_000 + 25_567, days)):
        assert np.abs(points[:, None] - rows).min(axis=0).max() <= np.ptp(rows) / 100
        assert rows.min() - np.ptp(rows) / 1e5 <= points[0] < points[-1] <= rows.max() + np.ptp(rows) / 1e5
    assert not (day % 86_400_000).any()
