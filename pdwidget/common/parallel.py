"""Runs work on threads, or on the joblib backend that the user has chosen. Results keep their order."""

from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from contextvars import ContextVar, copy_context
from functools import cache
from typing import Any, TypeVar
from uuid import uuid4
from weakref import WeakKeyDictionary

import joblib
from threadpoolctl import ThreadpoolController

from pdwidget.common.progress import Cancelled, checkpoint
from pdwidget.common.sklearn_config import carried

Item = TypeVar("Item")
Result = TypeVar("Result")

_on_a_pool: ContextVar[bool] = ContextVar("on_a_pool", default=False)
_reserved: ContextVar[Any] = ContextVar("reserved_backend", default=None)
_sent: WeakKeyDictionary[Any, tuple[Any, Any]] = WeakKeyDictionary()
_machine_cores = cache(joblib.cpu_count)
_thread_pools = cache(ThreadpoolController)


def cores(n_jobs: int | None) -> int:
    """`None` is every core; -1 too, and -2 all but one, as in joblib."""
    if n_jobs is None:
        return int(_machine_cores())
    return n_jobs if n_jobs > 0 else max(1, _machine_cores() + 1 + n_jobs)


def on_threads(work: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None) -> Iterator[Result]:
    """Few results wait at a time, which bounds memory. A call from inside another runs on its thread."""
    threads = 1 if _on_a_pool.get() else min(cores(n_jobs), len(items))
    if threads <= 1:
        for item in items:
            checkpoint()
            yield work(item)
        return

    def task(item: Item) -> Result:
        _on_a_pool.set(True)
        _reserved.set(None)
        checkpoint()
        return work(item)

    pool = ThreadPoolExecutor(threads, thread_name_prefix="pdwidget-pool")
    waiting: deque[Future[Result]] = deque()
    try:
        for item in items:
            waiting.append(pool.submit(copy_context().run, carried(task), item))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def together(calls: Sequence[Callable[[], Any]], n_jobs: int | None) -> list[Any]:
    return list(on_threads(lambda call: call(), calls, n_jobs))


def single_threaded() -> AbstractContextManager[Any]:
    """Keep OpenMP to the calling thread, in work that already runs side by side."""
    return _thread_pools().limit(limits=1, user_api="openmp")


def active_backend() -> Any:
    """The backend of this thread's `joblib.parallel_config`, or None."""
    # Only a backend that the user chose ignores both hints.
    one, other = (joblib.parallel.get_active_backend(prefer=hint)[0] for hint in ("threads", "processes"))
    return one if one is other else None


def using(backend: Any) -> AbstractContextManager[Any]:
    """Enter a backend that was active on another thread, unless its cluster has closed since."""
    client = getattr(backend, "client", None)
    if backend is None or (client is not None and client.status != "running"):
        return nullcontext()
    return joblib.parallel_config(backend=backend)


@contextmanager
def workers_reserved() -> Iterator[None]:
    """
    Keep a backend of other processes for `on_workers`. A model's own joblib calls, such as a
    `ColumnTransformer`'s, stay in this one: they would send the model and the rows again each time.
    """
    backend = active_backend()
    if backend is None or getattr(backend, "supports_sharedmem", False):
        yield
        return
    token = _reserved.set(backend)
    try:
        with joblib.parallel_config(backend="threading", n_jobs=1):
            yield
    finally:
        _reserved.reset(token)


def remote_workers(n_jobs: int | None) -> int:
    """How many workers are reserved outside this process."""
    backend = _reserved.get()
    return 0 if backend is None else max(1, int(backend.effective_n_jobs(cores(n_jobs))))


def on_workers(
    work: Callable[..., Result], shared: Sequence[Any], items: Sequence[Any], n_jobs: int | None
) -> Iterator[Result]:
    """`work(*shared, item)` for each item, through joblib: on the reserved workers, or else on threads."""
    backend = _reserved.get()
    if (client := getattr(backend, "client", None)) is not None:
        return _on_dask(client, work, shared, items)
    run = joblib.Parallel(
        cores(n_jobs), backend, prefer="threads", return_as="generator", pre_dispatch="n_jobs"
    )
    task = joblib.delayed(carried(work))
    return _quiet_if_left(run(task(*shared, item) for item in items))


def _quiet_if_left(results: Generator[Result, None, None]) -> Iterator[Result]:
    """joblib warns of unused tasks when its results are dropped, but not when an exception ends them."""
    try:
        for result in results:  # noqa: UP028 - `yield from` would close them first
            yield result
    finally:
        with suppress(Cancelled):
            results.throw(Cancelled())


def _on_dask(
    client: Any, work: Callable[..., Result], shared: Sequence[Any], items: Sequence[Any]
) -> Iterator[Result]:
    # joblib's own Dask backend would scatter the shared objects again in every call, and a scattered
    # object is lost with its worker. The result of a task is sent once, and the scheduler can rebuild it.
    import cloudpickle
    import dask

    for thing in shared:
        if _sent.get(thing, (None,))[0] is not client:
            with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 PB"}):
                _sent[thing] = client, client.submit(cloudpickle.loads, cloudpickle.dumps(thing), pure=False)
    handles = [_sent[thing][1] for thing in shared]
    futures = deque(
        client.submit(carried(work), *handles, item, key=f"{work.__name__}-{uuid4().hex}") for item in items
    )
    try:
        while futures:
            try:
                result = futures[0].result(timeout=0.2)
            except TimeoutError:
                if futures[0].status == "error":
                    raise
                checkpoint()
            else:
                futures.popleft()
                yield result
    finally:
        client.cancel(list(futures))
