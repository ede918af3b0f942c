import numpy as np

from pdwidget.effects.clusters import shape_clusters

HEIGHTS = np.random.default_rng(0).normal(0, 10, size=(30, 1))
X = np.linspace(0, 1, 8)


def test_lines_cluster_by_shape_whatever_their_height():
    falls = np.arange(30) % 3 == 0
    ice = HEIGHTS + np.where(falls[:, None], -X, X)
    ice[:, 2] = np.nan
    np.testing.assert_array_equal(shape_clusters(ice, 2, 0), falls)


def test_parallel_lines_are_one_cluster():
    assert not shape_clusters(HEIGHTS + X, 3, 0).any()
