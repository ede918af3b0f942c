"""The overlays of one set of curves: the enlarged feature, clusters and brushed rows."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.charts.ice import pooled_ice
from pdwidget.charts.panel import Axis, Focus, Panel, Subset
from pdwidget.charts.plot import drawable
from pdwidget.common.arrays import Ints
from pdwidget.common.cache import cached
from pdwidget.common.progress import warn
from pdwidget.explainer import explore
from pdwidget.explainer.api import Explainer
from pdwidget.explainer.over_time import over_time
from pdwidget.explainer.settings import Settings
from pdwidget.results.curves import Curves
from pdwidget.results.merge import LevelMerge
from pdwidget.results.time_curves import TimeCurves
from pdwidget.widget.request import Request
from pdwidget.widget.traits import Traits, same

NOTHING_APART = "No feature clearly sets them apart. Try more ICE lines, or Clusters on an enlarged panel"


def allows_log(panel: Panel) -> bool:
    axis = panel.axis
    return axis.kind in ("numeric", "integer") and axis.size > 1 and bool(axis.values[0] > 0)


def has_levels(panel: Panel) -> bool:
    return panel.axis.kind == "categorical" and len(panel.axis.levels) > 1


def plain_focus(panel: Panel, traits: Traits) -> Focus:
    return Focus(panel, log_x=traits.log_x and allows_log(panel))


def point_value(explainer: Explainer, axis: Axis, at: int) -> Any:
    """A point of an axis, as `center` takes it."""
    feature, text = explainer.state.table.feature(axis.feature), axis.levels[at]
    if feature.categorical and text in feature.levels.texts:
        value = feature.levels.values[feature.levels.texts.index(text)]
        return value if isinstance(value, str | int | float) else text
    if feature.holds == "durations" and text is None:
        return str(pd.Timedelta(days=axis.values[at]).round("us"))
    return text or (int if axis.kind == "integer" else float)(axis.values[at])


class Overlays:
    """Remembers its answers, so that a brush or a new penalty asks the model for nothing."""

    def __init__(self, explainer: Explainer, settings: Settings, curves: Curves) -> None:
        self.explainer, self.settings, self.curves = explainer, settings, curves
        self._key = object()  # for the cache, which must not keep these curves alive

    def is_of(self, settings: Settings, curves: Curves) -> bool:
        unchanged = all(same(vars(settings)[name], vars(self.settings)[name]) for name in Settings.defaults())
        return unchanged and (curves.band, curves.pending) == (self.curves.band, self.curves.pending)

    def drawn(self, request: Request) -> tuple[dict[str, Any], tuple[str, ...]]:
        """Fields of `Figure`, and sentences to go with them."""
        feature = None if request.traits.focus is None else request.named(request.traits.focus, "focus")
        focus = None if feature is None or self.curves.pending else self._focus(feature, request.traits)
        subsets = (
            self._clusters(feature, request.traits.clusters) if focus and request.traits.clusters else []
        )
        notes = []
        if focus and focus.groups and (hidden := focus.panel.axis.hidden_levels):
            notes.append(f"Every level is merged, and the {hidden:,} rarest are not drawn.")
        drawn = [line.ice_rows for line in self.curves.lines if line.ice_rows is not None]
        among = np.unique(np.concatenate(drawn)) if drawn else np.array([], dtype=int)
        if len(rows := np.intersect1d(among, np.array(request.brushed, dtype=int))):
            subsets.append(self._subset("Selected rows", rows, brushed=True))
            apart = self._once(
                ("apart", request.brushed), lambda: explore.set_apart(self.explainer.state, rows, among)
            )
            verdict = f"Set apart by: {'; '.join(apart)}" if apart else NOTHING_APART
            notes.append(f"{len(rows):,} of {len(among):,} lines selected. {verdict}.")
        return {"focus": focus, "subsets": tuple(subsets)}, tuple(notes)

    def _focus(self, feature: Hashable, traits: Traits) -> Focus:
        explainer, capabilities = self.explainer, self.explainer.capabilities
        panel = self._once(("panel", feature), lambda: self._panel(feature))
        details: dict[str, Any] = {}
        plain = plain_focus(panel, traits)
        if panel.axis.kind != "categorical":
            bars = self._once(
                ("histogram", feature, plain.log_x),
                lambda: explore.histogram(explainer.state, feature, plain.log_x),
            )
            panel = replace(panel, bars=bars)
        if traits.observed:
            panel = replace(panel, observed=self._ask(explore.observed, feature))
        if traits.over_time and capabilities.time_range:
            details["over_time"] = self._once(("over time", feature), lambda: self._over_time(panel))
        if traits.merge_penalty is not None and has_levels(panel) and len(panel.lines) == 1:
            details["groups"] = _groups(self._ask(explore.level_merges, feature).at(traits.merge_penalty))
            panel = _in_order_of_estimate(panel)
        return replace(plain, panel=panel, **details)

    def _panel(self, feature: Hashable) -> Panel:
        if feature in self.curves.features:
            return self.curves.panels[self.curves.features.index(feature)]
        return self.explainer.run(replace(self._so_far, features=[feature])).panels[0]

    @property
    def _so_far(self) -> Settings:
        """With the band that the curves have, which may still be waiting for refits."""
        band = self.curves.band
        refits = (band and band.refits) or self.settings.refits
        return replace(self.settings, bands=band.kind if band else None, refits=refits)

    def _over_time(self, panel: Panel) -> TimeCurves:
        """It follows the panel above it. A scale with no horizon gets plain survival curves."""
        settings, feature = self._so_far, panel.axis.feature
        if self.curves.time is None:
            settings = replace(settings, scale="auto", center=False, contrast="difference")
        elif panel.reference is not None:
            reference = point_value(self.explainer, panel.axis, panel.reference)
            settings = replace(settings, center={feature: reference})
        with self.explainer.state.in_use() as state:
            return replace(over_time(state, feature, settings), horizon=self.curves.time)

    def _clusters(self, feature: Hashable, count: int) -> list[Subset]:
        panel = self._once(("panel", feature), lambda: self._panel(feature))
        # Each row has one line per model, class and value of `at`: those of the first are clustered.
        first = panel.lines[0]
        lines = tuple(line for line in panel.lines if line.source == first.source)
        ice, rows = pooled_ice(replace(panel, lines=lines), undivided=True)
        labels, rules = self._once(
            ("clusters", feature, count),
            lambda: explore.clusters(self.explainer.state, feature, self.settings, ice, count),
        )
        if len(rules) < count:
            warn(f"These ICE lines have fewer than {count} distinct shapes.")
        members = [rows[labels == at] for at in range(len(rules))]
        return [
            self._subset(f"Cluster {at + 1} ({len(own)}): {rule}", own)
            for at, (rule, own) in enumerate(zip(rules, members, strict=True))
        ]

    def _subset(self, label: str, rows: Ints, brushed: bool = False) -> Subset:
        sample = self.explainer.state.rows
        weights = sample[np.searchsorted(sample.positions, rows)].weights
        return Subset(label, rows, np.ones(len(rows)) if weights is None else weights, brushed)

    def _ask(self, question: Callable[..., Any], feature: Hashable) -> Any:
        return self._once((question, feature), lambda: question(self.explainer.state, feature, self.settings))

    def _once(self, key: Hashable, compute: Callable[[], Any]) -> Any:
        with self.explainer.state.in_use():
            return cached((self._key, key), compute)


def _in_order_of_estimate(panel: Panel) -> Panel:
    """So that the levels of a group stand side by side. The missing value stays apart."""
    axis, (line,) = panel.axis, panel.lines
    order = np.append(np.argsort(line.estimate[: axis.size], kind="stable"), [axis.size] * axis.has_missing)
    order = order.astype(int)

    def reordered(owner: Any, *names: str) -> Any:
        arrays = {name: getattr(owner, name) for name in names}
        return replace(owner, **{name: own[..., order] for name, own in arrays.items() if own is not None})

    return replace(
        panel,
        axis=replace(reordered(axis, "counts"), levels=tuple(axis.levels[at] for at in order)),
        lines=(reordered(line, "estimate", "lower", "upper", "ice", "undivided_ice"),),
        reference=None if panel.reference is None else order.tolist().index(panel.reference),
    )


def _groups(merge: LevelMerge) -> tuple[tuple[str, tuple[str, ...]], ...]:
    shares: Sequence[float | None] = merge.stability or [None] * len(merge.groups)
    groups = []
    for at, (name, levels, share) in enumerate(zip(merge.names, merge.level_texts, shares, strict=True)):
        together = f" (together in {share:.0%} of refits)" if share is not None and len(levels) > 1 else ""
        groups.append((drawable(f"{at + 1}: {name}{together}"), tuple(levels)))
    return tuple(groups)
