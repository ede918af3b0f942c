import gc
import pickle
import tracemalloc

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy import stats
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from pdwidget import CompetingRisks, Explainer
from pdwidget.common.progress import Cancelled, Watcher, watching
from pdwidget.explainer.settings import Settings
from pdwidget.inference.resampling import draw, subsample_size
from tests.datasets import friedman
from tests.oracle import assert_close, brute_ice

X, y = friedman(200, 5)
LINEAR = LinearRegression().fit(X, y)
EXPLAINER = Explainer(LINEAR, X, y)


def recording(fits, learner=LinearRegression):
    def refit(X, y):
        fits.append((learner().fit(X, y), X))
        return fits[-1][0]

    return refit


@pytest.mark.parametrize(
    ("kind", "rows", "factor"), [("bootstrap", 200, 1), ("subsample", 73, np.sqrt(73 / 127))]
)
@pytest.mark.parametrize("center", [False, {"x0": 0.5}])
def test_the_band_is_a_t_interval_of_each_refits_curve_over_its_own_rows(kind, rows, factor, center):
    fits, grid = [], [0.1, 0.5, 0.9]
    ex = Explainer(LINEAR, X, y, refit=recording(fits))
    table = ex.curves("x0", grid={"x0": grid}, bands=kind, refits=8, level=0.9, center=center).to_frame()
    assert [(len(own), own.duplicated().any()) for _, own in fits] == [(rows, kind == "bootstrap")] * 8
    curves = np.array([brute_ice(model.predict, own, "x0", grid).mean(axis=0) for model, own in fits])
    deviations = curves - bool(center) * curves[:, [1]] - table.estimate.to_numpy()
    width = stats.t.ppf(0.95, 8) * factor * np.sqrt(np.mean(deviations**2, axis=0))
    assert_close(table.upper - table.estimate, width)
    assert_close(table.estimate - table.lower, width)


@pytest.mark.parametrize(
    "wrap",
    [lambda own: own, lambda own: TransformedTargetRegressor(own), lambda own: make_pipeline(PCA(5), own)],
)
def test_a_subsample_is_shrunk_no_more_than_the_model(wrap):
    """The penalty halves the slope. If it stayed as it is, a subsample's slope would be a quarter."""
    model = wrap(Ridge(200 / 12)).fit(X, y)
    ex = Explainer(model, X, y)
    errors = [
        ex.contrasts("x3", values={"x3": [0, 1]}, bands=kind, refits=60).to_frame().se[0]
        for kind in ("subsample", "bootstrap")
    ]
    assert errors[0] == pytest.approx(errors[1], rel=0.3)


def test_a_subsample_of_a_logistic_regression_has_a_larger_c(monkeypatch):
    model, seen, fit = LogisticRegression(C=2).fit(X, y > 14), set(), LogisticRegression.fit
    monkeypatch.setattr(
        LogisticRegression, "fit", lambda own, X, y: seen.add((len(X), own.C)) or fit(own, X, y)
    )
    Explainer(model, X, y > 14, n_jobs=1).curves("x0", bands="subsample", refits=3)
    assert_close(sorted(seen), [(73, 2 * 200 / 73), (200, 2)])


def test_a_subsample_of_competing_risks_has_smaller_penalties(monkeypatch):
    lives, seen, fit = (
        pd.DataFrame({"time": y, "cause": np.arange(200) % 3}),
        set(),
        CoxPHSurvivalAnalysis.fit,
    )
    by_cause = {own: Surv.from_arrays(lives.cause == own, y) for own in (1, 2)}
    model = CompetingRisks({own: CoxPHSurvivalAnalysis(own).fit(X, by_cause[own]) for own in by_cause})
    monkeypatch.setattr(
        CoxPHSurvivalAnalysis, "fit", lambda own, *rows: seen.add(own.alpha) or fit(own, *rows)
    )
    Explainer(model, X, lives, n_jobs=1).curves("x0", bands="subsample", refits=3)
    assert_close(sorted(seen), [73 / 200, 2 * 73 / 200, 1, 2])


