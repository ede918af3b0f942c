"""A script: a Vega-Lite spec in, a small picture out. The converter would block a kernel's other threads."""

import json
import os
import sys
from pathlib import Path

# A larger PNG, as ICE lines make, gives way to a JPEG. A notebook stores the picture twice, as base64.
MOST_PNG_BYTES = 150_000
SCALE = 1.25


def main() -> None:
    sys.path.append(str(Path(__file__).parents[2]))  # the kernel may have found the package in its own way
    import vl_convert

    from pdwidget.results import files

    if hasattr(os, "nice"):
        os.nice(10)
    svg = files.svg(json.load(sys.stdin.buffer)).text
    picture = vl_convert.svg_to_png(svg, scale=SCALE)
    if len(picture) > MOST_PNG_BYTES:
        picture = min(picture, vl_convert.svg_to_jpeg(svg, scale=SCALE, quality=80), key=len)
    sys.stdout.buffer.write(picture)


if __name__ == "__main__":
    main()
