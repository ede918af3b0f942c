"""What tells a panel's curves apart: the groups of `by`, and the values that `at` sets in every row."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise, product
from operator import or_

import numpy as np

from pdwidget.common import limits
from pdwidget.common.arrays import Bools, Floats, Ints
from pdwidget.common.cache import cached
from pdwidget.common.methods import MISSING
from pdwidget.data.feature import Feature
from pdwidget.data.grid import Grid, default_grid, point_texts
from pdwidget.data.rows import Rows, SharedFrame

MOST_VALUES = 5
QUANTILE_GROUPS = 3


@dataclass(frozen=True)
class Group:
    """The rows whose number lies above `low` and is at most `high`. With no ends, the missing values."""

    feature: Feature
    name: str
    low: float | None = None
    high: float | None = None
    known: Feature | None = None  # leaves out the rows that have no finite value of this feature

    def holds(self, positions: Ints | slice = slice(None)) -> Bools:
        """For rows of X."""
        found = self.contains(self.feature.numbers(positions))
        return found if self.known is None else found & np.isfinite(self.known.numbers(positions))

    def contains(self, values: Floats) -> Bools:
        if self.low is None or self.high is None:
            return np.isnan(values)
        return ((values > self.low) | (self.low == -np.inf)) & (values <= self.high)

    def among(self, rows: Rows) -> Rows:
        return cached((self, rows), lambda: rows[self.holds(rows.positions)])


def memberships(groups: Sequence[Group], numbers: Floats) -> Ints:
    """Each row's place among the groups of one feature, or -1. `numbers` are as a `Dataset` gives them."""
    members = np.full(len(numbers), -1, np.int16)
    for place, group in enumerate(groups):
        members[group.contains(numbers)] = place
    return np.where(numbers == -1, -1, members) if groups[0].feature.categorical else members


def why_no_groups(feature: Feature) -> str | None:
    if feature.why_no_panel is None and feature.categorical and len(feature.levels.values) > limits.GROUPS:
        return f"it has {len(feature.levels.values):,} levels, and the limit is {limits.GROUPS}"
    return feature.why_no_panel


def groups_of(feature: Feature) -> list[Group]:
    """A group per level or value, or the tertiles of many numbers. The missing values are one more."""
    if reason := why_no_groups(feature):
        raise ValueError(f"by: {feature.name!r} cannot group the rows, because {reason}.")
    return cached(("groups", feature), lambda: _groups(feature))


def _groups(feature: Feature) -> list[Group]:
    if feature.categorical or len(np.unique(ordered := feature.ordered())) <= MOST_VALUES:
        grid = default_grid(feature, MOST_VALUES)
        names, ends = point_texts(grid), grid.present[:-1]
    else:
        shares = np.arange(1, QUANTILE_GROUPS) / QUANTILE_GROUPS
        below_greatest = ordered[ordered < ordered[-1]][-1]
        ends = np.unique(np.minimum(np.quantile(ordered, shares, method="lower"), below_greatest))
        texts = point_texts(Grid(feature, ends))
        names = [f"≤ {texts[0]}", *(f"> {low}, ≤ {high}" for low, high in pairwise(texts)), f"> {texts[-1]}"]
    bounds = pairwise([-np.inf, *ends.tolist(), np.inf])
    groups = [Group(feature, name, *own) for name, own in zip(names, bounds, strict=True)]
    return [*groups, Group(feature, MISSING)] if feature.missing_count else groups


@dataclass(frozen=True)
class SetValue:
    feature: Feature
    number: float | None  # as in a `Grid`, but None for the missing value, since NaN equals nothing
    text: str

    @property
    def grid(self) -> Grid:
        return Grid(self.feature, np.array([self.number], dtype=float))


@dataclass(frozen=True)
class Intervention:
    """Features that are set to one value in every row. A `Group` takes some of the rows instead."""

    values: tuple[SetValue, ...] = ()

    @property
    def name(self) -> str | None:
        return ", ".join(f"{own.feature.title} = {own.text}" for own in self.values) or None

    def beside(self, feature: Feature) -> "Intervention":
        """Without the values that a sweep of this feature would overwrite."""
        changed = set(feature.changed)
        return Intervention(tuple(own for own in self.values if changed.isdisjoint(own.feature.positions)))

    def applied(self, rows: Rows) -> Rows:
        if not self.values:
            return rows
        source = cached((self, rows.source), lambda: self._source(rows.source))
        return cached((self, rows), lambda: Rows(source, rows.offsets, rows.positions, rows.weights))

    def _source(self, source: SharedFrame) -> SharedFrame:
        """It shares the columns that stay, and serves every refit's rows."""
        sweep = reduce(or_, (own.grid.sweep for own in self.values))
        rows, frame = Rows.of(source.frame), source.frame.copy(deep=False)
        changed = sweep[np.zeros(len(rows), dtype=np.intp)].applied(rows).set_axis(frame.index)
        for position in {position for own in self.values for position in own.feature.changed}:
            frame.isetitem(position, changed.iloc[:, position].copy())
        return SharedFrame(frame)


NOTHING_SET = Intervention()


def interventions(grids: list[Grid]) -> list[Intervention]:
    """Every combination of their points."""

    def values(grid: Grid) -> list[SetValue]:
        present = zip(grid.present.tolist(), point_texts(grid), strict=True)
        return [SetValue(grid.feature, *own) for own in [*present, *[(None, MISSING)] * grid.has_missing]]

    return [Intervention(own) for own in product(*map(values, grids))]
