"""One model's refits. Each is made once, and none is used unless they reproduce the model."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from statistics import mode

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.common.parallel import on_workers
from pdwidget.common.progress import report_progress
from pdwidget.data.dataset import Dataset
from pdwidget.inference import reproduction
from pdwidget.inference.intervals import least_refits
from pdwidget.inference.learner import OVERWRITES, Learner, Refit, predictions_of_fit, refit
from pdwidget.models.model import Model
from pdwidget.models.predictor import Predictor


@dataclass(eq=False)
class Refits:
    learner: Learner
    predictor: Predictor  # of the user's own fit
    n_jobs: int | None
    # By kind of band: the refits so far, or the reasons that they failed.
    made: dict[str, list[Refit | str]] = field(default_factory=dict)
    _refusals: dict[object, str | None] = field(default_factory=dict)

    def first(self, kind: str, count: int) -> list[Refit]:
        """Those of the first `count` refits that worked. A cancelled wait loses none that was finished."""
        if self.learner.function is None:
            if "clone" not in self._refusals:
                self._refusals["clone"] = self._why_clones_differ()
            _refuse(self._refusals["clone"])
        refits = self._usable(kind, count)
        if self.learner.function is not None:
            if (kind, count) not in self._refusals:
                self._refusals[kind, count] = self._why_function_differs(refits)
            _refuse(self._refusals[kind, count])
        return refits

    def at_hand(self, kind: object) -> list[Refit]:
        """The refits of this kind that exist already, or else of the kind that has the most."""
        made = self.made.get(str(kind)) or max(self.made.values(), key=len, default=[])
        return [] if any(self._refusals.values()) else [own for own in made if isinstance(own, Refit)]

    def _usable(self, kind: str, count: int) -> list[Refit]:
        made = self.made.setdefault(kind, [])
        if len(made) < count:
            report_progress("Refits", len(made), count)
            tasks = [(kind, number) for number in range(len(made), count)]
            for own in on_workers(refit, [self.learner], tasks, self.n_jobs):
                if isinstance(own, str):
                    made.append(own)
                else:
                    predictor = replace(own.predictor, n_jobs=self.n_jobs, reference=self.predictor.reference)
                    made.append(replace(own, predictor=predictor))
                report_progress("Refits", len(made), count)
        refits = [own for own in made[:count] if isinstance(own, Refit)]
        if len(refits) < max(least_refits(count), count / 2):
            reason = mode(own for own in made if isinstance(own, str))
            _refuse(f"{count - len(refits)} of {count} refits failed ({reason}). {self._remedy}")
        return refits

    @property
    def _remedy(self) -> str:
        if self.learner.function is None:
            return "Pass refit=, a function (X, y) -> model."
        return "Check the function given as refit=."

    def _fits(self, kind: str, numbers: range) -> Iterator[Floats]:
        tasks = [(kind, number) for number in numbers]
        for found in on_workers(predictions_of_fit, [self.learner], tasks, self.n_jobs):
            if isinstance(found, str):
                raise ValueError(f"bands: fitting the model again failed ({found}). {self._remedy}")
            yield found

    def _full_fits(self) -> Iterator[Floats]:
        """Most models need only the first, so the others are not started with it."""
        report_progress("Checking refits", 0, 1)
        yield from self._fits("given", range(1))
        yield from self._fits("shuffled", range(reproduction.MOST_FITS))

    def _why_clones_differ(self) -> str | None:
        learner = self.learner

        def resampled() -> Floats | None:
            found = predictions_of_fit(learner, ("bootstrap", 0))
            return None if isinstance(found, str) else found

        if reproduction.reproduces(learner.predictions(self.predictor), self._full_fits(), resampled):
            return None
        return (
            f"{why_not_reproduced(learner.model, learner.data)} If it had an offset, pass exposure=. If it "
            "had other arguments, or its rows were resampled first (as by SMOTE), pass refit=, a function "
            "(X, y) -> model that repeats every step."
        )

    def _why_function_differs(self, refits: list[Refit]) -> str | None:
        learner, compared = self.learner, [own for own in refits if own.predictions is not None]
        at_first = np.array([own.predictions for own in compared])
        for own, before in zip(compared, at_first, strict=True):
            if not reproduction.agrees(before, learner.predictions(own.predictor)):
                return f"refit: {OVERWRITES}."
        model = learner.predictions(self.predictor)
        if len(compared) < 2 or reproduction.lies_among(model, at_first, self._full_fits()):
            return None
        return (
            f"the model's predictions lie far outside those of the refits that refit= makes from "
            f"{_named(learner.data)}. The function must repeat every step of the model's own fit, such as a "
            "transformation of y, an offset or weights."
        )


def why_not_reproduced(model: Model, data: Dataset) -> str:
    rows = (
        "train= must hold exactly the rows that it was fitted on."
        if data.is_train
        else "If X holds test rows, or other rows than it was fitted on, pass train=(X_train, y_train)."
    )
    return (
        f"fitting this {model.final.kind} again on {_named(data)} does not reproduce its predictions, so a "
        f"band would not show its error. {rows} Pass y as the model got it: in the same units, after the "
        "same transformation, with the same coding. If the fit had weights, pass them as sample_weight=."
    )


def _named(data: Dataset) -> str:
    return "the rows of train=" if data.is_train else "X and y"


def _refuse(reason: str | None) -> None:
    if reason:
        raise ValueError(f"bands: {reason}")
