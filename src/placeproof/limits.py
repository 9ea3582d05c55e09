"""Limits on input, well above real use. Past them, input is refused at once."""

import os
import re

from placeproof.errors import Location, input_error

FILE_BYTES = 512 * 2**20
NESTING = 100
ALIAS_VALUES = 1_000_000  # values that one file's aliases may expand to
VALUE_CHARACTERS = 200  # long text counts as one more value for each so many
VARIANTS = 20_000  # of one workload's matrix
LAYER_DEPTH = 20  # kustomizations, charts, or Flux and Argo CD objects that lead to one another
LAYERS = 5_000  # Flux and Argo CD objects in one workload
COMBINATIONS = 30_000  # of one variant's choices under authorsMaySet
NODES = 20_000
TERRAFORM_BYTES = 4 * 2**20  # of one source file, since parsing HCL is slow
TERRAFORM_MODULES = 1_000  # calls of local modules
JSONNET_MEMORY_BYTES = 2**30  # of one file's evaluation
JSONNET_OUTPUT_BYTES = 64 * 2**20
REPLICAS = 5_000  # pods that one scenario step submits


def timeout_seconds() -> float:
    """Seconds to wait for any one thing."""
    text = os.environ.get("PLACEPROOF_TIMEOUT") or "60"
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]+)?", text) or not float(text):
        fix = "Give a number of seconds above 0 and under a million, such as 120."
        raise input_error(Location(note="PLACEPROOF_TIMEOUT"), f"cannot wait for {text!r}", fix)
    return float(text)


ALTERNATIVES = 64  # combinations of the other workloads' variants, for one pod
