"""CSV in which no text can become a formula."""

import re
from typing import Any

import pandas as pd

# Text that already starts with apostrophes gets one more, so that removing one always restores it.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r\n])")


def to_csv(table: pd.DataFrame) -> bytes:
    text = [name for name, kind in table.dtypes.items() if not pd.api.types.is_numeric_dtype(kind)]
    safe = table.copy()
    for name in text:
        safe[name] = table[name].astype(object).map(guarded)
    # Without the byte order mark, Excel reads other scripts as Latin-1.
    return safe.to_csv(index=False, lineterminator="\r\n").encode("utf-8-sig")


def guarded(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def unguarded(cell: Any) -> Any:
    return cell[1:] if isinstance(cell, str) and cell.startswith("'") and _FORMULA.match(cell) else cell
