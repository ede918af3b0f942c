"""From a user's scale, time and target to a query that the models can answer."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from pandas.api.types import is_list_like

from pdwidget.common import limits
from pdwidget.common.cache import cached
from pdwidget.common.errors import listing, not_among
from pdwidget.common.methods import METHODS
from pdwidget.common.progress import warn
from pdwidget.common.scales import ALL_CAUSES, SCALES, Scale
from pdwidget.data.feature import Feature
from pdwidget.explainer.options import Options
from pdwidget.explainer.settings import Settings
from pdwidget.explainer.state import ExplainerState
from pdwidget.models.links import LOG
from pdwidget.models.query import Query
from pdwidget.results.measure import TIME_UNIT, Measure, quantile_of


def resolved(
    state: ExplainerState, settings: Settings, *, single: str | None = None
) -> tuple[Query, Measure]:
    """What the models are asked, and its name. `single` names a result with room for one output."""
    spec = state.spec
    name = spec.scales[0] if settings.scale == "auto" else settings.scale
    if name not in spec.scales:
        remedy = spec.remedy if SCALES[name].family == spec.family else ""
        if name == "incidence":
            remedy = "For competing risks, pass pdwidget.CompetingRisks({cause: model})."
        message = f"scale: {name!r} does not apply to this {spec.family} model. Use {listing(spec.scales)}."
        raise ValueError(f"{message} {remedy}".strip())
    scale = spec.scale(name)
    contrasts = [method for method in settings.methods if METHODS[method].contrast]
    if contrasts and not scale.additive:
        usable = listing(own for own in spec.scales if SCALES[own].additive)
        raise ValueError(
            f"method: {contrasts[0]!r} needs a scale whose differences add up, not {name!r}. Use {usable}."
        )
    if settings.time is not None and spec.family != "survival":
        raise ValueError(f"time applies to survival models, and this is a {spec.family} model.")
    time = _horizon(state, settings.time) if scale.timed else None
    if spec.family == "survival" and not spec.targets and state.outcome:
        state.outcome.require_one_cause()
    places, several = _places(state, settings.target, scale)
    if single and len(places) > 1:
        raise ValueError(
            f"target: {single} shows one class or output at a time. Choose among {listing(spec.targets)}."
        )
    query = Query(scale, tuple(places), () if time is None else (time,))
    targets = targets_of(state, query)
    better = spec.better if name == "score" else None
    unit = state.table.labels.get(TIME_UNIT)
    measure = Measure(name, time, targets if several else targets[0], _response(state, name), better, unit)
    is_log_hazard = name == "score" and "hazard" in spec.scales
    # XGBoost's score is the hazard itself.
    is_log_hazard = is_log_hazard and not any(own.model.final.link is LOG for own in state.models)
    return query, replace(measure, title="Log relative hazard" if is_log_hazard else None, notes=state.notes)


def with_notes(state: ExplainerState, measure: Measure, features: Sequence[Feature]) -> Measure:
    """Adds what a caption says of the dummy groups and derived columns among these features."""
    notes = cached(("notes", *features), lambda: state.table.notes(features))
    return replace(measure, notes=(*measure.notes, *notes))


def targets_of(state: ExplainerState, query: Query) -> list[Any]:
    """The class or output behind each of the query's outputs. None where the model has only one."""
    targets = state.spec.targets_on(query.scale)
    return [targets[place] for place in query.outputs] if targets else [None]


def overall_query(state: ExplainerState) -> Query:
    """The auto scale, at the default horizon, on every class."""
    time = default_time(state)
    return state.spec.overall(() if time is None else (time,))


def default_time(state: ExplainerState) -> float | None:
    times = state.spec.times
    if times is None:
        return None
    observed = times if state.outcome is None else state.outcome.events(state.spec.targets)[1]
    return float(min(np.median(observed), times[-1]))


def default_place(state: ExplainerState) -> int:
    """The last class, the quantile nearest the median, or the first cause or output."""
    if quantiles := state.spec.quantiles:
        return int(np.argmin(np.abs(np.subtract(quantiles, 0.5))))
    return len(state.spec.targets) - 1 if state.spec.has_classes else 0


def _horizon(state: ExplainerState, time: float | None) -> float | None:
    times = state.spec.times
    if time is None or times is None:
        return default_time(state)
    if time > times[-1]:
        warn(f"time={time:g} is past the model's last time, so {times[-1]:g} is used.")
    return float(min(time, times[-1]))


def _places(state: ExplainerState, target: Any, scale: Scale) -> tuple[list[int], bool]:
    targets = state.spec.targets
    is_of_all_causes = state.spec.targets_on(scale) != targets
    if target is None or (is_of_all_causes and isinstance(target, str) and target == ALL_CAUSES):
        return [default_place(state)], False
    if not targets:
        raise ValueError(
            "target names a class or one of several outputs, but this model has a single output."
        )
    wanted = list(target) if is_list_like(target) else [target]
    if wanted == ["all"] and "all" not in targets:
        wanted = targets
    if not 0 < len(wanted) <= limits.GROUPS:
        raise ValueError(
            f"target: {len(wanted)} were asked for. It needs one, and the limit is {limits.GROUPS}."
        )
    for own in wanted:
        if own not in targets:
            raise ValueError(not_among("target", own, targets))
    places = list(dict.fromkeys(map(targets.index, wanted)))
    return ([0], False) if is_of_all_causes else (places, len(places) > 1)


def _response(state: ExplainerState, scale: str) -> str | None:
    name = state.outcome.name if state.outcome and state.spec.family == "regression" else None
    title = _response_title(name, state.options, scale, is_rate=state.data.exposure is not None)
    quantiles = state.spec.quantiles
    return quantile_of(quantiles[0], title) if len(quantiles) == 1 else title


def _response_title(name: Hashable | None, options: Options, scale: str, is_rate: bool) -> str | None:
    """y's label, or else its name with what was done to it."""
    labels: Mapping[Any, str] = options.labels or {}
    title = None if name is None else str(labels.get(name, name))
    if is_rate:
        unit = options.exposure if isinstance(options.exposure, str) else "exposure"
        return f"{title or 'count'} per unit of {labels.get(unit, unit)}"
    if options.inverse is None or scale != "response" or name is None or name in labels:
        return title
    return (
        f"{options.inverse.__name__}({title})"
        if isinstance(options.inverse, np.ufunc)
        else f"{title}, back-transformed"
    )
