"""The values of a root module's variables that lie around in the repository, and are not loaded."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from placeproof import terraform
from placeproof.errors import InputError, Location, listed
from placeproof.files import scripts, unread
from placeproof.model.codes import Code
from placeproof.model.remarks import A_FILE, Doubt, Effect
from placeproof.terraform import UNIT, inputs, modules, terragrunt, variable_sets
from placeproof.terraform.filling import UNKNOWN
from placeproof.terraform.hcl import Expression
from placeproof.terraform.inputs import Values
from placeproof.terraform.roots import Root
from placeproof.terraform.terragrunt import Unit

_MOST_TRIED = 3  # each try costs a run of OpenTofu, so after this many doubts the other files are not tried
Assigned = Mapping[str, Expression | None]  # a value that is not known is None


class Unloaded:
    """The files of variables and the Terragrunt units that could give a root other values."""

    def __init__(self, root: Root, *, is_one_of_all: bool) -> None:
        """With `is_one_of_all`, each set of the root's variables is judged by itself."""
        self._is_one_of_all = is_one_of_all
        self._root = root
        self._scope = root.scope
        self._intake = root.intake

    def changes(self, used: Collection[str]) -> Iterator[tuple[Path, Assigned]]:
        """Yield each file that gives some variables other values than they have, with those values."""
        scope = self._scope
        # A variable with no value is unknown, so every value of it is tried already.
        values = {
            name: scope.given.get(name) or scope.blocks["variable", name].attributes.get("default")
            for name in self._unstated(used)
        }
        current = {name: value for name, value in values.items() if value and value.text != UNKNOWN}
        for path, assigned in self._candidates(list(current)):
            changed = {
                name: value
                for name, value in assigned.items()
                if not value or value.text != current[name].text
            }
            if changed and not self._intake.skips(path):
                yield path, changed

    def report(self, used: Collection[str], effect_of: Callable[[Values], Effect]) -> None:
        """Record a doubt for each file that would change the pools."""
        proven = 0
        for path, changed in self.changes(used):
            known = {name: value for name, value in changed.items() if value}
            is_tried = known == changed and proven < _MOST_TRIED
            could = effect_of(known) if is_tried else Effect.ANY
            if not could:
                continue
            proven += is_tried and could is Effect.ANY
            at = next((value.at for value in known.values()), Location(str(path), 1))
            verb = "sets" if known else "may set"
            cause = f"this file {verb} {listed(changed)}, which the pools depend on, and it is not loaded"
            self._report(path, cause, at, could)

    def report_policies(self, used: Collection[str]) -> None:
        """Record a doubt for each such file that holds what changes pods, as a namespace's tolerations do.

        The block that takes it looks harmless without that value, so it is not evaluated.
        """
        for path, assigned in self._candidates(self._unstated(used), unread.changes_pods):
            for name, value in assigned.items():
                text = value.text if value else unread.text_of(path)
                if unread.changes_pods(text) and not self._intake.skips(path):
                    cause = f"this file may change pods through the variable {name}, and it is not loaded"
                    self._report(path, cause, value.at if value else Location(), Effect.MOVE)
                    break

    def ways(self, used: Collection[str]) -> list[Values | None]:
        """Return each way in which the files set some variables. None is an unknown one."""
        ways: dict[object, Values | None] = {}
        for path, assigned in self._candidates(self._unstated(used)):
            if assigned and not self._intake.skips(path):
                known = {name: value for name, value in assigned.items() if value}
                texts = tuple(sorted((name, value.text) for name, value in known.items()))
                ways[texts] = known if len(known) == len(assigned) else None
        return list(ways.values())

    def _unstated(self, names: Collection[str]) -> list[str]:
        return [name for name in names if name not in self._root.stated]

    def _report(self, path: Path, cause: str, at: Location, could: Effect) -> None:
        fix = "If you deploy with it, name it under the Cluster's variables."
        if path.name == UNIT:
            fix = "If you deploy with it, name this unit's folder in place of the module."
        at = at._replace(file=str(path), line=at.line if at.file == str(path) else 1)
        remedy = self._intake.ignoring(path, fix)
        self._intake.ledger.add(
            Doubt(Code.UNLOADED_VARIABLES, cause, at, remedy, left_out=A_FILE, could=could)
        )

    @cached_property
    def _top(self) -> Path:
        folder = self._root.folder
        # Terragrunt says which files it loads.
        return folder if self._root.unit else scripts.top_of(folder, self._intake.policy_at)

    @cached_property
    def _paths(self) -> list[Path]:
        loaded = {*inputs.files_of(self._scope.folder, self._root.unit), *self._intake.included}
        found = files_of_values(self._top, self._root.folder)
        paths = sorted(path for path in found if path not in loaded or path.name == UNIT)
        return [path for path in paths if path.name == UNIT or not self._is_judged_apart(path)]

    def _is_judged_apart(self, path: Path) -> bool:
        if not self._is_one_of_all or self._root.unit:
            return False
        return variable_sets.is_accounted_for(path, self._root.folder, self._scope.names("variable"))

    @cached_property
    def _units(self) -> dict[Path, Unit | InputError]:
        paths = [path for path in self._paths if path.name == UNIT and not self._root.unit]
        return terragrunt.load(paths, {}) if paths else {}

    def _candidates(
        self, names: Sequence[str], holds: Callable[[str], object] | None = None
    ) -> Iterator[tuple[Path, Assigned]]:
        """Yield each file that could set some variables, with their values."""
        for path in self._paths if names else ():
            if holds and path.name != UNIT and not holds(unread.text_of(path)):
                continue
            try:
                yield path, self._of_unit(path, names) if path.name == UNIT else self._of_file(path, names)
            except InputError:  # such as a template of a file, or one that is encrypted
                words = set(re.findall(r"[\w-]+", unread.text_of(path)))
                yield path, dict.fromkeys(name for name in names if name in words)

    def _of_file(self, path: Path, names: Sequence[str]) -> Assigned:
        assigned = {name: value for name, value in inputs.of_file(self._scope, path).items() if name in names}
        return {} if self._is_for_another(path, assigned) else assigned

    def _is_for_another(self, path: Path, assigned: Collection[str]) -> bool:
        """Return whether a file lies in another module, which declares the same variables for itself."""
        folders = (folder for folder in path.parents if folder.is_relative_to(self._top))
        home = next(filter(terraform.files_in, folders), None) if assigned else None
        if home is None or home == self._root.folder or modules.calls(home, self._root.folder):
            return False
        return set(assigned) <= set(modules.load(home).names("variable"))

    def _of_unit(self, path: Path, names: Sequence[str]) -> Assigned:
        unit = self._units.get(path)
        if isinstance(unit, InputError):
            raise unit
        if not unit or not self._may_deploy(unit):
            return {}
        if isinstance(unit.source, str):
            self._intake.included |= unit.read
        # Inputs go through the environment, which a file of variables outranks. A flag outranks both.
        open_names = [name for name in names if name not in self._scope.given]
        assigned: dict[str, Expression | None] = dict.fromkeys(open_names if unit.has_unknown_inputs else ())
        assigned |= {name: value for name, value in unit.inputs.items() if name in open_names}
        return assigned | dict.fromkeys(unit.flagged(names))

    def _may_deploy(self, unit: Unit) -> bool:
        module = self._root.folder
        if unit.folder:
            return modules.calls(unit.folder, module)
        return not isinstance(unit.source, str) or modules.may_lead_to(unit.source, unit.path.parent, module)


def files_of_values(top: Path, home: Path) -> Iterator[Path]:
    return scripts.own_files(top, home, lambda name: name.endswith(inputs.SUFFIXES) or name == UNIT)
