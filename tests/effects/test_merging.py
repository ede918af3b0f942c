import numpy as np
import pytest
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.stats import norm

from pdwidget.effects.merging import MERGE_METHODS, merge_path


def ice_with(means, rows=200, seed=0):
    noise = np.random.default_rng(seed).normal(size=(rows, 1))
    return noise + np.asarray(means, dtype=float)


def partition(labels):
    return {frozenset(np.flatnonzero(labels == label)) for label in set(labels)}


def cut(path, penalty=2):
    return path.labels(path.step(penalty)).tolist()


@pytest.mark.parametrize("method", MERGE_METHODS)
def test_planted_groups_are_found(method):
    path = merge_path(ice_with([2, 0, 2.02, -3, 0.01, 1.99]), None, method)
    assert cut(path) == [2, 1, 2, 0, 1, 2]


@pytest.mark.parametrize("method", MERGE_METHODS)
def test_the_path_equals_a_search_of_all_pairs(method):
    ice = ice_with(np.random.default_rng(1).exponential(size=25))
    tree = linkage(ice.mean(axis=0)[:, None], "ward" if "adaptive" in method else "complete")
    path = merge_path(ice, None, method)
    for step, labels in enumerate(cut_tree(tree).T):
        assert partition(path.labels(step)) == partition(labels)


def test_the_likelihood_is_that_of_the_stacked_values():
    ice = np.random.default_rng(2).normal(np.arange(5), size=(30, 5))
    path = merge_path(ice, None, "fixed")
    for step in range(5):
        labels = path.labels(step)
        residuals = ice - [ice[:, labels == label].mean() for label in labels]
        assert path.loglik[step] == pytest.approx(norm.logpdf(residuals, scale=residuals.std()).sum())


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
def test_a_model_of_the_feature_alone_merges_only_equal_levels(unit):
    ice = np.tile([0.1 + 0.2, 0.3, 0.31], (50, 1)) * unit
    assert cut(merge_path(ice, None, "adaptive")) == [0, 0, 1]


@pytest.mark.parametrize("ice", [np.zeros((9, 4)), ice_with([1, 1, 1]), ice_with([1])])
def test_no_effect_is_one_group(ice):
    assert set(cut(merge_path(ice, None, "adaptive"), penalty=0)) == {0}


def test_weights_are_relative_and_a_weightless_row_is_absent():
    ice = np.random.default_rng(3).normal(size=(40, 4))
    weighted = merge_path(ice, np.repeat([7.0, 0.0], 20), "adaptive")
    np.testing.assert_allclose(weighted.loglik, merge_path(ice[:20], None, "adaptive").loglik)


def test_stability_counts_only_the_refits_that_have_every_level():
    path = merge_path(ice_with([0, 0, 5, 5]), None, "adaptive")
    refits = np.array([[0, 0, 5, 5], [0, 3, 5, 5], [np.nan, 0, 5, 9], [1, 1, 1, 1], [np.nan] * 4])
    np.testing.assert_allclose(path.stability(2, refits), [2 / 3, 3 / 4])
