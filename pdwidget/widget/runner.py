"""A background thread on which only the newest job matters."""

import os
from collections.abc import Callable
from threading import Condition, Thread, current_thread
from time import monotonic
from weakref import WeakSet

_runners: WeakSet["Runner"] = WeakSet()


class Runner:
    """Runs one job at a time. A new job replaces one that is waiting. Its thread ends when it has no work."""

    _waiting: tuple[Callable[[], None], float] | None  # a job, and when it is due
    _thread: Thread | None

    def __init__(self, name: str) -> None:
        self.name, self.closed = f"pdwidget-{name}", False
        self._reset()
        _runners.add(self)

    @property
    def busy(self) -> bool:
        # Not a flag, which an interrupt could leave set before the thread has started.
        return (thread := self._thread) is not None and thread.is_alive()

    def submit(self, job: Callable[[], None], delay: float = 0, *, postpone: bool = True) -> None:
        """Without `postpone`, the job starts no later than the one it replaces would have."""
        with self._changed:
            if self.closed:
                return
            due = monotonic() + delay
            self._waiting = (job, min(due, self._waiting[1]) if self._waiting and not postpone else due)
            self._changed.notify_all()
            self._start()

    def wait(self) -> None:
        """Until no job is running or waiting."""
        with self._changed:
            while self.busy and self._thread is not current_thread():
                # With no timeout, Windows would not deliver an interrupt.
                self._changed.wait(0.2)

    def close(self) -> None:
        with self._changed:
            self.closed, self._waiting = True, None
            self._changed.notify_all()

    def _reset(self) -> None:
        self._changed, self._waiting, self._thread = Condition(), None, None

    def _start(self) -> None:
        if self._waiting and not self.busy:
            self._thread = Thread(target=self._work, name=self.name, daemon=True)
            self._thread.start()

    def _work(self) -> None:
        try:
            while job := self._next():
                job()
        finally:
            with self._changed:
                if self._thread is current_thread():
                    self._thread = None
                    self._start()
                self._changed.notify_all()

    def _next(self) -> Callable[[], None] | None:
        with self._changed:
            if self._thread is not current_thread():
                return None
            while self._waiting and (delay := self._waiting[1] - monotonic()) > 0:
                self._changed.wait(delay)
            waiting, self._waiting = self._waiting, None
            return waiting[0] if waiting else None


def _forget_threads() -> None:
    """A forked child has none of its parent's threads, nor anyone to release their locks."""
    for runner in _runners:
        runner._reset()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_threads)
