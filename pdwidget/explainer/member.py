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
from pdwidget.models.precedent import Precedent
from pdwidget.models.predictor import Predictor
from pdwidget.models.query import Outputs
from pdwidget.models.refit_function import RefitFunction
from pdwidget.models.routes.choice import choose_route
from pdwidget.models.trial import Trial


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
    def trial(self) -> Trial:
        return Trial.run(self.model, self.table, self.rows, self.outcome, self.n_jobs)

    @property
    def outputs(self) -> Outputs:
        return self.trial.nature.outputs

    @lazy
    def doubt(self) -> str | None:
        """Why y may not be what the model was fitted on. `refit=` may take any y."""
        return None if self.outcome is None or self.refit else doubt_about(self.outcome, self.trial)

    @lazy
    def fit(self) -> Fit:
        route = choose_route(self.model, self.trial)
        return Fit(Predictor(route, self.outputs, self.trial.feed.positions, self.n_jobs))

    @lazy
    def recipe(self) -> Recipe:
        precedent = None if self.refit else Precedent.of(self.trial, self.fit.predictor.route)
        function = RefitFunction(self.refit) if self.refit else None
        return Recipe(self.model, self.trial.feed, self.outputs, function, precedent)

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
