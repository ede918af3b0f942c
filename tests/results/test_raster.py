import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from pdwidget.charts.figure import Figure
from pdwidget.charts.panel import Focus
from pdwidget.results import files
from tests.charts import examples


def grey(svg):
    """In blocks of 4 by 4 dots, because the image may lie half a dot aside."""
    return np.asarray(Image.open(io.BytesIO(svg.png(svg.size[0], 144))).convert("L").reduce(4), dtype=float)


@pytest.mark.parametrize(("at", "log"), [(0, False), (0, True), (2, False), (3, False), (5, False)])
def test_painted_ice_lines_look_as_stroked_ones_do(at, log):
    (panel,) = examples.curves(ice=210, over=[examples.axes()[at]]).panels
    (line,) = panel.lines
    # Steps, lines that leave the panel, and lines with no value at a point.
    ice = line.ice + 0.3 * (np.arange(len(line.estimate)) >= np.arange(210)[:, None] % 7 * 6)
    ice[::5, 1] = np.nan
    panel = replace(panel, lines=(replace(line, ice=ice),))
    figure = Figure((), "y", y_range=(0.4, 1.1), focus=Focus(panel, log_x=log))
    spec = files.vegalite(figure.chart("both", "notebook", 400))
    stroked, painted = files.svg(spec), files.svg(spec, 1.5)
    assert ("<image" in stroked.text, "<image" in painted.text) == (False, True)

    expected, found = grey(stroked), grey(painted)
    assert np.abs(found - expected).sum() < 0.1 * (255 - expected).sum()
