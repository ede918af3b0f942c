"""What a report file holds. tests/ui/test_report.py reads it in a browser."""

import gzip
import io
import json
import re
from base64 import b64decode
from html import unescape

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

from pdwidget import Explainer, PDWidget
from pdwidget.common import limits
from tests import datasets
from tests.widget import models
from tests.widget.peer import Peer


class Report:
    def __init__(self, content):
        self.html = content.decode()
        packed = dict(re.findall(r'id="packed-(\w+)">([^<]*)<', self.html))
        self.json, self.numbers = (gzip.decompress(b64decode(packed[name])) for name in ("data", "numbers"))
        self.data = json.loads(self.json)
        self.text = unescape(
            re.sub(r"<[^>]*>", " ", re.sub(r"<(script|style).*?</\1>", "", self.html, flags=re.S))
        )

    def expanded(self, value):
        def hook(own):
            if "dtype" in own:
                return np.frombuffer(self.numbers, own["dtype"], own["length"], own["offset"])
            return self.expanded(self.data["values"][own["$"]]) if "$" in own else own

        return json.loads(json.dumps(value), object_hook=hook)

    def stops(self, section="curves"):
        return self.data["sections"][section]

    def panels(self, section="curves"):
        return self.expanded(self.stops(section)[0]["layouts"][0]["picture"])["grid"]["panels"]

    def controls(self, section="curves"):
        controls = self.stops(section)[0]["controls"]
        return {own["label"]: [option["text"] for option in own.get("options", [])] for own in controls}

    def tables(self, name):
        places = re.findall(rf'data-name="{name}.csv" data-value="(\d+)"', self.html)
        return [pd.read_csv(io.StringIO(self.data["values"][int(at)].lstrip("\ufeff"))) for at in places]


@pytest.fixture
def written(tmp_path):
    def write(source, *arguments, **settings):
        source.report(tmp_path / "model.html", *arguments, **settings)
        return Report((tmp_path / "model.html").read_bytes())

    return write


def test_it_holds_every_feature_with_the_numbers_of_the_model(written):
    X, y = datasets.friedman(200, 8)
    model = LinearRegression().fit(X, y)
    report = written(Explainer(model, X, y))
    assert (
        {own["title"] for own in report.panels()}
        == {own["title"] for own in report.panels("diagnostics")}
        == set(X)
    )
    plain, centred = report.tables("curves")
    for name, own in plain.groupby("feature"):
        brute = [model.predict(X.assign(**{name: value})).mean() for value in own["value"]]
        np.testing.assert_allclose(own["estimate"], brute)
    assert (centred.groupby("feature")["estimate"].first() == 0).all()
    (directions,) = report.tables("directions")[:1]
    rising = directions.set_index("feature")["direction"][X.columns] == "rises"
    assert rising.tolist() == (model.coef_ > 0).tolist()
    for words in ("LinearRegression", "No pair of these features interacts", "None in this file"):
        assert words in report.text
    assert not re.search(r"\b(src|href)=\"(?!#)", report.html)


def test_no_row_is_in_it_by_default(written):
    model, X, y = models.untidy()
    report = written(Explainer(model, X.assign(note="secret"), y))
    everything = report.html + report.json.decode()
    assert "row-1" not in everything
    assert "secret" not in everything
    assert all(panel["ice"] is None for panel in report.panels())
    assert "ICE lines" not in report.controls()
    own = np.concatenate([X["ratio"].dropna(), y, model.predict(X)])
    assert not np.isin(own, np.frombuffer(report.numbers)).any()


def test_a_rare_level_does_not_give_away_its_outcome(written):
    X = pd.DataFrame({"clinic": ["large"] * 90 + ["middle"] * 9 + ["small"], "x": np.arange(100.0)})
    y = np.append(np.arange(99.0), 4321.5)
    explainer = Explainer(lambda rows: rows.x, X, y)
    assert 4321.5 in explainer.diagnostics("clinic").to_frame()["observed"].tolist()
    report = written(explainer)
    assert 4321.5 not in np.frombuffer(report.numbers)
    # The total, less the other two levels, would give it too.
    assert report.tables("diagnostics")[0].query("feature == 'clinic'")["level"].tolist() == ["large"]
    assert "2 bins are left out" in report.text
    assert "bins are left out" in written(Explainer(lambda rows: rows.x, X[-8:], y[-8:])).text


