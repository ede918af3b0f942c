"""Compiled loops where nothing can be written."""

import os
import subprocess
import sys
from pathlib import Path

import pdwidget

SCRIPT = """
from kernels import double
import pdwidget.effects.concordance, pdwidget.effects.varpro.kernels, pdwidget.models.routes.trees.kernels
print(double(21), len(double.signatures), double.stats.cache_path is not None)
"""


def test_kernels_compile_with_or_without_a_place_for_their_cache(tmp_path):
    source = "from pdwidget.common.kernel import kernel\n@kernel\ndef double(x):\n    return 2 * x\n"
    (tmp_path / "kernels.py").write_text(source)

    def run(cache):
        # Permissions do not bind root, but nobody can make a folder inside a file.
        only_there = {
            "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
            "NUMBA_CACHE_DIR": str(cache),
        }
        env = os.environ | only_there | {"PYTHONPATH": str(Path(pdwidget.__file__).parents[1])}
        return subprocess.check_output(
            [sys.executable, "-c", SCRIPT], cwd=tmp_path, env=env, text=True
        ).split()

    assert run(tmp_path / "kernels.py" / "cache") == ["42", "1", "False"]
    assert run(tmp_path / "cache") == ["42", "1", "True"]
