"""Variable priority (Lu and Ishwaran): a ranking from X and y alone."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from pdwidget.data.feature import Feature
from pdwidget.data.outcome import Outcome
from pdwidget.data.rows import Rows
from pdwidget.data.table import matrix
from pdwidget.effects.scores import Scores, why_no_outcome
from pdwidget.models.spec import Spec


def why_no_varpro(*, outcome: Outcome | None, spec: Spec, **_: object) -> str | None:
    return why_no_outcome("varpro", outcome, spec, several=False)


def variable_priorities(
    *,
    rows: Rows,
    features: Sequence[Feature],
    spec: Spec,
    outcome: Outcome,
    seed: int,
    n_jobs: int | None,
    **_: object,
) -> Scores:
    from pdwidget.effects.varpro.priority import varpro  # numba is slow to import

    family, events = spec.family, list[Any]([None])
    if family == "survival":
        causes, y = outcome.events(spec.targets)
        # A feature that moves the hazard of any cause moves the incidence of every one.
        events = [causes[rows.positions] == cause for cause in np.unique(causes[causes > 0]).tolist() or [1]]
    else:
        y = outcome.numbers[:, 0] if family == "regression" else outcome.places.astype(float)
    X, categorical = (matrix(features, rows.positions), np.array([own.categorical for own in features]))
    found = [
        varpro(X, categorical, family, y[rows.positions], own, rows.weights, seed, n_jobs) for own in events
    ]
    scores = Scores.mean_of([(own.values, own.errors) for own in found], found[0].unit)
    return replace(scores, selected=np.logical_or.reduce(np.array([own.selected for own in found])))
