"""Finds the clusters and the workloads of a repository, and says where each workload runs."""
