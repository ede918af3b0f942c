import numpy as np
import pytest

from pdwidget import PDWidget
from tests.widget import models


def test_it_draws_and_exports_the_explainers_numbers_with_only_its_own_controls(opened):
    w, peer = opened(*models.pbc(), nvars=2)
    peer.move("View", "Diagnostics").move("Horizon", 900).move("Bins", 4).move("Order by", "Misfit")
    assert list(peer.controls) == [
        *["View", "Scale", "Horizon", "Features", "Pick features"],
        *["Order by", "Bins", "Split by", "Shared y"],
    ]
    expected = w.explainer.diagnostics(nvars=2, time=900, bins=4, order="misfit")
    table = expected.to_frame()
    assert w.to_frame().equals(table)
    assert (w.caption, peer.frame["notes"]) == (expected.caption, [expected.verdict])
    drawn = np.concatenate([panel["tables"]["observed"]["lower"] for panel in peer.panels])
    np.testing.assert_allclose(drawn, table.lower)
    assert peer.legend == ["Mean prediction", "Partial dependence", "Observed"]
    assert peer.fetch(peer.order(".pdf"))[1][0].startswith(b"%PDF")
    peer.tell("pick", what="panel", at=1)
    assert (w.view, w.focus) == ("curves", expected.features[1])


def test_a_scale_that_y_is_not_observed_on_is_kept_for_the_curves(opened):
    w, peer = opened(*models.pbc(), nvars=1, scale="mortality", view="diagnostics")
    assert set(w.to_frame()["scale"]) == {"surv"}
    assert "Mortality" not in [option["text"] for option in peer.controls["Scale"]["options"]]
    assert w.scale == "mortality"


def test_it_needs_y():
    with pytest.raises(ValueError, match="needs y"):
        PDWidget(*models.iris()[:2], view="diagnostics")


def test_an_enlarged_panels_histogram_is_of_the_weights(opened):
    model, X, y = models.pbc()
    _, peer = opened(model, X, y, nvars=1, focus="age", sample_weight=X.bili)
    bars = peer.picture["grid"]["focus"]["tables"]["histogram"]
    inner = [X.bili[X.age.between(*ends, "left")].sum() for ends in zip(bars["x"], bars["x2"], strict=True)]
    np.testing.assert_allclose(bars["rows"][1:-1], inner[1:-1])
