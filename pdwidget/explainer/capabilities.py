"""What a model and its data allow, so that the widget offers no other control and takes no other setting."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from pdwidget.common.cache import caching
from pdwidget.common.methods import BANDS, RANKINGS
from pdwidget.common.scales import Family
from pdwidget.data.grid import given_grid
from pdwidget.data.groups import why_no_groups
from pdwidget.explainer.axes import by_feature, interventions_of
from pdwidget.explainer.curves import chosen_features
from pdwidget.explainer.panels import check_size
from pdwidget.explainer.queries import default_place, default_time, resolved
from pdwidget.explainer.rankings import why_no_ranking
from pdwidget.explainer.settings import Settings, as_list
from pdwidget.explainer.state import ExplainerState
from pdwidget.explainer.uncertainty import band_kind, why_not_by_kind


@dataclass(frozen=True)
class Capabilities:
    family: Family
    scales: list[str]  # the first is "auto"
    targets: list[Any]  # classes, or the outputs of a multi-output model; else empty
    default_target: Any
    time_range: tuple[float, float] | None  # the model's first and last times
    default_time: float | None
    features: dict[Hashable, str]  # those that can have a panel, with their titles, in table order
    groupings: dict[Hashable, str]  # the columns that `by` accepts, with their titles
    models: list[str]  # the names in a dict of models; else empty
    rows: int  # averaged over
    has_y: bool
    why_no_band_kind: dict[str, str]  # for each kind that does not apply, a sentence
    why_no_ranking: dict[str, str]  # for each ranking that does not apply, a sentence

    @property
    def why_no_bands(self) -> str | None:
        """Of any kind."""
        reasons = self.why_no_band_kind
        return reasons["bootstrap"] if len(reasons) == len(BANDS) else None


def capabilities_of(state: ExplainerState) -> Capabilities:
    spec, names = state.spec, state.table.frame.columns
    repeated = set(names[names.duplicated()])
    return Capabilities(
        family=spec.family,
        scales=spec.scales,
        targets=spec.targets,
        default_target=spec.targets[default_place(state)] if spec.targets else None,
        time_range=None if spec.times is None else (float(spec.times[0]), float(spec.times[-1])),
        default_time=default_time(state),
        features={own.name: own.title for own in state.features},
        groupings={
            own.name: own.title
            for own in state.table.features
            if own.name not in repeated and why_no_groups(own) is None
        },
        models=[model.name for model in state.models if model.name is not None],
        rows=len(state.rows),
        has_y=state.outcome is not None,
        why_no_band_kind=why_not_by_kind(state),
        why_no_ranking={method: reason for method in RANKINGS if (reason := why_no_ranking(state, method))},
    )


def check_names(state: ExplainerState, settings: Settings, drawn: Mapping[str, Iterable[Any]]) -> None:
    """What X alone can refuse. `drawn` holds more features that need a curve, by their argument."""
    grids = by_feature(state, settings.grid, "grid")
    for feature, values in grids.items():
        given_grid(feature, values)
    for feature, value in by_feature(state, settings.center, "center").items():
        given_grid(feature, [value], "center")
    chosen = [] if settings.features is None else as_list(settings.features)
    for argument, names in {"features": chosen, **drawn}.items():
        for name in names:
            state.feature(name, argument, has_grid=state.table.feature(name, argument) in grids)
    if settings.by is not None and (reason := why_no_groups(state.table.feature(settings.by, "by"))):
        raise ValueError(f"by: {settings.by!r} cannot group the rows, because {reason}.")

    if settings.at is not None:
        with caching(state.cache):
            interventions_of(state, settings)


def check_with_models(state: ExplainerState, settings: Settings, capabilities: Capabilities) -> None:
    with caching(state.cache):
        query, _ = resolved(state, settings)
        check_size(state, settings, query.width)
        if settings.features is not None:  # with none, it would rank them
            chosen_features(state, settings, query)
    band_kind(state, settings)
    if reason := capabilities.why_no_ranking.get(settings.rank):
        raise ValueError(f"rank: {reason}")
