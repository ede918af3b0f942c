"""Contrasts: one number for each comparison of two values of a feature, with its interval."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from pdwidget.charts.theme import Chart
from pdwidget.common.arrays import Floats
from pdwidget.common.contrasts import CONTRASTS, RATIOS, is_probability
from pdwidget.common.errors import check_count, listing
from pdwidget.common.scales import SCALES
from pdwidget.results import caption, formatting
from pdwidget.results.base import Result
from pdwidget.results.measure import Band, Measure, time_text
from pdwidget.results.table import FormattedTable

if TYPE_CHECKING:
    from pdwidget.charts.forest import ForestPlot

NUMBERS = ("estimate", "se", "lower", "upper", "p_value")
ROWS_PER_PAGE = 45
MOST_DIGITS = 15

# Where the compared values come from. A slope at "known values" leaves out the rows that have none.
Origin = Literal["given", "quartiles", "values", "levels", "commonest levels", "own values", "known values"]

# The contrasts that have a name of their own, by scale and kind.
_NAMES = {
    ("hazard", "ratio"): "Hazard ratio",
    ("risk", "ratio"): "Risk ratio",
    ("risk", "difference"): "Risk difference",
}
_TARGET_HEADINGS = {"classification": "Class", "survival": "Cause"}


@dataclass(frozen=True)
class Comparison:
    """A slope at each row's own value has no `reference` and `to`."""

    feature: Hashable
    title: str
    kind: str
    reference: Any = None
    to: Any = None
    texts: tuple[str, str] | None = None  # of those two
    origin: Origin = "given"
    per: float = 1  # a slope is printed for this many units of its feature
    step: float | None = None  # of a slope that is no derivative

    @property
    def words(self) -> str:
        if self.kind != "slope":
            return "{1} vs {0}".format(*self.texts or ())
        words = f"per {formatting.plain(self.per)}"
        if self.texts:
            return "{}, from {} to {}".format(words, *self.texts)
        return f"{words} (step of {formatting.plain(self.step)})" if self.step else words


