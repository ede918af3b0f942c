"""The values that a panel shows, read off its axes."""

from pathlib import Path

import numpy as np

READ = Path(__file__).with_name("reading.js").read_text()
PIXELS = 1.5  # how far a reading may be off: ticks lie on whole pixels


class Ruler:
    """Turns pixels along an axis into values, and back."""

    def __init__(self, ticks):
        values = [float(text.replace(",", "").replace("\N{MINUS SIGN}", "-")) for text, _ in ticks]
        self.unit, self.zero = np.polyfit([pixel for _, pixel in ticks], values, 1)
        self.values = sorted(values)

    def value(self, pixels):
        return self.zero + self.unit * np.asarray(pixels)

    def pixel(self, values):
        return (np.asarray(values, dtype=float) - self.zero) / self.unit

    def agrees(self, pixels, values):
        assert np.shape(pixels) == np.shape(values)
        np.testing.assert_allclose(self.value(pixels), values, rtol=0, atol=PIXELS * abs(self.unit))


class Reading:
    """Places are in pixels of the page, as `(points, 2)` arrays."""

    def __init__(self, panel):
        self.found = found = panel.evaluate(READ)
        self.y = Ruler(found["yTicks"])
        self.lines = [np.array(line["corners"]) for line in found["lines"]]
        self.ribbons = [np.array(ribbon) for ribbon in found["ribbons"] if ribbon]
        self.points = np.array([point["place"] for point in found["points"]]).reshape(-1, 2)
        self.lit = np.array(found["lit"]).reshape(-1, 2)

    @property
    def x(self):
        return Ruler(self.found["xTicks"])

    def shows(self, table):
        """`table` is one feature's rows of `Curves.to_frame()`. Overlays may follow its curves."""
        curves = [own for _, own in table.groupby(["model", "target", "group", "at", "method"], **AS_LISTED)]
        is_binary = set(table["value"].dropna()) == {0, 1}
        if is_binary or table["value"].isna().all():
            levels = ["0", "1"] if is_binary else _on_axis(curves[0])["level"].tolist()
            assert [text for text, _ in self.found["xTicks"]] == levels
            self.y.agrees(self.points[: len(_on_axis(table)), 1], _on_axis(table)["estimate"])
            return
        assert len(self.lines) >= len(curves)
        assert len(self.ribbons) == len(curves) * table["lower"].notna().any()
        for at, curve in enumerate(_on_axis(own).dropna(subset="estimate") for own in curves):
            self.x.agrees(self.lines[at][:, 0], curve["value"])
            self.y.agrees(self.lines[at][:, 1], curve["estimate"])
            if self.ribbons:
                self.y.agrees(self.ribbons[at][:, 1], [*curve["lower"], *curve["upper"][::-1]])


AS_LISTED = {"sort": False, "dropna": False}


def _on_axis(table):
    return table[table["level"] != "(missing)"]
