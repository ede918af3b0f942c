"""The models of rows that come in groups: GEE and mixed models."""

import warnings
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.forks import process_lock
from pdwidget.models.adapters.statsmodels.means import Generalised, OneMargin

_filtering = process_lock()  # all threads share the filters of warnings


def _resampled_groups(groups: Any, arguments: dict[str, Any]) -> tuple[Ints, Ints]:
    """The fitted rows that were drawn, and their groups. A group that is drawn twice becomes two."""
    if "row" not in arguments:
        raise ValueError("its groups are known only for the rows that it was fitted on. Pass those as train=")
    rows = arguments.pop("row")
    copies = pd.Series(rows).groupby(rows).cumcount().to_numpy()
    return rows, pd.factorize(pd.factorize(groups)[0][rows] + copies * len(groups))[0]


class EstimatingEquations(Generalised):
    has_scores = False

    @property
    def groups(self) -> Any:
        return self.model.groups

    @property
    def weights(self) -> Floats | None:
        return None if self.model.weights is None else np.asarray(self.model.weights, dtype=float)

    @property
    def arguments(self) -> dict[str, Any]:
        model = self.model
        # Its default `time` is in the order of the groups, and not of the rows.
        order = np.argsort(np.concatenate([model.group_indices[label] for label in model.group_labels]))
        time, row = np.concatenate(model.time_li)[order], np.arange(len(order))
        return {
            "offset": self.offset,
            "weights": self.weights,
            "time": time,
            "dep_data": model.dep_data,
            "row": row,
        }

    def fit(self, X: pd.DataFrame, endog: Any, arguments: dict[str, Any]) -> Any:
        model, (_, groups) = self.model, _resampled_groups(self.model.groups, arguments)
        correlation = deepcopy(model.cov_struct, {id(model): model})
        settings = {"family": model.family, "cov_struct": correlation, "update_dep": model.update_dep}
        refit = type(model)(endog, self.exog(X), groups, **settings, **arguments)
        return refit.fit(start_params=self.params.copy())


class Mixed(OneMargin):
    has_scores = False
    models_its_groups = True
    note = "predictions are at random effects of 0"

    @property
    def groups(self) -> Any:
        return self.model.groups

    @property
    def arguments(self) -> dict[str, Any]:
        return {"exog_re": self.model.exog_re, "row": np.arange(len(self.model.endog))}

    def fit(self, X: pd.DataFrame, endog: Any, arguments: dict[str, Any]) -> Any:
        from statsmodels.tools.sm_exceptions import ModelWarning

        rows, groups = _resampled_groups(self.model.groups, arguments)
        components = self._components([rows[groups == group] for group in range(groups.max() + 1)])
        refit = type(self.model)(endog, self.exog(X), groups, exog_vc=components, **arguments)
        with _filtering(), warnings.catch_warnings():
            # They are of a variance near 0, as resampling often gives, or of trying the next optimiser.
            warnings.simplefilter("ignore", ModelWarning)
            return refit.fit(reml=self.estimator.reml, free=self.estimator.freepat)

    def _components(self, rows_by_group: list[Ints]) -> Any:
        """Each variance component has a matrix for each group."""
        model, own = self.model, self.model.exog_vc
        if not own.names:
            return None
        labels = [model.groups[rows[0]] for rows in rows_by_group]
        places = pd.Index(model.group_labels).get_indexer(labels)
        within = [
            np.searchsorted(model.row_indices[g], rows) for g, rows in zip(labels, rows_by_group, strict=True)
        ]
        matrices = [[each[at][rows] for at, rows in zip(places, within, strict=True)] for each in own.mats]
        return type(own)(own.names, [[each[at] for at in places] for each in own.colnames], matrices)
