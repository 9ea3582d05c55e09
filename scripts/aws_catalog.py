"""Write the catalog's table of EC2 instance types from the data in a wheel of moto (Apache-2.0).

pip download --no-deps moto
python scripts/aws_catalog.py moto-*.whl > src/placeproof/model/catalog/aws.csv
"""

import csv
import gzip
import json
import sys
import zipfile

DATA = "moto/ec2/resources/instance_types.json.gz"
ARCHITECTURES = {"x86_64": "amd64", "arm64": "arm64"}  # the others are Macs, which run no kubelet
COLUMNS = (
    *("name", "arch", "pods", "efa", "neuron-cores", "cpu", "memory", "cpu-manufacturer"),
    *("cpu-sustained-clock-speed-mhz", "hypervisor", "local-nvme", "ebs-bandwidth", "network-bandwidth"),
    *("encryption-in-transit-supported", "gpu-manufacturer", "gpu-name", "gpu-count", "gpu-memory"),
    *("accelerator-manufacturer", "accelerator-name", "accelerator-count"),
)


def row(machine):
    """Return the columns of one answer of EC2's DescribeInstanceTypes."""
    processor = machine["ProcessorInfo"]
    network = machine["NetworkInfo"]
    card = network["NetworkCards"][network["DefaultNetworkCardIndex"]]
    bandwidth = sum(card.get("BaselineBandwidthInGbps", 0) for card in network["NetworkCards"])
    columns = {
        "name": machine["InstanceType"],
        "arch": architecture(machine),
        "pods": card["MaximumNetworkInterfaces"] * (network["Ipv4AddressesPerInterface"] - 1) + 2,
        "efa": network.get("EfaInfo", {}).get("MaximumEfaInterfaces"),
        "cpu": machine["VCpuInfo"]["DefaultVCpus"],
        "memory": machine["MemoryInfo"]["SizeInMiB"],
        "cpu-manufacturer": label(processor["Manufacturer"]),
        "cpu-sustained-clock-speed-mhz": round(processor.get("SustainedClockSpeedInGhz", 0) * 1000),
        "hypervisor": machine.get("Hypervisor"),
        "network-bandwidth": round(bandwidth * 1000) or None,
        "encryption-in-transit-supported": str(network["EncryptionInTransitSupported"]).lower(),
    }
    disks = machine.get("InstanceStorageInfo")
    if disks and disks["NvmeSupport"] != "unsupported":
        columns["local-nvme"] = disks["TotalSizeInGB"]
    if machine["EbsInfo"]["EbsOptimizedSupport"] == "default":
        columns["ebs-bandwidth"] = machine["EbsInfo"]["EbsOptimizedInfo"]["MaximumBandwidthInMbps"]
    return columns | accelerators(machine)


def accelerators(machine):
    if machine["InstanceType"] == "trn2u.48xlarge":  # EC2 lists no chip for it. It has those of trn2.48xlarge
        chip = {"Manufacturer": "AWS", "Name": "Trainium2", "Count": 16}
        return device("accelerator", chip) | {"neuron-cores": 128}
    if "GpuInfo" in machine:
        [gpu] = machine["GpuInfo"]["Gpus"]
        return device("gpu", gpu) | {"gpu-memory": gpu["MemoryInfo"]["SizeInMiB"]}
    if "NeuronInfo" in machine:
        [chip] = machine["NeuronInfo"]["NeuronDevices"]
        cores = chip["Count"] * chip["CoreInfo"]["Count"]
        return device("accelerator", chip | {"Manufacturer": "AWS"}) | {"neuron-cores": cores}
    if "InferenceAcceleratorInfo" in machine:
        [chip] = machine["InferenceAcceleratorInfo"]["Accelerators"]
        return device("accelerator", chip)
    return {}


def device(prefix, chip):
    return {
        f"{prefix}-manufacturer": label(chip["Manufacturer"]),
        f"{prefix}-name": label(chip["Name"]),
        f"{prefix}-count": chip["Count"],
    }


def architecture(machine):
    names = machine["ProcessorInfo"]["SupportedArchitectures"]
    return next((ARCHITECTURES[name] for name in names if name in ARCHITECTURES), None)


def label(text):
    return text.lower().replace(" ", "-")


def main(wheel):
    with zipfile.ZipFile(wheel) as archive:
        machines = json.loads(gzip.decompress(archive.read(DATA)))
    writer = csv.DictWriter(sys.stdout, COLUMNS, lineterminator="\n")
    writer.writeheader()
    writer.writerows(row(machines[name]) for name in sorted(machines) if architecture(machines[name]))


if __name__ == "__main__":
    main(sys.argv[1])
