"""PyTorch, Keras and ONNX Runtime."""

import keras
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import torch
from scipy.special import expit, softmax
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from torch import nn

from pdwidget import Explainer
from tests.datasets import survival_outcome
from tests.oracle import assert_close, assert_exact

pytestmark = pytest.mark.filterwarnings("error:.*could be logits")

RNG = np.random.default_rng(0)
X = pd.DataFrame({"age": RNG.normal(size=200), "dose": RNG.integers(0, 4, 200), "mass": RNG.random(200)})
MARGIN = 2 * X["age"] - X["dose"] + 3 * X["mass"]
EVENTS = pd.Series(RNG.random(200) < expit(MARGIN)).astype(int)
GRADES = pd.qcut(MARGIN + RNG.normal(size=200), 3, labels=False)
SINGLE = {"route": "predict", "tolerance": 1e-5, "grid": 3}


def tensor(rows):
    return torch.tensor(np.array(rows, np.float32))


def called(module):
    return lambda rows: module(tensor(rows)).detach().numpy()


def layer(model):
    """With the weights of a linear model of scikit-learn."""
    weights = np.atleast_2d(model.coef_)
    found = nn.Linear(3, len(weights))
    found.load_state_dict({"weight": tensor(weights), "bias": tensor(np.ravel(model.intercept_))})
    return found


def test_a_module_is_used_in_evaluation_mode_and_left_as_it_was():
    torch.manual_seed(0)
    module = nn.Sequential(nn.Linear(3, 8), nn.BatchNorm1d(8), nn.Dropout(), nn.Tanh(), nn.Linear(8, 1))
    module[3].eval()
    module.cached = module(tensor(X))
    weights, random = {name: own.clone() for name, own in module.state_dict().items()}, torch.get_rng_state()
    ex = Explainer(module, X, MARGIN)
    ex.curves()
    assert [part.training for part in module] == [True, True, True, False, True]
    assert all(torch.equal(own, weights[name]) for name, own in module.state_dict().items())
    assert torch.equal(random, torch.get_rng_state())
    assert_exact(ex, called(module.eval()), X, scale="response", **SINGLE)
    later = Explainer(module, X, MARGIN)
    nn.init.zeros_(module[0].weight)
    assert_close(later.ice("age"), ex.ice("age"))


@pytest.mark.parametrize("ending", [[], [nn.Sigmoid()], [nn.Flatten(0)]])
@pytest.mark.parametrize("y", [EVENTS, EVENTS.map({0: "no", 1: "yes"})])
def test_one_logit_or_probability_is_a_classifier(ending, y):
    linear = LogisticRegression().fit(X, y)
    ex = Explainer(nn.Sequential(layer(linear), *ending), X, y)
    assert ex.capabilities.targets == linear.classes_.tolist()
    assert_exact(ex, lambda rows: linear.predict_proba(rows)[:, 1], X, scale="prob", **SINGLE)


def test_logits_are_log_odds_with_no_clipping():
    linear = LogisticRegression().fit(X, EVENTS)
    found = Explainer(layer(linear), X, EVENTS).ice("age", scale="logodds", grid={"age": [30]})
    assert_close(found.iloc[:, 0], linear.decision_function(X.assign(age=30)), 1e-5)


@pytest.mark.parametrize("ending", [[], [nn.Softmax(1)], [nn.LogSoftmax(1)]])
def test_several_classes_are_named_by_y(ending):
    linear = LogisticRegression().fit(X, GRADES + 1)
    ex = Explainer(nn.Sequential(layer(linear), *ending), X, GRADES + 1)
    assert_exact(ex, lambda rows: linear.predict_proba(rows)[:, 0], X, target=1, **SINGLE)


def test_labels_that_were_not_numbered_in_sorted_order_name_no_class():
    names = GRADES.map({0: "low", 1: "medium", 2: "high"})
    assert Explainer(layer(LogisticRegression().fit(X, GRADES)), X, names).capabilities.targets == [0, 1, 2]


@pytest.mark.parametrize(
    ("linear", "y", "words"),
    [(LogisticRegression(), None, "Pass y"), (Ridge(), EVENTS, "y does not settle it")],
)
def test_where_logits_cannot_be_told_from_a_regression_it_says_what_to_pass(linear, y, words):
    module = layer(linear.fit(X, EVENTS))
    ex = Explainer(module, X, y)
    with pytest.warns(UserWarning, match=rf"{words}.*torch\.nn\.Sigmoid"):
        assert ex.capabilities.scales == ["score"]
    assert_exact(ex, called(module), X, **SINGLE)


def test_modules_of_other_precisions_forms_and_tasks():
    linear = Ridge().fit(X, MARGIN)
    batch = {"input": {0: torch.export.Dim("rows")}}
    exported = torch.export.export(layer(linear), (tensor(X),), dynamic_shapes=batch).module()
    for module in (layer(linear).double(), torch.jit.script(layer(linear)), exported):
        assert_exact(Explainer(module, X, MARGIN), linear.predict, X, **SINGLE)
    assert Explainer(layer(linear), X, survival_outcome(MARGIN)).capabilities.family == "survival"
    scaler = StandardScaler().fit(X)
    ex = Explainer(make_pipeline(scaler, layer(linear)), X, MARGIN)
    assert_exact(ex, lambda rows: called(layer(linear))(scaler.transform(rows)), X, **SINGLE)


def test_a_module_that_cannot_be_explained_is_refused():
    with pytest.raises(ValueError, match="NaN or infinite for some rows"):
        Explainer(nn.Linear(3, 2), X.assign(age=X["age"].where(X["age"] < 1)), EVENTS).curves()
    with pytest.raises(ValueError, match="returns a tuple, not one tensor"):
        Explainer(nn.RNN(3, 1), X, MARGIN).curves()
    with pytest.raises(ValueError, match="depends on the other rows"):
        Explainer(
            nn.Sequential(nn.Linear(3, 1), nn.BatchNorm1d(1, track_running_stats=False)), X, MARGIN
        ).curves()


