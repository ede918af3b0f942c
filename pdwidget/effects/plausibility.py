"""Whether a row has a value, or a pair of values, that no real row has."""

from collections.abc import Sequence

import numpy as np

from pdwidget.common.arrays import Bools, Floats
from pdwidget.common.cache import cached
from pdwidget.data.dataset import Dataset
from pdwidget.data.feature import Feature
from pdwidget.data.rows import Rows

REACH = 0.1  # a value is near another if at most this share of the rows lies between them
FALSE_ALARMS = 0.01  # the chance that a row of unrelated features has such a pair
MOST_PAIRS = 3


def is_outside(feature: Feature, value: float, training: Dataset) -> bool:
    """Of X, and of the training rows too."""
    if np.isnan(value):
        is_new = not feature.missing_count
    else:
        is_new = not (feature.categorical or feature.extent[0] <= value <= feature.extent[1])
    if not (is_new and training.is_train):
        return is_new
    seen = np.append(training.numbers(feature), feature.extent if not feature.categorical else [])
    return not (np.isnan(seen).any() if np.isnan(value) else np.nanmin(seen) <= value <= np.nanmax(seen))


def unseen_pairs(features: Sequence[Feature], row: Floats, sample: Rows) -> list[tuple[Feature, Feature]]:
    """
    The pairs of features, most surprising first, in which no row of X is near this one in both, although
    many would be if the two were unrelated. A pair of values that are merely rare is no surprise.
    """
    ranges = [_near(feature, value, sample) for feature, value in zip(features, row, strict=True)]
    near = np.array(
        [_within(_numbers(own, sample)[0], ends) for own, ends in zip(features, ranges, strict=True)]
    )
    together = (shares := near.astype(np.float32)) @ shares.T
    expected = np.triu(np.outer(together.diagonal(), together.diagonal()) / len(sample) * (together == 0), 1)
    pairs = np.argwhere(expected > np.log(max(len(features) * (len(features) - 1) / 2, 1) / FALSE_ALARMS))
    found = []
    for a, b in sorted(pairs.tolist(), key=lambda pair: -expected[*pair])[:MOST_PAIRS]:
        # The sample only nominates a pair.
        if not _within(
            features[b].numbers(np.flatnonzero(_within(features[a].numbers(), ranges[a]))), ranges[b]
        ).any():
            found.append((features[a], features[b]))
    return found


def _numbers(feature: Feature, sample: Rows) -> Floats:
    """The sample's values; then the same in order, and their mid-ranks as shares."""

    def compute() -> Floats:
        ordered = np.sort(numbers := feature.numbers(sample.positions))
        return np.array([numbers, ordered, _ranks(ordered, ordered)])

    return cached(("ranks", feature, sample), compute)


def _ranks(ordered: Floats, values: Floats) -> Floats:
    known = max(int(ordered.searchsorted(np.nan)), 1)
    return (ordered.searchsorted(values) + ordered.searchsorted(values, "right")) / 2 / known


def _near(feature: Feature, value: float, sample: Rows) -> tuple[float, float]:
    """The least and greatest values that count as near."""
    if feature.categorical or np.isnan(value):
        return value, value
    _, ordered, ranks = _numbers(feature, sample)
    middle = np.clip(_ranks(ordered, np.array([value]))[0], REACH, 1 - REACH)
    near = np.append(ordered[(np.abs(ranks - middle) <= REACH) & ~np.isnan(ordered)], value)
    return near.min(), near.max()


def _within(numbers: Floats, ends: tuple[float, float]) -> Bools:
    return np.isnan(numbers) if np.isnan(ends[0]) else (numbers >= ends[0]) & (numbers <= ends[1])
