"""XGBoost's boosters and their scikit-learn wrappers."""

import json
import re
from collections.abc import Hashable
from copy import copy
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats
from pdwidget.common.lazy import lazy
from pdwidget.data.forms import ForeignForm, Form
from pdwidget.data.table import Table
from pdwidget.models.adapters.base import Adapter, as_columns
from pdwidget.models.adapters.booster import Booster, holds_levels
from pdwidget.models.adapters.xgboost_levels import is_from_arrow, training_levels
from pdwidget.models.estimators import reseeded
from pdwidget.models.links import IDENTITY, LOG, Link, Logit, Softmax, sigmoid
from pdwidget.models.routes.base import SINGLE_PRECISION, ParsedModel
from pdwidget.models.routes.encoding import Cast
from pdwidget.models.routes.trees.ensemble import Ensemble
from pdwidget.models.routes.trees.leaves import Margins
from pdwidget.models.routes.trees.structure import Tree, assemble, just_below

_LOGISTIC = ("binary:logistic", "reg:logistic")
_LINKS: dict[str, Link] = {
    **dict.fromkeys(["reg:squarederror", "reg:squaredlogerror", "reg:pseudohubererror"], IDENTITY),
    **dict.fromkeys(["reg:absoluteerror", "reg:quantileerror"], IDENTITY),
    **dict.fromkeys(["count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"], LOG),
    **dict.fromkeys([*_LOGISTIC, "binary:logitraw"], Logit()),
    **dict.fromkeys(["multi:softprob", "multi:softmax"], Softmax()),
}
# Parsing these arrays of each tree would double the time that reading a model takes.
_UNREAD = re.compile(rb'"(?:base_weights|parents|sum_hessian)":\[[^]]*\],')


