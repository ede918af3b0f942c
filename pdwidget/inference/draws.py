"""An estimate and its replicates. Refits make draws, and so does a model's own covariance."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from pdwidget.common.arrays import Floats, Ints

Transform = Literal["logit", "log"]
Index = slice | Ints | Sequence[int]


@dataclass(frozen=True, eq=False)
class Draws:
    """
    `values` is replicate by series by point, and its first replicate is the estimate. A series is one line:
    a model, a group, a class or a horizon. Replicate r of every series and point comes from the same
    resample, so any function of them has the right spread. A replicate that cannot give a value holds NaN.
    """

    values: Floats
    df: Floats  # series by point: the degrees of freedom that the data allow, such as a level's rows less one
    stretch: float = 1.0  # from the replicates' spread to the estimate's standard error
    # Each replicate is then a small step along one independent source of error, and not a random refit.
    analytic: bool = False
    bounds: tuple[float, float] = (-np.inf, np.inf)
    logged: bool = False  # the values are logarithms, as of a ratio
    link: Transform | None = None  # on which the error of a mean is nearer to normal
    subtracted: Floats | None = None  # if each value is one mean, or its logarithm, less another: that other

    @property
    def estimate(self) -> Floats:
        return np.asarray(self.values[0])

    @property
    def replicates(self) -> Floats:
        return self.values[1:]

    @property
    def nbytes(self) -> int:
        return int(self.values.nbytes) * (1 if self.subtracted is None else 2)

    def take(self, series: Index = slice(None), points: Index = slice(None)) -> "Draws":
        """Both axes stay, so one point is `points=[3]`."""
        return self.rearranged(lambda own: own[..., series, :][..., points])

    def transposed(self) -> "Draws":
        """Series and points change places, as when the horizons are to be the points of a curve."""
        return self.rearranged(lambda own: own.swapaxes(-1, -2))

    def rearranged(self, move: Callable[[Floats], Floats]) -> "Draws":
        """`move` picks or reorders along an array's last two axes, which are the series and the points."""
        subtracted = None if self.subtracted is None else move(self.subtracted)
        return replace(self, values=move(self.values), df=move(self.df), subtracted=subtracted)
