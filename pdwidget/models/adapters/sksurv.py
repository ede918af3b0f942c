"""scikit-survival's trees, forests, boosting and linear models."""

from copy import deepcopy
from typing import Any

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.models.adapters.base import Adapter, Estimator, Wrapper
from pdwidget.models.adapters.regression import as_curves
from pdwidget.models.adapters.sklearn import Staged, members, read_splits, tree_gains
from pdwidget.models.links import IDENTITY, LOG, Hazards, Link
from pdwidget.models.recorded import Covariance
from pdwidget.models.routes.base import ParsedModel
from pdwidget.models.routes.encoding import Cast
from pdwidget.models.routes.linear import Linear
from pdwidget.models.routes.trees.ensemble import Ensemble
from pdwidget.models.routes.trees.leaves import LeafCurves, Leaves, Margins


def _hazards(breslow: Any) -> Link:
    if breslow is None:
        return IDENTITY
    return Hazards(times=breslow.cum_baseline_hazard_.x, baseline=breslow.cum_baseline_hazard_.y)


class Forest(Estimator):
    scores_mortality = True

    def curves(self, X: Any, method: str) -> tuple[Floats, Floats] | None:
        return None if self.estimator.low_memory else super().curves(X, method)

    def parse(self, sample: Any) -> ParsedModel | None:
        model, trees = self.estimator, members(self.estimator)
        leaves: Leaves
        if model.low_memory:
            values = np.concatenate([tree.value[:, 0] for tree in trees]) / len(trees)
            leaves = Margins(values, np.zeros(len(trees), np.intp), np.zeros(1), IDENTITY)
        else:
            curves = [(tree.value, tree.children_left) for tree in trees]
            leaves = LeafCurves.read(curves, model.unique_times_, model.is_event_time_)
        return Ensemble(read_splits(trees, model.n_features_in_), leaves, Cast(np.float32))


class _Boosted(Staged):
    """Only the Cox loss has curves. The others predict a time."""

    def curves(self, X: Any, method: str) -> tuple[Floats, Floats] | None:
        return super().curves(X, method) if self.estimator.loss == "coxph" else None

    @property
    def has_proportional_hazards(self) -> bool:
        return bool(self.estimator.loss == "coxph")

    @property
    def link(self) -> Link:
        return _hazards(self.estimator._baseline_model) if self.estimator.loss == "coxph" else LOG


class Boosting(_Boosted):
    has_gains = True

    def gains(self) -> Floats:
        return tree_gains(members(self.estimator)).mean(axis=0, keepdims=True)

    def parse(self, sample: Any) -> ParsedModel | None:
        model, trees = self.estimator, members(self.estimator)
        after_dropout = getattr(model, "_scale", np.ones(len(trees)))
        values = np.concatenate([tree.value[:, 0] * after_dropout[i] for i, tree in enumerate(trees)])
        leaves = Margins(values * model.learning_rate, np.zeros(len(trees), np.intp), np.zeros(1), self.link)
        return Ensemble(read_splits(trees, model.n_features_in_), leaves, Cast(np.float32, takes_nan=False))


class ComponentwiseBoosting(_Boosted):
    def parse(self, sample: Any) -> ParsedModel | None:
        return Linear(self.estimator.coef_[1:, None], self.estimator.coef_[:1], self.link)


class Cox(Estimator):
    has_proportional_hazards = True

    def copy(self) -> Any:
        """A later fit writes into its baseline hazard."""
        return deepcopy(self.estimator)

    def curves(self, X: Any, method: str) -> tuple[Floats, Floats] | None:
        """Its survival is a power of that at a row of zeros, which rounds to 0 or 1 far from the data."""
        if self.is_stock and (hazards := super().curves(X, "predict_cumulative_hazard_function")):
            return as_curves(*hazards, method)
        return super().curves(X, method)

    @property
    def covariance(self) -> Covariance | None:
        model = self.estimator
        return None if np.any(model.alpha) else Covariance(None, efron=model.ties == "efron")

    def parse(self, sample: Any) -> ParsedModel | None:
        return Linear(self.estimator.coef_[:, None], np.zeros(1), _hazards(self.estimator._baseline_model))


class Coxnet(Estimator):
    """It predicts with the last penalty of its path."""

    has_proportional_hazards = True

    def curves(self, X: Any, method: str) -> tuple[Floats, Floats] | None:
        return super().curves(X, method) if self.estimator.fit_baseline_model else None

    def parse(self, sample: Any) -> ParsedModel | None:
        model = self.estimator
        link = _hazards(model._baseline_models[-1] if model.fit_baseline_model else None)
        return Linear(model.coef_[:, -1:], -model.offset_[-1:], link)


class FailureTime(Estimator):
    """A linear model of the logarithm of time."""

    def parse(self, sample: Any) -> ParsedModel | None:
        return Linear(self.estimator.coef_[:, None], np.ravel(self.estimator.intercept_), LOG)


class SupportVectors(Estimator):
    """It predicts a risk if it only ranks, and else a time."""

    def parse(self, sample: Any) -> ParsedModel | None:
        model = self.estimator
        coefficients, intercept = model.coef_[:, None], np.ravel(getattr(model, "intercept_", 0.0))
        if model.rank_ratio < 1:
            return Linear(coefficients, intercept, LOG)
        return Linear(-coefficients, -intercept, IDENTITY)


ADAPTERS: dict[str, type[Adapter]] = {
    "sksurv.SurvivalTree": Forest,
    "sksurv.RandomSurvivalForest": Forest,
    "sksurv.ExtraSurvivalTrees": Forest,
    "sksurv.GradientBoostingSurvivalAnalysis": Boosting,
    "sksurv.ComponentwiseGradientBoostingSurvivalAnalysis": ComponentwiseBoosting,
    "sksurv.CoxPHSurvivalAnalysis": Cox,
    "sksurv.CoxnetSurvivalAnalysis": Coxnet,
    "sksurv.IPCRidge": FailureTime,
    "sksurv.FastSurvivalSVM": SupportVectors,
    "sksurv.as_concordance_index_ipcw_scorer": Wrapper,
    "sksurv.as_cumulative_dynamic_auc_scorer": Wrapper,
    "sksurv.as_integrated_brier_score_scorer": Wrapper,
}
