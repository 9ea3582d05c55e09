"""Count how many machine types of the catalog agree with three public tables.

python scripts/compare_catalog.py instance-types.md machinetypes.csv azure_instance_types.go

They are, in that order:
- aws/karpenter-provider-aws: website/content/en/docs/reference/instance-types.md
- Cyclenerd/google-cloud-pricing-cost-calculator: tools/machinetypes.csv
- kubernetes/autoscaler: cluster-autoscaler/cloudprovider/azure/azure_instance_types.go
"""

import csv
import re
import sys
from collections import Counter
from pathlib import Path

from placeproof.model import quantity
from placeproof.pools import catalog
from placeproof.pools.catalog import allocatable


def aws(text):
    """Yield each machine with its differences from Karpenter's labels and sizes."""
    for name, body in re.findall(r"### `(\S+)`\n(.*?)(?=\n##+ |\Z)", text.replace("#### ", ""), re.DOTALL):
        machine = catalog.find("eks", name)
        table = dict(re.findall(r"\|([^|\s]+)\|([^|\s]+)\|", body))
        labels = {
            key.partition("/")[2]: value for key, value in table.items() if key.startswith("karpenter.k8s")
        }
        differences = [key for key, value in labels.items() if machine.traits.get(key) != value]
        if machine.is_known:
            if allocatable.millicores(machine).least != quantity.parse(table["cpu"]) * 1000:
                differences.append("allocatable cpu")
            if abs(allocatable.memory_mib(machine).least - quantity.parse(table["memory"]) / 2**20) > 1:
                differences.append("allocatable memory")
        yield machine, differences


def gcp(text):
    for row in csv.DictReader(text.splitlines(), delimiter=";"):
        machine = catalog.find("gke", row["NAME"])
        yield machine, size_differences(machine, int(row["CPUS"]), float(row["MEMORY_GB"]) * 1024)


def azure(text):
    for name, body in re.findall(r'InstanceType:\s+"(\S+)",(.*?)\}', text, re.DOTALL):
        machine = catalog.find("aks", name)
        row = dict(re.findall(r'(\w+):\s+"?([^",]+)', body))
        # For a size with some CPUs turned off, the table counts them all, and the name says how many are on.
        usable = re.search(r"\d-(\d+)", name)
        differences = size_differences(
            machine, int(usable[1] if usable else row["VCPU"]), int(row["MemoryMb"])
        )
        if (machine.accelerator.amount if machine.accelerator else 0) != int(row["GPU"]):
            differences.append("gpus")
        if machine.arch != row["Architecture"]:
            differences.append("architecture")
        yield machine, differences


def size_differences(machine, cpus, memory_mib):
    # The Azure table rounds down to whole GiB.
    checks = {"cpu": machine.cpus == cpus, "memory": abs(machine.memory_mib - memory_mib) < 1024}
    return [name for name, agrees in checks.items() if not agrees]


def main(paths):
    for compare, path in zip((aws, gcp, azure), paths, strict=True):
        counts = Counter()
        for machine, differences in compare(Path(path).read_text(encoding="utf-8")):
            if not machine.is_known:
                counts["not in the catalog"] += 1
            elif differences:
                counts["differ"] += 1
                print(f"  {machine.name}: {', '.join(differences)}")
            else:
                counts["agree"] += 1
        print(f"{compare.__name__}: {dict(counts)}")


if __name__ == "__main__":
    main(sys.argv[1:])
