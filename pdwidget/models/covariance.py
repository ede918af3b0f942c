"""What an analytic interval needs to know about an unpenalised regression, beside its parsed `Linear`."""

from dataclasses import dataclass

import numpy as np

from pdwidget.common.arrays import Floats


@dataclass(frozen=True, eq=False)
class Covariance:
    # Of `coefficients.ravel()`: the model's own, which may be robust or clustered. A Cox model needs none.
    matrix: Floats | None
    df: float = np.inf  # of the model's own t tests
    clustered: bool = False  # the matrix comes from the spread of the groups, so their number limits the df
    bias_reduced: bool = False  # a clustered one that allows for the groups' leverage
    efron: bool = False  # of a Cox model, whose ties are else Breslow's
    model_based: bool = False  # of a Cox model with no `matrix`: its own is the inverse of the information
    at_risk_on_entry: bool = False  # of an event at that very time, as in statsmodels and not in R
