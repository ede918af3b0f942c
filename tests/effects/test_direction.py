import numpy as np
import pandas as pd
import pytest

from pdwidget import Explainer
from pdwidget.effects.direction import shape
from pdwidget.explainer.directions import directions
from pdwidget.explainer.settings import Settings

X = np.linspace(0, 1, 50)


@pytest.mark.parametrize("unit", [1e-30, 1, 1e30])
@pytest.mark.parametrize(
    ("curve", "words"),
    [
        (X.round(1), "rises"),
        (-X, "falls"),
        (X - 0.1 * (X > 0.5), "mostly rises"),
        (np.sin(3 * X), "rises, then falls"),
        ((X - 0.4) ** 2, "falls, then rises"),
        (np.sin(20 * X), "goes up and down"),
    ],
)
def test_shapes_in_any_units(curve, words, unit):
    assert shape(unit * curve) == words


def table(**options):
    """`dose` helps by 2 in arm a and harms by 1 in arm b, which has a quarter of the rows."""
    rows = pd.DataFrame({"dose": np.tile([0.0, 1, 2, np.nan], 50), "arm": np.repeat([*"aaab"], 50)})
    rows["idle"] = np.random.default_rng(0).random(200)
    by = options.pop("by", None)

    def model(rows):
        return np.where(rows.arm == "a", 2, -1) * rows.dose.fillna(9)

    with Explainer(model, rows, **options).state.in_use() as state:
        return directions(state, ["dose", "arm", "idle"], Settings(by=by))


def test_a_planted_share_of_rows_goes_against_the_curve():
    dose, arm, idle = table().itertuples()
    assert (dose.direction, dose.lowest_at, dose.highest_at, dose.against) == ("rises", "0", "2", 0.25)
    assert dose.highest == pytest.approx(2 * (0.75 * 2 - 0.25))
    assert (arm.direction, arm.lowest_at, arm.highest_at, arm.against) == ("differs by level", "b", "a", 0)
    assert idle.direction == "flat"
    assert np.isnan(idle.against)


def test_weights_and_groups():
    dose = table(sample_weight=np.repeat([1, 1, 1, 9], 50)).iloc[0]
    assert (dose.direction, dose.against) == ("falls", pytest.approx(0.25))
    split = table(by="arm").query("feature == 'dose'")
    assert split[["group", "direction", "against"]].to_numpy().tolist() == [
        ["a", "rises", 0],
        ["b", "falls", 0],
    ]
