"""Levels, indicators and each group's rows, in the live view."""

from playwright.sync_api import expect

SETUP = """
import numpy as np, pandas as pd
at = np.arange(120)
jobs = np.array(["Self employed worker", "Civil servant abroad", "Retired"])
rows = pd.DataFrame({"job": jobs[at % 3], "treated": at % 2, "age": 30 + at // 3})
rows["stage"] = np.where(rows.age < 40, "early", "late")
def predict(d): return d.age / 20 + d.treated + (d.job == "Retired")
"""


def test_split_by_counts_each_groups_rows_and_names_stay_whole(lab):
    lab.execute(SETUP)
    screen = lab.explain("(predict, rows, None)", "features=['job', 'treated', 'age'], by='stage'")
    expect(screen.panel("treated").get_by_text("n=")).to_have_text(["n=15+45"] * 2)
    expect(screen.panel("job").locator("text", has_text="Civil")).to_have_text("Civil servantabroad")

    treated = screen.read("treated")
    assert (len(treated.points), len(treated.lines)) == (4, 0)
    screen.page.mouse.move(*treated.points[0])
    expect(screen.page.locator("#pdw-tooltip.visible tr", has_text="Rows").locator(".value")).to_have_text(
        "15"
    )
