"""`fit` changes a model in place. A snapshot stays as the model was."""

from copy import copy, deepcopy
from typing import Any

from pdwidget.models.adapters import adapt, is_known, library_of
from pdwidget.models.model import Model


def snapshot(model: Model) -> Model:
    """The model itself, unless it is a known library's: any other may not survive being copied."""
    if not is_known(model.final.estimator):
        return model
    return Model(tuple(map(_copied, model.steps)), adapt(_copied(model.final.estimator)))


def _copied(part: Any) -> Any:
    """A fit mostly replaces attributes and leaves their old values whole, so a forest's trees are shared."""
    if not hasattr(part, "get_params"):
        return part
    if hasattr(part, "partial_fit") or getattr(part, "warm_start", False):
        return deepcopy(part)
    own = copy(part)
    for name in {"steps", "transformer_list"}.intersection(vars(own) if library_of(own) == "sklearn" else ()):
        setattr(own, name, [(label, _copied(inner)) for label, inner in getattr(own, name)])
    return own
