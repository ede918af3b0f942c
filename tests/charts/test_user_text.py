"""A user's text is drawn as typed. It is never a field name, an expression or markup."""

from dataclasses import replace

import pytest

from pdwidget.results.base import contents
from pdwidget.results.measure import Measure
from tests.charts import examples
from tests.charts.examples import AWKWARD
from tests.charts.rendering import texts

TAGGED = [f"{text}§" for text in AWKWARD]


def cases(names):
    numbers = [examples.numeric(name, [1, 2, 3]) for name in names]
    levels = examples.categorical("levels", names)
    groups = [{"group": name} for name in names]
    noted = examples.curves(over=numbers)
    notes = tuple(replace(panel, axis=numbers[0], correlated_with=panel.axis.title) for panel in noted.panels)
    return {
        "features": (examples.curves(ice=2, over=numbers), {}),
        "facet": (examples.curves(ice=2, over=numbers), {"which": "continuous"}),
        "levels": (examples.curves(ice=2, band=True, over=[levels]), {}),
        "groups": (examples.curves(variants=groups, over=numbers[:1]), {}),
        "facet's groups": (examples.curves(variants=groups, over=numbers[:1]), {"which": "continuous"}),
        "correlated": (replace(noted, panels=notes), {}),
        "importance": (examples.importance(tuple(names)), {}),
        "surface": (examples.surface(numbers[1], levels), {}),
        "interactions": (examples.interactions(tuple(names)), {}),
        "merge": (examples.merge(names, names[1]), {}),
        "surrogate": (examples.surrogate(names[0], names, names[1]), {}),
    }


def code_in(node, key=None):
    """Every string of a Vega spec that is run or looked up, and not merely shown."""
    if isinstance(node, dict):
        for name, value in node.items():
            yield name
            yield from code_in(value, name)
    elif isinstance(node, list):
        for value in node:
            yield from code_in(value, key)
    elif key in {"signal", "expr", "update", "test", "field", "fields", "as", "groupby", "name", "format"}:
        yield str(node)


@pytest.fixture(scope="module")
def awkward():
    return cases(AWKWARD)


@pytest.fixture(scope="module")
def tagged():
    return cases(TAGGED)


NAMES = ["features", "facet", "levels", "groups", "facet's groups", "correlated"]
NAMES += ["importance", "surface", "interactions", "merge", "surrogate"]


@pytest.mark.parametrize("name", NAMES)
def test_text_is_drawn_as_typed(awkward, name):
    result, options = awkward[name]
    shown = {text.removeprefix("correlated with ") for text in texts(result.to_vegalite(**options))}
    assert set(AWKWARD) <= shown


@pytest.mark.parametrize("name", NAMES)
def test_text_reaches_no_expression_or_field(tagged, name):
    result, options = tagged[name]
    assert [code for code in code_in(result.to_vega(**options)) if "§" in code] == []


@pytest.mark.parametrize("text", AWKWARD[:4])
def test_a_class_in_a_title_stays_text(text):
    measure, (a, b) = Measure("prob", target=text), examples.axes()[1:3]
    results = [examples.curves(over=[a]), examples.surface(a, b), examples.interactions()]
    results = [replace(result, measure=measure) for result in results]
    for result in [*results, replace(examples.merge(), label=measure.label)]:
        assert any(f"of {text}" in shown for shown in texts(result.to_vegalite()))


def test_control_characters_and_equal_titles_leave_a_readable_picture():
    twins = [replace(examples.numeric(name, [1, 2]), title="a\x00b") for name in "xy"]
    for which in ("both", "continuous"):
        assert texts(examples.curves(over=twins).to_vegalite(which=which)).count("a b") == 2


def test_a_page_has_only_its_own_scripts(awkward):
    plain, page = (contents(result, ".html") for result in (examples.curves(), awkward["levels"][0]))
    assert page.count(b"</script>") == plain.count(b"</script>")
    assert b"<b>x" not in page
