"""CatBoost. Its symmetric trees take the trees route, if each split reads one column."""

import json
import re
from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.lazy import lazy
from pdwidget.data.forms import take
from pdwidget.models.adapters.base import Adapter, as_columns
from pdwidget.models.adapters.booster import Booster
from pdwidget.models.links import IDENTITY, LOG, Link, Logit, Softmax
from pdwidget.models.routes.base import ParsedModel
from pdwidget.models.routes.matrices import Cast
from pdwidget.models.routes.trees.ensemble import Ensemble
from pdwidget.models.routes.trees.leaves import Margins
from pdwidget.models.routes.trees.structure import Tree, assemble

# A symmetric tree is written out in full, so its size doubles with each level.
MOST_LEAVES = 5_000_000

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
        if (
            model.get_all_params()["grow_policy"] != "SymmetricTree"
            or model.get_tree_leaf_counts().sum() > MOST_LEAVES
        ):
            return None
        with TemporaryDirectory() as folder:
            model.save_model(str(path := Path(folder, "model.json")), format="json")
            stored = json.loads(path.read_bytes())
        scale, offsets = stored["scale_and_bias"]
        known, count = stored["features_info"], len(model.feature_names_)
        if any(len(own["elements"]) > 1 for own in known.get("ctrs", [])):
            return None  # a statistic of several columns together, which no sweep can replace alone
        features = {own["feature_index"]: own for own in known.get("float_features", [])}
        column_of = _columns_of_splits(known)
        on_levels: dict[int, tuple[int, int, int, int]] = {}  # by split: its column, source, tree and bit
        trees, values = [], []
        for number, tree in enumerate(stored["oblivious_trees"]):
            leaf_values, tests = np.reshape(tree["leaf_values"], (-1, len(offsets))), []
            for bit, split in enumerate(tree["splits"] or []):
                if split["split_type"] == "FloatFeature":
                    own = features[split["float_feature_index"]]
                    goes_left = own["nan_value_treatment"] != "AsTrue"
                    tests.append((own["flat_feature_index"], split["border"], goes_left))
                else:
                    first = (count + len(on_levels), column_of[split["split_index"]], number, bit)
                    tests.append((on_levels.setdefault(split["split_index"], first)[0], 0.5, True))
            trees.append(_written_out(tests))
            values += [np.zeros((len(leaf_values) - 1, len(offsets))), leaf_values * scale]
        leaves = Margins(
            np.concatenate(values), np.zeros(len(trees), np.intp), np.array(offsets, float), self.link
        )
        ensemble = Ensemble(assemble(trees, count + len(on_levels)), leaves, _NUMBERS)
        if model.get_cat_feature_indices():
            _, sources, in_tree, bits = np.array(list(on_levels.values()), np.intp).reshape(-1, 4).T
            ensemble.cast = _WithSides(model.copy(), sources, in_tree, bits)
            ensemble.inputs = np.append(np.arange(count), sources)
        return ensemble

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


def _columns_of_splits(known: dict[str, Any]) -> list[int]:
    """Splits are numbered through the borders of numbers, then one-hot levels, then borders of statistics."""
    coded = known.get("categorical_features", [])
    column = {own["feature_index"]: own["flat_feature_index"] for own in coded}
    return [
        *(own["flat_feature_index"] for own in known.get("float_features", []) for _ in own["borders"] or []),
        *(own["flat_feature_index"] for own in coded for _ in own.get("values", [])),
        *(
            column[own["elements"][0]["cat_feature_index"]]
            for own in known.get("ctrs", [])
            for _ in own["borders"]
        ),
    ]


@dataclass(frozen=True, eq=False)
class _WithSides:
    """
    Adds a column for each split on levels: the side that the row takes. CatBoost hashes its levels, so the
    model itself is asked, once for each level.
    """

    model: Any
    sources: Ints
    trees: Ints
    bits: Ints

    def __call__(self, table: Any) -> Floats:
        frame, coded = pd.DataFrame(table), self.model.get_cat_feature_indices()
        count, numeric = frame.shape[1], np.delete(range(frame.shape[1]), coded)
        matrix = np.zeros((len(frame), count + len(self.sources)), np.float32)
        matrix[:, numeric] = _NUMBERS(frame.iloc[:, numeric])
        codes = {at: pd.factorize(frame.iloc[:, at], use_na_sentinel=False)[0] for at in coded}
        firsts = {at: np.unique(own, return_index=True)[1] for at, own in codes.items()}
        asked = np.unique(np.concatenate(list(firsts.values())))
        leaves = self.model.calc_leaf_indexes(take(table, asked), thread_count=1)
        sides = leaves[:, self.trees] >> self.bits & 1
        for at, own in codes.items():
            splits = np.flatnonzero(self.sources == at)
            matrix[:, count + splits] = sides[np.ix_(asked.searchsorted(firsts[at]), splits)][own]
        return matrix


def _written_out(tests: list[tuple[int, float, bool]]) -> Tree:
    """Each test is a column, a border and whether NaN goes left. The k-th gives bit k of a leaf's number."""
    nodes_per_level = 2 ** np.arange(len(tests) + 1)

    def per_node(field: int, dtype: type) -> Any:
        return np.repeat(np.array([*(test[field] for test in tests[::-1]), 0], dtype), nodes_per_level)

    nodes = np.arange(nodes_per_level.sum())
    return Tree(
        left=np.where(nodes < len(nodes) // 2, 2 * nodes + 1, -1),
        right=2 * nodes + 2,
        feature=per_node(0, int),
        threshold=per_node(1, np.float32),
        missing_left=per_node(2, bool),
    )
