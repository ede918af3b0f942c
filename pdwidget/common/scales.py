"""Every scale, declared once: how it is computed, named and bounded."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from pdwidget.common.arrays import Floats

Family = Literal["regression", "classification", "survival"]

# What a model can be asked for. Each scale is one of these, or a function of one.
Quantity = Literal[
    "response", "margin", "logodds", "score", "incidence", "surv", "rmst", "cumhaz", "mortality", "log_hazard"
]

# With competing risks, the target of a scale that is of no single cause.
ALL_CAUSES = "all causes"


@dataclass(frozen=True)
class Scale:
    """
    `title` is the y title, with `{target}` (a class, or the response's name) to fill in. On a timed scale,
    `until` joins the horizon to it.
    `additive` says whether differences on the scale can be added up, as a contrast needs.
    `curved` says that the transform bends, so that it must come before any mean.
    """

    name: str
    family: Family | None
    quantity: Quantity
    menu_name: str
    title: str
    transform: Callable[[Floats], Floats] | None = None
    better: Literal["higher", "lower"] | None = None
    bounds: tuple[float, float] = (-np.inf, np.inf)
    additive: bool = True
    curved: bool = False
    until: str = "at"

    @property
    def timed(self) -> bool:
        """Whether it needs a horizon."""
        return self.quantity in ("incidence", "surv", "rmst", "cumhaz")

    @property
    def observable(self) -> bool:
        """Whether y alone can estimate it."""
        return self.name != "link" and (self.timed or self.quantity in ("response", "logodds"))


def _complement(p: Floats) -> Floats:
    return 1 - p


_UNIT, _POSITIVE = (0.0, 1.0), (0.0, np.inf)

# In each family, the first scale that a model offers is its "auto".
# fmt: off
SCALES = {scale.name: scale for scale in (
    Scale("response", "regression", "response", "Prediction", "Predicted {target}"),
    Scale("link", "regression", "margin", "Link", "Predicted {target}, link scale"),
    Scale("prob", "classification", "response", "Probability", "Probability of {target}",
          bounds=_UNIT, additive=False),
    Scale("logodds", "classification", "logodds", "Log-odds", "Log-odds of {target}"),
    Scale("odds", "classification", "logodds", "Odds", "Odds of {target}",
          transform=np.exp, bounds=_POSITIVE, additive=False, curved=True),
    Scale("incidence", "survival", "incidence", "Incidence", "Cumulative incidence of {target}",
          until="by", bounds=_UNIT, additive=False),
    Scale("surv", "survival", "surv", "Survival", "Survival probability",
          better="higher", bounds=_UNIT, additive=False),
    Scale("risk", "survival", "surv", "Risk", "Risk of the event",
          until="by", transform=_complement, better="lower", bounds=_UNIT, additive=False),
    Scale("rmst", "survival", "rmst", "RMST", "Restricted mean survival",
          until="up to", better="higher", bounds=_POSITIVE),
    Scale("cumhaz", "survival", "cumhaz", "Cumulative hazard", "Cumulative hazard",
          better="lower", bounds=_POSITIVE),
    Scale("mortality", "survival", "mortality", "Mortality", "Mortality", better="lower", bounds=_POSITIVE),
    Scale("score", None, "score", "Model score", "Model score"),
    Scale("hazard", None, "log_hazard", "Relative hazard", "Relative hazard",
          transform=np.exp, better="lower", bounds=_POSITIVE, additive=False, curved=True),
)}
# fmt: on
