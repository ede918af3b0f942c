"""A model that is fitted again, in place, after pdwidget has been given it."""

import time
from functools import partial

import pandas as pd
import pytest
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge, SGDRegressor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import RobustScaler, StandardScaler
from sklearn.svm import SVR
from xgboost import XGBRegressor

from pdwidget import Explainer, PDWidget
from tests.datasets import friedman
from tests.oracle import assert_close

X, y = friedman(200, 5)
GRID = [0.2, 0.5, 0.8]
MODELS = [
    SVR(),
    make_pipeline(StandardScaler(), RandomForestRegressor(5)),
    make_pipeline(make_union(make_pipeline(RobustScaler()), "passthrough"), Ridge()),
    make_pipeline(make_column_transformer((RobustScaler(), ["x0", "x3"])), SVR()),
    GridSearchCV(Ridge(), {"alpha": [1, 2]}),
    LGBMRegressor(n_estimators=5, verbose=-1),
    XGBRegressor(n_estimators=5),
    CatBoostRegressor(5, verbose=0, allow_writing_files=False),
]


def by_hand(model):
    return [model.predict(X.assign(x0=value)).mean() for value in GRID]


def explained(ex):
    return ex.curves("x0", grid={"x0": GRID}).to_frame().estimate


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
def test_an_explainer_is_of_the_model_as_it_was(model):
    expected, unused, used = by_hand(model.fit(X, y)), Explainer(model, X), Explainer(model, X)
    used.curves("x3")
    model.fit(3 * X, -y)
    for ex in (unused, used):
        assert_close(explained(ex), expected, 1e-5)


def test_training_that_goes_on_changes_no_earlier_explainer():
    online, growing = SGDRegressor().partial_fit(X, y), RandomForestRegressor(3, warm_start=True).fit(X, y)
    before = [(Explainer(model, X), by_hand(model)) for model in (online, growing)]
    online.partial_fit(X, -y)
    growing.set_params(n_estimators=6).fit(X, -y)
    for ex, expected in before:
        assert_close(explained(ex), expected)


def test_widgets_made_in_a_loop_each_show_their_own_fit():
    model = make_pipeline(StandardScaler(), Ridge())
    made = [
        (PDWidget(model.fit(X, sign * y), X, features="x0", grid={"x0": GRID}), by_hand(model))
        for sign in (1, -1)
    ]
    for widget, expected in made:
        widget.ice = True
        assert_close(widget.to_frame().estimate, expected)
        widget.close()


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("returned", [lambda model: model, lambda model: model.predict])
@pytest.mark.parametrize("model", [MODELS[0], MODELS[1], MODELS[5]], ids=lambda model: type(model).__name__)
def test_a_refit_function_that_fits_one_object_over_and_over_is_refused(model, returned, n_jobs):
    model = clone(model)
    ex = Explainer(model.fit(X, y), X, y, refit=lambda X, y: returned(model.fit(X, y)), n_jobs=n_jobs)
    for _ in range(2):
        with pytest.raises(ValueError, match=r"fits one object again and again.*clone\(model\)"):
            ex.curves("x0", bands=True)


@pytest.mark.parametrize("around", [lambda step: step, lambda step: make_union(step, "passthrough")])
def test_refits_that_share_a_step_give_the_band_of_refits_that_do_not(around):
    def fit(X, y, scaler):
        model = make_pipeline(around(scaler), SVR()).fit(X, y)
        time.sleep(0.01)  # room for another thread to fit the scaler
        return model

    model, one = fit(X, y, StandardScaler()), StandardScaler()
    shared, apart = (
        Explainer(model, X, y, refit=refit, n_jobs=3).curves("x0", bands=True, refits=8).to_frame()
        for refit in (lambda X, y: fit(X, y, one), lambda X, y: fit(X, y, StandardScaler()))
    )
    pd.testing.assert_frame_equal(shared, apart)


@pytest.mark.parametrize(
    ("make", "keyword"), [(partial(LGBMRegressor, verbose=-1), "init_model"), (XGBRegressor, "xgb_model")]
)
def test_a_booster_trained_in_two_stages_has_the_band_of_one_trained_at_once(make, keyword):
    in_stages = make(n_estimators=2).fit(X, y, **{keyword: make(n_estimators=10).fit(X, y)})
    widths = [
        Explainer(model, X, y).curves("x3", bands=True, refits=4).to_frame().eval("upper - lower")
        for model in (in_stages, make(n_estimators=12).fit(X, y))
    ]
    assert_close(*widths)
