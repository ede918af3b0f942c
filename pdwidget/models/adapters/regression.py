"""What the statistical libraries share: a model is a design matrix, coefficients and a link."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Bools, Floats
from pdwidget.common.lazy import lazy
from pdwidget.data.forms import Form
from pdwidget.data.risk_sets import RiskSets, step_values
from pdwidget.data.table import Table
from pdwidget.models.adapters.base import Adapter
from pdwidget.models.design import Design, level_numbers
from pdwidget.models.links import Hazards, Link
from pdwidget.models.recorded import Recorded
from pdwidget.models.routes.base import ParsedModel
from pdwidget.models.routes.linear import Linear
from pdwidget.models.survival_links import Stratified


class Regression(Adapter):
    # A refit repeats the model's own weights and offset, whatever weighs the rows of a mean.
    takes_weights = True
    takes_offset = True

    @property
    def rowwise(self) -> bool:  # type: ignore[override]
        return self.is_stock and not any(factor.evaluate for factor in self.design.factors)

    @property
    def design(self) -> Design:
        raise NotImplementedError

    @property
    def coefficients(self) -> Floats | None:
        """The design's columns by the link's margins. None for a model that is not of this form."""
        return None

    @property
    def intercepts(self) -> Floats:
        """Constants that have no error. An estimated intercept is a column of the design."""
        return np.zeros(1)

    @property
    def gives_rates(self) -> bool:
        """Whether it was fitted with an exposure, and predicts for one unit of it."""
        return False

    @property
    def reference(self) -> Floats | None:
        """As in `Linear`."""
        return None

    @property
    def column_names(self) -> list[Hashable] | None:
        return self.design.variables

    @property
    def column_count(self) -> int | None:
        return len(self.design.variables)

    @staticmethod
    def spelling(name: Hashable) -> Any:
        return name

    def positions(self, table: Table) -> list[int]:
        if not self.design.variables:
            raise ValueError(f"model: this {self.kind} has no covariates, so it has no curves to draw.")
        return super().positions(table)

    def forms(self, table: Table) -> list[Form]:
        return [Form()]

    def inputs_of(self, table: Table) -> pd.DataFrame:
        frame = table.frame.iloc[:, self.positions(table)]
        types = self.column_types([column for _, column in frame.items()])
        return frame.astype({frame.columns[at]: dtype for at, dtype in types.items()}) if types else frame

    @lazy
    def strata(self) -> "Strata":
        return Strata([], [])

    def recorded(self, table: Table) -> Recorded:
        """What the design alone says."""
        positions, X, design = self.positions(table), self.inputs_of(table), self.design
        return Recorded(
            design.complete(X),
            categorical=[positions[place] for place in design.categorical(X)],
            strata=[positions[design.variables.index(name)] for name in self.strata.names],
        )

    @property
    def has_margins(self) -> bool:
        return self.coefficients is not None

    def margins(self, X: Any) -> Floats:
        return np.asarray(self.design(X) @ np.asarray(self.coefficients) + self.intercepts)

    def parse(self, sample: Any) -> ParsedModel | None:
        if self.coefficients is None or self.design.inputs is None:
            return None
        return Linear(self.coefficients, self.intercepts, self.link, self.design, self.reference)

    def refit(
        self, X: Any, y: Any, *, weights: Floats | None, offset: Floats | None, seed: int | None
    ) -> Any:
        return self.refit_with(X, y, {})

    def refit_with(self, X: Any, y: Any, arguments: dict[str, Any]) -> Any:
        """`arguments` are those of `recorded`, for these rows."""
        raise NotImplementedError


def as_curves(times: Floats, hazards: Floats, method: str) -> tuple[Floats, Floats]:
    """For `Adapter.curves`, from rows' cumulative hazards."""
    return times, np.exp(-hazards) if method == "predict_survival_function" else hazards


def breslow(times: Floats, sets: RiskSets, risks: Floats) -> Floats:
    """The cumulative baseline hazard at `times`, from the rows' weighted relative hazards."""
    return step_values(sets.times, np.cumsum(sets.hazards(risks)), tuple(times), before=0)


def event_times(baselines: Iterable[Floats]) -> Bools:
    """Where the cumulative hazard of any stratum rises."""
    return np.asarray((np.diff(list(baselines), prepend=0) > 0).any(axis=0))


class Strata:
    """The columns that split a Cox model's rows, and the stratum that each combination of values names."""

    def __init__(self, names: Sequence[Hashable], keys: Sequence[tuple[Any, ...]]) -> None:
        self.names, self.keys = list(names), list(keys)
        self.levels = [list(dict.fromkeys(values)) for values in zip(*keys, strict=True)]
        self.design = Design([[level_numbers(*own)] for own in zip(names, self.levels, strict=True)])
        self._strides = np.cumprod([1, *map(len, self.levels)])[:-1]

    def coefficients(self, log_ratios: Floats) -> Floats:
        """Of a design that ends with `design`. With strata, the second margin numbers them."""
        if not self.names:
            return log_ratios[:, None]
        coefficients = np.zeros((len(log_ratios) + len(self.names), 2))
        coefficients[: len(log_ratios), 0], coefficients[len(log_ratios) :, 1] = log_ratios, self._strides
        return coefficients

    def link(self, times: Floats, baselines: Mapping[tuple[Any, ...], Floats]) -> Link:
        """Without strata, the only key is ()."""
        events = event_times(baselines.values())
        links = {
            key: Hazards(times=times, baseline=own, is_event_time=events) for key, own in baselines.items()
        }
        if not self.names:
            return links[()]
        return Stratified(baselines={self._number(key): own for key, own in links.items()})

    def of_rows(self, frame: pd.DataFrame, baselines: Mapping[tuple[Any, ...], Floats]) -> Floats:
        """Each row's baseline."""
        return np.array([baselines[tuple(key)] for key in frame[self.names].to_numpy(object)])

    def _number(self, key: tuple[Any, ...]) -> int:
        return int(self._strides @ [own.index(value) for own, value in zip(self.levels, key, strict=True)])

    def note(self) -> str:
        return f"the model is stratified by {' and '.join(map(str, self.names))}" if self.names else ""
