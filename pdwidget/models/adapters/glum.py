"""glum's generalised linear models, by columns or by formula. They predict with no offset."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats
from pdwidget.data.forms import ArrayForm, Form
from pdwidget.data.table import Table
from pdwidget.models.adapters.base import Adapter, as_columns
from pdwidget.models.adapters.glm import MeanModel
from pdwidget.models.design import Design, Factor, level_numbers
from pdwidget.models.formulas import formulaic_variables
from pdwidget.models.routes.base import ParsedModel
from pdwidget.models.routes.linear import Linear


class Glum(MeanModel):
    offset_keyword = "offset"

    @property
    def column_names(self) -> list[Hashable] | None:
        if formula := getattr(self.estimator, "X_model_spec_", None):
            factors = [
                own.factor for part in formula.structure for term in part.scoped_terms for own in term.factors
            ]
            return list(dict.fromkeys(name for own in factors for name in formulaic_variables(own)))
        names: list[Hashable] = list(dict.fromkeys(map(str, self.estimator.term_names_)))
        return None if names[0] == "_col_0" else names

    @property
    def column_count(self) -> int | None:
        """`n_features_in_` counts each level as a column."""
        return None if self.column_names else int(self.estimator.n_features_in_)

    def forms(self, table: Table) -> list[Form]:
        return [Form() if self.column_names else ArrayForm()]

    @property
    def is_binomial(self) -> bool:
        return type(self.estimator.family_instance).__name__ == "BinomialDistribution"

    @property
    def link_name(self) -> str:
        return type(self.estimator.link_instance).__name__

    @property
    def inverse_link(self) -> Any:
        return self.estimator.link_instance.inverse

    def margins(self, X: Any) -> Floats:
        return as_columns(self.estimator.linear_predictor(X))

    def parse(self, sample: Any) -> ParsedModel | None:
        model = self.estimator
        if model.formula is not None or any(getattr(model, "has_missing_category_", {}).values()):
            return None
        design = None
        if levels := getattr(model, "categorical_levels_", None):
            design = Design([[self._factor(name, levels.get(name))] for name in self.column_names or []])
        return Linear(model.coef_[:, None], np.ravel(model.intercept_), self.link, design)

    def _factor(self, name: Hashable, levels: list[Any] | None) -> Factor:
        if levels is None:
            return Factor(str(name), (name,))
        coding = np.eye(len(levels))[:, int(self.estimator.drop_first) :]
        evaluate = partial(_indicators, level_numbers(name, levels), coding)
        return Factor(str(name), (name,), coding.shape[1], evaluate, tuple(levels))

    def unfitted(self, seed: int | None) -> tuple[Any, dict[str, Any]]:
        """A formula with a left-hand side refuses a y."""
        model, options = super().unfitted(seed)
        if isinstance(model.formula, str):
            model.formula = model.formula.rpartition("~")[2]
        return model, options


def _indicators(numbers: Factor, coding: Floats, frame: pd.DataFrame) -> Floats:
    return np.asarray((numbers(frame) == np.arange(len(coding))) @ coding)


ADAPTERS: dict[str, type[Adapter]] = {"glum.GeneralizedLinearRegressorBase": Glum}
