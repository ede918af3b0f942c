"""The `permutation` ranking: the loss in score when a feature is shuffled."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from pdwidget.common.arrays import Bools, Floats, Ints
from pdwidget.common.progress import report_progress
from pdwidget.common.scales import SCALES
from pdwidget.data.feature import Feature
from pdwidget.data.outcome import Outcome
from pdwidget.data.rows import Rows, spans
from pdwidget.data.sampling import generator, sample
from pdwidget.effects.scores import Scores, why_no_outcome
from pdwidget.models.predictor import Predictor
from pdwidget.models.query import Query
from pdwidget.models.routes.base import BLOCK_CELLS, POINTS_PER_WALK, IceCells
from pdwidget.models.spec import Spec

PERMUTATION_ROWS = 2_000
SHUFFLES = 5

# Scores have no units, so a smaller loss is rounding error, and would rank unused columns by noise.
ROUNDING = 1e-12

# Of predictions (rows by width). Higher is better.
Score = Callable[[Floats], float]


def why_no_permutation(*, outcome: Outcome | None, spec: Spec, **_: object) -> str | None:
    return why_no_outcome("permutation", outcome, spec, several=spec.family == "regression")


def permutation_losses(
    *,
    predictors: Sequence[Predictor],
    rows: Rows,
    features: Sequence[Feature],
    query: Query,
    spec: Spec,
    outcome: Outcome,
    seed: int,
    **_: object,
) -> Scores:
    rows = sample(rows, PERMUTATION_ROWS, seed, "permutation")
    unit, query, score = _measure(spec, outcome, query, rows)

    def losses(predictor: Predictor) -> tuple[Floats, Floats]:
        if query.quantity == "response" and spec.family == "regression":
            _require_same_units(outcome.numbers[rows.positions], predictor.predict(rows, query))
        is_of_one_event = spec.family == "survival" and not spec.targets
        is_reversed = is_of_one_event and _falls_with_risk(predictor, rows, query, score)
        own = (lambda predictions: score(-predictions)) if is_reversed else score
        return _losses(predictor, rows, features, query, own, generator(seed, "shuffles"))

    return Scores.mean_of(map(losses, predictors), unit)


def _require_same_units(y: Floats, predictions: Floats) -> None:
    if predictions.max() < y.min() or y.max() < predictions.min():
        raise ValueError(
            f"y runs from {y.min():.3g} to {y.max():.3g}, but the model predicts from "
            f"{predictions.min():.3g} to {predictions.max():.3g}. Pass y as the model was fitted on it."
        )


def _falls_with_risk(predictor: Predictor, rows: Rows, query: Query, score: Score) -> bool:
    """Concordance takes a risk. Only where the model does not say what it predicts is that read from y."""
    better = predictor.spec.better if query.quantity == "score" else query.scale.better
    return better == "higher" if better else score(predictor.predict(rows, query)) < 0.5


def _measure(spec: Spec, outcome: Outcome, query: Query, rows: Rows) -> tuple[str, Query, Score]:
    """The loss's name, what the model is asked, and how its answers are scored."""
    if spec.quantiles:
        y = outcome.responses(1)[rows.positions]
        return "Loss in pinball D²", query, pinball_skill(y, spec.quantiles, rows.weights)
    if spec.family == "regression":
        return "Loss in R²", query, r_squared(outcome.responses(query.width)[rows.positions], rows.weights)
    if query.quantity == "incidence":
        (causes, time), at = outcome.events(spec.targets), rows.positions
        return "Loss in concordance", query, competing_concordance(causes[at], time[at], rows.weights)
    if spec.family == "survival":
        event, time = outcome.survival
        query = Query(SCALES["score"]) if "score" in spec.scales else query
        return (
            "Loss in concordance",
            query,
            concordance(event[rows.positions], time[rows.positions], rows.weights),
        )
    classes = outcome.codes(spec.targets)[rows.positions]
    query = replace(query, outputs=tuple(range(len(spec.targets))))
    if query.quantity == "response":
        return "Rise in log loss", query, log_likelihood(classes, rows.weights)
    return "Loss in accuracy", query, accuracy(classes, rows.weights)


