"""A report as HTML. Its words are plain markup, and js/src/report.ts draws its charts from stored data."""

import gzip
import json
from base64 import b64encode
from collections.abc import Hashable, Sequence
from datetime import date
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

from pdwidget.common.progress import checkpoint
from pdwidget.results.spreadsheet import to_csv
from pdwidget.widget import library
from pdwidget.widget.controls import button
from pdwidget.widget.report import summary
from pdwidget.widget.report.choices import Choice
from pdwidget.widget.report.prose import Markup, caption, tag
from pdwidget.widget.report.sections import Section, Stop
from pdwidget.widget.report.store import Store
from pdwidget.widget.request import Request
from pdwidget.widget.views.curves import CurvesView

# Pixels of a phone, and of two columns of panels. A wider page or a printed one repeats those columns.
WIDTHS = (330, 580)
# Vega compiles its expressions, which needs `unsafe-eval`. Nothing can be fetched or sent.
POLICY = "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval' blob:; style-src 'unsafe-inline'"
HEAD = f"""<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{POLICY}">"""
STYLE = Path(__file__).with_name("page.css")
NO_SCRIPTS = "The charts need JavaScript. Save this file, and open it in a web browser."


def html(request: Request, title: str | None, sections: Sequence[Section], warnings: Sequence[str]) -> str:
    curves = next(cast(CurvesView, own.stops[0][1].view).curves for own in sections if own.name == "curves")
    title = f"Model report: {curves.measure.name}" if title is None else title
    with request.explainer.state.in_use() as state:
        described = summary.model_and_data(state, curves)
    data = _StoredSections(list(request.titles))
    parts = {"model": ("Model and data", [described, *(tag("p", own, class_="finding") for own in warnings)])}
    parts |= {own.name: (own.title, data.section(own)) for own in sections}
    parts["features"] = ("Features", [summary.features(curves)])

    links = [tag("a", heading, href=f"#{name}") for name, (heading, _) in parts.items()]
    notices = data.download("Licences", "licences.txt", (library.STATIC / "LICENSES.txt").read_text("utf-8"))
    made = caption(f"Written by pdwidget {version('pdwidget')} on {date.today().isoformat()}.")
    body = [
        tag("header", tag("h1", title), made, tag("nav", *links), tag("noscript", tag("p", NO_SCRIPTS))),
        tag("main", *(tag("section", tag("h2", own), *rest, id=name) for name, (own, rest) in parts.items())),
        tag("footer", "The charts are drawn with Vega and Vega-Lite. ", notices),
        _packed("app", library.packed(level=6)[1]),
        _packed("data", gzip.compress(data.json().encode(), compresslevel=6, mtime=0)),
        _packed("numbers", gzip.compress(data.store.buffer, compresslevel=6, mtime=0)),
        tag("script", _text(library.STATIC / "report.js"), type="module"),
    ]
    head = tag("head", Markup(HEAD), tag("title", title), tag("style", _text(STYLE)))
    return "<!doctype html>\n" + tag("html", head, tag("body", *body), lang="en")


def _text(file: Path) -> Markup:
    return Markup(file.read_text("utf-8"))


def _packed(name: str, content: bytes) -> Markup:
    return tag("script", Markup(b64encode(content).decode()), type="application/gzip", id=f"packed-{name}")


class _StoredSections:
    """A `Report` of js/src/stored.ts."""

    def __init__(self, features: Sequence[Hashable]) -> None:
        self.store = Store()
        self._features = {name: at for at, name in enumerate(features)}
        self._sections: dict[str, list[dict[str, Any]]] = {}

    def json(self) -> str:
        close = button("focus", "Close", None).but(place="focus").to_wire()
        report = {"values": self.store.values, "sections": self._sections, "close": close}
        return json.dumps(report, allow_nan=False, separators=(",", ":"))

    def section(self, section: Section) -> list[Markup]:
        """Stores its stops, and gives its markup. The text of all but the first stop is hidden."""
        if section.why_not:
            return [tag("p", section.why_not)]
        texts = [[stop.text[0], self._downloads(stop), *stop.text[1:]] for _, stop in section.stops]
        # In the order of their places under a chart, so that a hidden text never moves a shown one.
        every = list(
            dict.fromkeys(own[at] for at in range(max(map(len, texts))) for own in texts if at < len(own))
        )
        self._sections[section.name] = [
            self._stop(*pair) | {"texts": list(map(every.index, own))}
            for pair, own in zip(section.stops, texts, strict=True)
        ]
        under = [tag("div", own, class_="text", hidden=own not in texts[0]) for own in every]
        return [tag("p", section.introduction, class_="introduction"), tag("div", class_="view"), *under]

    def download(self, words: str, name: str, text: str) -> Markup:
        return tag("button", words, type="button", data_name=name, data_value=self.store.shared(text)["$"])

    def _downloads(self, stop: Stop) -> Markup:
        buttons = [
            self.download(f"{words} (CSV)", f"{words.lower().replace(' ', '-')}.csv", to_csv(table).decode())
            for words, table in stop.tables.items()
        ]
        return tag("p", "Download ", *buttons, class_="downloads")

    def _stop(self, combination: Choice, stop: Stop) -> dict[str, Any]:
        checkpoint()
        store = self.store
        layouts = [
            {
                "width": width,
                "picture": store.picture(stop.view.picture(width)),
                "enlarged": [store.picture(own.picture(width))["grid"]["focus"] for own in stop.enlarged],
            }
            for width in WIDTHS
        ]
        return {
            "answers": dict(combination.answers),
            "controls": [control.to_wire() for control in combination.controls],
            "notes": stop.view.notes,
            "hint": stop.hint,
            "features": [self._features.setdefault(name, len(self._features)) for name in stop.features],
            "layouts": layouts,
        }
