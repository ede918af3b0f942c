"""The models and the data of one explainer, and all that has been computed from them."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from pandas.api.types import is_list_like

from pdwidget.common import limits
from pdwidget.common.arrays import Floats
from pdwidget.common.cache import Cache, cached, caching
from pdwidget.common.errors import listing, not_among
from pdwidget.common.forks import process_lock
from pdwidget.common.lazy import lazy
from pdwidget.common.parallel import sklearn_config, sklearn_configured, workers_reserved
from pdwidget.common.progress import warn
from pdwidget.data.dataset import Dataset, as_train
from pdwidget.data.feature import Feature
from pdwidget.data.features import FeatureTable
from pdwidget.data.groups import Group, groups_of
from pdwidget.data.outcome import Outcome
from pdwidget.data.rows import Rows
from pdwidget.data.sampling import sample, topped_up
from pdwidget.data.table import Table
from pdwidget.explainer.explained import ExplainedModel
from pdwidget.explainer.options import Options
from pdwidget.explainer.recorded import CompleteRows, complete_rows
from pdwidget.explainer.settings import as_list
from pdwidget.inference.learner import COMPARED_ROWS
from pdwidget.models.adapters.regression import Regression
from pdwidget.models.competing_risks import CompetingRisks, with_causes_in_order
from pdwidget.models.model import Model, snapshot
from pdwidget.models.query import Query
from pdwidget.models.response import inverted, require_as_fitted
from pdwidget.models.routes.base import slowest
from pdwidget.models.spec import Spec, in_common


class ExplainerState:
    """Making one checks the arguments, and calls only a model that it cannot copy. Use it inside `in_use`."""

    def __init__(self, model: Any, X: Any, y: Any, options: Options) -> None:
        self._lock, self._config = process_lock(), sklearn_config()
        self.options, self.n_jobs = options, options.n_jobs
        self.groups_column = None if is_list_like(options.groups) else options.groups
        fresh = options.random_state is None
        self.seed = int(np.random.default_rng().integers(2**31)) if fresh else int(options.random_state or 0)
        named = _named_models(model)
        models = list(named.values())
        self.complete = training = complete_rows(models, X, y, partial(_table, models, options))
        self.table: FeatureTable = self.complete.table
        first, *others = (own.missing_codes(self.table).items() for own in named.values())
        self.table.mark_missing(dict(set(first).intersection(*others)))
        self.data = self.training = self.complete.dataset(y, options, is_fitted_on=options.train is None)
        if self.data.exposure is not None and options.inverse is not None:
            raise ValueError(
                "exposure is for counts, and inverse for a transformed response. Pass one of them."
            )
        self.inverse = None if options.inverse is None else partial(inverted, options.inverse)
        self.outcome, self.weights = self.data.observed(self.inverse), self.data.mean_weights
        self.rows = self.all_rows = replace(self.data.rows, weights=self.weights)
        if options.sample is not None and options.sample < len(self.table):
            self.rows = sample(self.all_rows, options.sample, self.seed, "sample").detached()
        self.positions = sorted({at for own in named.values() for at in own.first.positions(self.table)})
        self.table.read = {at for own in named.values() for at in own.used(own.first.positions(self.table))}
        if options.train is not None:
            training, data = _read_train(models, options.train, self.table, options)
            self.training = as_train(data, self.table, self.positions)
        refits = _refit_functions(options.refit, model)
        self.models = [
            ExplainedModel(
                name,
                own,
                refits.get(name),
                self.data,
                self.training,
                recorded,
                self.rows,
                self.seed,
                self.n_jobs,
            )
            for (name, own), recorded in zip(named.items(), training.records, strict=True)
        ]
        self.cache = Cache()
        for own in self.models:
            if not own.model.is_fixed:
                # A later change shows against these first predictions. An error comes again at first use.
                with suppress(ValueError), self.in_use():
                    _ = own.check

    @contextmanager
    def in_use(self) -> Iterator["ExplainerState"]:
        with self._lock(), workers_reserved(), sklearn_configured(self._config), caching(self.cache):
            self.table.require_unchanged()
            yield self

    def rows_by(self, feature: Feature | None) -> Rows:
        """The rows that means run over, when this feature splits them into groups."""
        if feature is None:
            return self.rows
        return cached(
            ("rows by", feature),
            lambda: topped_up(self.all_rows, self.rows, groups_of(feature), self.seed, "sample"),
        )

    def groups(self, by: Hashable | None) -> tuple[Group | None, ...]:
        """Those that have curves. With no `by`, one `None` stands for all rows."""
        if by is None:
            return (None,)
        feature = self.table.feature(by, "by")
        weighed = tuple(own for own in groups_of(feature) if own.among(self.rows_by(feature)).total_weight)
        for group in groups_of(feature):
            if group not in weighed:
                warn(f"by: no row in the group {group.name!r} has any weight, so it is left out.")
        return weighed

    def some_rows(self, count: int, purpose: str, *, by_weight: bool = True) -> Rows:
        return sample(self.rows, count, self.seed, purpose, by_weight=by_weight)

    @lazy
    def spec(self) -> Spec:
        spec = in_common({model.name: model.spec for model in self.models})
        if self.inverse and "response" not in spec.scales:
            raise ValueError(
                f"inverse applies to regression models, and this one has {listing(spec.scales)}."
            )
        if self.inverse and self.data.outcome and not spec.targets:
            rows = self.some_rows(COMPARED_ROWS, "compared")
            y = self.data.outcome.responses(1)[rows.positions]
            for model in self.models:
                require_as_fitted(self.inverse, y, model.predictor.predict(rows, spec.overall()))
        return replace(spec, inverse=self.inverse)

    @property
    def route(self) -> str:
        """The slowest that any of the models takes."""
        return slowest(model.route for model in self.models)

    def only_model(self, what: str) -> ExplainedModel:
        if len(self.models) > 1:
            raise ValueError(f"{what} needs one model, but {len(self.models)} are being compared.")
        return self.models[0]

    @lazy
    def features(self) -> list[Feature]:
        """Those that the models read and that can have a panel, in table order."""
        read = [feature for feature in self.table.features if not self.table.read.isdisjoint(feature.changed)]
        if not (usable := [feature for feature in read if feature.why_no_panel is None]):
            self._require_several_rows()
            reasons = "; ".join(f"{feature.name!r}: {feature.why_no_panel}" for feature in read[:5])
            raise ValueError(f"No column of X can have a panel ({reasons}).")
        return usable

    def feature(self, name: Any, argument: str = "feature", *, has_grid: bool = False) -> Feature:
        """With a grid from the user, a constant column can have a panel too."""
        feature = self.table.feature(name, argument)
        if set(feature.changed).isdisjoint(self.positions):
            taken = listing(self.table.names[position] for position in self.positions)
            raise ValueError(f"{argument}: the model was not fitted on {name!r}. Its columns are {taken}.")
        if feature.why_no_panel and not has_grid:
            self._require_several_rows()
            raise ValueError(
                f"{argument}: {name!r} has no curve, because {feature.why_no_panel}. "
                f"To draw one anyway, give its values: grid={{{name!r}: [...]}}."
            )
        return feature

    def named(self, names: Any) -> list[Feature]:
        """The features of a `features` argument, each once. The model need not read them."""
        return list(dict.fromkeys(self.table.feature(name, "features") for name in as_list(names)))

    def drawable(self, query: Query) -> list[Feature]:
        """Those of `features` that have a curve on this scale."""
        return [own for own in self.features if not self.why_no_curve(own, query)]

    @property
    def strata(self) -> set[int]:
        """The positions of the columns that any Cox model is stratified by."""
        return {position for own in self.complete.records if own for position in own.strata}

    def _require_several_rows(self) -> None:
        if len(self.table) == 1:
            raise ValueError(
                "X has one row, so no feature has a range. Pass many rows as X, such as the training rows, "
                "and then this one: Explainer(model, X).what_if(row), or PDWidget(model, X, row=row)."
            )

    def why_no_curve(self, feature: Feature, query: Query) -> str | None:
        """On this scale."""
        if query.quantity in ("log_hazard", "score") and not self.strata.isdisjoint(feature.changed):
            return f"{feature.name!r} is a stratum, which has no relative hazard. Use a scale such as 'surv'."
        return None

    def require_curve(self, feature: Feature, query: Query, argument: str) -> None:
        if reason := self.why_no_curve(feature, query):
            raise ValueError(f"{argument}: {reason}")

    @lazy
    def notes(self) -> tuple[str, ...]:
        """For a caption: what the predictions assume, and which rows are left out."""
        notes = []
        for own in self.models:
            final = own.model.final
            # With an exposure, the axis says so.
            is_rate = isinstance(final, Regression) and final.gives_rates and self.data.exposure is None
            for note in filter(None, [final.note, "predictions are per unit of exposure" * is_rate]):
                notes.append(note if own.name is None else f"{note} for {own.name}")
        if dropped := self.complete.dropped:
            rows = "row with a missing value is" if dropped == 1 else "rows with missing values are"
            notes.append(f"{dropped:,} {rows} left out")
        return tuple(notes)

    def needs_outcome(self, what: str) -> Outcome:
        if self.outcome is None:
            raise ValueError(f"{what} needs y. Pass it after X.")
        return self.outcome

    def response(self, place: int, outcome: Outcome | None = None) -> Floats:
        """What one output predicts: a column of y, or 1 for the rows in a class and else 0."""
        outcome = outcome or self.needs_outcome("This")
        if self.spec.has_classes:
            return (outcome.codes(self.spec.targets) == place).astype(float)
        return outcome.numbers[:, place]


def _table(models: list[Model], options: Options, X: Any, levels: Sequence[Hashable]) -> FeatureTable:
    return FeatureTable(
        X,
        names=next((own.column_names for own in models if own.column_names), None),
        categorical=[*([] if options.categorical is None else as_list(options.categorical)), *levels],
        labels=options.labels,
        level_labels=options.level_labels,
        one_hot=options.one_hot,
        derived=options.derived,
        aside=_named_columns(options),
    )


def _named_columns(options: Options) -> list[Hashable]:
    given = (options.sample_weight, options.groups, options.exposure)
    return [name for name in given if name is not None and not is_list_like(name)]


def _read_train(
    models: list[Model], train: tuple[Any, Any], X: Table, options: Options
) -> tuple[CompleteRows, Dataset]:
    for name in ("sample_weight", "exposure", "groups"):
        if is_list_like(getattr(options, name)):
            tables = "of the training rows" if name == "groups" else "that both X and the training rows have"
            raise TypeError(f"{name}: with train=, pass the name of a column {tables}.")
    rows = complete_rows(models, *train, partial(_training_table, X, options))
    try:
        return rows, rows.dataset(train[1], options, is_fitted_on=True)
    except ValueError as error:
        raise ValueError(f"train: {error}") from None


def _training_table(X: Table, options: Options, given: Any, levels: Sequence[Hashable]) -> Table:
    try:
        return Table(given, names=X.names, aside=_named_columns(options))
    except (TypeError, ValueError) as error:
        raise type(error)(f"train: {error}") from None


def _named_models(model: Any) -> dict[str | None, Model]:
    if not isinstance(model, Mapping):
        return {None: snapshot(Model.of(model))}
    if not 0 < len(model) <= limits.GROUPS:
        raise ValueError(f"model: a dict of models needs at least one, and the limit is {limits.GROUPS}.")
    if len({str(name) for name in model}) < len(model):
        raise ValueError(f"model: the names {listing(model)} must differ as text.")
    named = {str(name): snapshot(Model.of(own)) for name, own in model.items()}
    # Another library's causes cannot be put in another order.
    leading = min(named.values(), key=lambda own: isinstance(own.final, CompetingRisks))
    causes = leading.final.causes
    return {name: with_causes_in_order(own, causes) for name, own in named.items()}


def _refit_functions(refit: Any, model: Any) -> dict[str | None, Callable[..., Any]]:
    names = list(model) if isinstance(model, Mapping) else [None]
    if not isinstance(refit, Mapping):
        if refit is not None and len(names) > 1:
            raise TypeError("refit: for a dict of models, pass a dict of functions by the same names.")
        refit = {names[0]: refit}
    for name in refit:
        if name not in names:
            raise ValueError(not_among("refit", name, names))
    return {name if name is None else str(name): function for name, function in refit.items()}
