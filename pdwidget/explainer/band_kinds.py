"""Which kinds of band an explainer can give, and which one some settings ask for."""

from collections.abc import Mapping

from pdwidget.common.methods import BANDS, METHODS
from pdwidget.explainer.settings import Settings
from pdwidget.explainer.state import ExplainerState


def band_kind(state: ExplainerState, settings: Settings) -> str | None:
    """None for no band. A kind that cannot be given is an error."""
    if not settings.bands:
        return None
    reasons = why_not_with(settings, why_not_by_kind(state))
    if reason := reasons.get(kind := chosen_kind(settings, reasons)):
        raise ValueError(f"bands: {reason}")
    if settings.simultaneous and (reason := why_not_simultaneous(state, settings)):
        raise ValueError(f"simultaneous: {reason}")
    return kind


def why_not_simultaneous(state: ExplainerState, settings: Settings) -> str | None:
    """They, and the test of a flat curve, are given where the coverage benchmark shows that they hold."""
    if state.route != "linear":
        return (
            "Simultaneous bands need a linear, generalised linear or Cox model. For a forest they held the "
            "whole curve too seldom."
        )
    if any(METHODS[name].twins for name in settings.methods):
        return "Simultaneous bands are for partial dependence and ALE only."
    return None


def chosen_kind(settings: Settings, reasons: Mapping[str, str]) -> str:
    if isinstance(settings.bands, str):
        return settings.bands
    return "bootstrap" if "analytic" in reasons else "analytic"


def why_not_by_kind(state: ExplainerState) -> dict[str, str]:
    """For each kind that some model rules out."""
    reasons = {}
    for kind in BANDS:
        for model in reversed(state.models):
            if reason := model.why_no_analytic if kind == "analytic" else model.why_no_refit:
                reasons[kind] = reason if model.name is None else f"{model.name}: {reason}"
    return reasons


def why_not_with(settings: Settings, by_kind: Mapping[str, str]) -> dict[str, str]:
    """Adds what the settings rule out."""
    if not all(METHODS[name].pointwise for name in settings.methods):
        return {"analytic": "Analytic bands are for partial dependence only.", **by_kind}
    if settings.scale == "mortality":
        return {"analytic": "Analytic bands are not given for mortality.", **by_kind}
    return dict(by_kind)
