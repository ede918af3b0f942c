"""The Export menu gives what is on screen."""

import io
import json
import re
import struct

import altair as alt
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.ui.notebook import IMPORTS, Notebook
from tests.ui.reading import Reading
from tests.widget.peer import until

INK = """canvas => {
    const {width, height} = canvas, {left, top} = canvas.getBoundingClientRect();
    const {data} = canvas.getContext("2d").getImageData(0, 0, width, height), inked = [];
    for (let at = 0; at < width * height; at++)
        if (data[4 * at + 3]) inked.push([left + (at % width) + 0.5, top + Math.floor(at / width) + 0.5]);
    return inked;
}"""


def along(line):
    """Places a quarter of a pixel apart."""
    lengths = np.append(0, np.cumsum(np.hypot(*np.diff(line, axis=0).T)))
    steps = np.arange(0, lengths[-1], 0.25)
    return np.column_stack([np.interp(steps, lengths, own) for own in line.T])


@pytest.mark.parametrize("settings", ["features='size'", "features='count', center=True, y_range=(-20, 20)"])
def test_live_ice_lines_lie_where_the_exported_ones_do(lab, new_page, settings):
    from scipy.spatial import KDTree

    screen = lab.explain("models.untidy()", settings).tick("ICE lines").enter("Line count", 4)
    page = new_page()
    page.set_content(screen.press("Export").download("SVG").decode())
    exported, live = Reading(page.locator("svg")), Reading(screen.panels.first)
    assert exported.y.values == live.y.values
    assert len(exported.lines) == 4 + 1

    moved = [
        np.column_stack([live.x.pixel(exported.x.value(x)), live.y.pixel(exported.y.value(y))])
        for x, y in (line.T for line in exported.lines[:-1])
    ]
    wanted = np.concatenate([along(line) for line in moved])
    inked = np.array(screen.panels.first.locator("canvas").evaluate(INK))
    assert KDTree(inked).query(wanted)[0].max() < 2
    assert KDTree(wanted).query(inked)[0].max() < 2.5


SHADES = """async ([panel, picture]) => {
    const live = panel.querySelector("canvas"), {width, height} = live;
    const exported = new DOMParser().parseFromString(picture, "image/svg+xml");
    const context = Object.assign(document.createElement("canvas"), {width, height}).getContext("2d");
    const area = exported.querySelector("clipPath rect");
    context.scale(width / area.getAttribute("width"), height / area.getAttribute("height"));
    for (const line of exported.querySelectorAll("path[stroke-opacity]")) {
        context.strokeStyle = line.getAttribute("stroke");
        context.globalAlpha = line.getAttribute("stroke-opacity");
        context.stroke(new Path2D(line.getAttribute("d")));
    }
    const pixels = own => [width, ...own.getImageData(0, 0, width, height).data];
    return [pixels(live.getContext("2d")), pixels(context)];
}"""


@pytest.mark.parametrize("density", [1, 2])
def test_live_ice_lines_have_the_shade_and_colour_of_the_exported_ones(server, new_page, density):
    from scipy.ndimage import uniform_filter

    lab = Notebook(new_page(device_scale_factor=density), server, f"shade{density}.ipynb").connected()
    lab.execute(IMPORTS)
    screen = lab.explain("models.pbc()", "features='bili', ice=True, by='sex', y_range=(0.3, 1.05)")
    given = [screen.panels.first.element_handle(), screen.press("Export").download("SVG").decode()]
    shades = []
    for width, *pixels in lab.page.evaluate(SHADES, given):
        image = np.reshape(pixels, (-1, width, 4)) / 255
        on_white = 1 - image[..., 3:] * (1 - image[..., :3])
        shades.append(uniform_filter(on_white, (5 * density, 5 * density, 1)))
    live, exported = shades
    assert np.abs(live - exported).sum() < 0.1 * (1 - exported).sum()
    lab.shut_down()


