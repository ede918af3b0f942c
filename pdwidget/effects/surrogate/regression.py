"""Gaussian, binomial and Cox regressions on a design matrix, with one kind of answer."""

import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

from pdwidget.common.arrays import Bools, Floats, Ints
from pdwidget.common.errors import missing_extra
from pdwidget.common.progress import warn
from pdwidget.common.scales import Family
from pdwidget.data.risk_sets import RiskSets, step_values
from pdwidget.data.rounding import rounded_steps

# Shares of a column's size and of its spread, below which it is constant, or a sum of earlier columns.
_CONSTANT, _ALIASED = 1e-12, 1e-6
# A standard error, in log-odds or log hazard per standard deviation, that only an infinite coefficient has.
_UNBOUNDED = 100.0

StratumKey = tuple[float, ...]  # a row's level in each column that a Cox model is stratified by


@dataclass(frozen=True, eq=False)
class RegressionFit:
    """Arrays have the intercept first, except for Cox. A column that adds nothing has NaN in them."""

    family: Family
    estimate: Floats
    se: Floats
    p_value: Floats
    statistics: dict[str, float]  # in the words and the order of a summary
    slopes: Floats  # one for each column; 0 where it adds nothing
    centres: Floats  # the columns' means
    offset: float  # the linear predictor at `centres`
    # Cox, by stratum: times, and the cumulative hazard at `centres`
    baseline: dict[StratumKey, tuple[Floats, Floats]] | None

    def predict(
        self, design: Floats, time: float | None = None, strata: Sequence[StratumKey] = ((),)
    ) -> Floats:
        """The response, the probability or the log relative hazard; with a `time`, survival."""
        linear = self.offset + (design - self.centres) @ self.slopes
        if self.baseline is not None and time is not None:
            hazards = {key: step_values(*own, [time], before=0)[0] for key, own in self.baseline.items()}
            if not hazards.keys() >= set(strata):
                raise ValueError("X has rows of a stratum that the surrogate was not fitted on.")
            return np.exp(-np.array([hazards[key] for key in strata]) * np.exp(linear))
        return special.expit(linear) if self.family == "classification" else linear


def require_statsmodels() -> None:
    try:
        import statsmodels.genmod.generalized_linear_model  # noqa: F401
    except ImportError as error:
        raise missing_extra("statsmodels", "surrogate") from error


