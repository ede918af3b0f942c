"""Which controls apply to the present state, and where each one sits."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

from pdwidget.common import limits
from pdwidget.common.methods import BANDS, METHODS, RANKINGS
from pdwidget.common.scales import SCALES, Scale
from pdwidget.explainer.capabilities import Capabilities
from pdwidget.explainer.settings import Settings, as_list
from pdwidget.results.surface import SHOWS
from pdwidget.widget.controls import Control, button, number, select, several, slider, switch, toggle
from pdwidget.widget.exploring import allows_log, allows_merging
from pdwidget.widget.scenes import CurvesScene, Scene
from pdwidget.widget.sources import Source, one_target
from pdwidget.widget.view import MOST_CLUSTERS, VIEWS, State

Controls = Iterator[Control]

SLIDER_PANELS, SLIDER_PAIRED, SLIDER_POINTS = 48, 15, 100
PENALTIES = [None, 0.1, 0.2, 0.5, *(step * 10**power for power in range(5) for step in (1, 2, 5))]


def toolbar(source: Source, state: State, scene: Scene | None) -> list[Control]:
    """Places: "main" and "draw" are the two rows, "more" folds away, "focus" and "pair" go with a chart."""
    bar = _Toolbar(source, state, scene if isinstance(scene, CurvesScene) else None)
    places = {"main": bar.main()} if source.titles else {}
    if source.titles and state.view.view == "curves":
        places |= {"draw": bar.draw(), "more": bar.more(), "focus": bar.focus(), "notes": bar.notes()}
    elif source.titles and state.view.view == "interactions":
        places["pair"] = bar.pair()
    return [control.but(place=place) for place, controls in places.items() for control in controls]


def _sets(trait: str, convert: Any = lambda value: value) -> Any:
    return lambda value: {trait: convert(value)}


class _Toolbar:
    def __init__(self, source: Source, state: State, scene: CurvesScene | None) -> None:
        self.source, self.capabilities, self.scene, self.state = source, source.capabilities, scene, state
        self.settings, self.view, self.values = state.settings, state.view, state.values

    def main(self) -> Controls:
        """What is asked of the model."""
        capabilities, view = self.capabilities, self.view.view
        if capabilities:
            views = [
                own for own in VIEWS.items() if own[0] != "interactions" or len(capabilities.features) > 1
            ]
            why_not = {"interactions": "needs one model"} if len(capabilities.models) > 1 else {}
            yield select("View", views, view, _sets("view"), why_not)
            yield from self._ranking(capabilities) if view == "importance" else self._question(capabilities)
        if view != "importance" and len(self.source.titles) > 1:
            yield from self._features()

    def draw(self) -> Controls:
        """How the curves are drawn."""
        capabilities, settings = self.capabilities, self.settings
        if capabilities or self.source.defaults["ice"]:
            yield switch("ICE lines", "ice", self.values)
        if capabilities and settings.ice:
            most = min(capabilities.rows, limits.ICE_LINES)
            count = number("Line count", min(settings.ice_lines, most), (1, most), _sets("ice_lines", int))
            yield count.but(bare=True)
        if capabilities or self.source.defaults["bands"]:
            bands = toggle("Bands", settings.bands, lambda on: {"bands": on or None})
            # Python may have turned them on in vain, and then the toggle must be able to turn them off.
            if capabilities and capabilities.why_no_bands and not settings.bands:
                bands = bands.but(
                    whyNot=capabilities.why_no_bands, lacks="refit=" if capabilities.has_y else "y"
                )
            yield bands
        if capabilities and settings.bands:
            levels = [
                (level, f"{100 * level:g}%") for level in sorted({0.8, 0.9, 0.95, 0.99, settings.level})
            ]
            yield select("Level", levels, settings.level, _sets("level")).but(bare=True)
        if capabilities and not isinstance(settings.grid, Mapping):
            scale = (2, max(SLIDER_POINTS, settings.grid), 1)
            yield slider("Grid points", settings.grid, scale, str(settings.grid), _sets("grid", int))
        if self.scene:
            yield self._y_range(self.scene)
        if self._has_several_panels():
            yield switch("Shared y", "share_y", self.values)

    def more(self) -> Controls:
        capabilities, settings = self.capabilities, self.settings
        if capabilities:
            yield from self._methods(capabilities)
            yield from self._ranking(capabilities) if settings.features is None else ()
            yield select(
                "Split by", [(None, "None"), *capabilities.groupings.items()], settings.by, _sets("by")
            )
            yield toggle("Center", settings.center, _sets("center"))
        if capabilities and settings.bands:
            yield select("Band kind", list(BANDS.items()), settings.band_kind, _sets("bands"))
            yield number("Refits", settings.refits, (2, limits.REFITS), _sets("refits", int))
        if self._has_several_panels():
            columns = [(None, "Auto"), *((count, str(count)) for count in range(1, 7))]
            yield select("Columns", columns, self.view.columns, _sets("columns"))

    def focus(self) -> Controls:
        if self.view.focus is None:
            return
        focus, capabilities = self.scene and self.scene.figure.focus, self.capabilities
        if focus and allows_log(focus.panel):
            yield switch("Log x", "log_x", self.values)
        if focus and capabilities:
            if focus.observed or (capabilities.has_y and not self.view.observed):
                yield switch("Observed", "observed", self.values)
            if capabilities.time_range and len(capabilities.models) < 2:
                yield switch("Over time", "over_time", self.values)
            counts = [(None, "None"), *((count, str(count)) for count in range(2, MOST_CLUSTERS + 1))]
            yield select(
                "Clusters",
                counts,
                self.view.clusters,
                lambda k: {"clusters": k} | ({"ice": True} if k else {}),
            )
            if allows_merging(focus.panel):
                yield self._merging(len(focus.groups))
        yield button("Close", {"focus": None})

    def notes(self) -> Controls:
        if self.state.brushed:
            yield button("Clear selection", {"_brushed": ()})

    def pair(self) -> Controls:
        titles = self.source.titles
        chosen = [self.source.named(name, "pair") for name in self.view.pair or ()] or [None, None]

        def changed(at: int, name: Any) -> dict[str, Any]:
            if name is None:
                return {"pair": None}
            spare = (own for own in (chosen[1 - at], chosen[at], *titles) if own is not None and own != name)
            return {"pair": (name, next(spare))[:: 1 - 2 * at]}

        choices = [(None, "None"), *titles.items()]
        yield select("Surface of", choices, chosen[0], lambda name: changed(0, name))
        if self.view.pair is not None:
            yield select("Against", choices, chosen[1], lambda name: changed(1, name))
            yield select("Show", list(SHOWS.items()), self.view.surface, _sets("surface"))

    def _has_several_panels(self) -> bool:
        return self.scene is None or len(self.scene.curves.panels) + len(self.scene.curves.pending) > 1

    def _scale(self, capabilities: Capabilities) -> Scale:
        return SCALES[capabilities.scales[0] if self.settings.scale == "auto" else self.settings.scale]

    def _question(self, capabilities: Capabilities) -> Controls:
        settings, scale = self.settings, self._scale(capabilities)
        # A regression's raw score is its prediction, so those two are no choice.
        if scale.name != capabilities.scales[0] or capabilities.scales not in (
            [scale.name],
            ["response", "score"],
        ):
            yield select(
                "Scale",
                [(name, SCALES[name].menu_name) for name in capabilities.scales],
                scale.name,
                _sets("scale"),
            )
        if capabilities.time_range and scale.timed:
            last = capabilities.time_range[1]
            time = min(capabilities.default_time or 0 if settings.time is None else settings.time, last)
            step = 1 if 100 <= last < 1e5 else _step(last)
            low, high = (
                _rounded(math.floor(end / step) * step)
                for end in (min(capabilities.time_range[0], time), last)
            )
            yield slider("Horizon", time, (low, high, step), f"{time:g}", _sets("time"))
        if capabilities.targets:
            classes = capabilities.family == "classification"
            choices = [(target, str(target)) for target in capabilities.targets]
            if self.view.view == "curves" and len(choices) <= limits.GROUPS:
                choices.append(("all", "All classes" if classes else "All outputs"))
            target = settings.target if self.view.view == "curves" else one_target(capabilities, settings)
            target = capabilities.default_target if target is None else target
            yield select("Class" if classes else "Output", choices, target, _sets("target"))

    def _features(self) -> Controls:
        settings, titles = self.settings, self.source.titles
        pairs = self.view.view == "interactions"
        named = None if settings.features is None or pairs else as_list(settings.features)
        count = min(settings.nvars, len(titles)) if named is None else len(named)
        scale = (1 + pairs, max(min(len(titles), SLIDER_PAIRED if pairs else SLIDER_PANELS), count), 1)
        yield slider(
            "Features", count, scale, str(count), lambda count: {"nvars": int(count), "features": None}
        )
        if not pairs:
            shown = [*self.scene.curves.features, *self.scene.curves.pending] if self.scene else []
            chosen = shown if named is None else [self.source.named(name, "features") for name in named]
            yield several(
                "picker", "Pick features", titles, chosen, lambda names: {"features": names or None}
            )

    def _ranking(self, capabilities: Capabilities) -> Controls:
        choices = [(name, ranking.title) for name, ranking in RANKINGS.items()]
        yield select("Rank by", choices, self.settings.rank, _sets("rank"), capabilities.why_no_ranking)

    def _methods(self, capabilities: Capabilities) -> Controls:
        methods, why_not = self.settings.methods, {}
        if not self._scale(capabilities).additive:
            usable = [SCALES[name].menu_name for name in capabilities.scales if SCALES[name].additive]
            reason = f"Needs a scale whose differences add up, such as {usable[0]}."
            why_not = {name: reason for name, own in METHODS.items() if own.contrast and name not in methods}
        one_or_more = _sets(
            "method", lambda names: names if len(names) > 1 else (names or [Settings.method])[0]
        )
        titles = {name: method.title for name, method in METHODS.items()}
        yield several("checks", "Methods", titles, methods, one_or_more, why_not)
        if any(METHODS[name].twins for name in methods):
            cut = self.settings.cut
            yield slider("Cut", cut, (0, max(0.5, cut), 0.01), f"{cut:g}", _sets("cut"))

    def _y_range(self, scene: CurvesScene) -> Control:
        """Its track reaches past the fitted range, and does not move when its own thumbs do."""
        low, high = scene.figure.natural_range
        value = self.view.y_range or (low, high)
        step = _step(high - low)
        least = math.floor(min(1.5 * low - 0.5 * high, value[0]) / step) * step
        most = math.ceil(max(1.5 * high - 0.5 * low, value[1]) / step) * step
        wire = {"kind": "range", "label": "Y range", "value": [float(end) for end in value], "step": step}
        wire |= {"min": _rounded(least), "max": _rounded(most), "isSet": self.view.y_range is not None}
        return Control(wire, _sets("y_range", lambda ends: ends and tuple(ends)))

    def _merging(self, groups: int) -> Control:
        penalty = self.view.merge_penalty
        at = 0 if penalty is None else max(sum(own is not None and own <= penalty for own in PENALTIES), 1)
        text = "off" if penalty is None else f"penalty {penalty:g}: {groups} group{'s' * (groups != 1)}"
        scale = (0, len(PENALTIES) - 1, 1)
        # Observed means spread far wider than the model's, and would flatten the steps between groups.
        first = {"observed": False} if penalty is None else {}
        return slider(
            "Merge levels", at, scale, text, lambda at: {"merge_penalty": PENALTIES[int(at)], **first}
        )


def _step(span: float) -> float:
    return float(f"1e{math.floor(math.log10(span or 1)) - 2}")


def _rounded(value: float) -> float:
    return float(f"{value:.14g}")
