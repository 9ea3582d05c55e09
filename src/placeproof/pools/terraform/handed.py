"""A resource or a remote module that is handed the cluster may make nodes, unless it is known not to."""

from __future__ import annotations

import re
from collections.abc import Iterator

from placeproof.data import Json, fingerprint
from placeproof.errors import Location
from placeproof.terraform import modules
from placeproof.terraform.hcl import Block, Expression
from placeproof.terraform.modules import ModuleScope

_HARMLESS_RESOURCES = re.compile(
    r"(kubernetes|kubectl|kustomization|k8s|helm|argocd|flux|null|terraform|local|time|random|tls|vault|github"
    r"|gitlab|datadog|newrelic|grafana|dynatrace|cloudflare|azuread|tfe|spacelift|mongodbatlas|confluent)_.*"
    r"|aws(cc)?_(eks_(addon|access|pod_identity|identity_provider|capability)|iam|cloudwatch|prometheus|guardduty"
    r"|emr|backup|ssm|secretsmanager|lambda|codebuild|codepipeline|sfn|fis|batch_job|ec2_tag|autoscaling_group_tag"
    r"|security_group|vpc|route53|s3|kms|sqs|sns|rds|db|docdb|neptune|redshift|elasticache|memorydb|msk|ecs|dax).*"
    r"|google_(gke_hub|gke_backup|monitoring|logging|clouddeploy|cloudbuild|cloud_run|cloudfunctions|secret_manager"
    r"|dataproc|alloydb|bigtable|redis|compute_firewall|\w*iam).*"
    r"|azurerm_(monitor|role|federated|data_protection|key_vault|log_analytics|machine_learning|dashboard"
    r"|kubernetes_(fleet|flux|cluster_(extension|trusted|deployment))).*"
)
_HARMLESS_PUBLISHER = re.compile(r"terraform-aws-modules/(?!(terraform-aws-)?batch)")
# Other modules are known by the words in their names.
_HARMLESS_MODULES = re.compile(
    r"(?<![a-z])("
    r"iam|irsa|roles?|polic(y|ies)|identity|auth|access|oidc|rbac|teams?|secrets?|vault|kms|namespaces?"
    r"|vpc|network|subnets?|dns|cert|ingress|nginx|traefik|istio|alb|lb|load-?balancer|gateway|cni|cilium|bastion"
    r"|csi|efs|ebs|fsx|s3|bucket|storage|backup|velero|rds|aurora|sql|database|redis|elasticache|kafka|msk|ecs"
    r"|metrics|monitor(ing)?|observability|prometheus|grafana|datadog|logs?|logging|fluent(bit|d)?|cloudwatch"
    r"|addons?|helm|argo-?cd|flux|gitops|fleet|hub|acm|asm|config-sync|autoscaler|termination-handler|kubeconfig"
    r"|emr|operator|controller|apps?|service-?accounts?|airflow|mlflow|kubeflow|jupyterhub"
    r")(?![a-z])"
)
# A name that ends so is that of a client of the API server, which needs the endpoint and the CA too.
_CLIENTS = re.compile(
    r"(?<![a-z])(addons?|argo[-_]?cd|flux(cd)?|gitops([-_]bridge)?|helm([-_]release)?|kubeconfig"
    r"|(ingress|balancer)[-_]controller|cert[-_]manager|external[-_](dns|secrets)|metrics[-_]server"
    r"|ssm-parameter|secrets-manager)(\.git)?/? ?$"
)
_NODES = re.compile(
    r"(?<![a-z])(workers?|nodes?(?![-_]termination)|karpenter|castai|ocean|hyperpod)(?![a-z])"
)
_KUBERNETES = re.compile(r"(?<![a-z])(eks|gke|aks|k8s|kubernetes|container_cluster|managedClusters)(?![a-z])")
_MACHINE = re.compile(r"instance_types?|capacity_type|machine_type|vm_size|ami_type|kubelet_\w*args")
# An argument that says which cluster, or how to reach it. It may be a key inside another's value.
_ARGUMENT = re.compile(
    r"""(\w*(?:cluster|eks)(?:_(?:name|id|identifier|arn|(endpoint|ca(?:_\w+)?|auth\w*|certificate\w*)))?)"""
    r"""["']?\s*[=:]\s*([^\n,]*)"""
)
# A node joins with the cluster's endpoint and its CA. These match an argument's name or its value.
_ENDPOINT = re.compile(
    r"(?i)(cluster|eks|k8s|kube).*endpoint(?!s|_(?!url)|\.id\b)"
    r"""|api_?server(_?(endpoint|url)|["']?\s*[=:])|\.\w*api_?server(?!_)"""
)
_AUTHORITY = re.compile(
    r"(?i)certificate_authority|(?<![a-z])ca(?![a-z]|\w*_identifier|-)|cluster_(auth|cert)"
)
# These have clusters, endpoints and certificates of their own.
_STORE = re.compile(
    r"(?<![a-z])(rds|aurora|(doc|memory|alloy|cosmos)?db|database|(my|ms|postgre)?sql|postgres|neptune|redshift"
    r"|redis|elasticache|dax|msk|kafka|opensearch|elasticsearch|mongodb(atlas)?)(?![a-z])"
)
_COMMENT = re.compile(r"(?m)^[ \t]*#.*|[ \t]#(?!.*\$\{).*")  # a script on one line may go on after a "#"
_TAGS = ("tags", "tags_all", "labels")  # they often name the cluster, and hand nothing over
_OUTPUT = re.compile(r"module\.[\w-]+(\[.*?\])?\.cluster_(name|id|arn|endpoint)\b")


