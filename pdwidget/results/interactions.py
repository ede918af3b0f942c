"""A ranking of pairs of features."""

from collections.abc import Hashable
from dataclasses import dataclass

import pandas as pd

from pdwidget.charts.plot import Plot
from pdwidget.charts.theme import Chart
from pdwidget.common.arrays import Floats
from pdwidget.common.errors import listing
from pdwidget.results import caption
from pdwidget.results.base import Result
from pdwidget.results.measure import Measure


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
