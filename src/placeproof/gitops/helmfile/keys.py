"""The keys of a Helmfile: those that are read, those that change no object, and a doubt for the rest."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator
from pathlib import Path

from placeproof.data import NOWHERE, Json, dig, maps, place, text_at, texts_at
from placeproof.errors import Location, closest, input_error
from placeproof.gitops.helmfile import unknowns
from placeproof.gitops.layer import Layer
from placeproof.model import shapes
from placeproof.model.codes import Code
from placeproof.model.remarks import Doubt
from placeproof.model.unread import code_object, ignoring, not_judged

_SET = [{"name": str, "value": str, "file": str, "values": [str]}]
_HOOKS = [{"events": [str], "command": str, "args": [str]}]
_MIXED = "a list of paths and maps"
RELEASE: Json = {
    **dict.fromkeys(("name", "namespace", "chart", "version", "kubeContext", "kubeVersion"), str),
    **dict.fromkeys(("installed", "installedTemplate", "condition", "conditionTemplate"), str),
    **dict.fromkeys(("missingFileHandler", "valuesPathPrefix", "skipSchemaValidation", "plainHttp"), str),
    **dict.fromkeys(("values", "valuesTemplate", "secrets"), _MIXED),
    **dict.fromkeys(("strategicMergePatches", "jsonPatches", "transformers"), _MIXED),
    **dict.fromkeys(("set", "setString", "setTemplate", "env"), _SET),
    "labels": {},
    "apiVersions": [str],
    "inherit": [{"template": str, "except": [str]}],
    "hooks": _HOOKS,
}
# A release's own templates may stand in these. In `values` and `secrets`, only the paths are templates.
TEMPLATED = {"name", "chart", "namespace", "version", "labels", "values", "secrets"}
TEMPLATED |= {key for key in RELEASE if key.endswith("Template")}
ENVIRONMENT: Json = {
    **dict.fromkeys(("values", "secrets"), _MIXED),
    **dict.fromkeys(("kubeContext", "missingFileHandler", "mergeStrategy"), str),
}
NESTED: Json = {
    "path": str,
    "values": _MIXED,
    "selectors": [str],
    "selectorsInherited": str,
    "inherits": [str],
}
STATE: Json = {
    **dict.fromkeys(("namespace", "chart", "kubeContext", "kubeVersion"), str),
    **dict.fromkeys(("missingFileHandler", "lockFilePath"), str),
    "environments": {},
    "templates": {},
    "commonLabels": {},
    "helmDefaults": {},
    **dict.fromkeys(("values", "helmfiles"), _MIXED),
    "bases": [str],
    "apiVersions": [str],
    "defaultInherit": None,
    "repositories": [{"name": str, "url": str}],
    "releases": [{}],
    "hooks": _HOOKS,
}
# These say how, when and with which program a release is installed.
_HARMLESS = frozenset(
    """
    adopt atomic cascade cleanupOnFail createNamespace deleteTimeout deleteWait description devel diffArgs
    disableAutoDetectedKubeVersionForDiff disableOpenAPIValidation disableValidation
    disableValidationOnInstall force forceConflicts helmBinary helmStuckGrace historyMax
    insecureSkipTLSVerify keyring kubedogBurst kubedogQPS kustomizeBinary llm missingFileHandlerConfig
    needs postRendererArgs recreatePods rollbackOnFailure serverSide skipCRDs skipDeps skipKinds
    skipRefresh suppressDiff suppressOutputLineRegex syncReleaseLabels takeOwnership tillerNamespace
    tillerless timeout trackFailOnError trackFailedLogs trackKinds trackLogs trackMode trackResources
    trackTimeout unitTests updateStrategy verify verifyTemplate wait waitForJobs waitRetries waitTemplate
    """.split()  # noqa: SIM905
)
_HARMLESS_FLAG = re.compile(
    r"--(wait(-for-jobs)?|atomic|debug|force|install|create-namespace|cleanup-on-fail|reset-values|skip-crds"
    r"|timeout|history-max|kube-context|kubeconfig|description|burst-limit|qps)(=.*)?|[^-].*"
)
_ONLY_LOOKS = re.compile(
    r"(echo|printf|sleep|true|exit|date|set|kubectl (wait|get|describe|logs|version|rollout status)"
    r"|kubectl create (ns|namespace)|helm (repo|version|lint|dep|dependency))( [^`(<>]*)?"
)
_APPLIED_NAMESPACE = re.compile(
    r"(kubectl create (?:ns|namespace) [^;&|\n]*)\| *kubectl apply -f ?-(?= *($|[;&\n]))"
)


def check(entry: object, read: Json, name: str = "", at: Location = NOWHERE) -> None:
    """Raise an InputError for each key of the wrong type, unless an unknown stands for its value."""

    def require_known(text: str, shape: shapes.Shape, key: str, where: Location) -> None:
        if shape is not str:
            unknowns.require_known(text, key or "this entry", where)

    shapes.check(
        entry,
        {key: shape for key, shape in read.items() if shape not in (_MIXED, None)},
        name,
        at,
        require_known,
    )
    for key, shape in read.items():
        if shape == _MIXED and not isinstance(dig(entry, key), list | None):
            unknowns.require_known(dig(entry, key), key, place(entry, key))
            raise input_error(place(entry, key), f"{key}: expected a list", "Start each item with '- '.")


def unread(entry: Json, read: Json) -> Iterator[Doubt]:
    """Yield a doubt for each key that is set, and is neither read nor harmless."""
    for key, value in entry.items():
        if key in read or key in _HARMLESS or not value:
            continue
        if key in ("args", "syncArgs", "templateArgs"):
            words = " ".join(text for text, _ in texts_at(entry, key)).split()
            if all(map(_HARMLESS_FLAG.fullmatch, words)) and not unknowns.within(words, place(entry)):
                continue
        cause = f"{key} may change what is deployed, and placeproof does not follow it"
        near = closest(key, read)
        fix = f"Did you mean {near!r}?" if near else "Give the output of `helmfile template` as a manifest."
        yield Doubt(Code.UNMODELLED_FIELD, cause, place(entry, key), fix)


def doubt_hooks(owner: Json, layer: Layer) -> None:
    """Record each hook that may apply objects, or write files that a release then reads."""
    for hook in maps(owner, "hooks"):
        events = {event for event, _ in texts_at(hook, "events")}
        if events <= {"preuninstall", "postuninstall"} or _only_looks(hook):
            continue
        program = "kubectl" if hook.get("kubectlApply") else text_at(hook, "command")
        command = unknowns.as_placeholders(Path(program).name)
        item = code_object("Hook", text_at(hook, "name") or command, place(hook))
        item["hook"] = hook
        if layer.intake.kept([item]):
            cause = (
                f"this hook runs {command}, which may change what is deployed, and placeproof never runs it"
            )
            fix = ignoring(item, "Give what it applies as a manifest, and then leave it out.")
            layer.ledger.add(not_judged(item, Doubt(Code.UNREAD_CODE, cause, place(hook), fix)))


def _only_looks(hook: Json) -> bool:
    program = re.sub(r"^(/usr)?/bin/", "", text_at(hook, "command"))
    arguments = [text for text, _ in texts_at(hook, "args")]
    if program in ("echo", "printf"):
        return True
    commands = [shlex.join([program, *arguments])]
    if program in ("sh", "bash") and arguments[:1] == ["-c"]:
        commands = re.split(r"[;&|\n]+", _APPLIED_NAMESPACE.sub(r"\1", " ".join(arguments[1:])))
    return all(_ONLY_LOOKS.fullmatch(command.strip()) for command in commands if command.strip())
