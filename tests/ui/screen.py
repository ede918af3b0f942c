"""One widget as a user meets it: controls by their accessible names, and values read off the axes."""

from playwright.sync_api import expect


class Screen:
    def __init__(self, root):
        self.root, self.page = root, root.page

    def ready(self):
        expect(self.root).to_have_attribute("data-state", "ready")
        return self

    def control(self, role, name):
        return self.root.get_by_role(role, name=name, exact=True)
