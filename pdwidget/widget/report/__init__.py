"""One HTML file that shows the widget's views with no kernel. js/src/report.ts is its other side."""

from os import PathLike
from pathlib import Path
from typing import Any

from pandas.api.types import is_list_like

from pdwidget.charts.plot import check_text
from pdwidget.common import limits
from pdwidget.common.progress import warn, warnings_to
from pdwidget.explainer.api import Explainer
from pdwidget.explainer.settings import Settings, as_list
from pdwidget.widget import views
from pdwidget.widget.report import page
from pdwidget.widget.report.sections import sections_of
from pdwidget.widget.request import Request
from pdwidget.widget.traits import Traits

MOST_FEATURES = 100  # unless more are asked for
# Of the traits that are no settings, those that a report follows.
FOLLOWED = ("share_y", "bins", "order")


def write(
    path: str | PathLike[str],
    explainer: Explainer,
    title: str | None,
    settings: dict[str, Any],
    shown: Traits | None = None,
) -> None:
    path = Path(path).expanduser()
    if path.suffix.lower() not in (".html", ".htm"):
        raise ValueError(f"path: {path.name!r} must end in .html.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"path: there is no folder {str(path.parent)!r}.")
    path.write_bytes(contents(explainer, title, settings, shown))


def contents(
    explainer: Explainer, title: str | None, settings: dict[str, Any], shown: Traits | None = None
) -> bytes:
    """`shown` is what a widget has set. `settings` go before it."""
    if title is not None:
        check_text("title", title)
    request, times = _request(explainer, settings, shown)
    warnings: dict[str, None] = {}
    # Each choice of the reader's would repeat them.
    with warnings_to(warnings.setdefault):
        parts = sections_of(request, times)
    for warning in warnings:
        warn(warning)
    return page.html(request, title, parts, list(warnings)).encode(errors="replace")


def _request(
    explainer: Explainer, settings: dict[str, Any], shown: Traits | None
) -> tuple[Request, list[float]]:
    """What the report opens with, and the horizons that were listed."""
    settings = {name: own for name, own in settings.items() if name != "features" or own is not None}
    times = []
    if is_list_like(settings.get("time")):
        times = as_list(settings["time"])
        if not 0 < len(times) <= limits.GROUPS:
            raise ValueError(
                f"time has {len(times)} horizons. It needs one, and the limit is {limits.GROUPS}."
            )
        for time in times:
            Settings(time=time)
        settings["time"] = times[0]
    Settings.of(**settings)
    kept = {*Settings.defaults(), *FOLLOWED} - {"nvars", *["features"] * ("nvars" in settings)}
    values = {name: own for name, own in (vars(shown) if shown else {}).items() if name in kept}
    values["nvars"] = min(len(explainer.capabilities.features), MOST_FEATURES)
    request = Request(explainer, Traits(**values | settings))
    views.check(request)
    return request, times
