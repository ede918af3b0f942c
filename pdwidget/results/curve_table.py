"""The tidy table of a set of curves: written, and read back."""

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.charts.panel import Axis, Line, Panel
from pdwidget.common import limits, progress
from pdwidget.common.arrays import Floats
from pdwidget.common.errors import listing, not_among
from pdwidget.common.methods import METHODS, MISSING
from pdwidget.common.scales import SCALES
from pdwidget.results import spreadsheet
from pdwidget.results.measure import NO_SCALE, TIME_UNIT, Measure

NUMBERS = ["value", "estimate", "lower", "upper", "time"]
COLUMNS = "feature value level estimate lower upper method group model scale time target".split()  # noqa: SIM905
LINE_KEYS = ["method", "group", "model", "target"]
DECIMAL_COMMA, THOUSANDS = r"-?\d+,\d+([eE][-+]?\d+)?", r"-?[1-9]\d{0,2},\d{3}"
ISO_DATE = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?"


def write(panels: Sequence[Panel], measure: Measure) -> pd.DataFrame:
    target = measure.response if measure.target is None else measure.target
    rows = [
        (
            panel.axis.feature,
            value,
            level,
            *(np.nan if part is None else part[point] for part in (line.estimate, line.lower, line.upper)),
            line.method,
            line.group,
            line.model,
            measure.scale,
            measure.time,
            target if line.target is None else line.target,
        )
        for panel in panels
        for line in panel.lines
        for point, (value, level) in enumerate(zip(panel.axis.numbers, panel.axis.levels, strict=True))
    ]
    return pd.DataFrame(rows, columns=COLUMNS).astype(dict.fromkeys(NUMBERS, float))


def read(table: Any, labels: Mapping[Hashable, str]) -> tuple[tuple[Panel, ...], Measure]:
    rows = _cleaned(spreadsheet.read(table))
    measure = _measure(rows, labels.get(TIME_UNIT))
    by_feature = [part for _, part in rows.groupby("feature", sort=False)]
    if len(by_feature) > limits.PANELS:
        raise ValueError(f"table: {len(by_feature):,} features are past the limit of {limits.PANELS:,}.")
    drawn = [_axis_and_lines(part, labels) for part in by_feature]
    references = [_common_zero(lines) for _, lines in drawn]
    is_flat = not any(np.nan_to_num(line.estimate).any() for _, lines in drawn for line in lines)
    if None in references or is_flat:
        references = [None] * len(drawn)
    return tuple(Panel(*parts, at) for parts, at in zip(drawn, references, strict=True)), measure


def _cleaned(rows: pd.DataFrame) -> pd.DataFrame:
    """Every column present, numbers as floats, and the index counting rows as a spreadsheet does."""
    found = list(rows.columns)
    for needed in (["feature"], ["estimate"], ["value", "level"]):
        if not set(needed) & set(found):
            names = " or ".join(map(repr, needed))
            raise ValueError(f"table has no {names} column. Its columns are {listing(found)}.")
    if twice := [name for name in COLUMNS if found.count(name) > 1]:
        raise ValueError(f"table has more than one column named {listing(twice)}.")
    if rows.empty:
        raise ValueError("table has no rows.")

    rows = pd.DataFrame({name: rows.get(name) for name in COLUMNS}, index=rows.index, dtype=object)
    has_decimal_commas = _has_decimal_commas(rows[NUMBERS])
    for name in NUMBERS:
        rows[name] = _numbers(rows[name], name, has_decimal_commas)
    for name in ("level", "group", "model"):
        rows[name] = spreadsheet.each(rows[name], spreadsheet.as_text)
    for name in ("feature", "target"):
        rows[name] = spreadsheet.each(rows[name], spreadsheet.as_typed)
    rows["method"] = _names(rows["method"], "method", METHODS).fillna("pd")
    rows["scale"] = _names(rows["scale"], "scale", SCALES)

    _refuse(rows["feature"].isna(), "names no feature")
    _refuse(
        rows["value"].isna() & rows["level"].isna(),
        'has neither a value nor a level. pandas reads a level such as "NA" or "None" as empty: '
        "pass the CSV file's path instead",
    )
    _refuse(rows.duplicated(["feature", "value", "level", *LINE_KEYS]), "repeats an earlier point")
    _refuse(rows["lower"] > rows["upper"], "has its lower bound above its upper")
    return rows


def _refuse(wrong: pd.Series, fault: str) -> None:
    if wrong.any():
        raise ValueError(f"table: row {wrong.idxmax()} {fault}.")


def _has_decimal_commas(cells: pd.DataFrame) -> bool:
    """A comma is a decimal mark only if some number shows that it cannot be separating thousands."""
    texts = (cell.strip() for cell in cells.to_numpy().ravel() if isinstance(cell, str) and "," in cell)
    return any(re.fullmatch(DECIMAL_COMMA, text) and not re.fullmatch(THOUSANDS, text) for text in texts)