def test_ice_lines_are_linked_across_panels_but_not_to_their_rows(written):
    X = pd.DataFrame({"a": np.arange(40.0), "b": np.arange(40.0) % 7, "c": np.arange(40.0) % 5})
    report = written(Explainer(lambda rows: rows.a + 0 * rows.b, X), ["b", "c"], ice=True)
    first, second = (panel["ice"] for panel in report.panels())
    heights = [own["heights"].reshape(40, -1)[np.argsort(own["rows"]), 0] for own in (first, second)]
    np.testing.assert_array_equal(*heights)
    assert abs(np.corrcoef(heights[0], X["a"])[0, 1]) < 0.6
    assert "holds the ICE lines of single rows" in report.text
    assert "because it needs y" in report.text


def test_horizons_are_round_times_or_those_listed(written):
    explainer = Explainer(*models.pbc(), labels={"time_unit": "days"})
    controls = written(explainer, "bili").controls()
    assert controls["Horizon"] == ["1000 days", "1788 days", "2000 days", "3000 days", "4000 days"]
    with pytest.warns(UserWarning, match="past the model's last time") as caught:
        report = written(explainer, "bili", time=[99999, 365])
    assert len(caught) == 1
    assert len(report.controls()["Horizon"]) == len(report.stops("diagnostics")) == 2


def test_a_choice_that_the_model_refuses_is_disabled(written):
    X, y = datasets.friedman(100, 5)
    explainer = Explainer(LogisticRegression().fit(X, y > y.mean()), X)
    stops = written(explainer, "x0", method="causal", scale="logodds").stops()
    scale = stops[0]["controls"][0]
    assert [own["text"] for own in scale["options"] if not own["whyNot"]] == ["Log-odds"]
    assert {stop["answers"]["scale"] for stop in stops} == {scale["value"]}


def test_compared_models_and_groups(written):
    report = written(Explainer(*models.forest_and_cox()), "bili", by="sex", time=[1000])
    assert len(report.tables("directions")[0]) == 4
    assert "because it needs one model" in report.text


@pytest.mark.parametrize(
    ("name", "settings", "error", "words"),
    [
        ("model.pdf", {}, ValueError, "must end in .html"),
        ("nowhere/model.html", {}, FileNotFoundError, "no folder"),
        ("model.html", {"centre": True}, TypeError, "center"),
        ("model.html", {"features": "doze"}, ValueError, "dose"),
        ("model.html", {"time": []}, ValueError, "needs one"),
        ("model.html", {"time": [1, 2]}, ValueError, "applies to survival"),
        ("model.html", {"title": 3}, TypeError, "must be text"),
        ("model.html", {"ice": True}, ValueError, "Lower nvars or ice_lines"),
    ],
)
def test_a_refusal_leaves_the_old_file(tmp_path, monkeypatch, name, settings, error, words):
    monkeypatch.setattr(limits, "REPORT_CURVES", 100)
    (tmp_path / "model.html").write_text("old")
    with pytest.raises(error, match=words):
        Explainer(*models.two_slopes()).report(tmp_path / name, **settings)
    assert [own.read_text() for own in tmp_path.iterdir()] == ["old"]


def test_ratios_and_curves_at_set_values(written):
    X, y = datasets.friedman(100, 5)
    explainer = Explainer(LogisticRegression().fit(X, y > y.mean()), X)
    settings = {"contrast": "ratio", "at": {"x1": [0.2, 0.8]}}
    report = written(explainer, ["x0", "x1"], **settings)
    assert report.controls()["Contrast"] == ["Difference", "Ratio"]
    expected = explainer.curves(["x0", "x1"], **settings).to_frame()
    np.testing.assert_allclose(report.tables("curves")[0]["estimate"], expected["estimate"])
    assert report.tables("directions")[0]["at"].fillna("").tolist() == ["x1 = 0.2", "x1 = 0.8", ""]


def test_a_widget_reports_its_settings_for_every_feature(written):
    widget = PDWidget(*models.two_slopes(), nvars=1, center=True, view="importance")
    report = written(widget)
    assert len(report.panels()) == 3
    assert report.stops()[0]["answers"] == {"center": 1}
    assert written(widget, "dose", center=False).stops()[0]["answers"] == {"center": 0}

    peer = Peer(widget)
    (ending,) = [ending for ending, name in peer.frame["formats"].items() if name == "Report"]
    reply, (content,) = peer.fetch(peer.order(ending))
    assert reply["name"] == "model-report.html"
    assert Report(content).json == report.json
    widget.ice = True
    assert peer.frame["formats"][ending] == "Report with ICE lines"


def test_saved_curves_have_no_report(written):
    widget = PDWidget(Explainer(*models.two_slopes()).curves())
    assert "Report" not in Peer(widget).frame["formats"].values()
    with pytest.raises(ValueError, match="needs a model"):
        written(widget)
