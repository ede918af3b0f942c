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
    if _has_other_groups(data, recorded) and not (recorded and recorded.influence):
        return "This model's covariance does not allow for these groups, and it gives no other."
    return None


def influence_of(
    model: Model, route: Route, data: Dataset, recorded: Recorded | None, seed: int
) -> Influence | None:
    """None if a Cox model was not fitted on these rows."""
    covariance = model.final.covariance
    assert covariance is not None and isinstance(route, LinearRoute)  # noqa: PT018
    shape, is_own = route.parsed.coefficients.shape, not _has_other_groups(data, recorded)
    if is_own and covariance.matrix is not None and not is_cox(route.parsed):
        return Influence(route, _root(covariance.matrix).reshape(-1, *shape), covariance.df)
    sources = np.arange(len(data)) if data.groups is None else data.groups
    if data.units > MOST_SOURCES:
        sources = generator(seed, "sources").permutation(data.units)[sources] % MOST_SOURCES
    count, factor = int(sources.max()) + 1, 1 if data.groups is None else data.units / (data.units - 1)
    factors = np.full(len(data), np.sqrt(factor))
    if not is_cox(route.parsed):
        assert recorded is not None and recorded.influence is not None  # noqa: PT018
        steps = sums_by(sources, recorded.influence() * factors[:, None], count)
        return Influence(route, steps.reshape(-1, *shape), None)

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
    df = None if own is None else covariance.df
    return Influence(route, steps, df, cox, sources, factors, holds_rows=not data.is_train)


def _has_other_groups(data: Dataset, recorded: Recorded | None) -> bool:
    """Than those that the model's own covariance allows for."""
    if data.groups is None:
        return False
    own = None if recorded is None else recorded.groups
    return own is None or not np.array_equal(pd.factorize(np.asarray(own))[0], data.groups)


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
