"""Hands a model its rows as it was fitted on them: the same columns, order, types and kind of table."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from pdwidget.common.errors import listing, not_among
from pdwidget.data.forms import ArrayForm, Form
from pdwidget.data.table import Table, repeated_names


@dataclass(frozen=True, eq=False)
class Feed:
    """From rows of the table to the input of the step after `steps`."""

    positions: list[int]
    form: Form
    types: Mapping[int, Any] = field(default_factory=dict)  # casts, by place among `positions`
    steps: tuple[Any, ...] = ()

    def raw(self, frame: pd.DataFrame) -> Any:
        if self.positions != list(range(frame.shape[1])):
            frame = frame.iloc[:, self.positions]
        if self.types:
            frame = frame.astype({frame.columns[place]: dtype for place, dtype in self.types.items()})
            # To pandas, unordered levels in another order are the same type, so `astype` leaves them.
            for place, dtype in self.types.items():
                if getattr(dtype, "categories", None) is not None:
                    frame.isetitem(place, frame.iloc[:, place].cat.set_categories(dtype.categories))
        return self.form.restore(frame)

    def __call__(self, frame: pd.DataFrame) -> Any:
        return through(self.steps, self.raw(frame))


def through(steps: Sequence[Any], rows: Any) -> Any:
    for step in steps:
        rows = step.transform(rows)
    return rows


def model_positions(
    table: Table, names: Sequence[Hashable] | None, count: int | None, spelling: Callable[[Hashable], str]
) -> list[int]:
    """Where the model's columns are in the table: by name if it has names, and else all of them, in order."""
    if names is None or not table.form.named:
        count = len(names) if names is not None else count
        if count is not None and count != len(table.names):
            raise ValueError(
                f"X has {len(table.names)} columns, but the model was fitted on {count}, and there are no "
                "names to match them by. Pass exactly the model's columns, in its order."
            )
        if repeated := table.frame.columns[table.frame.columns.duplicated()].tolist():
            raise repeated_names(repeated)
        return list(range(len(table.names)))
    places: dict[str, list[int]] = {}
    for position, name in enumerate(table.names):
        places.setdefault(spelling(name), []).append(position)
    if absent := [name for name in names if name not in places]:
        raise ValueError(
            f"X lacks columns that the model was fitted on: {listing(absent)}. "
            + not_among("column", absent[0], table.names)
        )
    if repeated := [name for name in names if len(places[str(name)]) > 1]:
        raise repeated_names(repeated)
    return [places[str(name)][0] for name in names]


def likely_forms(table: Table, has_names: bool, has_count: bool) -> list[Form]:
    """The kinds of table that the model may have been fitted on, the likeliest first."""
    if has_names:
        forms = [table.form, Form()] if table.form.named else [Form()]
    elif has_count and table.form.named and all(isinstance(name, str) for name in table.names):
        # scikit-learn would have kept such names, had it seen them.
        forms = [ArrayForm(), table.form, Form()]
    else:
        forms = [table.form, Form(), ArrayForm()]
    kinds = [type(form) for form in forms]
    return [form for place, form in enumerate(forms) if kinds.index(type(form)) == place]
