"""A feature's levels, merged into groups that the model treats alike."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
import pandas as pd

from pdwidget.charts.panel import Axis
from pdwidget.charts.theme import Chart
from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.errors import check_number, not_among
from pdwidget.common.lazy import lazy
from pdwidget.common.methods import MISSING
from pdwidget.results import caption
from pdwidget.results.base import Result

LONGEST_NAME = 32


class Partitions(Protocol):
    """The partitions of the levels, from all apart (step 0) to all together."""

    @property
    def means(self) -> Floats: ...
    @property
    def order(self) -> Ints: ...
    @property
    def joined_at(self) -> Ints: ...
    @property
    def loglik(self) -> Floats: ...
    def gic(self, penalty: float) -> Floats: ...
    def step(self, penalty: float) -> int: ...
    def labels(self, step: int) -> Ints: ...
    def stability(self, penalty: float, refit_means: Floats) -> Floats: ...


@dataclass(frozen=True, eq=False, repr=False)
class LevelMerge(Result):
    """Groups, and the levels in each, run from the lowest mean prediction to the highest."""

    axis: Axis
    levels: tuple[Any, ...]  # as the user writes them, one for each point of the axis
    label: str  # of the scale that the means are on
    merges: Partitions
    penalty: float
    refit_means: Floats | None = None  # (refits, levels)

    def __post_init__(self) -> None:
        check_penalty(self.penalty)

    def at(self, penalty: float) -> "LevelMerge":
        """The same path, cut at another penalty. It needs no predictions."""
        return replace(self, penalty=penalty)

    @property
    def feature(self) -> Hashable:
        return self.axis.feature

    @lazy
    def labels(self) -> Ints:
        """Each level's place in `groups`."""
        return self.merges.labels(self.merges.step(self.penalty))

    @lazy
    def _members(self) -> list[Ints]:
        order = self.merges.order
        return np.split(order, np.flatnonzero(np.diff(self.labels[order])) + 1)

    @property
    def groups(self) -> list[list[Any]]:
        """One group means that the feature has no effect. The missing value is "(missing)"."""
        return [[self.levels[i] for i in members] for members in self._members]

    @property
    def level_texts(self) -> list[list[str]]:
        """The groups, with each level as the axis writes it."""
        return [[str(self.axis.levels[i]) for i in members] for members in self._members]

    @property
    def names(self) -> list[str]:
        """A name for each group, made from its levels."""
        names = [_name(texts) for texts in self.level_texts]
        return (
            names if len(set(names)) == len(names) else [f"{g + 1}: {name}" for g, name in enumerate(names)]
        )

    @property
    def mapping(self) -> dict[Any, str]:
        """From each level to its group's name."""
        return {level: name for name, group in zip(self.names, self.groups, strict=True) for level in group}

    @property
    def stability(self) -> list[float] | None:
        """For each group, the share of refits that keep its levels together. `None` with no refits."""
        return (
            None
            if self.refit_means is None
            else self.merges.stability(self.penalty, self.refit_means).tolist()
        )

    @property
    def path(self) -> pd.DataFrame:
        """A row per step: the groups that it joins, its log-likelihood and GIC, and whether it is chosen."""
        texts = [str(self.axis.levels[i]) for i in self.merges.order]
        joined_at, steps = self.merges.joined_at, np.arange(len(texts))
        sides: list[tuple[str | None, str | None]] = [(None, None)]
        for step, seam in enumerate(np.argsort(joined_at) + 1, start=1):
            apart = np.flatnonzero(joined_at > step) + 1
            start, stop = apart[apart < seam].max(initial=0), apart[apart > seam].min(initial=len(texts))
            sides.append((_name(texts[start:seam]), _name(texts[seam:stop])))
        table = pd.DataFrame(sides, columns=["left", "right"]).rename_axis("step").reset_index()
        return table.assign(
            groups=len(texts) - steps,
            loglik=self.merges.loglik,
            gic=self.merges.gic(self.penalty),
            chosen=steps == self.merges.step(self.penalty),
        )

    def apply(self, column: Any) -> Any:
        """
        A column with each level replaced by its group's name.

        A pandas, Polars or Arrow column comes back in its own kind, and anything else as an array. A missing
        value joins the group of "(missing)", or else stays missing. A level that X never had is refused.
        """
        import narwhals.stable.v2 as nw

        foreign = nw.from_native(column, pass_through=True, allow_series=True)
        if not isinstance(foreign, nw.Series) and np.ndim(column) != 1:
            raise TypeError(f"column must be one column of levels, not a {type(column).__name__}.")
        cells = pd.Series(foreign.to_list() if isinstance(foreign, nw.Series) else list(column), dtype=object)
        has_missing = self.axis.levels[-1] == MISSING
        levels = self.levels[: len(self.levels) - has_missing]
        places, missing = pd.Index(levels, dtype=object).get_indexer(cells), cells.isna().to_numpy()
        if (unknown := cells[(places < 0) & ~missing]).size:
            raise ValueError(not_among("column", unknown.iloc[0], levels))
        codes = np.where(missing, self.labels[-1] if has_missing else -1, self.labels[places])
        if isinstance(column, pd.Series):
            return pd.Series(pd.Categorical.from_codes(codes, self.names), column.index, name=column.name)
        names = np.array([*self.names, None], dtype=object)[codes]
        if isinstance(foreign, nw.Series):
            return nw.new_series(
                foreign.name, names.tolist(), nw.String, backend=foreign.implementation
            ).to_native()
        return names

    @property
    def caption(self) -> str:
        groups = len(self._members)
        return caption.sentence(
            f"{self.label}, for {len(self.levels):,} levels of {self.axis.title}, and how they merge",
            f"the dashed line cuts the tree into {groups} group{'s' * (groups > 1)}, "
            f"where the GIC with penalty {self.penalty:g} is least",
        )

    def to_frame(self) -> pd.DataFrame:
        """One row per level: its group's name, and its own mean prediction."""
        order, names = self.merges.order, self.names
        return pd.DataFrame(
            {
                "level": [self.axis.levels[i] for i in order],
                "group": [names[label] for label in self.labels[order]],
                "estimate": self.merges.means[order],
            }
        )

    def chart(
        self, *, theme: str = "notebook", width: float | None = None, title: str | None = None
    ) -> Chart:
        """The merging path: a tree coloured by group, beside the level means."""
        from pdwidget.charts.merge import merge_plot

        losses = self.merges.loglik[0] - self.merges.loglik
        table = self.to_frame().assign(label=self.labels[self.merges.order])
        plot = merge_plot(table, self.merges.joined_at, losses, self.axis.title, self.label, theme, width)
        return plot.finished(theme, title, width)

    def _summary(self) -> str:
        if len(self._members) == 1:
            return f"{self.feature!r} has no effect at penalty {self.penalty:g}"
        return f"{len(self.levels)} levels of {self.feature!r} in {len(self._members)} groups"


def check_penalty(penalty: Any) -> None:
    check_number("penalty", penalty)
    if not 0 <= penalty < np.inf:
        raise ValueError(f"penalty must be 0 or more, and finite, not {penalty}. 2 is AIC; more merges more.")


def _name(texts: Sequence[str]) -> str:
    """Every level, if that is short enough for a table; else the first, and a count."""
    name = " + ".join(texts)
    return name if len(name) <= LONGEST_NAME or len(texts) < 3 else f"{texts[0]} + {len(texts) - 1} more"
