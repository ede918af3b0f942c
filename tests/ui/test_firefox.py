"""The widget in Firefox, in Notebook 7."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tests.ui import hosts
from tests.ui.notebook import IMPORTS, write
from tests.ui.reading import Reading
from tests.ui.test_hosts import expected
from tests.widget.peer import until

LEFT_ARROW = "\ue012"
SESSION = "window.jupyterapp?.shell.currentWidget?.sessionContext"
IS_IDLE = f"() => {SESSION}?.session?.kernel?.status == 'idle'"
HORIZON = "root => [...root.querySelectorAll('label')].find(own => own.textContent == 'Horizon').control"
HAS_INK = """canvas => {
    const {width, height} = canvas;
    return canvas.getContext("2d").getImageData(0, 0, width, height).data.some(Boolean);
}"""


@dataclass
class Element:
    """As much of a Playwright locator as a `Reading` needs."""

    browser: object
    found: object = None

    def find(self, selector, using="css selector"):
        return Element(self.browser, (self.found or self.browser).find_element(using, selector))

    def evaluate(self, function):
        script = f"const call = (\n{function.rstrip().rstrip(';')});\nreturn call(arguments[0]);"
        return self.browser.execute_script(script, [self.found], sandbox=None)


def test_it_draws_follows_the_keyboard_and_downloads(server, tmp_path):
    write(server.folder / "firefox.ipynb", IMPORTS + "PDWidget(*models.pbc(), nvars=2, ice=True)")
    with hosts.firefox(tmp_path) as browser:
        page = Element(browser)
        browser.navigate(f"{server.url}/notebooks/firefox.ipynb?token={server.token}")
        until(lambda: page.evaluate(IS_IDLE))
        page.evaluate("() => { jupyterapp.commands.execute('notebook:run-all-cells'); }")
        root = page.find(".pdw[data-state=ready]")
        slider = root.evaluate(HORIZON)
        time = int(slider.get_property("value")) - 1
        slider.send_keys(LEFT_ARROW)
        title = ".pdw[data-state=ready] .pdw-y-title"
        until(lambda: f"time {time}" in page.find(title).evaluate("own => own.textContent"))

        table = expected(nvars=2, time=time)
        for at, (_, own) in enumerate(table.groupby("feature", sort=False), 1):
            panel = root.find(f".pdw-grid .pdw-panel:nth-child({at})")
            Reading(panel).shows(own)
            assert panel.find("canvas").evaluate(HAS_INK)

        for name in ("Export", "CSV"):
            root.find(f".//button[.='{name}']", "xpath").found.click()
        path = until(lambda: next((own for own in tmp_path.glob("*.csv") if own.stat().st_size), None))
        np.testing.assert_allclose(pd.read_csv(path)["estimate"], table["estimate"])
        assert not page.find(".pdw-preview img").found.is_displayed()
        page.evaluate(f"() => {{ {SESSION}.shutdown(); }}")
