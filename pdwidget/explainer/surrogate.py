"""Assembles a `Surrogate`: learns each term from the black box, then regresses y on the terms."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any, cast

import numpy as np
import pandas as pd

from pdwidget.charts.panel import Line, Panel
from pdwidget.common.arrays import DAY, Bools, Floats, Ints
from pdwidget.common.errors import check_choice, listing
from pdwidget.common.methods import MISSING
from pdwidget.common.progress import report_progress
from pdwidget.common.scales import SCALES
from pdwidget.data.dataset import Dataset, group_numbers, per_row
from pdwidget.data.feature import Feature
from pdwidget.data.grid import Grid, default_grid
from pdwidget.data.outcome import Outcome
from pdwidget.data.rounding import rounded_curve
from pdwidget.effects.merging import merge_path
from pdwidget.effects.surrogate.agreement import are_held_out
from pdwidget.effects.surrogate.fitted import FittedSurrogate, design, strata_of, without_rows
from pdwidget.effects.surrogate.regression import (
    RegressionFit,
    regress,
    regress_with_signs,
    require_statsmodels,
)
from pdwidget.effects.surrogate.terms import GroupTerm, LinearTerm, SplineTerm, Term, log_hazard
from pdwidget.explainer.axes import PanelGrid, axis_of
from pdwidget.explainer.fidelity import fidelity, response
from pdwidget.explainer.queries import resolved
from pdwidget.explainer.rankings import ranked
from pdwidget.explainer.settings import Settings, as_list
from pdwidget.explainer.simplify import MERGE_METHOD, in_logodds, rows_for, whole_panel_grid
from pdwidget.explainer.state import ExplainerState
from pdwidget.models.query import Query
from pdwidget.results.caption import in_words
from pdwidget.results.measure import Measure
from pdwidget.results.merge import LevelMerge, check_penalty
from pdwidget.results.surrogate import Surrogate

DIRECTIONS = ["up", "down", "auto", None]
_UNGROUPED = (
    "There are no standard errors, p-values or AIC, because the training rows are in groups and those of X "
    "are not known. Pass groups=, the name of a column that both have."
)
_LEARNT = (
    "There are no standard errors, p-values or AIC, because the black box may have learnt these terms from "
    "the same rows or groups, which makes noise look significant. For them, make the Explainer on "
    "held-out rows and pass the training rows as train=, or name every feature in linear=."
)


@dataclass(frozen=True, eq=False)
class LearntTerm:
    """One feature's term, with the names of its columns, and its panel."""

    term: Term
    names: list[str]
    panel: Panel
    feature: Feature  # without its rows
    note: str | None = None
    merge: LevelMerge | None = None