def test_a_network_needs_refit_for_bands_and_takes_it():
    def train(X, y):
        return layer(LogisticRegression().fit(X, y))

    asked = {"features": "age", "grid": 3, "bands": "bootstrap", "refits": 20}
    with pytest.raises(ValueError, match=r"does not hold the code that trained it\. Pass refit="):
        Explainer(train(X, EVENTS), X, EVENTS).curves(**asked)
    for held_out in ({}, {"train": (X, EVENTS)}):
        rows = slice(-70 if held_out else 0, None)
        found, expected = (
            Explainer(model, X[rows], EVENTS[rows], **held_out, **options).curves(**asked).to_frame()
            for model, options in [
                (train(X, EVENTS), {"refit": train}),
                (LogisticRegression().fit(X, EVENTS), {}),
            ]
        )
        assert_close(found[["lower", "upper"]], expected[["lower", "upper"]], 1e-4)


def dense(units, activation=None, loss=None):
    keras.utils.set_random_seed(0)
    layers = [keras.layers.Dense(6, "tanh"), keras.layers.Dropout(0.5), keras.layers.BatchNormalization()]
    model = keras.Sequential([keras.Input((3,)), *layers, keras.layers.Dense(units, activation)])
    model.compile(loss=loss)
    return model


@pytest.mark.parametrize(
    ("arguments", "scale", "link"),
    [
        ((1, None, "mse"), "response", np.asarray),
        ((1, "sigmoid", "binary_crossentropy"), "prob", np.asarray),
        ((1, None, keras.losses.BinaryCrossentropy(from_logits=True)), "prob", expit),
        ((3, "softmax"), "prob", np.asarray),
        ((3, None, keras.losses.SparseCategoricalCrossentropy(True)), "prob", lambda own: softmax(own, 1)),
    ],
)
def test_keras_is_read_by_its_loss_with_no_y_and_no_progress_bar(arguments, scale, link, capfd):
    model = dense(*arguments)
    ex = Explainer(model, X)
    assert_exact(ex, lambda rows: link(model.predict(rows, 200, verbose=0))[:, -1], X, scale=scale, **SINGLE)
    assert capfd.readouterr().out == ""


def test_keras_inputs_with_names_are_matched_with_columns():
    inputs = {"mass": keras.Input((1,), name="mass"), "dose": keras.Input((1,), dtype="int32", name="dose")}
    embedded = keras.layers.Flatten()(keras.layers.Embedding(4, 2)(inputs["dose"]))
    model = keras.Model(inputs, keras.layers.Dense(1)(keras.layers.Concatenate()([inputs["mass"], embedded])))
    ex = Explainer(model, X, MARGIN)
    assert list(ex.capabilities.features) == ["dose", "mass"]

    def own(rows):
        return model.predict({name: rows[[name]].to_numpy() for name in inputs}, 200, verbose=0)

    assert_exact(ex, own, X, **SINGLE)


def test_a_keras_model_that_is_trained_further_is_noticed():
    model = dense(1, None, "mse")
    ex = Explainer(model, X, MARGIN)
    ex.curves("age")
    model.set_weights([own + 0.5 for own in model.get_weights()])
    with pytest.raises(ValueError, match="have changed"):
        ex.curves("mass")


def session(model, example, **options):
    return onnxruntime.InferenceSession(to_onnx(model, example, options=options or None).SerializeToString())


ONE_ROW = X[:1].to_numpy(np.float32)


@pytest.mark.parametrize("zipmap", [True, False])
@pytest.mark.parametrize("labels", [[1, 2, 3], ["low", "medium", "high"]])
def test_onnx_gives_probabilities_under_its_own_labels_with_no_y(zipmap, labels):
    model = LogisticRegression().fit(X, np.array(labels)[GRADES])
    ex, place = Explainer(session(model, ONE_ROW, zipmap=zipmap), X), list(model.classes_).index(labels[0])
    assert_exact(ex, lambda rows: model.predict_proba(rows)[:, place], X, target=labels[0], **SINGLE)


def test_onnx_with_an_input_for_each_column():
    table = X.assign(**{"home town": np.resize(["a", "b", "c"], 200)})
    encoder = make_column_transformer((OneHotEncoder(), ["home town"]), (StandardScaler(), ["age", "mass"]))
    model = make_pipeline(encoder, RandomForestClassifier(3, max_depth=3, random_state=0)).fit(table, EVENTS)
    ex = Explainer(session(model, table.drop(columns="dose").iloc[:1, ::-1]), table, EVENTS)
    assert list(ex.capabilities.features) == ["age", "mass", "home town"]
    assert_exact(ex, lambda rows: model.predict_proba(rows)[:, 1], table, **SINGLE)


@pytest.mark.parametrize("batch", [None, 1, 7])
def test_an_onnx_regression_with_any_size_of_batch(batch):
    from skl2onnx.common.data_types import FloatTensorType

    model = Ridge().fit(X, MARGIN)
    graph = to_onnx(model, initial_types=[("X", FloatTensorType([batch, 3]))])
    ex = Explainer(onnxruntime.InferenceSession(graph.SerializeToString()), X)
    assert_exact(ex, model.predict, X, scale="response", **SINGLE)


def test_the_scores_of_an_onnx_classifier_are_not_taken_for_logits():
    ex = Explainer(session(LinearSVC().fit(X, GRADES), ONE_ROW), X, GRADES)
    with pytest.warns(UserWarning, match="drawn as they are"):
        assert ex.capabilities.scales == ["score"]
