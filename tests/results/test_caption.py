from dataclasses import replace

import pytest

from pdwidget.results.measure import Band, Measure
from tests.charts import examples

TWO = examples.axes()[1:3]


def test_a_caption_has_scale_direction_rows_and_band():
    assert examples.curves(ice=20, band=True, over=TWO).caption == (
        "Survival probability at time 1788 (higher is better), as a function of year and stage: "
        "partial dependence, averaged over 276 rows; bands are pointwise 95% confidence intervals from "
        "25 bootstrap refits; faint lines are the individual curves of 20 rows; "
        "ticks show where the rows lie."
    )


def test_a_caption_owns_up_to_samples_weights_and_failed_refits():
    curves = examples.curves(band=True, over=TWO)
    band = Band("subsample", 0.9, 25, 19)
    caption = replace(curves, rows=5000, total_rows=120_000, weighted=True, band=band).caption
    assert "weighted and averaged over a random sample of 5,000 of 120,000 rows" in caption
    assert "90% confidence intervals from 25 subsample refits (at least 19 usable at each point)" in caption


def test_a_caption_names_models_groups_references_and_marks():
    curves = examples.curves(variants=examples.ARMS, over=TWO, by="arm")
    panels = tuple(replace(panel, reference=1, correlated_with="age") for panel in curves.panels)
    assert replace(curves, panels=panels).caption == (
        "Survival probability at time 1788, change from reference (higher is better), "
        "as a function of year and stage: partial dependence, for Forest and Cox, by arm, "
        "averaged within groups over 276 rows; the reference is year = 1952 and stage = II; "
        'ticks show where the rows lie; "correlated with" names a strongly correlated feature.'
    )


def test_a_caption_counts_the_levels_that_are_drawn():
    axis = examples.categorical("town", [*(f"t{n}" for n in range(40)), "(missing)"], hidden=60)
    for result in (examples.curves(over=[axis]), examples.surface(TWO[0], axis)):
        assert "only 40 of the 100 levels of town are drawn" in result.caption


def test_the_other_results_say_what_their_marks_are():
    assert examples.importance().caption == (
        "Variable priority, for bilirubin, age and copper; lines are one standard error each way; "
        "pale bars are features that were not selected."
    )
    assert "each pair of 3 features" in examples.interactions().caption
    assert "cuts the tree into 3 groups" in examples.merge().caption


def test_a_caption_names_each_method_in_running_words():
    caption = examples.curves(variants=examples.METHODS, over=TWO).caption
    assert "partial dependence, accumulated local effects and virtual twins (nonparametric)," in caption


@pytest.mark.parametrize(
    ("measure", "label"),
    [
        (Measure("response", response="price"), "Predicted price"),
        (Measure("prob", target="malignant"), "Probability of malignant"),
        (Measure("prob", target=1), "Probability of class 1"),
        (Measure("logodds", target=["a", "b"]), "Log-odds of each class"),
        (Measure("risk", time=1234567.0), "Risk of the event by time 1234567 (lower is better)"),
        (
            Measure("risk", 1976 / 365.25, time_unit="years"),
            "Risk of the event by 5.41 years (lower is better)",
        ),
        (Measure("surv", 365.25), "Survival probability at time 365.25 (higher is better)"),
        (Measure("rmst", 1787.6667), "Restricted mean survival up to time 1788 (higher is better)"),
        (Measure(None), "Partial effect"),
    ],
)
def test_the_label_names_the_class_or_the_horizon(measure, label):
    assert examples.curves(over=TWO, measure=measure).label == label
