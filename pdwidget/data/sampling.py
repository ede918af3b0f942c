"""Seeded samples of rows."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.cache import cached
from pdwidget.data.groups import Group
from pdwidget.data.rows import Rows

LEAST_GROUP_SHARE = 0.1


def generator(seed: int, purpose: str, number: int = 0) -> np.random.Generator:
    """A stream of its own for each purpose, so that no result depends on what was asked before it."""
    return np.random.default_rng([seed, zlib.crc32(purpose.encode()), number])


def sample(rows: Rows, count: int, seed: int, purpose: str, *, by_weight: bool = True) -> Rows:
    """
    At most `count` rows, with weights that make their mean stand for all. A larger count keeps the rows of
    a smaller one. Without `by_weight`, each row that has any weight is as likely as any other.
    """

    def draw() -> Rows:
        rng = generator(seed, purpose)
        order = rng.permutation(len(rows))
        if not by_weight and rows.weights is not None:
            return rows[np.sort(order[rows.weights[order] > 0][:count])]
        return _taken(rows, [_by_priority(order, rows.weights, count, rng)])

    if count >= len(rows) and (rows.weights is None or rows.weights.all()):
        return rows
    return cached((rows, count, seed, purpose, by_weight), draw)


def topped_up(rows: Rows, drawn: Rows, groups: Sequence[Group], seed: int, purpose: str) -> Rows:
    """The sample `drawn` of `rows`, with more rows of each group that has too few for a mean of its own."""
    least = math.ceil(LEAST_GROUP_SHARE * len(drawn))
    counts = [len(group.among(drawn)) for group in groups]
    if len(drawn) == len(rows) or min(counts) >= least:
        return drawn
    rng = generator(seed, purpose)
    order = rng.permutation(len(rows))
    parts = [
        _by_priority(order[group.holds(rows.positions[order])], rows.weights, max(count, least), rng)
        for group, count in zip(groups, counts, strict=True)
    ]
    return _taken(rows, parts).detached()


def _by_priority(
    order: Ints, weights: Floats | None, count: int, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """
    Priority sampling (Duffield, Lund and Thorup 2007) of rows in a random order. A row that holds much of
    the weight is always drawn, and keeps its weight. The others share the weight of those left out.
    """
    if weights is None:
        return order[:count], np.ones(min(count, len(order)))
    order = order[weights[order] > 0]
    priorities = weights[order] / np.sort(1 - rng.random(len(order)))
    best = np.argsort(-priorities, kind="stable")
    threshold = priorities[best[count]] if count < len(order) else 0
    drawn = order[best[:count]]
    return drawn, np.maximum(weights[drawn], threshold)


def _taken(rows: Rows, parts: Sequence[tuple[Ints, Floats]]) -> Rows:
    places, weights = (np.concatenate(own) for own in zip(*parts, strict=True))
    order = np.argsort(places)
    return replace(rows[places[order]], weights=None if rows.weights is None else weights[order])
