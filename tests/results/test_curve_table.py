import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from pdwidget import Curves, Explainer
from pdwidget.results import files
from pdwidget.results.measure import Measure
from tests import datasets
from tests.charts import examples
from tests.charts.rendering import texts

# The format that users have on disk. A new format gets a new file; this one never changes.
STORED = Path(__file__).with_name("curves-0.1.csv")


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame())
    assert found.label == expected.label


def test_a_stored_table_still_opens_and_is_written_the_same():
    curves = Curves.from_frame(STORED, labels={"bili": "Bilirubin"})
    assert (curves.features, curves.time, curves.route) == (["bili", "stage", "entered"], 1788, None)
    assert [panel.axis.kind for panel in curves.panels] == ["numeric", "categorical", "date"]
    assert curves.panels[1].axis.levels == ("None", "=IV", "02")
    np.testing.assert_array_equal(curves.lines[1].estimate, [0.83, 0.62, np.nan])
    assert {"Bilirubin", "Survival probability at time 1788 (higher is better)"} <= set(
        texts(curves.to_vegalite())
    )
    assert files.contents(curves, ".csv").decode("utf-8-sig").splitlines() == STORED.read_text().splitlines()


CASES = {
    "every kind of axis": lambda: examples.curves(band=True),
    "models by arm": lambda: examples.curves(variants=examples.ARMS),
    "classes": lambda: examples.curves(
        variants=[{"target": "a"}, {"target": "b"}], measure=Measure("prob", target=["a", "b"])
    ),
    "a named response": lambda: examples.curves(measure=Measure("response", response="price")),
    "awkward text": lambda: examples.curves(
        over=[examples.categorical(name, examples.AWKWARD) for name in examples.AWKWARD]
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_curves_come_back_from_their_file_also_through_pandas(name, tmp_path):
    curves = CASES[name]()
    curves.save(tmp_path / "curves.csv")
    assert_same(Curves.from_frame(tmp_path / "curves.csv"), curves)
    assert_same(Curves.from_frame(pd.read_csv(tmp_path / "curves.csv", keep_default_na=False)), curves)


@pytest.mark.parametrize(
    "settings",
    [
        {"center": True},
        {"by": "city"},
        {"method": ["pd", "causal"]},
        {"center": True, "by": "city", "method": "nonparametric"},
    ],
)
def test_computed_curves_come_back(settings):
    X, y = datasets.untidy()
    curves = Explainer(lambda rows: rows["size"] * rows["count"], X, y).curves(list(X), **settings)
    assert_same(Curves.from_frame(curves.to_frame()), curves)


def test_a_table_as_a_spreadsheet_returns_it():
    curves = examples.curves(band=True)
    table = curves.to_frame().assign(scale=" SURV", method="PD", notes="checked")
    table.columns = [f" {name.title()} " for name in table.columns]
    lines = table.to_csv(index=False).splitlines()
    text = "\r\n".join([*lines[:5], "," * 12, *lines[5:], "," * 12, " ," * 12])
    assert_same(Curves.from_frame(pd.read_csv(io.StringIO(text))), curves)


@pytest.mark.parametrize("options", [{"sep": ";", "decimal": ","}, {"sep": "\t"}])
def test_a_file_as_excel_saves_it_in_other_countries(tmp_path, options):
    curves = examples.curves(
        over=[examples.numeric("Größe, cm", [1.5, 2.5]), examples.categorical("é", ["1,5", "b"])]
    )
    curves.to_frame().to_csv(tmp_path / "curves.csv", index=False, encoding="utf-8-sig", **options)
    assert_same(Curves.from_frame(tmp_path / "curves.csv"), curves)
    curves.to_frame().to_csv(tmp_path / "curves.csv", index=False, encoding="cp1252", **options)
    with pytest.raises(ValueError, match="not UTF-8 text"):
        Curves.from_frame(tmp_path / "curves.csv")


def test_a_number_cell_that_holds_only_a_space_is_empty():
    curves = examples.curves()
    assert_same(Curves.from_frame(curves.to_frame().assign(lower=" ", upper=" ")), curves)


def test_shuffled_rows_and_other_libraries():
    curves = examples.curves(over=examples.axes()[:1])
    assert_same(Curves.from_frame(curves.to_frame()[::-1]), curves)
    polars = pl.from_pandas(curves.to_frame())
    assert_same(Curves.from_frame(polars), curves)
    assert_same(Curves.from_frame(polars.to_arrow()), curves)


def test_levels_that_a_spreadsheet_made_numbers_are_text_again():
    curves = examples.curves(over=[examples.axes()[1], examples.categorical("stage", ["1", "2", "10"])])
    assert_same(Curves.from_frame(pd.read_csv(io.BytesIO(files.contents(curves, ".csv")))), curves)


def test_a_table_with_no_scale_warns():
    with pytest.warns(UserWarning, match="names no scale"):
        curves = Curves.from_frame(pd.DataFrame({"feature": "x", "value": [1, 2], "estimate": [3, 4]}))
    assert curves.caption == "Partial effect, as a function of x: partial dependence."
    assert "Partial effect" in texts(curves.to_vegalite())


def test_a_curve_that_happens_to_be_zero_is_not_taken_for_centred():
    curves = examples.curves(over=examples.axes()[1:2])
    (panel,) = curves.panels
    flat = replace(panel, lines=(replace(panel.lines[0], estimate=0 * panel.axis.values),))
    assert not Curves.from_frame(replace(curves, panels=(flat,)).to_frame()).centred


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t.drop(columns="estimate"), "no 'estimate' column. Its columns are 'feature'"),
        (lambda t: t.assign(Estimate=1), "more than one column named 'estimate'"),
        (lambda t: t[:0], "no rows"),
        (lambda t: t.assign(estimate=[1, "n/a", 2]), "row 3 has 'n/a' as its estimate"),
        (lambda t: t.assign(estimate=np.nan), "no estimate for 'x'"),
        (lambda t: t.assign(value=[1, 2, 2]), "row 4 repeats an earlier point"),
        (lambda t: t.assign(value=[1, None, 2]), "row 3 has neither a value nor a level"),
        (lambda t: t.assign(lower=2, upper=1), "row 2 has its lower bound above its upper"),
        (lambda t: t.assign(scale="survival"), "Did you mean 'surv'"),
        (lambda t: t.assign(time=[1, 1, 2]), "more than one time"),
        (lambda t: t.assign(value=[1, 2, None], level=[None, None, "a"]), "both numbers and the levels 'a'"),
    ],
)
def test_what_is_wrong_is_named(change, message):
    table = examples.curves(over=[examples.numeric("x", [1, 2, 3])]).to_frame()
    with pytest.raises(ValueError, match=message):
        Curves.from_frame(change(table))
