import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import altair as alt
import numpy as np
import pandas as pd
import pytest
import vl_convert

from pdwidget import Explainer
from pdwidget.charts import ranges
from pdwidget.results import files
from pdwidget.results.base import contents
from tests.charts import examples
from tests.charts.rendering import drawn, marks, texts

BILIRUBIN, YEAR, STAGE, ENTERED, DISTRICT, EDEMA = examples.axes()
VISITS = examples.numeric("visits", [1, 2], "integer")


def assert_in_proportion(pixels, values):
    slope, start = np.polyfit(values, pixels, 1)
    assert abs(slope) * np.ptp(values) > 20
    np.testing.assert_allclose(pixels, start + slope * np.asarray(values), atol=1e-6)


@pytest.mark.parametrize("which", ["both", "continuous"])
def test_curve_band_and_ice_lie_on_one_scale(which):
    curves = examples.curves(ice=3, band=True, over=[YEAR])
    (line,), spec = curves.lines, curves.to_vegalite(which=which)
    (band,), lines = drawn(spec, "area"), drawn(spec, "line")
    assert_in_proportion(
        [point["y"] for points in [band, *lines] for point in points],
        np.concatenate([line.lower, *line.ice, line.estimate]),
    )
    assert_in_proportion([point["x"] for point in lines[-1]], YEAR.values)


def test_levels_are_points_in_their_own_order_and_the_missing_value_stands_apart():
    curves = examples.curves(over=[examples.categorical("grade", ["low", "high", "10", "2", "(missing)"])])
    spec = curves.to_vegalite()
    points = [point for layer in drawn(spec, "symbol") for point in layer]
    assert_in_proportion([point["y"] for point in points], curves.lines[0].estimate)
    assert (np.diff([point["x"] for point in points]) > 0).all()
    assert drawn(spec, "line") == []
    assert {"(missing)", "n=10", "n=40"} <= set(texts(spec))


def test_a_0_1_column_is_two_points_with_their_intervals():
    curves = examples.curves(band=True, over=[EDEMA])
    spec = curves.to_vegalite()
    assert (drawn(spec, "line"), drawn(spec, "area")) == ([], [])
    assert [len(items) for items in drawn(spec, "symbol") + drawn(spec, "rule")] == [2, 2]
    assert curves.to_frame().value.tolist() == [0, 1]


def test_the_y_range_holds_lines_that_fan_out_at_one_end_but_not_an_extreme_one():
    (panel,) = examples.curves(ice=100, over=[YEAR]).panels
    ice = np.append(np.arange(99), 10_000)[:, None] * (YEAR.values == YEAR.values[-1])
    line = replace(panel.lines[0], estimate=np.median(ice, axis=0), ice=ice)
    assert 85 < ranges.fitted([replace(panel, lines=(line,))])[1] < 200


def test_the_y_range_is_the_axis():
    spec = examples.curves(over=[YEAR]).to_vegalite(y_range=(-5, 20))
    assert {"\N{MINUS SIGN}5", "20"} <= set(texts(spec))


@pytest.mark.parametrize("which", ["both", "continuous"])
def test_years_have_no_separator_and_dates_have_their_year(which):
    shown = texts(examples.curves(over=[YEAR, ENTERED]).to_vegalite(which=which))
    assert {"1960", "Jan 2020"} <= set(shown)


def test_a_facet_of_whole_numbers_has_no_fractions_on_its_axis():
    shown = texts(examples.curves(over=[YEAR, VISITS]).to_vegalite(which="continuous", y_range=(-50, 50)))
    assert "1" in shown
    assert [text for text in shown if "." in text] == []


def test_a_panels_ice_lines_are_clipped_together():
    def clips(lines):
        spec = examples.curves(ice=lines, over=[YEAR]).to_vegalite()
        root = ElementTree.fromstring(files.svg(spec).text)
        clipped = root.findall(".//*[@clip-path]")
        paths = {path for group in clipped for path in group.iterfind(".//{*}path[@stroke-opacity]")}
        return len(clipped), len(paths)

    (few, few_paths), (many, many_paths) = clips(2), clips(30)
    assert (many - few, many_paths - few_paths) == (0, 28)


def test_every_level_is_named_in_a_single_column_of_print():
    levels = [f"level {n}" for n in range(28)]
    curves = examples.curves(over=[examples.categorical("kind", levels)])
    assert set(levels) <= set(texts(curves.to_vegalite(theme="manuscript", width=320)))


