"""What a statistical model knows about the rows of a table, from its formula and from its own fit."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from pdwidget.common.arrays import Bools, Floats


@dataclass(frozen=True, eq=False)
class Recorded:
    """Every field but `complete` has a value for each complete row, or is None where the model lacks it."""

    complete: Bools  # the other rows have a missing value, so the fit drops them
    categorical: Sequence[int] = ()  # the positions of the columns that it takes as levels
    y: Any = None
    y_is_computed: bool = False  # by the formula, as in log(y), so no column of the user's is this y
    weights: Floats | None = None  # that count cases. Weights that state precision belong to the fit alone
    exposure: Floats | None = None
    groups: Any = None
    entry: Floats | None = None  # the times at which rows come under observation
    arguments: Mapping[str, Any] = field(default_factory=dict)  # arrays that `Adapter.refit` takes as `own`
    influence: Callable[[], Floats] | None = None  # rows by `coefficients.ravel()` (dfbeta)
