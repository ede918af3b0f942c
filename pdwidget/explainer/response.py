"""A response in other units than the model's own: back-transformed by `inverse`, or per unit of exposure."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.explainer.options import Options

CLEARLY = 1.5


@dataclass(frozen=True)
class Inverse:
    """The user's function, on arrays of any shape."""

    function: Callable[[Any], Any]

    def __call__(self, values: Floats) -> Floats:
        try:
            with np.errstate(all="ignore"):
                return np.asarray(self.function(np.array(values, dtype=float).ravel()), float).reshape(
                    values.shape
                )
        except (TypeError, ValueError) as error:
            raise ValueError(
                f"inverse must take a flat array and return as many numbers, as np.exp does: {error}"
            ) from error

    def require_as_fitted(self, y: Floats, predictions: Floats) -> None:
        """Refuses a y that lies far from the model's own output, and nearer to its inverse."""
        spread, miss, miss_of_inverse = (
            np.median(np.abs(y - own)) for own in (np.median(y), predictions, self(predictions))
        )
        if miss > spread > 0 and miss > CLEARLY * miss_of_inverse:
            raise ValueError(
                "y seems to be in the response's own units already, and inverse would be applied to it too. "
                "Pass y as the model was fitted on it, such as its logarithm."
            )


def response_title(name: Hashable | None, options: Options, scale: str, is_rate: bool) -> str | None:
    """y's label, or else its name with what was done to it."""
    labels: Mapping[Any, str] = options.labels or {}
    title = None if name is None else str(labels.get(name, name))
    if is_rate:
        unit = options.exposure if isinstance(options.exposure, str) else "exposure"
        return f"{title or 'count'} per unit of {labels.get(unit, unit)}"
    if options.inverse is None or scale != "response" or name is None or name in labels:
        return title
    return (
        f"{options.inverse.__name__}({title})"
        if isinstance(options.inverse, np.ufunc)
        else f"{title}, back-transformed"
    )
