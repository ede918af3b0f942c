"""Columns of 0 and 1 that encode one variable between them, as `pandas.get_dummies` makes."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Bools
from pdwidget.common.errors import listing
from pdwidget.data.cells import Cells, cast_like
from pdwidget.data.feature import Feature
from pdwidget.data.table import Table

OTHER = "(other)"  # the level of the rows that have no 1, such as the one that `drop_first` drops

# Independent flags would stay apart in all the rows with a chance of at most exp(-EVIDENCE).
EVIDENCE = 7
NAMELESS_EVIDENCE = 12
MOST_NAMED = 3

_MISSING_LEVELS = {"nan", "<NA>", "null"}
_FLAG_WORDS = {"is", "has", "had", "was", "did", "can", "any", "no", "not", "use", "uses", "flag", "ever"}
_FORMULA = re.compile(r"(.+?)(?:\[(?:T\.)?(.+)\]|(?<![<>=!])=(?!=)([^()]+|.+\(.*))")


@dataclass(frozen=True, eq=False, kw_only=True)
class DummyGroup(Feature):
    """Its values are categories. A row has a 1 in the column of its level, or in none."""

    column_levels: tuple[str | None, ...]  # None for the column that marks missing values
    dropped_level: str
    dtypes: tuple[Any, ...]

    def decoded(self, columns: pd.DataFrame) -> pd.Series:
        ones = [_ones(cells) for _, cells in columns.items()]
        if reason := _why_not_dummies(columns.columns.tolist(), ones):
            raise ValueError(f"X does not encode {self.name!r}: {reason}.")
        return _levels(ones, self.column_levels, self.dropped_level)

    def encoded(self, values: Cells) -> list[Cells]:
        codes = [-1 if level is None else values.categories.get_loc(level) for level in self.column_levels]
        return [cast_like(values.codes == code, own) for code, own in zip(codes, self.dtypes, strict=True)]


def declared_groups(table: Table, declared: Mapping[Any, Any]) -> list[DummyGroup]:
    groups, owners = [], dict[int, Any]()
    for name, members in declared.items():
        where = f"one_hot[{name!r}]"
        if not pd.api.types.is_list_like(members) or not len(members := list(members)):
            raise TypeError(f"{where} must be a list of columns, not {members!r}.")
        positions = list(dict.fromkeys(table.position(member, where) for member in members))
        for position in positions:
            if owners.setdefault(position, name) != name:
                raise ValueError(f"{where}: {table.names[position]!r} is also in {owners[position]!r}.")
        ones = [_ones(table.columns[position].series) for position in positions]
        if reason := _why_not_dummies([table.names[position] for position in positions], ones):
            raise ValueError(f"{where}: {reason}.")
        groups.append(_group(table, name, positions, ones))
    return groups


def found_groups(table: Table, skipped: Collection[int] = ()) -> list[DummyGroup]:
    """By their names where those share a stem, and else by the rows alone."""
    flags: dict[int, Bools] = {}
    for position, column in enumerate(table.columns):
        could_be = position not in skipped and _ones(column.cells[:64]) is not None
        if could_be and (ones := _ones(column.cells)) is not None:
            flags[position] = ones
    groups = _named_groups(table, flags)
    taken = {position for group in groups for position in group.positions}
    for run in _runs([position for position in flags if position not in taken]):
        for members in _nameless_groups(run, flags, complete=isinstance(table.names[run[0]], str)):
            titles = [table.columns[position].title for position in members]
            name = " / ".join(titles) if len(titles) <= MOST_NAMED else f"{titles[0]} to {titles[-1]}"
            groups.append(_group(table, name, members, [flags[position] for position in members]))
    return groups


def _ones(cells: Any) -> Any:
    """Where a column is 1. None unless it holds nothing but 0 and 1, or False and True."""
    if isinstance(cells.dtype, pd.CategoricalDtype) or cells.dtype.kind not in "biufO":
        return None
    values = np.asarray(cells)
    if values.dtype == object and pd.api.types.infer_dtype(values, skipna=False) not in (
        "boolean",
        "integer",
    ):
        return None
    ones = values == 1
    return ones if (ones | (values == 0)).all() else None


def _why_not_dummies(names: Sequence[Any], ones: Sequence[Bools | None]) -> str | None:
    for name, own in zip(names, ones, strict=True):
        if own is None:
            return f"{name!r} holds values other than 0 and 1"
    table = np.array(ones)
    if (overlaps := table.sum(axis=0) > 1).any():
        both = listing(names[at] for at in np.flatnonzero(table[:, overlaps.argmax()]).tolist())
        return f"{overlaps.sum():,} rows have a 1 in more than one column, such as in {both}"
    return None


def _stems(name: str) -> list[tuple[str, str]]:
    """Each way to read a name as a variable and a level, the shortest variable first."""
    if formula := _FORMULA.fullmatch(name):
        return [(formula[1], formula[2] or formula[3])]
    return [(name[: cut.start()], name[cut.end() :]) for cut in re.finditer(r"(?<=[^_])_(?=[^_])", name)]


def _named_groups(table: Table, flags: dict[int, Bools]) -> list[DummyGroup]:
    by_stem = defaultdict(list)
    for position in flags:
        for stem, _ in _stems(name) if isinstance(name := table.names[position], str) else []:
            by_stem[stem].append(position)
    exclusive, of_longer_stems = dict[tuple[int, ...], str](), set[int]()
    for stem in sorted(by_stem, key=len, reverse=True):
        candidates = [by_stem[stem]]
        if not _are_exclusive(by_stem[stem], flags):
            # Other variables, or a flag elsewhere in the table, may begin with the same word.
            rest = [position for position in by_stem[stem] if position not in of_longer_stems]
            candidates = [rest] if rest and _are_exclusive(rest, flags) else _runs(rest)
        for members in candidates:
            if len(members) > 1 and _are_exclusive(members, flags):
                exclusive.setdefault(tuple(members), stem)
                of_longer_stems.update(members)

    groups, taken = [], set[int]()
    # A second pass lets a group vouch for those before it in its block.
    for some, stem in 2 * sorted(exclusive.items(), key=lambda item: (item[0][0], -len(item[0]))):
        ones = [flags[position] for position in some]
        if taken.isdisjoint(some) and _is_one_variable(table, stem, some, ones, taken, flags):
            groups.append(_group(table, stem, some, ones))
            taken.update(some)
    return groups


def _is_one_variable(
    table: Table,
    stem: str,
    members: Sequence[int],
    ones: list[Bools],
    taken: set[int],
    flags: dict[int, Bools],
) -> bool:
    """Of columns that share a stem and never meet. `taken` holds those of the groups found so far."""
    counts, names = np.count_nonzero(ones, axis=1), [str(table.names[position]) for position in members]
    if counts.sum() == len(table) or _FORMULA.fullmatch(names[0]):
        return True
    if _names_flags(stem):
        return False
    if (counts.sum() ** 2 - (counts**2).sum()) / 2 / len(table) >= EVIDENCE:
        return True
    # Rare levels prove nothing by never meeting. But an encoder puts its columns in one block, in order.
    dtypes = {table.columns[position].series.dtype for position in members}
    block = next(run for run in _runs(list(flags)) if members[0] in run)
    others = {table.columns[position].series.dtype for position in taken.intersection(block)}
    return len(_runs(members)) == 1 and names == sorted(names) and dtypes <= others


def _names_flags(stem: str) -> bool:
    return stem.rpartition("_")[2].lower() in _FLAG_WORDS


def possible_group(table: Table, position: int) -> tuple[str, list[int]] | None:
    """For a column in no group: a stem, and the neighbours that share it and never meet."""

    def ones(at: int, stem: str) -> Bools | None:
        name = table.names[at] if 0 <= at < len(table.names) else None
        return (
            _ones(table.columns[at].cells) if isinstance(name, str) and stem in dict(_stems(name)) else None
        )

    for stem, _ in reversed(_stems(str(table.names[position]))):
        flags = {}
        for at, step in ((position, -1), (position + 1, 1)):
            while (own := ones(at, stem)) is not None:
                flags[at], at = own, at + step
        if (
            position in flags
            and len(flags) > 1
            and not _names_flags(stem)
            and _are_exclusive([*flags], flags)
        ):
            return stem, sorted(flags)
    return None


def _nameless_groups(run: list[int], flags: dict[int, Bools], complete: bool) -> Iterator[list[int]]:
    """Among neighbours. With `complete`, only groups that give every row a level."""
    start = 0
    while start < len(run) - 1:
        covered, stop = flags[run[start]].copy(), start + 1
        while stop < len(run) and not covered.all() and not (covered & flags[run[stop]]).any():
            covered, stop = covered | flags[run[stop]], stop + 1
        counts = [int(np.count_nonzero(flags[position])) for position in run[start:stop]]
        if covered.all():
            is_group = np.count_nonzero(counts) > 1 and len(covered) >= NAMELESS_EVIDENCE
        else:
            while len(counts) > 1 and not _stays_apart(counts, -1, len(covered)):
                counts.pop()
            is_group = not complete and _stays_apart(counts, 0, len(covered))
        if is_group:
            yield run[start : start + len(counts)]
        start += len(counts) if is_group else 1


def _stays_apart(counts: list[int], place: int, rows: int) -> bool:
    """Whether chance could not have kept one column's ones out of all the others' rows."""
    return bool(-counts[place] * np.log1p((counts[place] - sum(counts)) / rows) >= NAMELESS_EVIDENCE)


def _are_exclusive(members: Sequence[int], flags: dict[int, Bools]) -> bool:
    covered = np.zeros_like(flags[members[0]])
    for position in members:
        if (covered & flags[position]).any():
            return False
        covered |= flags[position]
    return True


def _runs(positions: Sequence[int]) -> list[list[int]]:
    cuts = np.flatnonzero(np.diff(positions) != 1) + 1
    return [run.tolist() for run in np.split(np.array(positions, dtype=int), cuts) if len(run)]


def _group(table: Table, name: Any, positions: Sequence[int], ones: Sequence[Bools]) -> DummyGroup:
    columns = [table.columns[position] for position in positions]
    texts = [dict(_stems(str(column.name))).get(name, column.title) for column in columns]
    if len({*texts, OTHER}) <= len(texts):
        texts = [repr(column.name) for column in columns]
    marked = next((text for text in texts if text in _MISSING_LEVELS), None)
    levels = tuple(None if text is marked else text for text in texts)
    dropped = _dropped_level(table, name, ~np.any(ones, axis=0), texts)
    return DummyGroup(
        name,
        table.title(name),
        _levels(ones, levels, dropped),
        as_levels=True,
        positions=tuple(positions),
        column_levels=levels,
        dropped_level=dropped,
        dtypes=tuple(column.series.dtype for column in columns),
    )


def _dropped_level(table: Table, name: Any, rows: Bools, others: Sequence[str]) -> str:
    """X may still hold the column that was encoded, which names it."""
    if table.names.count(name) != 1:
        return OTHER
    found = table.columns[table.names.index(name)].series[rows].unique()
    return str(found[0]) if len(found) == 1 and pd.notna(found[0]) and str(found[0]) not in others else OTHER


def _levels(ones: Sequence[Bools], column_levels: Sequence[str | None], dropped: str) -> pd.Series:
    levels = [dropped, *(level for level in column_levels if level is not None)]
    codes = np.zeros(len(ones[0]), dtype=np.int32)
    for own, level in zip(ones, column_levels, strict=True):
        codes[own] = -1 if level is None else levels.index(level)
    return pd.Series(pd.Categorical.from_codes(codes, levels))
