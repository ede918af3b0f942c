"""Two features at once: their surface, and a ranking of pairs."""

from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pdwidget.charts.panel import Axis
from pdwidget.charts.plot import Plot
from pdwidget.charts.theme import Chart
from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.errors import check_choice, listing
from pdwidget.results import caption
from pdwidget.results.base import Result
from pdwidget.results.measure import Measure

SHOWS = {"prediction": "Prediction", "interaction": "Interaction alone"}


@dataclass(frozen=True, eq=False, repr=False)
class Surface(Result):
    """Each array has the shape (points of `a`, points of `b`)."""

    a: Axis
    b: Axis
    estimate: Floats
    interaction: Floats  # what is left after both main effects
    count: Ints  # the rows nearest each cell
    measure: Measure
    route: str

    @property
    def caption(self) -> str:
        return caption.sentence(
            f"{self.measure.label}, as a function of {self.a.title} and {self.b.title}: partial dependence",
            *self.measure.notes,
            caption.hidden_levels([self.a, self.b]),
            "faded or dotted cells hold no rows" * (not self.count.all()),
        )

    def to_frame(self) -> pd.DataFrame:
        a, b = np.indices(self.estimate.shape).reshape(2, -1)
        return pd.DataFrame(
            {
                "feature_a": [self.a.feature] * len(a),
                "value_a": self.a.numbers[a],
                "level_a": [self.a.levels[point] for point in a],
                "feature_b": [self.b.feature] * len(b),
                "value_b": self.b.numbers[b],
                "level_b": [self.b.levels[point] for point in b],
                "estimate": self.estimate.ravel(),
                "interaction": self.interaction.ravel(),
                "count": self.count.ravel(),
                "scale": self.measure.scale,
                "time": np.nan if self.measure.time is None else self.measure.time,
                "target": [self.measure.subject] * len(a),
            }
        )

    def chart(
        self,
        *,
        theme: str = "notebook",
        width: float | None = None,
        show: str = "prediction",
        title: str | None = None,
    ) -> Chart:
        """A heat map of the "prediction", or of the "interaction" alone. Cells with no rows are faded."""
        return self._plot(theme, width, show).finished(theme, title, width)

    def _plot(self, theme: str, width: float | None, show: str) -> Plot:
        from pdwidget.charts.surface import surface_plot

        check_choice("show", show, SHOWS)
        alone = show == "interaction"
        title = f"{self.measure.name}, interaction alone" if alone else self.measure.label
        values = self.interaction if alone else self.estimate
        return surface_plot(self.a, self.b, values, self.count, title, alone, theme, width)

    def _summary(self) -> str:
        return f"{self.measure.label}, for {self.a.feature!r} and {self.b.feature!r}"


@dataclass(frozen=True, eq=False, repr=False)
class Interactions(Result):
    """Pairs of features, strongest first."""

    features: tuple[Hashable, ...]
    titles: tuple[str, ...]
    pairs: tuple[tuple[int, int], ...]  # positions in `features`
    h2: Floats
    strength: Floats
    measure: Measure

    @property
    def caption(self) -> str:
        return caption.sentence(
            f"{self.measure.name}: strength of interaction in each pair of {len(self.titles)} features",
            "strength is the root mean square of a pair's partial dependence, less both main effects",
        )

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(
            {
                "feature_a": [self.features[a] for a, _ in self.pairs],
                "feature_b": [self.features[b] for _, b in self.pairs],
                "h2": self.h2,
                "strength": self.strength,
            }
        )

    def chart(
        self, *, theme: str = "notebook", width: float | None = None, title: str | None = None
    ) -> Chart:
        """A matrix with one cell per pair, shaded by strength."""
        return self._plot(theme, width).finished(theme, title, width)

    def _plot(self, theme: str, width: float | None, chosen: int | None = None) -> Plot:
        from pdwidget.charts.interactions import matrix_plot

        pairs = self.to_frame().assign(pair=self.pairs)
        return matrix_plot(self.titles, pairs, self.measure.name, chosen, theme, width)

    def _summary(self) -> str:
        return f"{len(self.pairs)} pairs of {listing(self.features)}"
