import numpy as np
import pandas as pd
import polars as pl
import pytest

from pdwidget.data.outcome import Outcome

CODES, TIMES = [0, 2, 1, 0, 2, 1], [5, 3, 8, 1, 2, 3]
NAMES = ["censored", "death", "relapse", "censored", "death", "relapse"]


@pytest.mark.parametrize(
    ("y", "causes"),
    [
        (pd.DataFrame({"time": TIMES, "status": CODES}), [1, 2]),
        (pd.DataFrame({"status": np.array(CODES, float), "time": TIMES}), [1, 2]),
        (pd.DataFrame({"status": pd.array(CODES, "Int8"), "time": TIMES}), [1, 2]),
        (np.column_stack([TIMES, CODES]), [1, 2]),
        (np.rec.fromarrays([CODES, TIMES], names=["event", "duration"]), [1, 2]),
        ({"event": CODES, "duration": TIMES}, [1, 2]),
        (pd.DataFrame({"time": TIMES, "cause": pd.Categorical(NAMES)}), ["relapse", "death"]),
        (pl.DataFrame({"time": TIMES, "cause": NAMES}), ["relapse", "death"]),
        (pd.DataFrame({"time": TIMES, "cause": [0, "b", "a", 0, "b", "a"]}), ["a", "b"]),
    ],
)
def test_causes_are_read_from_any_table(y, causes):
    codes, times = Outcome(y, 6).events(causes)
    assert (codes.tolist(), times.tolist()) == (CODES, TIMES)


def test_a_cause_with_no_model_is_not_taken_for_censoring():
    with pytest.raises(ValueError, match="y holds 2, but the model's causes are 1"):
        Outcome({"time": TIMES, "status": CODES}, 6).events([1, 3])


def test_an_event_indicator_is_not_taken_for_the_first_cause():
    with pytest.raises(ValueError, match="For competing risks, y needs"):
        Outcome({"time": TIMES, "status": np.array(CODES) > 0}, 6).events([1, 2])
