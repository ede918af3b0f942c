"""Whole models that pdwidget joins into one. Each has its own columns, self-check, route and refits."""

from collections.abc import Hashable, Iterable, Sequence
from copy import copy
from typing import Any, Self

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats, Ints
from pdwidget.data.forms import Form, take
from pdwidget.data.outcome import Outcome
from pdwidget.data.rows import Rows
from pdwidget.data.table import Table
from pdwidget.models.adapters.base import Adapter
from pdwidget.models.adapters.regression import Regression
from pdwidget.models.inputs import ModelInput
from pdwidget.models.model import Model, snapshot
from pdwidget.models.predictor import Predictor
from pdwidget.models.recorded import Recorded
from pdwidget.models.selfcheck import SelfCheck


class Joined(Adapter):
    can_copy = rowwise = True  # each model has a self-check of its own
    models: Sequence[Model]

    # Once it is bound to a table
    _predictors: list[Predictor]
    _positions: list[int]
    _columns: pd.Index

    def __init__(self, models: dict[str, Any]) -> None:
        """By the name that a message gives each."""
        super().__init__(models, is_stock=True)
        self.models = [Model.of(own) for own in models.values()]

    def _with(self, models: Iterable[Model]) -> Self:
        """It does not hold the old models, so a refit stands alone."""
        other = object.__new__(type(self))
        vars(other).update({name: own for name, own in vars(self).items() if not name.startswith("_")})
        other.estimator, other.models = dict.fromkeys(self.estimator), list(models)
        return other

    def copy(self) -> Self:
        """Its models may have been fitted again since it was made."""
        given = zip(self.estimator.values(), self.models, strict=True)
        return self._with(snapshot(model if own is None else Model.of(own)) for own, model in given)

    @property
    def thread_safe(self) -> bool:  # type: ignore[override]
        return all(model.thread_safe for model in self.models)

    @property
    def note(self) -> str:
        return "; ".join(dict.fromkeys(own.final.note for own in self.models if own.final.note))

    # What it takes

    @property
    def column_names(self) -> list[Hashable] | None:
        return list(dict.fromkeys(name for own in self.models for name in own.column_names or [])) or None

    def positions(self, table: Table) -> list[int]:
        return sorted({at for model in self.models for at in model.used(model.first.positions(table))})

    def forms(self, table: Table) -> list[Form]:
        return [Form()]

    def bound(self, table: Table, rows: Rows, outcome: Outcome | None, inputs: ModelInput) -> Self:
        checks = [SelfCheck(model, table, rows, outcome) for model in self.models]
        bound = self._with(check.model for check in checks)
        bound._predictors = [check.predictor for check in checks]
        bound._positions, bound._columns = inputs.positions, table.frame.columns
        return bound

    def _in_table(self, X: pd.DataFrame) -> pd.DataFrame:
        """Each model finds its columns by their positions in the table. Those that none reads stay empty."""
        if len(self._positions) == len(self._columns):
            return X
        placed = X.set_axis(self._positions, axis=1).reindex(columns=range(len(self._columns)))
        return placed.set_axis(self._columns, axis=1)

    def recorded(self, table: Table) -> Recorded | None:
        records = [None if own.steps else own.final.recorded(table) for own in self.models]
        if not any(records):
            return None
        complete = np.logical_and.reduce([own.complete for own in records if own])
        known = {number: own.among(complete) for number, own in enumerate(records, 1) if own}
        first, *others = known.values()
        shared = {
            name: getattr(first, name)
            for name in ("weights", "exposure", "groups", "entry")
            if all(np.array_equal(getattr(first, name), getattr(own, name)) for own in others)
        }
        return Recorded(
            complete,
            categorical=sorted({at for own in known.values() for at in own.categorical}),
            y=self._joined_y([own.y for own in known.values() if own.y is not None]),
            y_is_computed=all(own and own.y_is_computed for own in records),
            strata=sorted({at for own in known.values() for at in own.strata}),
            arguments={
                f"{at}:{name}": own.arguments[name] for at, own in known.items() for name in own.arguments
            },
            **shared,
        )

    def _joined_y(self, outcomes: list[Any]) -> Any:
        """From those that its models recorded."""
        return outcomes[0] if outcomes else None

    # How it is fitted again

    def _rows_of_each(self, y: Any, seed: int | None) -> list[Ints]:
        return [np.arange(len(y))] * len(self.models)

    def _y_of(self, number: int, y: Any) -> Any:
        """For one model, counted from 1."""
        return y

    @property
    def takes_weights(self) -> bool:
        return all(model.why_no_refit(weighted=True) is None for model in self.models)

    @property
    def takes_offset(self) -> bool:
        return all(model.why_no_refit(weighted=False, offset=True) is None for model in self.models)

    @property
    def why_no_refit(self) -> str | None:
        return self._why_no_refit(weighted=False)

    @property
    def why_no_weights(self) -> str:
        return str(self._why_no_refit(weighted=True))

    def _why_no_refit(self, *, weighted: bool) -> str | None:
        for name, model in zip(self.estimator, self.models, strict=True):
            if reason := model.why_no_refit(weighted=weighted):
                return f"{name}: {reason}"
        return None

    def for_share(self, share: float) -> Self:
        other = copy(self)
        other.models = [model.for_share(share) for model in self.models]
        return other

    def refit(
        self, X: Any, y: Any, *, weights: Floats | None, offset: Floats | None, seed: int | None
    ) -> Any:
        return self.refit_with(X, y, {}, weights, seed, offset)

    def refit_with(
        self,
        X: Any,
        y: Any,
        arguments: dict[str, Any],
        weights: Floats | None = None,
        seed: int | None = None,
        offset: Floats | None = None,
    ) -> Any:
        """`arguments` are those of `recorded`."""
        frame, refits = self._in_table(X), []
        members = zip(self.models, self._predictors, self._rows_of_each(y, seed), strict=True)
        for number, (model, predictor, kept) in enumerate(members, 1):
            rows, prefix = predictor.spec.inputs(frame.take(kept).reset_index(drop=True)), f"{number}:"
            outcome = take(self._y_of(number, y), kept)
            outcome = outcome.reset_index(drop=True) if hasattr(outcome, "reset_index") else outcome
            own = {name.removeprefix(prefix): at for name, at in arguments.items() if name.startswith(prefix)}
            if own and isinstance(model.final, Regression | Joined):
                refits.append(Model.of(model.final.refit_with(rows, outcome, own)))
            else:
                weighed, moved = (None if values is None else values[kept] for values in (weights, offset))
                refits.append(model.refitted(rows, outcome, weighed, seed and (seed + number) % 2**31, moved))
        return self._with(refits)
