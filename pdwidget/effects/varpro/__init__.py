"""Variable priority (Lu and Ishwaran): a ranking from X and y alone."""

import numpy as np

from pdwidget.data.table import matrix
from pdwidget.effects.tasks import RankingTask, Scores


def why_not(task: RankingTask) -> str | None:
    return task.why_no_outcome()


def scores(task: RankingTask) -> Scores:
    from pdwidget.effects.varpro.priority import varpro  # numba is slow to import

    family, outcome, rows, event = task.outputs.family, task.outcome, task.rows, None
    if family == "survival":
        event, y = outcome.survival[0][rows.positions], outcome.survival[1]
    else:
        y = outcome.numbers[:, 0] if family == "regression" else outcome.places.astype(float)
    X, categorical = (
        matrix(task.features, rows.positions),
        np.array([own.categorical for own in task.features]),
    )
    found = varpro(X, categorical, family, y[rows.positions], event, rows.weights, task.seed, task.n_jobs)
    return Scores(found.importance, found.se, "Variable priority (z)", found.selected)
