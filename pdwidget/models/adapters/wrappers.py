"""scikit-learn's models that are a function of their members' answers for each row."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.models.adapters.base import Adapter, Estimator, as_columns
from pdwidget.models.adapters.sklearn import is_sampler
from pdwidget.models.estimators import class_name, is_a
from pdwidget.models.inputs import MemberColumns
from pdwidget.models.links import IDENTITY
from pdwidget.models.routes.base import ParsedModel
from pdwidget.models.routes.combined import Combination, weighted_mean
from pdwidget.models.routes.encoding import Cast
from pdwidget.models.routes.trees.ensemble import Ensemble
from pdwidget.models.routes.trees.leaves import Margins
from pdwidget.models.routes.trees.structure import Tree, assemble

ROUNDING = 1e-13  # what the trees route may leave of a probability that is exactly 0


class Combiner(Estimator):
    members_count_alike = True

    @property
    def fitted(self) -> list[Any]:
        """The members that its fit made."""
        return list(self.estimator.estimators_)

    def steps_before(self, member: int) -> tuple[Any, ...]:
        return ()

    def combination(self, method: str) -> Combination[str] | None:
        """
        For `predict` of a regressor, `predict_proba` or `decision_function`. None if it is not known.
        Two classes have one column, that of the second, in both the answers and the result.
        """
        raise NotImplementedError

    def _of_each(self, method: str, function: Callable[..., Floats], *, linear: bool) -> Combination[str]:
        return Combination([method] * len(self.fitted), function, linear)

    @property
    def _members_lack_classes(self) -> bool:
        return any(len(getattr(own, "classes_", [])) != len(self.classes or []) for own in self.fitted)


class TargetTransform(Combiner):
    @property
    def fitted(self) -> list[Any]:
        return [self.estimator.regressor_]

    def combination(self, method: str) -> Combination[str] | None:
        transformer = self.estimator.transformer_
        is_scaler = class_name(type(transformer)) in ("sklearn.StandardScaler", "sklearn.MinMaxScaler")
        return Combination([method], partial(_inverted, transformer), linear=is_scaler)


def _inverted(transformer: Any, answers: list[Floats]) -> Floats:
    return as_columns(transformer.inverse_transform(answers[0]))


class Calibration(Combiner):
    @property
    def fitted(self) -> list[Any]:
        return [own.estimator for own in self.estimator.calibrated_classifiers_]

    def combination(self, method: str) -> Combination[str] | None:
        if self._members_lack_classes:
            return None
        methods = [
            "decision_function" if hasattr(own, "decision_function") else "predict_proba"
            for own in self.fitted
        ]
        folds = [
            partial(_tempered, own.calibrators[0], used)
            if own.method == "temperature"
            else partial(_calibrated, own.calibrators)
            for own, used in zip(self.estimator.calibrated_classifiers_, methods, strict=True)
        ]
        return Combination(methods, partial(_mean_of_folds, folds))


def _mean_of_folds(folds: Sequence[Callable[[Floats], Floats]], answers: list[Floats]) -> Floats:
    return weighted_mean([fold(own) for fold, own in zip(folds, answers, strict=True)])


def _calibrated(calibrators: list[Any], scores: Floats) -> Floats:
    shares = np.array([own.predict(score) for own, score in zip(calibrators, scores.T, strict=True)]).T
    return _normalised(np.where(shares < ROUNDING, 0, shares), if_empty=1 / shares.shape[1])


def _tempered(calibrator: Any, method: str, scores: Floats) -> Floats:
    if scores.shape[1] > 1:
        return as_columns(calibrator.predict(scores))
    both = np.hstack([1 - scores, scores]) if method == "predict_proba" else scores
    return as_columns(calibrator.predict(both))[:, 1:]


def _normalised(shares: Floats, if_empty: float) -> Floats:
    if shares.shape[1] == 1:
        return shares
    totals = shares.sum(axis=1, keepdims=True)
    return np.divide(shares, totals, out=np.full_like(shares, if_empty), where=totals != 0)


class Voting(Combiner):
    @property
    def members_count_alike(self) -> bool:  # type: ignore[override]
        return self.estimator.weights is None

    def combination(self, method: str) -> Combination[str] | None:
        mean = partial(weighted_mean, weights=self.estimator._weights_not_none)
        return self._of_each(method, mean, linear=True)


class Stacking(Combiner):
    members_count_alike = False

    def combination(self, method: str) -> Combination[str] | None:
        model, final = self.estimator, self.estimator.final_estimator_
        # A tree may split exactly at a member's answer, where a rounding error would change the side.
        if model.passthrough or not _is_continuous(final):
            return None
        is_linear = method == "predict" and is_a(final, "sklearn.LinearModel")
        return Combination(model.stack_method_, partial(_stacked, final, method), is_linear)


def _is_continuous(model: Any) -> bool:
    if is_a(model, "sklearn.Pipeline"):
        return all(_is_continuous(step) for _, step in model.steps)
    kinds = "LinearModel LinearClassifierMixin BaseLibSVM BaseMultilayerPerceptron StandardScaler"
    return is_a(model, *(f"sklearn.{kind}" for kind in kinds.split()))


def _stacked(final: Any, method: str, answers: list[Floats]) -> Floats:
    found = as_columns(getattr(final, method)(np.hstack(answers)))
    return found[:, 1:] if method == "predict_proba" and found.shape[1] == 2 else found


class Bagging(Combiner):
    def steps_before(self, member: int) -> tuple[Any, ...]:
        return (MemberColumns(self.estimator.estimators_features_[member]),)

    def combination(self, method: str) -> Combination[str] | None:
        return None if self._members_lack_classes else self._of_each(method, weighted_mean, linear=True)

    def parse(self, sample: Any) -> ParsedModel | None:
        """Bagged trees are one forest, which a single walk serves."""
        model, trees, values = self.estimator, [], []
        for member, places in zip(self.fitted, model.estimators_features_, strict=True):
            if hasattr(member, "steps") and all(is_sampler(step) for _, step in member.steps[:-1]):
                member = member.steps[-1][1]
            if class_name(type(member)) not in _TREES:
                return None
            own, leaves = member.tree_, as_columns(member.tree_.value)
            columns = places[np.maximum(own.feature, 0)]
            trees.append(
                Tree(own.children_left, own.children_right, columns, own.threshold, own.missing_go_to_left)
            )
            values.append(leaves @ np.eye(len(self.classes))[member.classes_] if self.classes else leaves)
        shares = np.concatenate(values) / len(trees)
        margins = Margins(shares, np.zeros(len(trees), np.intp), np.zeros(shares.shape[1]), IDENTITY)
        return Ensemble(assemble(trees, model.n_features_in_), margins, Cast(np.float32))


_TREES = [
    f"sklearn.{tree}Tree{task}" for tree in ("Decision", "Extra") for task in ("Classifier", "Regressor")
]


class OneVsRest(Combiner):
    def combination(self, method: str) -> Combination[str] | None:
        if method == "predict_proba" and not self.estimator.multilabel_:
            return self._of_each(method, _against_each_other, linear=False)
        return self._of_each(method, _side_by_side, linear=True)


def _against_each_other(answers: list[Floats]) -> Floats:
    return _normalised(_side_by_side(answers), if_empty=0)


class MultiOutput(Combiner):
    def combination(self, method: str) -> Combination[str] | None:
        return self._of_each(method, _side_by_side, linear=True)


def _side_by_side(answers: list[Floats]) -> Floats:
    return np.array([own[:, -1] for own in answers]).T


ADAPTERS: dict[str, type[Adapter]] = {
    "sklearn.TransformedTargetRegressor": TargetTransform,
    "sklearn.CalibratedClassifierCV": Calibration,
    "sklearn._BaseVoting": Voting,
    "sklearn._BaseStacking": Stacking,
    "sklearn.BaggingClassifier": Bagging,
    "sklearn.BaggingRegressor": Bagging,
    "sklearn.OneVsRestClassifier": OneVsRest,
    "sklearn._MultiOutputEstimator": MultiOutput,
}
