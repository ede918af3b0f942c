"""Timing and printing, for every benchmark."""

from statistics import median
from time import perf_counter


def timed(call, *, most=9, budget=2.0):
    """The median seconds of up to `most` calls, as many as fit in the budget, and the last result."""
    seconds = []
    while len(seconds) < most and sum(seconds) < budget:
        start = perf_counter()
        result = call()
        seconds.append(perf_counter() - start)
    return median(seconds), result


def side_by_side(*calls, rounds=3):
    """The median seconds of each call. They take turns, so a slow spell of the machine slows them all."""
    seconds = [[timed(call, most=1)[0] for call in calls] for _ in range(rounds)]
    return [median(own) for own in zip(*seconds, strict=True)]


def duration(seconds):
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def header(*titles):
    row(*titles)
    row(*["---"] * len(titles))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def verdict(target, holds):
    return target if holds else f"{target}, MISSED"
