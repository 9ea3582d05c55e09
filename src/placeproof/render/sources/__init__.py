"""The sources of a workload."""
