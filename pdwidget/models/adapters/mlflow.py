"""MLflow's pyfunc models. A classifier's `predict` gives hard labels, so the model inside is used instead."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.lazy import lazy
from pdwidget.data.forms import ArrayForm, Form
from pdwidget.data.table import Table
from pdwidget.models.adapters.base import Adapter
from pdwidget.models.adapters.function import Function

# Those whose wrapper only hands the rows on.
_FLAVORS = "catboost keras lightgbm onnx pytorch sklearn statsmodels tensorflow xgboost"


class PyFunc(Function):
    """Of a known flavour it stands for the model inside. Any other is called as a function."""

    @lazy
    def _schema(self) -> Any:
        return self.estimator.metadata.get_input_schema()

    @property
    def parts(self) -> list[Any]:
        from pdwidget.models.model import Model  # which is built on the adapters

        package, flavor, *_ = f"{self.estimator.loader_module}.".split(".")
        if package != "mlflow" or flavor not in _FLAVORS.split():
            return []
        inner = self.estimator.get_raw_model()
        if self.column_names is None or Model.of(inner).column_names is not None:
            return [inner]
        return [_by_name(self.column_names), inner]

    @property
    def column_names(self) -> list[Hashable] | None:
        schema = self._schema
        is_named = schema and not schema.is_tensor_spec() and schema.has_input_names()
        return list(schema.input_names()) if is_named else None

    def forms(self, table: Table) -> list[Form]:
        is_tensor = self._schema and self._schema.is_tensor_spec()
        return [ArrayForm(), Form()] if is_tensor else [Form(), ArrayForm()]

    def column_types(self, columns: list[pd.Series]) -> dict[int, Any]:
        """MLflow refuses 64-bit integers where the signature has floats."""
        kinds = (
            [getattr(own, "name", None) for own in self._schema.input_types()] if self.column_names else []
        )
        floats = {"float": np.float32, "double": np.float64}
        return {place: floats[kind] for place, kind in enumerate(kinds) if kind in floats}

    @lazy
    def _held_classes(self) -> list[Any]:
        """Of any model with probabilities that a PythonModel is, or holds."""
        own = getattr(self.estimator._model_impl, "python_model", None)
        held = [own, *getattr(own, "__dict__", {}).values()]
        return [
            label for each in held if hasattr(each, "predict_proba") for label in Adapter(each).classes or []
        ]

    def predict(self, X: Any) -> Any:
        predictions = self.estimator.predict(X)
        if self._held_classes and not self._gives_more_than_labels:
            if pd.DataFrame(predictions).isin(self._held_classes).all(axis=None):
                raise TypeError(
                    "This MLflow model returns class labels, whose mean is no probability. Pass the "
                    "classifier that model.unwrap_python_model() holds, or a function of its probabilities."
                )
            self._gives_more_than_labels = True
        return predictions

    _gives_more_than_labels = False


def _by_name(names: list[Hashable]) -> Any:
    """A step that takes the signature's columns, for a model that knows only their order."""
    from sklearn.compose import make_column_transformer

    step = make_column_transformer(("passthrough", names)).set_output(transform="default")
    return step.fit(pd.DataFrame(0.0, [0], names))


ADAPTERS: dict[str, type[Adapter]] = {"mlflow.PyFuncModel": PyFunc}
