"""Scoring columns by releasing them from the rules of trees, and selecting those that beat noise."""

import numpy as np

from pdwidget.common.arrays import Bools, Floats, Ints
from pdwidget.common.parallel import on_threads
from pdwidget.common.scales import Family
from pdwidget.effects.scores import Scores
from pdwidget.effects.varpro import kernels
from pdwidget.effects.varpro.forest import BinnedColumns, Response, grow_trees, mortality
from pdwidget.effects.varpro.screening import KEPT_COLUMNS, split_odds

MOST_ROWS = 5_000
TREES = 500
SCREENING_TREES = 120
NOISE_ROUNDS = 4
NOISE_TREES = 60
CLIPPED = 0.1
# Either statistic's root mean square under no effect. The bar, if the copies all score less.
NO_EFFECT = 1.0
# A variance, as a share of y's, that is zero but for rounding.
_ROUNDING = 1e-12


def varpro(
    X: Floats,
    categorical: Bools,
    family: Family,
    y: Floats,
    event: Bools | None,
    weights: Floats | None,
    seed: int,
    n_jobs: int | None,
) -> Scores:
    """
    The priority of each column of `X`, which holds NaN for missing values and codes for levels.

    `y` is the response, class codes, or times with `event`. A column is selected when it scores above every
    shuffled copy in several reruns of the whole method, screening included, on the columns and their copies.
    """
    sampling, *streams = np.random.default_rng(seed).spawn(2 + NOISE_ROUNDS)
    weights = np.ones(len(X)) if weights is None else weights
    rows = _sample(weights, y if family == "classification" else event, sampling)
    columns, y, weights = (
        BinnedColumns.of(X[rows], categorical),
        y[rows],
        weights[rows] / weights[rows].mean(),
    )

    def run(number: int) -> tuple[Floats, Floats]:
        rng, with_noise = streams[number], number > 0
        table = columns.with_shuffled_copies(rng) if with_noise else columns
        trees = NOISE_TREES if with_noise else TREES
        if family == "classification":
            response = Response.of_classes(y, weights)
        else:
            numbers = y if event is None else mortality(table, y, event[rows], weights, trees, rng)
            response = Response.of_numbers(numbers, weights)
        return _clipped_mean(_tree_scores(table, response, trees, rng))

    (importance, se), *noisy = on_threads(run, range(len(streams)), n_jobs)
    bar = max(NO_EFFECT, *(scores[len(columns) :].max() for scores, _ in noisy))
    return Scores(importance, se, "Variable priority (z)", importance > bar)


def _sample(weights: Floats, strata: Floats | Bools | None, rng: np.random.Generator) -> Ints:
    """The rows that count. Past the cap, the commonest classes give up rows first, so a rare one survives."""
    rows = np.flatnonzero(weights > 0)
    if len(rows) <= MOST_ROWS:
        return rows
    rows = rng.permutation(rows)
    if strata is not None:
        turn = np.zeros(len(rows))
        for stratum in np.unique(strata[rows]):
            members = strata[rows] == stratum
            turn[members] = np.arange(members.sum())
        rows = rows[np.argsort(turn, kind="stable")]
    return np.sort(rows[:MOST_ROWS])


def _tree_scores(columns: BinnedColumns, response: Response, trees: int, rng: np.random.Generator) -> Floats:
    """(trees, columns). A column scores 0 in a tree that does not use it."""
    scores = np.zeros((trees, len(columns)))
    odds = split_odds(columns, response, min(trees // 2, SCREENING_TREES), rng)
    kept = np.flatnonzero(odds)
    if not len(kept):
        return scores
    tries = min(response.tries(min(len(columns), KEPT_COLUMNS)), len(kept))
    columns, w, outputs = columns.take(kept), response.weights[:, None], response.outputs
    powers = outputs if response.is_classes else np.hstack([outputs, outputs**2])
    values = np.hstack([w, w**2, w * powers])
    statistic = chi_statistic if response.is_classes else welch_statistic
    for t, tree in enumerate(grow_trees(columns, response, odds[kept], tries, trees, rng)):
        sums = kernels.release(tree.column, tree.masks, tree.child, columns.bins, tree.out_of_bag, values)
        leaves, released = np.nonzero((sums[:, :-1, 0] > 0) & (sums[:, -1:, 0] > 0))
        inside, outside = sums[leaves, -1], sums[leaves, released]
        size = np.bincount(released, inside[:, 0], minlength=len(kept))
        total = np.bincount(released, inside[:, 0] * statistic(inside, outside), minlength=len(kept))
        scores[t, kept] = total / np.where(size > 0, size, 1)
    return scores


def _size_and_means(sums: Floats) -> tuple[Floats, Floats]:
    """From rows of (sum of w, sum of w squared, weighted sums): Kish's effective size, and the means."""
    return sums[:, 0] ** 2 / sums[:, 1], sums[:, 2:] / sums[:, :1]


def welch_statistic(a: Floats, c: Floats) -> Floats:
    """|t| between pairs of groups, from the sums of a standardised y and its square. 0 for a lone row."""
    (n_a, means_a), (n_c, means_c) = _size_and_means(a), _size_and_means(c)
    defined = np.minimum(n_a, n_c) > 1 + _ROUNDING
    variance = sum(
        (means[:, 1] - means[:, 0] ** 2) / np.where(defined, n - 1, 1)
        for n, means in ((n_a, means_a), (n_c, means_c))
    )
    # Two constant groups that differ are the best evidence there is, and the more so the larger they are.
    variance = np.where(variance > _ROUNDING, variance, (1 / n_a + 1 / n_c) / (n_a + n_c))
    return defined * np.abs(means_a[:, 0] - means_c[:, 0]) / np.sqrt(variance)


def chi_statistic(a: Floats, c: Floats) -> Floats:
    """The root of chi-square / (K - 1) between pairs of groups, from the sums of K class indicators."""
    (n_a, shares_a), (n_c, shares_c) = _size_and_means(a), _size_and_means(c)
    pooled = (n_a[:, None] * shares_a + n_c[:, None] * shares_c) / (n_a + n_c)[:, None]
    distance = ((shares_a - shares_c) ** 2 / np.where(pooled > 0, pooled, 1)).sum(axis=1)
    return np.sqrt(n_a * n_c / (n_a + n_c) * distance / (pooled.shape[1] - 1))


def _clipped_mean(scores: Floats) -> tuple[Floats, Floats]:
    clipped = np.clip(scores, *np.quantile(scores, [CLIPPED, 1 - CLIPPED], axis=0))
    return clipped.mean(axis=0), clipped.std(axis=0, ddof=1) / (1 - 2 * CLIPPED) / np.sqrt(len(scores))
