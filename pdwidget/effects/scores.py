"""What every ranking gives, and what those that need y ask of it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from pdwidget.common.arrays import Bools, Floats
from pdwidget.common.lazy import lazy
from pdwidget.data.outcome import Outcome
from pdwidget.models.spec import Spec


@dataclass(frozen=True, eq=False)
class Scores:
    """In the order of the features. Higher is better."""

    values: Floats
    errors: Floats  # NaN where there are none
    unit: str
    selected: Bools | None = None

    @classmethod
    def mean_of(cls, by_model: Iterable[tuple[Floats, Floats]], unit: str) -> "Scores":
        """From each model's values and errors."""
        values, errors = np.mean(list(by_model), axis=0)
        return cls(values, errors, unit)

    @lazy
    def order(self) -> list[int]:
        """Best first. Equal features keep their order."""
        return list(np.argsort(-self.values, kind="stable").tolist())


def why_no_outcome(ranking: str, outcome: Outcome | None, spec: Spec, *, several: bool) -> str | None:
    """`several` allows a y of more than one response."""
    if outcome is None:
        return f"The {ranking} ranking needs y. Pass it after X."
    if outcome.frame.shape[1] > 1 and spec.family != "survival" and not several:
        return f"The {ranking} ranking needs one outcome."
    return None
