import subprocess
import sys

SCRIPT = """
import sys
from importlib.util import find_spec
from sklearn.linear_model import Ridge
from pdwidget import Explainer

X, y = [[0, 1], [1, 3], [2, 2], [4, 0]], [0, 1, 2, 3]
Explainer(Ridge().fit(X, y), X, y).curves()
for name in "glum hazardous interpret keras lifelines mlflow onnxruntime pygam torch".split():
    assert find_spec(name) and name not in sys.modules, name
"""


def test_an_installed_library_is_not_imported_for_the_model_of_another():
    subprocess.run([sys.executable, "-c", SCRIPT], check=True)
