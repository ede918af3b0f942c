"""Computes the scene for the latest state, off the main thread."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from threading import RLock
from time import monotonic

from pdwidget.common.parallel import using
from pdwidget.common.progress import Cancelled, Watcher, watching
from pdwidget.widget.frame import steadied
from pdwidget.widget.runner import Runner
from pdwidget.widget.scenes import Scene
from pdwidget.widget.sources import Source
from pdwidget.widget.view import State

# Seconds. Work that is this young is finished although it is stale, so a dragged slider keeps drawing;
# and its partial results are held back, so bands do not blink.
QUICK = 0.25


@dataclass(frozen=True, eq=False)
class Status:
    """How things stand. It is replaced whole, so another thread never sees it half changed."""

    wanted: State
    settled: State | None = None  # the last state to reach its scene, an error or a stop
    scene: Scene | None = None  # the last good one
    partial: Scene | None = None
    started: float = 0
    progress: tuple[str, int, int] | None = None
    warnings: tuple[str, ...] = ()
    error: Exception | None = None
    stopped: bool = False

    @property
    def busy(self) -> bool:
        return self.settled is not self.wanted

    @property
    def shown(self) -> Scene | None:
        is_due = self.scene is None or monotonic() - self.started >= QUICK
        return self.partial if self.partial and is_due else self.scene


class Worker:
    """`on_change(delay)` says that `status` changed, and how many seconds the news can wait."""

    def __init__(self, source: Source, state: State, on_change: Callable[[float], None]) -> None:
        self.source, self._on_change = source, on_change
        self.status = Status(state)
        self._runner, self._lock = Runner("worker"), RLock()

    def request(self, state: State) -> None:
        with self._lock:
            self.status = replace(self.status, wanted=state, stopped=False)
            self._runner.submit(lambda: self._compute(state))
        self._on_change(QUICK / 2)

    def stop(self) -> None:
        with self._lock:
            if self.status.busy:
                self.status = replace(self.status, stopped=True)
        self._on_change(0)

    def scene(self) -> Scene:
        """Waits for the latest state's scene, or raises its error."""
        while True:
            if self._runner.closed:
                raise ValueError("This widget is closed.")
            if self.status.stopped:
                self.request(replace(self.status.wanted))
            try:
                self._runner.wait()
            except KeyboardInterrupt:
                self.stop()
                raise
            status = self.status
            if status.stopped:
                raise InterruptedError("The computation was cancelled in the widget.")
            if not status.busy:
                if status.error or status.scene is None:
                    raise status.error or AssertionError("a settled state has a scene or an error")
                return status.scene

    def close(self) -> None:
        self._runner.close()

    def _update(self, delay: float, **changes: object) -> None:
        with self._lock:
            self.status = replace(self.status, **changes)  # type: ignore[arg-type]
        self._on_change(delay)

    def _compute(self, state: State) -> None:
        started, warnings = monotonic(), dict[str, None]()

        def is_cancelled() -> bool:
            is_stale = self.status.wanted is not state and monotonic() - started > QUICK
            return is_stale or self.status.stopped or self._runner.closed

        def on_partial(scene: Scene) -> None:
            delay = max(started + QUICK - monotonic(), 0) if self.status.scene else 0
            self._update(delay, partial=steadied(scene, self.status.scene, state))

        watcher = Watcher(
            is_cancelled, lambda *progress: self._update(QUICK, progress=progress), warnings.setdefault
        )
        self._update(QUICK, started=started, scene=self.status.shown, partial=None, progress=None, error=None)
        try:
            with watching(watcher), using(state.backend):
                scene = steadied(self.source.scene(state, on_partial), self.status.scene, state)
        except Cancelled:
            self._update(0, settled=state, scene=self.status.partial or self.status.scene, partial=None)
        except Exception as error:  # noqa: BLE001 - a model may raise anything, and the user must hear of it
            self._update(0, settled=state, error=error, scene=self.status.shown, partial=None)
        else:
            self._update(0, settled=state, scene=scene, partial=None, warnings=tuple(warnings))
