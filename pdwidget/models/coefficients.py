"""What an analytic interval needs to know about an unpenalised regression."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from pdwidget.common.arrays import Floats, Ints
from pdwidget.models.links import Link


@dataclass(frozen=True, eq=False)
class Coefficients:
    """
    The prediction is the `link` of `design(X) @ values + intercept`, for X as the final estimator takes it.
    A link of `Hazards` makes it a Cox model, whose errors come from the training rows and need no covariance.
    """

    design: Callable[[Any], Floats]
    values: Floats
    link: Link
    intercept: float = 0.0  # a constant that has no error. An estimated one is a column of the design
    covariance: Floats | None = None  # the model's own, which may be robust or clustered
    df: float = np.inf  # of the model's own t tests

    # Of the rows that it was fitted on, if it keeps them. They give a covariance for the user's `groups`.
    fitted_design: Floats | None = None
    influence: Floats | None = None  # rows by coefficients: how far each row moves each (dfbeta)

    # Of a Cox model
    efron: bool = False  # else ties are Breslow's
    entry: Hashable | None = None  # the column that holds each row's time of entry
    strata: Callable[[Any], Ints] | None = None  # each row's place among `baselines`, which replace `link`
    baselines: Sequence[Link] = ()

    @property
    def links(self) -> Sequence[Link]:
        return self.baselines if self.strata else [self.link]
