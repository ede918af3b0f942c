"""What all of statsmodels' results share: the design, the fitted rows, the covariance and refits."""

import re
from collections.abc import Hashable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.lazy import lazy
from pdwidget.common.scales import Family
from pdwidget.data.table import Table
from pdwidget.models.adapters.base import Adapter
from pdwidget.models.adapters.regression import Regression
from pdwidget.models.adapters.statsmodels.rows import FittedRows
from pdwidget.models.design import Design
from pdwidget.models.estimators import PASS_REFIT, library_of
from pdwidget.models.formulas import from_formulaic, from_patsy
from pdwidget.models.links import LOG
from pdwidget.models.recorded import Covariance, Recorded


class Results(Regression):
    """By itself it serves any model whose `predict` takes rows, and promises no more."""

    def __init__(self, estimator: Any, *, is_stock: bool = False) -> None:
        super().__init__(estimator, is_stock=is_stock)
        self.model, self.rows = estimator.model, FittedRows(estimator.model)
        self.params = np.asarray(estimator.params)
        self._formula = getattr(self.model, "formula", None)

    @property
    def kind(self) -> str:
        return type(self.model).__name__

    # What it takes

    @lazy
    def exog(self) -> Design:
        """The columns of `model.exog`."""
        data = self.model.data
        if self._formula is None:
            return Design.plain(self._names, [self._names[place] for place in self._constants])
        spec = getattr(data, "model_spec", None) or data.design_info  # its name before statsmodels 0.15
        return (
            from_patsy(spec, self.rows.given) if library_of(type(spec)) == "patsy" else from_formulaic(spec)
        )

    @property
    def design(self) -> Design:
        return self.exog

    @lazy
    def _names(self) -> list[Hashable]:
        """Of a fit by arrays. Some models append the names of further parameters to `exog_names`."""
        exog = self.model.data.orig_exog
        if isinstance(exog, pd.DataFrame | pd.Series):
            return list(pd.DataFrame(exog).columns)
        return list((self.model.exog_names or [])[: len(self.params) - getattr(self.model, "k_extra", 0)])

    @lazy
    def _constants(self) -> list[int]:
        if self._formula is not None:
            return []
        if self.model.exog is None:  # after remove_data()
            return [place for place, name in enumerate(self._names) if name == "const"]
        return list(np.flatnonzero((self.model.exog == 1).all(axis=0)).tolist())

    @lazy
    def _is_named(self) -> bool:
        """It makes names up for the columns of an array."""
        if self._formula is not None or isinstance(self.model.data.orig_exog, pd.DataFrame | pd.Series):
            return True
        return not all(re.fullmatch(r"const|x\d+", str(name)) for name in self._names)

    @property
    def column_names(self) -> list[Hashable] | None:
        return self.design.variables if self._is_named else None

    def positions(self, table: Table) -> list[int]:
        """X may hold the column of `add_constant` or lack it."""
        found, constants = table.in_order(len(self._names)), self._constants
        is_by_place = constants and found and not (self._is_named and table.form.named)
        if is_by_place and table.frame.iloc[:, [found[place] for place in constants]].eq(1).all(axis=None):
            return [position for place, position in enumerate(found) if place not in constants]
        return super().positions(table)

    def column_types(self, columns: list[pd.Series]) -> dict[int, Any]:
        """patsy refuses a category column whose levels are not exactly the fitted ones."""
        fitted = self.rows.given.dtypes
        return {
            place: column.cat.categories.dtype if column.notna().all() else object
            for place, column in enumerate(columns)
            if isinstance(column.dtype, pd.CategoricalDtype)
            and not column.cat.categories.equals(getattr(fitted.get(column.name), "categories", None))
        }

    # What it gives

    @property
    def family(self) -> Family | None:
        return "classification" if self.classes else "regression"

    @lazy
    def classes(self) -> list[Any] | None:
        return None

    def predict(self, X: Any, **options: Any) -> Any:
        if self._formula is None:
            return np.asarray(self.estimator.predict(exog=self.exog_of(X), **options))
        return self.estimator.predict(exog=self.design.named(X), **options)

    def exog_of(self, X: pd.DataFrame) -> Floats:
        return self.exog(self.design.named(X)[self.exog.variables])

    def coefficients_at(self, params: Floats) -> Floats | None:
        return None

    @lazy
    def coefficients(self) -> Floats | None:
        return self.coefficients_at(self.params)

    @lazy
    def offset(self) -> Floats | None:
        """With the logarithm of any exposure, which is how the model keeps that."""
        parts = [
            own for name in ("offset", "exposure") if (own := getattr(self.model, name, None)) is not None
        ]
        return np.asarray(sum(parts), dtype=float) if parts else None

    @property
    def gives_rates(self) -> bool:
        return self.offset is not None and self.link is LOG and self.family == "regression"

    @property
    def note(self) -> str:
        return "" if self.offset is None or self.gives_rates else "predictions are at an offset of 0"

    # Its own rows

    @property
    def y(self) -> Any:
        """Of the fitted rows."""
        endog = np.ravel(self.model.endog)
        values = pd.Index(self.classes).take(endog.astype(int)) if self.classes else endog
        return pd.Series(values, name=self.rows.y_name)

    def y_in(self, frame: pd.DataFrame) -> Any:
        """Of other rows."""
        return frame.get(self.rows.response)

    @property
    def weights(self) -> Floats | None:
        """Those that count cases."""
        return None

    @property
    def groups(self) -> Any:
        groups = getattr(self.estimator, "cov_kwds", {}).get("groups", 0)
        return groups if np.ndim(groups) == 1 else None

    @property
    def arguments(self) -> dict[str, Any]:
        """The arguments of the model's constructor that have a value for each row."""
        return {"offset": self.offset}

    def recorded(self, table: Table) -> Recorded:
        known = super().recorded(table)
        if self.model.exog is None or not known.complete.any():
            return known
        exog = self.exog_of(self.inputs_of(table)[known.complete])
        places = self.rows.places(table, known.complete, exog)
        if places is None or not self._has_its_y(table.frame, places):
            return self._of_other_rows(table.frame, known)
        own = places[places >= 0]
        arguments = {
            name: np.asarray(values)[own] for name, values in self.arguments.items() if values is not None
        }
        return replace(
            known,
            complete=places >= 0,
            y=self.y.iloc[own].reset_index(drop=True),
            y_is_computed=self._formula is not None and self.rows.response is None,
            weights=None if self.weights is None else self.weights[own],
            exposure=np.exp(arguments["offset"]) if self.gives_rates else None,
            groups=None if self.groups is None else np.asarray(self.groups)[own],
            entry=arguments.get("entry"),
            arguments=arguments,
            influence=partial(self._influence, own) if self.has_scores else None,
        )

    def _has_its_y(self, frame: pd.DataFrame, places: Ints) -> bool:
        """A second run of an experiment has the same design, and other outcomes."""
        y = self.y_in(frame)
        return y is None or np.array_equal(y[places >= 0], self.y.iloc[places[places >= 0]])

    def _of_other_rows(self, frame: pd.DataFrame, known: Recorded) -> Recorded:
        """The columns that gave the fit its y, weights and exposure give theirs too."""

        def like(values: Any) -> Any:
            return frame.get(self.rows.column_of(values))

        found = {"y": self.y_in(frame), "weights": like(self.weights)}
        if self.offset is not None and self.gives_rates:
            offset = like(self.offset)
            found["exposure"] = like(np.exp(self.offset)) if offset is None else np.exp(offset)
        found = {name: values for name, values in found.items() if values is not None}
        complete = known.complete
        for name in found.keys() - {"y"}:
            complete = complete & found[name].notna().to_numpy()
        if "y" in found and pd.DataFrame(found["y"])[complete].isna().any(axis=None):
            del found["y"]  # the model can still predict for these rows
        kept = {name: (own if name == "y" else own.to_numpy())[complete] for name, own in found.items()}
        return replace(known, complete=complete, **kept)

    # Its errors

    has_scores = False

    @property
    def _is_penalised(self) -> bool:
        results = getattr(self.estimator, "_results", self.estimator)
        is_named_so = type(results).__name__.startswith(("Regularized", "L1"))
        return is_named_so or getattr(results, "regularized", False)

    @lazy
    def _jacobian(self) -> Floats:
        """Of the coefficients in the model's parameters, whose order in a covariance is by column."""
        from statsmodels.tools.numdiff import approx_fprime

        def flat(params: Floats) -> Floats:
            return np.ravel(np.asarray(self.coefficients_at(params.reshape(self.params.shape, order="F"))))

        params = self.params.ravel(order="F")
        return np.reshape(approx_fprime(params, flat, centered=True), (-1, len(params)))

    models_its_groups = False  # else a covariance that allows for them is a sandwich estimate

    @property
    def covariance(self) -> Covariance | None:
        results = self.estimator
        if self.coefficients is None or self._is_penalised or results.normalized_cov_params is None:
            return None
        used = self._jacobian.any(axis=0)
        own = np.asarray(results.cov_params())[np.ix_(used, used)]
        if not np.isfinite(own).all():
            return None
        df = getattr(results, "df_resid_inference", results.df_resid) if results.use_t else np.inf
        matrix = self._jacobian[:, used] @ own @ self._jacobian[:, used].T
        clustered = self.groups is not None and not self.models_its_groups
        return Covariance(matrix, float(df), clustered, getattr(results, "cov_type", "") == "bias_reduced")

    def dfbeta(self) -> Floats:
        params = self.params.ravel(order="F")
        return np.asarray(self.model.score_obs(params) @ np.linalg.pinv(-self.model.hessian(params)))

    def _influence(self, places: Ints) -> Floats:
        return self.dfbeta()[places] @ self._jacobian.T

    # How it is fitted again

    @property
    def why_no_refit(self) -> str | None:
        if not self.is_stock:
            return f"This {self.kind} cannot be fitted again from its parameters. {PASS_REFIT}"
        if self._is_penalised:
            return f"The results of fit_regularized do not keep their penalty. {PASS_REFIT}"
        settings = getattr(self.estimator, "cov_kwds", {})
        if self.groups is None and {"groups", "maxlags"} & settings.keys():
            return "Refits cannot keep rows together as this model's covariance does. Use bands='analytic'."
        return None

    def refit_with(self, X: Any, y: Any, arguments: dict[str, Any]) -> Adapter:
        """On the model's own design, so a spline keeps its knots and a factor its levels."""
        endog = np.array([self.classes.index(label) for label in y]) if self.classes else y
        with np.errstate(all="ignore"):  # an optimiser's trial steps
            refit = type(self)(self.fit(X, endog, arguments), is_stock=True)
        vars(refit).update({name: getattr(self, name) for name in self._kept_in_refits})
        return refit

    _kept_in_refits: tuple[str, ...] = ("exog", "classes", "_is_named", "_names", "_constants")

    def fit(self, X: pd.DataFrame, endog: Any, arguments: dict[str, Any]) -> Any:
        raise NotImplementedError
