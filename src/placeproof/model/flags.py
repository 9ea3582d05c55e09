"""The command line of an operator or a webhook, as its Deployment gives it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from placeproof.data import Json, maps, texts_at


class Flags(NamedTuple):
    image: str
    line: str

    def values(self, name: str) -> list[str]:
        """Return each value of a flag. A bare flag has the value ""."""
        found = re.findall(rf"(?:^| )--?{re.escape(name)}(?:[= ]([^ -]\S*)|=|(?= |$))", self.line)
        return [value.strip('"') for value in found]

    def text(self, name: str) -> str:
        return ["", *self.values(name)][-1]

    def is_on(self, name: str, *, default: bool = False) -> bool:
        values = self.values(name)
        return is_true(values[-1] or "true") if values else default

    @property
    def version(self) -> tuple[int, int] | None:
        """The major and the minor version in the image's tag."""
        tag = re.search(r":v?([0-9]+)\.([0-9]+)[^/]*$", self.image)
        return (int(tag[1]), int(tag[2])) if tag else None


def is_true(text: str) -> bool:
    """Return whether Go reads a word as true."""
    return text.lower() in ("true", "t", "1")


def in_deployments(deployments: Iterable[Json], image: str) -> Iterator[Flags]:
    """Yield the flags of each container whose image matches a pattern."""
    for item in deployments:
        for container in maps(item, "spec", "template", "spec", "containers"):
            if re.search(image, str(container.get("image"))):
                words = (word for key in ("command", "args") for word, _ in texts_at(container, key))
                yield Flags(str(container["image"]), " ".join(words))
