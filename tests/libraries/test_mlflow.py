import mlflow
import numpy as np
import pandas as pd
import pytest
import torch
from mlflow.models import infer_signature
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from pdwidget import Explainer
from tests.oracle import assert_exact

RNG = np.random.default_rng(0)
X = pd.DataFrame({"age": RNG.normal(size=200), "dose": RNG.integers(0, 4, 200), "mass": RNG.random(200)})
EVENTS = pd.Series(RNG.logistic(size=200) < X["age"] - X["dose"]).astype(int)
SHUFFLED = X.assign(other=1.5).iloc[:, ::-1]


@pytest.fixture
def loaded(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def through_a_folder(flavor, **options):
        flavor.save_model(path="model", pip_requirements=[], signature=infer_signature(X * 1.0), **options)
        return mlflow.pyfunc.load_model("model")

    return through_a_folder


class Wrapped(mlflow.pyfunc.PythonModel):
    def __init__(self, classifier, method):
        self.classifier, self.method = classifier, method

    def predict(self, context, model_input, params=None):
        return getattr(self.classifier, self.method)(model_input)


def test_a_classifier_gives_its_probabilities_its_route_and_its_refits(loaded):
    forest = RandomForestClassifier(5, min_samples_leaf=9, random_state=0).fit(X, EVENTS)
    model = loaded(mlflow.sklearn, sk_model=forest, serialization_format="cloudpickle")
    assert set(model.predict(X * 1.0)) == {0, 1}
    ex = Explainer(model, SHUFFLED, EVENTS)
    assert_exact(ex, lambda rows: forest.predict_proba(rows)[:, 1], X, "trees")
    assert ex.curves("age", bands=True, refits=20).to_frame()["lower"].notna().all()


def test_the_signature_names_the_columns_of_a_model_that_was_fitted_on_an_array(loaded):
    linear = LogisticRegression().fit(X.to_numpy(), EVENTS)
    ex = Explainer(
        loaded(mlflow.sklearn, sk_model=linear, serialization_format="cloudpickle"), SHUFFLED, EVENTS
    )
    assert_exact(ex, lambda rows: linear.predict_proba(rows.to_numpy())[:, 1], X, "linear")
    assert ex.curves("age", bands=True, refits=20).to_frame()["lower"].notna().all()


def test_a_network_inside_is_read_as_one(loaded):
    module = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.Dropout())
    ex = Explainer(
        loaded(mlflow.pytorch, pytorch_model=module, serialization_format="pickle"), SHUFFLED, EVENTS
    )

    def own(rows):
        return module[0](torch.tensor(rows.to_numpy(np.float32))).softmax(1)[:, 1].detach().numpy()

    assert_exact(ex, own, X, "predict", tolerance=1e-5)


def test_a_python_model_is_called_with_its_signature(loaded):
    linear = LogisticRegression().fit(X, EVENTS)
    ex = Explainer(loaded(mlflow.pyfunc, python_model=Wrapped(linear, "predict_proba")), SHUFFLED, EVENTS)
    assert_exact(ex, lambda rows: linear.predict_proba(rows)[:, 1], X, "predict", scale="prob")


def test_the_labels_of_a_python_model_are_not_averaged(loaded):
    model = loaded(mlflow.pyfunc, python_model=Wrapped(LogisticRegression().fit(X, EVENTS), "predict"))
    with pytest.raises(ValueError, match=r"returns class labels.*unwrap_python_model"):
        Explainer(model, X, EVENTS).curves()