def test_every_format_holds_what_is_on_screen(lab, new_page, tmp_path):
    screen = lab.explain("models.pbc()", "features='bili', ice=True, ice_lines=5, y_range=(0.2, 0.9)")
    screen.slide("Horizon", 2500).press("Export")
    table = lab.curves("'bili', time=2500")

    spec = json.loads(screen.download("Vega-Lite"))
    assert spec == lab.value("w.to_vegalite()")
    alt.Root.validate(spec)
    assert json.loads(screen.download("Vega")) == lab.value("w.to_vega()")
    np.testing.assert_allclose(pd.read_csv(io.BytesIO(screen.download("CSV")))["estimate"], table["estimate"])

    (tmp_path / "figure.html").write_bytes(screen.download("HTML"))
    page = new_page()
    page.goto((tmp_path / "figure.html").as_uri())
    expect(page.get_by_text("2500")).to_be_visible()
    reading = Reading(page.locator("svg.marks"))
    reading.y.agrees(reading.lines[-1][:, 1], table["estimate"])
    assert (len(reading.lines), reading.y.values) == (5 + 1, screen.read("bili").y.values)
    assert page.refused == page.errors == []

    screen.choose("Theme", "Manuscript").enter("Width (mm)", 127).enter("Resolution (dpi)", 100)
    assert struct.unpack(">I", screen.download("PNG")[16:20]) == (500,)
    assert screen.download("PDF").startswith(b"%PDF")
    assert b"#1f7fc4" not in screen.download("SVG")


def test_copied_code_rebuilds_the_view(lab):
    lab.execute("model, X, y = data = models.pbc()")
    screen = lab.show("PDWidget(model, X, y, nvars=2)").choose("Scale", "Risk").slide("Horizon", 700)

    def copied(name):
        screen.press(name)
        expect(screen.root.get_by_text("Copied")).to_be_visible()
        return lab.page.evaluate("navigator.clipboard.readText()")

    screen.press("Export")
    code, settings = copied("Copy code"), lab.value("w.settings")
    screen = lab.show(code)
    screen.shows(lab.curves("nvars=2, scale='risk', time=700"))
    assert lab.value("w.settings") == settings
    screen.press("Export")
    assert copied("Copy caption") == lab.value("w.caption")


def test_three_quick_clicks_give_three_files_named_for_the_view(lab):
    screen, downloads = lab.explain("models.pbc()", "features=['bili', 'age'], time=900").press("Export"), []
    listener = lambda download: downloads.append(download)  # noqa: E731 - Playwright takes no built-in
    lab.page.on("download", listener)
    buttons = [screen.control("button", name).element_handle() for name in ("PNG", "PDF", "SVG")]
    lab.page.evaluate("buttons => buttons.forEach(button => button.click())", buttons)
    until(lambda: lab.page.evaluate("1") and len(downloads) == 3)
    lab.page.remove_listener("download", listener)
    starts = {own.suggested_filename: own.path().read_bytes()[:4] for own in downloads}
    (name,) = {own[:-4] for own in starts}
    assert re.fullmatch("Survival-probability-at-time-900.*-by-bili-age", name)
    assert starts == {f"{name}.png": b"\x89PNG", f"{name}.pdf": b"%PDF", f"{name}.svg": b"<svg"}


def test_what_the_export_menu_says_does_not_outlast_its_cause(lab):
    screen = lab.explain("models.pbc()", "nvars=1").press("Export")
    refusal = screen.root.get_by_text("would pass the limit")
    screen.enter("Width (mm)", 2000).enter("Resolution (dpi)", 2400).press("PNG")
    expect(refusal).to_be_visible()
    screen.download("CSV")
    expect(refusal).to_have_count(0)

    screen.press("Copy code")
    expect(screen.root.locator("pre")).to_be_visible()
    screen.slide("Horizon", 800)
    assert screen.root.get_by_text("Copied").count() == 0
    assert not screen.root.locator("pre").is_visible()
