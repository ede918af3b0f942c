"""
The one cache. An explainer owns it and puts it in force during each call, so that any layer can remember
a result without being handed anything, and all that is remembered shares one budget.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from cachetools import LRUCache

from pdwidget.common.forks import process_lock

T = TypeVar("T")

BUDGET_BYTES = 128 << 20
SMALL_BYTES = 32 << 10  # also what a value that does not tell its size counts for
_LEAST_BYTES = 2048  # for the key, and for what it keeps alive
_ABSENT: Any = object()


def _size(value: Any) -> int:
    return max(_LEAST_BYTES, getattr(value, "nbytes", SMALL_BYTES))


class Cache:
    """The entries that were used longest ago give way. Small ones go to the `parent`, if there is one."""

    def __init__(self, parent: "Cache | None" = None) -> None:
        self._entries: LRUCache[Hashable, Any] = LRUCache(BUDGET_BYTES, _size)
        self._parent, self._lock = parent, process_lock()

    @property
    def nbytes(self) -> int:
        return int(self._entries.currsize)

    def get(self, key: Hashable) -> Any:
        with self._lock():
            value = self._entries.get(key, _ABSENT)
        return self._parent.get(key) if value is _ABSENT and self._parent else value

    def put(self, key: Hashable, value: Any) -> None:
        if self._parent and _size(value) <= SMALL_BYTES:
            self._parent.put(key, value)
        elif _size(value) <= BUDGET_BYTES // 2:
            with self._lock():
                self._entries[key] = value


_in_force: ContextVar[Cache | None] = ContextVar("cache", default=None)


@contextmanager
def caching(cache: Cache) -> Iterator[None]:
    token = _in_force.set(cache)
    try:
        yield
    finally:
        _in_force.reset(token)


def briefly() -> AbstractContextManager[None]:
    """For one of many like tasks, such as a refit's curves: its large entries end with it."""
    return caching(Cache(_in_force.get()))


def is_cached(key: Hashable) -> bool:
    return (_in_force.get() or Cache()).get(key) is not _ABSENT


def cached(key: Hashable, compute: Callable[[], T]) -> T:
    return cached_together([key], lambda _: [compute()])[0]


def cached_together(keys: Sequence[Hashable], compute: Callable[[list[int]], Iterable[T]]) -> list[T]:
    """For values that are quicker to make together. `compute` gets the places of the keys that are new."""
    cache = _in_force.get() or Cache()
    found = [cache.get(key) for key in keys]
    if new := [place for place, value in enumerate(found) if value is _ABSENT]:
        for place, value in zip(new, compute(new), strict=True):
            cache.put(keys[place], value)
            found[place] = value
    return found
