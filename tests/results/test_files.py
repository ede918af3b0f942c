import io
import json
import re
import struct
from base64 import b64decode
from xml.etree import ElementTree

import pandas as pd
import pytest
from pypdf import PdfReader

from pdwidget.results.base import contents
from tests.charts import examples
from tests.ui.hosts import chromium


@pytest.fixture(scope="module")
def curves():
    return examples.curves(band=True, over=examples.axes()[:3])


def png_width_and_resolution(content):
    assert content.startswith(b"\x89PNG")
    (per_metre,) = struct.unpack_from(">I", content, content.index(b"pHYs") + 4)
    return struct.unpack_from(">I", content, 16)[0], round(per_metre * 0.0254)


@pytest.mark.parametrize(
    ("width", "resolution", "expected"),
    [
        (800, None, (800, 96)),
        (800, 192, (1600, 192)),
        ("85mm", None, (1004, 300)),
        ("6.5in", 150, (975, 150)),
    ],
)
def test_a_png_has_the_chosen_width_and_resolution(curves, tmp_path, width, resolution, expected):
    curves.save(tmp_path / "figure.PNG", width, resolution)
    assert png_width_and_resolution((tmp_path / "figure.PNG").read_bytes()) == expected


def test_a_pdf_is_one_vector_page_of_the_chosen_width(curves):
    content = contents(curves, ".pdf", "17cm", theme="manuscript")
    (box,) = re.findall(rb"/MediaBox \[0 0 ([\d.]+)", content)
    assert float(box) == pytest.approx(17 / 2.54 * 72, abs=0.01)
    assert b"/FontFile" in content
    assert b"/Subtype /Image" not in content


def test_a_long_grids_pdf_has_pages_that_each_stand_alone():
    names = [f"feature{n:02}" for n in range(14)]
    curves = examples.curves(
        variants=examples.METHODS[:2], over=[examples.numeric(name, [1, 2]) for name in names]
    )

    def pages(**options):
        return PdfReader(io.BytesIO(contents(curves, ".pdf", "85mm", theme="manuscript", **options))).pages

    several = pages(y_title="Survival")
    words = [page.extract_text() for page in several]
    assert len(several) > 1
    assert re.findall(r"feature\d\d", "".join(words)) == names
    assert all("Survival" in own and "Partial dependence" in own for own in words)
    for page in several:
        assert page.mediabox.width == pytest.approx(85 / 25.4 * 72, abs=0.01)
        assert page.mediabox.height < 25.5 / 2.54 * 72
    assert len(pages(pages=False)) == 1


@pytest.mark.parametrize("millimetres", [85, 170])
@pytest.mark.parametrize("name", examples.GALLERY)
def test_a_figure_is_laid_out_for_its_width_so_text_keeps_its_size(name, millimetres):
    result, options = examples.GALLERY[name]()
    content = contents(result, ".svg", f"{millimetres}mm", theme="manuscript", **options)
    root = ElementTree.fromstring(content)
    assert float(root.get("width")) == pytest.approx(millimetres / 25.4 * 96, abs=0.01)
    assert float(root.get("width")) / float(root.get("viewBox").split()[2]) == pytest.approx(1, abs=0.05)


def test_specs_and_tables_are_saved_as_they_are_returned(curves, tmp_path):
    for name in ("a.vl.json", "a.vg.json", "a.csv"):
        curves.save(tmp_path / name)
    assert json.loads((tmp_path / "a.vl.json").read_text()) == curves.to_vegalite()
    assert json.loads((tmp_path / "a.vg.json").read_text()) == curves.to_vega()
    saved = pd.read_csv(tmp_path / "a.csv")
    numbers = ["value", "estimate", "lower", "upper", "time"]
    pd.testing.assert_frame_equal(saved[numbers], curves.to_frame()[numbers], rtol=1e-14, atol=0)


def test_a_page_draws_with_no_network(tmp_path):
    path = tmp_path / "figure.html"
    examples.curves(ice=3, over=[examples.categorical("levels", examples.AWKWARD)]).save(path)
    with chromium() as browser:
        page, requests, errors = browser.new_page(offline=True), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", errors.append)
        page.goto(path.as_uri())
        page.wait_for_selector("svg .mark-symbol path")
        assert set(examples.AWKWARD) <= set(page.locator("svg text").all_text_contents())
        page.locator("svg .mark-symbol path").nth(3).hover()
        assert examples.AWKWARD[3] in page.locator("#vg-tooltip-element").inner_text()
        assert (requests, errors, page.locator("b").count()) == ([path.as_uri()], [], 0)


def test_a_result_shows_as_a_sharp_picture_with_a_short_repr(curves):
    bundle, metadata = curves._repr_mimebundle_()
    pixels, _ = png_width_and_resolution(b64decode(bundle["image/png"]))
    assert pixels == pytest.approx(2 * metadata["image/png"]["width"], abs=1)
    assert repr(curves) == f"<Curves: {curves.label}, for 'bilirubin', 'year', 'stage'>"


def test_no_cell_of_a_csv_is_a_formula():
    names = ("=1+1", "+1", "-a", "@SUM(A1)", " =2", "\t=3", "-1-1", "-1.5", "plain")
    saved = pd.read_csv(io.BytesIO(contents(examples.importance(names), ".csv")))
    assert saved["feature"].tolist() == [*(f"'{name}" for name in names[:-2]), "-1.5", "plain"]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.json", {}, r"'a.json' must end in one of '.svg'"),
        ("a.svg", {"width": 6.5}, "give a unit"),
        ("a.svg", {"width": "3 feet"}, "one of the units"),
        ("a.png", {"resolution": 0}, "resolution must be from"),
        ("a.png", {"width": 9000, "resolution": 2400}, "would pass the limit"),
        ("a.svg", {"theme": "manuscrip"}, "Did you mean 'manuscript'"),
    ],
)
def test_a_bad_option_is_named_and_nothing_is_written(curves, tmp_path, name, options, message):
    with pytest.raises(ValueError, match=message):
        curves.save(tmp_path / name, **options)
    assert list(tmp_path.iterdir()) == []
