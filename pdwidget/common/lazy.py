"""What is computed or imported on first use."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property
from typing import Any, TypeVar

T = TypeVar("T")


class lazy(cached_property[T]):
    """Python 3.11 holds one lock for every instance of a class, so threads would call a model in turn."""

    def __init__(self, function: Callable[[Any], T]) -> None:
        super().__init__(function)
        self.lock = nullcontext()


@contextmanager
def collector_paused() -> Iterator[None]:
    """Imports leave little garbage, but set off full collections that take as long as they do themselves."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():
            # This moves the new objects to the oldest generation at once, where two scans would have.
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()
