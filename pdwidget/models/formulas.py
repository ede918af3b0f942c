"""Reads a fitted formula, of patsy or of formulaic, into a `Design`. Knots and levels stay as fitted."""

import ast
import re
from collections.abc import Container, Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats
from pdwidget.models.design import Design, Factor, require_known


def from_patsy(info: Any, columns: Container[Hashable]) -> Design:
    """`columns` are those of the fitted table. Any other name in the formula is a variable of the program."""
    factors: dict[Any, Factor] = {}

    def read(factor: Any, contrast: Any) -> Factor:
        key = factor, contrast and contrast.matrix.shape
        if key not in factors:
            factors[key] = _patsy_factor(info.factor_infos[factor], contrast, columns)
        return factors[key]

    subterms = [subterm for term in info.term_codings.values() for subterm in term]
    return Design([[read(own, term.contrast_matrices.get(own)) for own in term.factors] for term in subterms])


def _patsy_factor(info: Any, contrast: Any, columns: Container[Hashable]) -> Factor:
    code, state = info.factor.code, info.state
    variables = _variables(code, tuple(name for name in _names(code) if name in columns))
    if contrast is None and variables == (code,):
        return Factor(code, variables)
    known, names = state["eval_env"].namespace, {node.id for node in _nodes(state["eval_code"], ast.Name)}
    evaluate = _PatsyFactor(
        state["eval_code"],
        {name: known[name] for name in names.difference(variables) if name in known},
        {name: (type(transform), vars(transform)) for name, transform in state["transforms"].items()},
        info.categories,
        None if contrast is None else contrast.matrix,
    )
    return Factor(code, variables, info.num_columns or contrast.matrix.shape[1], evaluate, info.categories)


def _nodes(code: str, kind: type) -> list[Any]:
    return [node for node in ast.walk(ast.parse(code)) if isinstance(node, kind)]


def _names(code: str) -> list[Hashable]:
    """Those that could be columns: not a function that is called, but any name inside `Q`."""
    calls = _nodes(code, ast.Call)
    called = {id(call.func) for call in calls}
    quoted = [getattr(call.args[0], "value", None) for call in calls if getattr(call.func, "id", "") == "Q"]
    plain = [node.id for node in _nodes(code, ast.Name) if id(node) not in called]
    return list(dict.fromkeys([*plain, *quoted]))


def _variables(code: str, variables: tuple[Hashable, ...]) -> tuple[Hashable, ...]:
    if not variables:
        raise ValueError(
            f"The formula's term {code} reads no column of the fitted table, so the model cannot predict for "
            "other rows. Make it a column, and write its bare name in the formula."
        )
    return variables


@dataclass(frozen=True, eq=False)
class _PatsyFactor:
    """patsy's own objects refuse to be pickled, which would keep a model off a cluster."""

    code: str
    names: dict[str, Any]
    transforms: Mapping[str, tuple[type, dict[str, Any]]]
    levels: tuple[Any, ...] | None
    contrasts: Floats | None

    def __call__(self, frame: pd.DataFrame) -> Floats:
        from patsy import EvalEnvironment, NAAction
        from patsy.categorical import categorical_to_int

        transforms: dict[str, Any] = {name: object.__new__(own[0]) for name, own in self.transforms.items()}
        for name, transform in transforms.items():
            vars(transform).update(self.transforms[name][1])
        columns = dict(frame.items())
        values = EvalEnvironment([columns, transforms, self.names]).eval(self.code)
        if self.contrasts is None:
            return np.asarray(values, dtype=float).reshape(len(frame), -1)
        codes = np.asarray(categorical_to_int(values, self.levels, NAAction()))
        return np.where(codes[:, None] < 0, np.nan, self.contrasts[codes])


def from_formulaic(spec: Any) -> Design:
    factors: dict[Any, Factor] = {}
    terms = []
    for structure in spec.structure:
        for term in structure.scoped_terms:
            for own in term.factors:
                if own not in factors:
                    factors[own] = _formulaic_factor(spec, own.factor, own.reduced, structure.columns)
            terms.append([factors[own] for own in term.factors])
    return Design(terms)


def formulaic_variables(evaluated: Any) -> tuple[Hashable, ...]:
    """The columns that one factor reads."""
    code = evaluated.expr
    # A dot may be part of a column's name, or start a method such as x.clip.
    read = [own for own in sorted(evaluated.variables) if own.source == "data"]
    names = [str(own if own == code or f"`{own}`" in code else own.root) for own in read]
    return _variables(code, tuple(dict.fromkeys([*names, *re.findall(r"\bQ\(.(.*?).\)", code)])))


def _formulaic_factor(spec: Any, evaluated: Any, reduced: bool, columns: list[str]) -> Factor:
    factor, code, variables = evaluated.factor, evaluated.expr, formulaic_variables(evaluated)
    if contrasts := spec.factor_contrasts.get(factor):
        levels, matrix = tuple(contrasts.levels), np.asarray(contrasts.get_coding_matrix(reduced), float)
        return Factor(
            code,
            variables,
            matrix.shape[1],
            partial(_by_formulaic, _alone(spec, factor, False), matrix),
            levels,
        )
    if variables == (code,):
        return Factor(code, variables)
    own_part = re.compile(rf"(?:^|:){re.escape(code)}(\[[^\]]*\])?(?=:|$)")
    width = len({part for column in columns for part in own_part.findall(column)})
    return Factor(code, variables, width, partial(_by_formulaic, _alone(spec, factor, reduced), None))


def _alone(spec: Any, factor: Any, reduced: bool) -> Any:
    """An intercept beside it makes formulaic drop the column that it dropped in the fit."""
    from formulaic import Formula
    from formulaic.parser.types import Term

    formula = Formula(["1"] * reduced + [Term([factor])])
    return spec.update(
        formula=formula, structure=None, ensure_full_rank=reduced, na_action="drop", output="pandas"
    )


def _by_formulaic(spec: Any, contrasts: Floats | None, frame: pd.DataFrame) -> Floats:
    matrix = spec.get_model_matrix(frame).reindex(frame.index).to_numpy(float)
    if contrasts is None:
        return np.asarray(matrix[:, int(spec.ensure_full_rank) :])
    # formulaic would read such a level as the reference level.
    require_known(frame.iloc[:, 0], matrix.sum(axis=1) == 0)
    return np.asarray(matrix @ contrasts)
