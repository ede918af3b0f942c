"""The self-check can fail, and a row's prediction must belong to that row."""

import dataclasses
import sys

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge, SGDClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sksurv.ensemble import RandomSurvivalForest

from pdwidget import Explainer
from pdwidget.models.adapters import sklearn as reader
from pdwidget.models.routes.batched import EncodedRoute
from pdwidget.models.routes.encoding import Encoding
from pdwidget.models.routes.linear import LinearRoute
from pdwidget.models.routes.trees.ensemble import Ensemble
from pdwidget.models.routes.trees.leaves import LeafCurves
from tests.datasets import friedman, survival_outcome
from tests.oracle import assert_close, assert_exact

X, y = friedman(300, 5)
CLASSES = np.digitize(y, [12, 17])


def last_class(model):
    return lambda X: model.predict_proba(X)[:, -1]


def estimates(ex, feature, **settings):
    return ex.curves(feature, **settings).to_frame().estimate


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize("seed", range(4))
def test_one_against_the_rest_is_not_taken_for_softmax_on_saturated_rows(seed):
    noise = np.random.default_rng(seed).normal(size=(300, 12))
    rows = pd.DataFrame(np.repeat(20 * np.eye(3), 4, axis=1)[CLASSES] + noise).add_prefix("c")
    model = SGDClassifier(loss="log_loss", random_state=seed).fit(rows, CLASSES)
    grid = {"c8": np.linspace(-100, 100, 21)}
    assert_exact(Explainer(model, rows), last_class(model), rows, "predict", features=["c8"], grid=grid)


def test_a_wrong_link_is_caught_where_nearly_every_row_is_saturated(monkeypatch):
    labels = np.append(np.arange(296) % 2, [0, 1, 0, 1])
    rows = pd.DataFrame({"a": np.append(2000.0 * labels[:296] - 1000, [-1, 1, 0.5, -0.5])})
    model = LogisticRegression().fit(rows, labels)
    model.coef_[:], model.intercept_[:] = 1, 0
    assert_exact(Explainer(model, rows), last_class(model), rows, "linear", grid={"a": [-1, 1]})
    monkeypatch.setattr(reader, "logistic", lambda classes: reader.Logit(slope=2))
    assert_exact(Explainer(model, rows), last_class(model), rows, "predict", grid={"a": [-1, 1]})


def test_lightgbm_that_stops_predicting_early_is_called():
    options = {"pred_early_stop": True, "pred_early_stop_freq": 2, "pred_early_stop_margin": 1.0}
    model = LGBMClassifier(n_estimators=20, verbose=-1, n_jobs=1, **options).fit(X, y > 14)
    assert np.abs(last_class(model)(X) - model.booster_.predict(X)).max() > 0.1
    assert_exact(Explainer(model, X), last_class(model), X, "predict", features=["x3"])


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("wild", [1e12, -1e20, 1e300])
@pytest.mark.parametrize(
    ("model", "route"), [(Ridge(), "linear"), (MLPRegressor(hidden_layer_sizes=[5], max_iter=5), "predict")]
)
def test_one_wild_cell_leaves_its_own_columns_curve_exact(model, route, wild):
    rows = X.assign(x3=X.x3.where(X.index != 77, wild))
    ex = Explainer(model.fit(X, y), rows)
    assert_exact(ex, model.predict, rows, route, features=["x3"], grid={"x3": [0.1, 0.9]})


def test_a_wild_prediction_hides_no_mismatch(monkeypatch):
    model, parse = Ridge().fit(X, y), reader.LinearModel.parse
    rows = X[:11].assign(x3=X.x3[:11].where(X.index[:11] != 7, 1e20))

    def shifted(self, sample):
        return dataclasses.replace(parse(self, sample), intercepts=np.zeros(1))

    monkeypatch.setattr(reader.LinearModel, "parse", shifted)
    assert Explainer(model, rows).curves("x3").route == "predict"


def spoilt(method, change):
    return lambda *args, **options: change(method(*args, **options))


@pytest.mark.parametrize(
    ("model", "owner", "name", "change"),
    [
        (Ridge(), LinearRoute, "_shifted", lambda found: dataclasses.replace(found, shifts=-found.shifts)),
        (RandomForestRegressor(3), Ensemble, "sums", lambda found: [own[::-1] for own in found]),
        (RandomForestRegressor(3), Encoding, "sweeps", lambda found: found[::-1]),
        (KNeighborsRegressor(), EncodedRoute, "answer", lambda found: [own * 1.01 for own in found]),
    ],
    ids=["linear", "counted means", "encoded sweeps", "batches"],
)
def test_a_fault_in_the_sweep_code_alone_is_caught(monkeypatch, model, owner, name, change):
    model = make_pipeline(StandardScaler(), model).fit(X, y)
    monkeypatch.setattr(owner, name, spoilt(getattr(owner, name), change))
    assert_exact(Explainer(model, X), model.predict, X, "predict", features=["x0", "x3"])


