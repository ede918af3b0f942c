import io
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest

from pdwidget import Curves, Explainer
from pdwidget.results.base import contents
from pdwidget.results.measure import Band, Measure
from tests import datasets
from tests.charts import examples
from tests.charts.rendering import texts

# The format that users have on disk. A new format gets a new file; this one never changes.
STORED = Path(__file__).with_name("curves-0.1.csv")


def without_rows(curves):
    """Rugs, counts and ICE lines are not in the table."""
    nothing = {"rug": None, "counts": None}
    panels = [
        replace(
            own, axis=replace(own.axis, **nothing), lines=[replace(line, **nothing) for line in own.lines]
        )
        for own in curves.panels
    ]
    return replace(curves, panels=panels)


def assert_same(found, expected):
    pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame())
    assert found.label == expected.label
    assert found.caption == without_rows(expected).caption


def test_a_stored_table_still_opens_and_keeps_its_columns():
    curves = Curves.from_frame(STORED, labels={"bili": "Bilirubin"})
    assert (curves.features, curves.time, curves.route) == (["bili", "stage", "entered"], 1788, None)
    assert [panel.axis.kind for panel in curves.panels] == ["numeric", "categorical", "date"]
    assert curves.panels[1].axis.levels == ("None", "=IV", "02")
    np.testing.assert_array_equal(curves.lines[1].estimate, [0.83, 0.62, np.nan])
    assert {"Bilirubin", "Survival probability at time 1788 (higher is better)"} <= set(
        texts(curves.to_vegalite())
    )
    written = contents(curves, ".csv").decode("utf-8-sig").splitlines()
    assert [",".join(line.split(",")[:12]) for line in written] == STORED.read_text().splitlines()


def test_a_table_that_release_0_2_wrote_opens_whole():
    path = STORED.with_name("curves-0.2.csv")
    curves, stored = Curves.from_frame(path), pd.read_csv(path)
    found = pd.read_csv(io.BytesIO(contents(curves, ".csv")))
    pd.testing.assert_frame_equal(found[stored.columns], stored, rtol=1e-14)
    assert [panel.axis.kind for panel in curves.panels] == ["numeric", "integer", "categorical", "date"]
    assert [panel.reference for panel in curves.panels] == [0, 2, 2, 0]
    assert {"Probability of ill, change from reference", "drug", "placebo"} <= set(
        texts(curves.to_vegalite())
    )


def test_the_table_rebuilds_the_legend_and_the_caption(tmp_path):
    curves = examples.curves(band=True, variants=examples.ARMS, by="Trial arm")
    first, *others = (replace(panel, reference=1) for panel in curves.panels)
    first = replace(first, axis=replace(first.axis, title="Bilirubin (mg/dl)"), correlated_with="Copper")
    curves = replace(
        curves,
        panels=(first, *others),
        measure=Measure("score", better="lower", time_unit="years"),
        band=Band("subsample", 0.9, 30, 22),
        rows=200,
        weighted=True,
    )
    curves.save(tmp_path / "curves.csv")
    found = Curves.from_frame(tmp_path / "curves.csv")
    assert_same(found, curves)
    assert texts(found.to_vegalite()) == texts(without_rows(curves).to_vegalite())
    for words in ("by Trial arm", "90% confidence", "30 subsample", "stage = II", "25 of the 37 levels"):
        assert words in found.caption


def test_joined_tables_claim_only_what_is_true_of_both():
    one = examples.curves(band=True, variants=[{"model": "Cox"}], over=examples.axes()[:1])
    other = replace(one, rows=100, band=Band("subsample", 0.9, 30, 30)).to_frame().assign(model="Forest")
    caption = Curves.from_frame(pd.concat([one.to_frame(), other])).caption
    assert caption.endswith("for Cox and Forest; bands are pointwise intervals.")


def saved(folder, text):
    (folder / "curves.csv").write_text(text, encoding="utf-8")
    return Curves.from_frame(folder / "curves.csv")


