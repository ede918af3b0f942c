"""Names and titles, as they read in print."""

from xml.etree import ElementTree

import numpy as np
import pytest

from pdwidget.results import files
from tests.charts import examples
from tests.charts.rendering import drawn, marks, texts

CLASSES = [
    "One_and_Half_Story_Unfinished_All_Ages",
    "One_and_Half_Story_Finished_All_Ages",
    "One_and_Half_Story_PUD_All_Ages",
    "Two_Story_1946_and_Newer",
    "Two_Story_PUD_1946_and_Newer",
    "Split_Foyer",
]
CHARTS = {
    "curves": lambda: examples.curves(over=[examples.categorical("class", CLASSES)]),
    "importance": lambda: examples.importance(tuple(CLASSES)),
    "merge": lambda: examples.merge(CLASSES),
    "surface": lambda: examples.surface(examples.axes()[1], examples.categorical("class", CLASSES)),
}


@pytest.mark.parametrize("name", CHARTS)
def test_no_two_names_read_the_same_in_one_column_of_print(name):
    shown = texts(CHARTS[name]().to_vegalite(theme="manuscript", width=321))
    assert len({text for text in shown if text.startswith(("One", "Two", "Split"))}) == len(CLASSES)


def test_with_room_long_names_stand_upright_and_whole():
    spec = CHARTS["curves"]().to_vegalite(width=900)
    labels = [item for items in drawn(spec, "text", "axis-label") for item in items]
    assert ["".join(item["text"]) for item in labels[: len(CLASSES)]] == CLASSES
    assert {item["angle"] for item in labels[: len(CLASSES)]} == {0}


def test_names_that_differ_only_in_spaces_are_quoted():
    shown = texts(examples.curves(over=[examples.categorical("kind", ["a", "a ", "b"])]).to_vegalite())
    assert {"'a'", "'a\xa0'", "b"} <= set(shown)


@pytest.mark.parametrize("which", ["both", "continuous"])
@pytest.mark.parametrize("values", [np.linspace(0, 1_008_000, 30), [200_000, 500_000, 1_000_000]])
def test_the_missing_values_label_is_clear_of_the_last_tick(values, which):
    curves = examples.curves(over=[examples.numeric("income", values, missing=True)])
    items = [item for mark in marks(curves.to_vegalite(which=which, width=900)) for item in mark["items"]]
    last, missing = (
        next(item for item in items if item.get("text") == text) for text in ("1,000,000", "(missing)")
    )
    # In Helvetica, the two are 4.45 and 4.0 font sizes wide.
    assert missing["x"] + missing["dx"] - 2.0 * 11 > last["x"] + 2.23 * 11 + 5


def test_a_figure_takes_a_title_and_a_y_title():
    curves = examples.curves(over=examples.axes()[1:3])
    for which in ("both", "continuous"):
        shown = texts(curves.to_vegalite(which=which, title="Figure <2>", y_title="Five-year survival"))
        assert {"Figure <2>", "Five-year survival"} <= set(shown)
        assert curves.label not in shown
    for make in (*CHARTS.values(), examples.interactions):
        assert "Figure 3" in texts(make().to_vegalite(title="Figure 3"))
    with pytest.raises(TypeError, match="y_title must be text"):
        curves.chart(y_title=5)


def test_a_long_title_keeps_to_the_width():
    spec = CHARTS["curves"]().to_vegalite(theme="manuscript", width=321, title="A rather long title " * 6)
    assert float(ElementTree.fromstring(files.svg(spec).text).get("width")) < 1.1 * 321
