"""What an explainer is given besides the model, X and y."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pdwidget.common.errors import check_count
from pdwidget.explainer.settings import Keywords


@dataclass(frozen=True, eq=False)
class Options(Keywords):
    """
    categorical
        Numeric columns to treat as levels.
    sample_weight
        Row weights, used in every mean and refit.
    sample
        How many rows are averaged over, drawn once with the seed. `None` is all.
    refit
        `(X, y) -> model`, for a model that `clone().fit()` cannot refit. If it has a `sample_weight`
        parameter, it gets the weights. For a dict of models, a dict by the same names.
    labels
        `{column: axis title}`. The response's name is a key too, and so is "time_unit", for a horizon.
    random_state, n_jobs
        The same seed gives the same result for any `n_jobs`. `None` uses every core.
    """

    categorical: Hashable | Sequence[Hashable] | None = None
    sample_weight: Any = None
    sample: int | None = 5000
    refit: Callable[..., Any] | Mapping[Any, Callable[..., Any]] | None = None
    labels: Mapping[Hashable, str] | None = None
    random_state: int | None = 0
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        if self.sample is not None:
            check_count("sample", self.sample, 1)
        if self.random_state is not None:
            check_count("random_state", self.random_state, 0)
        if self.n_jobs is not None:
            check_count("n_jobs", self.n_jobs, -1024, 1024)
            if self.n_jobs == 0:
                raise ValueError("n_jobs must not be 0. Use 1 for one core, or None for all.")
        if not isinstance(self.labels, Mapping | None):
            raise TypeError(f"labels must be {{column: title}}, not a {type(self.labels).__name__}.")
        functions = self.refit.values() if isinstance(self.refit, Mapping) else [self.refit]
        if self.refit is not None and not all(map(callable, functions)):
            raise TypeError(f"refit must be a function (X, y) -> model, not {self.refit!r}.")
