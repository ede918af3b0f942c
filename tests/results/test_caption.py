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


@pytest.mark.parametrize(
    ("measure", "label"),
    [
        (Measure("response", response="price"), "Predicted price"),
        (Measure("prob", target="malignant"), "Probability of malignant"),
        (Measure("prob", target=1), "Probability of class 1"),
        (Measure("logodds", target=["a", "b"]), "Log-odds of each class"),
        (Measure("risk", time=1234567.0), "Risk of the event by time 1234567 (lower is better)"),
        (Measure(None), "Partial effect"),
    ],
)
def test_the_label_names_the_class_or_the_horizon(measure, label):
    assert examples.curves(over=TWO, measure=measure).label == label
