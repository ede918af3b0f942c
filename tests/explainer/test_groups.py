"""`by` on a table that is sampled."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from pdwidget import Explainer
from tests.oracle import assert_close, brute_ice

rng = np.random.default_rng(0)
X = pd.DataFrame({"dose": rng.random(20_000), "age": rng.normal(size=20_000), "site": "large"})
X.loc[:11, "site"], X.loc[12:211, "site"] = "tiny", "small"
y = X.dose * X.age + rng.normal(size=len(X))
model = make_pipeline(PolynomialFeatures(), LinearRegression()).fit(X[["dose", "age"]], y)


def by_site(ex, **settings):
    return ex.curves("dose", by="site", grid=5, **settings)


def test_a_rare_group_is_averaged_over_its_own_rows():
    curves = by_site(Explainer(model, X, sample=300))
    tiny = curves.to_frame().query("group == 'tiny'")
    assert_close(
        tiny.estimate, brute_ice(model.predict, X.loc[:11, ["dose", "age"]], "dose", tiny.value).mean(0)
    )
    # The sample holds about three rows of "small", which is topped up to 30.
    assert 330 <= curves.rows <= 342
    assert f"sample of {curves.rows} of 20,000" in curves.caption


@pytest.mark.parametrize("method", ["pd", "ale", "nonparametric"])
def test_a_rare_group_gets_a_band_whatever_was_asked_before(method):
    settings = {"method": method, "cut": 0, "bands": True, "refits": 8}
    fresh, used = (Explainer(model, X, y, sample=300) for _ in range(2))
    used.curves("dose", grid=5, **settings)
    table = by_site(fresh, **settings).to_frame()
    pd.testing.assert_frame_equal(by_site(used, **settings).to_frame(), table)
    widths = (table.upper - table.lower).groupby(table.group).mean()
    assert widths.large < widths.tiny


def test_a_group_with_no_weight_is_left_out():
    ex = Explainer(model, X, sample=300, sample_weight=X.site != "tiny")
    with pytest.warns(UserWarning, match="'tiny' has any weight"):
        assert set(by_site(ex).to_frame().group) == {"large", "small"}
