"""CatBoost. Its symmetric trees take the trees route."""

import pickle
import re
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats
from pdwidget.common.lazy import lazy
from pdwidget.models.adapters.base import Adapter, as_columns
from pdwidget.models.adapters.booster import Booster
from pdwidget.models.adapters.catboost_splits import as_json, level_hashes, read_splits
from pdwidget.models.links import IDENTITY, LOG, Link, Logit, Softmax
from pdwidget.models.routes.base import ParsedModel
from pdwidget.models.routes.encoding import Cast
from pdwidget.models.routes.trees.leaves import Margins
from pdwidget.models.routes.trees.symmetric import SymmetricTrees

# Of a pickled model. As JSON, its tables of levels would take many times this much memory.
MOST_BYTES = 50 << 20

_LINKS: dict[str, Link] = {
    **dict.fromkeys(["RMSE", "MAE", "MAPE", "Quantile", "Huber", "Lq", "Expectile", "LogCosh"], IDENTITY),
    **dict.fromkeys(["MultiRMSE", "MultiQuantile", "Cox", "SurvivalAft"], IDENTITY),
    **dict.fromkeys(["Poisson", "Tweedie"], LOG),
    **dict.fromkeys(["Logloss", "CrossEntropy", "MultiClassOneVsAll"], Logit()),
    "MultiClass": Softmax(),
}
_NUMBERS = Cast(np.float32, takes_infinity=True)
_ROUNDS = ("iterations", "n_estimators", "num_boost_round", "num_trees")
_STOPPING = ("early_stopping_rounds", "od_type", "od_wait", "od_pval", "use_best_model")
# CatBoost chooses these from the number of rounds that were asked for, which early stopping cuts.
_CHOSEN = ("learning_rate", "leaf_estimation_iterations", "max_ctr_complexity", "boosting_type")
_SET_FOR_A_REFIT = ("random_seed", "random_state", "verbose", "silent", "logging_level", "verbose_eval")


class CatBoost(Booster):
    wrappers = ("catboost.CatBoostClassifier", "catboost.CatBoostRegressor", "catboost.CatBoostRanker")
    classifier = "catboost.CatBoostClassifier"
    offset_keyword = "baseline"

    @property
    def is_fitted(self) -> bool:
        return bool(self.estimator.is_fitted())

    @lazy
    def _loss(self) -> str:
        return str(self.estimator.get_all_params()["loss_function"]).partition(":")[0]

    @property
    def margin_count(self) -> int:
        return len(np.atleast_1d(self.estimator.get_scale_and_bias()[1]))

    @property
    def column_names(self) -> list[Hashable] | None:
        names = self.estimator.feature_names_
        return None if names == [str(position) for position in range(len(names))] else list(names)

    @property
    def column_count(self) -> int | None:
        return len(self.estimator.feature_names_)

    @property
    def quantiles(self) -> list[float]:
        if self._loss not in ("Quantile", "MultiQuantile"):
            return []
        alphas = re.search(r"alpha=([^;]+)", self.estimator.get_all_params()["loss_function"])
        return [float(alpha) for alpha in alphas[1].split(",")] if alphas else [0.5]

    @property
    def link(self) -> Link:
        link = _LINKS.get(self._loss, IDENTITY)
        return IDENTITY if self.is_native and link is LOG else link

    @property
    def has_proportional_hazards(self) -> bool:
        return self._loss == "Cox"

    def margins(self, X: Any) -> Floats:
        return as_columns(self.estimator.predict(X, prediction_type="RawFormulaVal"))

    def probabilities(self, X: Any) -> Floats | None:
        if not self.is_native:
            return super().probabilities(X)
        return as_columns(self.estimator.predict(X, prediction_type="Probability"))

    def gains(self) -> Floats:
        """CatBoost stores no gains. Its own measure is the weighted variance of the leaves across splits."""
        return np.array([self.estimator.get_feature_importance(type="PredictionValuesChange")])

    def parse(self, sample: Any) -> ParsedModel | None:
        model = self.estimator
        if self._loss not in _LINKS or model.get_text_feature_indices():
            return None
        if model.get_all_params()["grow_policy"] != "SymmetricTree":
            return None
        cast: Callable[[Any], Floats] = _NUMBERS
        if coded := model.get_cat_feature_indices():
            if len(pickled := pickle.dumps(model)) > MOST_BYTES:
                return None
            stump = pickle.loads(pickled)
            stump.shrink(1)
            cast = partial(_with_levels, coded, partial(level_hashes, stump, {}))
        stored = as_json(model)
        scale, offsets = stored["scale_and_bias"]
        values = scale * model.get_leaf_values().reshape(-1, len(offsets))
        leaves = Margins(values, np.zeros(model.tree_count_, np.intp), np.array(offsets, float), self.link)
        return SymmetricTrees(read_splits(stored), leaves, cast)

    def unfitted(self, seed: int | None) -> tuple[Any, dict[str, Any]]:
        model, replaced = self.estimator, (*_ROUNDS, *_STOPPING, *_SET_FOR_A_REFIT, "eta")
        options = {name: value for name, value in model.get_params().items() if name not in replaced}
        options |= {name: value for name, value in model.get_all_params().items() if name in _CHOSEN}
        seed = model.random_seed_ if seed is None else seed
        options |= {"iterations": model.tree_count_, "random_seed": seed, "thread_count": 1}
        options |= {"logging_level": "Silent", "allow_writing_files": False}
        options |= {"cat_features": model.get_cat_feature_indices() or None}
        options |= {"text_features": model.get_text_feature_indices() or None}
        return type(model)(options) if self.is_native else type(model)(**options), {}


ADAPTERS: dict[str, type[Adapter]] = {"catboost.CatBoost": CatBoost}


def _with_levels(coded: list[int], hashes: Callable[..., Floats], table: Any) -> Floats:
    frame = pd.DataFrame(table)
    matrix, numeric = np.empty(frame.shape, order="F"), np.delete(range(frame.shape[1]), coded)
    matrix[:, numeric] = _NUMBERS(frame.take(numeric, axis=1))
    matrix[:, coded] = hashes(frame, coded)
    return matrix
