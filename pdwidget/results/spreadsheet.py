"""Tables on their way to a spreadsheet, where no text may become a formula, and back."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats

MOST_TITLE_ROWS = 20

# A negative number is no formula.
# Text that already starts with apostrophes gets one more, so that removing one always restores it.
_FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z)'*(\s*[=+\-@]|[\t\r\n])")
# Numbers with this decimal mark, and with or without separators of thousands.
_NUMBER = {
    mark: re.compile(rf"[-+]?(\d*|[1-9]\d{{0,2}}([{other}'\u2019\s]\d{{3}})+)(\{mark}\d*)?([eE][-+]?\d+)?")
    for mark, other in (".,", ",.")
}
_EMPTY = ("", "NA", "nan", "NaN")
_ISO_DATE = r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?"
_NUMERIC_DATE = r"(\d\d?)[./-](\d\d?)[./-]\d{2,4}\b"
_SERIAL_DATE = r"[1-6]\d{4}([.,]\d+)?"  # a spreadsheet's count of days, from 1927 to 2091


def to_csv(table: pd.DataFrame) -> bytes:
    safe = table.copy()
    for name, cells in table.select_dtypes(exclude="number").items():
        # A column mostly repeats a few texts, and seldom has one that needs guarding.
        if any(map(_FORMULA.match, {cell for cell in cells.tolist() if isinstance(cell, str)})):
            safe[name] = each(cells, _guarded)
    # Without the byte order mark, Excel reads other scripts as Latin-1.
    return safe.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig")


def read(table: Any, header: str) -> tuple[pd.DataFrame, str | None]:
    """
    The rows under the one that has the cell `header`, and the decimal mark to assume, if it is safe to.

    Headers are plain, an empty cell is `None`, and the index has the row numbers that a spreadsheet shows.
    """
    mark: str | None = "."
    if isinstance(table, str | PathLike):
        lines, separator = _from_file(Path(table).expanduser(), header)
        mark = "." if separator == "," else None
    else:
        frame = table if isinstance(table, pd.DataFrame) else _from_other_library(table)
        lines = [list(frame.columns), *frame.astype(object).to_numpy().tolist()]
    top = _header_row(lines, header) or 0
    names = [_plain(name) for name in lines[top]]
    cells = pd.DataFrame(lines[top + 1 :], index=range(top + 2, len(lines) + 1), dtype=object)
    cells = cells.reindex(columns=range(max(len(names), cells.shape[1])))
    rows = pd.DataFrame({at: each(column, _restored) for at, column in cells.items()}, index=cells.index)
    blank = rows.map(lambda cell: cell is None or (isinstance(cell, str) and not cell.strip())).astype(bool)
    refuse(
        ~blank.iloc[:, len(names) :].all(axis=1),
        "has more cells than the header. Put quotes around text or numbers that hold the separator",
    )
    return rows[~blank.all(axis=1)].iloc[:, : len(names)].set_axis(names, axis=1), mark


def refuse(wrong: pd.Series, fault: str) -> None:
    if wrong.any():
        raise ValueError(f"table: row {wrong.idxmax()} {fault}.")


def numbers(cells: pd.DataFrame, usual_mark: str | None) -> pd.DataFrame:
    """As floats. The numbers themselves show the decimal mark: 0,25 does, and 1,250 does not."""
    texts = {
        (row, name): cell.strip().replace("\N{MINUS SIGN}", "-")
        for name, column in cells.items()
        for row, cell in column.items()
        if isinstance(cell, str)
    }
    readings = {text: {mark: _number(text, mark) for mark in _NUMBER} for text in set(texts.values())}
    shown: dict[str, str] = {}
    unclear = None
    for (row, _), text in texts.items():
        valid = {mark: number for mark, number in readings[text].items() if np.isfinite(number)}
        if len(valid) == 1:
            shown.setdefault(next(iter(valid)), f"{text!r} in row {row}")
        elif len(set(valid.values())) > 1 and (usual_mark is None or "," in text):
            unclear = unclear or f"{text!r} in row {row}"
    if len(shown) > 1:
        raise ValueError(f"table has two decimal marks: {' and '.join(shown.values())}. Use one throughout.")
    if unclear and not shown:
        raise ValueError(
            f"table: {unclear} may have decimals or a separator of thousands, and no other number tells "
            "which. Save the numbers with no separator of thousands, in a file that commas separate."
        )
    mark = next(iter(shown), ".")

    def number(cell: Any) -> float:
        if isinstance(cell, str):
            return readings[cell.strip().replace("\N{MINUS SIGN}", "-")][mark]
        return np.nan if cell is None else float(cell) if pd.api.types.is_number(cell) else np.inf

    found = cells.map(number).astype(float)
    for name, wrong in np.isinf(found).items():
        refuse(wrong, f"has {cells[name][wrong.idxmax()]!r} as its {name}, which is not a finite number")
    return found


def iso_dates(texts: pd.Series) -> pd.Series:
    """Dates as a spreadsheet rewrote them, in ISO form again."""
    if texts.str.fullmatch(_ISO_DATE).all():
        return texts
    texts, remedy = texts.str.strip(), "Format the dates as yyyy-mm-dd"
    parts = texts.str.extract(f"^{_NUMERIC_DATE}").dropna().astype(int)
    day_first, month_first = (parts > 12).any()
    if day_first == month_first and (unclear := parts[0] != parts[1]).any():
        refuse(
            unclear,
            f"has the date {texts[unclear.idxmax()]!r}, whose day and month may be either way. {remedy}",
        )
    dates = texts.map(lambda text: _date(text, day_first))
    refuse(
        dates.isna(),
        f"has {texts[dates.isna().idxmax()]!r} for a date, which has no clear year, month and day. {remedy}",
    )
    whole_days = all(date == date.normalize() for date in dates)
    return dates.map(lambda date: (date.date() if whole_days else date).isoformat())


def milliseconds(texts: Sequence[str]) -> Floats | None:
    """Since 1970 on the wall clock, if every text is an ISO date."""
    if not texts or not all(re.fullmatch(_ISO_DATE, text) for text in texts):
        return None
    wall_clock = pd.Series([re.sub(r"(Z|[+-]\d\d:\d\d)$", "", text) for text in texts])
    dates = pd.to_datetime(wall_clock, format="ISO8601", errors="coerce")
    if dates.isna().any():
        return None
    return ((dates - pd.Timestamp(0)) / pd.Timedelta(milliseconds=1)).to_numpy()


def look_like_dates(texts: Sequence[str]) -> bool:
    return bool(texts) and all(
        re.match(_NUMERIC_DATE, text) or re.fullmatch(_SERIAL_DATE, text) or not pd.isna(_date(text, False))
        for text in texts
    )


def each(cells: pd.Series, change: Callable[[Any], Any]) -> pd.Series:
    """As `Series.map`, but it skips empty cells and infers no type."""
    changed = [None if empty else change(cell) for cell, empty in zip(cells, cells.isna(), strict=True)]
    return pd.Series(changed, index=cells.index, dtype=object)


def as_typed(cell: Any) -> Any:
    """A column of whole numbers with one empty cell comes back as floats."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def as_text(cell: Any) -> str:
    return cell.isoformat() if isinstance(cell, pd.Timestamp) else str(as_typed(cell))


