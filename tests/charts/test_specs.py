import json
from functools import cache
from importlib.resources import files
from pathlib import Path

import altair as alt
import pytest
from jsonschema import Draft7Validator

from tests.charts import examples

SCHEMAS = {
    "vega-lite": files("altair") / "vegalite/v6/schema/vega-lite-schema.json",
    "vega": Path(__file__).parents[2] / "js/node_modules/vega/build/vega-schema.json",  # from `npm ci`
}


@cache
def validator(name):
    return Draft7Validator(json.loads(SCHEMAS[name].read_text("utf-8")))


@pytest.mark.parametrize("theme", ["notebook", "manuscript"])
@pytest.mark.parametrize("name", examples.GALLERY)
def test_specs_are_valid_plain_json_and_hold_their_data(name, theme, capfd):
    result, options = examples.GALLERY[name]()
    specs = {"vega-lite": result.to_vegalite, "vega": result.to_vega}
    for schema, export in specs.items():
        text = json.dumps(export(theme=theme, **options), allow_nan=False)
        validator(schema).validate(json.loads(text))
        assert '"url"' not in text
    assert capfd.readouterr().err == ""


def test_a_large_chart_leaves_altairs_settings_alone():
    def settings():
        return [(each.active, each.options) for each in (alt.data_transformers, alt.renderers, alt.theme)]

    before = settings()
    chart = examples.curves(ice=300).chart("continuous")
    ice = [row for row in chart.to_dict(validate=False)["datasets"]["curves"] if row["part"] == "ice"]
    assert sum(len(row["ys"]) for row in ice) > 5000
    assert settings() == before


def test_a_users_data_transformer_does_not_reach_the_export(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    curves = examples.curves(over=examples.axes()[:1])
    plain = curves.to_vegalite()
    with alt.data_transformers.enable("json"):
        assert curves.to_vegalite() == plain
    assert list(tmp_path.iterdir()) == []
