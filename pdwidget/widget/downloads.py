"""The files that the Export menu asks for, made in turn on a thread."""

import re
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from pdwidget.common.parallel import using
from pdwidget.common.progress import Cancelled, Watcher, watching
from pdwidget.results.base import contents
from pdwidget.widget.request import Request
from pdwidget.widget.runner import Runner
from pdwidget.widget.views.base import REPORT, TABLE_FORMATS, View
from pdwidget.widget.worker import Worker, error_message

LONGEST_NAME = 80


class Downloads:
    """`ready` holds each finished file, by its ticket, as a message and its buffers."""

    def __init__(self, worker: Worker, on_ready: Callable[[], None]) -> None:
        self.ready: dict[str, tuple[dict[str, Any], list[bytes]]] = {}
        self._worker, self._on_ready, self._runner = worker, on_ready, Runner("export")
        self._orders: deque[tuple[dict[str, Any], Request, View | None, float]] = deque()

    def order(self, order: dict[str, Any], width: float) -> None:
        """An `Order` of js/src/transport.ts. It is of the view as it is now, whatever is changed later."""
        status = self._worker.status
        self._orders.append(
            (order, status.wanted, None if status.busy or status.error else status.view, width)
        )
        self._runner.submit(self._make)

    def close(self) -> None:
        self._runner.close()

    def _make(self) -> None:
        while self._orders and not self._runner.closed:
            order, request, view, width = self._orders.popleft()
            reply, is_report = {"type": "file", "ticket": order["ticket"]}, order["ending"] == REPORT
            try:
                name, content = self._report(request) if is_report else self._of_view(order, view, width)
                self.ready[order["ticket"]] = reply | {"name": name + order["ending"]}, [content]
            except Cancelled:
                return
            except Exception as error:  # noqa: BLE001 - on this thread, nobody else would see it
                self.ready[order["ticket"]] = reply | {"error": error_message(error)}, []
            self._on_ready()

    def _of_view(self, order: dict[str, Any], view: View | None, width: float) -> tuple[str, bytes]:
        view, ending = replace(view or self._worker.view(), screen_width=width), order["ending"]
        if ending in TABLE_FORMATS:
            return file_name(view), view.table()._contents(Path(ending).suffix)
        size = order["width"], order["resolution"]
        return file_name(view), contents(view, ending, *size, theme=order["theme"])

    def _report(self, request: Request) -> tuple[str, bytes]:
        from pdwidget.widget import report  # it loads Altair, which the first picture does not wait for

        # The page shows its own warnings.
        watcher = Watcher(is_cancelled=lambda: self._runner.closed, on_warning=lambda _: None)
        with watching(watcher), using(request.backend):
            return "model", report.contents(request.explainer, None, {}, request.traits)


def file_name(view: View) -> str:
    """What is drawn, in the letters, digits and hyphens that every file system takes."""
    return "-".join(re.findall(r"\w+", view.subject))[:LONGEST_NAME].rstrip("-")
