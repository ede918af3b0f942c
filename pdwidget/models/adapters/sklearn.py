"""scikit-learn's pipelines, searches, trees, forests, boosters, linear models and networks."""

from copy import copy
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats, Ints
from pdwidget.models.adapters.base import Adapter, Estimator, Wrapper, as_columns
from pdwidget.models.estimators import reseeded
from pdwidget.models.links import IDENTITY, LOG, Link, Logit, logistic
from pdwidget.models.routes.base import ParsedModel
from pdwidget.models.routes.encoding import Cast
from pdwidget.models.routes.linear import LaterLayers, Linear
from pdwidget.models.routes.trees.ensemble import Ensemble
from pdwidget.models.routes.trees.leaves import Margins
from pdwidget.models.routes.trees.structure import Structure, Tree, assemble


def read_splits(trees: list[Any], features: int) -> Structure:
    """From the `tree_` objects that scikit-survival also uses."""
    return assemble(
        [
            Tree(t.children_left, t.children_right, t.feature, t.threshold, t.missing_go_to_left)
            for t in trees
        ],
        features,
    )


def tree_gains(trees: list[Any]) -> Floats:
    return np.array(
        [t.compute_feature_importances(normalize=False) * t.weighted_n_node_samples[0] for t in trees]
    )


def members(estimator: Any) -> list[Any]:
    return [member.tree_ for member in np.ravel(getattr(estimator, "estimators_", [estimator]))]


def bit_positions(words: Ints) -> Ints:
    """The codes in a bit set of 32-bit words."""
    return np.flatnonzero(np.unpackbits(np.asarray(words, dtype="<u4").view(np.uint8), bitorder="little"))


def is_sampler(step: Any) -> bool:
    """Of imbalanced-learn. It changes the rows of a fit, and a prediction skips it."""
    return hasattr(step, "fit_resample") and not hasattr(step, "transform")


class Pipeline(Estimator):
    @property
    def parts(self) -> list[Any]:
        *steps, last = (step for _, step in self.estimator.steps)
        return [*(step for step in steps if step is not None and step != "passthrough"), last]


class Search(Estimator):
    @property
    def parts(self) -> list[Any]:
        if not self.is_fitted:
            return []
        if not hasattr(self.estimator, "best_estimator_"):
            raise ValueError("model is a search with refit=False, so it holds no model. Use refit=True.")
        return [self.estimator.best_estimator_]


class Forest(Estimator):
    has_gains = True

    def gains(self) -> Floats:
        return tree_gains(members(self.estimator))

    def parse(self, sample: Any) -> ParsedModel | None:
        trees = members(self.estimator)
        if self.family == "classification" and self.estimator.n_outputs_ > 1:
            return None
        values = np.concatenate([as_columns(tree.value) for tree in trees]) / len(trees)
        leaves = Margins(values, np.zeros(len(trees), np.intp), np.zeros(values.shape[1]), IDENTITY)
        return Ensemble(read_splits(trees, self.estimator.n_features_in_), leaves, Cast(np.float32))


class Staged(Estimator):
    """Gradient boosting, which a `monitor` passed to `fit` may have stopped early."""

    def unfitted(self, seed: int | None) -> tuple[Any, dict[str, Any]]:
        fresh = reseeded(self.estimator, seed)
        if getattr(fresh, "n_iter_no_change", None) is None:  # else it finds its own number of stages
            fresh.set_params(n_estimators=self.estimator.n_estimators_)
        return fresh, {}


class Boosting(Staged):
    @property
    def quantiles(self) -> list[float]:
        return [float(self.estimator.alpha)] if self.estimator.loss == "quantile" else []

    has_gains = True

    def gains(self) -> Floats:
        return tree_gains(members(self.estimator)).mean(axis=0, keepdims=True)

    @property
    def link(self) -> Link:
        if self.classes is None:
            return IDENTITY
        return Logit(slope=2) if self.estimator.loss == "exponential" else logistic(len(self.classes))

    def parse(self, sample: Any) -> ParsedModel | None:
        model, trees = self.estimator, members(self.estimator)
        if model.init is not None and model.init != "zero":
            return None  # a model of its own, which varies by row
        offsets = model._raw_predict_init(np.zeros((1, model.n_features_in_), np.float32))[0]
        values = np.concatenate([tree.value[:, 0] for tree in trees]) * model.learning_rate
        leaves = Margins(values, np.arange(len(trees)) % len(offsets), offsets, self.link)
        return Ensemble(read_splits(trees, model.n_features_in_), leaves, Cast(np.float32, takes_nan=False))


