"""The independent sources of a regression's error, and how far each moves its coefficients."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats, Ints
from pdwidget.data.dataset import Dataset
from pdwidget.data.rows import Rows
from pdwidget.data.sampling import generator
from pdwidget.inference.cox import CoxFit, cox_fit, is_cox, sums_by
from pdwidget.models.adapters import adapter_of
from pdwidget.models.model import Model
from pdwidget.models.recorded import Recorded
from pdwidget.models.routes.base import Route
from pdwidget.models.routes.linear import LinearRoute

LEAST_GROUPS = 40  # with fewer, a plain sandwich estimate is too small: a GEE of 20 covered 92%
MOST_CORRECTED = 1000  # among more groups, hardly one has any leverage
MOST_LEVERAGE = 0.75  # Fay and Graubard's (2001) bound
MOST_SOURCES = 5000  # more rows are pooled at random, which changes a standard error by about 1%

NO_COVARIANCE = "Analytic bands need an unpenalised statsmodels, lifelines or scikit-survival regression."


@dataclass(frozen=True, eq=False)
class Influence:
    """A source is a training row or a group of them, or else a principal axis of the model's covariance."""

    route: LinearRoute
    coefficients: Floats  # sources by the shape of the model's coefficients
    df: float | None  # None where the rows give the error, so that their number limits it
    cox: CoxFit | None = None
    sources: Ints | None = None  # of each training row
    factors: Floats | None = None  # for each training row's influence
    holds_rows: bool = False  # the rows of X are the sources, so the error of a mean over them is included
    reference: Rows | None = None  # as in `Predictor`

    def summed(self, by_row: Floats, positions: Ints) -> Floats:
        """From some training rows' influence on anything, that of each source."""
        assert self.sources is not None
        scaled = by_row if self.factors is None else by_row * self.factors[positions, None]
        return sums_by(self.sources[positions], scaled, len(self.coefficients))

    def on_log_hazard(self, number: int, times: tuple[float, ...]) -> Floats:
        """Sources by times, for the cumulative baseline hazard of one stratum."""
        assert self.cox is not None
        found = np.empty((len(self.coefficients), len(times)))
        for place, time in enumerate(times):
            rows, direct, gradient = self.cox.log_hazard_influence(number, time)
            found[:, place] = self.summed(direct[:, None], rows)[:, 0] + self.coefficients[..., 0] @ gradient
        return found


def why_no_influence(model: Model, route: Route, data: Dataset, recorded: Recorded | None) -> str | None:
    """Of a model that has a covariance."""
    if not isinstance(route, LinearRoute):
        return "Analytic bands need a model whose design pdwidget can read, and this one's it cannot."
    steps = [part for step in model.steps for part in (step, *adapter_of(step).members)]
    if any(hasattr(step, "get_support") or type(step).__name__ == "TargetEncoder" for step in steps):
        return "Analytic bands would leave out the error of a step that selects or encodes columns by y."
    if is_cox(route.parsed):
        return None if data.outcome else "A Cox model's bands need y. Pass it after X."
    if recorded and recorded.influence:
        return None
    if _has_other_groups(data, recorded):
        return "This model's covariance does not allow for these groups, and it gives no other."
    if _has_few_groups(model, data):
        return (
            f"With fewer than {LEAST_GROUPS} groups, this model's robust covariance is too small. Use "
            "bands='bootstrap', or fit a GEE with cov_type='bias_reduced'."
        )
    return None


