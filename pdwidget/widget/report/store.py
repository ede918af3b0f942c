"""Many pictures in little room: whatever two of them share is kept once. js/src/stored.ts reads it."""

import json
from collections.abc import Hashable
from typing import Any

import numpy as np

from pdwidget.widget.wire import appended


class Store:
    """`{"$": n}` stands for the nth of `values`, and every array points into the one `buffer`."""

    def __init__(self) -> None:
        self.values: list[Any] = []
        self.buffer = bytearray()
        self._references: dict[Hashable, dict[str, int]] = {}

    def shared(self, value: Any) -> dict[str, int]:
        key = (value,) if isinstance(value, str) else json.dumps(value)
        if key not in self._references:
            self._add(key, value)
        return self._references[key]

    def picture(self, encoded: dict[str, Any]) -> dict[str, Any]:
        """Of what `View.picture` gives."""
        picture, content = json.loads(encoded["json"]), encoded["buffer"]
        picture["config"] = self.shared(picture["config"])
        picture["plots"] = [self._plot(plot, content) for plot in picture["plots"]]
        if grid := picture["grid"]:
            grid["label"] = content[grid["label"]["offset"] :].decode()
            grid["panels"] = [self._plot(panel, content) for panel in grid["panels"]]
            grid["focus"] = grid["focus"] and self._plot(grid["focus"], content)
        return picture

    def _plot(self, plot: dict[str, Any], content: bytes) -> dict[str, int]:
        plot["spec"] = self.shared(plot["spec"])
        plot["tables"] = {name: self._table(table, content) for name, table in plot["tables"].items()}
        if plot.get("ice"):
            plot["ice"] = self._table(plot["ice"], content)
        return self.shared(plot)

    def _table(self, table: dict[str, Any], content: bytes) -> dict[str, int]:
        return self.shared({name: self._column(column, content) for name, column in table.items()})

    def _column(self, column: Any, content: bytes) -> dict[str, int]:
        if not (isinstance(column, dict) and "dtype" in column):
            return self.shared(column)
        dtype = np.dtype(column["dtype"]).newbyteorder("<")
        array = np.frombuffer(content, dtype, column["length"], column["offset"])
        if (key := (column["dtype"], array.tobytes())) not in self._references:
            self._add(key, appended(self.buffer, array, column["dtype"]))
        return self._references[key]

    def _add(self, key: Hashable, value: Any) -> None:
        self._references[key] = {"$": len(self.values)}
        self.values.append(value)
