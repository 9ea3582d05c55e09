"""What a report says beside its results: doubts, warnings and notes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import Flag, StrEnum, auto
from typing import ClassVar, TypeVar

from placeproof.data import NOWHERE, Json
from placeproof.errors import Fix, Location, Problem


# The name of every remark. Code tells remarks apart by these, and never by their words.
class Code(StrEnum):
    """The name of every remark. Code tells remarks apart by these, and never by their words."""

    ADMISSION_CHECK = "admission-check"
    ASSUMED_COMPONENT = "assumed-component"
    ASSUMED_DEFAULT = "assumed-default"
    ASSUMED_EDITION = "assumed-edition"
    ASSUMED_FEATURE = "assumed-feature"
    ASSUMED_NAMESPACE = "assumed-namespace"
    ASSUMED_PARAMETER = "assumed-parameter"
    ASSUMED_QUEUE = "assumed-queue"
    ASSUMED_RUN = "assumed-run"
    ASSUMED_RUNTIME = "assumed-runtime"
    ASSUMED_VERSION = "assumed-version"
    ASSUMED_WEBHOOK = "assumed-webhook"
    AT_REST = "at-rest"
    BAD_FLAVOR = "bad-flavor"
    BROKEN = "broken"
    CHANGED_KEY = "changed-key"
    CHANGED_REQUEST = "changed-request"
    CHANGED_VALUE = "changed-value"
    CHART_FOLDER = "chart-folder"
    CHART_VERSION = "chart-version"
    DEFAULT_CONFIG = "default-config"
    DROPPED_FIELD = "dropped-field"
    DROPPED_LABELS = "dropped-labels"
    DROPPED_TAINTS = "dropped-taints"
    EMPTY_FILE = "empty-file"
    EXISTING_CLUSTER = "existing-cluster"
    FEWER_NODES = "fewer-nodes"
    FLAVOR_LANDS_NOWHERE = "flavor-lands-nowhere"
    FLAVORS_DIFFER = "flavors-differ"
    GATED = "gated"
    GUESS = "guess"
    HELM_LOOKUP = "helm-lookup"
    HOST_SIZE = "host-size"
    IGNORED = "ignored"
    IGNORED_SETTING = "ignored-setting"
    KYVERNO_FILTERS = "kyverno-filters"
    LEADER_DECIDES = "leader-decides"
    LIMIT_RANGE = "limit-range"
    LISTING = "listing"
    LONE_QUEUE = "lone-queue"
    LOST_FIELD = "lost-field"
    LOST_PODS = "lost-pods"
    LOST_TOLERATION = "lost-toleration"
    MAY_PREEMPT = "may-preempt"
    MISSING_OVERRIDE = "missing-override"
    MISSING_PARAMETER = "missing-parameter"
    MISSING_SUBMODULE = "missing-submodule"
    MISSING_TEMPLATE = "missing-template"
    MUTATORS_NOT_RUN = "mutators-not-run"
    NAMESAKE_POOL = "namesake-pool"
    NAMESAKES = "namesakes"
    NAMESPACE_LABELS = "namespace-labels"
    NEWER_FIELD = "newer-field"
    NEWER_VERSION = "newer-version"
    NO_FLAVOR = "no-flavor"
    NO_GRID = "no-grid"
    NO_PRIMARY = "no-primary"
    NO_QUEUE = "no-queue"
    NO_RULE = "no-rule"
    NO_WEBHOOK = "no-webhook"
    NODE_NAME = "node-name"
    NOT_IN_GRID = "not-in-grid"
    NOT_IN_REPOSITORY = "not-in-repository"
    NOT_JUDGED = "not-judged"
    NOT_MUTATED = "not-mutated"
    OPTIONAL_REFERENCE = "optional-reference"
    OTHER_RUN = "other-run"
    OTHER_SCHEDULER = "other-scheduler"
    OTHER_VERSION = "other-version"
    OUTDATED_SUBCHART = "outdated-subchart"
    PARTIAL_PLAN = "partial-plan"
    PARTIAL_SNAPSHOT = "partial-snapshot"
    PENDING_PODS = "pending-pods"
    POLICY_ERROR = "policy-error"
    POLICY_ORDER = "policy-order"
    POLICY_REFUSED = "policy-refused"
    POLICY_SIDE_EFFECT = "policy-side-effect"
    PREFERENCE_OVERTURNED = "preference-overturned"
    PREFERENCES = "preferences"
    RANGE = "range"
    RANGE_TOO_LARGE = "range-too-large"
    REFUSED = "refused"
    REFUSED_NOW = "refused-now"
    REGO_CONSTRAINT = "rego-constraint"
    REJECTED_POD = "rejected-pod"
    REPEATED_KEY = "repeated-key"
    REPLICAS_DIFFER = "replicas-differ"
    SAMPLE_TASKS = "sample-tasks"
    SEVERAL_CASES = "several-cases"
    SHARED_FILTERS = "shared-filters"
    SKIPPED = "skipped"
    SKIPPED_PATCH = "skipped-patch"
    STALE_DOWNLOAD = "stale-download"
    STRAY_FILE = "stray-file"
    TARGET_PATH = "target-path"
    TEMPLATED_LABEL = "templated-label"
    TEMPLATED_VALUE = "templated-value"
    THIS_REPOSITORY = "this-repository"
    TIES_NOT_REPLAYED = "ties-not-replayed"
    UNBOUND_CLAIM = "unbound-claim"
    UNBOUND_POLICY = "unbound-policy"
    UNJUDGED_POD = "unjudged-pod"
    UNJUDGED_PODS = "unjudged-pods"
    UNJUDGED_THEN = "unjudged-then"
    UNKNOWN_API = "unknown-api"
    UNKNOWN_CHART = "unknown-chart"
    UNKNOWN_KIND = "unknown-kind"
    UNKNOWN_SETTING = "unknown-setting"
    UNKNOWN_VALUE = "unknown-value"
    UNKNOWN_VOLUMES = "unknown-volumes"
    UNLISTED_CHOICE = "unlisted-choice"
    UNMATCHED_PATCH = "unmatched-patch"
    UNMATCHED_VALUE = "unmatched-value"
    UNMODELLED_FIELD = "unmodelled-field"
    UNMODELLED_VOLUME = "unmodelled-volume"
    UNREAD_CODE = "unread-code"
    UNREAD_OBJECT = "unread-object"
    UNREAD_POLICY = "unread-policy"
    UNREAD_TEMPLATE = "unread-template"
    UNREAD_THEN = "unread-then"
    UNREADABLE_THEN = "unreadable-then"
    UNRENDERED_CHOICE = "unrendered-choice"
    UNRENDERED_UPGRADE = "unrendered-upgrade"
    UNSEARCHED_POLICIES = "unsearched-policies"
    UNSEEN_CONFIG = "unseen-config"
    UNSURE_REFUSAL = "unsure-refusal"
    UNUSED_COMPONENT = "unused-component"
    UNUSED_FIELD = "unused-field"
    UNUSED_IGNORE = "unused-ignore"
    UNUSED_PLACEMENT = "unused-placement"
    UNUSED_POD_DEFAULT = "unused-pod-default"
    UNUSED_PROFILE = "unused-profile"
    UNUSED_TEMPLATE = "unused-template"
    UNUSED_VARIABLE = "unused-variable"


@dataclass(frozen=True)
class Scope:
    """The variant of a workload in which a remark arose."""

    workload: str
    variant: tuple[str, ...] = ()
    interruptible: bool = False
    is_isolated: bool = False  # nothing in it touches the pods of other workloads

    def __str__(self) -> str:
        return self.workload + (f"[{','.join(self.variant)}]" if self.variant else "")

    def reaches(self, workload: str, variant: tuple[str, ...]) -> bool:
        """Return whether its objects are there for a pod. The variants of one workload are alternatives."""
        if workload == self.workload:
            return variant == self.variant
        return not self.is_isolated


@dataclass(frozen=True)
class LeftOut:
    """An object or a file that was not judged."""

    kind: str = ""  # empty for a file
    name: str = ""
    namespace: str = ""  # empty if the object does not say
    content: Json | None = field(default=None, compare=False, repr=False)  # so that `diff` sees it change


A_FILE = LeftOut()


class Effect(Flag):
    """What something that is not known could do."""

    KEEP_OFF = auto()  # keep a pod off nodes
    LET_ON = auto()  # let a pod onto nodes
    ADD_NODES = auto()
    ADD_PODS = auto()
    MOVE = KEEP_OFF | LET_ON
    ANY = MOVE | ADD_NODES | ADD_PODS


@dataclass(frozen=True)
class Remark:
    """A Doubt, a Caution or a Note. There is nothing between them."""

    lead: ClassVar[str]  # the word that a report puts before it

    code: Code
    text: str
    at: Location = NOWHERE
    fix: Fix = ""  # where it can, it shows the line to add
    left_out: LeftOut | None = field(default=None, kw_only=True)
    scope: Scope | None = field(default=None, kw_only=True)  # None stands for the whole cluster

    def __str__(self) -> str:
        return f"{self.at}: {self.text}" if any(self.at) else self.text

    @property
    def problem(self) -> Problem:
        return Problem(self.at, self.text, self.fix)


@dataclass(frozen=True)
class Doubt(Remark):
    """Something is missing, or could be otherwise. No test that it could change may pass."""

    lead = "unproven"

    could: Effect = field(default=Effect.ANY, kw_only=True)  # to forget it is safe


class Caution(Remark):
    """A warning: a likely slip. Under --strict it counts as a doubt."""

    lead = "warning"


class Note(Remark):
    """Anything else. It has no effect on a test."""

    lead = "note"


AnyRemark = TypeVar("AnyRemark", bound=Remark)


class Ledger:
    """Where readers write their remarks. They return none, so no caller can drop one."""

    def __init__(self) -> None:
        self._remarks: dict[Remark, None] = {}

    def __iter__(self) -> Iterator[Remark]:
        return iter(list(self._remarks))

    def add(self, *remarks: Remark) -> None:
        self._remarks |= dict.fromkeys(remarks)

    def withdraw(self, is_settled: Callable[[Remark], bool]) -> None:
        """Take back the remarks that later reading has settled."""
        self._remarks = {remark: None for remark in self._remarks if not is_settled(remark)}


def doubts_in(remarks: Iterable[Remark]) -> list[Doubt]:
    return [remark for remark in remarks if isinstance(remark, Doubt)]


def distinct(remarks: Iterable[AnyRemark]) -> list[AnyRemark]:
    """Return each remark once, for a report. One that arose in several workloads is said once too."""
    first: dict[object, AnyRemark] = {}
    for remark in remarks:
        unscoped = replace(remark, scope=None) if remark.scope else remark
        # A lost field is said of its object's pods, and of those that the object may hide.
        key = (remark.text, remark.at) if remark.code is Code.LOST_FIELD else unscoped
        first.setdefault(key, unscoped)
    return list(first.values())


def as_json(remarks: Iterable[Remark]) -> dict[str, list[str]]:
    """Return the keys `notes` and `warnings` of a JSON report."""
    remarks = distinct(remarks)
    return {
        "notes": [str(remark) for remark in remarks],
        "warnings": [str(remark) for remark in remarks if isinstance(remark, Caution)],
    }
