"""The features of a table: its dummy groups and its other columns, each with the columns that follow it."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from typing import Any

import pandas as pd

from pdwidget.common.errors import listing, not_among
from pdwidget.common.lazy import lazy
from pdwidget.data.derived import DerivedColumn, declared_column
from pdwidget.data.feature import Feature
from pdwidget.data.one_hot import DummyGroup, declared_groups, found_groups, possible_group
from pdwidget.data.relations import found_columns
from pdwidget.data.table import Table

MOST_NAMED = 4


class FeatureTable(Table):
    """
    `one_hot` and `derived` are "auto", False, or declarations, which add to what is found.
    Relations are sought among the columns in `read` alone, since another, such as y, may be anything.
    """

    def __init__(
        self,
        X: Any,
        *,
        one_hot: Any = "auto",
        derived: Any = "auto",
        level_labels: Mapping[Hashable, Mapping[Any, str]] | None = None,
        **options: Any,
    ) -> None:
        super().__init__(X, **options)
        self.read = set(range(len(self.names)))
        self._one_hot, self._finds_derived = one_hot, derived is not False
        self._level_labels = dict(level_labels or {})
        self._declared = [
            declared_column(self.frame, self.position(name, "derived"), function)
            for name, function in (derived.items() if isinstance(derived, Mapping) else ())
        ]
        _with_depths(self._declared, self.names)
        if isinstance(one_hot, Mapping):
            declared_groups(self, one_hot)

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: own
            for name, own in super().__getstate__().items()
            if name not in ("_structure", "_by_position")
        }

    @property
    def features(self) -> list[Feature]:
        """Without the derived columns, which have a panel only when it is asked for."""
        derived = {column.position for column in self._structure[1]}
        return [own for own in dict.fromkeys(self._by_position) if own.positions[0] not in derived]

    def feature(self, name: Any, argument: str = "feature") -> Feature:
        """A dummy column stands for its group."""
        groups = {group.name: group.positions[0] for group in self._structure[0]}
        if pd.api.types.is_hashable(name) and name in groups:
            return self._by_position[groups[name]]
        if groups and self.form.named and pd.api.types.is_hashable(name) and name not in self.names:
            raise ValueError(not_among(argument, name, dict.fromkeys(own.name for own in self._by_position)))
        return self._by_position[self.position(name, argument)]

    def notes(self, shown: Collection[Feature]) -> list[str]:
        """What was found and bears on these features, with the keyword that undoes it."""
        declared = self._one_hot if isinstance(self._one_hot, Mapping) else {}
        groups = [own.title for own in shown if isinstance(own, DummyGroup) and own.name not in declared]
        given = {column.position for column in self._declared}
        following = {column.position for own in shown for column in own.following} - given
        notes = []
        if groups:
            notes.append(f"dummy columns are varied together as {_named(groups)} (one_hot=False parts them)")
        alone = (own for own in shown if not isinstance(own, DummyGroup) and self._one_hot is not False)
        if possible := dict(filter(None, (possible_group(self, own.positions[0]) for own in alone))):
            stem, positions = next(iter(possible.items()))
            notes.append(
                f"the columns of {_named(list(possible))} never meet but are varied apart "
                f"(one_hot={ ({stem: [self.names[at] for at in positions]}) } joins them)"
            )
        if following:
            titles = [self.columns[position].title for position in sorted(following)]
            follow = "column {} follows its" if len(titles) == 1 else "columns {} follow their"
            notes.append(f"the {follow.format(_named(titles))} inputs (derived=False stops this)")
        return notes

    @lazy
    def _structure(self) -> tuple[list[DummyGroup], list[DerivedColumn]]:
        groups = declared_groups(self, self._one_hot) if isinstance(self._one_hot, Mapping) else []
        grouped = {position for group in groups for position in group.positions}
        given = {column.position for column in self._declared}
        if both := sorted(grouped & given):
            raise ValueError(
                f"derived: {self.names[both[0]]!r} is also in one_hot. Declare it in one of them."
            )
        numeric = {
            position: self.columns[position].cells
            for position in (sorted(self.read) if self._finds_derived else [])
            if self.columns[position].cells.dtype.kind in "biuf"
        }
        derived = {column.position: column for column in found_columns(numeric, self._declared)}
        for group in found_groups(self, skipped=grouped | given) if self._one_hot is not False else []:
            # The interactions of a variable's dummies look like a group too.
            if not derived.keys() >= set(group.positions):
                groups.append(group)
        grouped = {position for group in groups for position in group.positions}
        kept = [column for position, column in derived.items() if position not in grouped]
        return self._named_apart(groups), _with_depths(kept, self.names)

    def _named_apart(self, groups: list[DummyGroup]) -> list[DummyGroup]:
        """A group hides the column that it was made from, unless a model reads that too."""
        taken, named = {self.names[position] for position in self.read}, []
        for group in groups:
            own = {self.names[position] for position in group.positions}
            if group.name in taken - own:
                name = f"{group.name} ({self.columns[group.positions[0]].title}, ...)"
                group = replace(group, name=name, title=self.title(name))
            named.append(group)
            taken.add(group.name)
        return named

    @lazy
    def _by_position(self) -> list[Feature]:
        """The feature that each column belongs to."""
        groups, derived = self._structure
        features, following = list(self.columns), defaultdict[int, set[DerivedColumn]](set)
        for column in reversed(derived):
            for position in column.inputs:
                following[position] |= {column, *following[column.position]}
        for group in groups:
            for position in group.positions:
                features[position] = group
        labels = {features[self._labelled(name, groups)]: own for name, own in self._level_labels.items()}
        for feature in {*labels, *(features[position] for position in following)}:
            after = {column for position in feature.positions for column in following[position]}
            made = replace(feature, following=tuple(column for column in derived if column in after))
            if feature in labels:
                made = made.labelled(labels[feature])
            for position in feature.positions:
                features[position] = made
        return features

    def _labelled(self, name: Hashable, groups: list[DummyGroup]) -> int:
        found = [group.positions[0] for group in groups if group.name == name]
        return found[0] if found else self.position(name, "level_labels")


def _with_depths(columns: list[DerivedColumn], names: list[Hashable]) -> list[DerivedColumn]:
    """Each after those that it is computed from."""
    by_position, ordered = {column.position: column for column in columns}, dict[int, DerivedColumn]()
    try:
        order = list(TopologicalSorter({column.position: column.inputs for column in columns}).static_order())
    except CycleError as error:
        circle = listing(names[position] for position in error.args[1][1:])
        raise ValueError(f"derived: {circle} are computed from one another. Leave one out.") from None
    for column in (by_position[position] for position in order if position in by_position):
        depth = max((ordered[at].depth + 1 for at in column.inputs if at in ordered), default=0)
        ordered[column.position] = replace(column, depth=depth)
    return list(ordered.values())


def _named(titles: list[str]) -> str:
    if len(titles) > MOST_NAMED:
        titles = [*titles[: MOST_NAMED - 1], f"{len(titles) - MOST_NAMED + 1:,} more"]
    return " and ".join(filter(None, [", ".join(titles[:-1]), titles[-1]]))