class Hidden:
    """An attribute that only scikit-learn itself can read, as if another version had renamed it."""

    def __init__(self, name, value):
        self.name, self.value = name, value

    def __get__(self, instance, owner):
        if sys._getframe(1).f_globals["__name__"].startswith("pdwidget"):
            raise AttributeError(self.name)
        return vars(instance)[self.name] if self.value is None else self.value.__get__(instance, owner)

    def __set__(self, instance, value):
        vars(instance)[self.name] = value


@pytest.mark.parametrize(
    ("part", "name", "route"),
    [
        (HistGradientBoostingRegressor(loss="poisson", max_iter=5), "_raw_predict", "trees"),
        (HistGradientBoostingRegressor(loss="poisson", max_iter=5), "_predictors", "predict"),
        (HistGradientBoostingRegressor(loss="poisson", max_iter=5), "_baseline_prediction", "predict"),
        (PoissonRegressor(), "_linear_predictor", "linear"),
        (PoissonRegressor(), "_base_loss", "linear"),
        (
            make_column_transformer((StandardScaler(), ["x0", "x3"])),
            "_transformer_to_input_indices",
            "predict",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_missing_private_attribute_changes_no_number(monkeypatch, part, name, route):
    model = (part if hasattr(part, "predict") else make_pipeline(part, PoissonRegressor())).fit(X, y)
    monkeypatch.setattr(type(part), name, Hidden(name, getattr(type(part), name, None)), raising=False)
    ex = Explainer(model, X, y)
    assert_exact(ex, model.predict, X, route, features=["x0"])
    assert_exact(ex, lambda X: np.log(model.predict(X)), X, route, features=["x0"], scale="link")
    assert "x3" in ex.curves().features


SHOPS = pd.DataFrame({"size": X.x0, "region": np.array(["east", "north", "west"])[CLASSES]})
SALES = SHOPS["size"] + 10 * CLASSES


def by_stratum(rows):
    """As lifelines answers: sorted by stratum, with the rows' own labels."""
    rows = rows.sort_values("region", kind="stable")
    return rows["size"] ** 2 * rows.region.map({"east": 1, "north": 5, "west": -3})


@pytest.mark.parametrize("form", [lambda own: own, lambda own: own.to_frame()])
def test_an_answer_that_carries_the_rows_labels_is_matched_by_label(form):
    rows = SHOPS.set_axis([f"shop {number}" for number in range(300)])
    ex = Explainer(lambda rows: form(by_stratum(rows)), rows)
    assert_exact(ex, lambda rows: by_stratum(rows)[rows.index], rows, "predict")


def test_an_answer_indexed_by_an_id_column_stays_in_its_order():
    rows = SHOPS.assign(id=np.random.default_rng(0).permutation(300))
    ex = Explainer(lambda rows: rows.set_index("id")["size"], rows)
    assert_close(ex.ice("id", grid={"id": [7]}).iloc[:, 0], rows["size"])
    assert_close(ex.ice("region", grid={"region": ["east"]}).iloc[:, 0], rows["size"])


def test_an_answer_that_is_sorted_and_has_no_labels_is_refused():
    with pytest.raises(ValueError, match="order of the rows"):
        Explainer(lambda rows: by_stratum(rows).to_numpy(), SHOPS).curves()


@pytest.mark.parametrize(
    "region",
    [SHOPS.region, CLASSES, np.where(X.index < 3, "west", "east"), np.where(X.index < 3, "east", "west")],
    ids=["text", "codes", "rare last level", "rare first level"],
)
def test_a_function_that_makes_dummies_of_its_batch_is_refused(region):
    rows = SHOPS.assign(region=region)

    def dummies(rows):
        return pd.get_dummies(rows, columns=["region"], drop_first=True)

    model = LinearRegression().fit(dummies(rows), rows["size"] + 10 * pd.factorize(rows.region)[0])
    ex = Explainer(
        lambda rows: model.predict(dummies(rows).reindex(columns=model.feature_names_in_, fill_value=0)), rows
    )
    for _ in range(2):
        with pytest.raises(ValueError, match=r"depends on the other rows.*get_dummies"):
            ex.curves("size")


def test_a_function_that_fails_without_every_level_is_refused_with_the_cause():
    model = LinearRegression().fit(pd.get_dummies(SHOPS), SALES)
    with pytest.raises(ValueError, match="get_dummies"):
        Explainer(lambda rows: model.predict(pd.get_dummies(rows)), SHOPS).curves()


def test_dummies_of_declared_levels_are_the_same_in_any_batch():
    rows = SHOPS.astype({"region": "category"})
    model = LinearRegression().fit(pd.get_dummies(rows, drop_first=True), SALES)
    ex = Explainer(lambda rows: model.predict(pd.get_dummies(rows, drop_first=True)), rows)
    assert_close(np.diff(estimates(ex, "region")), [10, 10])


def test_scaling_by_the_batch_is_refused_in_a_function_and_in_a_step():
    centre = FunctionTransformer(lambda Z: Z - Z.mean())
    step = make_pipeline(make_column_transformer((centre, ["x0"]), remainder="passthrough"), Ridge())
    for model in (lambda rows: (rows.x0 - rows.x0.mean()) / rows.x0.std(), step.fit(X, y)):
        with pytest.raises(ValueError, match="depends on the other rows"):
            Explainer(model, X).curves()


@pytest.mark.parametrize(
    ("function", "columns"),
    [
        (lambda rows: rows["size"].fillna(rows["size"].mean()), ["size"]),
        (lambda rows: pd.cut(rows["size"].fillna(0.5), 3, labels=False), ["size"]),
        (lambda rows: pd.factorize(rows.region)[0], ["size", "region"]),
        (lambda rows: rows.region.astype("category").cat.codes, ["size", "region"]),
    ],
    ids=["imputed", "binned", "numbered as met", "numbered as sorted"],
)
@pytest.mark.parametrize("seed", range(5))
def test_other_preparation_of_the_batch_is_refused(function, columns, seed):
    rows = SHOPS.assign(size=SHOPS["size"].where(X.index > 9)).sample(frac=1, random_state=seed)
    with pytest.raises(ValueError, match="prediction for a row depends on"):
        Explainer(function, rows[columns]).curves()


def test_dropout_is_refused():
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match=r"each time.*evaluation mode"):
        Explainer(lambda rows: (rows * (rng.random(rows.shape) < 0.9)).sum(axis=1), X).curves()


def test_rounding_that_depends_on_the_batch_is_no_reason_to_refuse():
    ex = Explainer(lambda rows: rows.x0 * (1 + 1e-7 * (len(rows) % 7)) - 0.5, X)
    assert_close(estimates(ex, "x0", grid={"x0": [0, 1]}), [-0.5, 0.5], 1e-5)


def test_tied_neighbours_are_no_reason_to_refuse():
    rows = SHOPS.assign(size=SHOPS["size"].round(1))
    encode = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["region"]), remainder=StandardScaler()
    )
    model = make_pipeline(encode, KNeighborsRegressor(algorithm="brute")).fit(rows, y)
    assert Explainer(model, rows).curves().route == "predict"


