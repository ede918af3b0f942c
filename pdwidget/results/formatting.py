"""Numbers as a journal prints them."""

import numpy as np

from pdwidget.common.arrays import Floats

MINUS = "\N{MINUS SIGN}"  # also keeps a spreadsheet from reading a cell as a formula
ABSENT = "\N{EN DASH}"
MOST_DECIMALS = 6
LARGEST_FIXED = 1e9
LARGEST_RATIO = 1e5


def plain(number: float) -> str:
    return f"{number:,.12g}"


def p_value(p: float) -> str:
    if np.isnan(p):
        return ABSENT
    if p < 0.001 or p > 0.99:
        return "<0.001" if p < 0.001 else ">0.99"
    if 0.0495 <= p < 0.05:  # rounded up, it would contradict its interval
        return f"{min(p, 0.0499):.4f}"
    return f"{p:.3f}" if p < 0.0995 else f"{p:.2f}"


def estimates(values: Floats, digits: int | None, least: int, *, is_ratio: bool) -> list[str]:
    """
    `values` is rows by the estimate and its limits. Unless `digits` fixes them, the rows share at `least`
    so many decimals that a typical interval shows two digits, and a narrow one gets more of its own.
    """
    estimate, lower, upper = values.T
    with np.errstate(invalid="ignore", divide="ignore"):
        sizes = np.where(np.isnan(lower), np.abs(estimate - is_ratio) / 10, (upper - lower) / 2)
        first_digits = -np.floor(np.log10(sizes))
    shared = least
    if len(known := sizes[np.isfinite(first_digits)]):
        # By custom, ratios keep two decimals until their intervals are much narrower.
        shared = max(least, 1 - int(np.floor(np.log10(np.median(known) * (3 if is_ratio else 1)))))
    own = np.where(np.isfinite(first_digits), first_digits, 0) - np.isnan(lower)
    decimals = np.maximum(shared, own).astype(int) if digits is None else np.full(len(values), digits)

    def text(number: float, places: int) -> str:
        if np.isinf(number):
            written = "∞" if number > 0 else "-∞"
        elif abs(number) >= (LARGEST_RATIO if is_ratio else LARGEST_FIXED):
            written = f"{number:.2e}"
        elif digits is None and places > MOST_DECIMALS and abs(number) < 1e-3:
            written = f"{number:.2e}" if number else "0"
        elif digits is None and is_ratio and number < 10.0**-places:
            written = f"{number:.1g}"  # a ratio must not read as zero
        else:
            written = f"{number + 0.0:,.{places}f}"
        return written.replace("-", MINUS)

    def cell(row: Floats, places: int) -> str:
        if np.isnan(row[0]):
            return ABSENT
        middle, low, high = (text(number, places) for number in row)
        return middle if np.isnan(row[1]) or row[1] == row[2] else f"{middle} ({low} to {high})"

    return [cell(row, places) for row, places in zip(values, decimals.tolist(), strict=True)]
