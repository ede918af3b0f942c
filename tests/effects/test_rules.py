import numpy as np
import pytest

from pdwidget.effects.rules import Condition, rule, telling_conditions

CATEGORICAL = np.array([False, False, True, False, False])


@pytest.fixture
def X():
    rng = np.random.default_rng(0)
    X = rng.random((400, 5))
    X[:, 2], X[:, 4] = rng.integers(6, size=400), np.nan
    X[rng.random(400) < 0.3, 3] = np.nan
    return X


@pytest.mark.parametrize(
    "planted",
    [
        Condition(1, False, 0.7),
        Condition(3, True, 0.4),
        Condition(2, False, levels=(1, 4)),
        Condition(3, False),
    ],
)
def test_a_planted_condition_is_found_alone(X, planted):
    assert telling_conditions(X, CATEGORICAL, planted.holds(X)) == [planted]
    assert rule(X, CATEGORICAL, planted.holds(X)) == [planted]


def test_a_rule_takes_two_conditions_where_it_needs_them(X):
    chosen = (X[:, 0] <= 0.5) & (X[:, 2] != 3)
    first, second = rule(X, CATEGORICAL, chosen)
    assert (first.holds(X) & second.holds(X) == chosen).mean() > 0.98


def test_rows_picked_at_random_are_rarely_described(X):
    picks = np.random.default_rng(1).random((60, 400)) < 0.2
    assert np.mean([bool(telling_conditions(X, CATEGORICAL, chosen)) for chosen in picks]) <= 0.1


@pytest.mark.parametrize("all_rows", [True, False])
def test_all_or_no_rows_have_no_rule(X, all_rows):
    assert rule(X, CATEGORICAL, np.full(400, all_rows)) == []


def test_a_condition_that_beats_chance_but_says_little_is_no_rule():
    rng = np.random.default_rng(0)
    X, numeric = rng.random((5_000, 1)), np.array([False])
    chosen = rng.random(5_000) < 0.4 + 0.15 * (X[:, 0] > 0.5)
    assert telling_conditions(X, numeric, chosen)
    assert rule(X, numeric, chosen) == []
