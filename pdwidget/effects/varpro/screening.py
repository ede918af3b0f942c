"""The odds with which each column is offered to the trees, from a lasso and a forest."""

import numpy as np

from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.progress import checkpoint
from pdwidget.effects.varpro import kernels
from pdwidget.effects.varpro.forest import BinnedColumns, Response, grow_trees

KEPT_COLUMNS = 30
LASSO_TERMS = 200
LASSO_CLASSES = 10
FOLDS = 10
PENALTIES = np.geomspace(1, 0.01, 25)  # as shares of the least that gives no coefficient


def split_odds(columns: BinnedColumns, response: Response, trees: int, rng: np.random.Generator) -> Floats:
    odds = sharpen(lasso_sizes(columns, response, rng)) + sharpen(forest_gains(columns, response, trees, rng))
    odds[np.argsort(-odds, kind="stable")[KEPT_COLUMNS:]] = 0
    return odds


def sharpen(sizes: Floats) -> Floats:
    positive = np.count_nonzero(sizes > 0)
    if not positive:
        return np.zeros(len(sizes))
    power = 2 if positive < 20 else 5 if positive < 50 else 10 if positive < 100 else 20
    return (np.maximum(sizes, 0) / sizes.max()) ** power


def forest_gains(columns: BinnedColumns, response: Response, trees: int, rng: np.random.Generator) -> Floats:
    """Impurity decrease, confirmed out of bag so that a column gains nothing from having many values."""
    p, moments = len(columns), response.moments
    gains = np.zeros(p)
    for tree in grow_trees(columns, response, np.ones(p), response.tries(p), trees, rng):
        leaves = tree.leaves(columns, tree.out_of_bag)
        unseen = kernels.sum_by_node(tree.column, tree.child, leaves, moments[tree.out_of_bag])
        means = tree.totals[:, 1:-1] / tree.totals[:, :1]
        splits = np.flatnonzero(tree.column >= 0)
        for children in (tree.child[splits], tree.child[splits] + 1):
            residuals = unseen[children, 1:-1] - unseen[children, :1] * means[splits]
            agreement = ((means[children] - means[splits]) * residuals).sum(axis=1)
            gains += np.bincount(tree.column[splits], agreement, minlength=p)
    return gains


def lasso_sizes(columns: BinnedColumns, response: Response, rng: np.random.Generator) -> Floats:
    """Each column's largest standardised coefficient, at the penalty of the one-standard-error rule."""
    weights, sizes = response.weights, np.zeros(len(columns))
    commonest = np.argsort(-(weights @ response.outputs), kind="stable")
    # The second of two classes mirrors the first.
    outputs = response.outputs[:, commonest[: 1 if len(commonest) == 2 else LASSO_CLASSES]]
    outputs = (outputs - np.average(outputs, axis=0, weights=weights)) * np.sqrt(weights)[:, None]
    design, owners = _design(columns, outputs, weights)
    if len(weights) < 2 * FOLDS or not len(owners):
        return sizes
    gram, products = design.T @ design, design.T @ outputs
    penalties = PENALTIES * np.abs(products).max() / len(design)
    folds = rng.permutation(len(design)) % FOLDS
    errors = np.zeros((FOLDS, len(penalties)))
    for fold in range(FOLDS):
        checkpoint()
        held = folds == fold
        x, y = design[held], outputs[held]
        paths = _paths(design[~held], outputs[~held], gram - x.T @ x, penalties)
        errors[fold] = sum(((y[:, [k]] - x @ path) ** 2).mean(axis=0) for k, path in enumerate(paths))
    mean, se = errors.mean(axis=0), errors.std(axis=0, ddof=1) / np.sqrt(FOLDS)
    chosen = int(np.argmax(mean <= (mean + se)[np.argmin(mean)]))
    if chosen > 0:
        for path in _paths(design, outputs, gram, penalties[: chosen + 1]):
            np.maximum.at(sizes, owners, np.abs(path[:, -1]))
    return sizes


def _paths(design: Floats, outputs: Floats, gram: Floats, penalties: Floats) -> list[Floats]:
    from sklearn.linear_model import lasso_path

    options = {"alphas": penalties, "precompute": gram, "tol": 1e-3, "max_iter": 10_000, "check_input": False}
    options["random_state"] = 0  # else the solver draws from the global state, though it uses no randomness
    return [lasso_path(design, y, Xy=y @ design, **options)[1] for y in np.ascontiguousarray(outputs.T)]


def _design(columns: BinnedColumns, outputs: Floats, weights: Floats) -> tuple[Floats, Ints]:
    """The standardised terms most correlated with an output, times root weight, and the column of each."""
    terms, owners, strengths = [], [], []
    for j in range(len(columns)):
        block = _terms(columns, j)
        block = block[np.ptp(block, axis=1) > 0]
        block = (block - (block @ weights / len(weights))[:, None]) * np.sqrt(weights)
        block /= np.sqrt((block**2).mean(axis=1, keepdims=True))
        terms.extend(block)
        owners.extend([j] * len(block))
        strengths.extend(np.abs(block @ outputs).max(axis=1))
        if len(terms) > 2 * LASSO_TERMS or j == len(columns) - 1:
            best = [i for i in np.argsort(np.negative(strengths))[:LASSO_TERMS] if strengths[i] > 0]
            terms, owners, strengths = ([each[i] for i in best] for each in (terms, owners, strengths))
    return np.array(terms).T, np.array(owners, dtype=int)


def _terms(columns: BinnedColumns, j: int) -> Floats:
    """An indicator for each level; or the numbers with NaN at their mean, and an indicator of NaN."""
    bins = columns.bins[j]
    if columns.categorical[j]:
        return (bins == np.unique(bins)[:, None]).astype(float)
    missing, values = bins == kernels.MISSING_BIN, columns.values[j]
    if not missing.any():
        return values[None]
    known = values[~missing] if not missing.all() else np.zeros(1)
    return np.array([np.where(missing, known.mean().clip(known.min(), known.max()), values), missing])
