"""Notes on the parts of a hub's values that can change its users' pods, and that are never run."""

from __future__ import annotations

import json
import re

from placeproof.data import Json, dig, place
from placeproof.model.codes import Code
from placeproof.model.remarks import Doubt, Ledger, assumed
from placeproof.workloads.kinds import fields

_COMMENT = re.compile(r"^\s*#.*$", re.MULTILINE)
_HARMLESS_SETTING = re.compile(
    r"\bc\.(Kube)?Spawner\.(default_url|cmd|args|environment|working_dir|notebook_dir|(http|start)_timeout)\b"
)
_SPAWNER = re.compile(r"spawner|profile_list|load_subconfig|\bexec\(", re.IGNORECASE)
_CONFIG_FOLDER = "/usr/local/etc/jupyterhub/jupyterhub_config.d/"
_KUBESPAWNER = ("kubespawner.KubeSpawner", "kubespawner.spawner.KubeSpawner", "kubespawner")


def notes(values: Json, ledger: Ledger) -> None:
    hub = fields.map_at(values, "hub")
    _python(hub, ledger)
    hub_config = fields.map_at(hub, "config", "JupyterHub")
    if hub_config.get("spawner_class") not in (None, *_KUBESPAWNER):
        cause = f"pods come from the spawner {hub_config['spawner_class']}"
        ledger.add(fields.not_modelled(cause, place(hub_config, "spawner_class")))
    if hub.get("existingSecret"):
        cause = "hub.existingSecret can hold further values, which are not seen"
        ledger.add(
            assumed(Code.UNSEEN_CONFIG, cause, place(hub, "existingSecret"), "Give them as the last values.")
        )
    user_scheduler(values, ledger)


def _python(hub: Json, ledger: Ledger) -> None:
    """Report the Python that mentions the spawner, other than to give it a harmless setting."""
    blocks = fields.map_at(hub, "extraConfig")
    files = fields.map_at(hub, "extraFiles")
    not_run = {
        "extraConfig": [name for name, code in blocks.items() if _touches_spawner(code)],
        "extraFiles": [name for name, file in files.items() if _may_touch_spawner(file)],
    }
    # One value removes them all, so that it can be pasted as it is.
    removal = json.dumps({"hub": {key: dict.fromkeys(names) for key, names in not_run.items() if names}})
    fix = f"Write its effect on the pods, if any, as values. Then leave it out with a last value: {removal}"
    for key, names in not_run.items():
        for name in names:
            cause = f"the Python in hub.{key}.{name} may change the spawner, and placeproof never runs it"
            ledger.add(Doubt(Code.UNREAD_CODE, cause, place(hub[key], name), fix))


def _may_touch_spawner(file: object) -> bool:
    code = dig(file, "stringData")
    is_loaded = str(dig(file, "mountPath")).startswith(_CONFIG_FOLDER)
    # A file with no text here is given with --set-file, or as base64.
    return is_loaded and (code is None or _touches_spawner(code))


def _touches_spawner(code: object) -> bool:
    return bool(_SPAWNER.search(_HARMLESS_SETTING.sub("", _COMMENT.sub("", str(code or "")))))


def user_scheduler(values: Json, ledger: Ledger) -> None:
    """Report a user scheduler that filters nodes in a way of its own. Other scores change no verdict."""
    scheduler = fields.map_at(values, "scheduling", "userScheduler")
    if scheduler.get("enabled") is False:
        return
    fix = "To ask the default scheduler anyway, set it to null in a last value."
    plugins = fields.map_at(scheduler, "plugins")
    for key in plugins:
        if plugins[key] and key not in ("score", "preScore"):
            ledger.add(
                fields.not_modelled(f"the user scheduler has its own {key} plugins", place(plugins, key), fix)
            )
    for entry in fields.maps_at(scheduler, "pluginConfig"):
        arguments = fields.map_at(entry, "args")
        for key in ("addedAffinity", "ignoredResources", "ignoredResourceGroups", "defaultConstraints"):
            if arguments.get(key):
                ledger.add(fields.not_modelled(f"the user scheduler has {key}", place(arguments, key), fix))
