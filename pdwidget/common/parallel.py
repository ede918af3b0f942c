"""Runs work on threads, or on the joblib backend that the user has chosen. Results keep their order."""

import sys
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, nullcontext, suppress
from contextvars import ContextVar, copy_context
from functools import cache, partial
from importlib import import_module
from threading import Lock, Thread, current_thread
from typing import Any, TypeVar
from uuid import uuid4
from weakref import WeakKeyDictionary

import joblib
from joblib.parallel import LokyBackend, MultiprocessingBackend, SequentialBackend
from threadpoolctl import ThreadpoolController

from pdwidget.common.progress import Cancelled, cancelled_when, checkpoint

Item = TypeVar("Item")
Output = TypeVar("Output")

_on_a_pool: ContextVar[bool] = ContextVar("on_a_pool", default=False)
_reserved: ContextVar[Any] = ContextVar("reserved_backend", default=None)
_configured_jobs: ContextVar[int | None] = ContextVar("configured_jobs", default=None)
_sent: WeakKeyDictionary[Any, Any] = WeakKeyDictionary()
_machine_cores = cache(joblib.cpu_count)
_thread_pools = cache(ThreadpoolController)
SklearnConfig = dict[str, Any] | None
_sklearn_config: ContextVar[SklearnConfig] = ContextVar("sklearn_config", default=None)


def cores(n_jobs: int | None) -> int:
    """`None` follows `joblib.parallel_config`, and is else every core. As in joblib, -2 is all but one."""
    n_jobs = n_jobs or _configured_jobs.get() or -1
    return n_jobs if n_jobs > 0 else max(1, int(_machine_cores()) + 1 + n_jobs)


def on_threads(work: Callable[[Item], Output], items: Sequence[Item], n_jobs: int | None) -> Iterator[Output]:
    """Few results wait at a time, which bounds memory. A call from inside another runs on its thread."""
    threads = 1 if _on_a_pool.get() else min(cores(n_jobs), len(items))
    if threads <= 1:
        for item in items:
            checkpoint()
            yield work(item)
        return

    def task(item: Item) -> Output:
        _on_a_pool.set(True)
        _reserved.set(None)
        with cancelled_when(lambda: pool.closed):
            checkpoint()
            return work(item)

    waiting: deque[Future[Output]] = deque()
    with closing(_Pool(threads)) as pool:
        for item in items:
            waiting.append(pool.submit(partial(copy_context().run, carried(task), item)))
            if len(waiting) > 2 * threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


class _Pool:
    """
    Its threads end whenever no task waits. An executor's would idle until it is shut down, which never
    happens while a notebook keeps the traceback of an interrupt, and with it the suspended generator.
    """

    def __init__(self, size: int) -> None:
        self.closed = False
        self._size, self._lock = size, Lock()
        self._tasks: deque[tuple[Callable[[], Any], Future[Any]]] = deque()
        self._working: set[Thread] = set()
        self._started: list[Thread] = []

    def submit(self, call: Callable[[], Output]) -> Future[Output]:
        future: Future[Output] = Future()
        with self._lock:
            self._tasks.append((call, future))
            if len(self._working) < self._size:
                thread = Thread(target=self._work, name="pdwidget-pool")
                self._working.add(thread)
                thread.start()
                self._started = [*filter(Thread.is_alive, self._started), thread]
        return future

    def close(self) -> None:
        self.closed = True
        for thread in self._started:
            if thread is not current_thread():  # the garbage collector may close it from any thread
                thread.join()

    def _work(self) -> None:
        while True:
            with self._lock:
                if self.closed or not self._tasks:
                    self._working.discard(current_thread())
                    return
                call, future = self._tasks.popleft()
            try:
                future.set_result(call())
            except BaseException as error:  # noqa: BLE001 - raised again where the result is read
                future.set_exception(error)


def together(calls: Sequence[Callable[[], Any]], n_jobs: int | None) -> list[Any]:
    return list(on_threads(lambda call: call(), calls, n_jobs))


def single_threaded() -> AbstractContextManager[Any]:
    """Keep OpenMP to the calling thread, in work that already runs side by side."""
    return _thread_pools().limit(limits=1, user_api="openmp")


def active_backend() -> dict[str, Any]:
    """What this thread's `joblib.parallel_config` has set, of `backend` and `n_jobs`."""
    # Only a backend that the user chose ignores both hints.
    (one, _), (other, n_jobs) = (
        joblib.parallel.get_active_backend(prefer=hint, require=None) for hint in ("threads", "processes")
    )
    chosen = {"backend": one if one is other else None, "n_jobs": n_jobs}
    return {name: value for name, value in chosen.items() if value is not None}


