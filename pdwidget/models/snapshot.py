"""`fit` changes a model in place. A snapshot stays as the model was."""

from pdwidget.models.adapters import adapt
from pdwidget.models.adapters.base import copied
from pdwidget.models.model import Model


def snapshot(model: Model) -> Model:
    """The model itself, if its adapter cannot copy it."""
    if not model.final.can_copy:
        return model
    samplers = tuple((place, copied(sampler)) for place, sampler in model.samplers)
    return Model(tuple(map(copied, model.steps)), adapt(model.final.copy()), samplers)
