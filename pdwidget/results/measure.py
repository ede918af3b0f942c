"""What a result's values measure, and the words for it."""

import re
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from pdwidget.common.scales import ALL_CAUSES, SCALES

NO_SCALE = "Partial effect"
TIME_UNIT = "time_unit"  # its key in `labels`
_COMPARED: dict[str | None, str] = {"difference": "change from reference", "ratio": "ratio to reference"}


@dataclass(frozen=True)
class Measure:
    """What a result's values measure."""

    scale: str | None  # a key of SCALES; None for a table that names none
    time: float | None = None  # the horizon used, on a timed scale
    target: Any = None  # a class or an output; a list when several are drawn
    response: str | None = None  # y's name, or its entry in `labels`
    better: Literal["higher", "lower"] | None = None  # also known for a survival model's score
    time_unit: str | None = None
    title: str | None = None  # in place of the scale's, where the model says what its score is
    notes: tuple[str, ...] = ()  # clauses for a caption: what the predictions assume, and rows left out

    @property
    def name(self) -> str:
        """The scale, with its class or horizon."""
        if self.scale is None:
            return NO_SCALE
        time = "t" if self.time is None else time_text(self.time)
        horizon = f"{time} {self.time_unit}" if self.time_unit else f"time {time}"
        scale = SCALES[self.scale]
        title = scale.title.format(target=self.target_in_words) + f" {scale.until} {horizon}" * scale.timed
        is_of_all_causes = scale.timed and scale.quantity != "incidence" and self.target is not None
        return self.title or (f"{title}, {ALL_CAUSES}" if is_of_all_causes else title)

    @property
    def label(self) -> str:
        """An axis title: the name, and which way is better."""
        return self.qualified("")

    @property
    def subject(self) -> Any:
        """A table's `target`: the class or output, or else the response's name."""
        return self.response if self.target is None else self.target

    @property
    def sentences(self) -> tuple[str, ...]:
        """The notes, to stand under a chart."""
        return tuple(f"{note[0].upper()}{note[1:]}." for note in self.notes)

    @property
    def time_title(self) -> str:
        return f"Time ({self.time_unit})" if self.time_unit else "Time"

    @property
    def bounds(self) -> tuple[float, float]:
        return SCALES[self.scale].bounds if self.scale else (-np.inf, np.inf)

    def qualified(self, qualifier: str) -> str:
        better = self.better or (SCALES[self.scale].better if self.scale else None)
        return (
            self.name + (f", {qualifier}" if qualifier else "") + (f" ({better} is better)" if better else "")
        )

    def compared(self, contrast: str | None) -> str:
        """The y title of curves that are a "ratio" to their reference, a "difference" from it, or neither."""
        if (self.scale, contrast) == ("hazard", "ratio"):
            return replace(self, title="Hazard ratio").label
        return self.qualified(_COMPARED.get(contrast, ""))

    def over_time(self, contrast: str | None) -> str:
        """As `compared`, where the horizon is the x axis."""
        scale = SCALES[str(self.scale)]
        name = scale.title.format(target=self.target_in_words)
        name += f", {ALL_CAUSES}" * (scale.quantity != "incidence" and self.target is not None)
        name += f", {contrast}" * bool(contrast)
        has_unit = self.time_unit and scale.quantity == "rmst" and contrast != "ratio"
        return f"{name} ({self.time_unit})" if has_unit else name

    @property
    def target_in_words(self) -> str:
        family = SCALES[self.scale].family if self.scale else None
        noun = "class" if family == "classification" else "cause" if family == "survival" else "output"
        if isinstance(self.target, list):
            return "outputs" if noun == "output" else f"each {noun}"
        if self.target is None:
            return (self.response or "response") if noun == "output" else f"the {noun}"
        text = str(self.target)
        if noun == "output" and re.fullmatch(r"0\.\d+", text):
            return quantile_of(float(text), self.response)
        # "Probability of 1" would read as a certainty, and "Predicted 1" as a value.
        return f"{noun} {text}" if re.fullmatch(r"-?\d+(\.\d+)?|True|False", text) else text


def quantile_of(level: float, response: str | None) -> str:
    return f"{level:g} quantile" + (f" of {response}" if response else "")


@dataclass(frozen=True)
class Band:
    kind: str
    level: float
    refits: int | None = None  # asked for; None for an analytic band
    fewest: int | None = None  # usable, at the worst of the points that have a band
    simultaneous: bool = False
    groups: int | None = None  # of rows that belong together


def time_text(time: float) -> str:
    """A time that someone typed, such as 365.25, stays whole. A median, such as 5.409993, reads 5.41."""
    if round(time, 2) == time:
        return f"{time:.15g}"
    return f"{time:.0f}" if time >= 100 else f"{time:.3g}"
