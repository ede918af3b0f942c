"""The widget as Python meets it: keywords, traits, exports and closing."""

import gc
import inspect
import json
import weakref

import numpy as np
import pandas as pd
import pytest
import traitlets

from pdwidget import Curves, Explainer, PDWidget
from pdwidget.widget.traits import DEFAULTS
from tests.widget import models
from tests.widget.peer import own_threads, until

ASSIGNMENTS = [
    {"scale": "rmst", "time": 1000},
    {"nvars": 2, "grid": 7, "rank": "permutation"},
    {"features": ["age", "bili"], "center": {"age": 50}},
    {"by": "trt", "method": ["pd", "ale"]},
    {"bands": "subsample", "refits": 3, "level": 0.8},
]


@pytest.mark.parametrize("settings", ASSIGNMENTS, ids=lambda settings: next(iter(settings)))
def test_traits_and_keywords_give_the_explainers_curves(opened, settings):
    expected = Explainer(*models.pbc()).curves(**settings).to_frame()
    by_keyword, by_trait = opened(*models.pbc(), **settings)[0], opened(*models.pbc())[0]
    for name, value in settings.items():
        setattr(by_trait, name, value)
    pd.testing.assert_frame_equal(by_keyword.to_frame(), expected)
    pd.testing.assert_frame_equal(by_trait.to_frame(), expected)


def test_every_setting_is_a_keyword_and_a_trait(opened):
    w, _ = opened(*models.iris())
    assert set(DEFAULTS) <= set(inspect.signature(PDWidget).parameters) & set(w.trait_names())
    assert set(inspect.signature(Explainer.curves).parameters) - {"self"} <= set(DEFAULTS)


def test_takes_an_explainer_and_shares_it(opened):
    explainer = Explainer(*models.iris(), sample=50)
    w, _ = opened(explainer, nvars=2)
    assert w.explainer is explainer
    assert w.curves.rows == 50
    with pytest.raises(TypeError, match="sample goes with a model"):
        PDWidget(explainer, sample=20)


@pytest.mark.parametrize(
    ("keywords", "words"),
    [
        ({"nvar": 3}, "Did you mean 'nvars'"),
        ({"features": ["bilii"]}, "Did you mean 'bili'"),
        ({"focus": "agee"}, "Did you mean 'age'"),
        ({"view": "table"}, "is not one of 'curves', .*'importance'"),
        ({"y_range": (1, 0)}, "the lower first"),
        ({"pair": ("age", "age")}, "two different features"),
        ({"grid": 10**6}, "limit"),
    ],
)
def test_a_bad_keyword_is_refused_at_once(keywords, words):
    with pytest.raises((TypeError, ValueError), match=words):
        PDWidget(*models.pbc(), **keywords)


def test_mistakes_in_the_call_are_refused_at_once():
    model, X, y = models.iris()
    for arguments, words in [
        ((model,), "X is missing"),
        ((type(model)(), X), "fit"),
        ((model, X, y[:-1]), "149"),
        ((model, X[:0]), "no rows"),
    ]:
        with pytest.raises((TypeError, ValueError), match=words):
            PDWidget(*arguments)


def test_a_bad_assignment_changes_nothing(opened):
    w, _ = opened(*models.pbc())
    with pytest.raises(ValueError, match="nvars"):
        w.nvars = 0
    with pytest.raises(traitlets.TraitError, match="read-only"):
        w.selection = None
    assert len(w.curves.features) == w.nvars == 6


def test_a_misspelt_trait_is_refused(opened):
    w, _ = opened(*models.iris())
    with pytest.raises(AttributeError, match="Did you mean 'bands'"):
        w.band = True
    w.notes_for_later = "kept"
    assert w.notes_for_later == "kept"


def test_an_observer_sees_the_new_curves(opened):
    w, peer = opened(*models.pbc())
    seen = []
    w.observe(lambda change: seen.append((change.new, w.curves.time)), "time")
    w.time = 500
    peer.move("Horizon", 900)
    assert seen == [(500, 500), (900, 900)]


def test_an_observer_that_fails_does_not_leave_the_browser_waiting(opened):
    w, peer = opened(*models.pbc())
    w.observe(lambda change: 1 / 0, "time")
    frame = peer.move("Horizon", 900).frame
    assert (frame["answered"], frame["error"]) == (peer.number, "ZeroDivisionError: division by zero")
    assert w.curves.time == 900


