"""Assembles `Contrasts`: the draws of two means over the same rows, compared."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.common.contrasts import CONTRASTS, RATIOS, why_no_contrast
from pdwidget.common.errors import check_choice, listing
from pdwidget.common.progress import warn
from pdwidget.data.feature import Feature
from pdwidget.data.groups import Group, Intervention
from pdwidget.data.shifts import StepEnds, with_value
from pdwidget.explainer.axes import by_feature, interventions_of
from pdwidget.explainer.comparisons import ComparedPoints, check_contrast_count, compared
from pdwidget.explainer.estimates import Estimand
from pdwidget.explainer.explained import ExplainedModel
from pdwidget.explainer.queries import resolved, targets_of, with_notes
from pdwidget.explainer.rankings import ranked
from pdwidget.explainer.settings import Settings, as_list, check_horizons, check_values
from pdwidget.explainer.state import ExplainerState
from pdwidget.explainer.uncertainty import band_kind, band_of, draws_of, link_of
from pdwidget.inference.contrasts import contrast, without_rounding
from pdwidget.inference.draws import Draws
from pdwidget.inference.intervals import interval
from pdwidget.models.query import Query
from pdwidget.results.contrasts import NUMBERS, Contrasts, ContrastSeries
from pdwidget.results.measure import Measure

REFITS = 200


def contrasts(
    state: ExplainerState,
    settings: Settings,
    kind: str,
    values: Any,
    times: Any,
    *,
    top_only: bool = False,
) -> Contrasts:
    """`times` stands in for the settings' one `time`. Without `top_only`, `nvars` does not apply."""
    check_choice("contrast", kind, CONTRASTS)
    check_values("values", {} if values is None else values)
    check_horizons("time", times)
    query, measure = _query(state, settings, as_list(times))
    scale = query.scale
    if reason := why_no_contrast(kind, scale):
        usable = listing(own for own in CONTRASTS if not why_no_contrast(own, scale))
        raise ValueError(
            f"contrast: there is no {kind!r} on the scale {scale.name!r}: {reason}. Use {usable}."
        )
    settings = replace(settings, simultaneous=settings.simultaneous and len(query.times) > 1)
    try:
        bands = band_kind(state, settings)
    except ValueError as error:
        raise ValueError(f"{error} For estimates alone, pass bands=False.") from None

    by = None if settings.by is None else state.table.feature(settings.by, "by")
    groups, ats = state.groups(settings.by), interventions_of(state, settings)
    given = by_feature(state, values, "values")
    features = _features(state, settings, given, by, ats[0], query, top_only)
    plans = [compared(state, feature, given.get(feature), kind, query) for feature in features]
    series = _series(state, query, groups, ats)
    check_contrast_count(plans, len(series))

    found = [_of_model(state, settings, model, query, groups, ats, plans, bands) for model in state.models]
    numbers = {name: np.hstack([own[name] for own in found]) for name in (*NUMBERS, "usable")}
    fewest = int(numbers.pop("usable")[~np.isnan(numbers["se"])].min(initial=settings.refits))
    links = {link_of(Estimand(model, query)) for model in state.models}
    result = Contrasts(
        kind=kind,
        comparisons=tuple(own for plan in plans for own in plan.comparisons),
        series=tuple(series),
        numbers=numbers,
        measure=with_notes(state, measure, features),
        band=band_of(state, settings, bands, settings.refits, fewest) if bands else None,
        rows=len(state.rows_by(by)),
        total_rows=len(state.table),
        weighted=state.weights is not None,
        by=by.title if by else None,
        at=tuple(own.name for own in ats if own.name),
        link="log" if kind in RATIOS else links.pop() if len(links) == 1 else None,
    )
    _require_ratios(result)
    return result


def _query(state: ExplainerState, settings: Settings, times: list[Any]) -> tuple[Query, Measure]:
    asked = [resolved(state, replace(settings, time=time)) for time in times]
    query, measure = asked[0]
    horizons = tuple(sorted({time for own, _ in asked for time in own.times}))
    return replace(query, times=horizons), replace(measure, time=None) if len(horizons) > 1 else measure


def _features(
    state: ExplainerState,
    settings: Settings,
    given: dict[Feature, Any],
    by: Feature | None,
    at: Intervention,
    query: Query,
    top_only: bool,
) -> list[Feature]:
    if settings.features is None:
        offered = ranked(state, settings.rank) if top_only else state.features
        usable = [own for own in offered if not state.why_no_curve(own, query)]
        features = [own for own in usable if own is not by and at.beside(own) == at] or usable
        features = features[: settings.nvars] if top_only else list(dict.fromkeys([*features, *given]))
    else:
        features = state.named(settings.features)
    for feature in features:
        state.feature(feature.name, "features", has_grid=True)
        if feature.why_no_panel and feature not in given:
            raise ValueError(
                f"features: {feature.name!r} has no contrast, because {feature.why_no_panel}. "
                f"To get one anyway, give its values: values={{{feature.name!r}: [...]}}."
            )
        state.require_curve(feature, query, "features")
    if not features:
        raise ValueError(f"scale: no feature of this model has a contrast on {query.scale.name!r}.")
    # A contrast would overwrite the values that `at` sets.
    if overwriting := [own for own in features if at.beside(own) != at]:
        message = f"at: there is no contrast of {listing(own.name for own in overwriting)} while it is set."
        if len(overwriting) == len(features):
            raise ValueError(f"{message} Name another feature.")
        warn(message)
    return [own for own in features if own not in overwriting]


