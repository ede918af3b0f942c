"""What a model can be asked, and one such question."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal

from pdwidget.common.arrays import Floats
from pdwidget.common.errors import listing
from pdwidget.common.scales import SCALES, Family, Quantity, Scale


@dataclass(frozen=True)
class Query:
    """The answer has one column per time on a timed scale, and else one per output (a class, say)."""

    scale: Scale
    outputs: tuple[int, ...] = (0,)
    times: tuple[float, ...] = ()

    @property
    def quantity(self) -> Quantity:
        return self.scale.quantity

    @property
    def width(self) -> int:
        return len(self.times if self.scale.timed else self.outputs)

    def transformed(self, quantity: Floats) -> Floats:
        return self.scale.transform(quantity) if self.scale.transform else quantity


@dataclass(frozen=True, eq=False)
class Outputs:
    family: Family
    quantities: frozenset[Quantity]
    targets: list[Any]  # the classes, or the outputs of a multi-output model; else empty
    has_classes: bool = False
    times: Floats | None = None
    better: Literal["higher", "lower"] | None = None  # of a survival model's score
    remedy: str = ""  # how to get the family's other scales

    @property
    def scales(self) -> list[str]:
        return [
            name
            for name, scale in SCALES.items()
            if scale.family in (self.family, None) and scale.quantity in self.quantities
        ]

    def overall(self, times: tuple[float, ...] = (), scale: str | None = None) -> Query:
        """A scale, by default the auto one, on every output. The last of two classes says all there is."""
        count = max(1, len(self.targets))
        outputs = (1,) if self.has_classes and count == 2 else tuple(range(count))
        chosen = SCALES[scale or self.scales[0]]
        return Query(chosen, outputs, times if chosen.timed else ())


def in_common(named: Mapping[Any, Outputs]) -> Outputs:
    """What several models can all be asked."""
    (first_name, first), *others = named.items()
    for name, other in others:
        if (other.family, other.targets) != (first.family, first.targets):
            kinds = [
                own.family + (f" of {listing(own.targets)}" if own.targets else "") for own in (first, other)
            ]
            raise ValueError(
                f"model: {first_name!r} ({kinds[0]}) and {name!r} ({kinds[1]}) cannot share a y axis."
            )
        timed = [own.times for own in (first, other) if own.times is not None]
        first = replace(
            first,
            quantities=first.quantities & other.quantities,
            times=min(timed, key=lambda times: times[-1]) if len(timed) == 2 else None,
            better=first.better if first.better == other.better else None,
            remedy=first.remedy or other.remedy,
        )
    if not first.scales:
        raise ValueError(f"model: {listing(named)} have no scale in common.")
    return first
