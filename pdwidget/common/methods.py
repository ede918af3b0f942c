"""The names of the curve methods, rankings and bands, each with the words that a reader sees."""

METHODS = {
    "pd": "Partial dependence",
    "ale": "Accumulated local effects",
    "parametric": "Virtual twins, parametric",
    "nonparametric": "Virtual twins, nonparametric",
    "causal": "Virtual twins, contrast",
}

# The methods that `cut` applies to.
TWINS = frozenset({"parametric", "nonparametric", "causal"})

RANKINGS = {
    "effect": "Effect size",
    "impurity": "Impurity decrease",
    "permutation": "Permutation loss",
    "varpro": "Variable priority",
}

BANDS = {"bootstrap": "Bootstrap", "subsample": "Subsample"}

MISSING = "(missing)"
