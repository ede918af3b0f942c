"""A report file, opened with no kernel and no network."""

import io

import pandas as pd
import pytest
from pypdf import PdfReader

from pdwidget import Explainer
from tests.pages import ROOT
from tests.ui.screen import Screen
from tests.ui.test_looks import FAULTS
from tests.widget import models

AUDIT = """async () => (await axe.run()).violations
    .map(({id, nodes}) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`)"""
LAPTOP, PHONE = {"width": 1366, "height": 660}, {"width": 360, "height": 740, "has_touch": True}


@pytest.fixture
def opened(new_page, tmp_path):
    """Gives each section's screen, by its name."""
    pages = []

    def open_report(explainer, device=LAPTOP, **settings):
        explainer.report(tmp_path / "model.html", **settings)
        pages.append(page := new_page(**device))
        page.goto((tmp_path / "model.html").as_uri())
        names = page.locator("section:has(.view)").evaluate_all("all => all.map(own => own.id)")
        return {name: Screen(page.locator(f"#{name} .pdw")).ready() for name in names}

    yield open_report
    assert all(page.errors == page.refused == [] for page in pages)


def test_scale_horizon_center_bands_and_ice_lines(opened):
    explainer, asked = Explainer(*models.pbc()), {"features": ["bili", "sex"], "refits": 3}
    screens = opened(explainer, **asked, time=[1000, 2000], bands=True, ice=True, ice_lines=20)
    screen, page = screens["curves"], screens["curves"].page

    def expected(**settings):
        return explainer.curves(**asked, **settings).to_frame()

    screen.shows(expected(time=1000, bands=True))
    screen.choose("Scale", "RMST").choose("Horizon", "2000").shows(
        expected(scale="rmst", time=2000, bands=True)
    )
    assert screen.panels.locator("canvas:visible").count() == 2
    screen.tick("ICE lines", False).tick("Bands", False).tick("Center")
    screen.shows(table := expected(scale="rmst", time=2000, center=True))
    assert screen.panels.locator("canvas:visible").count() == 0
    caption = explainer.curves(**asked, scale="rmst", time=2000, center=True).caption
    assert page.locator("#curves .caption:visible").inner_text() == caption
    assert page.locator("#curves table:visible caption").inner_text().startswith("Restricted mean")
    downloaded = pd.read_csv(io.BytesIO(Screen(page.locator("#curves")).download("Curves (CSV)")))
    assert downloaded["estimate"].tolist() == pytest.approx(table["estimate"].tolist())

    assert screen.choose("Scale", "Mortality").control("combobox", "Horizon").count() == 0
    screen.choose("Scale", "Risk").shows(expected(scale="risk", time=2000, center=True))
    assert "2000" in screens["diagnostics"].choose("Horizon", "2000").y_title.inner_text()


def test_class_search_and_enlarging_with_markup_in_every_name(opened):
    explainer, names = Explainer(*models.marked_up()), models.MARKUP
    title = "</title></script><script>document.title='ran'</script>"
    screens = opened(explainer, title=title)
    screen, page = screens["curves"], screens["curves"].page
    table = explainer.curves(names[0], target=names[0]).to_frame()
    screen.choose("Class", names[0]).read(names[0]).shows(table)
    assert len(screen.choose("Class", "All classes").legend) == 3

    page.get_by_role("searchbox", name="Search curves").fill("A.B[")
    assert screen.ready().titles == [names[1]]
    screen.panel(names[1]).click()
    screen.ready().tick("Center").enlarged.click()
    assert screen.ready().enlarged.get_attribute("aria-label") == names[1]
    assert not screen.press("Close").enlarged.is_visible()
    screens["diagnostics"].panel(names[3]).click()
    screens["diagnostics"].ready()
    assert screen.ready().enlarged.get_attribute("aria-label") == names[3]

    assert page.title() == page.locator("h1").inner_text() == title
    assert page.locator("img").count() == 0
    assert set(page.locator("#features tbody th").all_text_contents()) == set(names)


@pytest.mark.parametrize("device", [LAPTOP, PHONE], ids=["laptop", "phone"])
def test_it_fits_passes_axe_and_prints(opened, device):
    explainer = Explainer(*models.untidy())
    screens = opened(explainer, device, ice=True, ice_lines=20)
    screen, page = screens["curves"], screens["curves"].page
    screen.panel("city").click()
    screen.ready()
    screens["interactions"].choose("Show", "Interaction alone")
    assert page.evaluate("document.documentElement.scrollWidth") <= device["width"]
    assert [fault for own in screens.values() for fault in own.root.evaluate(FAULTS)] == []
    page.evaluate((ROOT / "js/node_modules/axe-core/axe.min.js").read_text() + "; null")
    assert page.evaluate(AUDIT) == []

    sheets = PdfReader(io.BytesIO(page.pdf(prefer_css_page_size=True))).pages
    assert {(round(own.mediabox.width), round(own.mediabox.height)) for own in sheets} == {(595, 842)}
    texts = [own.extract_text() for own in sheets]
    assert all(len(text) > 100 for text in texts)
    assert all("".join(texts).count(title) >= 4 for title in screen.titles)
    assert "Download" not in "".join(texts)


def test_the_export_menu_downloads_a_report(lab):
    screen = lab.explain("models.two_slopes()", "nvars=1").press("Export")
    assert b"<h1>Model report" in screen.download("Report")
