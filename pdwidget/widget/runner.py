"""A background thread on which only the newest job matters."""

from collections.abc import Callable
from threading import Condition, Thread, current_thread
from time import monotonic


class Runner:
    """Runs one job at a time. A new job replaces one that is waiting. Its thread ends when it has no work."""

    def __init__(self, name: str) -> None:
        self.name = f"pdwidget-{name}"
        self._changed = Condition()
        self._waiting: tuple[Callable[[], None], float] | None = None
        self._thread: Thread | None = None
        self.closed = False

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
            while self._thread not in (None, current_thread()):
                # With no timeout, Windows would not deliver an interrupt.
                self._changed.wait(0.2)

    def close(self) -> None:
        with self._changed:
            self.closed, self._waiting = True, None
            self._changed.notify_all()

    def _start(self) -> None:
        if self._thread is None and self._waiting:
            self._thread = Thread(target=self._work, name=self.name, daemon=True)
            self._thread.start()

    def _work(self) -> None:
        try:
            while job := self._next():
                job()
        finally:
            with self._changed:
                self._thread = None
                self._start()
                self._changed.notify_all()

    def _next(self) -> Callable[[], None] | None:
        with self._changed:
            while self._waiting and (delay := self._waiting[1] - monotonic()) > 0:
                self._changed.wait(delay)
            waiting, self._waiting = self._waiting, None
            return waiting[0] if waiting else None
