"""Tables on their way to a spreadsheet, where no text may become a formula, and back."""

import io
import re
from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

# A negative number is no formula.
# Text that already starts with apostrophes gets one more, so that removing one always restores it.
_FORMULA = re.compile(r"(?!-\d+(\.\d+)?\Z)'*(\s*[=+\-@]|[\t\r\n])")


def to_csv(table: pd.DataFrame) -> bytes:
    safe = table.copy()
    for name, kind in table.dtypes.items():
        if not pd.api.types.is_numeric_dtype(kind):
            safe[name] = each(table[name], _guarded)
    # Without the byte order mark, Excel reads other scripts as Latin-1.
    return safe.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig")


def read(table: Any) -> pd.DataFrame:
    """Plain headers, `None` in empty cells, no empty rows, and the row numbers that a spreadsheet shows."""
    if isinstance(table, str | PathLike):
        table = _from_file(Path(table).expanduser())
    elif not isinstance(table, pd.DataFrame):
        table = _from_other_library(table)
    columns = [each(column, _restored) for _, column in table.reset_index(drop=True).items()]
    rows = pd.DataFrame(dict(enumerate(columns)))
    rows.columns = [str(name).strip("\ufeff \t\xa0").lower() for name in table.columns]
    rows.index += 2
    blank = rows.map(lambda cell: cell is None or (isinstance(cell, str) and not cell.strip()))
    return rows[~blank.all(axis=1)]


def each(cells: pd.Series, change: Callable[[Any], Any]) -> pd.Series:
    """As `Series.map`, but it skips empty cells and infers no type."""
    changed = [None if empty else change(cell) for cell, empty in zip(cells, cells.isna(), strict=True)]
    return pd.Series(changed, index=cells.index, dtype=object)


def as_typed(cell: Any) -> Any:
    """A column of whole numbers with one empty cell comes back as floats."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() else cell


def as_text(cell: Any) -> str:
    return cell.isoformat() if isinstance(cell, pd.Timestamp) else str(as_typed(cell))


def _from_file(path: Path) -> pd.DataFrame:
    """Excel saves with the separator of its user's country."""
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise ValueError(
            f'table: {path.name!r} is not UTF-8 text. Save it as "CSV UTF-8", or pass '
            "pandas.read_csv(path, encoding=...) or pandas.read_excel(path)."
        ) from error
    if not text.strip():
        raise ValueError(f"table: {path.name!r} is empty.")
    separator = max(",;\t", key=text.partition("\n")[0].count)
    options = {"dtype": object, "keep_default_na": False, "skip_blank_lines": False}
    return pd.read_csv(io.StringIO(text), sep=separator, **options)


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
