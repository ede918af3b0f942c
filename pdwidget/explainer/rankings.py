"""Ranks the features by each importance method."""

from typing import Any

from pdwidget.common.cache import cached
from pdwidget.common.errors import check_choice
from pdwidget.common.methods import RANKINGS
from pdwidget.data.feature import Feature
from pdwidget.effects.registry import OBJECTIONS, RANKING_FUNCTIONS
from pdwidget.effects.scores import Scores
from pdwidget.explainer.queries import overall_query
from pdwidget.explainer.state import ExplainerState
from pdwidget.results.importance import Importance


def importance(state: ExplainerState, method: str) -> Importance:
    scores, features = _scores(state, method), ranked(state, method)
    return Importance(
        method=method,
        features=tuple(feature.name for feature in features),
        titles=tuple(feature.title for feature in features),
        importance=scores.values[scores.order],
        se=scores.errors[scores.order],
        selected=None if scores.selected is None else scores.selected[scores.order],
        unit=scores.unit,
    )


def ranked(state: ExplainerState, method: str = "effect") -> list[Feature]:
    """The features, best first."""
    return [state.features[place] for place in _scores(state, method).order]


def why_no_ranking(state: ExplainerState, method: str) -> str | None:
    return OBJECTIONS[method](**_keywords(state)) if method in OBJECTIONS else None


def _scores(state: ExplainerState, method: str) -> Scores:
    check_choice("method", method, RANKINGS)

    def compute() -> Scores:
        if reason := why_no_ranking(state, method):
            raise ValueError(reason)
        return RANKING_FUNCTIONS[method](
            predictors=[model.predictor for model in state.models],
            rows=state.rows,
            features=state.features,
            query=overall_query(state),
            seed=state.seed,
            n_jobs=state.n_jobs,
            **_keywords(state),
        )

    return cached(("ranking", method), compute)


def _keywords(state: ExplainerState) -> dict[str, Any]:
    """What is known without reading the models."""
    models = [own.model for own in state.models]
    return {"models": models, "table": state.table, "outputs": state.outputs, "outcome": state.outcome}