def surrogate(
    state: ExplainerState, features: Any, *, linear: Any, monotonic: Any, penalty: float, target: Any = None
) -> Surrogate:
    check_penalty(penalty)
    model, outcome = state.only_model("A surrogate"), state.needs_outcome("A surrogate")
    if "incidence" in state.spec.scales:
        raise ValueError("A surrogate is a Cox model of one event. Make one for the model of each cause.")
    if model.recorded and model.recorded.entry is not None and model.recorded.entry.any():
        raise ValueError(
            "The model has delayed entry, which a surrogate's Cox regression does not allow for."
        )
    require_statsmodels()
    straight = _columns(state, linear, "linear")
    directions = _directions(state, monotonic, straight)
    strata = [own for own in state.features if not state.strata.isdisjoint(own.changed)]
    top = (own for own in ranked(state) if own not in strata) if features is None else ()
    chosen = [*islice(top, Settings.nvars), *_columns(state, features, "features")]
    columns = list(dict.fromkeys([*chosen, *straight, *directions]))
    if named := [own.name for own in columns if own in strata]:
        raise ValueError(f"The surrogate is stratified by {listing(named)}, as the model is. Leave it out.")
    if not columns:
        raise ValueError("features is empty. Name at least one, or pass None for the top six.")
    (query, measure), family = _resolved(state, target), state.spec.family
    label = _label(query, measure)
    y, event = response(state, outcome, query.outputs[0])

    grids = [whole_panel_grid(state, column) for column in columns]
    parts: list[LearntTerm] = []
    for column, own in zip(columns, grids, strict=True):
        report_progress("Terms", len(parts), len(columns))
        rows = rows_for(state, own.grid)
        ice = model.predictor.ice(rows, [own.grid.sweep], query)[0][..., 0]
        ice = log_hazard(ice, query.quantity, state.spec.better) if family == "survival" else ice
        curve = np.average(ice, axis=0, weights=rows.weights)
        if not column.categorical:
            own, curve = _rounded(own.grid, curve)
        if column in straight:
            parts.append(_as_it_is(own, curve))
        elif column.categorical:
            path = merge_path(ice, rows.weights, MERGE_METHOD)
            merge = LevelMerge(own.axis, tuple(own.grid.names), label, path, penalty)
            parts.append(replace(_levels(own, merge.labels, merge.names, curve), merge=merge))
        else:
            direction = directions.get(column) if isinstance(monotonic, Mapping) else monotonic
            parts.append(_smooth(own, curve, direction))

    weights = np.ones(len(y)) if state.weights is None else state.weights
    used, terms = np.flatnonzero(weights > 0), [part.term for part in parts]
    groups = _groups(state)
    regression, left_out = regress_with_signs(
        design(terms, [column.numbers(used) for column in columns]),
        np.array(
            [bool(getattr(part.term, "direction", None)) for part in parts for _ in part.names], dtype=bool
        ),
        partial(
            regress,
            family=family,
            y=y[used],
            event=None if event is None else event[used],
            weights=weights[used],
            groups=None if groups is None else groups[used],
            strata=strata_of([own.numbers(used) for own in strata]),
        ),
    )
    # One learnt term spoils the errors of the others too, because it absorbs their share of the noise.
    is_learnt = len(columns) > len(set(straight))
    no_errors = _LEARNT if is_learnt and not _is_held_out(state, query.outputs[0]) else None
    if groups is None and state.training.groups is not None:
        no_errors = _UNGROUPED
    fitted = FittedSurrogate(
        state.table.names,
        state.table.form.named,
        [part.feature for part in parts],
        terms,
        regression,
        [without_rows(default_grid(own, 0, levels=len(state.table))) for own in strata],
    )
    return Surrogate(
        title=_title(state, measure, len(used), strata),
        coefficients=_coefficients(parts, regression, not no_errors),
        statistic="t" if family == "regression" else "z",
        statistics={
            name: value for name, value in regression.statistics.items() if not no_errors or name != "AIC"
        },
        notes=_notes(parts, regression, left_out) + ((no_errors,) if no_errors else ()),
        merges={part.merge.feature: part.merge for part in parts if part.merge},
        panels=tuple(part.panel for part in parts),
        label=label,
        predictor=fitted.predict,
        compare=partial(fidelity, state, fitted, measure.target),
    )


def _columns(state: ExplainerState, names: Any, argument: str) -> list[Feature]:
    return [] if names is None else [state.feature(name, argument) for name in as_list(names)]


def _directions(state: ExplainerState, monotonic: Any, straight: list[Feature]) -> dict[Feature, str | None]:
    if not isinstance(monotonic, Mapping):
        check_choice("monotonic", monotonic, DIRECTIONS)
        return {}
    directions = {state.feature(name, "monotonic"): way for name, way in monotonic.items()}
    for column, way in directions.items():
        check_choice(f"monotonic[{column.name!r}]", way, DIRECTIONS)
        if way and (column.categorical or column in straight):
            reason = "it has levels" if column.categorical else "it is also in linear"
            raise ValueError(f"monotonic: {column.name!r} gets no spline, because {reason}.")
    return directions


def _resolved(state: ExplainerState, target: Any) -> tuple[Query, Measure]:
    """The scale that is closest to the surrogate's linear predictor."""
    settings = Settings(scale="mortality" if "mortality" in state.spec.scales else "auto", target=target)
    return resolved(state, in_logodds(state, settings), single="a surrogate")


def _label(query: Query, measure: Measure) -> str:
    if query.quantity == "score":
        return "Model score, negated (lower is better)" if measure.better == "higher" else measure.label
    if query.quantity == "surv":
        measure = replace(measure, scale="cumhaz")
    is_logged = SCALES[str(measure.scale)].family == "survival" or measure.scale == "hazard"
    return f"Log {measure.label[0].lower()}{measure.label[1:]}" if is_logged else measure.label


def _groups(state: ExplainerState) -> Ints | None:
    """Those of X's own rows."""
    if (
        state.training.is_train
        and state.groups_column is not None
        and state.groups_column in state.table.names
    ):
        return group_numbers(per_row("groups", state.groups_column, state.table), len(state.table))
    return state.data.groups


def _is_held_out(state: ExplainerState, output: int) -> bool:
    if not state.training.is_train:
        return False
    if _groups(state) is not None:
        own, other = (
            per_row("groups", state.groups_column, data.given) for data in (state.data, state.training)
        )
        if own.isin(other).any():
            return False

    def numbers(data: Dataset) -> Floats:
        y, _ = response(state, cast(Outcome, data.outcome), output)
        return np.column_stack([*map(data.numbers, state.features), y])

    return are_held_out(numbers(state.data), numbers(state.training))


