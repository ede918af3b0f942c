"""
A forked child inherits every lock as it stood, but none of the threads that would release them. The widget
computes on a thread, so at a fork it may hold its own locks, numba's, or that of a module being imported.
"""

import os
import sys
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from importlib import import_module
from inspect import getattr_static
from threading import RLock, local
from typing import Any

_forking = local()


def process_lock() -> Callable[[], AbstractContextManager[Any]]:
    """A re-entrant lock, taken by `with lock():`, that starts free in each process."""
    by_process: dict[int, AbstractContextManager[Any]] = {}
    return lambda: by_process.setdefault(os.getpid(), RLock())


def _before() -> None:
    _forking.held = ExitStack()
    for name, module in sys.modules.copy().items():
        # `getattr` would load a lazy module.
        if getattr(getattr_static(module, "__spec__", None), "_initializing", False):
            import_module(name)  # waits for the thread that began it
    if "numba" in sys.modules:
        _forking.held.enter_context(import_module("numba.core.compiler_lock").global_compiler_lock)


def _after() -> None:
    _forking.held.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before, after_in_parent=_after, after_in_child=_after)
