"""Checks on arguments, with errors that name the argument, the cause and the valid choices."""

from collections.abc import Iterable
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any

MOST_LISTED = 12


def listing(items: Iterable[Any]) -> str:
    """The first few items, quoted, and a count of the rest."""
    shown = [repr(item) for item in items]
    rest = len(shown) - MOST_LISTED
    return ", ".join(shown[:MOST_LISTED]) + (f" and {rest} more" if rest > 0 else "")


def not_among(argument: str, value: Any, choices: Iterable[Any]) -> str:
    """The message for a value that is none of the choices, with the nearest one."""
    choices = list(choices)
    by_text = {str(choice).casefold(): choice for choice in choices}
    nearest = get_close_matches(str(value).casefold(), by_text, n=1)
    hint = f" Did you mean {by_text[nearest[0]]!r}?" if nearest else ""
    return f"{argument}: {value!r} is not one of {listing(choices)}.{hint}"


def check_choice(argument: str, value: Any, choices: Iterable[Any]) -> None:
    choices = list(choices)
    if not any(type(value) is type(choice) and value == choice for choice in choices):
        raise ValueError(not_among(argument, value, choices))


def check_count(argument: str, value: Any, least: int, most: int | None = None) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{argument} must be a whole number, not {value!r}.")
    if int(value) < least:
        raise ValueError(f"{argument} must be at least {least}, not {value}.")
    if most is not None and int(value) > most:
        raise ValueError(f"{argument}={value} is past the limit of {most:,}.")


def check_number(argument: str, value: Any) -> None:
    if isinstance(value, bool) or not isinstance(value, Real):
        raise TypeError(f"{argument} must be a number, not {value!r}.")


def missing_extra(library: str, extra: str) -> ImportError:
    return ImportError(
        f'This needs {library}. Install it with: pip install "{library}" (the `{extra}` extra).'
    )
