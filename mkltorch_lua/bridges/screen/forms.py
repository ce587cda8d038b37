"""Qt Designer's `.ui` files, for `qtuiloader`."""

import json
import os
from xml.etree import ElementTree


def _value(element: ElementTree.Element) -> object:
    if element.tag in ("number", "double", "float"):
        return float(element.text or 0)
    if element.tag == "bool":
        return element.text == "true"
    if element.tag in ("rect", "size"):
        return {side.tag: float(side.text or 0) for side in element}
    return element.text or ""


def widgets(path: bytes) -> bytes:
    """A JSON list of each widget's class, name and properties. The form itself comes first."""
    try:
        found = [
            {
                "class": widget.get("class", "QWidget"),
                "name": widget.get("name", ""),
                "properties": {
                    entry.get("name"): _value(entry[0])
                    for entry in widget.findall("property")
                    if len(entry)
                },
            }
            for widget in ElementTree.parse(path).iter()
            if widget.tag in ("widget", "action")
        ]
    except ElementTree.ParseError as error:
        raise ValueError(f"<{os.fsdecode(path)}> is not a Qt form: {error}") from None
    if not found:
        raise ValueError(f"<{os.fsdecode(path)}> is not a Qt form: it has no widget")
    return json.dumps(found).encode()
