"""Short conditions on the features that tell some rows from the others."""

from dataclasses import dataclass

import numpy as np

from pdwidget.common.arrays import Bools, Floats

MOST_LEVELS = 3  # that a condition lists
CUTS = 19
FALSE_ALARMS = 0.05  # the chance that rows picked at random get any condition
LEAST_CORRELATION = 0.25  # with the rows: on many rows, a rule can beat chance and still say little
LEAST_GAIN = 0.05  # in correlation with the rows, for a rule to take a second condition


@dataclass(frozen=True)
class Condition:
    """A column is above `threshold`, or among `levels`, or with neither is missing; or, `negated`, not so."""

    column: int
    negated: bool
    threshold: float | None = None
    levels: tuple[int, ...] = ()

    def holds(self, X: Floats) -> Bools:
        x = X[:, self.column]
        if self.threshold is None and not self.levels:
            return np.isnan(x) != self.negated
        found = np.isin(x, self.levels) if self.threshold is None else x > self.threshold
        return (found != self.negated) & ~np.isnan(x)


def telling_conditions(X: Floats, categorical: Bools, chosen: Bools) -> list[Condition]:
    """Each column's best condition for the `chosen` rows, best first, without those that chance explains."""
    from scipy.stats import hypergeom

    found, tried = [], 0
    for j in range(X.shape[1]):
        conditions, met, met_by_chosen = _candidates(j, X[:, j], categorical[j], chosen)
        scores = _correlation(met, met_by_chosen, chosen)
        tried += int(np.count_nonzero(scores))
        best = int(np.argmax(scores))
        found.append((scores[best], met[best], met_by_chosen[best], conditions[best]))
    if not tried:
        return []
    found.sort(key=lambda entry: -entry[0])
    _, mets, hits, best_conditions = zip(*found, strict=True)
    chances = hypergeom.sf(np.subtract(hits, 1), len(chosen), chosen.sum(), mets)
    return [
        each for each, chance in zip(best_conditions, chances, strict=True) if chance * tried < FALSE_ALARMS
    ]


def rule(X: Floats, categorical: Bools, chosen: Bools) -> list[Condition]:
    """Up to two conditions that together pick out the `chosen` rows."""
    first = telling_conditions(X, categorical, chosen)[:1]
    if not first:
        return []

    def fit(met: Bools) -> float:
        return float(_correlation(met.sum(dtype=float), (met & chosen).sum(dtype=float), chosen))

    met = first[0].holds(X)
    for second in telling_conditions(X[met], categorical, chosen[met])[:1]:
        if fit(met & second.holds(X)) > max(fit(met) + LEAST_GAIN, LEAST_CORRELATION):
            return [*first, second]
    return first if fit(met) > LEAST_CORRELATION else []


def _correlation(met: Floats, met_by_chosen: Floats, chosen: Bools) -> Floats:
    n, k = len(chosen), float(chosen.sum())
    spread = np.sqrt(k * (n - k) * met * (n - met))
    return (n * met_by_chosen - k * met) / np.where(spread > 0, spread, np.inf)


def _candidates(
    j: int, x: Floats, categorical: bool, chosen: Bools
) -> tuple[list[Condition], Floats, Floats]:
    """Conditions on one column; how many rows meet each, and how many chosen rows."""
    missing = np.isnan(x)
    values, codes = np.unique(x[~missing], return_inverse=True)
    counts = np.array([np.bincount(codes), np.bincount(codes, chosen[~missing])], dtype=float).T
    present = counts.sum(axis=0)
    conditions = [Condition(j, False), Condition(j, True)]
    tallies = [np.array([len(x), chosen.sum()]) - present, present]
    if categorical:
        excess = counts[:, 1] - counts[:, 0] * chosen.mean()
        for negated, order in ((False, np.argsort(-excess)), (True, np.argsort(excess))):
            for size in range(1, min(MOST_LEVELS, len(values) // 2) + 1):
                tally = counts[order[:size]].sum(axis=0)
                conditions.append(Condition(j, negated, levels=tuple(sorted(map(int, values[order[:size]])))))
                tallies.append(present - tally if negated else tally)
    elif len(values) > 1:
        below = np.cumsum(counts, axis=0)
        # The best cut of all is tried beside the quantiles, which stand for how many ways chance has to win.
        best = np.argmax(np.abs(_correlation(below[:-1, 0], below[:-1, 1], chosen[~missing])))
        quantiles = np.searchsorted(below[:, 0], np.arange(1, CUTS + 1) / (CUTS + 1) * present[0])
        for cut in np.union1d(quantiles.clip(max=len(values) - 2), best):
            threshold = _roundest(values[cut], values[cut + 1])
            conditions += [Condition(j, True, threshold), Condition(j, False, threshold)]
            tallies += [below[cut], present - below[cut]]
    met, met_by_chosen = np.transpose(tallies)
    return conditions, met, met_by_chosen


def _roundest(low: float, high: float) -> float:
    """A number with few digits that is at least `low` and below `high`."""
    for digits in range(1, 16):
        for near in (low / 2 + high / 2, low):
            if low <= (rounded := float(f"{near:.{digits}g}")) < high:
                return rounded
    return float(low)