def test_a_range_is_dropped_with_the_units_that_it_was_in(opened):
    w, _ = opened(*models.pbc(), y_range=(0, 1))
    w.time = 500
    assert w.y_range == (0, 1)
    w.scale = "rmst"
    assert w.y_range is None


def test_an_export_holds_the_range_and_overlays_on_screen(opened):
    w, peer = opened(*models.pbc(), nvars=2, ice=True, ice_lines=7, focus="age", y_range=(0.25, 0.75))
    spec = w.to_vegalite()
    for at, panel in enumerate(peer.panels):
        exported = [row["estimate"] for row in spec["datasets"][f"panel{at}_curve"]]
        assert exported == panel["tables"]["curve"]["estimate"].tolist()
        lines = np.array([row["ys"] for row in spec["datasets"][f"panel{at}_ice"]])
        np.testing.assert_allclose(0.5 + 0.5 * panel["ice"]["heights"], lines.ravel(), atol=1e-3)
    assert spec["datasets"]["focus_observed"]
    assert '"domain": [0.25, 0.75]' in json.dumps(spec)


@pytest.mark.parametrize(
    "settings",
    [
        {"ice": True, "ice_lines": 9, "focus": "bili", "clusters": 2, "over_time": True, "nvars": 1},
        {"view": "importance"},
        {"view": "interactions", "nvars": 3, "pair": ("age", "bili")},
    ],
    ids=["curves", "importance", "interactions"],
)
def test_every_view_exports_a_valid_chart(opened, settings, tmp_path):
    w, _ = opened(*models.pbc(), **settings)
    assert w.chart().to_dict(validate=True)["datasets"]
    assert w.to_vega()["marks"]
    w.save(tmp_path / "view.svg", theme="manuscript")
    assert "bili" in (tmp_path / "view.svg").read_text()


def test_neither_an_export_nor_the_browser_gets_row_labels(opened):
    w, peer = opened(*models.untidy(), ice=True, focus="size")
    peer.tell("brush", rows=peer.panels[0]["ice"]["rows"][:9].tolist())
    assert len(w.selection) == 9
    assert "row-" not in json.dumps([w.to_vegalite(), peer.frame, peer.received["picture"]["json"]])


def test_leaves_the_model_the_frame_and_the_random_state_alone(opened):
    model, X, y = models.untidy()
    before, frame, state = model.predict(X), X.copy(), np.random.get_bit_generator().state
    w, _ = opened(model, X, y, ice=True, bands=True, refits=2, focus="size", clusters=2)
    assert w.curves.band
    pd.testing.assert_frame_equal(X, frame)
    np.testing.assert_array_equal(model.predict(X), before)
    np.testing.assert_equal(np.random.get_bit_generator().state, state)


def test_closing_frees_the_threads_and_the_model():
    _, X, _ = models.iris()

    # An estimator would be copied, so the user's own would be freed whatever the widget did.
    def model(rows):
        return rows.sum(axis=1)

    w = PDWidget(model, X, ice=True, focus=X.columns[0])
    held = [weakref.ref(each) for each in (model, w.explainer.state.table, w.explainer, w.curves)]
    del model
    gc.collect()
    assert all(each() is not None for each in held)
    w.close()
    until(lambda: not own_threads())
    gc.collect()
    assert [each() for each in held] == [None] * 4
    with pytest.raises(ValueError, match="closed"):
        w.to_frame()


def test_saved_curves_have_only_the_controls_that_need_no_model(opened):
    live = Explainer(*models.pbc()).curves(nvars=3, bands=True, refits=3)
    w, peer = opened(Curves.from_frame(live.to_frame()))
    assert set(peer.controls) == {"Features", "Pick features", "Bands", "Y range", "Shared y", "Columns"}
    assert peer.picture["grid"]["label"] == live.label
    peer.move("Features", 2).move("Bands", False)
    assert w.curves.features == live.features[:2]
    assert w.to_frame()["lower"].isna().all()
    with pytest.raises(ValueError, match="needs a model"):
        w.scale = "rmst"


def test_saved_curves_with_no_scale_draw_a_partial_effect(opened):
    table = pd.DataFrame({"Feature": "dose", "Value ": [1, 2, 3], "Estimate": [0.1, 0.3, 0.2]})
    with pytest.warns(UserWarning, match="scale"):
        _, peer = opened(Curves.from_frame(table))
    assert peer.picture["grid"]["label"] == "Partial effect"
