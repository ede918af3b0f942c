"""What a statistical model knows from its formula and its own fit: about a table's rows, and its errors."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from pdwidget.common.arrays import Bools, Floats
from pdwidget.data.forms import take


@dataclass(frozen=True, eq=False)
class Recorded:
    """Every field but `complete` has a value for each complete row, or is None where the model lacks it."""

    complete: Bools  # the other rows have a missing value, so the fit drops them
    categorical: Sequence[int] = ()  # the positions of the columns that it takes as levels
    y: Any = None
    y_is_computed: bool = False  # by the formula, as in log(y), so no column of the user's is this y
    strata: Sequence[int] = ()  # the positions of the columns that a Cox model is stratified by
    weights: Floats | None = None  # that count cases. Weights that state precision belong to the fit alone
    exposure: Floats | None = None
    groups: Any = None
    entry: Floats | None = None  # the times at which rows come under observation
    arguments: Mapping[str, Any] = field(default_factory=dict)  # of its fit, for `Regression.refit_with`
    influence: Callable[[], Floats] | None = None  # rows by `coefficients.ravel()` (dfbeta)

    def among(self, kept: Bools) -> "Recorded":
        """Of a table that holds only some of its complete rows."""
        places, influence = np.flatnonzero(kept[self.complete]), self.influence
        fields = {name: getattr(self, name) for name in ("y", "weights", "exposure", "groups", "entry")}
        return replace(
            self,
            complete=np.ones(len(places), bool),
            arguments={name: values[places] for name, values in self.arguments.items()},
            influence=influence and (lambda: influence()[places]),
            **{name: take(values, places) for name, values in fields.items() if values is not None},
        )


@dataclass(frozen=True, eq=False)
class Covariance:
    """What an analytic interval needs to know about an unpenalised regression, beside its parsed `Linear`."""

    # Of `coefficients.ravel()`: the model's own, which may be robust or clustered. A Cox model needs none.
    matrix: Floats | None
    df: float = np.inf  # of the model's own t tests
    clustered: bool = False  # the matrix comes from the spread of the groups, so their number limits the df
    bias_reduced: bool = False  # a clustered one that allows for the groups' leverage
    efron: bool = False  # of a Cox model, whose ties are else Breslow's
    model_based: bool = False  # of a Cox model with no `matrix`: its own is the inverse of the information
    at_risk_on_entry: bool = False  # of an event at that very time, as in statsmodels and not in R
