"""
A layer of a panel, as plain Vega-Lite. Altair takes over a second to import, so the live grid does without
it, and an export turns the same layers into Altair charts.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

VegaSpec = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Layer:
    """Each method gives a new layer, as those of an Altair chart do. `encode` finishes it."""

    spec: VegaSpec

    @classmethod
    def on(cls, table: str) -> "Layer":
        return cls({"data": {"name": table}})

    def where(self, condition: str) -> "Layer":
        return self._then({"filter": condition})

    def calculate(self, **fields: str) -> "Layer":
        return self._then(*({"calculate": formula, "as": name} for name, formula in fields.items()))

    def flatten(self, **lists: str) -> "Layer":
        return self._then({"flatten": list(lists.values()), "as": list(lists)})

    def once(self) -> "Layer":
        """One row, whose `n` counts the table's."""
        return self._then({"aggregate": [{"op": "count", "as": "n"}]})

    def mark(self, kind: str, **properties: Any) -> "Layer":
        return Layer(self.spec | {"mark": {"type": kind, **properties}})

    def encode(self, **channels: Any) -> VegaSpec:
        return self.spec | ({"encoding": channels} if channels else {})

    def _then(self, *transforms: VegaSpec) -> "Layer":
        return Layer(self.spec | {"transform": [*self.spec.get("transform", ()), *transforms]})


def layer_chart(layers: Sequence[VegaSpec], width: float, height: float) -> Any:
    import altair as alt

    def chart(spec: VegaSpec) -> alt.Chart:
        own = alt.Chart(alt.NamedData(**spec["data"]) if "data" in spec else alt.Undefined)
        own.mark, own.transform = spec["mark"], spec.get("transform", alt.Undefined)
        if "encoding" in spec:
            # Given to the constructor, each channel would be validated.
            own.encoding = alt.FacetedEncoding()
            for name, channel in spec["encoding"].items():
                own.encoding[name] = channel
        return own

    return alt.LayerChart(layer=[chart(spec) for spec in layers], width=width, height=height)
