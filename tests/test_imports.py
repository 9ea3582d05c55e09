"""Imports go one way, as the data does."""

import ast

from support import ROOT

SOURCE = ROOT / "src"
# A part may import from the lines above its own.
LAYERS = [
    ("errors", "progress", "__version__"),
    ("__init__", "data", "limits", "options", "output"),
    ("read", "tools"),
    ("render",),
    ("cluster",),
    ("probe", "snapshot"),
    ("judge",),
    ("scenario",),
    ("engine",),
    ("report", "starter"),
    ("plugin",),
    ("cli",),
    ("__main__",),
]
LEVEL = {part: level for level, parts in enumerate(LAYERS) for part in parts}
PURE = ("read", "render", "judge", "report")


def imports():
    """Each (module, what it imports), inside functions too."""
    for path in sorted(SOURCE.rglob("*.py")):
        module = ".".join(path.relative_to(SOURCE).with_suffix("").parts)
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((module, each.name) for each in node.names)
            elif isinstance(node, ast.ImportFrom):
                assert not node.level, f"{module} has a relative import"
                yield from ((module, f"{node.module}.{each.name}") for each in node.names)


def between_parts():
    for module, imported in imports():
        if imported.startswith("placeproof.") and module.split(".")[1] != imported.split(".")[1]:
            yield module, imported, module.split(".")[1], imported.split(".")[1]


def test_every_part_has_a_layer():
    assert {module.split(".")[1] for module, _ in imports()} <= LEVEL.keys()


def test_each_part_imports_only_from_earlier_layers():
    found = list(between_parts())
    assert found
    assert [(module, name) for module, name, part, other in found if LEVEL[other] >= LEVEL[part]] == []


def test_the_pure_stages_do_not_reach_a_cluster():
    reaching = [
        (module, name)
        for module, name, part, other in between_parts()
        if part in PURE and other in ("cluster", "scenario", "engine", "snapshot")
    ]
    assert reaching == []


def test_only_the_shells_know_their_frameworks():
    users = {"typer": set(), "pytest": set()}
    for module, imported in imports():
        users.get(imported.split(".")[0], set()).add(module.split(".")[1])
    assert users == {"typer": {"cli"}, "pytest": {"cli", "plugin"}}