def test_in_grey_a_band_among_ice_lines_has_edges():
    curves = examples.curves(ice=3, band=True, over=[YEAR])
    *_, lower, upper, mean = drawn(curves.to_vegalite(theme="manuscript"), "line")
    (line,) = curves.lines
    assert_in_proportion([p["y"] for p in lower + upper + mean], np.r_[line.lower, line.upper, line.estimate])


def test_hidden_levels_are_counted_and_long_names_keep_their_ends():
    names = [f"One storey, built in 1946 or later, style {letter}" for letter in "ABCDEFGHIJKL"]
    shown = texts(examples.curves(over=[examples.categorical("kind", names, hidden=12)]).to_vegalite())
    assert "kind (12 rarer levels not shown)" in shown
    assert [text[-1] for text in shown if text.startswith("One")] == list("ABCDEFGHIJKL")


@pytest.mark.parametrize("name", examples.GALLERY)
def test_a_manuscript_figure_has_no_colour(name):
    result, options = examples.GALLERY[name]()
    svg = vl_convert.vegalite_to_svg(result.to_vegalite(theme="manuscript", **options))
    colours = re.findall(r'"#(\w\w)(\w\w)(\w\w)"', svg) + re.findall(r"rgb\((\d+), (\d+), (\d+)\)", svg)
    assert colours
    assert {colour for colour in colours if len(set(colour)) > 1} == set()


@pytest.mark.parametrize("theme", ["notebook", "manuscript"])
@pytest.mark.parametrize("variants", [examples.METHODS, examples.ARMS])
def test_the_legend_has_each_curves_own_look_once(theme, variants):
    def looks(items):
        return [(item["stroke"], tuple(item["strokeDash"])) for item in items]

    spec = examples.curves(variants=variants, over=[YEAR, STAGE]).to_vegalite(theme=theme)
    samples, curves = drawn(spec, "rule")[0], [points[0] for points in drawn(spec, "line")]
    assert looks(samples) == looks(curves)
    assert len(set(looks(curves))) == len(variants)


@pytest.mark.parametrize("width", [600, 1600])
@pytest.mark.parametrize("which", ["both", "continuous"])
def test_a_figure_with_long_names_keeps_to_its_width(width, which):
    long = replace(YEAR, title="The year in which the respondent first moved to the present address")
    curves = examples.curves(variants=examples.ARMS, over=[long, BILIRUBIN, STAGE, DISTRICT, EDEMA])
    assert files.svg(curves.to_vegalite(which=which, width=width)).size[0] == pytest.approx(width, rel=0.15)


def test_the_facet_chart_takes_a_style_and_a_layer():
    chart = examples.curves(over=[YEAR, STAGE, VISITS]).chart("continuous")
    assert type(chart) is alt.FacetChart
    chart.spec += alt.Chart().mark_rule(color="tomato").encode(y=alt.datum(0.6))
    spec = chart.configure_axis(labelColor="teal").properties(title="Figure 2").to_dict()
    items = [item for mark in marks(spec) for item in mark["items"]]
    assert len({item["x"] for item in items if item.get("stroke") == "tomato"}) == 2
    assert any(item.get("fill") == "teal" for item in items)
    assert {"Figure 2", examples.SURVIVAL.label} <= set(texts(spec))


def test_which_picks_panels_or_says_that_there_are_none():
    shown = texts(examples.curves(over=[YEAR, STAGE]).to_vegalite(which="categorical"))
    assert ("stage" in shown, "year" in shown) == (True, False)
    with pytest.raises(ValueError, match="none of these features is categorical"):
        examples.curves(over=[YEAR]).chart("categorical")


def test_an_export_holds_no_row_label_and_no_other_column():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.random(40), "private": 987654 + rng.random(40)})
    X.index = [f"patient-{n}" for n in range(40)]
    curves = Explainer(lambda rows: rows.dose * np.sin(rows.private), X).curves("dose", ice=True)
    exported = json.dumps([curves.to_vega(), curves.to_vegalite(which="continuous")])
    exported += contents(curves, ".csv").decode() + contents(curves, ".svg").decode()
    assert re.findall(r"patient|private|987654\.", exported) == []
    # The hand-built ICE lines belong to the rows from 7000 on.
    assert not re.search(r"[ \[]7001\b", json.dumps(examples.curves(ice=3).to_vegalite()))
