"""The charts of rankings, surfaces, merged levels and surrogates, as Vega draws them."""

import numpy as np
import pytest

from tests.charts import examples
from tests.charts.rendering import drawn, texts


def test_bars_run_from_the_best_down_in_proportion():
    ranking = examples.importance()
    bars = drawn(ranking.to_vegalite(), "rect")[-1]
    assert (np.diff([bar["y"] for bar in bars]) > 0).all()
    widths = np.array([bar["width"] for bar in bars])
    np.testing.assert_allclose(widths / widths[0], ranking.importance / ranking.importance[0])
    assert [bar["fill"] == bars[0]["fill"] for bar in bars] == ranking.selected.tolist()


def test_a_cut_ranking_says_so():
    shown = texts(examples.importance().to_vegalite(top=2))
    assert "copper" not in shown
    assert any("top 2 of 3 features" in text for text in shown)


@pytest.fixture
def surface():
    return examples.surface(examples.numeric("a", range(12)), examples.numeric("b", range(9)))


def test_empty_cells_are_faded_in_colour_and_dotted_in_grey(surface):
    empty = surface.count.ravel() == 0
    (cells,) = drawn(surface.to_vegalite(), "rect")
    np.testing.assert_array_equal([cell["opacity"] < 1 for cell in cells], empty)
    grey = surface.to_vegalite(theme="manuscript")
    (cells,), (dots,) = drawn(grey, "rect"), drawn(grey, "symbol")
    centres = np.array([(cell["x"] + cell["width"] / 2, cell["y"] + cell["height"] / 2) for cell in cells])
    np.testing.assert_allclose([(dot["x"], dot["y"]) for dot in dots], centres[empty], atol=0.3)


def test_a_surfaces_table_names_its_features_and_scale(surface):
    named = surface.to_frame()[["feature_a", "feature_b", "scale", "time"]].drop_duplicates()
    assert named.to_numpy().tolist() == [["a", "b", "surv", 1788]]


def test_contours_follow_their_heights(surface):
    points = surface.to_vegalite()["datasets"]["contours"]
    # The example is x y, which is linear along each edge of a cell.
    np.testing.assert_allclose([p["x"] / 11 * p["y"] / 8 for p in points], [p["height"] for p in points])
    levels = examples.surface(surface.a, examples.categorical("b", list("xyz")))
    assert drawn(levels.to_vegalite(), "line") == []


def test_each_pair_has_a_cell_with_its_strength():
    spec = examples.interactions().to_vegalite()
    assert [item["text"] for item in drawn(spec, "text")[0]] == ["0.040", "0.010", "0"]
    assert len({(cell["x"], cell["y"]) for cell in drawn(spec, "rect")[0]}) == 3


def test_the_merging_tree_has_a_leaf_beside_each_level_and_one_branch_per_group_at_the_cut():
    merge = examples.merge()
    assert merge.groups == [["a", "b"], ["c", "d"], ["e"]]
    spec = merge.to_vegalite()
    (dots,), ((cut,), branches) = drawn(spec, "symbol"), drawn(spec, "rule")
    colours = [dot["fill"] for dot in dots]
    assert [colours.index(colour) for colour in colours] == [0, 0, 2, 2, 4]
    left = min(branch["x"] for branch in branches)
    leaves = sorted((branch for branch in branches if branch["x"] == left), key=lambda branch: -branch["y"])
    assert [leaf["stroke"] for leaf in leaves] == colours
    np.testing.assert_allclose([leaf["y"] for leaf in leaves], [dot["y"] for dot in dots], atol=0.5)
    rows = spec["datasets"]
    assert sum(row["x"] < rows["cut"][0]["x"] < row["x2"] for row in rows["branches"]) == 3
    assert cut["x"] > left


@pytest.mark.parametrize("levels", [["a"], ["a", "b"]])
def test_a_single_group_is_called_no_effect(levels):
    assert "1 group: no effect" in texts(examples.merge(levels).to_vegalite())


def test_a_surrogates_term_is_drawn_under_the_dotted_curve_that_it_replaces():
    spec = examples.surrogate().to_vegalite()
    term, curve = drawn(spec, "line")
    assert (term[0]["strokeDash"], curve[0]["strokeDash"]) == ([1, 0], [2, 3])
    np.testing.assert_allclose([p["y"] for p in term], [p["y"] for p in curve], atol=0.5)
    assert {"Surrogate's term", "Black box", "size", "district"} <= set(texts(spec))
