"""The front end's code. It goes to the browser in a message, so that no notebook file holds it."""

import gzip
from functools import cache
from hashlib import sha256
from pathlib import Path

STATIC = Path(__file__).parent / "static"


@cache
def packed(level: int = 1) -> tuple[str, bytes]:
    """The bundle's hash, and the bundle compressed. The first picture waits for it, hence the low level."""
    code = (STATIC / "app.js").read_bytes()
    return sha256(code).hexdigest()[:16], gzip.compress(code, level, mtime=0)