def by_resource(block: Block) -> bool:
    return not _HARMLESS_RESOURCES.fullmatch(block.labels[0]) and _names_cluster(_source_of(block))


def by_stored(kind: str, values: Json) -> bool:
    """Return the same for a resource in a plan or a state."""
    if _HARMLESS_RESOURCES.fullmatch(kind):
        return False
    return _names_cluster(fingerprint({name: values[name] for name in values if not name.endswith(_TAGS)}))


def by_module(scope: ModuleScope, call: Block) -> bool:
    source = call.literal("source").partition("?")[0].lower()
    arguments = "\n".join(_parts(scope, _source_of(call)))
    has_machines = any(map(_MACHINE.fullmatch, call.attributes))
    speaks_of_nodes = bool(_NODES.search(source))
    speaks_of_kubernetes = bool(_KUBERNETES.search(source))
    # A host such as app.terraform.io must not make a module harmless.
    is_harmless = _HARMLESS_PUBLISHER.search(source) or (
        _HARMLESS_MODULES.search(_own_name(source)) and not has_machines
    )
    names_machines = any(map(_MACHINE.fullmatch, re.findall(r'(\w+)"?\s*=', arguments)))  # at any depth
    is_client = _CLIENTS.search(_own_name(source)) and not (names_machines or speaks_of_nodes)
    if not is_client and _could_join(scope, arguments, has_machines=has_machines):
        return True
    if is_harmless and not speaks_of_nodes:
        return False
    if has_machines and speaks_of_kubernetes:
        return True
    return _names_cluster(arguments, is_about_kubernetes=speaks_of_nodes or speaks_of_kubernetes)


def _could_join(scope: ModuleScope, arguments: str, *, has_machines: bool) -> bool:
    """Return whether some arguments, or the locals and variables behind them, let a machine join."""
    parts: list[str] = []
    # Code passes all of a cluster's outputs around as one object, so a key of it counts by its name.
    behind = modules.closure(scope, [Expression(arguments, Location())], only_whole=True)
    for own, expression in behind.expressions:
        parts += _parts(own, expression.text)
    if has_machines:
        parts += _entries_taken(scope, arguments)
    has_endpoint = any(map(_ENDPOINT.search, parts))
    authorities = list(filter(_AUTHORITY.search, parts))
    if has_endpoint:  # add-ons are often handed the endpoint alone
        return has_machines or bool(authorities)
    return has_machines and any("cluster" in part or _KUBERNETES.search(part) for part in authorities)


def _entries_taken(scope: ModuleScope, arguments: str) -> Iterator[str]:
    """Yield the entries of locals and variables whose keys some arguments name."""
    keys = {one.attribute for one in modules.references(arguments) if one.root in ("var", "local")} - {""}
    for own, expression in modules.closure(scope, [Expression(arguments, Location())]).expressions:
        for part in _parts(own, expression.text):
            if keys.intersection(re.findall(r'([\w-]+)"?\s*[=:]', part)):
                yield part


def _parts(scope: ModuleScope, text: str) -> Iterator[str]:
    """Yield the entries of some source, but for the endpoints and certificates of databases and the like."""
    for part in re.split(r"[\n,]", _COMMENT.sub("", text)):
        is_way_in = _ENDPOINT.search(part) or _AUTHORITY.search(part)
        if not is_way_in or not _is_of_store(scope, part):
            yield part


def _is_of_store(scope: ModuleScope, part: str) -> bool:
    """Go by what a value refers to. Only if that is no resource and no module do its words count."""
    origins = []
    variables = []
    for use in modules.closure(scope, [Expression(part, Location())]).uses:
        if use.kind == "outside":
            kind, name = use.name.split(".")[-2:]
            call = use.scope.blocks.get((kind, name))
            kind = name if kind == "terraform_remote_state" else kind  # it may hold anything
            origins.append(_own_name(call.literal("source").partition("?")[0]) if call else kind)
        elif use.kind == "variable" and not use.scope.parent:
            variables.append(use.name)
    names = [*origins, *variables] if origins else [part]
    return all(_STORE.search(name) and not _KUBERNETES.search(name) for name in names)


def _own_name(source: str) -> str:
    """Return what a module is called, without its host, its publisher and its provider."""
    address, _, folder = re.sub(r"^(\w+::)?(\w+://)?", "", source).partition("//")
    parts = address.rstrip("/").split("/")
    is_in_registry = len(parts) in (3, 4) and not re.search(r"[:@]|\.git$|^(github|bitbucket)\.", source)
    return f"{parts[-2 if is_in_registry else -1]} {folder}"


def _source_of(block: Block) -> str:
    lines = [f"{name} = {value.text}" for name, value in block.attributes.items() if not name.endswith(_TAGS)]
    return "\n".join([*lines, *map(_source_of, block.blocks)])


def _names_cluster(text: str, *, is_about_kubernetes: bool = False) -> bool:
    """A database has a cluster_name too, so something must speak of Kubernetes."""
    for name, way_in, value in _ARGUMENT.findall(text):
        if is_about_kubernetes or way_in or _KUBERNETES.search(f"{name} {value}") or _OUTPUT.search(value):
            return True
    return False
