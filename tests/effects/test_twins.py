import numpy as np
import pytest
from sklearn.ensemble import IsolationForest

from pdwidget.effects.twins import kept_twins, twin_rows
from pdwidget.models.isolation import TREES


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("unit", [1e-20, 1, 1e60])
def test_kept_twins_are_those_that_scikit_learn_finds_ordinary(rng, unit):
    X = rng.random((300, 1)) + rng.normal(0, 0.05, (300, 3))
    X = (X - X.min(axis=0)) / np.ptp(X, axis=0)
    X[np.argsort(X, axis=0)[100:120], [0, 1, 2]] = np.nan
    grid = np.append(np.linspace(0, 1, 70), np.nan)
    forest = IsolationForest(n_estimators=TREES, random_state=3).fit(X)
    twins = np.column_stack([np.tile(grid, 300), X[:, 1:].repeat(71, axis=0)])
    expected = forest.score_samples(twins).reshape(300, 71) >= np.quantile(forest.score_samples(X), 0.1)
    kept = kept_twins(X[:, 1:] * unit, X[:, 0] * unit, grid * unit, 0.1, 3)
    np.testing.assert_array_equal(kept, expected)
    assert 0.1 < kept.mean() < 0.9


def test_a_cut_of_zero_keeps_all_and_gives_the_ice_curves(rng):
    ice, x = rng.normal(size=(20, 6)), np.arange(6.0)
    kept = kept_twins(rng.normal(size=(20, 2)), rng.normal(size=20), x, 0, 0)
    np.testing.assert_array_equal(twin_rows("nonparametric", ice, kept, x, None), ice)


def test_dropped_twins_get_the_weighted_two_way_fit(rng):
    ice, kept, weights = rng.normal(size=(40, 7)), rng.random((40, 7)) < 0.6, rng.random(40)
    kept[:, 0] = True
    design = np.hstack([np.eye(40).repeat(7, axis=0), np.tile(np.eye(7), (40, 1))])
    roots = np.sqrt(kept * weights[:, None]).ravel()
    fit = design @ np.linalg.lstsq(design * roots[:, None], ice.ravel() * roots)[0]
    found = twin_rows("nonparametric", ice, kept, np.arange(7.0), weights)
    np.testing.assert_allclose(found, np.where(kept, ice, fit.reshape(40, 7)))


def test_each_row_gets_its_own_quadratic(rng):
    ice, kept, x = rng.normal(size=(30, 12)), rng.random((30, 12)) < 0.7, np.geomspace(1, 1000, 12)
    expected = np.array([np.polyval(np.polyfit(x[k], f[k], 2), x) for f, k in zip(ice, kept, strict=True)])
    np.testing.assert_allclose(twin_rows("parametric", ice, kept, 1e12 + x * 1e9, None), expected, rtol=1e-6)
    np.testing.assert_allclose(twin_rows("causal", ice, kept, x, None), expected - expected[:, :1], rtol=1e-6)


def test_levels_and_the_gap_get_no_polynomial(rng):
    ice, kept = rng.normal(size=(10, 5)), np.ones((10, 5), dtype=bool)
    np.testing.assert_array_equal(twin_rows("parametric", ice, kept, np.full(5, np.nan), None), ice)
    curves = twin_rows("parametric", ice, kept, np.array([0, 1, 2, 3, np.nan]), None)
    np.testing.assert_array_equal(curves[:, -1], ice[:, -1])
    assert not np.allclose(curves[:, :-1], ice[:, :-1])


def test_three_points_get_no_polynomial_and_lose_no_row(rng):
    ice, kept = rng.normal(size=(30, 3)), np.arange(30)[:, None] % 4 != np.arange(3)
    curves = [
        twin_rows(method, ice, kept, np.arange(3.0), None) for method in ("parametric", "nonparametric")
    ]
    assert np.isfinite(curves).all()
    np.testing.assert_array_equal(*curves)


def test_rows_and_points_with_too_few_twins_drop_out(rng):
    ice, kept = rng.normal(size=(20, 6)), np.ones((20, 6), dtype=bool)
    kept[3:, 5] = kept[0] = kept[1, 2:] = False
    for method, rows in (("nonparametric", 1), ("parametric", 2)):
        dropped = np.isnan(twin_rows(method, ice, kept, np.arange(6.0), None))
        np.testing.assert_array_equal(dropped, (np.arange(20)[:, None] < rows) | (np.arange(6) == 5))
    assert np.isnan(twin_rows("causal", ice, kept & False, np.arange(6.0), None)).all()


def test_points_that_no_row_links_are_not_compared(rng):
    kept = (np.arange(30)[:, None] < 20) == (np.arange(6) < 3)
    curves = twin_rows("nonparametric", rng.normal(size=(30, 6)), kept, np.arange(6.0), None)
    np.testing.assert_array_equal(np.isfinite(curves), kept & (np.arange(6) < 3))
