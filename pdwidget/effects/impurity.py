"""The `impurity` ranking: what the trees gained from splitting on each column."""

import numpy as np

from pdwidget.effects.tasks import RankingTask, Scores


def why_not(task: RankingTask) -> str | None:
    for model in task.models:
        if not model.final.has_gains:
            return f"The impurity ranking needs trees that record it. This {model.final.kind} has none."
    if len(task.models) > 1:
        return "The impurity ranking needs one model, because each library has its own units."
    if task.models[0].columnwise(task.positions[0])[0] < len(task.models[0].steps):
        return "The impurity ranking needs splits on single columns of X, but a step here mixes columns."
    return None


def scores(task: RankingTask) -> Scores:
    (model,), (positions,) = task.models, task.positions
    sources, gains = model.columnwise(positions)[1], model.final.gains()
    by_tree = np.array([gains[:, sources == column.position].sum(axis=1) for column in task.features])
    errors = by_tree.std(axis=1, ddof=1) / np.sqrt(len(gains)) if len(gains) > 1 else by_tree[:, 0] * np.nan
    return Scores(by_tree.mean(axis=1), errors, "Decrease in impurity, or gain, per tree")
