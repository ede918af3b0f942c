"""Ratios and their reference, and a column that is set for everyone."""

import numpy as np

from tests.ui.reading import Reading, Ruler


def test_ratios_and_their_ice_lines_lie_on_a_log_axis_and_a_click_sets_the_reference(lab):
    settings = "features='bili', focus='bili', ice=True, ice_lines=1, grid=6"
    screen = lab.explain("models.pbc()", settings).press("More").choose("Contrast", "Ratio")
    lab.page.mouse.click(*Reading(screen.enlarged).lines[0][3].tolist())
    screen.ready()
    table, reading = lab.table("w.to_frame()"), Reading(screen.enlarged)
    assert lab.value("w.center") == {"bili": table["value"][3]}
    assert table["estimate"][3] == 1

    logs = Ruler([(str(np.log(float(text))), pixel) for text, pixel in reading.found["yTicks"]])
    logs.agrees(reading.lines[0][:, 1], np.log(table["estimate"]))
    lab.page.mouse.move(0, 0)
    lab.page.mouse.move(*(reading.lines[0][3] + [1, 0]).tolist())  # every ICE line passes the reference
    logs.agrees(Reading(screen.enlarged).lit[:, 1], np.log(lab.value("w.curves.lines[0].ice[0]")))


def test_split_by_switches_between_subgroups_and_setting_the_column(lab):
    screen = lab.explain("models.pbc()", "features='bili'").press("More").choose("Split by", "ascites")
    screen.shows(lab.curves("'bili', by='ascites'"))
    screen.choose("Split how", "Set for everyone").shows(lab.curves("'bili', at='ascites'"))
    assert screen.legend == ["ascites = 0 for all", "ascites = 1 for all"]
    screen.choose("Split by", "hepato").shows(lab.curves("'bili', at='hepato'"))
