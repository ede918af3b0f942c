"""What the model and the data are. It gives no parameter of the model and no extreme of a column."""

from collections.abc import Iterator

import numpy as np

from pdwidget.charts.panel import Axis
from pdwidget.common import limits
from pdwidget.explainer.explained import ExplainedModel
from pdwidget.explainer.state import ExplainerState
from pdwidget.results.caption import in_words
from pdwidget.results.curves import Curves
from pdwidget.widget.report.prose import Markup, number, point, share, table, tag

KINDS = {"numeric": "Number", "integer": "Whole number", "date": "Date", "categorical": "Category"}


def model_and_data(state: ExplainerState, curves: Curves) -> Markup:
    pairs = [(tag("dt", name), tag("dd", text)) for name, text in _facts(state, curves) if text]
    return tag("dl", *(own for pair in pairs for own in pair))


def features(curves: Curves) -> Markup:
    rows = [_feature(panel.axis) for panel in curves.panels]
    return table("The features that have a curve.", ["Feature", "Kind", "Curve covers", "Missing"], rows)


def _feature(axis: Axis) -> list[str]:
    texts, levels = axis.texts[: axis.size], axis.size + axis.hidden_levels
    covers = " to ".join(dict.fromkeys(point(axis, text) for text in texts[:1] + texts[-1:]))
    if axis.kind == "categorical":
        covers = f"{f'{axis.size:,} of ' * bool(axis.hidden_levels)}{levels:,} level{'s' * (levels != 1)}"
    missing = f"{axis.counts[-1]:,}" if axis.has_missing and axis.counts is not None else "0"
    return [axis.title, KINDS[axis.kind], covers, missing]


def _facts(state: ExplainerState, curves: Curves) -> Iterator[tuple[str, str]]:
    data, drawn, total = state.data, len(curves.panels), len(state.features)
    yield "Model", "; ".join(map(_model, state.models))
    yield "Kind", state.spec.family.capitalize()
    yield "Shown", curves.measure.label
    sampled = f", of which curves average over a random {curves.rows:,}" * (curves.rows != len(data))
    yield "Rows", f"{len(data):,}{f' in {data.units:,} groups' * (data.groups is not None)}{sampled}"
    if state.training.is_train:
        yield "Training rows", f"{len(state.training):,} other rows"
    yield "Features", f"{total:,}" if drawn >= total else f"{drawn:,} of {total:,} are drawn"
    yield "Outcome", _outcome(state)
    if data.exposure is not None:
        yield "Exposure", f"{number(data.exposure.sum(), 0)} in all. Curves are rates per unit of it"
    yield "Weights", "Rows are weighted" * (data.weights is not None)
    yield "Notes", "; ".join(curves.measure.notes)
    has_ice = any(line.ice is not None for line in curves.lines)
    yield (
        "Row-level data",
        "This file holds the ICE lines of single rows, without their labels"
        if has_ice
        else "None in this file",
    )


def _model(own: ExplainedModel) -> str:
    steps = in_words(type(step).__name__ for step in own.model.steps)
    return f"{f'{own.name}: ' * bool(own.name)}{own.model.final.kind}{f', after {steps}' * bool(steps)}"


def _outcome(state: ExplainerState) -> str:
    outcome, spec = state.outcome, state.spec
    if outcome is None:
        return "Not given"
    if spec.family == "survival":
        causes, times = outcome.events(spec.targets)
        median = number(float(np.median(times)), 0)
        return f"{np.count_nonzero(causes):,} events, and a median observed time of {median}"
    name = state.table.labels.get(outcome.name, outcome.name)
    named = "" if name is None else f"{name}: "
    if spec.has_classes and len(spec.targets) > limits.GROUPS:
        return f"{named}{len(spec.targets):,} classes"
    if spec.has_classes:
        shares = [np.average(state.response(at), weights=state.weights) for at in range(len(spec.targets))]
        return named + in_words(
            f"{share(float(own))} {target}" for own, target in zip(shares, spec.targets, strict=True)
        )
    means = np.average(outcome.numbers, axis=0, weights=state.weights)
    rate = " per unit of exposure" * (state.data.exposure is not None)
    return f"{named}mean {in_words(number(own, 0) for own in means)}{rate}"
