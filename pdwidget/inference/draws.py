"""An estimate and its replicates. Refits make draws, and so does a model's own covariance."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from pdwidget.common.arrays import Floats, Ints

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

    @property
    def estimate(self) -> Floats:
        return np.asarray(self.values[0])

    @property
    def replicates(self) -> Floats:
        return self.values[1:]

    @property
    def nbytes(self) -> int:
        return int(self.values.nbytes)

    def take(self, series: Index = slice(None), points: Index = slice(None)) -> "Draws":
        """Both axes stay, so one point is `points=[3]`."""
        return replace(self, values=self.values[:, series][:, :, points], df=self.df[series][:, points])

    def transposed(self) -> "Draws":
        """Series and points change places, as when the horizons are to be the points of a curve."""
        return replace(self, values=self.values.swapaxes(1, 2), df=self.df.T)

    def map(self, function: Callable[[Floats], Floats]) -> "Draws":
        """`function` takes and gives an array of replicate by series by point, and mixes no replicates."""
        values = function(self.values)
        same_shape = values.shape == self.values.shape
        df = self.df if same_shape else np.full(values.shape[1:], self.df.min())
        return replace(self, values=values, df=df, bounds=(-np.inf, np.inf))
