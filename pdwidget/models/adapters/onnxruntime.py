"""ONNX Runtime sessions that take one matrix, or else one named input for each column."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats
from pdwidget.common.errors import listing
from pdwidget.models.adapters.base import Adapter, as_columns
from pdwidget.models.adapters.neural import PROBABILITIES, UNKNOWN, VALUES, Meaning, Network, are_shares

_DTYPES = {"float": "float32", "double": "float64", "string": "O"}
_CONVERTERS = ("skl2onnx", "OnnxMLTools")  # they give each classifier an output of labels


class Session(Network):
    to_probabilities = "a model that was exported with its sigmoid or softmax"

    @property
    def _inputs(self) -> list[Any]:
        return list(self.estimator.get_inputs())

    @property
    def column_names(self) -> list[Hashable] | None:
        return [own.name for own in self._inputs] if len(self._inputs) > 1 else None

    @property
    def column_count(self) -> int | None:
        shape = self._inputs[0].shape
        return shape[1] if self.column_names is None and len(shape) == 2 and type(shape[1]) is int else None

    @staticmethod
    def spelling(name: Hashable) -> str:
        """skl2onnx turns a column's name into an identifier."""
        return "".join(letter if letter.isalnum() else "_" for letter in str(name))

    def _run(self, X: Any, output: str) -> pd.DataFrame:
        """A ZipMap's dictionaries become columns."""
        inputs, feed = self._inputs, {}
        for place, own in enumerate(inputs):
            kind = own.type.removeprefix("tensor(").removesuffix(")")
            given = np.asarray(X if len(inputs) == 1 else X.iloc[:, place])
            cells = given.astype(_DTYPES.get(kind, kind))
            if cells.dtype.kind in "iu" and (cells != given).any():
                raise ValueError(f"The model's input {own.name!r} takes only whole numbers.")
            feed[own.name] = cells.reshape(len(cells), -1) if len(own.shape) > 1 else cells.ravel()
        # A model that was exported without a dynamic batch takes exactly as many rows as its example had.
        rows, declared = len(cells), next(iter(inputs[0].shape), None)
        size, found = declared if type(declared) is int and declared > 0 else rows, []
        for batch in np.resize(np.arange(rows), (-(-rows // size), size)):
            found += self.estimator.run([output], {name: cells[batch] for name, cells in feed.items()})
        if isinstance(found[0], list):
            return pd.DataFrame([row for batch in found for row in batch][:rows])
        return pd.DataFrame(np.concatenate([batch.reshape(size, -1) for batch in found])[:rows])

    def _outputs(self, *, of_labels: bool) -> list[str]:
        outputs = self.estimator.get_outputs()
        return [own.name for own in outputs if own.type.startswith(("tensor(int", "tensor(str")) == of_labels]

    def _numbers(self, X: Any) -> pd.DataFrame:
        """A classifier gives both labels and probabilities."""
        if len(outputs := self._outputs(of_labels=False)) != 1:
            raise TypeError(
                "The model must have one output of probabilities or other real numbers, but it has "
                f"{listing(outputs) if outputs else 'none'}. Pass a function that runs it and returns those."
            )
        return self._run(X, outputs[0])

    def predict(self, X: Any) -> Floats:
        return as_columns(self._numbers(X).to_numpy())

    def declared(self, outputs: Floats) -> Meaning | None:
        """A classifier without probabilities, such as an SVM, gives scores in their place."""
        if self._outputs(of_labels=True):
            return PROBABILITIES if are_shares(outputs) else UNKNOWN
        return VALUES if self.estimator.get_modelmeta().producer_name in _CONVERTERS else None

    def named_classes(self, X: Any, shares: Floats, labels: pd.Series | None) -> list[Any]:
        """From the keys of its probabilities, or else from the label that it gives each likeliest class."""
        if any(own.type.startswith("seq(map") for own in self.estimator.get_outputs()):
            return list(self._numbers(X).columns.tolist())
        names = super().named_classes(X, shares, labels)
        if not (outputs := self._outputs(of_labels=True)):
            return names
        given = self._run(X, outputs[0])[0].groupby(shares.argmax(axis=1))
        seen = given.agg(lambda own: own.mode().iloc[0]).to_dict()
        if all(names[place] == label for place, label in seen.items()):
            return names
        return [seen.get(place, f"output {place}") for place in range(len(names))]


ADAPTERS: dict[str, type[Adapter]] = {"onnxruntime.InferenceSession": Session}
