"""Verdicts and rules to Findings. Nothing here talks to a cluster, or decides where a pod may go."""
