"""PyTorch modules that take one tensor of rows by columns."""

from copy import deepcopy
from typing import Any

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.common.lazy import lazy
from pdwidget.models.adapters.base import Adapter, as_columns
from pdwidget.models.adapters.neural import Network
from pdwidget.models.routes.encoding import Cast


class Module(Network):
    to_probabilities = "torch.nn.Sequential(model, torch.nn.Sigmoid()), or Softmax(1) with several classes,"
    can_copy = True

    def copy(self) -> Any:
        """In evaluation mode. Switching the user's own module would disturb a training loop that goes on."""
        import torch

        # A tensor that was computed from the weights, such as a cached activation, refuses to be copied.
        held = (value for part in self.estimator.modules() for value in vars(part).values())
        computed = {id(own): own.detach() for own in held if torch.is_tensor(own) and not own.is_leaf}
        module = deepcopy(self.estimator, computed)
        for part in module.modules():
            part.training = False  # an exported program refuses `eval`
        return module

    @lazy
    def _module(self) -> Any:
        return self.copy() if any(part.training for part in self.estimator.modules()) else self.estimator

    def predict(self, X: Any) -> Floats:
        import torch

        weights = (own for own in self._module.parameters() if own.is_floating_point())
        like = next(weights, torch.empty(0))
        with torch.no_grad():
            outputs = self._module(torch.tensor(np.ascontiguousarray(Cast()(X))).to(like))
        if not torch.is_tensor(outputs):
            raise TypeError(
                f"This {self.kind} returns a {type(outputs).__name__}, not one tensor. Pass a function that "
                "calls it and returns the output that you want."
            )
        return as_columns(outputs.cpu().double().numpy())


ADAPTERS: dict[str, type[Adapter]] = {"torch.Module": Module}
