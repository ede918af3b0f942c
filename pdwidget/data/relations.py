"""
Finds the columns that are an exact function of one or two others.

A few rows give each column a signature, and one product of matrices compares them all. Only the candidates
that it leaves are tried on every row.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice

import numpy as np

from pdwidget.common.arrays import Bools, Floats, Ints
from pdwidget.data.cells import Cells, floats_of
from pdwidget.data.derived import DerivedColumn, matches
from pdwidget.data.rows import spans

MOST_COMPARED = 5_000  # a wider table is searched in blocks of this many columns
SCREENED_ROWS = 1_000
SIGNATURE_ROWS = 24
MOST_CANDIDATES = 8  # per column
# A relation needs this many rows that do not hold the commonest value, or it may be chance.
LEAST_ROWS = 12
DOUBLE_PRECISION, SINGLE_PRECISION = 1e-11, 1e-6
_BUCKETS = 1 << 22

Transform = Callable[[Floats], Floats]

# The derived column is a polynomial of this degree in a transform of the other, or its inverse.
_FORMS: list[tuple[Transform, Transform, int]] = [
    (np.positive, np.positive, 1),
    (np.square, np.sqrt, 1),
    (np.sqrt, np.square, 1),
    (np.log, np.exp, 1),
    (np.log1p, np.expm1, 1),
    (np.cbrt, lambda x: x**3, 1),
    (lambda x: x**3, np.cbrt, 1),
    (np.reciprocal, np.reciprocal, 1),
    (np.positive, np.positive, 2),
    (np.positive, np.positive, 3),
]


def found_columns(
    columns: Mapping[int, Cells], declared: Sequence[DerivedColumn] = ()
) -> list[DerivedColumn]:
    """Those declared, and those found among numeric columns by position. None depends on itself."""
    found = {column.position: column for column in declared}

    def leads_to(position: int, target: int) -> bool:
        inputs = found[position].inputs if position in found else ()
        return position == target or any(leads_to(own, target) for own in inputs)

    positions = list(columns)
    for start in range(0, len(positions), MOST_COMPARED):
        block = positions[start : start + MOST_COMPARED]
        with np.errstate(all="ignore"):
            for position, inputs, function in _relations([columns[at] for at in block], block, found):
                if position not in found and not any(leads_to(own, position) for own in inputs):
                    found[position] = DerivedColumn(position, inputs, function, columns[position].dtype)
    return list(found.values())


def _relations(
    columns: Sequence[Cells], positions: Sequence[int], found: Mapping[int, DerivedColumn]
) -> Iterator[tuple[int, tuple[int, ...], Callable[..., Floats]]]:
    rng, count = np.random.default_rng(0), len(columns[0])
    rows = rng.choice(count, min(count, SCREENED_ROWS), replace=False)
    screened = np.array([floats_of(cells[rows]) for cells in columns])
    known = np.isfinite(screened)
    is_flag = ((screened == 0) | (screened == 1) | ~known).all(axis=1)
    single = (screened.astype(np.float32) == screened).all(axis=1, where=known)
    tolerances = np.where(single & (screened % 1 > 0).any(axis=1), SINGLE_PRECISION, DOUBLE_PRECISION)
    screened = screened[:, np.argsort(-known.sum(axis=0), kind="stable")]

    def holds(function: Callable[..., Floats], target: int, *inputs: int) -> bool:
        tolerance = tolerances[[target, *inputs]].max()
        for table in (screened, columns):
            expected = floats_of(table[target])
            if not matches(function(*(table[at] for at in inputs)), expected, tolerance).all():
                return False
        seen = expected[np.isfinite(expected)]
        return len(seen) - np.unique(seen, return_counts=True)[1].max(initial=0) >= LEAST_ROWS

    varied = np.flatnonzero(~is_flag)
    for x, z in varied[_pairs(screened[varied], tolerances[varied], rng)].tolist():
        if positions[max(x, z)] in found or not _could_follow(screened[x], screened[z]):
            continue
        # The later column is the derived one, unless it is no function of the earlier, as a signed root is.
        for function, target, source in _unary_forms(screened[x], screened[z], x, z):
            if holds(function, target, source):
                distinct, places = np.unique(floats_of(columns[source]), return_index=True)
                exact = partial(_as_observed, function, distinct, floats_of(columns[target])[places])
                yield positions[target], (positions[source],), exact
                break

    for a, b, product in _triples(screened, tolerances, rng):
        last, first = max(a, b), min(a, b)
        # A flag is a factor, and a ratio has no value where its divisor is 0.
        ways = [(_ratio, last, product, first)] if last > product and not is_flag[last] else []
        for function, target, *inputs in [*ways, (_product, product, first, last)]:
            if positions[target] not in found and holds(function, target, *inputs):
                yield positions[target], tuple(positions[at] for at in inputs), function
                break


def _product(a: Cells, b: Cells) -> Floats:
    return floats_of(a) * floats_of(b)


def _ratio(a: Cells, b: Cells) -> Floats:
    return floats_of(a) / floats_of(b)


def _pairs(screened: Floats, tolerances: Floats, rng: np.random.Generator) -> Ints:
    """Rows (x, z), where z is orthogonal to a vector that is orthogonal to every form of x."""
    if len(screened) < 2 or screened.shape[1] < LEAST_ROWS:
        return np.empty((0, 2), dtype=int)
    # Sums over sets of rows keep every linear relation, and reach the few rows of a sparse column.
    rows = min(screened.shape[1], max(SIGNATURE_ROWS, 200_000 // len(screened)))
    x, mixing = screened[:, :rows], rng.normal(size=(rows, SIGNATURE_ROWS))
    forms = [x * 0 + 1, *(transform(x) for transform, _, degree in _FORMS if degree == 1)]
    bases = np.stack([_unit(np.where(np.isfinite(own), own, 0) @ mixing) for own in forms], axis=2)
    normals, signatures = np.linalg.qr(bases, "complete")[0][:, :, -2:], bases[:, :, 1]
    pairs = []
    for some in spans(len(x), 256):
        near = np.abs(normals[some, :, 0] @ signatures.T) < 10 * tolerances.max()
        first, second = np.nonzero(near)
        first += some.start
        rest = np.abs(np.einsum("prk,pr->pk", normals[first], signatures[second])).max(axis=1)
        keep = (rest < 10 * np.maximum(tolerances[first], tolerances[second])) & (first != second)
        keep &= signatures[second].any(axis=1)
        pairs.append(np.column_stack([first, second])[keep])
    found = np.concatenate(pairs)
    found = found[np.lexsort((found[:, 0], found.min(axis=1), found.max(axis=1)))]
    return found[_among_first(found.max(axis=1))]


def _unit(vectors: Floats) -> Floats:
    sizes = np.abs(vectors).max(axis=1, keepdims=True)
    return np.nan_to_num(vectors / sizes, nan=0, posinf=0, neginf=0)


def _among_first(ascending: Ints) -> Bools:
    """So that many columns that agree on the signature's rows cannot make the search quadratic."""
    return np.arange(len(ascending)) - np.searchsorted(ascending, ascending) < MOST_CANDIDATES


