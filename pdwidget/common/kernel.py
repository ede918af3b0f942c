"""The one way to declare a compiled loop. numba is slow to import, so import this only where one is used."""

from collections.abc import Callable
from typing import Any

from pdwidget.common.lazy import collector_paused

with collector_paused():
    from numba import njit
    from numba.core.compiler_lock import global_compiler_lock
    from numba.core.registry import cpu_target

    # The rest of numba's imports, which it would leave until a kernel is first called.
    with global_compiler_lock:
        cpu_target.target_context.refresh()


def kernel(function: Callable[..., Any]) -> Any:
    """Compiled on first use, and free of the GIL. The machine code is kept on disk where that is possible."""
    options = {"nogil": True, "error_model": "numpy"}
    try:
        return njit(cache=True, **options)(function)
    except RuntimeError:  # neither the install nor the home folder can be written
        return njit(**options)(function)