@dataclass(frozen=True)
class ContrastSeries:
    model: str | None
    target: Any
    time: float | None
    group: str | None  # of `by`, then what `at` sets
    against: str | None  # another such group, where this is the difference from its contrast

    @property
    def groups(self) -> str | None:
        return self.group if self.against is None else f"{self.group} vs {self.against}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Contrasts(Result):
    """Differences, ratios or slopes of the mean prediction."""

    kind: str
    comparisons: tuple[Comparison, ...]
    series: tuple[ContrastSeries, ...]
    numbers: dict[str, Floats]  # each of NUMBERS, as comparisons by series
    measure: Measure
    band: Band | None  # if simultaneous, over the horizons
    rows: int
    total_rows: int
    weighted: bool
    by: str | None
    at: tuple[str, ...] = ()  # each thing that is set in every row, such as "hormon = 1"
    link: str | None = None  # the scale that the intervals are made on, if it is not their own

    @property
    def features(self) -> list[Hashable]:
        return list(dict.fromkeys(own.feature for own in self.comparisons))

    @property
    def label(self) -> str:
        """The axis title."""
        name = self.measure.name
        if self.measure.scale == "hazard":
            return self._name
        link = {"difference": "in", "odds_ratio": "for"}.get(self.kind, "of")
        mean = "mean " * (self.measure.scale == "odds")
        words = f"{CONTRASTS[self.kind]} {link} {mean}{name[0].lower()}{name[1:]}"
        return words + ", in percentage points" * self._in_points

    @property
    def caption(self) -> str:
        """One sentence for a methods section."""
        titles = list(dict.fromkeys(own.title for own in self.comparisons))
        models, times = self._distinct("model"), self._distinct("time")
        how = [
            "standardised (g-computation)" if self.kind != "slope" else "average marginal effects",
            f"for {caption.in_words(models)}" if len(models) > 1 else "",
            caption.interventions(self.at),
            f"by {self.by}" if self.by else "",
            caption.averaged(self.rows, self.total_rows, self.weighted, bool(self.by)),
        ]
        return caption.sentence(
            f"{self.label}, for {caption.features(titles)}: {', '.join(filter(None, how))}",
            f"t is {caption.in_words(map(time_text, times))}" if len(times) > 1 else "",
            *self._definitions(),
            *self.measure.notes,
            self._between_groups(),
            self._intervals(),
        )

    def to_frame(self) -> pd.DataFrame:
        """One row per comparison and series. A slope is per unit, and a probability is a proportion."""
        pairs = list(product(self.comparisons, self.series))
        return pd.DataFrame(
            {
                "feature": [own.feature for own, _ in pairs],
                "reference": pd.Series([own.reference for own, _ in pairs], dtype=object),
                "to": pd.Series([own.to for own, _ in pairs], dtype=object),
                **{name: self.numbers[name].flatten() for name in NUMBERS},
                "contrast": [
                    own.kind + "_between_groups" * (part.against is not None) for own, part in pairs
                ],
                "group": [part.groups for _, part in pairs],
                "model": [part.model for _, part in pairs],
                "scale": self.measure.scale,
                "time": np.array([part.time for _, part in pairs], dtype=float),
                "target": [self.measure.subject if part.target is None else part.target for _, part in pairs],
            }
        )

    def table(self, digits: int | None = None) -> FormattedTable:
        """As a paper prints it. `digits` fixes the decimals, which otherwise suit the intervals' widths."""
        if digits is not None:
            check_count("digits", digits, 0, MOST_DIGITS)
        labels, numbers = self._labels(), self._numbers(digits, self._name + ", % points" * self._in_points)
        return FormattedTable(pd.DataFrame(labels | numbers), len(labels), self.caption)

    def chart(
        self, *, theme: str = "notebook", width: float | None = None, title: str | None = None
    ) -> Chart:
        """A forest plot, with the numbers of `table()` beside it."""
        return self._forest().plot(theme, width).finished(theme, title, width)

    def _pages(
        self, theme: str = "notebook", width: float | None = None, title: str | None = None, **unknown: Any
    ) -> list[Chart]:
        forest, series = self._forest(), len(self.series)
        size = ROWS_PER_PAGE // series * series or ROWS_PER_PAGE
        pages = (slice(start, start + size) for start in range(0, len(forest.values), size))
        return [forest.plot(theme, width, rows).finished(theme, title, width, **unknown) for rows in pages]

    def _forest(self) -> "ForestPlot":
        from pdwidget.charts.forest import ForestPlot

        places = {name: at for at, name in enumerate(self.features)}
        marks = [replace(own, time=None, against=None) for own in self.series]
        colours = {own: at for at, own in enumerate(dict.fromkeys(marks))}
        return ForestPlot(
            labels=self._labels(),
            numbers=self._numbers(None, self._name),
            values=self._printed(),
            blocks=np.repeat(np.arange(len(self.comparisons)), len(self.series)),
            picks=np.repeat([places[own.feature] for own in self.comparisons], len(self.series)),
            colours=np.tile([colours[own] for own in marks], len(self.comparisons)),
            between=np.tile([own.against is not None for own in self.series], len(self.comparisons)),
            axis_title=self.label,
            is_ratio=self.kind in RATIOS,
        )

    def _summary(self) -> str:
        return f"{self.label}, for {listing(self.features)}"

    # The table's cells

    @property
    def _name(self) -> str:
        if any(own.kind != self.kind for own in self.comparisons):
            return "Slope or difference"
        return _NAMES.get((str(self.measure.scale), self.kind), CONTRASTS[self.kind])

    @property
    def _in_points(self) -> bool:
        return self.kind not in RATIOS and is_probability(SCALES[str(self.measure.scale)])

    def _distinct(self, aspect: str) -> list[Any]:
        return list(dict.fromkeys(getattr(own, aspect) for own in self.series))

    def _printed(self) -> Floats:
        """Rows by the estimate and its two limits, in the units that are printed."""
        factors = np.array([[own.per] for own in self.comparisons]) * (100 if self._in_points else 1)
        return np.column_stack(
            [(factors * self.numbers[at]).ravel() for at in ("estimate", "lower", "upper")]
        )

    def _labels(self) -> dict[str, list[str]]:
        """By heading. What all the rows share is left to the caption."""
        pairs, unit = list(product(self.comparisons, self.series)), self.measure.time_unit
        labels = {"Feature": [own.title for own, _ in pairs], "Comparison": [own.words for own, _ in pairs]}
        family = SCALES[str(self.measure.scale)].family
        for aspect, heading in [
            ("model", "Model"),
            ("target", _TARGET_HEADINGS.get(str(family), "Output")),
            ("time", f"Horizon ({unit})" if unit else "Horizon"),
        ]:
            text: Callable[[Any], str] = time_text if aspect == "time" else str
            if len(self._distinct(aspect)) > 1:
                labels[heading] = [text(getattr(own, aspect)) for _, own in pairs]
        if self.by or len(self.at) > 1:
            split = ", ".join(filter(None, [self.by, "Set for everyone" * bool(self.at)]))
            is_taken = split in (*labels, self._name, "p")
            labels[f"By {split}" if is_taken else split] = [str(own.groups) for _, own in pairs]
        return labels

    def _numbers(self, digits: int | None, heading: str) -> dict[str, list[str]]:
        least = 2 if self.kind in RATIOS else int(self._in_points)
        texts = formatting.estimates(self._printed(), digits, least, is_ratio=self.kind in RATIOS)
        if self.band is None:
            return {heading: texts}
        p_values = [formatting.p_value(own) for own in self.numbers["p_value"].ravel().tolist()]
        return {f"{heading} ({100 * self.band.level:g}% CI)": texts, "p": p_values}

    # The caption's clauses

    def _definitions(self) -> list[str]:
        def titles(comparisons: Sequence[Comparison]) -> str:
            return caption.features(list(dict.fromkeys(own.title for own in comparisons)))

        def of_origin(*origins: Origin) -> list[Comparison]:
            return [own for own in self.comparisons if own.origin in origins]

        fixed = [own for own in self.comparisons if own.texts]
        references = list(dict.fromkeys(f"{own.title} = {own.texts[0]}" for own in fixed if own.texts))
        derivatives = [own for own in of_origin("own values", "known values") if not own.step]
        steps = [f"{formatting.plain(own.step)} for {own.title}" for own in self.comparisons if own.step]
        named = (
            caption.in_words(references)
            if len(references) <= caption.MOST_NAMED
            else "the second value of each comparison"
        )
        quartiles, commonest = of_origin("quartiles"), of_origin("commonest levels")
        incomplete = of_origin("known values")
        differences = [own for own in fixed if own.kind != self.kind]
        stated = caption.in_words(steps) if len(steps) <= caption.MOST_NAMED else "the stated width"
        return [
            f"the slope of {titles(derivatives)} is the mean derivative at each row's own value"
            * bool(derivatives),
            f"slopes are means over a step around each row's own value, of {stated}" * bool(steps),
            f"rows with no value of {titles(incomplete)} are left out of its slope" * bool(incomplete),
            f"differences are given for {titles(differences)}" * bool(differences),
            f"all rows are set to each compared value in turn, and the reference is {named}" * bool(fixed),
            f"the upper quartile is compared with the lower for {titles(quartiles)}" * bool(quartiles),
            f"only the commonest levels of {titles(commonest)} are compared" * bool(commonest),
        ]

    def _between_groups(self) -> str:
        if (first := self.series[-1].against) is None:
            return ""
        if self.at:
            how = (
                "divide the first ratio by the second"
                if self.kind in RATIOS
                else "subtract the second contrast from the first"
            )
            return f"the rows that compare two settings{' or groups' * bool(self.by)} {how}"
        how = "divide each group's ratio by" if self.kind in RATIOS else "subtract from each group's contrast"
        return f"the rows that compare two groups {how} that of the first group ({first})"

    def _intervals(self) -> str:
        if (band := self.band) is None:
            return ""
        clauses = [
            f"{100 * band.level:g}% confidence intervals are {caption.band_method(band)}",
            "are simultaneous (sup-t) over the horizons" * band.simultaneous,
            f"are computed on the {self.link} scale" * bool(self.link)
            + " except between groups"
            * bool(self.link and self.kind not in RATIOS and self._between_groups()),
            "are left out where too few rows give a value"
            * bool((np.isnan(self.numbers["se"]) > np.isnan(self.numbers["estimate"])).any()),
        ]
        p_values = "p-values are two-sided, with no correction for multiple tests"
        return f"{', and '.join(filter(None, clauses))}; {p_values}"
