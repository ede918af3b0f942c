"""The files that the Export menu asks for, made in turn on a thread."""

import re
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from pdwidget.results import files
from pdwidget.widget.runner import Runner
from pdwidget.widget.views.base import TABLE_FORMATS, View
from pdwidget.widget.worker import Worker, sentence

LONGEST_NAME = 80


class Downloads:
    """`ready` holds each finished file, by its ticket, as a message and its buffers."""

    def __init__(self, worker: Worker, on_ready: Callable[[], None]) -> None:
        self.ready: dict[str, tuple[dict[str, Any], list[bytes]]] = {}
        self._worker, self._on_ready, self._runner = worker, on_ready, Runner("export")
        self._orders: deque[tuple[dict[str, Any], View | None, float]] = deque()

    def order(self, order: dict[str, Any], width: float) -> None:
        """An `Order` of js/src/transport.ts. It is of the view as it is now, whatever is changed later."""
        status = self._worker.status
        self._orders.append((order, None if status.busy or status.error else status.view, width))
        self._runner.submit(self._make)

    def close(self) -> None:
        self._runner.close()

    def _make(self) -> None:
        while self._orders and not self._runner.closed:
            order, view, width = self._orders.popleft()
            reply, ending = {"type": "file", "ticket": order["ticket"]}, order["ending"]
            try:
                view = replace(view or self._worker.view(), screen_width=width)
                if ending in TABLE_FORMATS:
                    content = view.table()._contents(Path(ending).suffix)
                else:
                    content = files.contents(
                        view, ending, order["width"], order["resolution"], theme=order["theme"]
                    )
                self.ready[order["ticket"]] = reply | {"name": file_name(view) + ending}, [content]
            except Exception as error:  # noqa: BLE001 - on this thread, nobody else would see it
                self.ready[order["ticket"]] = reply | {"error": sentence(error)}, []
            self._on_ready()


def file_name(view: View) -> str:
    """What is drawn, in the letters, digits and hyphens that every file system takes."""
    return "-".join(re.findall(r"\w+", view.subject))[:LONGEST_NAME].rstrip("-")
