"""The patterns with which Flux and Argo CD choose files."""

from __future__ import annotations

import re

_TOKENS = re.compile(r"\*\*/|\*\*|\[[^\]]+\]|\\.|.", re.DOTALL)


def matches(pattern: str, path: str, *, star_crosses_folders: bool = False) -> bool:
    """Return whether a whole path matches. A pattern may hold *, **, ?, [a-z] and {a,b}."""
    one = "." if star_crosses_folders else "[^/]"
    wildcards = {"**/": ".*/" if star_crosses_folders else "(.*/)?", "**": ".*", "*": f"{one}*", "?": one}
    parts = []
    depth = 0
    for token in _TOKENS.findall(pattern):
        if token in wildcards:
            parts.append(wildcards[token])
        elif token == "{" or (depth and token in ",}"):
            parts.append({"{": "(", ",": "|", "}": ")"}[token])
            depth += {"{": 1, ",": 0, "}": -1}[token]
        elif token.startswith("[") and len(token) > 1:
            parts.append(re.sub(r"^\[!", "[^", token))
        else:
            parts.append(re.escape(token[-1]))
    try:
        return re.fullmatch("".join(parts), path, re.DOTALL) is not None
    except re.error:  # as upstream, a broken pattern matches nothing
        return False


def has_magic(pattern: str) -> bool:
    return re.search(r"[*?\[{]", pattern) is not None
