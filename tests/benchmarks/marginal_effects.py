"""A script for marginaleffects' own environment. Prints, as JSON, one curve's seconds and numbers."""

import json
from statistics import median
from time import perf_counter

import statsmodels.api as sm
import statsmodels.formula.api as smf

FEATURE = "disea"
GRID = [0.6 * step for step in range(50)]
COMPARED = [5, 15]


def poisson():
    rows = sm.datasets.randhie.load_pandas().data
    formula = f"mdvis ~ {' + '.join(rows.columns.drop('mdvis'))}"
    return smf.glm(formula, rows, family=sm.families.Poisson()).fit(), rows


def main():
    from marginaleffects import avg_comparisons, avg_predictions, avg_slopes

    fit, _ = poisson()
    seconds = []
    for _ in range(4):
        start = perf_counter()
        curve = avg_predictions(fit, variables={FEATURE: GRID}, by=FEATURE).sort(FEATURE)
        seconds.append(perf_counter() - start)
    found = {
        "curve": curve,
        "difference": avg_comparisons(fit, variables={FEATURE: COMPARED}),
        "ratio": avg_comparisons(fit, variables={FEATURE: COMPARED}, comparison="lnratioavg"),
        "slope": avg_slopes(fit, variables=FEATURE),
    }
    numbers = {
        name: [own[part].to_list() for part in ("estimate", "std_error")] for name, own in found.items()
    }
    print(json.dumps({"seconds": [seconds[0], median(seconds[1:])], **numbers}))


if __name__ == "__main__":
    main()