def _recoded(preprocessor: Any, order: Ints, table: Any) -> Floats:
    """HistGradientBoosting recodes levels and moves their columns to the front. This moves them back."""
    return np.asarray(preprocessor.transform(table), dtype=float)[:, np.argsort(order)]


class _Linked(Estimator):
    """A regressor has no public method for its margins, but a log link can be undone."""

    @property
    def has_margins(self) -> bool:
        return self.link is LOG or super().has_margins

    def margins(self, X: Any) -> Floats:
        if self.link is not LOG:
            return super().margins(X)
        with np.errstate(divide="ignore"):
            return np.log(as_columns(self.predict(X)))


class HistogramBoosting(_Linked):
    @property
    def quantiles(self) -> list[float]:
        return [float(self.estimator.quantile)] if self.estimator.loss == "quantile" else []

    @property
    def has_gains(self) -> bool:
        return hasattr(self.estimator, "_predictors")

    @property
    def _order(self) -> Ints:
        """The user's position of each column that the trees know."""
        coded = self.estimator.is_categorical_
        return (
            np.arange(self.estimator.n_features_in_) if coded is None else np.argsort(~coded, kind="stable")
        )

    def column_types(self, columns: list[pd.Series]) -> dict[int, Any]:
        """It predicts from text, but a refit finds the levels only in a `category` column."""
        coded = self.estimator.is_categorical_
        return {
            position: "category"
            for position in ([] if coded is None else np.flatnonzero(coded).tolist())
            if pd.api.types.is_string_dtype(columns[position].dtype)
        }

    @property
    def _predictors(self) -> list[Any]:
        return [predictor for stage in self.estimator._predictors for predictor in stage]

    def gains(self) -> Floats:
        nodes = np.concatenate([predictor.nodes for predictor in self._predictors])
        splits = nodes[nodes["is_leaf"] == 0]
        totals = np.bincount(self._order[splits["feature_idx"]], splits["gain"], len(self._order))
        return totals[None] / len(self._predictors)

    @property
    def link(self) -> Link:
        if self.classes is not None:
            return logistic(len(self.classes))
        return LOG if self.estimator.loss in ("poisson", "gamma") else IDENTITY

    def parse(self, sample: Any) -> ParsedModel | None:
        model, order, trees = self.estimator, self._order, []
        for predictor in self._predictors:
            nodes = predictor.nodes
            levels = {
                int(node): bit_positions(predictor.raw_left_cat_bitsets[nodes["bitset_idx"][node]])
                for node in np.flatnonzero((nodes["is_categorical"] == 1) & (nodes["is_leaf"] == 0))
            }
            left = np.where(nodes["is_leaf"], -1, nodes["left"].astype(int))
            feature, threshold = order[nodes["feature_idx"]], nodes["num_threshold"]
            trees.append(Tree(left, nodes["right"], feature, threshold, nodes["missing_go_to_left"], levels))
        offsets = np.ravel(model._baseline_prediction)
        values = np.concatenate([predictor.nodes["value"] for predictor in self._predictors])[:, None]
        leaves = Margins(values, np.arange(len(trees)) % len(offsets), offsets, self.link)
        cast = (
            Cast(takes_infinity=True)
            if model._preprocessor is None
            else partial(_recoded, model._preprocessor, order)
        )
        return Ensemble(assemble(trees, len(order)), leaves, cast)