def _number(text: str, mark: str) -> float:
    """NaN if it is empty, and infinite if it is no number."""
    if text in _EMPTY:
        return np.nan
    if not (_NUMBER[mark].fullmatch(text) and re.match(r"[-+]?[.,]?\d", text)):
        return np.inf
    return float(re.sub(rf"[^-+\deE{mark}]", "", text).replace(",", "."))


def _date(text: str, day_first: bool) -> Any:
    """pandas would guess a century or a day that is left out, and take a serial number for a date."""
    if not re.search(r"\d{4}", text) or len(re.findall(r"\d+|[^\W\d]+", text)) < 3:
        return pd.NaT
    day_first = day_first and not re.match(r"\d{4}", text)
    return pd.to_datetime(text, format="mixed", dayfirst=day_first, errors="coerce")


def _plain(name: Any) -> str:
    return re.sub(r"[\s-]+", "_", str(name).strip("\ufeff \t\xa0").lower())


def _header_row(lines: Iterable[Sequence[Any]], header: str) -> int | None:
    """Titles, or Excel's `sep=` line, may stand above it."""
    rows = enumerate(islice(lines, MOST_TITLE_ROWS + 1))
    return next((at for at, line in rows if header in map(_plain, line)), None)


def _from_file(path: Path, header: str) -> tuple[list[list[str]], str]:
    """The cells, and their separator: Excel saves with that of its user's country."""
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(
            f'table: {path.name!r} is not UTF-8 text. Save it as "CSV UTF-8", or pass '
            "pandas.read_csv(path, encoding=...) or pandas.read_excel(path)."
        ) from error
    if not text.strip():
        raise ValueError(f"table: {path.name!r} is empty.")

    def lines(separator: str, spaced: bool = False) -> Iterable[list[str]]:
        return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=spaced)

    try:
        separator = next((own for own in ",;\t|" if _header_row(lines(own), header) is not None), ",")
        cells = list(lines(separator))
        # A level's own leading space is kept, unless the header shows that someone typed spaces throughout.
        if all(name.startswith(" ") for name in cells[_header_row(cells, header) or 0][1:]):
            cells = list(lines(separator, spaced=True))
        return cells, separator
    except csv.Error as error:
        raise ValueError(f"table: {path.name!r} is not a CSV file, or has an open quote: {error}.") from error


def _from_other_library(table: Any) -> pd.DataFrame:
    import narwhals

    frame = narwhals.from_native(table, eager_only=True, pass_through=True)
    if not isinstance(frame, narwhals.DataFrame):
        raise TypeError(f"table must be a data frame or the path of a CSV file, not {type(table).__name__}.")
    return pd.DataFrame(frame.to_dict(as_series=False))


def _guarded(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _restored(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell or None