def regress(
    design: Floats,
    family: Family,
    y: Floats,
    event: Bools | None,
    weights: Floats,
    groups: Ints | None = None,
    strata: Sequence[StratumKey] | None = None,
) -> RegressionFit:
    """
    `y` is the response, 0 or 1, or times with `event`. Weights are positive and relative. With unequal
    weights, or `groups` of rows that belong together, the errors are the sandwich estimator's.
    """
    weights = weights / weights.mean()
    centres = np.average(design, axis=0, weights=weights)
    spreads = np.sqrt(np.average((design - centres) ** 2, axis=0, weights=weights))
    used = np.flatnonzero(spreads > _CONSTANT * np.abs(centres))
    standard = (design[:, used] - centres[used]) / spreads[used]
    by_stratum = defaultdict(list)
    for row, key in enumerate(strata or [()] * len(y)):
        by_stratum[key].append(row)
    within = standard.copy()  # a stratum's own baseline absorbs what is constant in it
    for rows in by_stratum.values():
        within[rows] -= np.average(standard[rows], axis=0, weights=weights[rows])
    independent = _independent(within * (within.std(axis=0) > _ALIASED))
    used, standard = used[independent], standard[:, independent]
    if len(y) <= len(used) + 1:
        raise ValueError(
            f"features: {len(y):,} rows cannot support {len(used) + 1:,} coefficients. "
            "Pass fewer features or a larger penalty."
        )
    if event is None:
        (beta, covariance, influence, statistics), baseline = (
            _glm(standard, family, y, weights, groups is None),
            None,
        )
    else:
        beta, covariance, influence, statistics, baseline = _cox(standard, y, event, weights, by_stratum)
    is_separated = family != "regression" and not (np.diag(covariance) < _UNBOUNDED**2).all()
    if is_separated:
        warn(
            "A term of the surrogate separates the outcomes completely, so its coefficient has no finite "
            "estimate, and no standard errors are given. Pass fewer features or a larger penalty."
        )
    freedom = len(y) - len(beta)
    if groups is not None:
        totals = pd.DataFrame(influence).groupby(groups).sum().to_numpy()
        count = len(totals)
        correction = count / (count - 1) * (len(y) - 1) / freedom if count > 1 else np.nan
        covariance, freedom = correction * totals.T @ totals, min(freedom, count - 1)
    elif np.ptp(weights) > 0:
        covariance = influence.T @ influence
    # From the standardised columns back to the user's units.
    first = int(event is None)
    back = np.full((first + len(centres), len(beta)), np.nan)
    back[first + used] = np.eye(len(beta))[first:] / spreads[used, None]
    if first:
        back[0] = np.append(1, -centres[used] / spreads[used])
    estimate, se = back @ beta, np.sqrt(np.abs(((back @ covariance) * back).sum(axis=1)))
    estimate[first:][np.setdiff1d(np.arange(len(centres)), used)] = np.nan
    se[np.isnan(estimate) | is_separated] = np.nan
    law = stats.t(freedom) if family == "regression" or groups is not None else stats.norm
    with np.errstate(divide="ignore", invalid="ignore"):
        p_value = 2 * law.sf(np.abs(estimate / se))
    slopes, offset = np.nan_to_num(estimate[first:]), float(beta[0]) if first else 0.0
    return RegressionFit(family, estimate, se, p_value, statistics, slopes, centres, offset, baseline)


def regress_with_signs(
    design: Floats, positive: Bools, fit: Callable[[Floats], RegressionFit]
) -> tuple[RegressionFit, Bools]:
    """A fit with no negative slope on a `positive` column, and the columns left out for it, worst first."""
    left_out = np.zeros(len(positive), dtype=bool)
    while (positive & ((found := fit(design * ~left_out)).slopes < 0)).any():
        left_out[np.argmin(positive * found.slopes * design.std(axis=0))] = True
    return found, left_out


def _independent(standard: Floats) -> Bools:
    """The columns that earlier ones do not span, by a Cholesky sweep that skips the others."""
    rest = standard.T @ standard
    least = _ALIASED**2 * np.diag(rest)
    keep = np.zeros(len(rest), dtype=bool)
    for j in range(len(rest)):
        keep[j] = rest[j, j] > least[j]
        if keep[j]:
            rest[j:, j:] -= np.outer(rest[j:, j], rest[j, j:] / rest[j, j])
    return keep


def _glm(
    design: Floats, family: Family, y: Floats, weights: Floats, leave_out: bool
) -> tuple[Floats, Floats, Floats, dict[str, float]]:
    """
    The coefficients, their covariance, each row's influence on them, and the statistics. With `leave_out`,
    a row's influence is the effect of deleting it, as in the HC3 estimator.
    """
    from statsmodels.genmod import families
    from statsmodels.genmod.generalized_linear_model import GLM

    gaussian = family == "regression"
    law = families.Gaussian() if gaussian else families.Binomial()
    with warnings.catch_warnings():
        # They are all of separation, which `regress` reports in its own words, or of a perfect fit.
        warnings.simplefilter("ignore")
        fit = GLM(y, np.column_stack([np.ones(len(y)), design]), family=law, var_weights=weights).fit()
        statistics = {
            "Null deviance": law.deviance(y, np.full(len(y), np.average(y, weights=weights)), weights),
            "Residual deviance": fit.deviance,
            "Residual degrees of freedom": fit.df_resid,
            "Dispersion": fit.scale,
            # The variance is a parameter too, as R counts it and statsmodels does not.
            "AIC": fit.aic + 2 * gaussian,
        }
    directions = fit.model.exog @ fit.normalized_cov_params
    leverage = weights * law.variance(fit.mu) * (directions * fit.model.exog).sum(axis=1)
    # The only row of a level has no residual, which would make its coefficient look exact.
    is_alone = leverage > 1 - _ALIASED
    residuals = weights * (y - fit.mu) / np.where(leave_out & ~is_alone, 1 - leverage, 1)
    influence = np.where(is_alone, np.sqrt(weights * fit.scale), residuals)[:, None] * directions
    return fit.params, fit.cov_params(), influence, statistics


