"""
How often a 95% simultaneous band of `over_time` holds the whole true curve, at the times that it chooses.

The Cox model has the right form, and each sample has 400 rows. The truth is the population's own curve.
"""

import numpy as np

from pdwidget import Explainer
from tests.benchmarks.bench_contrast_coverage import ROWS, cox, margin, patients
from tests.benchmarks.timing import header, row, verdict

SAMPLES, POPULATION = 1000, 100_000
TIMES = np.linspace(0, 5, 501) ** 2
CURVES = {
    "Risk": ({}, lambda untreated, treated: treated),
    "Risk difference": ({"center": True}, lambda untreated, treated: treated - untreated),
    "Risk ratio": ({"contrast": "ratio"}, lambda untreated, treated: treated / untreated),
}


def true_risks(rng):
    X = patients(POPULATION, rng)
    hazards = (np.exp(margin(X.assign(arm=arm))).to_numpy() for arm in (0, 1))
    return [[-np.expm1(-time * own).mean() for time in TIMES] for own in hazards]


def main():
    rng = np.random.default_rng(0)
    risks, held = true_risks(rng), {name: [] for name in CURVES}
    for _ in range(SAMPLES):
        model, X, y, options = cox(patients(ROWS, rng), rng)
        ex = Explainer(model, X, y, **options)
        for name, (settings, compared) in CURVES.items():
            found = ex.over_time("arm", scale="risk", bands=True, simultaneous=True, **settings)
            table = found.to_frame().query("value == 1")
            truth = compared(*(np.interp(table.time, TIMES, own) for own in risks))
            held[name].append(((table.lower <= truth) & (truth <= table.upper)).all())
    header("Curve", "Held at every time", "Target")
    for name, share in ((name, np.mean(own)) for name, own in held.items()):
        row(name, f"{share:.1%}", verdict("93-97%", 0.93 <= share <= 0.97))
