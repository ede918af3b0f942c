import json

import pytest

from pdwidget import Explainer
from pdwidget.charts.drawing import template
from pdwidget.widget import views, wire
from pdwidget.widget.request import Request
from pdwidget.widget.traits import Traits
from tests.widget import models


@pytest.mark.parametrize(
    ("data", "traits"),
    [
        (models.untidy, {"nvars": 12}),
        (models.marked_up, {"center": True}),
        (models.pbc, {"focus": "bili", "log_x": True}),
    ],
)
def test_a_template_with_its_axes_filled_in_is_the_one_that_altair_builds(data, traits):
    figure = views.compute(Request(Explainer(*data()), Traits(**traits))).figure
    for drawing in figure.layout(wire.THEME, 900).drawings:
        assert json.loads(wire._template(drawing.look)) == json.loads(wire._spec(template(drawing.look)))