def _cox(
    design: Floats, time: Floats, event: Bools, weights: Floats, by_stratum: dict[StratumKey, list[int]]
) -> tuple[Floats, Floats, Floats, dict[str, float], dict[StratumKey, tuple[Floats, Floats]]]:
    """Breslow's partial likelihood. Neither statsmodels nor scikit-survival takes row weights."""
    if not event.any():
        raise ValueError("y has no events, so a Cox model cannot be fitted.")
    strata = [
        _Likelihood(
            design[rows], RiskSets.of(event[rows], time[rows], weights[rows]), event[rows], weights[rows]
        )
        for rows in by_stratum.values()
    ]

    def loss(beta: Floats) -> tuple[Any, Any]:
        values, gradients = zip(*(own.loss(beta) for own in strata), strict=True)
        return sum(values), sum(gradients)

    def information(beta: Floats) -> Any:
        return sum(own.information(beta) for own in strata)

    beta = none = np.zeros(design.shape[1])
    covariance: Floats = np.zeros((0, 0))
    if len(beta):
        beta = optimize.minimize(loss, none, jac=True, hess=information, method="trust-exact", tol=1e-8).x
        covariance = np.linalg.pinv(information(beta), rcond=0, hermitian=True)
    deviance = 2 * loss(beta)[0]
    statistics = {
        "Events": event.sum(),
        "Null deviance": 2 * loss(none)[0],
        "Residual deviance": deviance,
        "AIC": deviance + 2 * len(beta),
    }
    scores, baselines = np.empty(design.shape), {}
    for (key, rows), own in zip(by_stratum.items(), strata, strict=True):
        scores[rows] = own.scores(beta)
        hazard = np.cumsum(own.sets.hazards(own.weights * np.exp(own.design @ beta)))
        baselines[key] = rounded_steps(own.sets.times, hazard)
    return beta, covariance, scores @ covariance, statistics, baselines


@dataclass(frozen=True, eq=False)
class _Likelihood:
    """Of one stratum."""

    design: Floats
    sets: RiskSets
    event: Bools
    weights: Floats

    def loss(self, beta: Floats) -> tuple[Any, Floats]:
        linear, sets, events = self.design @ beta, self.sets, self.weights * self.event
        linear -= linear.max()
        risks = self.weights * np.exp(linear)
        value = special.xlogy(sets.events, sets.at_risk(risks)).sum() - events @ linear
        return value, self.design.T @ (risks * np.cumsum(sets.hazards(risks))[sets.places] - events)

    def information(self, beta: Floats) -> Floats:
        design, sets = self.design, self.sets
        risks = self.weights * special.softmax(design @ beta)
        expected = risks * np.cumsum(sets.hazards(risks))[sets.places]
        means = np.array([sets.at_risk(risks * column) for column in design.T]) / sets.at_risk(risks)
        return np.asarray((design.T * expected) @ design - (means * sets.events) @ means.T)

    def scores(self, beta: Floats) -> Floats:
        """The weighted score residuals: rows by columns."""
        sets, risks = self.sets, self.weights * special.softmax(self.design @ beta)
        hazards, at = sets.hazards(risks), sets.places
        scores = np.empty(self.design.shape)
        for place, column in enumerate(self.design.T):
            means = sets.at_risk(risks * column) / sets.at_risk(risks)
            expected = column * np.cumsum(hazards)[at] - np.cumsum(hazards * means)[at]
            scores[:, place] = self.weights * self.event * (column - means[at]) - risks * expected
        return scores
