"""A neural network's first layer is linear, so a sweep shifts it, and only the later layers run per point."""

from collections.abc import Callable
from dataclasses import dataclass

from pdwidget.common.arrays import Floats
from pdwidget.models.links import IDENTITY, Link, Readout
from pdwidget.models.query import Query
from pdwidget.models.routes.base import Route
from pdwidget.models.routes.encoding import Encoding
from pdwidget.models.routes.linear import Linear


@dataclass(frozen=True, eq=False, kw_only=True)
class LaterLayers(Link):
    """`forward` takes rows by first-layer sums, which it may overwrite, and gives rows by outputs."""

    forward: Callable[[Floats], Floats]

    def readout(self, query: Query, count: int) -> Readout:
        def finish(sums: Floats) -> Floats:
            outputs = self.forward(sums.reshape(-1, count)).reshape(*sums.shape[:-1], -1)
            return IDENTITY.readout(query, outputs.shape[-1])(outputs)

        return Readout(list(range(count)), finish, linear=False)


class FirstLayer(Linear):
    def route(self, encoding: Encoding) -> Route:
        route = super().route(encoding)
        route.name = "predict"  # every row still goes through the network at every point
        return route
