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


def duration(seconds):
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


def header(*titles):
    row(*titles)
    row(*["---"] * len(titles))


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def verdict(target, holds):
    return target if holds else f"{target}, MISSED"
