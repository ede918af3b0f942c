"""The short trial of a refit, whose model has passed the full one."""

from dataclasses import dataclass, replace

from pdwidget.models.inputs import ModelInput
from pdwidget.models.model import Model
from pdwidget.models.predictions import Nature, agree
from pdwidget.models.probes import Probes
from pdwidget.models.routes.base import ParsedRoute, Route
from pdwidget.models.routes.encoding import Encoding
from pdwidget.models.trial import Trial, answers_on, checks


@dataclass(frozen=True, eq=False)
class Precedent:
    """The model's head was right on every quantity, so a copy fitted again is checked on the first alone."""

    feed: ModelInput
    probes: Probes
    nature: Nature
    thread_safe: bool

    @classmethod
    def of(cls, trial: Trial, route: Route) -> "Precedent | None":
        has_head = isinstance(route, ParsedRoute)
        return cls(trial.feed, trial.probes, trial.nature, route.thread_safe) if has_head else None

    def route(self, refit: Model) -> Route | None:
        """None if the refit needs a trial of its own."""
        count, sources = refit.columnwise(self.feed.positions)
        try:
            answers = answers_on(refit, self.feed, self.probes)
            if count < len(refit.steps) or not (head := refit.final.parse(answers.X)):
                return None
            encoding = Encoding(replace(self.feed, steps=refit.steps), head.cast, sources)
            encoded, query = encoding.matrix(answers.X), checks(self.nature.outputs)[0]
            found = head.predict(self.probes.stitched(encoded, encoded, sources), query)
            if not agree(found, answers.on(query, self.nature), head.tolerance):
                return None
        except Exception:  # noqa: BLE001 - such as an encoder that never met a probe's level
            return None
        route = head.route(encoding)
        route.thread_safe = self.thread_safe
        return route
