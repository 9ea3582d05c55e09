"""A snapshot from the files that `kubectl get -o yaml` wrote."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from placeproof import progress
from placeproof.commands.snapshot import Snapshot, kinds
from placeproof.data import Json, dig, spelling
from placeproof.errors import Location, Problems, input_error
from placeproof.files import documents, files, objects
from placeproof.model import versions
from placeproof.policy.base import validate
from placeproof.policy.snapshot import Header
from placeproof.pools import header, listing


def take(names: Sequence[str]) -> Snapshot:
    """Return the snapshot of some dumps. The name "-" is standard input."""
    snapshot = Snapshot()
    problems = Problems()
    dumped: list[Json] = []
    for name in names:
        with problems.gather():
            dumped += _objects(name)
    problems.check()
    for item in filter(header.is_header, dumped):
        earlier = validate(Header, item)
        snapshot.kubernetes = spelling(item, "kubernetes") if earlier.kubernetes else snapshot.kubernetes
        snapshot.keeps = [name for name in snapshot.keeps if name in earlier.keeps]
        snapshot.unreadable += earlier.unreadable
        snapshot.partial |= earlier.partial
        snapshot.unsized.update(earlier.unsized)
    snapshot.kubernetes = snapshot.kubernetes or _newest_kubelet(dumped)
    snapshot.add(filter(kinds.is_kept, dumped))
    if not snapshot:
        fix = "Dump it with: kubectl get nodes,pods,namespaces --all-namespaces -o yaml"
        raise input_error(Location(note="--from"), "these files hold nothing that placement depends on", fix)
    named = set(map(id, snapshot.add_config_maps(dumped)))
    others = [
        item for item in dumped if not (kinds.is_kept(item) or header.is_header(item) or id(item) in named)
    ]
    if others:
        counts = Counter(item["kind"] for item in others)
        progress.say("left out: " + ", ".join(f"{count} {kind}" for kind, count in sorted(counts.items())))
    return snapshot


def _objects(name: str) -> Iterator[Json]:
    texts = (
        [(files.read_stdin(), files.STDIN)]
        if name == "-"
        else ((files.read_text(path), str(path)) for path in files.expand(name))
    )
    for text, file in texts:
        if listing.is_listing(text):
            fix = "Give it to --cluster as it is: it holds only names and labels."
            raise input_error(Location(file, 1), "this is kubectl's table, not a dump", fix)
        loaded = documents.parse(text, file)
        if files.is_file(Path(name)) or name == "-" or not objects.are_stray(loaded):
            yield from objects.flatten(loaded, Location(file, 1))


def _newest_kubelet(dumped: list[Json]) -> str | None:
    """Return the newest kubelet's version. A dump does not give the server's, which is no older."""
    stated = {str(dig(item, "status", "nodeInfo", "kubeletVersion")) for item in dumped}
    releases = filter(None, map(versions.release_of, stated))
    return max(releases, key=lambda release: [*map(int, release.split("."))], default=None)
