"""Awkward tables and models reach the browser as the explainer computes them."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sksurv.ensemble import RandomSurvivalForest

from tests.widget import models

ROWS = np.arange(120)
COLUMNS = {
    "gaps in numbers": pd.Series(np.where(ROWS % 9, ROWS, np.nan)),
    "nullable": pd.Series(ROWS % 30, dtype="Int64").mask(ROWS % 9 == 0),
    "one value and gaps": pd.Series(np.where(ROWS % 2, 1, np.nan)),
    "gaps in text": pd.Series(np.array(["a", "b", None])[ROWS % 3]),
    "little spread": pd.Series(np.maximum(ROWS - 117, 0)),
    "skew": pd.Series(np.exp(ROWS / 8)),
    "tiny": pd.Series(ROWS * 1e-14),
    "huge": pd.Series(ROWS * 1e14),
    "years": pd.Series(1900 + ROWS),
    "uint8": pd.Series(ROWS % 50, dtype="uint8"),
    "float32": pd.Series(ROWS / 7, dtype="float32"),
    "bool": pd.Series(ROWS % 2 == 0),
    "dates": pd.Series(pd.date_range("2020-01-01", periods=120, freq="W")),
    "dates with gaps": pd.Series(pd.date_range("2020-01-01", periods=120, tz="Asia/Tokyo")).mask(ROWS < 9),
    "durations": pd.Series(pd.to_timedelta(ROWS, unit="D")),
    "ordered": pd.Series(pd.Categorical.from_codes(ROWS % 3, ["low", "mid", "high", "unused"], True)),
    "many levels": pd.Series([f"level {row % 60}" for row in ROWS]),
    "arrow text": pd.Series(np.array(["a", "b"])[ROWS % 2], dtype=pd.ArrowDtype(pa.string())),
}


def assert_drawn(w, peer):
    assert peer.frame["error"] is None
    json.dumps(peer.frame, allow_nan=False)
    drawn = np.concatenate([panel["tables"]["curve"]["estimate"] for panel in peer.panels])
    np.testing.assert_array_equal(drawn, w.explainer.curves(w.features).to_frame()["estimate"])


@pytest.mark.parametrize("kind", COLUMNS)
def test_each_kind_of_column_is_drawn_enlarged_brushed_and_paired(opened, kind):
    X = pd.DataFrame({"x": COLUMNS[kind], "other": ROWS % 11 / 10})

    def model(rows):
        return (
            rows["x"].astype(str).map(lambda text: sum(str(text).encode()) % 7).to_numpy(float) * rows.other
        )

    w, peer = opened(model, X, model(X), ice=True, focus="x", log_x=True)
    assert_drawn(w, peer)
    w.clusters, w.merge_penalty = 2, 2
    assert peer.tell("brush", rows=list(range(40))).frame["error"] is None
    assert w.to_vegalite()["datasets"]["focus_curve"]
    w.view, w.pair = "interactions", ("x", "other")
    assert peer.frame["error"] is None
    assert [plot["name"] for plot in peer.picture["plots"]] == ["pair", "surface"]


@pytest.mark.parametrize(
    "convert",
    [pl.from_pandas, pa.table, pd.DataFrame.to_numpy, lambda X: X.set_axis([3, 0, 7, 1], axis=1)],
    ids=["polars", "arrow", "numpy", "integer names"],
)
def test_each_kind_of_frame_is_drawn_and_its_features_picked(opened, convert):
    _, X, _ = models.iris()
    X, y = convert(X), X.prod(axis=1)
    w, peer = opened(Ridge().fit(X, y), X, y, ice=True)
    assert_drawn(w, peer)
    assert peer.move("Pick features", [1, 0]).panels
    peer.tell("pick", what="panel", at=0).tell("brush", rows=peer.panels[0]["ice"]["rows"][:5].tolist())
    assert peer.picture["grid"]["focus"]["title"] == peer.panels[0]["title"]
    assert (type(w.selection), len(w.selection)) == (type(X), 5)


def test_wrappers_and_weights_are_drawn(opened):
    _, X, _ = models.iris()
    y = X.prod(axis=1)
    search = GridSearchCV(Ridge(), {"alpha": [1, 9]}, cv=2)
    model = TransformedTargetRegressor(search, func=np.log, inverse_func=np.exp).fit(X, y)
    assert_drawn(*opened(model, X, y, sample_weight=np.arange(len(X))))


@pytest.mark.parametrize("unit", [1e-20, 1e20, 0])
def test_any_unit_of_the_target_gets_a_usable_range(opened, unit):
    _, X, _ = models.iris()
    w, peer = opened(lambda rows: unit * rows.sum(axis=1), X, ice=True)
    assert_drawn(w, peer)
    track = peer.controls["Y range"]
    assert 100 <= (track["max"] - track["min"]) / track["step"] <= 2100


def test_columns_with_no_curve_are_not_offered_and_explained_when_asked_for(opened):
    X = pd.DataFrame(
        {"x": ROWS, "z": ROWS % 5, "same": 1, "empty": np.nan, "id": [f"n{row}" for row in ROWS]}
    )
    w, peer = opened(lambda rows: rows.x * 1.0, X)
    assert [option["text"] for option in peer.controls["Pick features"]["options"]] == ["x", "z"]
    with pytest.raises(ValueError, match="'same' has no curve"):
        w.features = "same"


def test_a_level_that_the_data_never_had_is_refused(opened):
    with pytest.raises(ValueError, match="'q' is not one of"):
        opened(*models.untidy(), features="city", grid={"city": ["q"]})


def test_a_survival_model_with_no_curves_has_a_score_and_no_horizon(opened):
    _, X, y = models.pbc()
    w, peer = opened(RandomSurvivalForest(3, low_memory=True).fit(X, y), X, y, focus="age")
    assert w.curves.scale == "score"
    assert not {"Horizon", "Over time"} & set(peer.controls)
    with pytest.raises(ValueError, match="low_memory"):
        w.scale = "surv"
