"""What a model is asked for: a scale, and its outputs or times."""

from dataclasses import dataclass, replace

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.common.scales import Quantity, Scale


@dataclass(frozen=True)
class _RelativeHazard:
    reference: float  # a log hazard

    def __call__(self, log_hazards: Floats) -> Floats:
        return np.exp(log_hazards - self.reference)


@dataclass(frozen=True)
class Query:
    """The answer has one column per output (a class, say). On a timed scale, each has one per time."""

    scale: Scale
    outputs: tuple[int, ...] = (0,)
    times: tuple[float, ...] = ()

    @property
    def quantity(self) -> Quantity:
        return self.scale.quantity

    @property
    def width(self) -> int:
        return len(self.outputs) * (len(self.times) if self.scale.timed else 1)

    def transformed(self, quantity: Floats) -> Floats:
        return self.scale.transform(quantity) if self.scale.transform else quantity

    @property
    def untransformed(self) -> "Query":
        return replace(self, scale=replace(self.scale, transform=None, curved=False))

    def relative_to(self, log_hazard: float) -> "Query":
        return replace(self, scale=replace(self.scale, transform=_RelativeHazard(log_hazard)))
