"""
The function behind each curve method and ranking of `common/methods.py`. Each takes the keywords that it
needs, and ignores the others.

A curve function takes `(predictor, rows, grids, query)`, which are those of the user's fit or of a refit,
and of one group if there are groups. It gives an array of points by the query's width for each grid, with
NaN where it has no estimate. Its keywords are the same for every fit:

    sample      the rows of all the groups, as the user's fit is averaged over them
    group       the group, or None
    features    those that can have a panel; for virtual twins, the strongest first
    cut, seed

A ranking gives `Scores`, and takes only keywords. Its lists have an entry for each model that is compared:

    predictors, models, table, rows, features, spec, outcome, seed, n_jobs
    query       the auto scale, at the default horizon, on every class

An objection says why a ranking does not apply, from `models`, `table`, `spec` and `outcome`.
"""

from collections.abc import Callable
from functools import partial

from pdwidget.common.arrays import Floats
from pdwidget.effects.ale import accumulated_local_effects
from pdwidget.effects.effect_size import effect_sizes
from pdwidget.effects.impurity import impurity_decreases, why_no_impurity
from pdwidget.effects.partial import partial_dependence
from pdwidget.effects.permutation import permutation_losses, why_no_permutation
from pdwidget.effects.scores import Scores
from pdwidget.effects.twins import twin_curves
from pdwidget.effects.varpro import variable_priorities, why_no_varpro

CURVE_FUNCTIONS: dict[str, Callable[..., list[Floats]]] = {
    "pd": partial_dependence,
    "ale": accumulated_local_effects,
    "parametric": partial(twin_curves, method="parametric"),
    "nonparametric": partial(twin_curves, method="nonparametric"),
    "causal": partial(twin_curves, method="causal"),
}

RANKING_FUNCTIONS: dict[str, Callable[..., Scores]] = {
    "effect": effect_sizes,
    "impurity": impurity_decreases,
    "permutation": permutation_losses,
    "varpro": variable_priorities,
}

OBJECTIONS: dict[str, Callable[..., str | None]] = {
    "impurity": why_no_impurity,
    "permutation": why_no_permutation,
    "varpro": why_no_varpro,
}
