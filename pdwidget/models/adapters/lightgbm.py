"""LightGBM's boosters and their scikit-learn wrappers."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats
from pdwidget.common.lazy import lazy
from pdwidget.models.adapters.base import Adapter, as_columns
from pdwidget.models.adapters.booster import Booster, holds_levels
from pdwidget.models.adapters.sklearn import bit_positions
from pdwidget.models.estimators import PASS_REFIT, reseeded
from pdwidget.models.links import IDENTITY, LOG, Link, Logit, Softmax, sigmoid
from pdwidget.models.routes.base import ParsedModel
from pdwidget.models.routes.encoding import Cast
from pdwidget.models.routes.trees.ensemble import Ensemble
from pdwidget.models.routes.trees.leaves import Margins
from pdwidget.models.routes.trees.structure import Tree, assemble

ZERO_BAND = float(np.float32(1e-35))

# The bits of a node's `decision_type`, and the kinds of missing value in its upper two.
_CATEGORICAL, _DEFAULT_LEFT = 1, 2
_NOTHING_IS_MISSING, _ZERO_IS_MISSING = 0, 1


def _softplus(margins: Floats) -> Floats:
    return np.logaddexp(0, margins)


def _signed_square(margins: Floats) -> Floats:
    return margins * np.abs(margins)


_LINKS: dict[str, Link] = {
    **dict.fromkeys(["regression", "regression_l1", "huber", "fair", "quantile", "mape"], IDENTITY),
    **dict.fromkeys(["poisson", "gamma", "tweedie"], LOG),
    **dict.fromkeys(["binary", "multiclassova"], Logit()),
    "multiclass": Softmax(),
    "cross_entropy": Link(sigmoid),
    "cross_entropy_lambda": Link(_softplus),
}


def _as_read(cast: Cast, zero_is_missing: list[int], coded: list[int], table: Any) -> Floats:
    """The numbers that LightGBM compares with its thresholds."""
    if isinstance(table, np.ndarray) and table.dtype != np.float64:
        table = table.astype(np.float32)
    matrix = cast(table)
    zeros = np.zeros(matrix.shape[1])
    zeros[zero_is_missing] = np.nan
    matrix = np.where(np.abs(matrix) <= ZERO_BAND, zeros, matrix)
    matrix[:, coded] = np.trunc(matrix[:, coded])  # -0.5 is code 0
    return matrix


class LightGBM(Booster):
    wrappers = ("lightgbm.LGBMModel",)
    classifier = "lightgbm.LGBMClassifier"
    offset_keyword = "init_score"

    def __init__(self, estimator: Any, *, is_stock: bool = False) -> None:
        # A wrapper hands this parameter to `predict`, which then skips trees for rows that it is sure of.
        super().__init__(estimator, is_stock=is_stock and not getattr(estimator, "pred_early_stop", False))

    @property
    def _booster(self) -> Any:
        return self.estimator if self.is_native else self.estimator.booster_

    @lazy
    def _sections(self) -> list[dict[str, str]]:
        """The header, then each tree up to the best iteration. Unlike the JSON dump, this keeps infinity."""
        sections = self._booster.model_to_string().partition("\nend of trees")[0].split("\nTree=")
        return [dict(line.partition("=")[::2] for line in section.split("\n")) for section in sections]

    @property
    def _objective(self) -> list[str]:
        return self._sections[0].get("objective", "custom").split()

    @property
    def margin_count(self) -> int:
        return int(self._sections[0]["num_tree_per_iteration"])

    @property
    def _averaged_over(self) -> int:
        """In its forest mode, the prediction is of the mean, but the raw score is the sum."""
        return (len(self._sections) - 1) // self.margin_count if "average_output" in self._sections[0] else 1

    @property
    def column_names(self) -> list[Hashable] | None:
        names = self._booster.feature_name()
        return None if names == [f"Column_{position}" for position in range(len(names))] else list(names)

    @property
    def column_count(self) -> int | None:
        return int(self._booster.num_feature())

    @staticmethod
    def spelling(name: Hashable) -> str:
        return str(name).replace(" ", "_")

    def column_types(self, columns: list[pd.Series]) -> dict[int, Any]:
        coded = [position for position, cells in enumerate(columns) if holds_levels(cells.dtype)]
        if len(coded) != len(self._booster.pandas_categorical or []):
            return {}
        return {position: "category" for position in coded if columns[position].dtype != "category"}

    @property
    def quantiles(self) -> list[float]:
        return [float(self._booster.params.get("alpha", 0.9))] if self._objective[0] == "quantile" else []

    @property
    def link(self) -> Link:
        name, *options = self._objective
        if "sqrt" in options:
            return Link(_signed_square)
        if name == "cross_entropy" and self.is_classifier:
            return Logit()
        slopes = [
            float(option.removeprefix("sigmoid:")) for option in options if option.startswith("sigmoid:")
        ]
        return Logit(slope=slopes[0]) if slopes and name in _LINKS else _LINKS.get(name, IDENTITY)

    def predict(self, X: Any, **options: bool) -> Any:
        """The wrapper would warn that an array has no names, even if it was fitted on one."""
        if not self.is_stock:
            return self.estimator.predict(X)
        return self._booster.predict(X, num_threads=1, **options)

    def margins(self, X: Any) -> Floats:
        return as_columns(self.predict(X, raw_score=True)) / self._averaged_over

    def probabilities(self, X: Any) -> Floats | None:
        if self._objective == ["custom"]:
            return None
        return self.native_probabilities(X) if self.is_stock else super().probabilities(X)

    def gains(self) -> Floats:
        return np.array([self._booster.feature_importance("gain")]) / (len(self._sections) - 1)

    def parse(self, sample: Any) -> ParsedModel | None:
        stored = self._sections[1:]
        if self._objective[0] not in _LINKS or any(tree.get("is_linear") == "1" for tree in stored):
            return None
        trees, values, zero_is_missing = _read_trees(stored)
        margin_of_tree, offsets = np.arange(len(trees)) % self.margin_count, np.zeros(self.margin_count)
        leaves = Margins(values[:, None] / self._averaged_over, margin_of_tree, offsets, self.link)
        dtypes = sample.dtypes if isinstance(sample, pd.DataFrame) else []
        coded = [position for position, dtype in enumerate(dtypes) if isinstance(dtype, pd.CategoricalDtype)]
        levels = dict(zip(coded, map(pd.Index, self._booster.pandas_categorical or []), strict=False))
        by_level = sorted({int(tree.feature[node]) for tree in trees for node in tree.levels})
        cast = partial(_as_read, Cast(takes_infinity=True, levels=levels), zero_is_missing, by_level)
        return Ensemble(assemble(trees, self._booster.num_feature()), leaves, cast)

    @property
    def hyperparameters(self) -> dict[str, Any]:
        return dict(self._booster.params) if self.is_native else super().hyperparameters

    @property
    def takes_weights(self) -> bool:
        return self.is_native or super().takes_weights

    @property
    def why_no_refit(self) -> str | None:
        if not self.is_native and (reason := super().why_no_refit):
            return reason
        given, used = self.hyperparameters, self._booster.params
        # The first round's rate is not recorded, so a schedule cannot be replayed. DART rescales its trees.
        later = [tree for tree in self._sections[1 + self.margin_count :] if tree["num_leaves"] != "1"]
        is_scheduled = (
            "dart" not in map(str, used.values()) and len({tree["shrinkage"] for tree in later}) > 1
        )
        numbers = {name for name, value in given.items() if isinstance(value, float | int)}
        if is_scheduled or any(
            used.get(name, given[name]) != given[name]
            for name in numbers - _aliases("num_iterations", "num_threads", "num_class", "verbosity")
        ):
            return (
                f"This {self.kind} was not trained with the parameters that it holds, as happens with a "
                f"learning-rate callback. {PASS_REFIT}"
            )
        return None

    def refit(
        self, X: Any, y: Any, *, weights: Floats | None, offset: Floats | None, seed: int | None
    ) -> Any:
        if not self.is_native:
            return super().refit(X, y, weights=weights, offset=offset, seed=seed)
        import lightgbm

        rounds = (len(self._sections) - 1) // self.margin_count
        wanted = {"num_iterations": rounds, "early_stopping_round": 0, "num_threads": 1, "verbosity": -1}
        wanted |= {} if seed is None else {"seed": seed}
        given, replaced = self.hyperparameters, _aliases(*wanted, "categorical_feature")
        coded = list(given.get("categorical_column") or []) or "auto"
        rows = lightgbm.Dataset(X, y, weight=weights, init_score=offset, categorical_feature=coded)
        return lightgbm.train(
            {name: own for name, own in given.items() if name not in replaced} | wanted, rows
        )

    def unfitted(self, seed: int | None) -> tuple[Any, dict[str, Any]]:
        copy, rounds = reseeded(self.estimator, seed), (len(self._sections) - 1) // self.margin_count
        wanted = {"early_stopping_round": 0, "num_threads": 1, "verbosity": -1}
        # It may have stopped early, or gone on from another model.
        if self._booster.best_iteration > 0 or rounds > self._booster.params["num_iterations"]:
            wanted["num_iterations"] = rounds
        given = {*copy.get_params(), "verbose"}
        changes = {alias: value for name, value in wanted.items() for alias in _aliases(name) & given}
        # Columns named as categorical in the call of `fit` are no parameter of the wrapper.
        coded = self._booster.params.get("categorical_column")
        return copy.set_params(**changes), {"categorical_feature": list(coded)} if coded else {}


class Folds(Adapter):
    """What `lightgbm.cv` returns."""

    @property
    def parts(self) -> list[Any]:
        return [list(self.estimator.boosters)]


ADAPTERS: dict[str, type[Adapter]] = {
    "lightgbm.LGBMModel": LightGBM,
    "lightgbm.Booster": LightGBM,
    "lightgbm.CVBooster": Folds,
}


def _aliases(*names: str) -> set[str]:
    """Every spelling of these parameters."""
    from lightgbm.basic import _ConfigAliases

    return set(_ConfigAliases.get(*names))


def _read_trees(stored: list[dict[str, str]]) -> tuple[list[Tree], Floats, list[int]]:
    """
    Also the nodes' values, and the columns in which zero is missing. Splits and leaves are numbered apart.
    Here each tree's leaves follow its splits.
    """

    def numbers(name: str, dtype: type, trees: list[dict[str, str]] = stored) -> Any:
        return np.array(" ".join(tree.get(name, "") for tree in trees).split(), dtype=dtype)

    splits = numbers("num_leaves", int) - 1
    feature, threshold = numbers("split_feature", int), numbers("threshold", float)
    decision, tree_of = numbers("decision_type", int), np.repeat(np.arange(len(stored)), splits)
    left, right = (numbers(side, int) for side in ("left_child", "right_child"))
    left, right = (np.where(child < 0, splits[tree_of] + ~child, child) for child in (left, right))
    is_coded, missing = (decision & _CATEGORICAL) > 0, decision >> 2
    as_zero_goes_left = np.where(
        missing == _NOTHING_IS_MISSING, threshold >= 0, (decision & _DEFAULT_LEFT) > 0
    )
    is_split = np.repeat(np.tile([True, False], len(stored)), np.column_stack([splits, splits + 1]).ravel())
    fields, values = np.full((5, len(is_split)), -1.0), np.zeros(len(is_split))
    fields[:, is_split] = left, right, feature, threshold, as_zero_goes_left & ~is_coded
    values[~is_split] = numbers("leaf_value", float)

    trees = []
    starts = np.cumsum(2 * splits + 1)[:-1]
    by_tree = zip(np.split(fields, starts, axis=1), np.split(is_coded, np.cumsum(splits)[:-1]), strict=True)
    for tree, (own, coded) in zip(stored, by_tree, strict=True):
        levels = {}
        if coded.any():
            bounds, words = numbers("cat_boundaries", int, [tree]), numbers("cat_threshold", int, [tree])
            for node in np.flatnonzero(coded).tolist():
                levels[node] = bit_positions(words[bounds[int(own[3, node])] : bounds[int(own[3, node]) + 1]])
        trees.append(Tree(own[0], own[1], own[2], own[3], own[4], levels))
    return trees, values, np.unique(feature[(missing == _ZERO_IS_MISSING) & ~is_coded]).tolist()