def slope_error(X, y, weights, column=3):
    """White's standard error of the weighted least-squares slope of a column."""
    design = np.column_stack([X, np.ones(len(X))])
    solver = np.linalg.solve((design.T * weights) @ design, design.T * weights)
    return np.linalg.norm(solver[column] * (y - design @ (solver @ y)))


def half_width_of_slope(ex, **settings):
    table = ex.curves(
        "x3", grid={"x3": [0.3, 0.7]}, center=True, bands=True, refits=200, **settings
    ).to_frame()
    return (table.upper[1] - table.estimate[1]) / 0.4


@pytest.mark.parametrize("method", ["pd", "ale", "nonparametric", "parametric"])
def test_a_centred_linear_band_is_the_textbook_interval_for_the_slope(method):
    found = half_width_of_slope(EXPLAINER, method=method)
    assert found == pytest.approx(1.97 * slope_error(X, y, 1), rel=0.15)


def test_the_band_of_a_probability_includes_the_error_of_the_class_shares():
    labels = np.random.default_rng(0).random(200) < 0.3
    ex = Explainer(LogisticRegression().fit(X, labels), X, labels)
    middle = ex.curves("x0", grid={"x0": [0.5]}, bands=True, refits=100).to_frame().iloc[0]
    assert middle.upper - middle.estimate == pytest.approx(1.98 * np.sqrt(0.3 * 0.7 / 200), rel=0.25)


@pytest.mark.parametrize("kind", ["bootstrap", "subsample"])
def test_no_draw_loses_a_class(kind):
    strata = np.repeat([0, 1, 2], [96, 3, 1])
    for seed in range(50):
        drawn = draw(kind, strata, np.random.default_rng(seed))
        assert (np.bincount(strata[drawn], minlength=3) >= [2, 2, 1]).all()
        assert len(drawn) == (100 if kind == "bootstrap" else 36)
    assert subsample_size(2274) == 554


@pytest.mark.parametrize("behind", [[], [PCA(5)]], ids=["bare", "mixed"])
def test_settings_need_no_new_refits_and_no_forest_is_kept(pbc, behind):
    X, y = pbc
    calls = []

    def refit(X, y):
        calls.append(1)
        return make_pipeline(
            *pickle.loads(pickle.dumps(behind)), RandomSurvivalForest(10, random_state=0)
        ).fit(X, y)

    def forests():
        gc.collect()
        return sum(type(thing) is RandomSurvivalForest for thing in gc.get_objects())

    model = refit(X, y)
    ex, before = Explainer(model, X, y, refit=refit), forests()
    changes = [{}, {"scale": "rmst"}, {"time": 900}, {"level": 0.8}, {"nvars": 3}, {"grid": 9}, {"by": "trt"}]
    for change in [*changes, *({"method": m} for m in ("ale", "parametric", "nonparametric"))]:
        table = (
            ex.curves(**{"bands": True, "refits": 4, "nvars": 2, "grid": 5} | change)
            .to_frame()
            .dropna(subset="lower")
        )
        assert (table.lower < table.upper).any()
        assert (table.lower >= 0).all()
    assert (len(calls), forests()) == (1 + 4, before)
    kept = ex.state.models[0].refits.made["bootstrap"][0]
    assert len(pickle.dumps(kept.predictor)) < len(pickle.dumps(model)) / 10
    ex.curves(bands=True, refits=6, nvars=1, grid=5)
    assert len(calls) == 1 + 6


def test_the_seed_decides_and_the_number_of_jobs_does_not():
    model = RandomForestClassifier(30).fit(X, y > 14)

    def table(**options):
        return Explainer(model, X, y > 14, **options).curves(bands=True, refits=4).to_frame()

    pd.testing.assert_frame_equal(table(n_jobs=1), table(n_jobs=3), check_exact=True)
    assert not table(random_state=1).lower.equals(table().lower)
    assert table().eval("0 <= lower <= estimate <= upper <= 1").all()


