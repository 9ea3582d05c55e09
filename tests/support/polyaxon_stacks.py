"""Random Polyaxon operations with stacks of presets. Values come from small sets, so that they collide."""

import random

STRATEGIES = (None, "post_merge", "pre_merge", "replace", "isnull")
ROLES = {
    "job": (),
    "service": (),
    "pytorchjob": ("master", "worker"),
    "tfjob": ("chief", "ps", "worker", "evaluator"),
    "mpijob": ("launcher", "worker"),
    "raycluster": ("head", "small", "large"),
    "daskcluster": ("scheduler", "worker"),
}
TOLERATIONS = (
    {"key": "a", "value": "x"},
    {"key": "a", "value": "x", "operator": "Equal"},
    {"key": "a", "value": "x", "effect": None},
    {"key": "b", "operator": "Exists", "effect": "NoSchedule"},
    {"key": "c", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 120},
    {"key": "c", "operator": "Exists", "effect": "NoExecute", "toleration_seconds": 120},
    {"operator": "Exists"},
)
REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


class Stacks(random.Random):
    def case(self):
        self.kind = self.choice(["job", "job", *ROLES])
        return {
            "operation": self.operation(),
            "presets": [self.preset() for _ in range(self.randrange(4))],
            "savedPresets": [self.preset() for _ in range(self.randrange(3))],
        }

    def some(self, chance, **makers):
        """Each key by chance, and now and then with an explicit null."""
        chosen = [key for key in makers if self.random() < chance]
        return {key: None if self.random() < 0.08 else makers[key]() for key in chosen}

    def few(self, choices):
        return self.sample(choices, self.randrange(3))

    def operation(self):
        shape = self.choice(["component", "operation", "inline", "inline", "layered", "shortcuts"])
        if shape == "shortcuts" and not ROLES[self.kind]:
            start = {"container": {"image": "i"}} | ({"ports": [80]} if self.kind == "service" else {})
            return {"kind": "operation"} | self.layer() | start
        if shape in ("component", "operation"):
            return self.layer() | {"kind": shape, "run": self.run()}
        component = {"run": self.run()} | (self.layer() if shape == "layered" else {})
        return self.layer(runs=True) | {"kind": "operation", "component": component}

    def preset(self):
        return self.layer(runs=True) | self.choice([{"name": "p"}, {"isPreset": True}])

    def layer(self, runs=False):
        result = self.some(0.8, patchStrategy=lambda: self.choice(STRATEGIES), runPatch=self.patch)
        result |= self.some(
            0.12,
            environment=self.environment,
            container=lambda: self.some(0.9, resources=self.resources),
            resources=lambda: dict(
                self.few([("cpu", 2), ("memory", "1Gi..2Gi"), ("gpu", 1), ("a.io/x", "..2")])
            ),
            plugins=lambda: self.some(0.7, collectArtifacts=self.flag, collectLogs=self.flag),
            cmd=lambda: "true",
        )
        if runs and self.random() < 0.1:
            result["run"] = self.choice([self.run, self.patch])()
        return result

    def run(self):
        return {"kind": self.kind} | self.by_role(
            lambda: self.replica() | {"container": self.container()}, 0.8
        )

    def patch(self):
        if self.random() < 0.6:
            return self.replica()
        return self.by_role(lambda: self.replica() | {"container": self.container()}, 0.5, first=False)

    def by_role(self, make, chance, first=True):
        if not (roles := ROLES[self.kind]):
            return make()
        result = {role: make() for role in roles if self.random() < chance or (first and role == roles[0])}
        if groups := {name: result.pop(name) for name in ("small", "large") if name in result}:
            result["workers"] = groups
        return result

    def replica(self):
        result = self.some(0.8, environment=self.environment) | self.some(0.4, container=self.container)
        if self.kind != "job":
            result |= self.some(0.3, replicas=lambda: self.randint(1, 4))
        return result | self.some(
            0.12,
            sidecars=lambda: [self.container(name) for name in self.few(["s1", "s2"])],
            init=lambda: self.few([{"container": self.container("i1")}, {"file": {"content": "x"}}]),
            volumes=lambda: self.few([{"name": n, "persistentVolumeClaim": {"claimName": n}} for n in "uv"]),
        )

    def container(self, name=None):
        return (
            {"image": self.choice("ij")}
            | ({"name": name} if name else {})
            | self.some(0.7, resources=self.resources)
        )

    def resources(self):
        def amounts():
            cpu, gpus = self.choice([1, 0.5, "4"]), self.randint(1, 4)
            return dict(
                self.few([("cpu", cpu), ("memory", self.choice(["1Gi", "2Gi"])), ("nvidia.com/gpu", gpus)])
            )

        return self.some(0.6, requests=amounts, limits=amounts)

    def environment(self):
        def labels():
            return {key: self.choice(["x", "z", True, 4, 0.5]) for key in self.few(["pool", "zone", "disk"])}

        selector = self.choice(["nodeSelector"] * 4 + ["node_selector"])
        return self.some(
            0.55, tolerations=lambda: self.few(TOLERATIONS), affinity=self.affinity, **{selector: labels}
        ) | self.some(
            0.15,
            labels=labels,
            nodeName=lambda: self.choice("mq"),
            schedulerName=lambda: self.choice("st"),
            priorityClassName=lambda: self.choice(["low", "high"]),
            priority=lambda: self.randrange(2),
            serviceAccountName=lambda: self.choice("de"),
            hostNetwork=self.flag,
        )

    def affinity(self):
        def term():
            return {
                "matchExpressions": [
                    {"key": self.choice("kl"), "operator": "In", "values": [self.choice("vw")]}
                ]
            }

        def node():
            required = {"nodeSelectorTerms": [term() for _ in range(self.randint(1, 2))]}
            return dict(self.few([(REQUIRED, required), (PREFERRED, [{"weight": 1, "preference": term()}])]))

        def pod():
            return {REQUIRED: [{"topologyKey": self.choice("kl"), "labelSelector": term()}]}

        return self.some(0.8, nodeAffinity=node) | self.some(0.25, podAffinity=pod, podAntiAffinity=pod)

    def flag(self):
        return self.random() < 0.5
