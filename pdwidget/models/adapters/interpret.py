"""interpret's explainable boosting machines. They predict with no initial score."""

from collections.abc import Hashable
from copy import deepcopy
from typing import Any

from pdwidget.common.arrays import Floats
from pdwidget.data.forms import Form
from pdwidget.data.table import Table
from pdwidget.models.adapters.base import Adapter, Estimator, as_columns
from pdwidget.models.links import IDENTITY, LOG, Link, Logit, Softmax

_LINKS = {"log": LOG, "logit": Logit(), "mlogit": Softmax()}


class ExplainableBoosting(Estimator):
    offset_keyword = "init_score"
    has_margins = True

    def copy(self) -> Any:
        """Its editing methods, such as `monotonize`, write into its arrays."""
        return deepcopy(self.estimator)

    @property
    def column_names(self) -> list[Hashable] | None:
        """It numbers the columns of an array."""
        names = list(self.estimator.feature_names_in_)
        return None if names == [f"feature_{place:04}" for place in range(len(names))] else names

    def forms(self, table: Table) -> list[Form]:
        return [Form()] if self.column_names and table.form.named else super().forms(table)

    @property
    def link(self) -> Link:
        return _LINKS.get(self.estimator.link_, IDENTITY)

    def margins(self, X: Any) -> Floats:
        return as_columns(self.estimator.eval_terms(X).sum(axis=1) + self.estimator.intercept_)


ADAPTERS: dict[str, type[Adapter]] = {"interpret.EBMModel": ExplainableBoosting}
