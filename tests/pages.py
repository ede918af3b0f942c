"""Runs the examples of a page of the docs."""

import re
from pathlib import Path

from pdwidget import PDWidget

ROOT = Path(__file__).parent.parent
LIBRARY_PAGES = sorted(ROOT.glob("docs/libraries/*.md"))
EXAMPLE = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run_examples(path):
    text, namespace = path.read_text("utf-8"), {"__name__": "__main__"}
    for example in EXAMPLE.finditer(text):
        # The blank lines make a traceback point at the page's own line.
        source = "\n" * text.count("\n", 0, example.start(1)) + example[1]
        exec(compile(source, path, "exec"), namespace)
    for widget in [each for each in namespace.values() if isinstance(each, PDWidget) and each.comm]:
        assert len(widget.to_frame())
        widget.close()
