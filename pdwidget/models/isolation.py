"""scikit-learn's isolation forest on the tree engine, which scores all of a row's twins in one walk."""

from typing import Any

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.common.scales import SCALES
from pdwidget.models.adapters.sklearn import members, read_splits
from pdwidget.models.links import IDENTITY
from pdwidget.models.query import Query
from pdwidget.models.routes.encoding import Cast, EncodedSweep
from pdwidget.models.routes.trees.ensemble import Ensemble
from pdwidget.models.routes.trees.leaves import Margins

# Half of scikit-learn's default: fitting them is most of a twin curve's time, and a few columns need no more.
TREES = 50


def path_lengths(X: Floats, grid: Floats, seed: int) -> tuple[Floats, Floats]:
    """
    The mean number of splits that isolate each row, and each row with its first column at each grid value.

    The fewer, the stranger. NaN is a missing value.
    """
    from sklearn.ensemble import IsolationForest

    # The trees work in float32, and take a column with a range under 1e-7 for a constant.
    low, high = (np.nan_to_num(extreme.reduce(X)) for extreme in (np.fmin, np.fmax))
    spans, cast = np.where(high > low, high - low, 1), Cast(np.float32)
    matrix, points = cast((X - low) / spans), cast((grid[:, None] - low[0]) / spans[0])
    trees = members(IsolationForest(n_estimators=TREES, random_state=seed % 2**32).fit(matrix))
    lengths = np.concatenate([_lengths(tree) for tree in trees])[:, None] / len(trees)
    leaves = Margins(lengths, np.zeros(len(trees), np.intp), np.zeros(1), IDENTITY)
    forest, query = Ensemble(read_splits(trees, X.shape[1]), leaves, cast), Query(SCALES["response"])
    blocks, twins = forest.ice(matrix, [EncodedSweep(np.array([0]), points)], leaves.terms(query))
    return forest.predict(matrix, query)[:, 0], np.concatenate([twins(span)[0][..., 0] for span in blocks])


def _lengths(tree: Any) -> Floats:
    """Each node's depth, plus the splits that its rows would still need on average."""
    rows = np.maximum(tree.n_node_samples, 2)
    remaining = 2 * (np.log(rows - 1) + np.euler_gamma) - 2 * (rows - 1) / rows
    return tree.compute_node_depths() - 1 + np.where(rows > 2, remaining, tree.n_node_samples == 2)
