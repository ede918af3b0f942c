"""The front end's code, sent and saved once per notebook instead of once per widget."""

import gzip
from functools import cache
from hashlib import sha256
from pathlib import Path

from anywidget import AnyWidget
from traitlets import Bytes

STATIC = Path(__file__).parent / "static"


class Library(AnyWidget):
    """A widget that is never shown. js/src/loader.ts reads the code from its state."""

    _esm = "export default {};"
    code = Bytes().tag(sync=True)


_holders: dict[str, Library] = {}


@cache
def packed() -> tuple[str, bytes]:
    """The bundle's hash, and the bundle compressed."""
    code = (STATIC / "app.js").read_bytes()
    return sha256(code).hexdigest()[:16], gzip.compress(code, compresslevel=6, mtime=0)


def reference() -> dict[str, str]:
    digest, code = packed()
    holder = _holders.get(digest)
    # A host may close the comm alone: marimo does, when the cell that opened it runs again.
    if holder is None or holder.comm is None or getattr(holder.comm, "_closed", False):
        if holder is not None:
            holder.close()
        holder = _holders[digest] = Library(code=code)
    return {"hash": digest, "model": holder.model_id}
