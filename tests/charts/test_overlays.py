"""An enlarged panel, clusters and merged levels, in an export."""

from dataclasses import replace

import numpy as np
import pytest

from pdwidget.charts.drawing import series_of
from pdwidget.charts.figure import Figure
from pdwidget.charts.panel import Bars, Focus, Subset
from pdwidget.charts.theme import THEMES
from pdwidget.results import files
from tests.charts import examples
from tests.charts.rendering import texts

BILIRUBIN, YEAR, STAGE, *_ = examples.axes()


def shown(figure, which="both"):
    return texts(files.vegalite(figure.chart(which, "notebook", None)))


@pytest.mark.parametrize("in_grid", [[0], [0, 1], [1]])
def test_an_enlarged_feature_is_exported_once(in_grid):
    curves = examples.curves(over=[YEAR, BILIRUBIN])
    grid = replace(curves, panels=tuple(curves.panels[at] for at in in_grid))
    figure = Figure(grid.panels, grid.label, focus=Focus(curves.panels[0]))
    for which in ("both", "continuous"):
        words = shown(figure, which)
        assert (words.count("year"), words.count("bilirubin")) == (1, in_grid.count(1))
    whole = grid.including(curves.panels[0])
    assert (whole.features.count("year"), whole.caption.count("year")) == (1, 1)


@pytest.mark.parametrize("theme", THEMES)
@pytest.mark.parametrize("groups", [1, 3, 12])
def test_no_two_entries_of_a_legend_look_alike(groups, theme):
    variants = [{"group": f"arm {at}"} for at in range(groups)]
    curves = examples.curves(ice=6, variants=variants, over=[STAGE, YEAR])
    clusters = tuple(Subset(f"Cluster {at}", 7000 + np.arange(at, 6, 3), np.ones(2)) for at in range(3))
    focus = Focus(curves.panels[0], groups=(("1: I", ("I",)), ("2: II + III", ("II", "III"))))
    layout = Figure(curves.panels, curves.label, subsets=clusters, focus=focus).layout(THEMES[theme], 900)
    styles = series_of(layout.drawings)
    assert len({(style.colour, style.shape) for style in styles}) == len(styles) == groups + 5
    if theme == "notebook" and groups < 12:
        assert len({style.colour for style in styles}) == len(styles)
    assert {style for drawing in layout.drawings for style in drawing.look.series} == set(styles)


def test_what_is_not_per_group_says_all_rows():
    curves = examples.curves(variants=examples.ARMS[:2], over=[YEAR], by="arm")
    focus = Focus(
        replace(curves.panels[0], bars=Bars("Rows", np.array([30, 40]), np.array([1950.0, 1980, 2010])))
    )
    assert shown(Figure((), curves.label, focus=focus)).count("all rows") == 1
    assert "all rows" not in texts(examples.curves(variants=examples.METHODS, over=[YEAR]).to_vegalite())
