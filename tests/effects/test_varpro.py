import numpy as np
import pytest
from scipy import stats
from sksurv.nonparametric import nelson_aalen_estimator

from pdwidget.effects.varpro import forest, kernels, priority
from pdwidget.effects.varpro.priority import varpro
from tests import datasets


def rank(X, y, family="regression", *, categorical=(), event=None, weights=None, seed=0, n_jobs=1):
    X = np.asarray(X, dtype=float)
    levels = np.isin(np.arange(X.shape[1]), categorical)
    return varpro(X, levels, family, np.asarray(y, dtype=float), event, weights, seed, n_jobs)


def selected(result):
    return np.flatnonzero(result.selected).tolist()


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_friedmans_signals_rank_first_and_are_selected():
    result = rank(*datasets.friedman(800, 25))
    assert selected(result) == sorted(np.argsort(-result.values)[:5]) == [0, 1, 2, 3, 4]
    assert (result.errors[:5] > 0).all()


def test_the_luckiest_of_many_noise_columns_is_not_selected(rng):
    assert selected(rank(rng.normal(size=(150, 100)), rng.normal(size=150))) == []


def test_levels_gaps_and_classes(rng):
    X = rng.normal(size=(500, 7))
    X[:, 1], X[:, 5], X[:, 6] = rng.integers(12, size=500), rng.integers(100, size=500), np.nan
    X[rng.random(500) < 0.3, 3] = np.nan
    y = np.where(np.isnan(X[:, 3]), 2, X[:, 1] % 2)
    assert selected(rank(X, y, "classification", categorical=[1, 5])) == [1, 3]


def test_a_column_that_settles_y_exactly_is_selected(rng):
    X = rng.integers(2, size=(200, 4))
    assert selected(rank(X, X[:, 2])) == [2]


def test_survival(rng):
    X = rng.normal(size=(400, 8))
    death, censoring = rng.exponential(np.exp(X[:, 2] - X[:, 4])), rng.exponential(3, 400)
    assert selected(rank(X, np.minimum(death, censoring), "survival", event=death < censoring)) == [2, 4]


def test_pbc_has_three_of_the_top_four_that_r_gives(pbc):
    X, y = pbc
    top = X.columns[np.argsort(-rank(X, y["time"], "survival", event=y["event"]).values)[:4]]
    assert len({"bili", "edema", "copper", "albumin"} & set(top)) >= 3


def test_weights_decide_which_rows_count(rng):
    X, first = rng.normal(size=(600, 4)), np.arange(600) < 300
    y = np.where(first, X[:, 0], X[:, 1]) + rng.normal(0, 0.3, 600)
    assert selected(rank(X, y, weights=np.where(first, 1, 1e-3))) == [0]
    assert selected(rank(X, y, weights=np.where(first, 0, 1e9))) == [1]


def test_threads_units_and_global_state_change_nothing():
    X, y = datasets.friedman(200, 7)
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    one, other = rank(X, y), rank(X * 2.0**-80, y * 2.0**90, n_jobs=2)
    np.testing.assert_array_equal(one.values, other.values)
    np.testing.assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002
    assert (rank(X, y, seed=1).values != one.values).any()


@pytest.mark.parametrize(("rows", "spread"), [(1, 1), (3, 1), (50, 0)])
@pytest.mark.parametrize("family", ["regression", "classification", "survival"])
def test_nothing_to_learn_scores_zero(rng, rows, spread, family):
    event = np.full(rows, bool(spread)) if family == "survival" else None
    result = rank(rng.normal(size=(rows, 3)), np.arange(rows) * spread, family, event=event)
    assert not result.values.any()


def test_the_row_cap_keeps_a_rare_class(rng):
    rare = np.arange(50_000) % 1000 == 0
    rows = priority._sample(np.ones(50_000), rare, rng)
    assert (len(rows), rare[rows].sum()) == (priority.MOST_ROWS, 50)


def test_release_counts_the_rows_that_fail_one_columns_condition(rng):
    X = rng.random((300, 3))
    columns = forest.BinnedColumns.of(X, np.zeros(3, dtype=bool))
    response = forest.Response.of_numbers(X.sum(axis=1), np.ones(300))
    (tree,) = forest.grow_trees(columns, response, np.ones(3), 2, 1, rng)
    sums = kernels.release(*tree[:3], columns.bins, np.arange(300), np.ones((300, 1)))[..., 0]
    passes = {0: np.ones((3, 300), dtype=bool)}
    for node, j in enumerate(tree.column):
        if j < 0:
            only = [(~passes[node][k] & (passes[node].sum(axis=0) == 2)).sum() for k in range(3)]
            assert sums[node].tolist() == [*only, passes[node].all(axis=0).sum()]
            continue
        for side in (0, 1):
            passes[tree.child[node] + side] = child = passes[node].copy()
            child[j] &= (tree.masks[node] >> columns.bins[j].astype(int) & 1) != side


def test_the_statistics_equal_scipys(rng):
    a, c = rng.normal(size=9), rng.normal(1, 2, size=14)
    sums = [np.array([[len(y), len(y), y.sum(), y @ y]]) for y in (a, c)]
    assert priority.welch_statistic(*sums) == pytest.approx(abs(stats.ttest_ind(a, c, equal_var=False)[0]))
    table = np.array([[5.0, 1, 7], [2, 9, 4]])
    sums = [np.array([[row.sum(), row.sum(), *row]]) for row in table]
    assert priority.chi_statistic(*sums) == pytest.approx(np.sqrt(stats.chi2_contingency(table)[0] / 2))


def test_hazard_jumps_add_up_to_nelson_aalen(rng):
    group, time, event = rng.integers(3, size=90), rng.integers(1, 15, 90).astype(float), rng.random(90) < 0.6
    totals = np.bincount(group, forest._hazard_jumps(group, time, event, np.ones(90)))
    expected = [nelson_aalen_estimator(event[group == g], time[group == g])[1][-1] for g in range(3)]
    np.testing.assert_allclose(totals, expected)
