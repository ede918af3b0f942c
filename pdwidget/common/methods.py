"""Every curve method, ranking and band, declared once. Checks, controls, legends and captions read these."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Method:
    """A curve method or a ranking. `effects/registry.py` names the function that computes it."""

    title: str
    pointwise: bool = False  # each point is a mean of predictions there, whatever the other points are
    twins: bool = False  # `cut` applies
    contrast: bool = False  # a difference from a reference point, so the scale must be additive
    bounded: bool = True  # it stays within the bounds of the scale
    phrase: str | None = None  # in a caption, where its title in lower case will not do


METHODS = {
    "pd": Method("Partial dependence", pointwise=True),
    "ale": Method("Accumulated local effects", bounded=False),
    "parametric": Method("Virtual twins, parametric", twins=True, phrase="virtual twins (parametric)"),
    "nonparametric": Method(
        "Virtual twins, nonparametric", twins=True, phrase="virtual twins (nonparametric)"
    ),
    "causal": Method("Virtual twins, contrast", twins=True, contrast=True, phrase="virtual twins (contrast)"),
}

RANKINGS = {
    "effect": Method("Effect size"),
    "impurity": Method("Impurity decrease"),
    "permutation": Method("Permutation loss"),
    "varpro": Method("Variable priority"),
}

BANDS = {"analytic": "Analytic", "bootstrap": "Bootstrap", "subsample": "Subsample"}

MISSING = "(missing)"
