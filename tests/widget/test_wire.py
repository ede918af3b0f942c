import json
import subprocess
import sys

import altair as alt
import pytest

from pdwidget import Explainer
from pdwidget.widget import views
from pdwidget.widget.request import Request
from pdwidget.widget.traits import Traits
from tests.widget import models

FIRST_PICTURE = """
import sys
import numpy as np
from pdwidget import PDWidget
X = np.random.default_rng(0).normal(size=(50, 2))
w = PDWidget(lambda rows: np.asarray(rows)[:, 0], X, ice=True)
w._view().picture(900)
w._connection.flush()
print(sorted({"altair", "jsonschema", "numba"} & set(sys.modules)))
"""


@pytest.mark.parametrize(
    ("data", "traits"),
    [
        (models.untidy, {"nvars": 12}),
        (models.marked_up, {"center": True}),
        (models.pbc, {"features": ["sex"], "focus": "bili", "log_x": True, "contrast": "ratio"}),
    ],
)
def test_the_live_panels_are_valid_vega_lite(data, traits):
    view = views.compute(Request(Explainer(*data()), Traits(**traits)))
    grid = json.loads(view.picture(900)["json"])["grid"]
    for panel in filter(None, [*grid["panels"], grid["focus"]]):
        alt.LayerChart.validate(json.loads(panel["spec"]))


def test_the_first_picture_does_not_wait_for_altair():
    """If this fails, import the chart's module, or Altair, inside the function that uses it."""
    assert subprocess.check_output([sys.executable, "-c", FIRST_PICTURE], text=True).strip() == "[]"
