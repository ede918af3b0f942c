"""A type checker sees each keyword and trait, and its type."""

import re
from pathlib import Path

from mypy import api

PROGRAM = """
from pdwidget import Explainer, PDWidget

ex = Explainer(object(), [[1]], y=[1], sample=None)
ex.curves(["age"], nvars=3, method=["pd", "ale"]).to_frame()
w = PDWidget(ex, nvars=3, view="importance", n_jobs=1)
w.time, w.y_range = 5, (0, 1)
w.observe(print, "time")
Explainer(object(), [[1]], sampel=10)  # call-arg
Explainer(object(), [[1]], sample="all")  # arg-type
ex.curves(nvar=3)  # call-arg
ex.curves(view="importance")  # call-arg
PDWidget(ex, band=True)  # call-arg
w.band = True  # attr-defined
w.nvars = "3"  # assignment
"""


def test_a_misspelt_keyword_or_trait_is_an_error(tmp_path, monkeypatch):
    monkeypatch.chdir(Path(__file__).parent.parent)
    (tmp_path / "program.py").write_text(PROGRAM)
    report, _, _ = api.run([str(tmp_path / "program.py"), "--follow-imports=silent"])
    found = re.findall(r"program.py:(\d+): error: .*\[([a-z-]+)\]$", report, re.MULTILINE)
    lines = enumerate(PROGRAM.splitlines(), 1)
    assert found == [(str(number), line.partition("# ")[2]) for number, line in lines if "#" in line]