def early_stopped():
    train, valid = (X[:150], y[:150]), [(X[150:], y[150:])]
    yield xgboost.XGBRegressor(early_stopping_rounds=3).fit(*train, eval_set=valid, verbose=False)
    yield lightgbm.LGBMRegressor(early_stopping_round=3, verbose=-1).fit(*train, eval_set=valid)
    stop = [lightgbm.early_stopping(3, verbose=False)]
    yield lightgbm.LGBMRegressor(n_estimators=999, verbose=-1).fit(*train, eval_set=valid, callbacks=stop)
    options = {"learning_rate": 0.6, "verbose": 0, "allow_writing_files": False}
    yield catboost.CatBoostRegressor(early_stopping_rounds=3, **options).fit(*train, eval_set=valid)


@pytest.mark.filterwarnings("ignore:.*eval_set")
def test_a_booster_is_refitted_to_the_rounds_that_early_stopping_chose():
    for model in early_stopped():
        ex = Explainer(model, X[:150], y[:150])
        assert ex.curves(bands=True, refits=3).to_frame().eval("lower < upper").all()
        (own,) = ex.state.models
        fits = [own, *own.refits.made["bootstrap"]]
        assert len({len(fit.predictor.route.parsed.leaves.margin_of_tree) for fit in fits}) == 1


def test_a_search_has_the_bands_of_its_best_model():
    search = GridSearchCV(Ridge(), {"alpha": [0.1, 50]}).fit(X, y)
    found, expected = (
        Explainer(m, X, y).curves(bands=True, refits=4) for m in (search, search.best_estimator_)
    )
    pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame())


@pytest.mark.parametrize("levels", [["rare", "a", "b"], [9, 1, 2]], ids=["text", "numbers"])
def test_a_refit_that_lacks_a_level_is_left_out_there(levels):
    rows = pd.DataFrame({"kind": np.repeat(levels, [2, 98, 100])})
    model = make_pipeline(OneHotEncoder(), LinearRegression()).fit(rows, y)
    curves = Explainer(model, rows, y).curves(bands=True)
    table = curves.to_frame()
    assert 5 <= curves.band.fewest < 25
    assert f"at least {curves.band.fewest} usable" in curves.caption
    assert (table.upper > table.lower).all()


@pytest.mark.parametrize("lone", ["rare", None])
def test_a_level_with_one_row_has_no_band(lone):
    rows = pd.DataFrame({"kind": np.repeat([lone, "a", "b"], [1, 99, 100])})
    model = make_pipeline(OneHotEncoder(), LinearRegression()).fit(rows, y)
    curves = Explainer(model, rows, y).curves(bands=True)
    assert curves.to_frame().lower.isna().tolist() == [False, False, True]
    assert "25 bootstrap refits, and are left out where too few rows" in curves.caption


def test_a_point_that_too_few_refits_give_has_no_band():
    rows = pd.DataFrame({"kind": np.repeat(["rare", "a", "b"], [2, 98, 100])})
    model = make_pipeline(OneHotEncoder(), LinearRegression()).fit(rows, y)
    curves = Explainer(model, rows, y, random_state=1).curves(bands="subsample", refits=4)
    assert curves.to_frame().lower.isna().tolist() == [False, False, True]
    assert "4 subsample refits, and are left out where too few rows or refits give a value" in curves.caption


def test_a_function_needs_refit():
    with pytest.raises(ValueError, match=r"Pass refit=, a function \(X, y\) -> model"):
        Explainer(LINEAR.predict, X, y).curves(bands=True)
    ex = Explainer(LINEAR.predict, X, y, refit=lambda X, y: LinearRegression().fit(X, y).predict)
    found, expected = (own.curves(bands=True, refits=4).to_frame() for own in (ex, Explainer(LINEAR, X, y)))
    pd.testing.assert_frame_equal(found, expected)


