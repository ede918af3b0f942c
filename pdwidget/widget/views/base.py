"""What a view is. An instance holds the results on screen, so an export is the very thing that is shown."""

from abc import abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import pandas as pd

from pdwidget.charts.plot import Plot
from pdwidget.charts.theme import Chart, theme_named
from pdwidget.explainer.capabilities import Capabilities
from pdwidget.results.base import Result
from pdwidget.results.table import FORMATS, FormattedTable
from pdwidget.widget import wire
from pdwidget.widget.controls import Changes, Control
from pdwidget.widget.request import Request

TABLE_FORMATS = {f"-table{ending}": f"{name} table" for ending, name in FORMATS.items()}
REPORT = "-report.html"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class View(Result):
    """Only `compute` may call the model. All else reads what it left, so it needs no kernel later."""

    name: ClassVar[str]  # in the View menu
    plot_labels: ClassVar[dict[str, str]] = {}  # for a screen reader, by the keys of `plots`
    has_table: ClassVar[bool] = False

    result: Result  # whose numbers, chart and caption an export holds, unless the view overrides them
    options: Mapping[str, Any] = field(default_factory=dict)  # of its `chart()`, as the traits set them
    notes: tuple[str, ...] = ()  # sentences under the chart
    screen_width: float | None = None
    provisional: int = 0  # how many panels, the last ones, are drawn from a few rows
    exact: "View | None" = None  # and then the view of the others alone, which a Cancel leaves
    places: tuple[int, ...] = ()  # of a patch: the panels of the whole grid that its own stand in for

    @classmethod
    def why_not(cls, capabilities: Capabilities) -> str | None:
        """A few words, such as "needs y", where the view does not apply."""
        return None

    @classmethod
    @abstractmethod
    def compute(cls, request: Request, previous: Self | None, on_partial: Callable[[Self], None]) -> Self:
        """On the worker's thread. `on_partial` shows what is ready while the rest is slow to come."""

    @classmethod
    def patch(
        cls, request: Request, whole: Self, shown: Self, on_partial: Callable[[Self], None]
    ) -> Self | None:
        """A step of a drag for the panels in view alone, where that saves work. `whole` has them all."""
        return None

    @classmethod
    @abstractmethod
    def controls(cls, request: Request, shown: Self | None) -> Iterable[Control]:
        """Those that apply, beside the View menu. `shown` may still be that of an earlier request."""

    def plots(self, theme: str, width: float) -> dict[str, Plot]:
        """The charts that are drawn whole. A mark with a `pick` field can be clicked."""
        return {}

    def picture(self, width: float) -> dict[str, Any]:
        """A `Picture` of js/src/wire.ts."""
        return wire.encode(self.plots("notebook", width), self.plot_labels)

    def table(self) -> FormattedTable:
        """For a paper, where `has_table` says so."""
        raise ValueError(f"The {self.name} view has no formatted table.")

    def clicked(self, request: Request, what: str, at: int) -> Changes:
        """`what` is a key of `plots`, and `at` the mark's `pick`."""
        return {}

    def hint(self, request: Request) -> str:
        """The gestures that no control shows, and that have not been used."""
        return ""

    @property
    def subject(self) -> str:
        """A few words on what is drawn, for the name of a file."""
        return self.name.lower()

    @property
    def caption(self) -> str:
        return self.result.caption

    def to_frame(self) -> pd.DataFrame:
        return self.result.to_frame()

    def chart(self, *, theme: str = "notebook", width: float | None = None, **options: Any) -> Chart:
        return self.result.chart(theme=theme, width=self._width(theme, width), **{**self.options, **options})

    def _pages(self, theme: str = "notebook", width: float | None = None, **options: Any) -> list[Chart]:
        return self.result._pages(theme=theme, width=self._width(theme, width), **{**self.options, **options})

    @property
    def is_draft(self) -> bool:
        """A draft goes to the screen, and never into a result, an export or the saved picture."""
        return bool(self.provisional or self.places)

    @property
    def awaits_bands(self) -> bool:
        """Of a partial result: whether all but its bands has come."""
        return False

    def _width(self, theme: str, width: float | None) -> float:
        """In its own theme, an export is laid out as the screen is."""
        return width or (theme == "notebook" and self.screen_width) or theme_named(theme).width