def _numbers(cells: pd.Series, name: str, has_decimal_commas: bool) -> pd.Series:
    def number(cell: Any) -> float:
        if isinstance(cell, str):
            cell = (cell.replace(",", ".") if has_decimal_commas else cell).strip() or None
        try:
            return np.nan if cell in (None, "NA", "nan", "NaN") else float(cell)
        except (TypeError, ValueError):
            return np.inf

    numbers = cells.map(number).astype(float)
    wrong = np.isinf(numbers)
    _refuse(wrong, f"has {cells[wrong.idxmax()]!r} as its {name}, which is not a finite number")
    return numbers


def _names(cells: pd.Series, column: str, choices: Mapping[str, Any]) -> pd.Series:
    names = spreadsheet.each(cells, lambda cell: str(cell).strip().lower())
    for name in names.dropna().unique():
        if name not in choices:
            raise ValueError(not_among(f"table's {column}", name, choices))
    return names


def _only(rows: pd.DataFrame, column: str) -> Any:
    found = rows[column].dropna().unique().tolist()
    if len(found) > 1:
        raise ValueError(f"table holds more than one {column} ({listing(found)}). Keep the rows of one.")
    return found[0] if found else None


def _measure(rows: pd.DataFrame, time_unit: str | None) -> Measure:
    scale = _only(rows, "scale")
    if scale is None:
        progress.warn(f'The table names no scale, so the y axis reads "{NO_SCALE}".')
    targets = rows["target"].dropna().unique().tolist()
    target = targets if len(targets) > 1 else next(iter(targets), None)
    return Measure(scale, _only(rows, "time"), target, time_unit=time_unit)


def _axis_and_lines(rows: pd.DataFrame, labels: Mapping[Hashable, str]) -> tuple[Axis, tuple[Line, ...]]:
    axis = _axis(rows, labels)
    if rows["estimate"].isna().all():
        raise ValueError(f"table has no estimate for {axis.feature!r}.")
    keys = [value if level is None else level for value, level in zip(axis.values, axis.levels, strict=True)]
    points = rows["value"].astype(object).where(rows["value"].notna(), rows["level"])
    lines = []
    for _, part in rows.set_index(points).groupby(LINE_KEYS, sort=False, dropna=False):
        estimate, lower, upper = part[["estimate", "lower", "upper"]].reindex(keys).to_numpy().T
        band = (None, None) if np.isnan(lower + upper).all() else (lower, upper)
        lines.append(Line(estimate, *band, **part[LINE_KEYS].iloc[0]))
    return axis, tuple(lines)


def _axis(rows: pd.DataFrame, labels: Mapping[Hashable, str]) -> Axis:
    feature = rows["feature"].iloc[0]
    numbers: Floats = np.unique(rows["value"].dropna())
    named = rows.loc[rows["value"].isna(), "level"].drop_duplicates()
    levels: list[Any] = named[named != MISSING].tolist()
    if len(numbers) and levels:
        raise ValueError(f"table: {feature!r} has both numbers and the levels {listing(levels)}.")

    kind: Any
    if len(numbers):
        kind, levels = "integer" if (numbers % 1 == 0).all() else "numeric", [None] * len(numbers)
    elif (dates := _dates(levels)) is not None:
        kind, numbers, levels = "date", np.sort(dates), [levels[at] for at in np.argsort(dates)]
    else:
        kind, numbers = "categorical", np.full(len(levels), np.nan)
    if (named == MISSING).any():
        numbers, levels = np.append(numbers, np.nan), [*levels, MISSING]
    return Axis(feature, str(labels.get(feature, feature)), kind, numbers, tuple(levels))


def _dates(levels: list[str]) -> Floats | None:
    """Wall-clock milliseconds, if every level is an ISO date."""
    texts = pd.Series(levels, dtype=object)
    if texts.empty or not texts.str.fullmatch(ISO_DATE).all():
        return None
    wall_clock = texts.str.replace(r"(Z|[+-]\d\d:\d\d)$", "", regex=True)
    dates = pd.to_datetime(wall_clock, format="ISO8601", errors="coerce")
    if dates.isna().any():
        return None
    return ((dates - pd.Timestamp(0)) / pd.Timedelta(milliseconds=1)).to_numpy()


def _common_zero(lines: Sequence[Line]) -> int | None:
    """The point at which every curve and band that has a value is exactly 0, as centring leaves it."""
    parts = [part for line in lines for part in (line.estimate, line.lower, line.upper) if part is not None]
    zero = ~np.nan_to_num(parts).any(axis=0) & ~np.isnan(parts).all(axis=0)
    return int(zero.argmax()) if zero.any() else None
