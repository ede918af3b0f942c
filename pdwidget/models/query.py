"""What a model is asked for: a scale, and its outputs or times."""

from dataclasses import dataclass

from pdwidget.common.arrays import Floats
from pdwidget.common.scales import Quantity, Scale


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