def _could_follow(x: Floats, z: Floats) -> bool:
    """Sparse columns agree on few rows by chance, but then z is seldom constant where x is 0."""
    where_zero = z[x == 0]
    return not (where_zero < where_zero[:1]).any() and not (where_zero > where_zero[:1]).any()


def _unary_forms(
    x_values: Floats, z_values: Floats, x: int, z: int
) -> Iterator[tuple[Callable[..., Floats], int, int]]:
    """Functions to try, each with its target and its source."""
    for transform, inverse, degree in _FORMS:
        given = transform(x_values)
        known = np.isfinite(given) & np.isfinite(z_values)
        given, wanted = given[known], z_values[known]
        if len(np.unique(given)) < degree + 2 or not np.ptp(wanted):
            continue
        weights = 1 / (np.abs(wanted) + np.median(np.abs(wanted[wanted != 0])))
        centre = float(np.median(given))
        terms = np.polynomial.polynomial.polyfit(given - centre, wanted, degree, full=True, w=weights)[0]
        if z < x and degree == 1:
            yield partial(_inverted, inverse, centre, terms), x, z
        yield partial(_polynomial, transform, centre, terms), z, x


def _polynomial(transform: Transform, centre: float, terms: Floats, cells: Cells) -> Floats:
    given = transform(floats_of(cells))
    values = np.polynomial.polynomial.polyval(given - centre, terms)
    return np.where(np.isinf(given), given * terms[-1], values)


