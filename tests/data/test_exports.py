"""Each kind of column and table leaves in every export with the numbers that the explainer computed."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.linear_model import Ridge

from pdwidget import Curves, Explainer
from tests.charts.rendering import texts
from tests.datasets import friedman
from tests.widget.test_inputs import COLUMNS, ROWS


def assert_exported(curves, folder):
    table = curves.to_frame()
    curves.save(folder / "curves.csv")
    pd.testing.assert_frame_equal(Curves.from_frame(folder / "curves.csv").to_frame(), table)

    spec = json.loads(json.dumps(curves.to_vegalite(), allow_nan=False))
    drawn = [row for name, rows in spec["datasets"].items() if name.endswith("curve") for row in rows]
    for part in ("estimate", "lower", "upper"):
        np.testing.assert_allclose(np.array([row.get(part) for row in drawn], float), table[part], rtol=1e-5)
    words = texts(spec)
    assert curves.label in words
    assert ("(missing)" in words) == ("(missing)" in set(table.level))
    assert not {"NaN", "undefined", "null", "Invalid Date"} & set(words)


@pytest.mark.parametrize("kind", COLUMNS)
def test_each_kind_of_column(kind, tmp_path):
    X = pd.DataFrame({"x": COLUMNS[kind], "other": ROWS % 11 / 10})

    def model(rows):
        return rows.other * [sum(str(cell).encode()) % 7 for cell in rows.x]

    assert_exported(Explainer(model, X).curves("x", grid=12, ice=True, ice_lines=3), tmp_path)


@pytest.mark.parametrize(
    "convert", [pl.from_pandas, pa.table, pd.DataFrame.to_numpy], ids=["polars", "arrow", "numpy"]
)
def test_each_kind_of_table(convert, tmp_path):
    X, y = friedman(60, 5)
    ex = Explainer(Ridge().fit(X, y, np.arange(60)), convert(X), y, sample_weight=np.arange(60))
    assert_exported(ex.curves(nvars=2, grid=5, bands=True, refits=3), tmp_path)
