"""Whether settings suit a model and its data. It computes no curve, and waits behind no computation."""

from collections.abc import Iterable, Mapping
from typing import Any

from pdwidget.common.cache import caching
from pdwidget.common.progress import Watcher, watching
from pdwidget.data.grid import given_grid
from pdwidget.data.groups import why_no_groups
from pdwidget.explainer.api import Explainer
from pdwidget.explainer.axes import by_feature
from pdwidget.explainer.band_kinds import band_kind
from pdwidget.explainer.curves import chosen_features
from pdwidget.explainer.panels import check_size
from pdwidget.explainer.queries import resolved
from pdwidget.explainer.settings import Settings, as_list
from pdwidget.explainer.values import interventions_of

# With these at their defaults, the check is not worth a wait for the model's first answers.
ABOUT_THE_MODEL = ("rank", "scale", "time", "target", "method", "bands", "ice")


def check_settings(explainer: Explainer, settings: Settings, drawn: Mapping[str, Iterable[Any]]) -> None:
    """`drawn` holds more features that need a curve, by the argument that names them."""
    state = explainer.state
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

    defaults = Settings.defaults()
    is_plain = all(getattr(settings, name) is defaults[name] for name in ABOUT_THE_MODEL)
    if is_plain and explainer.known_capabilities is None:
        return
    # The computation gives the warnings.
    with watching(Watcher(on_warning=lambda message: None)), caching(state.cache):
        capabilities = explainer.capabilities
        query, _ = resolved(state, settings)
        check_size(state, settings, query.width)
        if chosen:  # with none, it would rank them
            chosen_features(state, settings, query)
    band_kind(state, settings)
    if reason := capabilities.why_no_ranking.get(settings.rank):
        raise ValueError(f"rank: {reason}")
