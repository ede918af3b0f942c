"""Computes the view for the latest request, off the main thread, for as long as someone wants it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from time import monotonic

from pdwidget.common.forks import process_lock
from pdwidget.common.parallel import using
from pdwidget.common.progress import Cancelled, Watcher, checkpoint, watching
from pdwidget.widget import views
from pdwidget.widget.request import Request
from pdwidget.widget.runner import Runner
from pdwidget.widget.views.base import View

# Seconds. Work that is this young is finished although it is stale, so a dragged slider keeps drawing;
# and its partial results are held back, so bands do not blink.
QUICK = 0.25
REST = 0.15  # seconds that a dragged slider must stand still before the panels out of view follow it
LONGEST_SENTENCE = 500


def error_message(error: Exception) -> str:
    """Our own errors already say what is wrong. A model's may be anything."""
    text = " ".join(str(error).split())
    text = text if type(error) in (ValueError, TypeError) and text else f"{type(error).__name__}: {text}"
    return text if len(text) <= LONGEST_SENTENCE else text[:LONGEST_SENTENCE] + "…"


@dataclass(frozen=True, eq=False)
class Status:
    """How the work stands. It is replaced whole, so another thread never sees it half changed."""

    wanted: Request
    settled: Request | None = None  # the last request to reach its view, an error or a stop
    view: View | None = None  # the last good one
    partial: View | None = None
    # For the screen alone, since these may be drafts. The next one takes over when it is due.
    screen: View | None = None
    next: tuple[View, float] | None = None
    progress: tuple[str, int, int] | None = None
    warnings: tuple[str, ...] = ()
    error: Exception | None = None
    stopped: bool = False

    @property
    def busy(self) -> bool:
        return self.settled is not self.wanted

    @property
    def shown(self) -> View | None:
        return self.next[0] if self.next and monotonic() >= self.next[1] else self.screen


class Worker:
    """
    Works while the widget has a view, or a caller waits in `view()`.

    `on_change(delay)` says that `status` changed, and how many seconds the news can wait. `on_request()` is
    called on the thread that asked for new work.
    """

    def __init__(
        self, request: Request, on_change: Callable[[float], None], on_request: Callable[[], None]
    ) -> None:
        self._on_change, self._on_request = on_change, on_request
        self.status, self.is_viewed = Status(request), False
        self._runner, self._lock = Runner("worker"), process_lock()
        self._callers: set[object] = set()
        self._was_interrupted = False
        self._patched: Request | None = None

    def request(self, request: Request) -> None:
        self._restart(wanted=request)

    def resume(self) -> None:
        self._restart(settled=None)

    def set_viewed(self, is_viewed: bool) -> None:
        was_viewed, self.is_viewed = self.is_viewed, is_viewed
        if is_viewed and not was_viewed:
            self._runner.submit(self._compute)

    def stop(self) -> None:
        with self._lock():
            self._update(0, stopped=self.status.stopped or self.status.busy)
        self._runner.submit(self._compute)

    def view(self) -> View:
        """Waits for the latest request's view, or raises its error. After Cancel it is the view so far."""
        caller = object()
        try:
            self._callers.add(caller)
            if self._was_interrupted and self.status.stopped:
                self.resume()
            while (status := self.status).busy and not self._runner.closed:
                self._runner.submit(self._compute)
                self._runner.wait()
        except KeyboardInterrupt:
            self._was_interrupted = not self.status.stopped
            self.stop()
            self._on_request()
            raise
        finally:
            self._callers.discard(caller)
        if self._runner.closed:
            raise ValueError("This widget is closed.")
        if status.error:
            raise status.error
        if status.view is None:
            raise ValueError("The work was cancelled before any exact result. Press Resume in the widget.")
        return status.view

    def close(self) -> None:
        self._runner.close()

    def _restart(self, **changes: Request | None) -> None:
        self._was_interrupted = False
        self._update(QUICK / 2, stopped=False, **changes)
        if self._is_wanted():
            self._runner.submit(self._compute)
        self._on_request()

    def _is_wanted(self) -> bool:
        return (self.is_viewed or bool(self._callers)) and not self._runner.closed

    def _update(self, delay: float, **changes: object) -> None:
        with self._lock():
            self.status = replace(self.status, **changes)  # type: ignore[arg-type]
        self._on_change(delay)

    def _compute(self) -> None:
        status, started, warnings = self.status, monotonic(), dict[str, None]()
        request = status.wanted
        if not status.busy:
            return

        def is_cancelled() -> bool:
            is_stale = self.status.wanted is not request and monotonic() - started > QUICK
            return is_stale or self.status.stopped or not self._is_wanted()

        def on_partial(view: View) -> None:
            screen = self.status.shown
            due = started + QUICK if screen and not screen.provisional else 0
            partial = (view.exact or self.status.partial) if view.is_draft else view
            self._update(max(due - monotonic(), 0), partial=partial, screen=screen, next=(view, due))

        watcher = Watcher(
            is_cancelled, lambda *progress: self._update(QUICK, progress=progress), warnings.setdefault
        )
        self._update(QUICK, progress=None, error=None)
        try:
            with watching(watcher), using(request.backend):
                checkpoint()
                if self._patched is not request and (
                    patch := views.patch(request, status.view, status.shown, on_partial)
                ):
                    self._patched = request
                    self._update(0, screen=patch, next=None)
                    self._runner.submit(self._compute, REST, postpone=False)
                    return
                view = views.compute(request, status.view, on_partial)
        except Cancelled:
            with self._lock():
                now = self.status
                kept, settled = now.partial or now.view, now.wanted if now.stopped else None
                screen = kept if now.stopped and kept else now.next[0] if now.next else now.screen
                self._update(0, settled=settled, view=kept, partial=None, screen=screen, next=None)
        except Exception as error:  # noqa: BLE001 - a model may raise anything, and the user must hear of it
            now = self.status
            is_seen = now.next and now.shown is now.next[0]
            self._settle(request, (now.partial if is_seen else None) or now.view, error=error)
        else:
            self._settle(request, view, warnings=tuple(warnings))

    def _settle(self, request: Request, view: View | None, **changes: object) -> None:
        with self._lock():
            # Work that ended before it met a Cancel is whole.
            stopped = self.status.stopped and self.status.wanted is not request
            changes |= {"view": view, "screen": view or self.status.shown, "partial": None, "next": None}
            self._update(0, settled=request, stopped=stopped, **changes)
