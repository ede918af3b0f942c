"""
scikit-learn keeps its configuration per thread, and a pipeline may depend on it, as on
`transform_output="pandas"`. This takes the user's to each thread and worker that calls the model.
"""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from functools import partial
from importlib import import_module
from typing import Any, TypeVar

T = TypeVar("T")
Config = dict[str, Any] | None

_in_force: ContextVar[Config] = ContextVar("sklearn_config", default=None)


def current() -> Config:
    """None until scikit-learn is imported, which is slow, and which some models never need."""
    return sys.modules["sklearn"].get_config() if "sklearn" in sys.modules else None


@contextmanager
def applied(config: Config) -> Iterator[None]:
    token = _in_force.set(config)
    try:
        with import_module("sklearn").config_context(**config) if config else nullcontext():
            yield
    finally:
        _in_force.reset(token)


def carried(work: Callable[..., T]) -> Callable[..., T]:
    """`work`, under the configuration that is applied here, wherever it runs."""
    return partial(_run, _in_force.get(), work)


def _run(config: Config, work: Callable[..., T], *arguments: Any) -> T:
    with applied(config):
        return work(*arguments)
