"""Small repositories with overlays, charts, and Flux's and Argo CD's objects."""

from pathlib import Path

from placeproof.data import place, plain
from placeproof.engine.loading import load_policy
from placeproof.gitops.context import Setting
from placeproof.model.remarks import distinct
from placeproof.options import Options
from placeproof.workloads import render_all
from support import joined, policy, thing, write

SPOT = {"key": "spot", "operator": "Exists"}
GUARD = {"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": "guard"}}
# Its pod shows all of its values, so that a test can see how they were put together.
_POD = """
    apiVersion: v1
    kind: Pod
    metadata:
      name: {{ .Release.Name }}
      annotations: {values: {{ toJson .Values | quote }}}
    spec:
      containers: [{name: main, image: "web:{{ .Chart.Version }}"}]
      tolerations: {{ .Values.tolerations | default list | toJson }}
      nodeSelector: {{ .Values.nodeSelector | default dict | toJson }}
"""


class Repository:
    def __init__(self, root):
        self.root = root

    def add(self, contents):
        """Write files, given by path. A tuple is several documents."""
        for name, content in contents.items():
            write(self.root / name, content)

    def add_chart(self, folder, version="1.0.0", templates=None, values=None, **about):
        about = {"apiVersion": "v2", "name": Path(folder).name, "version": version, **about}
        self.add({f"{folder}/Chart.yaml": about, f"{folder}/values.yaml": values or {}})
        self.add(
            {f"{folder}/templates/{name}": text for name, text in (templates or {"pod.yaml": _POD}).items()}
        )

    def policy(self, workload, **keys):
        workload = workload if isinstance(workload, dict) else {"manifest": workload}
        return write(self.root / "a.policy.yaml", policy(workloads={"w": workload}, **keys))

    def render(self, workload, *, fetch=False, kubernetes="1.34", provider="none", **keys):
        """Render one workload. Anything but a dict stands for its manifests."""
        loaded = load_policy(self.policy(workload, **keys))
        options = Options(fetch=fetch)
        setting = Setting(
            policy=loaded.file,
            ignore=loaded.ignore,
            options=options,
            kubernetes=kubernetes,
            provider=provider,
        )
        return Result(joined(render_all(loaded.variants, setting)[0]), self.root)


class Result:
    def __init__(self, workloads, root):
        self.pods = {pod.id.removeprefix("w/"): pod for pod in workloads.pods}
        notes = [
            *workloads.remarks,
            *(n for pod in workloads.pods for n in pod.notes),
        ]
        self.notes = distinct(notes)
        self.whole = workloads
        self._root = root

    @property
    def pod(self):
        [only] = self.pods.values()
        return only.manifest

    @property
    def tolerations(self):
        return plain(self.pod["spec"].get("tolerations") or [])

    def said(self, severity):
        """All notes of a severity with their advice, as one text."""
        notes = (note for note in self.notes if note.lead == severity)
        return "\n".join(str(note.problem).replace(f"{self._root}/", "") for note in notes)

    def origin(self, value, key=None):
        return str(place(value, key)).removeprefix(f"{self._root}/")


def deployment(name="web", **spec):
    labels = {"app": "web"}
    pod_spec = {"containers": [{"name": "main", "image": "web"}], **spec}
    template = {"metadata": {"labels": labels}, "spec": pod_spec}
    return thing(
        "Deployment", name, "apps/v1", spec={"selector": {"matchLabels": labels}, "template": template}
    )


def guard(annotations):
    return GUARD | {"metadata": {"name": "guard", "annotations": annotations}}


def tolerate(kind="Deployment", path="/spec/template/spec/tolerations", **target):
    """An entry of `patches` that sets the spot toleration."""
    patch = f"- op: add\n  path: {path}\n  value: [{{key: spot, operator: Exists}}]\n"
    return {"target": {"kind": kind, **target}, "patch": patch}


def flux(name, path, source="flux-system", **spec):
    spec = {"path": path, "sourceRef": {"kind": "GitRepository", "name": source}, **spec}
    return thing("Kustomization", name, "kustomize.toolkit.fluxcd.io/v1", spec=spec)


def release(name="web", chart="./charts/web", source="GitRepository", version=None, **spec):
    wanted = {"chart": chart, "sourceRef": {"kind": source, "name": "source"}, "version": version}
    return thing("HelmRelease", name, "helm.toolkit.fluxcd.io/v2", spec={"chart": {"spec": wanted}, **spec})


def application(name="web", *sources, **source):
    address = {"repoURL": "https://git.example.com/platform.git"}
    given = {"sources": [address | entry for entry in sources]} if sources else {"source": address | source}
    spec = {"destination": {"namespace": "shop"}, **given}
    return thing("Application", name, "argoproj.io/v1alpha1", spec=spec)
