"""The tidy table of a set of curves: written, and read back. docs/export.md gives its format."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any, get_args

import numpy as np
import pandas as pd

from pdwidget.charts.panel import Axis, Line, Panel
from pdwidget.common import limits, progress
from pdwidget.common.arrays import Floats, Kind
from pdwidget.common.errors import listing, not_among
from pdwidget.common.methods import METHODS, MISSING
from pdwidget.common.scales import SCALES
from pdwidget.results import spreadsheet
from pdwidget.results.measure import NO_SCALE, TIME_UNIT, Band, Measure
from pdwidget.results.spreadsheet import refuse

# Each column and its type. Format 1 ends at `target`, and a new column goes last.
# fmt: off
COLUMNS: dict[str, type] = {
    "feature": object, "value": float, "level": str, "estimate": float, "lower": float, "upper": float,
    "method": str, "group": str, "model": str, "scale": str, "time": float, "target": object,
    "by": str, "is_reference": int, "band_kind": str, "band_level": float, "refits": int,
    "usable_refits": int, "rows_averaged": int, "rows_total": int, "weighted": int, "time_unit": str,
    "better": str, "feature_title": str, "feature_kind": str, "hidden_levels": int, "correlated_with": str,
    "caption_notes": str, "simultaneous": int, "band_groups": int, "p_flat": float,
    "contrast": str, "at": str,
}
# fmt: on
NUMBERS = [name for name, kind in COLUMNS.items() if kind in (float, int)]
LINE_KEYS = ["method", "group", "model", "target", "at"]
# The columns that hold a field of `Curves`, and those that hold a field of its `Band`.
OF_CURVES = {"by": "by", "rows_averaged": "rows", "rows_total": "total_rows", "weighted": "weighted"}
OF_BAND = {"band_kind": "kind", "band_level": "level", "refits": "refits", "usable_refits": "fewest"}
OF_BAND |= {"simultaneous": "simultaneous", "band_groups": "groups"}


def write(curves: Mapping[str, Any]) -> pd.DataFrame:
    """From the fields of a `Curves`."""
    measure, band = curves["measure"], curves["band"]
    of_table = {column: curves[field] for column, field in OF_CURVES.items()}
    of_table |= {column: band and getattr(band, field) for column, field in OF_BAND.items()}
    of_table |= {name: getattr(measure, name) for name in ("scale", "time", "time_unit", "better")}
    of_table["caption_notes"] = "; ".join(measure.notes) or None
    columns: dict[str, list[Any]] = {name: [] for name in COLUMNS}
    for panel in curves["panels"]:
        axis, points = panel.axis, len(panel.axis.levels)
        of_panel = {
            "feature": axis.feature,
            "feature_title": None if axis.title == str(axis.feature) else axis.title,
            "feature_kind": axis.kind,
            "hidden_levels": axis.hidden_levels,
            "correlated_with": panel.correlated_with,
            "contrast": "ratio" if panel.is_ratio else None if panel.reference is None else "difference",
        }
        for line in panel.lines:
            of_line = {name: getattr(line, name) for name in (*LINE_KEYS, "p_flat")}
            of_line["target"] = measure.subject if line.target is None else line.target
            of_points = {name: [cell] * points for name, cell in (of_table | of_panel | of_line).items()}
            of_points |= {"value": axis.numbers, "level": axis.levels}
            of_points["is_reference"] = [at == panel.reference for at in range(points)]
            for name in ("estimate", "lower", "upper"):
                of_points[name] = [None] * points if (part := getattr(line, name)) is None else part
            for name, cells in of_points.items():
                columns[name].extend(cells)
    return pd.DataFrame({name: _typed(cells, COLUMNS[name]) for name, cells in columns.items()}, copy=False)


def _typed(cells: list[Any], kind: type) -> Any:
    """True and False are 1 and 0, because a spreadsheet translates the words."""
    if kind not in (float, int):
        return cells
    numbers = np.array(cells, float)
    if kind is float:
        return numbers
    missing = np.isnan(numbers)
    return pd.arrays.IntegerArray(np.where(missing, 0, numbers).astype(np.int64), missing)


def read(table: Any, labels: Mapping[Hashable, str]) -> dict[str, Any]:
    """The fields of a `Curves`."""
    rows = _cleaned(*spreadsheet.read(table, "feature"))
    by_feature = [part for _, part in rows.groupby("feature", sort=False)]
    if len(by_feature) > limits.PANELS:
        raise ValueError(f"table: {len(by_feature):,} features are past the limit of {limits.PANELS:,}.")
    panels = [_panel(part, labels) for part in by_feature]
    if _only(rows, "contrast") == "ratio":
        refuse(rows["contrast"].isna(), "is no ratio, as the other rows are")
        refuse((rows[["estimate", "lower", "upper"]] <= 0).any(axis=1), "has a ratio that is not positive")
        panels = [replace(panel, is_ratio=True) for panel in panels]
    elif rows["is_reference"].isna().all():
        panels = _with_common_zeros(panels)
    fields = {field: _agreed(rows, column) for column, field in OF_CURVES.items()}
    band = {field: _agreed(rows, column) for column, field in OF_BAND.items()}
    band["simultaneous"] = bool(band["simultaneous"])
    has_band = band["kind"] and band["level"] and rows["lower"].notna().any()
    return fields | {
        "panels": tuple(panels),
        "measure": replace(
            _measure(rows, labels), notes=tuple(filter(None, [_agreed(rows, "caption_notes")]))
        ),
        "band": Band(**band) if has_band else None,
        "by": labels.get(fields["by"], fields["by"]),
        "weighted": bool(fields["weighted"]),
    }


def _cleaned(rows: pd.DataFrame, decimal_mark: str | None) -> pd.DataFrame:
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
    rows[NUMBERS] = spreadsheet.numbers(rows[NUMBERS], decimal_mark)
    for name, kind in COLUMNS.items():
        if name not in NUMBERS:
            rows[name] = spreadsheet.each(
                rows[name], spreadsheet.as_text if kind is str else spreadsheet.as_typed
            )
    choices: dict[str, Collection[str]] = {
        "method": METHODS,
        "scale": SCALES,
        "feature_kind": get_args(Kind),
        "better": ("higher", "lower"),
        "contrast": ("difference", "ratio"),
    }
    for name, among in choices.items():
        rows[name] = _names(rows[name], name, among)

    refuse(_foreign(rows), "is no point of a curve, but a total or a note. Delete it")
    rows["method"] = rows["method"].fillna("pd")
    refuse(rows["feature"].isna(), "names no feature")
    placeless = rows["value"].isna() & rows["level"].isna()
    for name in {"value", "level"} - set(found):
        refuse(placeless, f"needs a {name!r} column, which the table lacks")
    refuse(
        placeless,
        'has neither a value nor a level. pandas reads a level such as "NA" or "None" as empty: '
        "pass the CSV file's path instead",
    )
    dated = rows[(rows["feature_kind"] == "date") & rows["level"].notna() & (rows["level"] != MISSING)]
    for _, part in dated.groupby("feature"):
        rows.loc[part.index, "level"] = spreadsheet.iso_dates(part["level"])
    refuse(rows.duplicated(["feature", "value", "level", *LINE_KEYS]), "repeats an earlier point")
    refuse(rows["lower"] > rows["upper"], "has its lower bound above its upper")
    return rows


def _foreign(rows: pd.DataFrame) -> pd.Series:
    """A feature's only row, if it lacks the method that all others have, or ends the table with their sum."""
    alone = ~rows["feature"].duplicated(keep=False)
    lacks_method = rows["method"].isna() & (~alone).any() & rows["method"][~alone].notna().all()
    *above, last = rows["estimate"]
    is_sum = len(above) > 1 and last != 0 and bool(np.isclose(np.nansum(above), last, rtol=1e-3, atol=0))
    return alone & (lacks_method | (is_sum & (rows.index == rows.index[-1])))


