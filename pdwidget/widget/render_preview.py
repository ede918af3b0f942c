"""A script: a Vega-Lite spec in, a small picture out. The converter would block a kernel's other threads."""

import json
import os
import sys
from pathlib import Path

# Five widgets must add no more than 2.5 MB to a notebook, and a picture is stored twice, as base64.
MOST_BYTES = 75_000


def main() -> None:
    sys.path.append(str(Path(__file__).parents[2]))  # the kernel may have found the package in its own way
    import vl_convert

    from pdwidget.results import pictures

    if hasattr(os, "nice"):
        os.nice(10)
    svg = pictures.svg(json.load(sys.stdin.buffer)).text
    picture = vl_convert.svg_to_png(svg)
    for scale, quality in ((1.25, 80), (1, 80), (1, 60), (0.75, 60), (0.5, 60)):
        if len(picture) > MOST_BYTES:
            picture = vl_convert.svg_to_jpeg(svg, scale=scale, quality=quality)
    sys.stdout.buffer.write(picture)


if __name__ == "__main__":
    main()
