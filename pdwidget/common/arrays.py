"""Names for the array types, and for what a feature's numbers stand for."""

from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Kind = Literal["numeric", "integer", "date", "categorical"]
DAY = 86_400_000  # in the milliseconds that dates are held in
