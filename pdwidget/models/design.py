"""The design matrix of a regression: each column is a product of factors, and each factor reads variables."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Bools, Floats, Ints
from pdwidget.common.errors import listing
from pdwidget.common.lazy import lazy


@dataclass(frozen=True, eq=False)
class Factor:
    """Such as a spline of age, or the contrasts of a treatment. It is NaN where a value is missing."""

    code: str
    variables: tuple[Hashable, ...]
    width: int = 1
    evaluate: Callable[[pd.DataFrame], Floats] | None = None  # none for a number as it stands
    levels: tuple[Any, ...] | None = None

    def __call__(self, frame: pd.DataFrame) -> Floats:
        assert self.evaluate is not None
        own = frame[list(self.variables)]
        if self.levels is None or len(self.variables) > 1:
            return self.evaluate(own)
        # Formula libraries look levels up one row at a time.
        codes = pd.factorize(own.iloc[:, 0], use_na_sentinel=False)[0]
        first = np.unique(codes, return_index=True)[1]
        return self.evaluate(own.iloc[first].reset_index(drop=True))[codes]

    def require_rowwise(self, frame: pd.DataFrame, values: Floats) -> None:
        """Its `values` for the rows with the least and the most must be the same when each is alone."""
        for row in {values[:, -1].argmin(), values[:, -1].argmax()}:
            try:
                alike = np.allclose(self(frame.iloc[[row]].reset_index(drop=True)), values[row], 1e-6, 0)
            except Exception:  # noqa: BLE001 - such as pd.qcut, which needs several rows
                alike = False
            if not alike:
                raise ValueError(
                    f"The formula's term {self.code} depends on the other rows that it gets, so the model's "
                    "predictions for changed rows would be wrong. Use center(x) or scale(x), which keep the "
                    "fitted values, write the numbers into the formula, or make the term a column."
                )


def level_numbers(name: Hashable, levels: Sequence[Any]) -> Factor:
    """Each row's place among `levels`, such as its stratum."""
    return Factor(str(name), (name,), 1, partial(_level_numbers, list(levels)), tuple(levels))


def _level_numbers(levels: list[Any], frame: pd.DataFrame) -> Floats:
    column = frame.iloc[:, 0]
    require_known(column, column.notna() & ~column.isin(levels))
    return np.array([[np.nan if pd.isna(value) else levels.index(value)] for value in column], float)


def require_known(column: pd.Series, is_unknown: Any) -> None:
    if is_unknown.any():
        levels = listing(column[is_unknown].tolist())
        raise ValueError(f"{column.name!r} holds {levels}, which the model was not fitted on.")


@dataclass(frozen=True, eq=False)
class Design:
    """`terms` holds the factors that each term multiplies. The intercept has none."""

    terms: Sequence[Sequence[Factor]]

    @classmethod
    def plain(cls, names: Iterable[Hashable], constants: Iterable[Hashable] = ()) -> "Design":
        return cls([[] if name in constants else [Factor(str(name), (name,))] for name in names])

    def __add__(self, other: "Design") -> "Design":
        return Design([*self.terms, *other.terms])

    @lazy
    def factors(self) -> list[Factor]:
        return list(dict.fromkeys(factor for term in self.terms for factor in term))

    @lazy
    def variables(self) -> list[Hashable]:
        return list(dict.fromkeys(name for factor in self.factors for name in factor.variables))

    @lazy
    def products(self) -> list[tuple[int, ...]]:
        """For each column, the columns of `factor_matrix` that it multiplies. The first varies fastest."""
        ends = np.cumsum([factor.width for factor in self.factors]).tolist()
        places = {own: range(end - own.width, end) for own, end in zip(self.factors, ends, strict=True)}
        return [columns for term in self.terms for columns in product(*(places[own] for own in term[::-1]))]

    @property
    def inputs(self) -> Ints | None:
        """For each column of `factor_matrix`, its place among `variables`. None if one reads several."""
        if any(len(factor.variables) > 1 for factor in self.factors):
            return None
        places = {name: place for place, name in enumerate(self.variables)}
        return np.array([places[own.variables[0]] for own in self.factors for _ in range(own.width)], np.intp)

    def named(self, X: pd.DataFrame) -> pd.DataFrame:
        """X holds `variables` in their order, under any names."""
        return X.set_axis(self.variables, axis=1).reset_index(drop=True)

    def factor_matrix(self, X: pd.DataFrame) -> Floats:
        return np.vstack([own.T for own in self._values(self.named(X))]).T

    def _values(self, frame: pd.DataFrame) -> Iterator[Floats]:
        """Of each factor. Plain numbers are converted together, as pandas is slow to hand out columns."""
        plain = [place for place, own in enumerate(self.factors) if own.evaluate is None]
        names = [self.factors[place].variables[0] for place in plain]
        table = frame if names == self.variables else frame[names]
        numbers = dict(zip(plain, table.to_numpy(float, na_value=np.nan).T, strict=True))
        for place, factor in enumerate(self.factors):
            yield numbers[place][:, None] if place in numbers else factor(frame)

    def __call__(self, X: pd.DataFrame) -> Floats:
        return multiplied(self.factor_matrix(X), self.products)

    def complete(self, X: pd.DataFrame) -> Bools:
        """The rows in which no factor is missing. It refuses a factor that is not a function of one row."""
        frame = self.named(X)
        try:
            with np.errstate(invalid="ignore"):
                values = list(self._values(frame))
        except Exception as error:
            raise ValueError(f"The model cannot read its variables from X. {error}") from error
        complete = ~np.any([np.isnan(own).any(axis=1) for own in values], axis=0)
        for factor, own in zip(self.factors, values, strict=True):
            if factor.evaluate and complete.any():
                factor.require_rowwise(frame[complete], own[complete])
        return np.asarray(complete)

    def categorical(self, X: pd.DataFrame) -> list[int]:
        """The places among `variables` of those that it takes as levels."""
        frame = self.named(X)
        return [
            self.variables.index(own.variables[0])
            for own in self.factors
            if own.levels is not None and set(frame[own.variables[0]].dropna().unique()) <= set(own.levels)
        ]


def multiplied(matrix: Floats, products: Sequence[Sequence[int]]) -> Floats:
    design = np.ones((len(matrix), len(products)), order="F")
    for place, columns in enumerate(products):
        for column in columns:
            design[:, place] *= matrix[:, column]
    return design