class XGBoost(Booster):
    wrappers = ("xgboost.XGBModel",)
    classifier = "xgboost.XGBClassifier"
    offset_keyword = "base_margin"

    @property
    def _booster(self) -> Any:
        return self.estimator if self.is_native else self.estimator.get_booster()

    @lazy
    def _learner(self) -> Any:
        return json.loads(_UNREAD.sub(b"", self._booster.save_raw("json")))["learner"]

    @property
    def _objective(self) -> str:
        return str(self._learner["objective"]["name"])

    @property
    def _trees(self) -> Any:
        """DART wraps its trees once more."""
        booster = self._learner["gradient_booster"]
        return booster.get("gbtree", booster)["model"]

    @property
    def _rounds(self) -> int | None:
        """After early stopping, a wrapper predicts with the best rounds, but a booster with all."""
        best = None if self.is_native else self._booster.attr("best_iteration")
        return None if best is None else int(best) + 1

    @property
    def _used_trees(self) -> list[Any]:
        stop = None if self._rounds is None else self._trees["iteration_indptr"][self._rounds]
        return list(self._trees["trees"][:stop])

    @property
    def margin_count(self) -> int:
        shape = self._learner["learner_model_param"]
        return max(1, int(shape["num_class"]), int(shape["num_target"]))

    @property
    def column_names(self) -> list[Hashable] | None:
        return self._booster.feature_names or None

    @property
    def column_count(self) -> int | None:
        return int(self._booster.num_features())

    @staticmethod
    def spelling(name: Hashable) -> str:
        return " ".join(map(str, name)) if isinstance(name, tuple) else str(name)

    @property
    def quantiles(self) -> list[float]:
        alphas = self._learner["objective"].get("quantile_loss_param", {}).get("quantile_alpha", "[]")
        return [float(f"{alpha:.6g}") for alpha in json.loads(alphas)]  # it keeps them in single precision

    @property
    def link(self) -> Link:
        """A regression with a logistic objective predicts one share, and not two classes."""
        regresses = self._objective == "reg:logistic" if self.is_native else not self.is_classifier
        if regresses and self._objective in _LOGISTIC:
            return Link(sigmoid)
        return _LINKS.get(self._objective, IDENTITY)

    @property
    def _stored_levels(self) -> list[Any]:
        """There are none before XGBoost 3.1, or after a fit on an array of codes."""
        return list(self._trees.get("cats", {}).get("enc", []))

    def forms(self, table: Table) -> list[Form]:
        columns = (table.columns[position].series for position in self.positions(table))
        if table.form.named and any(map(is_from_arrow, self._stored_levels, columns)):
            if not isinstance(table.form, ForeignForm):
                raise ValueError(
                    "This XGBoost model was fitted on Polars or Arrow, and would misread its non-ASCII "
                    "levels in a pandas frame. Pass X as the kind of table that it was fitted on."
                )
            return [table.form]
        return super().forms(table)

    def column_types(self, columns: list[pd.Series]) -> dict[int, Any]:
        """Without stored levels, the codes of text would be a guess."""
        types = {}
        for position, stored in enumerate(self._stored_levels):
            cells = columns[position]
            is_coded = holds_levels(cells.dtype) or "offsets" not in stored
            if stored["values"] and is_coded and (levels := training_levels(stored, cells)) is not None:
                types[position] = pd.CategoricalDtype(levels)
        return types

    _has_zero_offset = False

    def per_unit(self) -> Adapter:
        """An offset takes the place of `base_score`, which XGBoost estimates all the same."""
        own = copy(self)
        own._has_zero_offset = True
        return own

    @property
    def default_offset(self) -> float:
        return float(self._base_margins()[0])

    def predict(self, X: Any, **options: bool) -> Any:
        from xgboost import DMatrix

        offset = {"base_margin": np.zeros(X.shape[0])} if self._has_zero_offset else {}
        if self.is_native:
            return self.estimator.predict(DMatrix(X, enable_categorical=True, **offset), **options)
        return self.estimator.predict(X, **offset, **options)

    def margins(self, X: Any) -> Floats:
        return as_columns(self.predict(X, output_margin=True))

    @property
    def has_proportional_hazards(self) -> bool:
        return self._objective == "survival:cox"

    def log_hazards(self, X: Any) -> Floats:
        return self.margins(X)

    def probabilities(self, X: Any) -> Floats | None:
        if self.is_stock and self._objective in ("binary:logitraw", "multi:softmax"):
            return self.linked_probabilities(X)
        return super().probabilities(X)

    @property
    def has_gains(self) -> bool:  # type: ignore[override]
        return "trees" in self._trees

    def gains(self) -> Floats:
        trees, totals = self._used_trees, np.zeros(self._booster.num_features())
        for tree in trees:
            is_split = np.array(tree["left_children"]) >= 0
            np.add.at(
                totals, np.array(tree["split_indices"])[is_split], np.array(tree["loss_changes"])[is_split]
            )
        return totals[None] / len(trees)

    def parse(self, sample: Any) -> ParsedModel | None:
        if self._objective not in _LINKS or "trees" not in self._trees:
            return None
        stored = self._used_trees
        if any(int(tree["tree_param"]["size_leaf_vector"]) > 1 for tree in stored):
            return None
        # DART's weights lie beside its trees, or in older versions one level up.
        weights = (self._learner["gradient_booster"] | self._trees).get("weight_drop", [1.0] * len(stored))
        # A node's number is a threshold or a leaf's value. JSON shortens it, but it is a float32.
        numbers = [np.array(tree["split_conditions"], np.float32).astype(float) for tree in stored]
        values = np.concatenate([own * weight for own, weight in zip(numbers, weights, strict=False)])
        margin_of_tree = np.array(self._trees["tree_info"][: len(stored)])
        offsets = np.zeros(self.margin_count) if self._has_zero_offset else self._base_margins()
        leaves = Margins(values[:, None], margin_of_tree, offsets, self.link)
        structure = assemble(list(map(_read_tree, stored, numbers)), self._booster.num_features())
        dtypes = sample.dtypes if isinstance(sample, pd.DataFrame) else []
        levels = {
            position: dtype.categories
            for position, dtype in enumerate(dtypes)
            if isinstance(dtype, pd.CategoricalDtype)
        }
        missing = np.nan if self.is_native or self.estimator.missing is None else self.estimator.missing
        cast = Cast(
            np.float32,
            takes_infinity=not self.is_native,
            absent_is_missing=True,
            levels=levels,
            missing=missing,
        )
        return Ensemble(structure, leaves, cast, SINGLE_PRECISION)

    def _base_margins(self) -> Floats:
        stored = json.loads(self._learner["learner_model_param"]["base_score"])
        base = np.array(stored, np.float32).astype(float)
        if self._objective in _LOGISTIC:
            base = np.log(base / (1 - base))
        elif _LINKS[self._objective] is LOG:
            base = np.log(base)
        return np.broadcast_to(base, self.margin_count).copy()

    @property
    def has_lost_parameters(self) -> bool:  # type: ignore[override]
        """`load_model` restores only the trees. Training, unlike loading, leaves a metric behind."""
        config = json.loads(self._booster.save_config())["learner"]
        return not config["metrics"] and config["learner_train_param"]["disable_default_eval_metric"] == "0"

    def unfitted(self, seed: int | None) -> tuple[Any, dict[str, Any]]:
        from xgboost.callback import LearningRateScheduler

        copy = reseeded(self.estimator, seed).set_params(n_jobs=1, early_stopping_rounds=None)
        # Other callbacks need validation rows, or write checkpoints and logs over the model's own.
        schedules = [own for own in copy.callbacks or [] if isinstance(own, LearningRateScheduler)]
        copy.set_params(callbacks=schedules or None)
        # It may have stopped early, or gone on from another model.
        if (rounds := self._rounds or self._booster.num_boosted_rounds()) != copy.get_num_boosting_rounds():
            copy.set_params(n_estimators=rounds)
        return copy, {}


ADAPTERS: dict[str, type[Adapter]] = {"xgboost.XGBModel": XGBoost, "xgboost.Booster": XGBoost}


def _read_tree(tree: Any, thresholds: Floats) -> Tree:
    left, right = np.array(tree["left_children"]), np.array(tree["right_children"])
    missing_left, coded = np.array(tree["default_left"], dtype=bool), tree["categories_nodes"]
    # The levels listed at a node go right, so its children change places.
    left[coded], right[coded], missing_left[coded] = right[coded], left[coded], ~missing_left[coded]
    levels = {
        node: np.array(tree["categories"][start : start + size])
        for node, start, size in zip(
            coded, tree["categories_segments"], tree["categories_sizes"], strict=True
        )
    }
    return Tree(left, right, np.array(tree["split_indices"]), just_below(thresholds), missing_left, levels)