@pytest.mark.parametrize("above", ["sep=;\n", "Figure 2, final\n\n", "Figure 2;;;\nFrom the trial;;;\n"])
def test_lines_above_the_header_are_passed_over(tmp_path, above):
    curves = saved(
        tmp_path, f"{above}feature;value;estimate;scale\npay;5.295;0,5;score\npay;12.000,5;\u22121;score"
    )
    assert curves.to_frame()[["value", "estimate"]].to_numpy().tolist() == [[5295, 0.5], [12000.5, -1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("feature;value;estimate\nx;5.295;1\nx;7;2", "'5.295' in row 2 may have decimals or a separator"),
        ('feature,value,estimate\nx,"5,295",1\nx,7,2', "'5,295' in row 2 may have decimals or a separator"),
        ("feature;value;estimate\nx;1;0.5\nx;2;0,7", "two decimal marks: '0.5' in row 2 and '0,7' in row 3"),
        ("feature,value,estimate\nx,1,4\nx,,5", "row 3 needs a 'level' column"),
        ("feature,value,estimate\nx,1,0,5\nx,2,0,7", "row 2 has more cells than the header"),
        ("feature,value,estimate\nx,1,4\nx,2,5\nSumme,3,9", "row 4 is no point of a curve, but a total"),
        ("feature,value,estimate,method\nx,1,4,pd\nMean,1.5,4.5,\nx,2,5,pd", "row 3 is no point of a curve"),
    ],
)
def test_an_unclear_file_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(ValueError, match=message):
        saved(tmp_path, text)


def test_spaces_after_separators_are_dropped_but_a_levels_own_are_kept(tmp_path):
    spaced = saved(tmp_path, "feature, level, estimate, scale\nx, a, 1, score\nx, (missing), 2, score")
    own = saved(tmp_path, "feature,level,estimate,scale\nx,a,1,score\nx, a,2,score")
    assert [curves.panels[0].axis.levels for curves in (spaced, own)] == [("a", "(missing)"), ("a", " a")]


def dated(*days):
    stamps = pd.to_datetime(days).as_unit("ms").astype("int64")
    return examples.curves(over=[examples.numeric("entered", stamps, "date")])


def rewritten(curves, style):
    table = curves.to_frame()
    return table.assign(level=pd.to_datetime(table.level).dt.strftime(style))


@pytest.mark.parametrize("style", ["%m/%d/%Y", "%d.%m.%Y", "%d-%b-%Y", "%Y/%m/%d", "%d/%m/%Y 00:00"])
def test_dates_that_a_spreadsheet_rewrote_are_dates_again(style):
    curves = dated("1974-01-02", "1984-05-21")
    assert_same(Curves.from_frame(rewritten(curves, style)), curves)


def test_unclear_dates_are_refused_and_those_of_an_older_table_are_named():
    with pytest.raises(ValueError, match="row 2 has the date '01/02/1974', whose day and month"):
        Curves.from_frame(rewritten(dated("1974-01-02", "1984-05-03"), "%m/%d/%Y"))
    curves = dated("1974-01-02", "1984-05-21")
    for table in (rewritten(curves, "%m/%d/%y"), curves.to_frame().assign(level=[27031, 30823])):
        with pytest.raises(ValueError, match="no clear year, month and day"):
            Curves.from_frame(table)
    for table in (rewritten(curves, "%m/%d/%Y"), curves.to_frame().assign(level=[27031, 30823.5])):
        with pytest.warns(UserWarning, match="dates that a spreadsheet rewrote"):
            Curves.from_frame(table.iloc[:, :12])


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
    assert_same(Curves.from_frame(pd.read_csv(io.BytesIO(contents(curves, ".csv")))), curves)


def test_a_table_with_no_scale_warns():
    with pytest.warns(UserWarning, match="names no scale"):
        curves = Curves.from_frame(pd.DataFrame({"feature": "x", "value": [1, 2], "estimate": [3, 4]}))
    assert curves.caption == "Partial effect, as a function of x: partial dependence."
    assert "Partial effect" in texts(curves.to_vegalite())


def test_a_curve_that_happens_to_be_zero_is_not_taken_for_centred():
    curves = examples.curves(over=examples.axes()[1:2])
    (panel,) = curves.panels
    flat = replace(panel, lines=(replace(panel.lines[0], estimate=0 * panel.axis.values),))
    table = replace(curves, panels=(flat,)).to_frame()
    assert not Curves.from_frame(table).centred
    assert not Curves.from_frame(table.drop(columns="is_reference")).centred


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
