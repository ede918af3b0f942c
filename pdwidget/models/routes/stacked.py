"""Many small sweeps in one call, for a model whose every call is slow to start."""

from collections import defaultdict

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats
from pdwidget.common.progress import checkpoint
from pdwidget.data.rows import Rows
from pdwidget.models.routes.base import SweepRequest
from pdwidget.models.routes.batched import WholeRoute


class StackedRoute(WholeRoute):
    """It holds every row at every point at once, so it is for a few rows only."""

    def answer(self, rows: Rows, request: SweepRequest) -> list[Floats]:
        # Joined, frames of different dtypes would reach the model as neither.
        alike: dict[tuple[object, ...], dict[int, pd.DataFrame]] = defaultdict(dict)
        for at, sweep in enumerate(request.sweeps):
            row, point = np.mgrid[: len(rows), : len(sweep)].reshape(2, -1)
            frame = sweep[point].applied(rows[row])
            alike[tuple(frame.dtypes)][at] = frame
        cubes = {}
        for frames in alike.values():
            checkpoint()
            found = self.predict(pd.concat(frames.values()), request.query)
            ends = np.cumsum([len(frame) for frame in frames.values()])
            for at, own in zip(frames, np.split(found, ends[:-1]), strict=True):
                cubes[at] = own.reshape(len(rows), -1, request.query.width)
        return [request.reduced(cubes[at], rows) for at in range(len(cubes))]
