"""A formatted table. Its cells are text, and stay text in every format."""

import html
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import pandas as pd

from pdwidget.charts.plot import without_repeats
from pdwidget.common.errors import listing
from pdwidget.results.spreadsheet import to_csv

FORMATS = {".csv": "CSV", ".md": "Markdown", ".tex": "LaTeX", ".html": "HTML"}

_CONTROLS = re.compile("[\x00-\x1f\x7f\x85\u2028\u2029]")
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~^$@{}]|:(?=\S)|(?<=www)\.")
# No package is needed for any of these. A row that began with [ or * would be read as part of the \\ above.
_LATEX = str.maketrans(
    {letter: rf"\{letter}" for letter in "&%$#_{}"}
    | {letter: f"{{{letter}}}" for letter in "[]*"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "`": r"\textasciigrave{}", '"': r"\texttt{\char34}"}
    | {"\N{MINUS SIGN}": "$-$", "\N{EN DASH}": "--", "≤": r"$\leq$", "≥": r"$\geq$", "∞": r"$\infty$"}
)

_PAGE = """<!doctype html>
<html lang="en">
<head><meta charset="utf-8"><title>Table</title></head>
<body>
{table}
</body>
</html>
"""


@dataclass(frozen=True, eq=False, repr=False)
class FormattedTable:
    """The first `labels` columns name a row, and the others hold its numbers."""

    cells: pd.DataFrame
    labels: int
    caption: str

    def to_frame(self) -> pd.DataFrame:
        """The cells, with every label filled in."""
        return self.cells.copy()

    def to_markdown(self) -> str:
        """A pipe table, with the caption as a paragraph under it."""
        rows = list(self._rows(_markdown))
        widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
        rule = ["-" * (size - 1) + "-:"[at >= self.labels] for at, size in enumerate(widths)]
        lines = [f"| {' | '.join(self._padded(row, widths))} |" for row in (rows[0], rule, *rows[1:])]
        return "\n".join([*lines, "", _markdown(self.caption), ""])

    def to_latex(self) -> str:
        """A `table` environment that needs no package."""
        heading, *rows = (" & ".join(row) + r" \\" for row in self._rows(_latex))
        columns = "l" * self.labels + "r" * (self.cells.shape[1] - self.labels)
        lines = [r"\begin{table}", r"\centering", rf"\caption{{{_latex(self.caption)}}}"]
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\hline", heading, r"\hline", *rows, r"\hline"]
        return "\n".join([*lines, r"\end{tabular}", r"\end{table}", ""])

    def to_html(self) -> str:
        """A `table` element. Its styles are inline, so that they survive a paste into a word processor."""

        def line(row: list[str], tag: str, more: str = "") -> str:
            sides = ("left" if at < self.labels else "right" for at in range(len(row)))
            cells = (
                f'<{tag} style="text-align: {side}; padding: 0.2em 0.7em{more}">{cell}</{tag}>'
                for side, cell in zip(sides, row, strict=True)
            )
            return f"<tr>{''.join(cells)}</tr>"

        heading, *rows = self._rows(html.escape)
        # A notebook would typeset the text between two dollar signs, but for these classes.
        lines = [
            '<table class="tex2jax_ignore mathjax_ignore" '
            'style="border-collapse: collapse; border-top: 1px solid; border-bottom: 1px solid">',
            '<caption style="caption-side: bottom; text-align: left; padding-top: 0.5em">'
            f"{html.escape(_one_line(self.caption))}</caption>",
            f"<thead>{line(heading, 'th', '; border-bottom: 1px solid')}</thead>",
        ]
        return "\n".join([*lines, "<tbody>", *(line(row, "td") for row in rows), "</tbody>", "</table>"])

    def save(self, path: str | PathLike[str]) -> None:
        """Write a .csv, .md, .tex or .html file."""
        path = Path(path).expanduser()
        if path.suffix.lower() not in FORMATS:
            raise ValueError(f"path: {path.name!r} must end in one of {listing(FORMATS)}.")
        path.write_bytes(self._contents(path.suffix.lower()))

    def _contents(self, ending: str) -> bytes:
        if ending == ".csv":
            return to_csv(self.cells)
        if ending == ".html":
            return _PAGE.format(table=self.to_html()).encode()
        return (self.to_markdown() if ending == ".md" else self.to_latex()).encode()

    def __repr__(self) -> str:
        rows = list(self._rows(str))
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(self._padded(row, widths)) for row in rows)

    def _repr_html_(self) -> str:
        return self.to_html()

    def _rows(self, escape: Callable[[str], str]) -> Iterator[list[str]]:
        """The heading first."""
        rows = self.cells.to_numpy().tolist()
        labels = without_repeats(row[: self.labels] for row in rows)
        body = ([*own, *row[self.labels :]] for own, row in zip(labels, rows, strict=True))
        return ([escape(_one_line(cell)) for cell in row] for row in (self.cells.columns, *body))

    def _padded(self, row: list[str], widths: list[int]) -> list[str]:
        return [
            cell.ljust(widths[at]) if at < self.labels else cell.rjust(widths[at])
            for at, cell in enumerate(row)
        ]


def _one_line(text: str) -> str:
    return _CONTROLS.sub(" ", text)


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", _one_line(text))


def _latex(text: str) -> str:
    """TeX would join two hyphens, commas or apostrophes into one sign."""
    parts = re.split(r"(?<=-)(?=-)|(?<=,)(?=,)|(?<=')(?=')", _one_line(text))
    return "{}".join(part.translate(_LATEX) for part in parts)
