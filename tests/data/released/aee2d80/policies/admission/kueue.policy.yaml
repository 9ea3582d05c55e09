# yaml-language-server: $schema=../../docs/placeproof.schema.json
# A queue with a spot fallback. No job here has a toleration: the spot flavor adds it.
apiVersion: placeproof/v1
kind: Policy

cluster: cluster.yaml

workloads:
  report:
    manifest: job.yaml
  pinned:
    manifest: pinned-job.yaml

rules:
  - name: a queued job can fall back to spot
    pods: {workload: report}
    can: [onDemand, spot]
  - name: a job with no toleration stays off spot
    pods: {workload: report}
    never: spot
    xfail: once the on-demand quota is used up, Kueue picks the spot flavor and adds its toleration
  - name: a job that selects on-demand nodes never gets the spot flavor
    pods: {workload: pinned}
    never: spot