@pytest.mark.parametrize(
    ("ex", "message"),
    [
        (Explainer(LINEAR, X), "need y"),
        (
            Explainer(xgboost.train({}, xgboost.DMatrix(X, y), 2), X, y),
            "Booster cannot.*refit=",
        ),
        (Explainer(KNeighborsRegressor().fit(X, y), X, y, sample_weight=y), "no sample_weight.*refit="),
        (Explainer(LINEAR, X, y, refit=lambda X, y: 1 / 0), "4 of 4 refits failed.*ZeroDivisionError"),
        (Explainer(LINEAR, X, y, refit=lambda X, y: None), "refits failed.*not a NoneType"),
        (Explainer(LINEAR, X, y.where(y > 9)), "y is missing in"),
        (Explainer(LINEAR, X, np.column_stack([y, y])), "y has 2 columns, but the model predicts 1"),
        (
            Explainer(LogisticRegression().fit(X, (y > 14) * 1), X, np.where(y > 14, "yes", "no")),
            "y holds 'no', 'yes', but the model's classes are 0, 1",
        ),
        (
            Explainer(LINEAR, X, y, refit=lambda X, y: LogisticRegression().fit(X, y > 14)),
            "the refit gives 2 classes, but the model one number",
        ),
        (
            Explainer(
                CalibratedClassifierCV(FrozenEstimator(LogisticRegression().fit(X, y > 14))).fit(X, y > 14),
                X,
                y > 14,
            ),
            "frozen.*refit=",
        ),
    ],
)
def test_where_a_refit_is_impossible(ex, message):
    with pytest.raises(ValueError, match=message):
        ex.curves(bands=True, refits=4)


def test_a_few_failed_refits_are_counted():
    fits = []

    def flaky(X, y):
        return recording(fits)(X, y) if len(fits) < 8 else 1 / 0

    assert Explainer(LINEAR, X, y, refit=flaky, n_jobs=1).curves(bands=True, refits=10).band.fewest == 8


@pytest.mark.parametrize(
    "refit", [None, lambda X, y, sample_weight: LinearRegression().fit(X, y, sample_weight)]
)
def test_refits_are_weighted(refit):
    spoilt, weights = y.where(X.index < 150, 1000.0), np.where(X.index < 150, 0.2 + X.x0, 0)
    model = LinearRegression().fit(X, spoilt, sample_weight=weights)
    found = half_width_of_slope(Explainer(model, X, spoilt, sample_weight=weights, refit=refit))
    assert found == pytest.approx(1.97 * slope_error(X, spoilt, weights), rel=0.15)


def test_a_level_with_few_rows_has_students_interval_for_their_mean():
    rows = pd.DataFrame({"kind": np.repeat(["a", "rare"], [195, 5])})
    model = make_pipeline(OneHotEncoder(), LinearRegression()).fit(rows, y)
    rare = Explainer(model, rows, y).curves(bands=True, refits=100).to_frame().iloc[1]
    assert rare.upper - rare.estimate == pytest.approx(stats.t.ppf(0.975, 4) * stats.sem(y[195:]), rel=0.15)


@pytest.mark.parametrize("scale", ["mortality", "score"])
@pytest.mark.parametrize("kind", ["bootstrap", "subsample"])
def test_mortality_is_summed_over_the_models_event_times_in_each_refit(pbc, kind, scale):
    X, y = pbc
    fits = []

    def refit(X, y):
        fits.append((RandomSurvivalForest(5, min_samples_leaf=15, random_state=len(fits)).fit(X, y), X))
        return fits[-1][0]

    model = refit(X, y)
    name, value, times = X.columns[0], X.iloc[0, 0], model.unique_times_[model.is_event_time_]
    ex = Explainer(model, X, y, refit=refit, n_jobs=1)
    (found,) = ex.curves(name, grid={name: [value]}, scale=scale, bands=kind, refits=20).lines

    def mortality(fit, rows):
        hazard = fit.predict_cumulative_hazard_function(rows.assign(**{name: value}), True).mean(axis=0)
        return np.append(0, hazard)[fit.unique_times_.searchsorted(times, "right")].sum()

    own, *others = (mortality(*fit) for fit in fits)
    error = np.sqrt(np.mean((others - own) ** 2) * (101 / 175 if kind == "subsample" else 1))
    assert found.upper[0] - found.estimate[0] == pytest.approx(stats.t.ppf(0.975, 20) * error, rel=0.35)


