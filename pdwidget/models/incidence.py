"""The compiled product limit that turns the hazards of competing causes into probabilities."""

import numpy as np

from pdwidget.common.arrays import Bools, Floats, Ints
from pdwidget.common.kernel import kernel


@kernel
def product_limit(times: Floats, risks: Floats, hazards: Floats, is_smooth: Bools, stops: Ints) -> Floats:
    """
    A cause's cumulative hazard is `risks` (rows by causes) times `hazards` (rows by causes by times). It
    jumps at `times`, or rises evenly between them if `is_smooth`. `stops` are ascending places among them.

    The answer is rows by (each cause's incidence, event-free survival, the area under that) by stops.
    """
    rows, causes = risks.shape
    found, incidence, steps = np.empty((rows, causes + 2, len(stops))), np.empty(causes), np.empty(causes)
    for row in range(rows):
        incidence[:] = 0
        survival, area, stop = 1.0, 0.0, 0
        for at in range(stops[-1] + 1):
            rise, jump = 0.0, 0.0
            for cause in range(causes):
                before = hazards[row, cause, at - 1] if at else 0.0
                steps[cause] = risks[row, cause] * (hazards[row, cause, at] - before)
                if is_smooth[cause]:
                    rise += steps[cause]
                else:
                    jump += steps[cause]
            # A hazard may be infinite once no one is left.
            if survival != 0:
                mean_survival = survival * -np.expm1(-rise) / rise if rise else survival
                area += mean_survival * (times[at] - (times[at - 1] if at else 0.0))
                survival -= mean_survival * rise
                # At a high risk, Breslow's jumps can add up to more than 1. They then share what is left.
                exposed = survival / jump if jump > 1 else survival
                for cause in range(causes):
                    incidence[cause] += steps[cause] * (mean_survival if is_smooth[cause] else exposed)
                survival = 0.0 if jump > 1 else survival * (1 - jump)
            if at == stops[stop]:
                for cause in range(causes):
                    found[row, cause, stop] = incidence[cause]
                found[row, causes, stop], found[row, causes + 1, stop] = survival, area
                stop += 1
    return found
