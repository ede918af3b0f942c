"""The registry of views. A new view is one module here, and one entry in `VIEWS`."""

from collections.abc import Callable
from typing import Any

from pdwidget.common.errors import check_choice
from pdwidget.explainer.api import Explainer
from pdwidget.results import files
from pdwidget.widget.controls import Control, select
from pdwidget.widget.request import Request
from pdwidget.widget.views.base import REPORT, TABLE_FORMATS, View
from pdwidget.widget.views.contrasts import ContrastsView
from pdwidget.widget.views.curves import CurvesView
from pdwidget.widget.views.diagnostics import DiagnosticsView
from pdwidget.widget.views.importance import ImportanceView
from pdwidget.widget.views.interactions import InteractionsView
from pdwidget.widget.views.what_if import WhatIfView

VIEWS: dict[str, type[View]] = {
    "curves": CurvesView,
    "contrasts": ContrastsView,
    "diagnostics": DiagnosticsView,
    "what_if": WhatIfView,
    "importance": ImportanceView,
    "interactions": InteractionsView,
}


def check(request: Request) -> None:
    """Raises if the request could not be shown, as far as can be told without computing it."""
    name = request.traits.view
    check_choice("view", name, VIEWS)
    request.check()
    if name != "curves" and (reason := VIEWS[name].why_not(request.explainer.capabilities)):
        raise ValueError(f"view: {name!r} {reason}.")


def compute(
    request: Request, previous: View | None = None, on_partial: Callable[[View], None] = lambda partial: None
) -> View:
    if isinstance(request.source, Explainer):
        _ = request.source.capabilities  # so that the controls appear before a slow result does
    kind = VIEWS[request.traits.view]
    return kind.compute(request, previous if isinstance(previous, kind) else None, on_partial)


def patch(
    request: Request, whole: View | None, shown: View | None, on_partial: Callable[[View], None]
) -> View | None:
    kind = VIEWS[request.traits.view]
    if request.in_view and isinstance(whole, kind) and isinstance(shown, kind):
        return kind.patch(request, whole, shown, on_partial)
    return None


def controls(request: Request, shown: View | None) -> dict[str, Control]:
    """By id."""
    if not request.titles:
        return {}
    kind = VIEWS[request.traits.view]
    found = list(kind.controls(request, shown if isinstance(shown, kind) else None))
    if capabilities := request.capabilities:
        why_not = {name: reason for name, own in VIEWS.items() if (reason := own.why_not(capabilities))}
        names = [(name, own.name) for name, own in VIEWS.items()]
        found.insert(0, select("view", "View", request.traits.view, names, why_not))
    return {control.id: control for control in found}


def describe(request: Request, shown: View | None) -> dict[str, Any]:
    """The part of a `Frame` of js/src/wire.ts that depends on the view."""
    tables = TABLE_FORMATS if shown and shown.has_table else {}
    # The menu says when the file would hold lines of single rows.
    report = {REPORT: "Report with ICE lines" if request.traits.ice else "Report"}
    return {
        "controls": [control.to_wire() for control in controls(request, shown).values()],
        "notes": list(shown.notes) if shown else [],
        "hint": shown.hint(request) if shown else "",
        "caption": (shown.caption or None) if shown and not shown.is_draft else None,
        "formats": files.FORMATS | tables | (report if request.capabilities else {}),
    }
