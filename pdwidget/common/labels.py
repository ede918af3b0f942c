"""The labels of a table's rows."""

from collections.abc import Iterable, Iterator, Sequence


def without_repeats(rows: Iterable[Sequence[str]]) -> Iterator[list[str]]:
    """With blanks for the leading labels that only repeat the row above. The last one always stays."""
    above: Sequence[str] = ()
    for row in rows:
        same = sum(row[: at + 1] == above[: at + 1] for at in range(len(row) - 1))
        yield [""] * same + list(row[same:])
        above = row