def _losses(
    predictor: Predictor,
    rows: Rows,
    features: Sequence[Feature],
    query: Query,
    score: Score,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Per feature, the mean loss over the shuffles and its standard error."""
    cells = IceCells(np.tile(np.arange(len(rows)), SHUFFLES), _donors(len(rows), rng).ravel())
    before = score(predictor.predict(rows, query))
    after: list[float] = []
    for some in spans(len(features), BLOCK_CELLS // (len(cells) * query.width)):
        report_progress("Features", some.start, len(features))
        sweeps = [feature.sweep_over(rows) for feature in features[some]]
        after += map(
            score, predictor.ice_cells(rows, sweeps, query, cells).reshape(-1, len(rows), query.width)
        )
    losses = before - np.reshape(after, (len(features), SHUFFLES))
    losses[np.abs(losses) < ROUNDING] = 0
    return losses.mean(axis=1), losses.std(axis=1, ddof=1) / np.sqrt(SHUFFLES)


def _donors(count: int, rng: np.random.Generator) -> Ints:
    """
    Shuffles by rows: whose value each row takes. Each shuffle is a uniformly random permutation. They deal
    a block of rows the same random pool of donors, so one walk of the trees serves every shuffle and column.
    """
    dealt = np.tile(rng.permutation(count), (SHUFFLES, 1))
    return np.hstack([rng.permuted(dealt[:, block], axis=1) for block in spans(count, POINTS_PER_WALK)])


def r_squared(y: Floats, weights: Floats | None) -> Score:
    def mean_square(errors: Floats) -> Floats:
        return np.asarray(np.average(errors**2, axis=0, weights=weights))

    variance = mean_square(y - np.average(y, axis=0, weights=weights))
    if not variance.all():
        raise ValueError("y is constant, so it gives no score to lose.")
    return lambda predictions: float(1 - np.mean(mean_square(y - predictions) / variance))


def pinball_skill(y: Floats, quantiles: Sequence[float], weights: Floats | None) -> Score:
    """The share of a constant's pinball loss that the predictions remove, averaged over the quantiles."""

    def loss(predictions: Floats) -> Floats:
        errors = y - predictions
        return np.asarray(np.average(errors * quantiles - errors.clip(max=0), axis=0, weights=weights))

    if not (constant := loss(np.quantile(y[:, 0], quantiles, weights=weights, method="inverted_cdf"))).all():
        raise ValueError("y is constant, so it gives no score to lose.")
    return lambda predictions: float(1 - np.mean(loss(predictions) / constant))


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
    from pdwidget.effects.concordance import concordant_weight

    # A row outlives an event if it ends later, or is censored at the same time.
    order = np.lexsort((event, -time))
    event, time, weights = (
        event[order],
        time[order],
        np.ones(len(time)) if weights is None else weights[order],
    )
    starts_tie = np.append(True, (time[1:] != time[:-1]) | (event[1:] != event[:-1]))
    outlived_by = np.maximum.accumulate(np.where(starts_tie, np.arange(len(time)), 0))
    weights = weights / weights.max()
    if not (total := (weights * event) @ np.append(0, weights.cumsum())[outlived_by]):
        raise ValueError("y has no event before another row's time, so it gives no concordance to lose.")

    def score(risks: Floats) -> float:
        # Rounding makes ties of risks that differ only in the order of their sums.
        ranks = np.unique(np.round(risks[order, 0] / (np.ptp(risks) or 1), 10), return_inverse=True)[1]
        return float(concordant_weight(ranks, event, outlived_by, weights) / total)

    return score


def competing_concordance(causes: Ints, time: Floats, weights: Floats | None) -> Score:
    """Wolbers' C, averaged over the causes that occur. A row with another cause never has this one."""
    scores = {}
    for cause in np.unique(causes[causes > 0]):
        competes = (causes > 0) & (causes != cause)
        scores[cause - 1] = concordance(causes == cause, np.where(competes, np.inf, time), weights)
    return lambda incidences: float(np.mean([own(incidences[:, [at]]) for at, own in scores.items()]))
