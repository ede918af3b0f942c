"""How often a 95% interval holds the truth over fresh samples, and how often a test rejects it."""

import warnings
from collections import defaultdict
from dataclasses import replace

import numpy as np

from pdwidget.common.methods import METHODS
from pdwidget.data.grid import given_grid
from pdwidget.data.shifts import StepEnds
from pdwidget.explainer import over_time
from pdwidget.explainer.estimates import Estimand
from pdwidget.explainer.queries import resolved
from pdwidget.explainer.settings import Settings
from pdwidget.explainer.uncertainty import band_kind, draws_of, why_not_simultaneous
from pdwidget.inference.contrasts import contrast
from pdwidget.inference.intervals import interval, zero_p_values
from tests.benchmarks.coverage_cases import NOISE, RUNS
from tests.benchmarks.timing import header, row, verdict

SEED = 2
POINTS, VALUES, TIMES = np.linspace(0.05, 0.95, 10), [0.25, 0.75], np.linspace(0, np.sqrt(3), 101) ** 2
LIMIT_SAMPLES = LIMIT_SIZE = 20  # which leave 5% of one sample's error in the truth, and 5% of its bias
INTERVALS = ["Curve", "Difference", "Ratio", "Odds ratio", "Slope", "Between groups"]
BANDS = {"Curve": "Whole curve", "Difference": "Whole difference", "Ratio": "Whole ratio"}
TESTS = ["Contrast rejected", "Flat rejected"]


def means(case, state, kind, refits):
    """
    The draws of each feature's curves, and of the ends of its slope's step. The series are the groups
    of `by`. Over time they are two values of the feature, at the times that its band has. Also those times.
    """
    settings = Settings(**case.settings)
    query, _ = resolved(state, settings)
    features = [state.feature(name) for name in case.features]
    grids = [given_grid(own, VALUES if case.over_time else POINTS) for own in features]
    if case.over_time:
        times = over_time._times(state, settings.time)
        causes = query.outputs if query.quantity == "incidence" else None
        times = times[over_time._banded(state, times, causes)] if kind else TIMES
        query = replace(query, times=tuple(times.tolist()))
    elif settings.method == "pd":
        grids += [
            StepEnds.of(own, 0.25 if case.jumps or state.route == "trees" else 2**-11) for own in features
        ]
    cut = settings.cut if METHODS[settings.method].twins else None
    estimands = [
        Estimand(state.models[0], query, settings.method, cut, own) for own in state.groups(settings.by)
    ]
    found = draws_of(state, estimands, grids, kind, refits, of_population=len(estimands) > 1)
    return [own.transposed() for own in found] if case.over_time else found, query.times


def compared(case, draws, place):
    """By column of the report. Each contrast is with the first point, or over time with the first value."""
    if case.over_time:
        later, first = draws.take([1]), draws.take([0])
    else:
        later, first = draws.take(points=slice(1, None)), draws.take(points=[0])
    if place >= len(case.features):
        return {"Slope": contrast(later, first)}
    found = {"Curve": draws, "Difference": (difference := contrast(later, first))}
    if draws.link or draws.bounds[0] == 0:
        found["Ratio"] = contrast(later, first, "ratio")
    if draws.bounds == (0, 1) and not case.over_time:
        found["Odds ratio"] = contrast(later, first, "odds_ratio")
    if "by" in case.settings:
        found["Between groups"] = contrast(difference.take([1]), difference.take([0]))
    return found


def estimates(case, rng, times_the_rows):
    with case.explainer(rng, times_the_rows).state.in_use() as state:
        return means(case, state, None, 0)[0]


def true_values(case, seed, judged):
    """For each grid and column. Without a limit, it is the average of the very samples that are judged."""
    if case.has_limit or case.over_time:
        count, size = (LIMIT_SAMPLES, LIMIT_SIZE) if case.has_limit else (len(judged), 1)
        judged = [estimates(case, np.random.default_rng([seed, 1, own]), size) for own in range(count)]
    truths = []
    for place, like in enumerate(judged[0]):
        average = np.nanmean([own[place].values[:1] for own in judged], axis=0)
        found = compared(case, replace(like, values=average), place)
        truths.append({name: interval(own, 0.95).estimate for name, own in found.items()})
    return truths


def judgements(case, draws, place, truths, offers_simultaneous):
    """Of one grid: the columns' names, each with a share of points or of whole curves."""

    def held(own, truth, **options):
        band = interval(own, 0.95, **options)
        return np.where(np.isnan(band.lower + truth), np.nan, (band.lower <= truth) & (truth <= band.upper))

    for name, own in (found := compared(case, draws, place)).items():
        yield name, np.nanmean(held(own, truths[name]))
        if offers_simultaneous and name in BANDS:
            yield BANDS[name], (held(own, truths[name], simultaneous=True) != 0).all(axis=1).mean()
    if case.features[place : place + 1] == (NOISE,):
        quartiles = contrast(draws.take(points=[7]), draws.take(points=[2]))
        yield TESTS[0], np.mean(interval(quartiles, 0.95).p_value < 0.05)
        if offers_simultaneous:
            yield TESTS[1], np.mean(zero_p_values(found["Difference"]) < 0.05)


def coverage(case, kind, samples, counts, seed=SEED):
    """For each number of refits, and by column: each sample's share, averaged over the features."""
    judged, times = [], []
    for number in range(samples):
        with case.explainer(np.random.default_rng([seed, 0, number])).state.in_use() as state:
            settings = Settings(**case.settings, bands=kind)
            draws, own_times = means(case, state, band_kind(state, settings), max(counts))
            offers_simultaneous = not why_not_simultaneous(state, settings)
        judged.append(draws)
        times.append(own_times)
    truths = true_values(case, seed, judged)
    for count in counts:
        shares = defaultdict(lambda: [[] for _ in judged])
        for number, by_grid in enumerate(judged):
            for place, (draws, true) in enumerate(zip(by_grid, truths, strict=True)):
                first = replace(draws, values=draws.values[: 1 + count]) if count else draws
                wanted = at_times(true, times[number]) if case.over_time else true
                for name, share in judgements(case, first, place, wanted, offers_simultaneous):
                    shares[name][number].append(share)
        yield count, {name: np.nanmean(own, axis=1) for name, own in shares.items()}


def at_times(truths, times):
    return {
        name: np.array([np.interp(times, TIMES[1:], series[1:]) for series in own])
        for name, own in truths.items()
    }


def report(case, kind, samples, counts, seed=SEED):
    """± is the simulation's standard error. A test may reject less often than its level allows."""
    for count, found in coverage(case, kind, samples, counts, seed):
        cells, holds = dict.fromkeys([*INTERVALS, *BANDS.values(), *TESTS], ""), True
        for name, shares in found.items():
            share, error = round(100 * np.nanmean(shares), 1), 100 * np.nanstd(shares) / np.sqrt(samples)
            cells[name] = f"{share} ± {error:.1f}"
            holds &= share <= 7 if name in TESTS else 93 <= share <= 97
        row(case.name, f"{kind} {count or ''}".strip(), samples, *cells.values(), verdict("93-97%", holds))


def main():
    warnings.simplefilter("ignore")
    header("Case", "Band", "Samples", *INTERVALS, *BANDS.values(), *TESTS, "Target")
    for run in RUNS:
        report(*run)
