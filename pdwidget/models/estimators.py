"""An estimator or a step of any library, by scikit-learn's conventions: its class, parameters and clones."""

from copy import copy, deepcopy
from typing import Any

import numpy as np

MOST_COPIED_BYTES = 1 << 20
PASS_REFIT = "Pass refit=, a function (X, y) -> model that returns the same kind of model."
# By parameter: its power of the penalty, and the classes in which it weighs against a sum over rows.
SUMMED_LOSS_PENALTIES = {
    "alpha": (
        1,
        ("sklearn.Ridge", "sklearn.RidgeClassifier", "sklearn.KernelRidge", "sksurv.CoxPHSurvivalAnalysis"),
    ),
    "C": (
        -1,
        (
            "sklearn.LogisticRegression",
            "sklearn.LinearSVC",
            "sklearn.LinearSVR",
            "sklearn.SVC",
            "sklearn.SVR",
        ),
    ),
}


def library_of(kind: type) -> str:
    return kind.__module__.partition(".")[0]


def class_name(kind: type) -> str:
    """Such as "sklearn.Pipeline". Libraries move their classes between modules, so those are left out."""
    return f"{library_of(kind)}.{kind.__name__}"


def is_a(part: Any, *names: str) -> bool:
    """`isinstance`, with classes named as `class_name` does."""
    return any(class_name(base) in names for base in type(part).__mro__)


def parameters(part: Any) -> dict[str, Any]:
    return dict(part.get_params()) if hasattr(part, "get_params") else {}


def why_frozen(part: Any) -> str | None:
    """Whether the frozen part was fitted on the same rows, and so should vary with them, cannot be known."""
    for value in [part, *parameters(part).values()]:
        if is_a(value, "sklearn.FrozenEstimator") or (isinstance(value, str) and value == "prefit"):
            return f"Part of this model is frozen, so its refits would vary too little. {PASS_REFIT}"
    return None


def can_clone(part: Any) -> bool:
    return hasattr(part, "fit") and hasattr(part, "get_params")


def copied(part: Any) -> Any:
    """A fit mostly replaces attributes and leaves their old values whole, so a forest's trees are shared."""
    if not hasattr(part, "get_params"):
        return part
    if hasattr(part, "partial_fit") or getattr(part, "warm_start", False):
        return deepcopy(part)
    own = copy(part)
    for name, value in vars(own).items():  # such as coefficients, which people do edit in place
        if isinstance(value, np.ndarray) and value.nbytes <= MOST_COPIED_BYTES:
            vars(own)[name] = value.copy(order="K")
    if is_a(own, "sklearn.Pipeline", "sklearn.FeatureUnion"):
        for name in {"steps", "transformer_list"}.intersection(vars(own)):
            setattr(own, name, [(label, copied(inner)) for label, inner in getattr(own, name)])
    return own


def reseeded(estimator: Any, seed: int | None) -> Any:
    """An unfitted copy with this seed, if any, on one thread, because refits run side by side."""
    from sklearn.base import clone

    fresh = clone(estimator)
    changes: dict[str, Any] = {}
    for name, value in (given := fresh.get_params()).items():
        owner, _, own_name = name.rpartition("__")
        is_seed = own_name in ("random_state", "seed") or own_name.endswith("_seed")
        if is_seed and seed is not None and not isinstance(value, str | bool):
            changes[name] = seed
        elif own_name == "random_state" and value is None:
            # It would draw from NumPy's global state. The boosters have fixed seeds of their own.
            if library_of(type(given.get(owner, fresh))) not in ("lightgbm", "xgboost"):
                changes[name] = 0
        elif own_name == "n_jobs" and isinstance(value, int):
            changes[name] = 1
    return fresh.set_params(**changes) if changes else fresh


def scaled_penalties(estimator: Any, given: dict[str, Any], share: float) -> dict[str, Any]:
    """Those of its `given` parameters that weigh against a sum over rows, for this share of the rows."""
    changes = {}
    for name, value in given.items():
        owner, _, own_name = name.rpartition("__")
        power, classes = SUMMED_LOSS_PENALTIES.get(own_name, (0, ()))
        if is_a(given.get(owner, estimator), *classes) and value is not None:
            changes[name] = np.multiply(value, share**power)
    return changes