def _pairs(groups: int, values: int) -> list[tuple[int, int]]:
    """
    Places among the groups by the values of `at`. Each later group is compared with the first at the same
    value, and each later value with the first in the same group.
    """
    places = range(groups * values)
    return [(own, own % values) for own in places[values:]] + [
        (own, own - own % values) for own in places if own % values
    ]


def _series(
    state: ExplainerState, query: Query, groups: Sequence[Group | None], ats: Sequence[Intervention]
) -> list[ContrastSeries]:
    """By model, class, horizon, group and value of `at`. The comparisons between those follow them."""
    names = [_name(group, at) for group, at in product(groups, ats)]
    parts: list[tuple[str | None, str | None]] = [(name, None) for name in names]
    parts += [(names[later], names[first]) for later, first in _pairs(len(groups), len(ats))]
    times: Sequence[float | None] = query.times or [None]
    aspects = product(state.models, targets_of(state, query), times, parts)
    return [ContrastSeries(model.name, target, time, *part) for model, target, time, part in aspects]


def _name(group: Group | None, at: Intervention) -> str | None:
    if group is None:
        return at.name
    return group.name if at.name is None else f"{group.name}, {at.name}"


def _of_model(
    state: ExplainerState,
    settings: Settings,
    model: ExplainedModel,
    query: Query,
    groups: Sequence[Group | None],
    ats: Sequence[Intervention],
    plans: list[ComparedPoints],
    bands: str | None,
) -> dict[str, Floats]:
    """Each of the numbers, as comparisons by series."""
    batches = defaultdict(list)
    for plan in plans:
        is_step = isinstance(plan.grid, StepEnds)
        batches[tuple(with_value(own, plan.grid.feature) if is_step else own for own in groups)].append(plan)
    # Chance differences between the groups' rows are much of the error of comparing them.
    of_population, found = len(groups) > 1 and not state.training.is_train, {}
    for among, batch in batches.items():
        estimands = [Estimand(model, query, group=group, at=at) for group, at in product(among, ats)]
        grids = [plan.grid for plan in batch]
        by_grid = draws_of(state, estimands, grids, bands, settings.refits, of_population=of_population)
        for plan, means in zip(batch, by_grid, strict=True):
            found[plan] = _numbers(means, plan, _pairs(len(groups), len(ats)), query, settings)
    return {name: np.vstack([found[plan][name] for plan in plans]) for name in (*NUMBERS, "usable")}


def _numbers(
    means: Draws, plan: ComparedPoints, pairs: list[tuple[int, int]], query: Query, settings: Settings
) -> dict[str, Floats]:
    """The series are those of each group and value of `at` in turn, and then those of the `pairs`."""
    kind = plan.comparisons[0].kind
    to, reference = means.take(points=plan.others), means.take(points=[plan.reference])
    parts = [draws := contrast(to, reference, kind if kind in RATIOS else "difference")]
    if pairs:
        series = np.arange(len(draws.estimate)).reshape(-1, query.width)
        later, first = (draws.take(series[list(places)].ravel()) for places in zip(*pairs, strict=True))
        parts.append(contrast(later, first))
    size = 1 if draws.logged else np.fmax.reduce(np.abs(means.estimate), axis=None)
    summaries = [_summary(without_rounding(own, size), query, settings) for own in parts]
    stacked = {name: np.hstack([own[name] for own in summaries]) for name in summaries[0]}
    found = {name: own.swapaxes(1, 2).reshape(len(own), -1) for name, own in stacked.items()}
    widths = plan.widths[:, None]
    found["lower"], found["upper"] = np.sort([found["lower"] / widths, found["upper"] / widths], axis=0)
    return found | {"estimate": found["estimate"] / widths, "se": found["se"] / np.abs(widths)}


def _summary(draws: Draws, query: Query, settings: Settings) -> dict[str, Floats]:
    """As comparisons by groups by width. Each contrast becomes a curve over its horizons on the way."""
    points, horizons = draws.values.shape[-1], len(query.times) or 1
    draws = draws.rearranged(lambda own: own.swapaxes(-1, -2).reshape(*own.shape[:-2], -1, horizons))
    if len(draws.replicates):
        found = vars(interval(draws, settings.level, simultaneous=settings.simultaneous))
    else:
        found = dict.fromkeys([*NUMBERS, "usable"], np.full(draws.estimate.shape, np.nan))
        found["estimate"] = np.exp(draws.estimate) if draws.logged else draws.estimate
    return {name: found[name].reshape(points, -1, query.width) for name in (*NUMBERS, "usable")}


def _require_ratios(result: Contrasts) -> None:
    undefined = np.isnan(result.numbers["estimate"])
    if result.kind not in RATIOS or not undefined.any():
        return
    need = "a ratio needs two positive means"
    if result.kind == "odds_ratio":
        need = "an odds ratio needs two probabilities that lie strictly between 0 and 1"
    if undefined.all():
        raise ValueError(f"contrast: {need}, and no feature has them here. Use 'difference'.")
    lacking = dict.fromkeys(result.comparisons[at].feature for at in np.flatnonzero(undefined.any(axis=1)))
    warn(f"contrast: {need}, so some contrasts of {listing(lacking)} are left empty.")