def _unit(feature: Feature) -> float:
    return DAY if feature.kind == "date" else 1


def _rounded(grid: Grid, curve: Floats) -> tuple[PanelGrid, Floats]:
    """The grid and the rug are rows' own values, which the surrogate must not keep."""
    ordered = grid.feature.ordered()
    numbers, curve = rounded_curve(grid.numbers, curve, ordered, _unit(grid.feature))
    grid = Grid(grid.feature, numbers)
    return PanelGrid(grid, replace(axis_of(grid, ordered), rug=None)), curve


def _part(own: PanelGrid, curve: Floats, term: Term, names: list[str], note: str | None = None) -> LearntTerm:
    along = term.along(own.grid.numbers, curve)
    panel = Panel(own.axis, (Line(along, model="Surrogate's term"), Line(curve, model="Black box")))
    return LearntTerm(term, names, panel, without_rows(own.grid), note)


def _smooth(own: PanelGrid, curve: Floats, direction: str | None) -> LearntTerm:
    title = own.axis.title
    term = SplineTerm.through(own.grid.numbers, curve, np.asarray(own.axis.counts, dtype=float), direction)
    note = term.direction and f"s({title}) never {'falls' if term.direction == 'up' else 'rises'}."
    return _part(own, curve, term, [f"s({title})"], note)


def _levels(own: PanelGrid, labels: Ints, names: list[str], curve: Floats) -> LearntTerm:
    title = own.axis.title
    term = GroupTerm(labels, np.asarray(own.axis.counts, dtype=float), own.grid.has_missing)
    note = f"The reference for {title} is {names[labels[0]]}."
    if len(names) == 1:
        note = f"{title} has no term, because its levels merge into one group."
    return _part(own, curve, term, [f"{title}: {names[label]}" for label in term.contrasts], note)


def _as_it_is(own: PanelGrid, curve: Floats) -> LearntTerm:
    grid, feature, title = own.grid, own.grid.feature, own.axis.title
    if feature.categorical:
        return _levels(own, np.arange(len(grid)), [str(text) for text in grid.texts], curve)
    term = LinearTerm(float(feature.ordered().mean()), grid.has_missing, _unit(feature))
    names = [f"{title} (days)" if feature.holds != "numbers" else title]
    return _part(own, curve, term, names + [f"{title}: {MISSING}"] * grid.has_missing)


def _coefficients(parts: list[LearntTerm], regression: RegressionFit, has_errors: bool) -> pd.DataFrame:
    names = ["(Intercept)"] * (regression.baseline is None) + [name for part in parts for name in part.names]
    estimate = regression.estimate
    se, p_value = (regression.se, regression.p_value) if has_errors else (np.nan, np.nan)
    table = pd.DataFrame({"term": names, "estimate": estimate, "se": se})
    return table.assign(statistic=table["estimate"] / table["se"], p_value=p_value)


def _title(state: ExplainerState, measure: Measure, rows: int, strata: list[Feature]) -> str:
    family = state.spec.family
    title = "Cox surrogate" + (f" stratified by {in_words(own.title for own in strata)}" if strata else "")
    if family == "classification":
        title = f"Binomial surrogate of class {measure.target}"
    elif family == "regression":
        title = f"Gaussian surrogate of {measure.target or measure.response or 'the response'}"
    return f"{title}, {rows:,} {'weighted ' * (state.weights is not None)}rows"


def _notes(parts: list[LearntTerm], regression: RegressionFit, left_out: Bools) -> tuple[str, ...]:
    notes = [part.note for part in parts if part.note]
    if any(isinstance(part.term, SplineTerm) for part in parts):
        notes.insert(0, "s(x) is a spline through the black box's curve; a coefficient of 1 keeps its size.")
    for merge in (part.merge for part in parts if part.merge and len(part.merge.groups) > 1):
        for name, texts in zip(merge.names, merge.level_texts, strict=True):
            if name != " + ".join(texts):
                notes.append(f"For {merge.axis.title}, {name!r} is {', '.join(texts)}.")
    names = np.array([name for part in parts for name in part.names], dtype=object)
    notes += [f"{name} is left out, because y moves against its direction." for name in names[left_out]]
    if idle := names[(regression.slopes == 0) & ~left_out].tolist():
        notes.append(f"No coefficient, as constant or a sum of earlier terms: {listing(idle)}.")
    return tuple(notes)
