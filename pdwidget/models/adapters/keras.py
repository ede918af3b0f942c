"""Keras models, on any backend, that take one matrix or else one named input for each column."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.models.adapters.base import Adapter, as_columns
from pdwidget.models.adapters.neural import PROBABILITIES, VALUES, Meaning, Network
from pdwidget.models.links import Logit, Softmax
from pdwidget.models.routes.encoding import Cast

_REGRESSION_LOSSES = ("mse", "meansquarederror", "mae", "meanabsoluteerror", "huber", "logcosh")


class Keras(Network):
    to_probabilities = "a model that ends in a sigmoid or softmax activation"

    @property
    def _inputs(self) -> Any:
        """A model that is a class of the user's own does not declare them."""
        return getattr(self.estimator, "inputs", None) or []

    @property
    def column_names(self) -> list[Hashable] | None:
        return [own.name for own in self._inputs] if len(self._inputs) > 1 else None

    @property
    def column_count(self) -> int | None:
        return self._inputs[0].shape[1] if [len(own.shape) for own in self._inputs] == [2] else None

    def declared(self, outputs: Floats) -> Meaning | None:
        """By the loss that it was compiled with."""
        loss: Any = getattr(self.estimator, "loss", None)
        name = loss if isinstance(loss, str) else getattr(loss, "__name__", type(loss).__name__)
        name = name.lower().replace("_", "")
        if name in _REGRESSION_LOSSES:
            return VALUES
        if not name.endswith("crossentropy"):
            return None
        activation = getattr(self.estimator.layers[-1], "activation", None)
        if getattr(activation, "__name__", None) in ("sigmoid", "softmax"):
            return PROBABILITIES
        if hasattr(loss, "get_config") and loss.get_config().get("from_logits"):
            return Meaning("classes", Logit() if name.startswith("binary") else Softmax())
        return None

    def predict(self, X: Any) -> Floats:
        import keras

        if self.column_names is None:
            given: Any = np.array(Cast()(X), np.float32, order="C")
        else:
            columns = [
                np.array(X.iloc[:, place], own.dtype.replace("string", "O")).reshape(-1, *own.shape[1:])
                for place, own in enumerate(self._inputs)
            ]
            given = keras.tree.pack_sequence_as(self.estimator.input, columns)
        outputs = keras.tree.flatten(self.estimator(given, training=False))
        if len(outputs) > 1:
            raise TypeError(
                f"This model has {len(outputs)} heads. Pass keras.Model(model.input, model.outputs[0]), or "
                "the like for another head."
            )
        return as_columns(keras.ops.convert_to_numpy(outputs[0]))


ADAPTERS: dict[str, type[Adapter]] = {"keras.Model": Keras}
