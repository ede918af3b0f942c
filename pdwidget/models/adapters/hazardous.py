"""hazardous' SurvivalBoost: one classifier of the state that a row is in, with the horizon as a feature."""

from copy import copy
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats
from pdwidget.data.forms import ArrayForm, Form
from pdwidget.data.table import Table
from pdwidget.models.adapters.base import Adapter, Estimator
from pdwidget.models.adapters.sklearn import HistogramBoosting
from pdwidget.models.query import Query
from pdwidget.models.routes.base import ParsedModel
from pdwidget.models.routes.horizons import AtHorizons, states_of


class SurvivalBoost(Estimator):
    @property
    def column_count(self) -> int:
        return int(self.estimator.estimator_.n_features_in_) - 1

    def forms(self, table: Table) -> list[Form]:
        return [ArrayForm()]

    @property
    def causes(self) -> list[Any]:
        causes = self.estimator.event_ids_[1:].tolist()
        return causes if len(causes) > 1 else []

    def _states(self, X: Any, times: Any) -> Floats:
        """Rows by (no event, then each cause) by times."""
        quiet = copy(self.estimator)
        quiet.show_progressbar = False
        return np.asarray(quiet.predict_cumulative_incidence(X, times=np.asarray(times)))

    def curves(self, X: Any, method: str) -> tuple[Floats, Floats] | None:
        times = np.unique(self.estimator.time_grid_)
        return (times, self._states(X, times)[:, 0]) if method == "predict_survival_function" else None

    def on_times(self, X: Any, query: Query) -> Floats | None:
        if query.quantity == "rmst":
            return None
        return self._states(X, query.times)[:, list(states_of(query))].reshape(len(X), -1)

    def parse(self, sample: Any) -> ParsedModel | None:
        classifier = HistogramBoosting(self.estimator.estimator_, is_stock=True).parse(sample)
        return classifier and AtHorizons(classifier, np.unique(self.estimator.time_grid_))

    def refit(self, X: Any, y: Any, **options: Any) -> Any:
        events = self.estimator.event_ids_[y["event"].astype(int)]
        return super().refit(X, pd.DataFrame({"event": events, "duration": y["time"]}), **options)

    def unfitted(self, seed: int | None) -> tuple[Any, dict[str, Any]]:
        model, options = super().unfitted(seed)
        return model.set_params(show_progressbar=False), {**options, "times": self.estimator.time_grid_}


ADAPTERS: dict[str, type[Adapter]] = {"hazardous.SurvivalBoost": SurvivalBoost}
