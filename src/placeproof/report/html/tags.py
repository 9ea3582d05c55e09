"""Elements. Text only ever enters a page as text, which the serialiser escapes."""

from __future__ import annotations

from xml.etree.ElementTree import Element

from placeproof.text import safe


def tag(name: str, /, *children: Element | str, **attributes: str) -> Element:
    """In an attribute's name, `_` stands for a dash, or ends a keyword."""
    element = Element(
        name, {key.rstrip("_").replace("_", "-"): safe(value) for key, value in attributes.items()}
    )
    for child in children:
        if not isinstance(child, str):
            element.append(child)
        elif len(element):
            element[-1].tail = (element[-1].tail or "") + safe(child)
        else:
            element.text = (element.text or "") + safe(child)
    return element
