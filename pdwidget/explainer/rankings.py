"""Ranks a study's features by each importance method."""

import numpy as np

from pdwidget.common.errors import check_choice
from pdwidget.common.methods import RANKINGS
from pdwidget.data.column import Column
from pdwidget.effects.tasks import RankingTask, Scores, module_of
from pdwidget.explainer.questions import overall_query
from pdwidget.explainer.study import Study
from pdwidget.results.importance import Importance


def importance(study: Study, method: str) -> Importance:
    scores, order = _scored(study, method)
    study.voice_doubts()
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
    why_not = getattr(module_of(RANKINGS[method]), "why_not", None)
    return why_not(_task(study, method)) if why_not else None


def _scored(study: Study, method: str) -> tuple[Scores, list[int]]:
    check_choice("method", method, RANKINGS)

    def compute() -> tuple[Scores, list[int]]:
        if reason := why_no_ranking(study, method):
            raise ValueError(reason)
        scores = module_of(RANKINGS[method]).scores(_task(study, method))
        return scores, np.argsort(-scores.values, kind="stable").tolist()

    return study.kept(("ranking", method), compute)


def _task(study: Study, method: str) -> RankingTask:
    return RankingTask(
        method=method,
        query=overall_query(study),
        outputs=study.outputs,
        models=[member.model for member in study.members],
        positions=[member.trial.feed.positions for member in study.members],
        predictors=lambda: [member.fit.predictor for member in study.members],
        rows=study.rows,
        features=study.features,
        given_outcome=study.outcome,
        seed=study.seed,
        n_jobs=study.n_jobs,
    )
