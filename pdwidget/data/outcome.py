"""The user's y: a response, class labels, or events with their times."""

from collections.abc import Hashable, Sequence
from copy import copy
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd

from pdwidget.common.arrays import Bools, Floats, Ints
from pdwidget.common.errors import listing
from pdwidget.common.lazy import lazy
from pdwidget.common.scales import Family
from pdwidget.data.forms import to_pandas

MOST_CAUSES = 20  # a column of numbers with more distinct values is not taken for causes


class Outcome:
    """Matched with X by position, as scikit-learn does."""

    def __init__(self, y: Any, rows: int) -> None:
        frame, self.names = _read(y)
        self.frame, self.source = frame.copy(), copy(y)
        if len(self.frame) != rows:
            raise ValueError(f"y has {len(self.frame):,} rows, but X has {rows:,}.")

    @property
    def name(self) -> Hashable | None:
        return self.names[0] if self.names and len(self.names) == 1 else None

    @lazy
    def _event_column(self) -> int | None:
        """Which of two columns is the event: the one of booleans, or else the only one of 0 and 1."""
        if self.frame.shape[1] != 2:
            return None
        columns = [column for _, column in self.frame.items()]
        for found in (
            [pd.api.types.is_bool_dtype(column) for column in columns],
            [column.dropna().isin([0, 1]).all() for column in columns],
        ):
            if sum(found) == 1:
                return found.index(True)
        return None

    @property
    def could_be_survival(self) -> bool:
        return self._event_column is not None

    @lazy
    def survival(self) -> tuple[Bools, Floats]:
        """Events and times. XGBoost and CatBoost take one column, which is negative where it is censored."""
        self.require_one_cause()
        if self.frame.shape[1] == 1 and self.frame.dtypes.iloc[0].kind in "if" and self.numbers.min() < 0:
            return self.numbers[:, 0] > 0, np.abs(self.numbers[:, 0])
        if self._event_column is None:
            raise ValueError(
                "For a survival model, y needs two fields or columns: the event (True/False or 1/0) "
                "and the time. Make one with sksurv.util.Surv.from_arrays(event, time)."
            )
        numbers = self.numbers
        return numbers[:, self._event_column] == 1, numbers[:, 1 - self._event_column]

    @lazy
    def _cause_column(self) -> int | None:
        """Which of two columns could hold causes: the one of text, or else of the fewest whole numbers."""
        if self.frame.shape[1] != 2 or self.could_be_survival:
            return None
        counts = {}
        for place, (_, column) in enumerate(self.frame.items()):
            values = column.dropna().unique().tolist()
            if any(isinstance(value, str) for value in values):
                return place
            if len(values) <= MOST_CAUSES and all(value in range(100) for value in values):
                counts[place] = (0 not in values, len(values))
        return min(counts, key=counts.__getitem__, default=None)

    def require_one_cause(self) -> None:
        if self._cause_column is None:
            return
        values = self.frame.iloc[:, self._cause_column].dropna().unique().tolist()
        if len(values) > 2:
            causes = sorted((value for value in values if not means_censored(value)), key=str)
            models = ", ".join(f"{cause!r}: ..." for cause in causes)
            raise ValueError(
                f"y has several causes ({listing(causes)}), but the model is of one event. Where causes "
                "compete, 1 - survival overstates a cause's risk, and can even reverse a feature's effect. "
                f"Fit a model for each cause, and pass pdwidget.CompetingRisks({{{models}}}). To explain "
                "this model alone, pass y as it was fitted, with the event as True or False."
            )

    def events(self, causes: Sequence[Any]) -> tuple[Ints, Floats]:
        """Each row's cause, counted from 1 with 0 for censored, and its time. No `causes` means one event."""
        if not causes:
            return self.survival[0].astype(np.intp), self.survival[1]
        if self._cause_column is None:
            raise ValueError(
                f"For competing risks, y needs two fields or columns: the cause ({listing(causes)}, or 0 "
                "for censored) and the time."
            )
        self._require_complete()
        codes, found = pd.factorize(self.frame.iloc[:, self._cause_column])
        values, numbers = found.tolist(), {cause: number for number, cause in enumerate(causes, 1)}
        if unknown := [value for value in values if value not in numbers and not means_censored(value)]:
            raise ValueError(
                f"y holds {listing(unknown)}, but the model's causes are {listing(causes)}. Every cause "
                "needs a model under its name in y, and censored rows need 0."
            )
        time = Outcome(self.frame.iloc[:, 1 - self._cause_column], len(codes)).numbers[:, 0]
        return np.array([numbers.get(value, 0) for value in values], np.intp)[codes], time

    @lazy
    def numbers(self) -> Floats:
        """Rows by outputs."""
        self._require_complete()
        if any(dtype.kind in "mM" for dtype in self.frame.dtypes):
            raise TypeError(
                "y holds dates or durations. Pass numbers, in the units that the model was fitted on."
            )
        try:
            return np.asarray(self.frame.to_numpy(float))
        except (TypeError, ValueError) as error:
            raise TypeError(f"y must hold numbers for this model: {error}") from error

    def responses(self, outputs: int) -> Floats:
        """`numbers`, for a regression model with this many outputs. Several quantiles share one column."""
        if (columns := self.frame.shape[1]) not in (1, outputs):
            raise ValueError(
                f"y has {columns} columns, but the model predicts {outputs}. "
                "Pass y in the form that the model was fitted on."
            )
        return self.numbers

    @lazy
    def labels(self) -> list[Any]:
        """The distinct values of the first column, sorted."""
        return list(pd.Index(self.frame.iloc[:, 0].dropna().unique().tolist()).sort_values().tolist())

    @lazy
    def places(self) -> Ints:
        """Each row's place among `labels`."""
        return self.codes(self.labels)

    def codes(self, classes: list[Any]) -> Ints:
        """Each row's place among the model's classes."""
        self._require_complete()
        if self.frame.shape[1] != 1:
            raise ValueError(
                f"This needs one column of class labels, but y has {self.frame.shape[1]} columns."
            )
        places = {label: place for place, label in enumerate(classes)}
        if unknown := [label for label in self.labels if label not in places]:
            raise ValueError(f"y holds {listing(unknown)}, but the model's classes are {listing(classes)}.")
        codes, found = pd.factorize(self.frame.iloc[:, 0])
        return np.array([places[label] for label in found.tolist()], np.intp)[codes]

    def for_fitting(self, family: Family, positions: Ints, targets: Sequence[Any] = ()) -> Any:
        """Some rows, as scikit-learn and scikit-survival take them. Causes are numbered as in `events`."""
        if family == "survival":
            event, time = self.events(targets)
            y = np.empty(len(positions), [("event", int if targets else bool), ("time", float)])
            y["event"], y["time"] = event[positions], time[positions]
            return y
        return self._plain[positions]

    @lazy
    def _plain(self) -> Any:
        self._require_complete()
        columns = [np.asarray(column.tolist()) for _, column in self.frame.items()]
        return columns[0] if len(columns) == 1 else np.column_stack(columns)

    def _require_complete(self) -> None:
        if missing := int(self.frame.isna().any(axis=1).sum()):
            raise ValueError(f"y is missing in {missing:,} rows. Leave those rows out of X and y.")


def means_censored(cause: Any) -> bool:
    """Among causes with names, 0 often arrives as text, or spelt out."""
    return cause in (0, "0") or str(cause).lower() in ("censor", "censored", "censoring")


def _read(y: Any) -> tuple[pd.DataFrame, list[Hashable] | None]:
    is_pandas = isinstance(y, pd.Series | pd.DataFrame)  # for which narwhals would import a whole backend
    foreign = None if is_pandas else nw.from_native(y, pass_through=True, allow_series=True)
    if isinstance(y, pd.Series):
        frame, names = y.to_frame(), None if y.name is None else [y.name]
    elif isinstance(foreign, nw.Series):
        frame, names = pd.DataFrame({0: foreign.to_list()}), [foreign.name] if foreign.name else None
    elif (
        not isinstance(foreign, nw.DataFrame)
        and np.ndim(y) == 1
        and not getattr(np.asarray(y).dtype, "names", 0)
    ):
        frame, names = pd.DataFrame({0: y}), None
    else:
        frame, form = to_pandas(y, "y")
        names = frame.columns.tolist() if form.named else None
    return frame.reset_index(drop=True).copy(), names
