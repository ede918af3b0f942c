"""Hand-built results, whose right picture is known without any model."""

import numpy as np
import pandas as pd

from pdwidget import Explainer
from pdwidget.charts.panel import Axis, Line, Panel
from pdwidget.common.methods import MISSING
from pdwidget.effects.merging import merge_path
from pdwidget.results.curves import Curves
from pdwidget.results.importance import Importance
from pdwidget.results.measure import Band, Measure
from pdwidget.results.merge import LevelMerge
from pdwidget.results.pairs import Interactions, Surface

SURVIVAL = Measure("surv", time=1788.0)
AWKWARD = [
    "a.b[0]",
    'say "no"',
    "it's: \\n",
    "</script><b>x</b>",
    "=1+1",
    "'=2",
    "年齢",
    "constructor",
    "if",
    "datum.x",
    "NA",
]


def numeric(name, values, kind="numeric", missing=False):
    values = np.asarray(values, dtype=float)
    levels = [None] * len(values)
    if kind == "date":
        levels = [stamp.date().isoformat() for stamp in pd.to_datetime(values, unit="ms")]
    rug = np.quantile(values, np.linspace(0, 1, 40) ** 2)
    values = np.append(values, [np.nan] * missing)
    return Axis(name, name, kind, values, (*levels, *[MISSING] * missing), np.full(len(values), 7), rug)


def categorical(name, levels, hidden=0):
    counts = 10 * np.arange(1, len(levels) + 1)
    return Axis(name, name, "categorical", np.full(len(levels), np.nan), tuple(levels), counts, None, hidden)


def line(axis, shift=0.0, ice=0, band=False, **names):
    estimate = 0.6 + shift + 0.15 * np.cos(np.linspace(0, 2.5, len(axis.levels)))
    bounds = (estimate - 0.04, estimate + 0.05) if band else (None, None)
    if not ice:
        return Line(estimate, *bounds, **names)
    offsets = np.random.default_rng(0).normal(scale=0.07, size=(ice, 1))
    return Line(estimate, *bounds, ice=estimate + offsets, ice_rows=7000 + np.arange(ice), **names)


def axes():
    days = pd.date_range("2019-01-01", periods=30, freq="MS").as_unit("ms").astype("int64")
    return [
        numeric("bilirubin", np.geomspace(0.4, 18, 50), missing=True),
        numeric("year", np.arange(1950, 2011, 2), "integer"),
        categorical("stage", ["I", "II", "III", MISSING]),
        numeric("entered", days, "date"),
        categorical("district", [f"District number {n}" for n in range(25)], hidden=12),
        numeric("edema", [0, 1], "integer"),
    ]


def curves(ice=0, band=False, variants=({},), over=None, measure=SURVIVAL, by=None):
    panels = tuple(
        Panel(axis, tuple(line(axis, -0.1 * at, ice, band, **names) for at, names in enumerate(variants)))
        for axis in over or axes()
    )
    return Curves(
        panels, measure, "trees", 276, 276, by=by, band=Band("bootstrap", 0.95, 25, 25) if band else None
    )


def importance(names=("bilirubin", "age", "copper")):
    values = np.linspace(0.3, 0.05, len(names))
    return Importance("varpro", names, names, values, values / 10, values > 0.1, "Variable priority")


def surface(a, b):
    i, j = np.indices((len(a.levels), len(b.levels)))
    estimate = (i / i.max()) * (j / j.max())
    interaction = estimate - estimate.mean(0) - estimate.mean(1, keepdims=True) + estimate.mean()
    return Surface(a, b, estimate, interaction, (abs(i / i.max() - j / j.max()) < 0.6) * 3, SURVIVAL, "trees")


def interactions(names=("bilirubin", "age", "copper")):
    pairs = ((0, 2), (0, 1), (1, 2))
    return Interactions(names, names, pairs, np.array([0.3, 0.1, 0.0]), np.array([0.04, 0.01, 0.0]), SURVIVAL)


def merge(levels=("a", "b", "c", "d", "e"), title="district"):
    means = np.arange(len(levels)) // 2 + np.arange(len(levels)) / 1000
    path = merge_path(means + np.linspace(-1, 1, 50)[:, None], None, "adaptive")
    return LevelMerge(categorical(title, levels), tuple(levels), SURVIVAL.label, path, 2)


def surrogate(number="size", levels=("a", "b", "c", "d"), title="district"):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({number: rng.random(200), title: rng.choice(levels, 200)})

    def model(rows):
        return rows[number] ** 2 + rows[title].isin(levels[:2])

    return Explainer(model, X, model(X) + rng.normal(0, 0.1, 200)).surrogate()


METHODS = [{"method": method} for method in ("pd", "ale", "nonparametric")]
ARMS = [{"model": model, "group": arm} for model in ("Forest", "Cox") for arm in ("Drug", "Placebo")]

# Each makes a result and the options of its chart.
GALLERY = {
    "ice and bands": lambda: (curves(ice=8, band=True), {}),
    "methods": lambda: (curves(variants=METHODS, over=axes()[:3]), {"share_y": False}),
    "models by arm": lambda: (curves(band=True, variants=ARMS, over=axes()[:3], by="arm"), {}),
    "facet": lambda: (curves(ice=8, band=True, variants=ARMS[:2]), {"which": "continuous"}),
    "importance": lambda: (importance(), {}),
    "numeric surface": lambda: (surface(axes()[0], axes()[3]), {}),
    "mixed surface": lambda: (surface(axes()[2], axes()[1]), {"show": "interaction"}),
    "interactions": lambda: (interactions(), {}),
    "merge": lambda: (merge(), {}),
    "surrogate": lambda: (surrogate(), {}),
}
