"""Variable priority (Lu and Ishwaran): a ranking from X and y alone."""

from collections.abc import Sequence

import numpy as np

from pdwidget.data.feature import Feature
from pdwidget.data.outcome import Outcome
from pdwidget.data.rows import Rows
from pdwidget.data.table import matrix
from pdwidget.effects.scores import Scores, why_no_outcome
from pdwidget.models.spec import Spec


def why_no_varpro(*, outcome: Outcome | None, outputs: Spec, **_: object) -> str | None:
    return why_no_outcome("varpro", outcome, outputs, several=False)


def variable_priorities(
    *,
    rows: Rows,
    features: Sequence[Feature],
    outputs: Spec,
    outcome: Outcome,
    seed: int,
    n_jobs: int | None,
    **_: object,
) -> Scores:
    from pdwidget.effects.varpro.priority import varpro  # numba is slow to import

    family, event = outputs.family, None
    if family == "survival":
        event, y = outcome.survival[0][rows.positions], outcome.survival[1]
    else:
        y = outcome.numbers[:, 0] if family == "regression" else outcome.places.astype(float)
    X, categorical = (matrix(features, rows.positions), np.array([own.categorical for own in features]))
    found = varpro(X, categorical, family, y[rows.positions], event, rows.weights, seed, n_jobs)
    return Scores(found.importance, found.se, "Variable priority (z)", found.selected)
