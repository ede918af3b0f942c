"""What an explainer is given besides the model, X and y."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from typing import Any, Literal

from pdwidget.common.errors import check_count
from pdwidget.explainer.keywords import Keywords, count, keyword, keywords


def _check_refit(name: str, refit: Any) -> None:
    if not all(map(callable, refit.values() if isinstance(refit, Mapping) else [refit])):
        raise TypeError(f"{name} must be a function (X, y) -> model, not {refit!r}.")


def _check_train(name: str, train: Any) -> None:
    if not isinstance(train, tuple | list) or len(train) != 2 or any(part is None for part in train):
        raise TypeError(f"{name} must be a pair (X, y): the rows that the model was fitted on.")


def _check_labels(name: str, labels: Any) -> None:
    if not isinstance(labels, Mapping):
        raise TypeError(f"{name} must be {{column: title}}, not a {type(labels).__name__}.")


def _check_jobs(name: str, n_jobs: Any) -> None:
    check_count(name, n_jobs, -1024, 1024)
    if n_jobs == 0:
        raise ValueError(f"{name} must not be 0. Use 1 for one core, or None for all.")


def _check_declarations(name: str, declared: Any) -> None:
    if not (
        isinstance(declared, Mapping)
        or declared is False
        or (isinstance(declared, str) and declared == "auto")
    ):
        raise TypeError(f'{name} must be "auto", False or a dict, not {declared!r}.')


def _check_level_labels(name: str, labels: Any) -> None:
    if not (isinstance(labels, Mapping) and all(isinstance(own, Mapping) for own in labels.values())):
        raise TypeError(f"{name} must be {{column: {{level: text}}}}, not {labels!r}.")


def _check_inverse(name: str, inverse: Any) -> None:
    if not callable(inverse):
        raise TypeError(f"{name} must be a function such as np.exp, not {inverse!r}.")


@keywords
class Options(Keywords):
    categorical: Any = keyword(None, "Numeric columns to treat as levels.")
    level_labels: Mapping[Any, Mapping[Any, str]] | None = keyword(
        None, "`{column: {level: text}}`. It makes the column categorical.", _check_level_labels
    )
    one_hot: Mapping[Any, Sequence[Any]] | Literal["auto", False] = keyword(
        "auto",
        "Columns that encode one variable are varied together. `{variable: columns}` adds to those that "
        "are found, and `False` varies each column alone.",
        _check_declarations,
    )
    derived: Mapping[Any, Callable[..., Any]] | Literal["auto", False] = keyword(
        "auto",
        "Columns that are computed from others follow them. `{column: function of the rows}` adds to those "
        "that are found, and `False` varies each column alone.",
        _check_declarations,
        is_data=True,
    )
    sample_weight: Any = keyword(
        None,
        "Row weights, or the name of their column. They are used in every mean and refit.",
        is_data=True,
    )
    groups: Any = keyword(
        None,
        "Labels of rows that belong together, or the name of their column. Bands keep each group whole.",
        is_data=True,
    )
    train: tuple[Any, Any] | None = keyword(
        None,
        "`(X, y)` that the model was fitted on, if `X` holds other rows. Refits draw from these.",
        _check_train,
        is_data=True,
    )
    exposure: Any = keyword(
        None,
        "Each row's time at risk, or the name of its column, for a count model with a log link. Curves are "
        "then rates, and refits get its logarithm as their offset.",
        is_data=True,
    )
    inverse: Callable[[Any], Any] | None = keyword(
        None,
        "Takes a prediction back to the response's units, as `np.exp` does. y stays as it was fitted.",
        _check_inverse,
        is_data=True,
    )
    sample: int | None = keyword(
        5000,
        "How many rows are averaged over, drawn once with the seed. `None` is all.",
        count(1, or_none=True),
    )
    refit: Callable[..., Any] | Mapping[Any, Callable[..., Any]] | None = keyword(
        None,
        "`(X, y) -> model`, for a model that `clone().fit()` cannot refit. If it has a `sample_weight` "
        "or `groups` parameter, it gets those too. For a dict of models, a dict by the same names.",
        _check_refit,
        is_data=True,
    )
    labels: Mapping[Any, str] | None = keyword(
        None,
        '`{column: axis title}`. The name of y is a key too, and so is "time_unit", for a horizon.',
        _check_labels,
    )
    random_state: int | None = keyword(
        0, "The same seed gives the same result for any `n_jobs`.", count(0, or_none=True)
    )
    n_jobs: int | None = keyword(
        None, "Threads. `None` follows `joblib.parallel_config`, or uses every core.", _check_jobs
    )


@keywords
class ExplainerArguments(Options):
    """The signature of `Explainer`."""

    model: Any = field(kw_only=False)
    X: Any = field(kw_only=False)
    y: Any = field(default=None, kw_only=False)
