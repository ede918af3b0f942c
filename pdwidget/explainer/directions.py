"""Assembles the table of each partial dependence curve's direction."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.effects import direction
from pdwidget.explainer.axes import PanelGrid, interventions_of, panel_grids
from pdwidget.explainer.estimates import Estimand, estimates
from pdwidget.explainer.queries import resolved, targets_of
from pdwidget.explainer.settings import Settings
from pdwidget.explainer.state import ExplainerState


def directions(state: ExplainerState, names: Sequence[Hashable], settings: Settings) -> pd.DataFrame:
    """One row for each feature, model, group, value of `at` and class."""
    query, measure = resolved(state, settings)
    axes = panel_grids(state, [state.feature(name, has_grid=True) for name in names], settings)
    found = [
        row
        for model, group, at in product(
            state.models, state.groups(settings.by), interventions_of(state, settings)
        )
        for row in _rows(state, Estimand(model, query, group=group, at=at), axes)
    ]
    table = pd.DataFrame([row for _, row in sorted(found, key=lambda own: own[0])])
    table = table.drop_duplicates(["feature", "model", "group", "at", "target"])
    return table.assign(scale=measure.scale, time=measure.time)


def _rows(
    state: ExplainerState, estimand: Estimand, axes: Sequence[PanelGrid]
) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each with its feature's place."""
    rows = estimand.among(estimand.sample(state))
    # The missing value lies nowhere along an axis, so it counts only where there is nothing else to compare.
    means = [
        mean[: own.axis.size] if own.axis.size > 1 else mean
        for own, mean in zip(axes, estimates(state, estimand, [own.grid for own in axes]), strict=True)
    ]
    ends = [np.array([mean.argmin(axis=0), mean.argmax(axis=0)]) for mean in means]
    sweeps = [own.grid[np.unique(points)].sweep for own, points in zip(axes, ends, strict=True)]
    cubes = estimand.model.predictor.ice(rows, sweeps, estimand.query)
    for (place, own), (k, target) in product(enumerate(axes), enumerate(targets_of(state, estimand.query))):
        axis, curve, (low, high) = own.axis, means[place][:, k], ends[place][:, k]
        ice = cubes[place][:, np.searchsorted(np.unique(ends[place]), [low, high]), k]
        is_flat, is_ordered = direction.is_flat(curve), axis.kind != "categorical" and axis.size > 1
        row = {
            "feature": axis.feature,
            "direction": "flat" if is_flat else direction.shape(curve) if is_ordered else "differs by level",
            "lowest_at": None if is_flat else axis.texts[low],
            "lowest": curve[low],
            "highest_at": None if is_flat else axis.texts[high],
            "highest": curve[high],
            "against": np.nan if is_flat else direction.share_against(ice[:, 0], ice[:, 1], rows.weights),
            "group": estimand.group and estimand.group.name,
            "at": estimand.at.beside(own.grid.feature).name,
            "model": estimand.model.name,
            "target": target,
        }
        yield place, row