def influence_of(
    model: Model, route: Route, data: Dataset, recorded: Recorded | None, seed: int
) -> Influence | None:
    """None if a Cox model was not fitted on these rows."""
    covariance = model.final.covariance
    assert covariance is not None and isinstance(route, LinearRoute)  # noqa: PT018
    shape = route.parsed.coefficients.shape
    is_own = not (_has_other_groups(data, recorded) or _has_few_groups(model, data))
    own_df = None if covariance.clustered and data.groups is not None else covariance.df
    if is_own and covariance.matrix is not None and not is_cox(route.parsed):
        return Influence(route, _root(covariance.matrix).reshape(-1, *shape), own_df)
    sources = np.arange(len(data)) if data.groups is None else data.groups
    if data.units > MOST_SOURCES:
        sources = generator(seed, "sources").permutation(data.units)[sources] % MOST_SOURCES
    count, factor = int(sources.max()) + 1, 1 if data.groups is None else data.units / (data.units - 1)
    factors = np.full(len(data), np.sqrt(factor))
    if not is_cox(route.parsed):
        assert recorded is not None and recorded.influence is not None  # noqa: PT018
        # The jackknife's factor is the inverse, since the leverages include the intercept's.
        steps = sums_by(sources, recorded.influence() / factors[:, None], count).reshape(-1, *shape)
        return Influence(route, _with_leverage(steps, route.design(data.rows), data), None)

    entry = None if recorded is None else recorded.entry
    if entry is not None and covariance.at_risk_on_entry:
        entry = np.nextafter(entry, -np.inf)
    if (cox := cox_fit(route, data, entry, efron=covariance.efron)) is None:
        return None
    own = None
    if is_own and covariance.matrix is not None:
        own = covariance.matrix[:: shape[1], :: shape[1]][np.ix_(cox.estimated, cox.estimated)]
    elif is_own and covariance.model_based:
        own = cox.covariance
        if data.weights is not None:  # they count cases, each with an error of its own
            factors /= np.sqrt(np.where(data.weights > 0, data.weights, 1))
    steps = np.zeros((count, *shape))
    by_source = sums_by(sources, cox.dfbeta * factors[:, None], count)
    steps[:, cox.estimated, 0] = by_source if own is None else _with_covariance(by_source, own)
    if data.groups is not None and not is_own:
        steps = _with_leverage(steps, route.design(data.rows) - cox.centre, data)
    df = None if own is None else own_df
    return Influence(route, steps, df, cox, sources, factors, holds_rows=not data.is_train)


def _has_other_groups(data: Dataset, recorded: Recorded | None) -> bool:
    """Than those that the model's own covariance allows for."""
    if data.groups is None:
        return False
    own = None if recorded is None else recorded.groups
    return own is None or not np.array_equal(pd.factorize(np.asarray(own))[0], data.groups)


def _has_few_groups(model: Model, data: Dataset) -> bool:
    """For the model's own covariance."""
    covariance = model.final.covariance
    is_plain = covariance is not None and covariance.clustered and not covariance.bias_reduced
    return is_plain and data.groups is not None and data.units < LEAST_GROUPS


def _with_leverage(steps: Floats, design: Floats, data: Dataset) -> Floats:
    """
    A fit leans towards each group, whose residuals therefore understate its error. These are the steps
    if each group were left out of the fit (Mancl and DeRouen 2001), with the leverages of least squares.
    """
    if data.groups is None or data.units > MOST_CORRECTED:
        return steps
    design = design * steps.any(axis=(0, 2))  # an offset or a stratum has no coefficient to move
    design *= 1 if data.weights is None else np.sqrt(data.weights)[:, None]
    lengths = np.where(design.any(axis=0), np.linalg.norm(design, axis=0), 1)
    basis, sizes, axes = np.linalg.svd(design / lengths, full_matrices=False)
    kept = sizes > 1e-7 * sizes[0]
    to_basis, back = (sizes[:, None] * axes * lengths)[kept], (axes / lengths)[kept].T / sizes[kept]
    order, found = np.argsort(data.groups, kind="stable"), steps.copy()
    for group, rows in enumerate(np.split(basis[order][:, kept], np.bincount(data.groups).cumsum()[:-1])):
        _, roots, directions = np.linalg.svd(rows, full_matrices=False)
        gains = 1 / (1 - np.minimum(roots**2, MOST_LEVERAGE)) - 1
        found[group] += back @ (directions.T @ (gains[:, None] * (directions @ (to_basis @ steps[group]))))
    return found


def _root(covariance: Floats) -> Floats:
    """A matrix R with this `R.T @ R`. It is found from correlations, since units may differ vastly."""
    errors = np.sqrt(np.maximum(covariance.diagonal(), 0))
    divisors = np.where(errors > 0, errors, 1)
    sizes, axes = np.linalg.eigh(covariance / divisors / divisors[:, None])
    return np.asarray((axes * np.sqrt(np.maximum(sizes, 0))).T * errors)


def _with_covariance(steps: Floats, covariance: Floats) -> Floats:
    """The steps nearest to these that give the model's own covariance, and so match its printed intervals."""
    with suppress(np.linalg.LinAlgError):  # with fewer groups than coefficients, it is singular
        root = np.linalg.cholesky(covariance).T
        left, _, right = np.linalg.svd(np.linalg.solve(root.T, steps.T).T, full_matrices=False)
        return np.asarray(left @ right @ root)
    return steps