def _names(cells: pd.Series, column: str, choices: Collection[str]) -> pd.Series:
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


def _agreed(rows: pd.DataFrame, column: str) -> Any:
    """`None` where rows differ, as those of two joined tables may: a caption must be true of all of them."""
    first, *others = rows[column].drop_duplicates()
    return None if others or pd.isna(first) else COLUMNS[column](first)


def _measure(rows: pd.DataFrame, labels: Mapping[Hashable, str]) -> Measure:
    scale = _only(rows, "scale")
    if scale is None:
        progress.warn(f'The table names no scale, so the y axis reads "{NO_SCALE}".')
    targets = rows["target"].dropna().unique().tolist()
    target = targets if len(targets) > 1 else next(iter(targets), None)
    unit = labels.get(TIME_UNIT) or _only(rows, "time_unit")
    return Measure(scale, _only(rows, "time"), target, better=_agreed(rows, "better"), time_unit=unit)


def _panel(rows: pd.DataFrame, labels: Mapping[Hashable, str]) -> Panel:
    axis = _axis(rows, labels)
    if rows["estimate"].isna().all():
        raise ValueError(f"table has no estimate for {axis.feature!r}.")
    keys = [value if level is None else level for value, level in zip(axis.values, axis.levels, strict=True)]
    rows = rows.set_index(rows["value"].astype(object).where(rows["value"].notna(), rows["level"]))
    lines = []
    for _, part in rows.groupby(LINE_KEYS, sort=False, dropna=False):
        estimate, lower, upper = part[["estimate", "lower", "upper"]].reindex(keys).to_numpy().T
        band = (None, None) if np.isnan(lower + upper).all() else (lower, upper)
        lines.append(
            replace(Line(estimate, *band, **part[LINE_KEYS].iloc[0]), p_flat=_agreed(part, "p_flat"))
        )
    references = rows.index[rows["is_reference"] == 1].unique().tolist()
    if len(references) > 1:
        raise ValueError(f"table: {axis.feature!r} has more than one reference ({listing(references)}).")
    reference = keys.index(references[0]) if references else None
    return Panel(axis, tuple(lines), reference, _agreed(rows, "correlated_with"))


