"""What a model is asked for: a scale, and its outputs or times."""

from dataclasses import dataclass, replace

from pdwidget.common.arrays import Floats
from pdwidget.common.scales import Quantity, Scale


@dataclass(frozen=True)
class Query:
    """The answer has one column per output (a class, say). On a timed scale, each has one per time."""

    scale: Scale
    outputs: tuple[int, ...] = (0,)
    times: tuple[float, ...] = ()
    origin: float = 0  # the log hazard that a relative hazard is measured from

    @property
    def quantity(self) -> Quantity:
        return self.scale.quantity

    @property
    def width(self) -> int:
        return len(self.outputs) * (len(self.times) if self.scale.timed else 1)

    def transformed(self, quantity: Floats) -> Floats:
        if self.scale.transform is None:
            return quantity
        return self.scale.transform(quantity - self.origin if self.origin else quantity)

    @property
    def untransformed(self) -> "Query":
        return replace(self, scale=replace(self.scale, transform=None, curved=False))

    def relative_to(self, log_hazard: float) -> "Query":
        return replace(self, origin=log_hazard)
