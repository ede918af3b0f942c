"""
The levels that an XGBoost model was fitted on. It stores their UTF-8 text end to end, with offsets. From
pandas the offsets count characters and the text is cut to as many bytes, so non-ASCII text loses its end.
"""

from itertools import pairwise
from typing import Any

import pandas as pd

from pdwidget.common.errors import listing


def training_levels(stored: Any, cells: pd.Series) -> pd.Index | None:
    """In the order of their codes. None where XGBoost must read the user's own kind of table."""
    present = cells.dropna().unique().tolist()
    if "offsets" not in stored:
        levels = list(stored["values"])
    elif is_from_arrow(stored, cells):
        return None
    else:
        levels = _texts(stored, cells, present)
    if unseen := [level for level in present if level not in levels]:
        raise ValueError(
            f"Column {cells.name!r} of X holds {listing(unseen)}, which the model was not fitted on "
            "and XGBoost may read as other levels. Leave those rows out, or make the values missing."
        )
    return pd.Index(levels)


def is_from_arrow(stored: Any, cells: pd.Series) -> bool:
    """Whether the offsets count bytes, so that no pandas column could match them."""
    text = _bytes(stored)
    if "offsets" not in stored or text.isascii():
        return False
    whole = {text[start:stop] for start, stop in pairwise(stored["offsets"])}
    present = {str(level).encode() for level in cells.dropna().unique()}
    return present <= whole and not all(map(bytes.isascii, present))


def _bytes(stored: Any) -> bytes:
    return bytes(byte % 256 for byte in stored["values"]) if "offsets" in stored else b""


def _texts(stored: Any, cells: pd.Series, present: list[Any]) -> list[Any]:
    text, lengths = _bytes(stored), [stop - start for start, stop in pairwise(stored["offsets"])]
    declared = cells.cat.categories.tolist() if isinstance(cells.dtype, pd.CategoricalDtype) else []
    names = list(map(str, declared))
    if list(map(len, names)) == lengths and "".join(names).encode().startswith(text):
        return declared
    levels: list[str] = []
    for length in lengths:
        level = text.decode(errors="ignore")[:length]
        if len(level) < length:
            others = [own for own in map(str, declared or present) if own not in levels]
            matches = [own for own in others if len(own) == length and own.encode().startswith(text)]
            if len(matches) != 1:
                raise ValueError(
                    "XGBoost stores non-ASCII levels incompletely, so the order of those in column "
                    f"{cells.name!r} cannot be read from the model. Pass X as a pandas frame in which that "
                    "column has the same category dtype as in the fit."
                )
            (level,) = matches
        levels.append(level)
        text = text[len(level.encode()) :]
    return levels
