"""A chart kept apart from its data, so that Altair never copies, checks or counts the rows."""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pdwidget.charts.theme import Chart, Theme, styled, theme_named

if TYPE_CHECKING:
    import altair as alt

Columns = dict[str, Any]  # equally long columns: arrays of numbers, or lists

SPACING = 14

_NOT_IN_XML = re.compile("[\x00-\x1f\ufffe\uffff\ud800-\udfff]")
# Vega looks text up in plain JavaScript objects, where these words are always found, and draws nothing.
_RESERVED = re.compile(
    r"if|constructor|to(Locale)?String|valueOf|hasOwnProperty|isPrototypeOf|propertyIsEnumerable"
    r"|__(proto|(define|lookup)[GS]etter)__"
)


@dataclass(frozen=True, eq=False)
class Plot:
    chart: Any  # refers to its tables by name
    tables: dict[str, Columns]

    def finished(self, theme: str, heading: str | None = None, width: float | None = None) -> Chart:
        """`heading` stands above the whole figure, in lines that fit its `width`."""
        import altair as alt

        look = theme_named(theme)
        chart = styled(self.chart, look)
        if heading is not None:
            check_text("title", heading)
            style: dict[str, Any] = {
                "anchor": "start",
                "fontSize": look.font_size + 3,
                "fontWeight": "bold",
                "offset": 10,
            }
            chart.title = alt.TitleParams(
                title(wrapped(heading, (width or 0.6 * look.width) / 1.3, look)), **style
            )
        chart.datasets = {name: records(table) for name, table in self.tables.items()}
        return chart


def joined(plots: Sequence[Plot], across: bool, spacing: float = SPACING, **properties: Any) -> Plot:
    import altair as alt

    chart = (alt.HConcatChart if across else alt.VConcatChart)(spacing=spacing, **properties)
    # Given to the constructor, every panel would be copied again at each level of nesting.
    chart["hconcat" if across else "vconcat"] = [plot.chart for plot in plots]
    return Plot(chart, {name: table for plot in plots for name, table in plot.tables.items()})


def check_text(argument: str, value: Any) -> None:
    if not isinstance(value, str):
        raise TypeError(f"{argument} must be text, not {value!r}.")


def source(name: str) -> "alt.Chart":
    import altair as alt

    return alt.Chart(alt.NamedData(name))


def records(table: Columns) -> list[dict[str, Any]]:
    columns = [_plain(column) for column in table.values()]
    return [dict(zip(table, row, strict=True)) for row in zip(*columns, strict=True)]


def _plain(column: Any) -> list[Any]:
    """JSON has no NaN."""
    if not isinstance(column, np.ndarray):
        return [_plain(cell) if isinstance(cell, np.ndarray) else cell for cell in column]
    if column.dtype.kind != "f":
        return column.tolist()
    return np.where(np.isfinite(column), column.astype(object), None).tolist()  # type: ignore[call-overload]


def stacked(tables: Sequence[Columns]) -> Columns:
    """The rows of tables that have the same columns."""
    if len(tables) == 1:
        return tables[0]
    return {
        name: np.concatenate([table[name] for table in tables])
        if isinstance(column, np.ndarray)
        else [cell for table in tables for cell in table[name]]
        for name, column in tables[0].items()
    }


def drawable(text: str) -> str:
    """A control character would make an SVG file unreadable."""
    return f"{text}\xa0" if _RESERVED.fullmatch(text) else _NOT_IN_XML.sub(" ", text)


def distinct(texts: Sequence[str]) -> list[str]:
    """
    Drawable names that a scale can tell apart.

    Names that differ only in their spaces are quoted. Equal ones get trailing spaces that no reader sees.
    """
    read_as = {text: tuple(drawable(text).split()) for text in texts}
    alike = Counter(read_as.values())
    names: dict[str, None] = {}
    for text in texts:
        name = drawable(text) if alike[read_as[text]] == 1 else repr(text).replace(" ", "\xa0")
        while name in names:
            name += "\xa0"
        names[name] = None
    return list(names)


def without_repeats(rows: Iterable[Sequence[str]]) -> Iterator[list[str]]:
    """With blanks for the leading labels that only repeat the row above. The last one always stays."""
    above: Sequence[str] = ()
    for row in rows:
        same = sum(row[: at + 1] == above[: at + 1] for at in range(len(row) - 1))
        yield [""] * same + list(row[same:])
        above = row


def wrapped(text: str, width: float, theme: Theme) -> tuple[str, ...]:
    """A title in lines of about equal length that fit `width`."""
    text = drawable(text)
    letters = max(int(len(text) * width / max(theme.text_width(text), 1)), 8)
    if len(text) <= letters:
        return (text,)
    # A unit or a remark in brackets stays on one line, if it fits on one.
    text = re.sub(rf"\([^()]{{1,{letters - 2}}}\)", lambda remark: remark[0].replace(" ", "\0"), text)
    lines = len(textwrap.wrap(text, letters))
    fits = (
        size for size in range(len(text) // lines, letters + 1) if len(textwrap.wrap(text, size)) <= lines
    )
    longest_word = min(max(map(len, text.split()), default=0), letters)
    broken = textwrap.wrap(text, max(next(fits), longest_word), max_lines=4, placeholder="…")
    return tuple(line.replace("\0", " ") for line in broken)


def title(lines: Sequence[str]) -> Any:
    return lines[0] if len(lines) == 1 else list(lines)


def y_title(label: str, height: float, theme: Theme) -> "alt.TitleParams":
    """One title beside all the rows of a grid."""
    import altair as alt

    return alt.TitleParams(title(wrapped(label, height, theme)), orient="left", anchor="middle", offset=6)
