"""A fitted model, taken apart into its preprocessing steps and its final estimator."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.lazy import lazy
from pdwidget.data.forms import ForeignForm
from pdwidget.data.outcome import Outcome
from pdwidget.data.rows import Rows
from pdwidget.data.table import Table
from pdwidget.models.adapters import adapt, adapter_of
from pdwidget.models.adapters.base import Adapter
from pdwidget.models.adapters.sklearn import is_sampler
from pdwidget.models.estimators import PASS_REFIT, can_clone, copied, reseeded, why_frozen
from pdwidget.models.inputs import ModelInput
from pdwidget.models.missing import is_code, missing_markers, must_be_rewritten
from pdwidget.models.routes.columnwise import MixesColumns, by_name, needs_names, sources, used

# The parameters of scikit-learn's classes that hold a function which prediction calls.
_FUNCTIONS = ("func", "inverse_func")


@dataclass(frozen=True, eq=False)
class Model:
    steps: tuple[Any, ...]
    final: Adapter
    samplers: tuple[tuple[int, Any], ...] = ()  # which only a fit runs, each after so many of the steps

    @classmethod
    def of(cls, model: Any) -> "Model":
        """Pipelines are flattened, and a wrapper, such as a search, stands for the model inside it."""
        steps: list[Any] = []
        samplers = []
        while (final := adapt(model)).is_stock and (parts := final.parts):
            for step in parts[:-1]:
                if is_sampler(step):
                    samplers.append((len(steps), step))
                else:
                    steps.append(step)
            model = parts[-1]
        if final.is_stock and not final.is_fitted:
            raise ValueError(f"model is not fitted: call {final.kind}.fit(X, y) first.")
        return cls(tuple(steps), final, tuple(samplers))

    @lazy
    def first(self) -> Adapter:
        """The part that gets the raw rows."""
        return Adapter(self.steps[0]) if self.steps else self.final

    @property
    def column_names(self) -> list[Hashable] | None:
        return self.first.column_names

    @lazy
    def thread_safe(self) -> bool:
        """Code that is not a known library's may keep state between calls."""
        return all(adapter.thread_safe and adapter.is_stock for adapter in self._adapters)

    @lazy
    def is_fixed(self) -> bool:
        """Whether a snapshot holds all that it predicts with: no code of the user's, and no shared part."""
        functions = (getattr(own.estimator, name, None) for own in self._adapters for name in _FUNCTIONS)
        return (
            all(own.can_copy for own in self._adapters)
            and all(function is None or isinstance(function, np.ufunc) for function in functions)
            and all(own.is_fixed for own in self.final.models)
            and not any(map(why_frozen, [*self.steps, self.final.estimator]))
        )

    @property
    def is_rowwise(self) -> bool:
        """Whether it is known, with no test, to predict each row from that row alone."""
        return self.is_fixed and all(own.rowwise for own in self._adapters)

    @lazy
    def _adapters(self) -> list[Adapter]:
        return [self.final, *map(adapter_of, [*self.steps, *self.inner])]

    @property
    def inner(self) -> list[Any]:
        """The estimators that its steps and its final estimator hold, at any depth."""
        return [member for own in [*map(adapter_of, self.steps), self.final] for member in own.members]

    def inputs(self, table: Table) -> list[ModelInput]:
        """The ways to hand it the table's rows, the likeliest first."""
        positions, forms = self.first.positions(table), self.first.forms(table)
        columns = [table.form.as_declared(table.columns[at].series) for at in positions]
        types = self.first.column_types(columns) if table.form.named else {}
        markers = self._missing_markers(positions)
        missing = {
            place: markers[at]
            for place, at in enumerate(positions)
            if at in markers and must_be_rewritten(table.columns[at].series, markers[at])
        }
        if any(marker is not None for marker in missing.values()):
            forms.sort(key=lambda form: isinstance(form, ForeignForm))  # its text has no NaN
        names = [table.names[at] for at in positions]
        return [ModelInput(positions, form, types, missing=missing, names=names) for form in forms]

    def missing_codes(self, table: Table) -> dict[int, Any]:
        """By position, the values such as -999 that it takes as missing."""
        if self.final.models:
            first, *others = (own.missing_codes(table).items() for own in self.final.models)
            return dict(set(first).intersection(*others))
        markers = self._missing_markers(self.first.positions(table))
        return {position: marker for position, marker in markers.items() if is_code(marker)}

    def _missing_markers(self, positions: list[int]) -> dict[int, Any]:
        return missing_markers([*self.steps, self.final.estimator], positions)

    def bound(self, table: Table, rows: Rows, outcome: Outcome | None, inputs: ModelInput) -> "Model":
        final = self.final.bound(table, rows, outcome, replace(inputs, steps=self.steps))
        return self if final is self.final else replace(self, final=final)

    def per_unit(self) -> "Model":
        """As it predicts for one unit of exposure."""
        return replace(self, final=self.final.per_unit())

    def used(self, positions: list[int]) -> list[int]:
        """Without the columns that the first step drops unread."""
        return [int(at) for at in used(self.steps[0], np.array(positions))] if self.steps else positions

    def columnwise(self, inputs: ModelInput) -> tuple[int, Ints]:
        """How many leading steps are column-wise, and the table position behind each of their outputs."""
        found: Ints = np.array(inputs.positions)
        for count, step in enumerate(self.steps):
            try:
                # skrub's selectors keep no record of the columns that they were given.
                if needs_names(step):
                    names = self.steps[count - 1].get_feature_names_out() if count else inputs.names
                    found = by_name(step, found, {}, list(names))
                else:
                    found = sources(step, found)
            except (MixesColumns, AttributeError, KeyError):
                # Another version of a library may keep its fitted state under other names.
                return count, found
        return len(self.steps), found

    def why_no_refit(self, *, weighted: bool, offset: bool = False) -> str | None:
        final = self.final
        if reason := final.why_no_refit or next(filter(None, map(why_frozen, self.steps)), None):
            return reason
        if not all(map(can_clone, self.steps)):
            return f"This {final.kind} cannot be fitted again from its parameters. {PASS_REFIT}"
        if self.samplers and (weighted or offset):
            return f"A resampling step cannot pass on weights or an exposure to the refits. {PASS_REFIT}"
        if weighted and self._final_is_weighted and not final.takes_weights:
            return final.why_no_weights
        if offset and not (final.takes_offset or final.takes_weights):
            return f"{final.kind}.fit takes no offset, which its refits need. {PASS_REFIT}"
        return None

    def for_share(self, share: float) -> "Model":
        """To fit on this share of the rows."""
        return replace(self, final=self.final.for_share(share))

    def refitted(
        self, X: Any, y: Any, weights: Floats | None, seed: int | None, offset: Floats | None = None
    ) -> "Model":
        """No seed keeps the model's own."""
        if offset is not None and not self.final.takes_offset:
            # For a Poisson loss, rates that weigh by their exposure give the same fit.
            exposure, offset = np.exp(offset), None
            y, weights = y / exposure, exposure if weights is None else weights * exposure
        steps = [reseeded(step, seed) for step in self.steps]
        for place, step in enumerate([*steps, None]):
            for sampler in (own for at, own in self.samplers if at == place):
                X, y = reseeded(sampler, seed).fit_resample(X, y)
            if step is not None:
                X = _fit_transform(step, X, y, weights)
        weights = weights if self._final_is_weighted else None
        return Model(tuple(steps), adapt(self.final.refit(X, y, weights=weights, offset=offset, seed=seed)))

    @property
    def _final_is_weighted(self) -> bool:
        """False where a pipeline routes the weights to its steps alone."""
        return not any(map(_requests_weights, self.steps)) or _requests_weights(self.final.estimator, "fit")


def snapshot(model: Model) -> Model:
    """`fit` changes a model in place, and this stays as it was. A model with no copy stands for itself."""
    if not model.final.can_copy:
        return model
    samplers = tuple((place, copied(sampler)) for place, sampler in model.samplers)
    return Model(tuple(map(copied, model.steps)), adapt(model.final.copy()), samplers)


def _requests_weights(part: Any, method: str = "fit_transform") -> bool:
    """Through scikit-learn's `set_fit_request`, on itself or on a step inside it."""
    from sklearn import config_context
    from sklearn.utils.metadata_routing import get_routing_for_object

    with config_context(enable_metadata_routing=True):
        try:
            return bool(get_routing_for_object(part).consumes(method, ["sample_weight"]))
        except NotImplementedError:  # it has no routing
            return False


def _fit_transform(step: Any, X: Any, y: Any, weights: Floats | None) -> Any:
    from sklearn import config_context

    is_weighted = weights is not None and _requests_weights(step)
    options = {"sample_weight": weights} if is_weighted else {}
    with config_context(enable_metadata_routing=is_weighted or None):
        if hasattr(step, "fit_transform"):
            return step.fit_transform(X, y, **options)
        return step.fit(X, y, **options).transform(X)