def _inverted(inverse: Transform, centre: float, terms: Floats, cells: Cells) -> Floats:
    return inverse(centre + (floats_of(cells) - terms[0]) / terms[1])


def _as_observed(function: Callable[..., Floats], x: Floats, z: Floats, cells: Cells) -> Floats:
    """A tree splits at observed values, so there a fitted function must not be off by even a rounding."""
    places = np.searchsorted(x, floats_of(cells)).clip(max=len(x) - 1)
    return np.where(x[places] == floats_of(cells), z[places], function(cells))


def _triples(screened: Floats, tolerances: Floats, rng: np.random.Generator) -> Iterator[tuple[int, ...]]:
    """(a, b, c), where random weighted sums over the rows are the same for a times b as for c."""
    complete = np.isfinite(screened).sum(axis=0) == np.isfinite(screened[:, 0]).sum()
    rows = min(max(SIGNATURE_ROWS, int(complete.sum())), max(4 * SIGNATURE_ROWS, 2**28 // len(screened) ** 2))
    sizes = np.nan_to_num(np.abs(screened[:, :rows]), nan=0, posinf=0)
    weights = np.exp(rng.normal(size=(2, sizes.shape[1])))
    sums, tolerance = weights @ sizes.T, 3 * tolerances.max()
    targets = np.flatnonzero(np.count_nonzero(sizes, axis=1) > 2)
    targets = targets[np.argsort(sums[0, targets])]
    keys, is_near = sums[0, targets], np.zeros(_BUCKETS, dtype=bool)
    is_near[_bucket(keys * (1 - tolerance))] = is_near[_bucket(keys * (1 + tolerance))] = True
    found: list[tuple[int, ...]] = []
    for some in spans(len(sizes), 256):
        products = (sizes[some] * weights[0]) @ sizes[some.start :].T
        a, b = np.nonzero(is_near[_bucket(products)])
        low, high = (np.searchsorted(keys, products[a, b] * (1 + side * tolerance)) for side in (-1, 1))
        a, b = a + some.start, b + some.start
        for step in range(MOST_CANDIDATES):
            left = (low + step < high) & (a < b)
            a, b, low, high = a[left], b[left], low[left], high[left]
            c = targets[low + step]
            again = np.einsum("pr,pr,r->p", sizes[a], sizes[b], weights[1])
            same = np.isclose(again, sums[1, c], tolerance, 0)
            # A product that is one of its factors, as of nested flags, tells nothing.
            same &= (sums[1, c] != sums[1, a]) & (sums[1, c] != sums[1, b])
            found += zip(a[same].tolist(), b[same].tolist(), c[same].tolist(), strict=True)
    return islice(sorted(found, key=lambda own: sorted(own)[::-1]), MOST_CANDIDATES * len(sizes))


def _bucket(values: Floats) -> Ints:
    """The low bits of a float's exponent and the high ones of its mantissa: each spans about 1e-5 of it."""
    return (values.view(np.int64) >> 36) & (_BUCKETS - 1)