class LinearModel(_Linked):
    @property
    def quantiles(self) -> list[float]:
        return [float(self.estimator.quantile)] if self.is_a("sklearn.QuantileRegressor") else []

    @property
    def link(self) -> Link:
        model = self.estimator
        if self.classes is not None:
            return logistic(len(self.classes)) if self._is_logistic else IDENTITY
        if self.is_a("sklearn.TweedieRegressor"):
            return LOG if model.link == "log" or (model.link == "auto" and model.power > 0) else IDENTITY
        return LOG if self.is_a("sklearn.PoissonRegressor", "sklearn.GammaRegressor") else IDENTITY

    @property
    def _is_logistic(self) -> bool:
        """The class must say so: where predictions are near 0 and 1, every link gives the same."""
        model, is_binary = self.estimator, len(self.estimator.classes_) == 2
        if self.is_a("sklearn.SGDClassifier") and hasattr(model, "predict_proba"):
            return is_binary and model.loss == "log_loss"
        if self.is_a("sklearn.LogisticRegression"):
            # Before scikit-learn 1.8, it could fit one class against the rest, or a softmax of two.
            scheme = getattr(model, "multi_class", None)
            return scheme != "multinomial" if is_binary else scheme != "ovr" and model.solver != "liblinear"
        return self.is_a("sklearn.LinearDiscriminantAnalysis") or not hasattr(model, "predict_proba")

    def parse(self, sample: Any) -> ParsedModel | None:
        if self.classes is not None and not self._is_logistic:
            return None
        return Linear(np.atleast_2d(self.estimator.coef_).T, np.ravel(self.estimator.intercept_), self.link)


class OutlierDetector(Estimator):
    """Its own `predict` gives only the labels 1 and -1."""

    only_scores = True

    def predict(self, X: Any) -> Any:
        return self.estimator.decision_function(X)


class Perceptron(Estimator):
    def parse(self, sample: Any) -> ParsedModel | None:
        model, rest = self.estimator, copy(self.estimator)
        if len(model.coefs_) < 2:
            return None
        rest.coefs_, rest.intercepts_ = model.coefs_[1:], model.intercepts_[1:]
        rest.n_layers_ -= 1
        return Linear(model.coefs_[0], model.intercepts_[0], LaterLayers(forward=partial(_forward, rest)))


def _forward(network: Any, sums: Floats) -> Floats:
    from sklearn.neural_network._base import ACTIVATIONS

    if network.activation == "relu":
        np.clip(sums, 0, np.inf, out=sums)  # nearly three times as fast as its `np.maximum` with a scalar
    else:
        ACTIVATIONS[network.activation](sums)
    outputs = network._forward_pass_fast(sums, check_input=False)
    is_binary = network.out_activation_ == "logistic" and outputs.shape[1] == 1
    return np.hstack([1 - outputs, outputs]) if is_binary else outputs


ADAPTERS: dict[str, type[Adapter]] = {
    "sklearn.Pipeline": Pipeline,
    "imblearn.Pipeline": Pipeline,
    "sklearn.BaseSearchCV": Search,
    "sklearn.FrozenEstimator": Wrapper,
    "sklearn.FixedThresholdClassifier": Wrapper,
    "sklearn.TunedThresholdClassifierCV": Wrapper,
    "sklearn.OutlierMixin": OutlierDetector,
    "sklearn.DecisionTreeClassifier": Forest,
    "sklearn.DecisionTreeRegressor": Forest,
    "sklearn.RandomForestClassifier": Forest,
    "sklearn.RandomForestRegressor": Forest,
    "sklearn.ExtraTreesClassifier": Forest,
    "sklearn.ExtraTreesRegressor": Forest,
    "sklearn.GradientBoostingClassifier": Boosting,
    "sklearn.GradientBoostingRegressor": Boosting,
    "sklearn.HistGradientBoostingClassifier": HistogramBoosting,
    "sklearn.HistGradientBoostingRegressor": HistogramBoosting,
    "sklearn.LinearModel": LinearModel,
    "sklearn.LinearClassifierMixin": LinearModel,
    "sklearn.BaseSGDRegressor": LinearModel,
    "sklearn.PoissonRegressor": LinearModel,
    "sklearn.GammaRegressor": LinearModel,
    "sklearn.TweedieRegressor": LinearModel,
    "sklearn.MLPClassifier": Perceptron,
    "sklearn.MLPRegressor": Perceptron,
    "sklearn.BaseEstimator": Estimator,
}
