"""An audit of a repository with many overlays, and one mistake that they all share."""

import json

from bench.measure import Row
from bench.overlays import repository
from bench.work import EMBEDDED, PLACEPROOF

_CLUSTER = {
    "provider": "eks",
    "pools": {"general": {"instanceTypes": ["m6i.2xlarge"]}, "gpu": {"instanceTypes": ["g5.2xlarge"]}},
}


def audit(work):
    count = max(2, round(200 * work.scale))
    folder = work.folder()
    repository(folder, count)
    (folder / "cluster.yaml").write_text(json.dumps(_CLUSTER))

    def check(result):
        result.expect(result.status == 0, "the audit to finish")
        sizes = [len(finding["pods"]) for finding in json.loads(result.out)["findings"]]
        result.expect(sizes == [count], f"one finding with {count} pods")

    measured = work.measure([*PLACEPROOF, "audit", folder, "--json", *EMBEDDED], check)
    is_met = measured.seconds < 60 and measured.mib < 2048
    yield Row(f"An audit of {count} overlays", measured, "one finding", "60 s and 2 GiB", is_met)
