"""Every curve method, ranking and band, declared once. Checks, controls, legends and captions read these."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Method:
    """`effects/<module>.py` computes it, in its function `curves`."""

    title: str
    module: str
    pointwise: bool = False  # each point is a mean of predictions there, whatever the other points are
    twins: bool = False  # `cut` applies
    contrast: bool = False  # a difference from a reference point, so the scale must be additive


@dataclass(frozen=True)
class Ranking:
    """`effects/<module>.py` computes it in its function `scores`, unless its `why_not` gives a reason."""

    title: str
    module: str


METHODS = {
    "pd": Method("Partial dependence", "partial", pointwise=True),
    "ale": Method("Accumulated local effects", "ale"),
    "parametric": Method("Virtual twins, parametric", "twin_curves", twins=True),
    "nonparametric": Method("Virtual twins, nonparametric", "twin_curves", twins=True),
    "causal": Method("Virtual twins, contrast", "twin_curves", twins=True, contrast=True),
}

RANKINGS = {
    "effect": Ranking("Effect size", "effect_size"),
    "impurity": Ranking("Impurity decrease", "impurity"),
    "permutation": Ranking("Permutation loss", "permutation"),
    "varpro": Ranking("Variable priority", "varpro"),
}

BANDS = {"bootstrap": "Bootstrap", "subsample": "Subsample"}

MISSING = "(missing)"
