"""Ranks the features by each importance method."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pdwidget.common.cache import cached, is_cached
from pdwidget.common.errors import check_choice
from pdwidget.common.methods import RANKINGS
from pdwidget.data.feature import Feature
from pdwidget.effects.effect_size import effect_bounds, largest_effects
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


def strongest(state: ExplainerState, method: str, among: Sequence[Feature], count: int) -> list[Feature]:
    """
    The first `count` of these features in `ranked`. Where each prediction is a call of the model, a feature
    is measured in full only if a bound on its effect leaves it a chance.
    """
    if method != "effect" or state.route != "predict" or len(among) <= count + 1:
        wanted = set(among)
        return [feature for feature in ranked(state, method) if feature in wanted][:count]
    return cached(("strongest", tuple(among), count), lambda: _strongest(state, among, count))


def is_ranked(state: ExplainerState, method: str, among: Sequence[Feature]) -> bool:
    """Whether most of the work of `strongest` is done, by this method or the default one."""
    return any(map(is_cached, [("ranking", method), ("ranking", "effect"), ("effect bounds", tuple(among))]))


def _strongest(state: ExplainerState, among: Sequence[Feature], count: int) -> list[Feature]:
    asked = [model.predictor for model in state.models], state.rows, among, overall_query(state), state.seed
    bounds = cached(("effect bounds", tuple(among)), lambda: effect_bounds(*asked))
    return largest_effects(*asked, bounds, count)


def why_no_ranking(state: ExplainerState, method: str) -> str | None:
    entries = (own.entry for own in state.complete.records if own and own.entry is not None)
    if method in ("permutation", "varpro") and any(own.any() for own in entries):
        return f"The {method} ranking does not allow for delayed entry, which this model has. Use 'effect'."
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
    models, spec = [own.model for own in state.models], state.spec
    if state.strata and spec.times is not None:  # a score takes no account of the stratum
        spec = replace(spec, quantities=spec.quantities - {"score"})
    return {"models": models, "table": state.table, "spec": spec, "outcome": state.outcome}
