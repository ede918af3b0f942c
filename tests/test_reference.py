"""The manual's names, defaults, limits and recipes agree with the code."""

import re
from ast import literal_eval
from inspect import signature
from pathlib import Path

import pytest
from sklearn.linear_model import Ridge
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from pdwidget import Explainer, PDWidget
from pdwidget.common import limits
from pdwidget.common.scales import SCALES, Scale
from pdwidget.explainer.options import Options
from pdwidget.explainer.settings import Settings
from pdwidget.widget.hosted import HostedWidget
from pdwidget.widget.traits import Traits
from tests.datasets import friedman
from tests.oracle import assert_exact

DOCS = Path(__file__).parent.parent / "docs"


def table(page, *heading):
    """The cells of the table whose heading starts so."""
    text = (DOCS / page).read_text("utf-8").partition(f"\n| {' | '.join(heading)} |")[2]
    return [[cell.strip() for cell in row.split("|")[1:-1]] for row in text.split("\n\n")[0].splitlines()[2:]]


def names(cell):
    return re.findall(r"`(\w+)", cell)


@pytest.mark.parametrize(
    ("heading", "group"), [("Argument", Options), ("Setting", Settings), ("Trait", Traits)]
)
def test_every_keyword_and_its_default(heading, group):
    rows = [row for row in table("reference.md", heading) if names(row[0])[0] not in ("model", "X", "y")]
    stated = {names(name)[0]: literal_eval(default.strip("`")) for name, default, _ in rows}
    inherited = Settings.defaults() if group is Traits else {}
    assert inherited | stated == group.defaults()


def test_the_signature_of_each_method():
    for call, _ in table("reference.md", "Method", "Returns")[1:]:
        name, arguments = re.fullmatch(r"`(\w+)\((.*)\)`", call).groups()
        own = signature(getattr(Explainer, name))
        bare = own.replace(parameters=[p.replace(annotation=p.empty) for p in own.parameters.values()])
        assert str(bare).partition(" -> ")[0] == f"(self, {arguments})".replace('"', "'")


def test_the_members_of_the_widget():
    stated = {name for cell, _ in table("reference.md", "Member") for name in names(cell)}
    assert stated == {name for name in (*vars(PDWidget), *vars(HostedWidget)) if not name.startswith("_")}


def test_the_columns_options_and_members_of_each_result():
    X, y = friedman(80, 5)
    X["x4"] = X.x4.round()
    ex = Explainer(Ridge().fit(X, y), X, y, categorical="x4")
    results = [
        ex.curves(),
        ex.contrasts(bands=False),
        ex.diagnostics(),
        ex.what_if(X[:1]),
        ex.importance("varpro"),
        ex.surface("x0", "x1"),
        ex.interactions(2),
    ]
    results += [ex.merge_levels("x4"), ex.surrogate("x3")]
    times = Surv.from_arrays(X.x0 > 0.2, y.abs() + 1)
    results.append(Explainer(CoxPHSurvivalAnalysis(alpha=1).fit(X, times), X, times).over_time("x4"))
    for result, (name, columns, options, members) in zip(
        results, table("reference.md", "Result"), strict=True
    ):
        assert names(name) == [type(result).__name__]
        if columns == options == "As for `Curves`":
            _, columns, options, _ = table("reference.md", "Result")[0]
        assert names(columns) == list(result.to_frame())
        assert {*names(options), "theme", "width"} == set(signature(result.chart).parameters)
        assert set(names(members)) <= set(dir(result))


def test_every_scale():
    assert [names(row[1])[0] for row in table("scales.md", "Family")] == list(SCALES)


def test_every_limit():
    stated = [int(limit.replace(",", "")) for _, limit in table("models.md", "What", "Limit")]
    assert stated == [value for name, value in vars(limits).items() if name.isupper()]


def test_a_new_scale_is_one_entry(monkeypatch):
    new = Scale("double", "regression", "response", "Double", "Twice {target}", transform=lambda v: 2 * v)
    monkeypatch.setitem(SCALES, new.name, new)
    X, y = friedman(80, 5)
    model = Ridge().fit(X, y)
    ex = Explainer(model, X, y)
    assert_exact(ex, lambda X: 2 * model.predict(X), X, "linear", scale="double")
    assert "double" in ex.capabilities.scales
    assert ex.curves(scale="double", bands=True, refits=3).label == "Twice y"
