"""Assembles `Diagnostics`, and the observed outcome of an enlarged panel."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from typing import cast

import numpy as np

from pdwidget.charts.diagnostics import FeatureFit, Fit, Misfit
from pdwidget.charts.panel import Observed
from pdwidget.common.arrays import Floats
from pdwidget.common.cache import cached, cached_together
from pdwidget.common.errors import check_choice, check_count, listing
from pdwidget.common.parallel import on_threads
from pdwidget.common.scales import SCALES
from pdwidget.data.bins import Bins, quantile_bins
from pdwidget.data.dataset import Dataset
from pdwidget.data.feature import Feature
from pdwidget.data.grid import Grid, default_grid
from pdwidget.data.groups import Group, memberships
from pdwidget.effects import calibration
from pdwidget.effects.calibration import BinMeans, Estimate, Observations
from pdwidget.explainer.axes import bare_axis
from pdwidget.explainer.curves import chosen_features
from pdwidget.explainer.estimates import Estimand, estimates
from pdwidget.explainer.explained import ExplainedModel
from pdwidget.explainer.queries import resolved, with_notes
from pdwidget.explainer.settings import Settings
from pdwidget.explainer.state import ExplainerState
from pdwidget.models.query import Query
from pdwidget.results.diagnostics import BINS, MOST_BINS, ORDERS, Diagnostics

Groups = tuple[Group | None, ...]


def diagnostics(state: ExplainerState, settings: Settings, most_bins: int, order: str) -> Diagnostics:
    check_count("bins", most_bins, 2, MOST_BINS)
    check_choice("order", order, ORDERS)
    state.needs_outcome("Diagnostics")
    query, measure = resolved(state, _on_an_observed_scale(state, settings), single="a diagnostic chart")
    groups = state.groups(settings.by)
    tables = [state.data, *([state.training] if state.training.is_train else [])]
    features = _features(state, settings, query, every=order == "misfit")
    checks = {data: _OutcomeCheck(state, data, query, groups, settings.level) for data in tables}

    def binned(feature: Feature) -> Bins:
        return cached(("bins", feature, most_bins, groups), lambda: _bins(state, feature, most_bins, groups))

    jobs = state.table.column_jobs(state.n_jobs)
    bins = list(on_threads(binned, features, jobs))
    examined = len(bins)
    if order == "misfit":
        by_model = [checks[state.data].compared(bins, model) for model in state.models]
        surprises = [
            max(calibration.surprise(*calibration.misfit(own.chi_square)[:2]) for own in found)
            for found in zip(*by_model, strict=True)
        ]
        ranked = [bins[at] for at in np.argsort(np.negative(surprises), kind="stable")]
        bins = ranked[: settings.nvars] if settings.features is None else ranked

    fits: list[list[Fit]] = [[] for _ in bins]
    misfits: list[list[Misfit]] = [[] for _ in bins]
    for data, model in product(tables, state.models):
        name = "train" if data.is_train else "X"
        partial = [_partial(state, Estimand(model, query, group=group), bins) for group in groups]
        for at, found in enumerate(checks[data].compared(bins, model)):
            misfits[at].append(Misfit(name, model.name, *calibration.misfit(found.chi_square)))
            columns = {field: own.reshape(len(groups), -1) for field, own in vars(found).items()}
            del columns["chi_square"]
            for number, group in enumerate(groups):
                own = {field: values[number] for field, values in columns.items()}
                fits[at].append(
                    Fit(name, model.name, group.name if group else None, partial[number][at], **own)
                )

    return Diagnostics(
        tuple(
            FeatureFit(bare_axis(own.grid), tuple(own.texts), tuple(fits[at]), tuple(misfits[at]))
            for at, own in enumerate(bins)
        ),
        with_notes(state, measure, [own.grid.feature for own in bins]),
        kind=checks[state.data].observations.kind,
        level=settings.level,
        rows=tuple(len(data) for data in tables),
        averaged=len(state.rows_by(groups[0].feature if groups[0] else None)),
        weighted=state.weights is not None,
        weight_name=state.data.weight_name,
        by=groups[0].feature.title if groups[0] else None,
        examined=examined,
    )


def observed(state: ExplainerState, grid: Grid, query: Query, settings: Settings) -> Observed:
    """y alone, so it calls no model. Levels are those of the grid."""
    groups = state.groups(settings.by)
    bins = Bins.at(grid) if grid.feature.categorical else _bins(state, grid.feature, BINS, groups)
    (found,) = _OutcomeCheck(state, state.data, query, groups, settings.level).compared([bins], None)
    group, point = np.divmod(kept := np.flatnonzero(found.rows), len(bins.grid))
    axis = bare_axis(bins.grid)
    return Observed(
        axis.values[point],
        tuple(axis.levels[at] for at in point),
        found.observed[kept],
        found.lower[kept],
        found.upper[kept],
        found.rows[kept].astype(int),
        tuple(own.name for at in group if (own := groups[at])),
    )


def _on_an_observed_scale(state: ExplainerState, settings: Settings) -> Settings:
    usable = [name for name in state.spec.scales if SCALES[name].observable]
    if not usable:
        reason = "Diagnostics compare y with predictions of it, and this model gives only a score."
        raise ValueError(f"{reason} {state.spec.remedy}".strip())
    if settings.scale in state.spec.scales and settings.scale not in usable:
        raise ValueError(f"scale: y cannot be observed on {settings.scale!r}. Use {listing(usable)}.")
    return replace(settings, scale=usable[0]) if settings.scale == "auto" else settings


def _features(state: ExplainerState, settings: Settings, query: Query, every: bool) -> list[Feature]:
    """A column that the model leaves out can be named too: misfit along it says that it is needed."""
    if settings.features is None:
        return state.features if every else chosen_features(state, settings, query)
    named = state.named(settings.features)
    for feature in named:
        if feature.why_no_panel:
            raise ValueError(f"features: {feature.name!r} has no bins, because {feature.why_no_panel}.")
    return named


def _bins(state: ExplainerState, feature: Feature, most: int, groups: Groups) -> Bins:
    if feature.categorical:
        bins = Bins.at(default_grid(feature, most))
    else:
        bins = quantile_bins(feature, most, state.weights, len(groups))
    could_gain = state.training.is_train and not bins.grid.has_missing and _is_read(state, feature)
    if could_gain and np.isnan(state.training.numbers(feature)).any():
        return replace(bins, grid=Grid(feature, np.append(bins.grid.numbers, np.nan)))
    return bins


def _is_read(state: ExplainerState, feature: Feature) -> bool:
    return not set(feature.changed).isdisjoint(state.positions)


def _partial(state: ExplainerState, estimand: Estimand, bins: Sequence[Bins]) -> list[Floats]:
    grids = [own.grid for own in bins if _is_read(state, own.grid.feature)]
    curves = dict(zip(grids, estimates(state, estimand, grids), strict=True))
    return [curves[own.grid][:, 0] if own.grid in curves else np.full(len(own.grid), np.nan) for own in bins]


class _OutcomeCheck:
    """Holds predictions against y on every row of one table."""

    def __init__(
        self, state: ExplainerState, data: Dataset, query: Query, groups: Groups, level: float
    ) -> None:
        self.state, self.data, self.query, self.groups, self.level = state, data, query, groups, level
        self.observations = _observations(state, data, query)
        self._predictions: dict[ExplainedModel, Floats] = {}

    def compared(self, bins: Sequence[Bins], model: ExplainedModel | None) -> list[BinMeans]:
        def compute(new: list[int]) -> list[BinMeans]:
            observations = (
                self.observations
                if model is None
                else replace(self.observations, predicted=self._predicted(model))
            )
            groups = [own for own in self.groups if own]
            members = memberships(groups, self.data.numbers(groups[0].feature)) if groups else None

            def one(own: Bins) -> BinMeans:
                cells = calibration.cells(own, self.data.numbers(own.grid.feature), members)
                count = len(own.grid) * len(self.groups)
                return calibration.on_scale(
                    calibration.compared(observations, cells, count, self.level), self.query
                )

            jobs = self.state.table.column_jobs(self.state.n_jobs)
            return list(on_threads(one, [bins[at] for at in new], jobs))

        about = ("comparison", self.data, self.query, self.groups, self.level, model)
        return cached_together([(about, own.grid.key, own.cuts.tobytes()) for own in bins], compute)

    def _predicted(self, model: ExplainedModel) -> Floats:
        """On the scale on which rows average to what is observed."""
        plain = {"logodds": "prob", "surv": "surv", "cumhaz": "surv"}.get(self.query.quantity)
        query = replace(self.query, scale=SCALES[plain]) if plain else self.query
        if model not in self._predictions:  # a long column does not fit in the cache
            self._predictions[model] = cached(
                ("predictions", self.data, model, query),
                lambda: np.ascontiguousarray(model.predictor.predict(self.data.rows, query)[:, 0], float),
            )
        return self._predictions[model]


def _observations(state: ExplainerState, data: Dataset, query: Query) -> Observations:
    spec, place = state.spec, query.outputs[0]
    outcome = data.observed(state.inverse) if data.is_train else state.outcome
    if outcome is None:
        raise ValueError("train: diagnostics need the y of the training rows.")
    weights, exposure = (np.empty(0) if own is None else own for own in (data.mean_weights, data.exposure))
    if query.scale.timed:
        causes, time = outcome.events(spec.targets)
        entry = state.complete.shared("entry")
        if data.is_train:
            entry = own.entry if (own := state.models[0].recorded) else None
        survival = {"causes": causes, "entry": entry, "horizon": query.times[0], "cause": place + 1}
        return Observations(cast(Estimate, query.quantity), time, weights, exposure, data.groups, **survival)
    y = np.ascontiguousarray(state.response(0 if spec.quantiles else place, outcome))
    if spec.quantiles:
        return Observations("quantile", y, weights, exposure, data.groups, quantile=spec.quantiles[place])
    kind: Estimate = "mean" if y.min() < 0 else "positive" if data.exposure is None else "rate"
    return Observations("share" if spec.has_classes else kind, y, weights, exposure, data.groups)
