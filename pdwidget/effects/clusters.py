"""Groups of ICE lines that have the same shape."""

import numpy as np

from pdwidget.common.arrays import Floats, Ints

# Shapes that agree to this many digits of the predictions differ only by rounding.
_DIGITS = 9


def _centred(lines: Floats) -> Floats:
    return np.asarray(lines - lines.mean(axis=1, keepdims=True))


def shape_clusters(ice: Floats, k: int, seed: int) -> Ints:
    """k-means on the lines less their own means. Label 0 is the largest cluster; there may be under k."""
    from sklearn.cluster import KMeans

    ice = ice[:, np.isfinite(ice).all(axis=0)]
    size = np.abs(ice).max(initial=0)
    if size == 0:
        return np.zeros(len(ice), dtype=int)
    shapes = np.round(_centred(ice) / size, _DIGITS)
    k = min(k, len(np.unique(shapes, axis=0)))
    labels = KMeans(k, n_init=4, random_state=seed).fit_predict(shapes)
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


def nearest_clusters(ice: Floats, labels: Ints, more: Floats) -> Ints:
    """For `more` lines, the cluster of `ice` whose mean shape is nearest. Lines may differ by a constant."""
    known = np.isfinite(ice).all(axis=0)
    shapes, others = _centred(ice[:, known]), _centred(more[:, known])
    centres = np.array([shapes[labels == label].mean(axis=0) for label in range(labels.max() + 1)])
    return np.asarray(
        np.square((others[:, None] - centres) / np.abs(shapes).max()).sum(axis=2).argmin(axis=1)
    )
