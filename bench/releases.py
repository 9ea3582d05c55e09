"""Many releases of one chart, against a bare loop of `helm template`."""

import json
import shlex

from bench.measure import Row, median, once
from placeproof import tools
from placeproof.gitops.programs import HELM

_DEPLOYMENT = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: {{ .Release.Name }} }
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      tolerations: [{key: {{ .Values.team }}, operator: Exists}]
      containers: [{name: main, image: web, resources: {requests: {cpu: 100m}}}]
"""
_HELMFILE = """environments:
  default: {values: [{teams: %s}]}
---
releases:
{{- range .Values.teams }}
  - {name: {{ . }}, chart: ./chart, values: [team.yaml.gotmpl]}
{{- end }}
"""
_RELEASE = """
resource "helm_release" "NAME" {
  name   = "NAME"
  chart  = "./chart"
  values = [templatefile("team.yaml", { team = "NAME", bucket = aws_s3_bucket.exports.id })]
}
"""
_VALUES = "team: ${team}\nbucket: ${bucket}\n"


def helmfile(work):
    def files(names):
        return {
            "helmfile.yaml.gotmpl": _HELMFILE % json.dumps(names),
            "team.yaml.gotmpl": "team: {{ .Release.Name }}",
        }

    yield from _releases(work, "a Helmfile", {"helmfile": "helmfile.yaml.gotmpl"}, files)


def helm_release(work):
    def files(names):
        return {"main.tf": "".join(_RELEASE.replace("NAME", name) for name in names), "team.yaml": _VALUES}

    yield from _releases(work, "Terraform", {"terraform": "."}, files)


def _releases(work, source, workload, files):
    """`files` gives, for some names, the files that make a release of ./chart for each, with it as `team`."""
    count = max(2, round(100 * work.scale))
    names = [f"team-{index}" for index in range(count)]
    policy = {
        "apiVersion": "placeproof/v1",
        "kind": "Policy",
        "cluster": {"pools": {"general": {}, "cheap": {"spot": True, "taints": ["spot=true:NoSchedule"]}}},
        "workloads": {"teams": workload},
        "rules": [{"never": "spot"}],
    }
    contents = {
        "chart/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}",
        "chart/templates/web.yaml": _DEPLOYMENT,
        "releases.policy.yaml": json.dumps(policy),
    }
    folder = work.folder()
    for name, text in (contents | files(names)).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    program = str(tools.on_path_or_fetched(HELM))
    commands = ([program, "template", name, str(folder / "chart"), f"--set=team={name}"] for name in names)
    loop = " && ".join(map(shlex.join, commands))
    loops = []
    runs = []
    # They take turns, and so share any drift in the machine's speed.
    for _ in range(work.runs):
        loops.append(once(["sh", "-c", loop]))
        loops[-1].expect(loops[-1].out.count("kind: Deployment") == count, f"{count} Deployments")
        runs.append(work.test(folder, tests=1, pods=count, runs=1))
    bare = median(loops)
    measured = median(runs)
    yield Row(f"{count} releases: a bare loop of `helm template`", bare)
    ratio = measured.seconds / (bare.seconds + work.example.seconds)
    result = f"{ratio:.2f} times the loop and the example"
    yield Row(
        f"{count} releases in {source}", measured, result, "1.5 times the loop and the example", ratio <= 1.5
    )
