"""Limits on input, well above real use. Past them, input is refused at once."""

FILE_BYTES = 512 * 2**20
NESTING = 100
ALIAS_VALUES = 1_000_000  # values that one file's aliases may expand to
VARIANTS = 20_000  # of one workload's matrix
NODES = 20_000
REPLICAS = 5_000  # pods that one scenario step submits
