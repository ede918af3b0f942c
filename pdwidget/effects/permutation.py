"""The `permutation` ranking: the loss in score when a column is shuffled."""

from collections.abc import Callable, Sequence

import numpy as np

from pdwidget.common.arrays import Bools, Floats, Ints
from pdwidget.data.rows import Rows
from pdwidget.models.predictor import Predictor
from pdwidget.models.query import Query

PERMUTATION_ROWS = 2_000
SHUFFLES = 5

# Of predictions (rows by width). Higher is better.
Score = Callable[[Floats], float]


def permutation_losses(
    predictor: Predictor,
    rows: Rows,
    positions: Sequence[int],
    query: Query,
    score: Score,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Per column, the mean loss over the shuffles and its standard error."""
    donors = np.array([rng.permutation(len(rows)) for _ in range(SHUFFLES)])
    before = score(predictor.predict(rows, query))
    shuffled = predictor.shuffled(rows, positions, donors, query)
    losses = np.array([[before - score(predictions) for predictions in own] for own in shuffled])
    return losses.mean(axis=1), losses.std(axis=1, ddof=1) / np.sqrt(SHUFFLES)


def r_squared(y: Floats, weights: Floats | None) -> Score:
    def mean_square(errors: Floats) -> Floats:
        return np.asarray(np.average(errors**2, axis=0, weights=weights))

    variance = mean_square(y - np.average(y, axis=0, weights=weights))
    if not variance.all():
        raise ValueError("y is constant, so it gives no score to lose.")
    return lambda predictions: float(1 - np.mean(mean_square(y - predictions) / variance))


def log_likelihood(classes: Ints, weights: Floats | None) -> Score:
    """The negative log loss."""

    def score(shares: Floats) -> float:
        own = np.maximum(shares[np.arange(len(classes)), classes], np.finfo(float).eps)
        return float(np.average(np.log(own), weights=weights))

    return score


def accuracy(classes: Ints, weights: Floats | None) -> Score:
    return lambda scores: float(np.average(scores.argmax(axis=1) == classes, weights=weights))


def concordance(event: Bools, time: Floats, weights: Floats | None) -> Score:
    """Harrell's C of a risk. A pair weighs the product of its rows' weights."""
    at = time[event, None]
    pairs = ((at < time) | ((at == time) & ~event)).astype(np.float32)
    if weights is not None:
        pairs *= np.outer(weights[event], weights) / weights.max() ** 2
    if not (total := pairs.sum(dtype=float)):
        raise ValueError("y has no event before another row's time, so it gives no concordance to lose.")

    def score(risks: Floats) -> float:
        # Rounding makes ties of risks that differ only in the order of their sums.
        ranks = np.unique(np.round(risks[:, 0] / (np.ptp(risks) or 1), 10), return_inverse=True)[1]
        ranks = ranks.astype(np.float32)
        agreement = np.einsum("ij,ij->i", pairs, np.sign(ranks[event, None] - ranks)).sum(dtype=float)
        return float(0.5 + agreement / total / 2)

    return score