def test_a_function_is_checked_in_a_few_calls():
    calls = []
    Explainer(lambda rows: calls.append(len(rows)) or by_stratum(rows), SHOPS).curves("size", grid=3)
    assert len(calls) <= 8


def test_survival_curves_in_a_table_are_refused_with_a_way_out():
    class Tabular:
        def predict_survival_function(self, rows):
            return pd.DataFrame(np.ones((3, len(rows))), index=[1, 2, 3])

    with pytest.raises(ValueError, match=r"gives a table.*lambda rows"):
        Explainer(Tabular(), X).curves()


@pytest.mark.parametrize("ask", ["curves", "ice", "what_if", "predict"])
def test_a_survival_forest_whose_hazard_is_misread_is_caught_before_that_is_used(monkeypatch, ask):
    rows, outcome = X[:80], survival_outcome(y[:80] / 10, np.random.default_rng(0))
    forest = RandomSurvivalForest(3, random_state=0).fit(rows, outcome)

    def found(ex):
        if ask == "predict":
            return ex.state.models[0].predictor.predict(
                ex.state.rows, ex.state.spec.overall((0.2,), "cumhaz")
            )
        if ask == "what_if":
            return ex.what_if(rows[:2], "x0", scale="mortality").to_frame().estimate
        return ex.curves("x0", scale="cumhaz", ice=ask == "ice").to_frame().estimate

    expected, read = found(Explainer(forest, rows)), LeafCurves.read

    def misread(*arguments):
        leaves = read(*arguments)
        return dataclasses.replace(leaves, jumps=[2 * leaves.jumps[0], leaves.jumps[1]])

    monkeypatch.setattr(LeafCurves, "read", misread)
    ex = Explainer(forest, rows)
    assert ex.curves("x0").route == "trees"
    assert_close(found(ex), expected)
    assert ex.curves("x1", scale="cumhaz").route == "predict"
