"""What a model and its data allow, for a front end that shows only the controls that apply."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

from pdwidget.common.scales import Family


@dataclass(frozen=True)
class Facts:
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
    why_no_bands: str | None
    why_no_ranking: dict[str, str]  # for each ranking that does not apply, a sentence