def test_refit_bands_come_after_five_refits_and_end_as_they_would_have():
    fits, seen = [], []
    ex, settings = Explainer(LINEAR, X, y, refit=recording(fits), n_jobs=1), Settings(bands=True)
    last = ex.run(settings, lambda partial: seen.append((len(fits), partial.band and partial.band.refits)))
    assert seen == [(0, None), (5, 5), (15, 15)]
    pd.testing.assert_frame_equal(last.to_frame(), EXPLAINER.curves(bands=True).to_frame())
    ex.run(settings, lambda partial: seen.append(partial.band))
    assert seen[3:] == [None]


@pytest.mark.parametrize(
    ("model", "method", "message"),
    [
        (RandomForestRegressor(3), "pd", "linear, generalised linear or Cox"),
        (Ridge(), "parametric", "ALE only"),
    ],
)
def test_simultaneous_bands_are_refused_where_they_are_not_known_to_hold(model, method, message):
    with pytest.raises(ValueError, match=f"simultaneous: .*{message}"):
        Explainer(model.fit(X, y), X, y).curves(bands=True, simultaneous=True, method=method)


def test_a_line_is_flat_by_the_t_test_of_its_slope():
    curves = EXPLAINER.curves(["x2", "x3"], grid=5, bands=True, refits=200, center=True, simultaneous=True)
    z = LINEAR.coef_[2] / slope_error(X, y, 1, column=2)
    assert stats.norm.isf(curves.lines[0].p_flat / 2) == pytest.approx(abs(z), rel=0.15, abs=0.03)
    assert f"p = {curves.lines[0].p_flat:.2g} for x2 and p < 0.001 for x3" in curves.caption
    assert type(curves).from_frame(curves.to_frame()).lines[0].p_flat == curves.lines[0].p_flat
    assert EXPLAINER.curves("x2", bands=True, simultaneous=True).lines[0].p_flat is None


def test_memory_does_not_grow_with_the_refits():
    rng = np.random.default_rng(0)
    wide, outcome = rng.random((2000, 50)), rng.random(2000)
    ex = Explainer(Ridge().fit(wide, outcome), wide, outcome, n_jobs=1)
    ex.curves(0, bands=True, refits=3)
    tracemalloc.start()
    try:
        ex.curves(0, bands=True, refits=23)
        gc.collect()
        kept, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert kept < wide.nbytes  # for all twenty


def test_cancelling_keeps_the_finished_refits():
    fits, done = [], []
    ex = Explainer(LINEAR, X, y, refit=recording(fits), n_jobs=1)
    watcher = Watcher(lambda: 3 in done, lambda what, count, total: done.append(count))
    with watching(watcher), pytest.raises(Cancelled):
        ex.curves(bands=True, refits=8)
    resumed = ex.curves(bands=True, refits=8).to_frame()
    assert (done, len(fits)) == ([0, 1, 2, 3], 8)
    pd.testing.assert_frame_equal(resumed, Explainer(LINEAR, X, y).curves(bands=True, refits=8).to_frame())


def test_each_model_of_a_comparison_has_its_own_band():
    forest = RandomForestRegressor(5, random_state=0).fit(X, y)
    both = Explainer({"line": LINEAR, "forest": forest}, X, y).curves("x0", bands=True, refits=3).to_frame()
    alone = Explainer(forest, X, y).curves("x0", bands=True, refits=3).to_frame()
    assert_close(both.query("model == 'forest'").upper, alone.upper)


@pytest.mark.parametrize("refit", [None, lambda X, y: LinearRegression().fit(X, y)])
def test_a_later_edit_of_y_changes_no_band(refit):
    edited = np.array(y)
    ex, untouched = (Explainer(LINEAR, X, own, refit=refit) for own in (edited, edited.copy()))
    edited *= 10
    pd.testing.assert_frame_equal(*(own.curves(bands=True, refits=3).to_frame() for own in (ex, untouched)))
