"""Ranks a study's features by each importance method."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from pdwidget.common.arrays import Bools, Floats
from pdwidget.common.errors import check_choice
from pdwidget.common.methods import RANKINGS
from pdwidget.common.scales import SCALES
from pdwidget.data.column import Column
from pdwidget.data.table import matrix
from pdwidget.effects import permutation
from pdwidget.effects.ranking import EFFECT_ROWS, effect_sizes
from pdwidget.explainer.member import Member
from pdwidget.explainer.questions import overall_query
from pdwidget.explainer.study import Study
from pdwidget.models.query import Query
from pdwidget.results.importance import Importance


@dataclass(frozen=True)
class Scores:
    """In the order of `Study.features`."""

    values: Floats
    errors: Floats
    unit: str
    selected: Bools | None = None


def importance(study: Study, method: str) -> Importance:
    scores, order = _scored(study, method)
    columns = [study.features[place] for place in order]
    return Importance(
        method=method,
        features=tuple(column.name for column in columns),
        titles=tuple(column.title for column in columns),
        importance=scores.values[order],
        se=scores.errors[order],
        selected=None if scores.selected is None else scores.selected[order],
        unit=scores.unit,
    )


def ranked(study: Study, method: str = "effect") -> list[Column]:
    """The features, best first."""
    return [study.features[place] for place in _scored(study, method)[1]]


def why_no_ranking(study: Study, method: str) -> str | None:
    if method in ("permutation", "varpro"):
        if study.outcome is None:
            return f"The {method} ranking needs y. Pass it after X."
        if study.outcome.frame.shape[1] > 1 and study.outputs.family != "survival":
            is_regression = study.outputs.family == "regression"
            return (
                None
                if is_regression and method == "permutation"
                else f"The {method} ranking needs one outcome."
            )
    if method == "impurity":
        for model in (member.model for member in study.members):
            if not model.final.has_gains:
                return f"The impurity ranking needs trees that record it. This {model.final.kind} has none."
        if len(study.members) > 1:
            return "The impurity ranking needs one model, because each library has its own units."
        if model.columnwise(study.members[0].trial.feed.positions)[0] < len(model.steps):
            return "The impurity ranking needs splits on single columns of X, but a step here mixes columns."
    return None


def _scored(study: Study, method: str) -> tuple[Scores, list[int]]:
    check_choice("method", method, RANKINGS)

    def compute() -> tuple[Scores, list[int]]:
        if reason := why_no_ranking(study, method):
            raise ValueError(reason)
        scores = _METHODS[method](study)
        return scores, np.argsort(-scores.values, kind="stable").tolist()

    return study.kept(("ranking", method), compute)


def _over_models(study: Study, unit: str, score: Callable[[Member], tuple[Floats, Floats]]) -> Scores:
    values, errors = np.mean([score(member) for member in study.members], axis=0)
    return Scores(values, errors, unit)


def _effect(study: Study) -> Scores:
    rows, query = study.some_rows(EFFECT_ROWS, "effect"), overall_query(study)
    unit = f"Standard deviation of ICE curves ({query.scale.menu_name.lower()})"
    return _over_models(
        study, unit, lambda member: effect_sizes(member.fit.predictor, rows, study.features, query)
    )


def _impurity(study: Study) -> Scores:
    (member,) = study.members
    sources, gains = member.model.columnwise(member.trial.feed.positions)[1], member.model.final.gains()
    by_tree = np.array([gains[:, sources == column.position].sum(axis=1) for column in study.features])
    errors = by_tree.std(axis=1, ddof=1) / np.sqrt(len(gains)) if len(gains) > 1 else by_tree[:, 0] * np.nan
    return Scores(by_tree.mean(axis=1), errors, "Decrease in impurity, or gain, per tree")


def _permutation(study: Study) -> Scores:
    outputs, outcome = study.outputs, study.needs_outcome("The permutation ranking")
    rows, query = study.some_rows(permutation.PERMUTATION_ROWS, "permutation"), overall_query(study)
    if outputs.family == "regression":
        observed = outcome.responses(query.width)[rows.positions]
        unit, score = "Loss in R²", permutation.r_squared(observed, rows.weights)
    elif outputs.family == "classification":
        query, classes = (
            replace(query, outputs=tuple(range(len(outputs.targets)))),
            outcome.codes(outputs.targets),
        )
        unit, score = "Loss in accuracy", permutation.accuracy(classes[rows.positions], rows.weights)
        if query.quantity == "response":
            unit, score = (
                "Rise in log loss",
                permutation.log_likelihood(classes[rows.positions], rows.weights),
            )
    else:
        event, time = outcome.survival[0][rows.positions], outcome.survival[1][rows.positions]
        unit, score = "Loss in concordance", permutation.concordance(event, time, rows.weights)
        query = Query(SCALES["score"]) if "score" in outputs.scales else query

    def losses(member: Member) -> tuple[Floats, Floats]:
        predictor, positions = member.fit.predictor, [column.position for column in study.features]
        # Concordance takes a risk. If the model predicts time or survival instead, it comes out below a half.
        is_reversed = outputs.family == "survival" and score(predictor.predict(rows, query)) < 0.5
        own = (lambda predictions: score(-predictions)) if is_reversed else score
        return permutation.permutation_losses(
            predictor, rows, positions, query, own, study.generator("shuffles")
        )

    return _over_models(study, unit, losses)


def _varpro(study: Study) -> Scores:
    from pdwidget.effects.varpro import varpro

    family, outcome, event = study.outputs.family, study.needs_outcome("The varpro ranking"), None
    if family == "survival":
        event, y = outcome.survival
    else:
        y = outcome.numbers[:, 0] if family == "regression" else outcome.places.astype(float)
    rows, categorical = study.rows, np.array([column.categorical for column in study.features])
    X, event = matrix(study.features, rows.positions), None if event is None else event[rows.positions]
    found = varpro(X, categorical, family, y[rows.positions], event, rows.weights, study.seed, study.n_jobs)
    return Scores(found.importance, found.se, "Variable priority (z)", found.selected)


_METHODS = {"effect": _effect, "impurity": _impurity, "permutation": _permutation, "varpro": _varpro}
