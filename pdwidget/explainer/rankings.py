"""Ranks a state's features by each importance method."""

import numpy as np

from pdwidget.common.errors import check_choice
from pdwidget.common.methods import RANKINGS
from pdwidget.data.column import Column
from pdwidget.effects.tasks import RankingTask, Scores, module_of
from pdwidget.explainer.questions import overall_query
from pdwidget.explainer.state import ExplainerState
from pdwidget.results.importance import Importance


def importance(state: ExplainerState, method: str) -> Importance:
    scores, order = _scored(state, method)
    state.voice_doubts()
    columns = [state.features[place] for place in order]
    return Importance(
        method=method,
        features=tuple(column.name for column in columns),
        titles=tuple(column.title for column in columns),
        importance=scores.values[order],
        se=scores.errors[order],
        selected=None if scores.selected is None else scores.selected[order],
        unit=scores.unit,
    )


def ranked(state: ExplainerState, method: str = "effect") -> list[Column]:
    """The features, best first."""
    return [state.features[place] for place in _scored(state, method)[1]]


def why_no_ranking(state: ExplainerState, method: str) -> str | None:
    why_not = getattr(module_of(RANKINGS[method]), "why_not", None)
    return why_not(_task(state, method)) if why_not else None


def _scored(state: ExplainerState, method: str) -> tuple[Scores, list[int]]:
    check_choice("method", method, RANKINGS)

    def compute() -> tuple[Scores, list[int]]:
        if reason := why_no_ranking(state, method):
            raise ValueError(reason)
        scores = module_of(RANKINGS[method]).scores(_task(state, method))
        return scores, np.argsort(-scores.values, kind="stable").tolist()

    return state.kept(("ranking", method), compute)


def _task(state: ExplainerState, method: str) -> RankingTask:
    return RankingTask(
        method=method,
        query=overall_query(state),
        outputs=state.outputs,
        models=[member.model for member in state.members],
        positions=[member.trial.feed.positions for member in state.members],
        predictors=lambda: [member.fit.predictor for member in state.members],
        rows=state.rows,
        features=state.features,
        given_outcome=state.outcome,
        seed=state.seed,
        n_jobs=state.n_jobs,
    )
