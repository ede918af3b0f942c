"""X may hold the columns of `sample_weight`, `groups` and `exposure` beside a model that knows no names."""

import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.linear_model import PoissonRegressor

from pdwidget import Explainer
from tests.datasets import trial
from tests.oracle import assert_close, assert_exact

df = trial(150)
X = df[["age", "dose"]]


@pytest.mark.parametrize("has_train", [False, True])
@pytest.mark.parametrize(
    ("option", "column"), [("sample_weight", "time"), ("groups", "patient"), ("exposure", "time")]
)
def test_a_named_column_gives_what_its_values_do(option, column, has_train):
    y = df.cases / df.time if option == "exposure" else df.cases
    weights = None if option == "groups" else df.time
    model = PoissonRegressor(solver="newton-cholesky").fit(X.to_numpy(), y, sample_weight=weights)
    table = df[["age", column, "dose"]]
    named = Explainer(
        model, table, df.cases, **{option: column}, train=(table, df.cases) if has_train else None
    )
    given = Explainer(model, X, df.cases, **{option: df[column]})
    found, expected = (own.curves(grid=3, bands=True, refits=5).to_frame() for own in (named, given))
    columns = ["estimate"] if has_train else ["estimate", "lower", "upper"]
    assert_close(found[columns], expected[columns])


def test_a_column_of_weights_is_not_taken_for_the_constant_of_a_fit_by_arrays():
    model = sm.OLS(df.score.to_numpy(), sm.add_constant(X.to_numpy())).fit()
    table = X.assign(weight=df.time)

    def predict(rows):
        return model.predict(np.column_stack([np.ones(len(rows)), rows.age, rows.dose]))

    assert_exact(Explainer(model, table, sample_weight="weight"), predict, table, "linear", weights=df.time)
    with pytest.raises(ValueError, match="X has 3 columns"):
        Explainer(model, table)