def using(config: dict[str, Any] | None) -> AbstractContextManager[Any]:
    """Enter what `active_backend` gave on another thread, unless its cluster has closed since."""
    client = getattr((config or {}).get("backend"), "client", None)
    if not config or (client is not None and client.status != "running"):
        return nullcontext()
    return joblib.parallel_config(**config)


@contextmanager
def workers_reserved() -> Iterator[None]:
    """
    Follow the user's `joblib.parallel_config`, and keep a backend of other processes for `on_workers`. A
    model's own joblib calls, such as a `ColumnTransformer`'s, stay in this process: they would send the
    model and the rows again each time.
    """
    config = active_backend()
    backend = config.get("backend")
    with ExitStack() as stack:
        if _reserved.get() is None:  # else the configuration is the one made below
            n_jobs = 1 if isinstance(backend, SequentialBackend) else config.get("n_jobs")
            stack.callback(_configured_jobs.reset, _configured_jobs.set(n_jobs))
        if backend is not None and not getattr(backend, "supports_sharedmem", False):
            if type(backend) is MultiprocessingBackend:
                # It forks, which hangs a library that has used OpenMP, and it cannot send a lambda.
                backend = LokyBackend(nesting_level=backend.nesting_level)
            stack.callback(_reserved.reset, _reserved.set(backend))
            stack.enter_context(joblib.parallel_config(backend="threading", n_jobs=1))
        yield


def remote_workers(n_jobs: int | None) -> int:
    """How many workers are reserved outside this process."""
    backend = _reserved.get()
    return 0 if backend is None else max(1, int(backend.effective_n_jobs(cores(n_jobs))))


def on_workers(
    work: Callable[..., Output], shared: Sequence[Any], items: Sequence[Any], n_jobs: int | None
) -> Iterator[Output]:
    """`work(*shared, item)` for each item: on the reserved workers, or else on threads."""
    backend = _reserved.get()
    if backend is None:
        return on_threads(partial(work, *shared), items, n_jobs)
    if (client := getattr(backend, "client", None)) is not None:
        return _on_dask(client, work, shared, items)
    calls = (joblib.delayed(carried(work))(*shared, item) for item in items)
    if not backend.supports_return_generator:
        return iter(joblib.Parallel(cores(n_jobs), backend)(calls))
    run = joblib.Parallel(cores(n_jobs), backend, return_as="generator", pre_dispatch="n_jobs")
    return _quiet_if_left(run(calls))


def _quiet_if_left(results: Generator[Output, None, None]) -> Iterator[Output]:
    """joblib warns of unused tasks when its results are dropped, but not when an exception ends them."""
    try:
        for result in results:  # noqa: UP028 - `yield from` would close them first
            yield result
    finally:
        with suppress(Cancelled):
            results.throw(Cancelled())


def _on_dask(
    client: Any, work: Callable[..., Output], shared: Sequence[Any], items: Sequence[Any]
) -> Iterator[Output]:
    # joblib's own Dask backend would scatter the shared objects again in every call, and a scattered
    # object is lost with its worker. The result of a task is sent once, and the scheduler can rebuild it.
    import cloudpickle
    import dask

    for thing in shared:
        sent_to, handle = _sent.get(thing, (None, None))
        if sent_to is not client or handle.status in ("cancelled", "error"):  # a restart cancels it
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


def sklearn_config() -> SklearnConfig:
    """None until scikit-learn is imported, which is slow, and which some models never need."""
    return sys.modules["sklearn"].get_config() if "sklearn" in sys.modules else None


@contextmanager
def sklearn_configured(config: SklearnConfig) -> Iterator[None]:
    token = _sklearn_config.set(config)
    try:
        with import_module("sklearn").config_context(**config) if config else nullcontext():
            yield
    finally:
        _sklearn_config.reset(token)


def carried(work: Callable[..., Output]) -> Callable[..., Output]:
    """
    `work`, under the scikit-learn configuration that is applied here, wherever it runs. scikit-learn keeps it
    per thread, and a pipeline may depend on it, as on `transform_output="pandas"`.
    """
    return partial(_run_with, _sklearn_config.get(), work)


def _run_with(config: SklearnConfig, work: Callable[..., Output], *arguments: Any) -> Output:
    with sklearn_configured(config):
        return work(*arguments)
