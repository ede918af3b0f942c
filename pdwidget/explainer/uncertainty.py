"""Which kinds of band apply, and the draws of any curves. Every band and p-value starts from those."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import groupby

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.common.cache import cached
from pdwidget.common.methods import BANDS, METHODS
from pdwidget.common.progress import counting_towards, report_progress
from pdwidget.data.grid import Grid
from pdwidget.explainer.estimates import Estimand, estimates, refit_estimates
from pdwidget.explainer.settings import Settings
from pdwidget.explainer.state import ExplainerState
from pdwidget.inference import analytic
from pdwidget.inference.draws import Draws, Transform
from pdwidget.inference.intervals import effective_df
from pdwidget.inference.resampling import stretch
from pdwidget.models.links import LOG
from pdwidget.results.measure import Band

EARLY_COUNTS = (5, 15, 50, 150, 500)


def band_kind(state: ExplainerState, settings: Settings) -> str | None:
    """None for no band. A kind that cannot be given is an error."""
    if not settings.bands:
        return None
    reasons = why_not_with(settings, why_not_by_kind(state))
    if reason := reasons.get(kind := chosen_kind(settings, reasons)):
        raise ValueError(f"bands: {reason}")
    if settings.simultaneous and (reason := why_not_simultaneous(state, settings)):
        raise ValueError(f"simultaneous: {reason}")
    return kind


def why_not_simultaneous(state: ExplainerState, settings: Settings) -> str | None:
    """They, and the test of a flat curve, are given where the coverage benchmark shows that they hold."""
    if state.route != "linear":
        return (
            "Simultaneous bands need a linear, generalised linear or Cox model. For a forest they held the "
            "whole curve too seldom."
        )
    if any(METHODS[name].twins for name in settings.methods):
        return "Simultaneous bands are for partial dependence and ALE only."
    return None


def chosen_kind(settings: Settings, reasons: Mapping[str, str]) -> str:
    if isinstance(settings.bands, str):
        return settings.bands
    return "bootstrap" if "analytic" in reasons else "analytic"


def why_not_by_kind(state: ExplainerState) -> dict[str, str]:
    """For each kind that some model rules out."""
    reasons = {}
    for kind in BANDS:
        for model in reversed(state.models):
            if reason := model.why_no_analytic if kind == "analytic" else model.why_no_refit:
                reasons[kind] = reason if model.name is None else f"{model.name}: {reason}"
    return reasons


def why_not_with(settings: Settings, by_kind: Mapping[str, str]) -> dict[str, str]:
    """Adds what the settings rule out."""
    if not all(METHODS[name].pointwise for name in settings.methods):
        return {"analytic": "Analytic bands are for partial dependence only.", **by_kind}
    if settings.scale == "mortality":
        return {"analytic": "Analytic bands are not given for mortality.", **by_kind}
    return dict(by_kind)


def draws_of(
    state: ExplainerState,
    estimands: Sequence[Estimand],
    grids: Sequence[Grid],
    kind: str | None,
    refits: int,
    *,
    of_population: bool = False,
) -> list[Draws]:
    """
    For each grid. The series are each estimand's classes or horizons in turn, all on one scale. `kind` is
    what `band_kind` gives, and with None there are estimates alone.

    A model's own covariance holds the rows fixed. `of_population` adds the error of having sampled them,
    as refits and a Cox model's influences always do.
    """
    is_bounded = all(METHODS[own.method].bounded for own in estimands)
    bounds = estimands[0].query.scale.bounds if is_bounded else (-np.inf, np.inf)
    # By estimand, then by grid: replicate by point by the query's width.
    found = [
        _from_refits(state, own, grids, None if kind == "analytic" else kind, refits) for own in estimands
    ]
    draws = []
    for grid, parts in zip(grids, zip(*found, strict=True), strict=True):
        values = np.concatenate([part.swapaxes(1, 2) for part in parts], axis=1)
        if kind == "analytic":
            own = cached(
                (tuple(estimands), grid.key, kind, of_population),
                partial(_analytic, state, estimands, grid, values[0], of_population),
            )
        else:
            df = _degrees_of_freedom(state, estimands, grid) if kind else np.zeros(values.shape[1:])
            own = Draws(values, df, stretch(kind, state.training) if kind else 1.0)
        draws.append(replace(own, bounds=bounds, link=link_of(estimands[0])))
    given = [~np.isnan(own.values) for own in draws]
    if kind and any(own[0].any() for own in given) and not any(own[1:].any() for own in given):
        raise ValueError(
            "bands: too few refits could give these curves. If you passed refit=, it must return a model "
            f"that has the scale {estimands[0].query.scale.name!r}."
        )
    return draws


def band_of(state: ExplainerState, settings: Settings, kind: str, refits: int, fewest: int) -> Band:
    """For a caption. `fewest` is the least `usable` of an `Interval`, where it has a standard error."""
    groups = None if state.training.groups is None else state.training.units
    band = Band(kind, settings.level, simultaneous=settings.simultaneous, groups=groups)
    return band if kind == "analytic" else replace(band, refits=refits, fewest=min(refits, fewest))


def early_counts(state: ExplainerState, kind: str, refits: int) -> list[int]:
    """The numbers of refits at which to show a band while the others are still to be made."""
    if kind == "analytic":
        return []
    made = min(len(own.refits.made.get(kind, [])) if own.has_refits else 0 for own in state.models)
    return [count for count in EARLY_COUNTS if made < count < refits]


def show_early(counts: Sequence[int], refits: int, show: Callable[[int], None]) -> None:
    """At each of the `early_counts`. Most of the first few refits may fail, and yet few of all."""
    for count in counts:
        with suppress(ValueError), counting_towards(refits, count):
            show(count)


def link_of(estimand: Estimand) -> Transform | None:
    """RMST has none, because it lies nearer to its horizon than to 0."""
    scale = estimand.query.scale
    if METHODS[estimand.method].contrast or scale.name == "rmst":
        return None
    is_rate = scale.name == "response" and scale.transform is None and estimand.model.spec.link is LOG
    return "logit" if scale.bounds == (0, 1) else "log" if is_rate or scale.bounds[0] == 0 else None


def _analytic(
    state: ExplainerState, estimands: Sequence[Estimand], grid: Grid, estimate: Floats, of_population: bool
) -> Draws:
    by_model, df = [], []
    for model, grouped in groupby(estimands, lambda own: own.model):
        influence, parts, its_own = model.influence, [], list(grouped)
        for own in its_own:
            sample = own.sample(state)
            left_out = 1 if of_population else state.data.share_left_out(sample)
            parts.append(analytic.deviations(influence, own.among(sample), grid.sweep, own.query, left_out))
        by_model.append(np.concatenate(parts, axis=1))
        own_df = _degrees_of_freedom(state, its_own, grid) if influence.df is None else influence.df
        if influence.cox and its_own[0].query.scale.timed and state.training.groups is None:
            # Early and late, a few events or a few rows at risk make up most of a baseline hazard's error.
            own_df = np.minimum(own_df, effective_df(by_model[-1]))
        df.append(np.broadcast_to(own_df, by_model[-1].shape[1:]))
    return analytic.draws(estimate, by_model, np.concatenate(df))


def _degrees_of_freedom(state: ExplainerState, estimands: Sequence[Estimand], grid: Grid) -> Floats:
    """Resampling shows only how the groups vary, and at a level only how its own rows do."""
    data = state.training

    def sizes(own: Grid) -> Floats:
        return cached(("level sizes", own.key), lambda: data.level_sizes(own.feature, own.numbers))

    units = np.inf if data.groups is None else data.units
    most = [min([units, *(sizes(value.grid)[0] for value in own.at.values)]) for own in estimands]
    return np.minimum(sizes(grid), np.repeat(most, [own.query.width for own in estimands])[:, None]) - 1


def _from_refits(
    state: ExplainerState, estimand: Estimand, grids: Sequence[Grid], kind: str | None, count: int
) -> list[Floats]:
    """A failed refit keeps its place, so that the models stay paired."""
    stacks = [np.full((1 + count if kind else 1, len(grid), estimand.query.width), np.nan) for grid in grids]
    for stack, estimate in zip(stacks, estimates(state, estimand, grids), strict=True):
        stack[0] = estimate
    for refit in estimand.model.refits.first(kind, count) if kind else []:
        for stack, curve in zip(stacks, refit_estimates(state, estimand, grids, refit), strict=True):
            stack[1 + refit.number] = curve
        report_progress("Bands", 1 + refit.number, count)
    return stacks
