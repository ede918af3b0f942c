"""What Vega really draws for a spec."""

from xml.etree import ElementTree

import vl_convert


def texts(spec):
    """Each visible piece of text in the SVG, with its lines joined."""
    root = ElementTree.fromstring(vl_convert.vegalite_to_svg(spec))
    shown = [node for node in root.iterfind(".//{*}text") if node.get("opacity") != "0"]
    return [" ".join(node.itertext()).strip("\xa0") for node in shown]


def marks(spec):
    """Each mark of the scene, with `x` and `y` of its items measured from the figure's origin."""

    def walk(mark, left, top):
        if mark["marktype"] != "group":
            items = [
                item | {"x": item.get("x", 0) + left, "y": item.get("y", 0) + top} for item in mark["items"]
            ]
            yield mark | {"items": items}
            return
        for group in mark["items"]:
            for child in group.get("items", []):
                yield from walk(child, left + group.get("x", 0), top + group.get("y", 0))

    return list(walk(vl_convert.vegalite_to_scenegraph(spec)["scenegraph"], 0, 0))


def drawn(spec, kind, role="mark"):
    return [
        mark["items"]
        for mark in marks(spec)
        if (mark["marktype"], mark["role"]) == (kind, role) and mark["items"]
    ]
