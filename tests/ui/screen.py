"""One widget as a user meets it: controls by their accessible names, and values read off the axes."""

from playwright.sync_api import expect

from tests.ui.reading import Reading


class Screen:
    """Each action but `control` waits until its result is drawn."""

    def __init__(self, root):
        self.root, self.page = root, root.page
        self.y_title, self.error = root.locator(".pdw-y-title"), root.get_by_role("alert")
        self.enlarged = root.locator(".pdw-focus .pdw-panel")

    def ready(self):
        expect(self.root).to_have_attribute("data-state", "ready")
        return self

    def control(self, role, name):
        return self.root.get_by_role(role, name=name, exact=True)

    def press(self, name):
        self.control("button", name).click()
        return self.ready()

    def choose(self, name, text):
        self.control("combobox", name).select_option(label=text)
        return self.ready()

    def tick(self, name, on=True):
        self.control("checkbox", name).set_checked(on)
        return self.ready()

    def slide(self, name, value):
        self.control("slider", name).fill(str(value))
        return self.ready()

    def enter(self, name, value):
        self.control("spinbutton", name).fill(str(value))
        self.control("spinbutton", name).press("Enter")
        return self.ready()

    def download(self, name):
        with self.page.expect_download() as pending:
            self.control("button", name).click()
        return pending.value.path().read_bytes()

    @property
    def panels(self):
        return self.root.locator(".pdw-grid .pdw-panel")

    @property
    def titles(self):
        return self.panels.evaluate_all("panels => panels.map(panel => panel.ariaLabel)")

    @property
    def legend(self):
        return self.control("list", "Legend").get_by_role("listitem").all_text_contents()

    def panel(self, title):
        return self.panels.nth(self.titles.index(title))

    def read(self, title):
        return Reading(self.panel(title))

    def shows(self, table):
        """`table` is a `Curves.to_frame()`."""
        assert self.error.all_text_contents() == []
        assert self.titles == list(dict.fromkeys(table["feature"]))
        for panel, (_, own) in zip(self.panels.all(), table.groupby("feature", sort=False), strict=True):
            Reading(panel).shows(own)
