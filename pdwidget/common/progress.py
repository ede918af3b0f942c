"""Lets whoever started a long computation follow it and stop it."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from inspect import currentframe


class Cancelled(BaseException):
    """The result is no longer wanted. Not an `Exception`, so no handler of a model's errors swallows it."""


@dataclass(frozen=True)
class Watcher:
    """Its functions may be called from any thread that works on the computation."""

    is_cancelled: Callable[[], bool] = lambda: False
    on_progress: Callable[[str, int, int], None] = lambda what, done, total: None
    on_warning: Callable[[str], None] | None = None


_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watching(watcher: Watcher) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)


def cancelled_when(condition: Callable[[], bool]) -> AbstractContextManager[None]:
    """Adds one more reason to stop to those of the current watcher."""
    watcher = _watcher.get() or Watcher()
    return watching(replace(watcher, is_cancelled=lambda: condition() or watcher.is_cancelled()))


def warnings_to(on_warning: Callable[[str], None]) -> AbstractContextManager[None]:
    """In place of where the current watcher sends them."""
    return watching(replace(_watcher.get() or Watcher(), on_warning=on_warning))


def counting_towards(whole: int, part: int) -> AbstractContextManager[None]:
    """For the first `part` of some work, whose progress is then reported out of the `whole`."""
    watcher = _watcher.get() or Watcher()

    def on_progress(what: str, done: int, total: int) -> None:
        watcher.on_progress(what, done, whole if total == part else total)

    return watching(replace(watcher, on_progress=on_progress))


def checkpoint() -> None:
    if (watcher := _watcher.get()) and watcher.is_cancelled():
        raise Cancelled


def report_progress(what: str, done: int, total: int) -> None:
    if watcher := _watcher.get():
        watcher.on_progress(what, done, total)
    checkpoint()


def warn(message: str) -> None:
    """Tell the watcher, or else warn at the user's own line."""
    if (watcher := _watcher.get()) and watcher.on_warning:
        watcher.on_warning(message)
        return
    level, frame = 1, currentframe()
    while frame and frame.f_globals.get("__name__", "").startswith("pdwidget."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, UserWarning, stacklevel=level)
