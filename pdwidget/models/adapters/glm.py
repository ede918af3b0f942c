"""What glum and pyGAM have in common: one mean for each row, through a link."""

from collections.abc import Callable
from copy import copy, deepcopy
from typing import Any

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.common.scales import Family
from pdwidget.data.outcome import Outcome
from pdwidget.data.rows import Rows
from pdwidget.data.table import Table
from pdwidget.models.adapters.base import Adapter, as_columns
from pdwidget.models.inputs import ModelInput
from pdwidget.models.links import IDENTITY, LOG, Cumulative, Link, Logit


class MeanModel(Adapter):
    """A binomial model is a classifier, unless y holds proportions."""

    copyable = True
    has_margins = True
    _has_proportions = False

    @property
    def is_binomial(self) -> bool:
        raise NotImplementedError

    @property
    def link_name(self) -> str:
        """The class of its link."""
        raise NotImplementedError

    @property
    def inverse_link(self) -> Callable[[Floats], Floats]:
        raise NotImplementedError

    @property
    def is_fitted(self) -> bool:
        return hasattr(self.estimator, "coef_")

    def copy(self) -> Any:
        return deepcopy(self.estimator)

    def bound(self, table: Table, rows: Rows, outcome: Outcome | None, inputs: ModelInput) -> Adapter:
        if not self.is_binomial or outcome is None or set(outcome.labels) <= {0, 1}:
            return self
        other = copy(self)
        other._has_proportions = all(isinstance(label, float | int) for label in outcome.labels)
        return other

    @property
    def family(self) -> Family:
        return "classification" if self.is_binomial and not self._has_proportions else "regression"

    @property
    def classes(self) -> list[Any] | None:
        return [0, 1] if self.family == "classification" else None

    @property
    def link(self) -> Link:
        if self.family == "classification":
            return Logit() if self.link_name == "LogitLink" else Cumulative(cdf=self.inverse_link)
        return {"IdentityLink": IDENTITY, "LogLink": LOG}.get(self.link_name) or Link(self.inverse_link)

    def probabilities(self, X: Any) -> Floats:
        means = as_columns(self.predict(X))
        return np.hstack([1 - means, means])
