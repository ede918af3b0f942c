"""One of the models that an explainer compares, or its only one."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from statistics import mode
from typing import Any

from pdwidget.common.lazy import lazy
from pdwidget.common.progress import report
from pdwidget.data.outcome import Outcome
from pdwidget.data.rows import Rows
from pdwidget.data.table import Table
from pdwidget.explainer.fits import Fit, Recipe, Training, refit_many
from pdwidget.explainer.likeness import doubt_about
from pdwidget.inference.resampling import least_refits
from pdwidget.models.model import Model
from pdwidget.models.refit_function import RefitFunction
from pdwidget.models.selfcheck import SelfCheck
from pdwidget.models.spec import Spec


@dataclass(eq=False)
class Member:
    name: str | None
    model: Model
    refit: Callable[..., Any] | None
    table: Table
    rows: Rows
    outcome: Outcome | None
    n_jobs: int | None
    # By kind of band: the refits so far, or the reasons that they failed.
    refits: dict[str, list[Fit | str]] = field(default_factory=dict)

    @lazy
    def check(self) -> SelfCheck:
        return SelfCheck(self.model, self.table, self.rows, self.outcome, self.n_jobs)

    @property
    def outputs(self) -> Spec:
        return self.check.spec

    @lazy
    def doubt(self) -> str | None:
        """Why y may not be what the model was fitted on. `refit=` may take any y."""
        return None if self.outcome is None or self.refit else doubt_about(self.outcome, self.check)

    @lazy
    def fit(self) -> Fit:
        return Fit(self.check.predictor)

    @lazy
    def recipe(self) -> Recipe:
        function = RefitFunction(self.refit) if self.refit else None
        return Recipe(self.model, self.check, function)

    @property
    def why_no_refit(self) -> str | None:
        return None if self.refit else self.model.why_no_refit(weighted=self.rows.weights is not None)

    def refitted(self, training: Training, kind: str, count: int) -> list[Fit]:
        """Those of the first `count` refits that worked. Each is made once, even if the wait is cancelled."""
        done = self.refits.setdefault(kind, [])
        if len(done) < count:
            report("Refits", len(done), count)
            for refit in refit_many(training, self.recipe, kind, range(len(done), count), self.n_jobs):
                if isinstance(refit, str):
                    done.append(refit)
                else:
                    done.append(replace(refit, predictor=replace(refit.predictor, n_jobs=self.n_jobs)))
                report("Refits", len(done), count)
        fits = [fit for fit in done[:count] if isinstance(fit, Fit)]
        if len(fits) < max(least_refits(count), count / 2):
            reason = mode(reason for reason in done if isinstance(reason, str)).rstrip(".")
            remedy = (
                "Check the function given as refit=."
                if self.refit
                else "Pass refit=, a function (X, y) -> model."
            )
            raise ValueError(f"bands: {count - len(fits)} of {count} refits failed ({reason}). {remedy}")
        return fits