def _axis(rows: pd.DataFrame, labels: Mapping[Hashable, str]) -> Axis:
    feature, stated = rows["feature"].iloc[0], _agreed(rows, "feature_kind")
    numbers: Floats = np.unique(rows["value"].dropna())
    named = rows.loc[rows["value"].isna(), "level"].drop_duplicates()
    levels: list[Any] = named[named != MISSING].tolist()
    if len(numbers) and levels:
        raise ValueError(f"table: {feature!r} has both numbers and the levels {listing(levels)}.")

    kind: Kind
    if len(numbers):
        is_whole = stated != "numeric" and (numbers % 1 == 0).all()
        kind, levels = "integer" if is_whole else "numeric", [None] * len(numbers)
    elif stated != "categorical" and (dates := spreadsheet.milliseconds(levels)) is not None:
        kind, numbers, levels = "date", np.sort(dates), [levels[at] for at in np.argsort(dates)]
    else:
        kind, numbers = "categorical", np.full(len(levels), np.nan)
        if stated is None and spreadsheet.look_like_dates(levels):
            progress.warn(
                f"{feature!r} has levels such as {levels[0]!r}, and is drawn with levels. If they are dates "
                "that a spreadsheet rewrote, format them as yyyy-mm-dd."
            )
    if (named == MISSING).any():
        numbers, levels = np.append(numbers, np.nan), [*levels, MISSING]
    title = str(labels.get(feature, _agreed(rows, "feature_title") or feature))
    return Axis(
        feature, title, kind, numbers, tuple(levels), hidden_levels=_agreed(rows, "hidden_levels") or 0
    )


def _with_common_zeros(panels: list[Panel]) -> list[Panel]:
    """A table that marks no references is centred if every panel has a point where all is exactly 0."""
    zeros = [_common_zero(panel.lines) for panel in panels]
    if None in zeros or not any(np.nan_to_num(line.estimate).any() for own in panels for line in own.lines):
        return panels
    return [replace(panel, reference=at) for panel, at in zip(panels, zeros, strict=True)]


def _common_zero(lines: Sequence[Line]) -> int | None:
    parts = [part for line in lines for part in (line.estimate, line.lower, line.upper) if part is not None]
    zero = ~np.nan_to_num(parts).any(axis=0) & ~np.isnan(parts).all(axis=0)
    return int(zero.argmax()) if zero.any() else None
