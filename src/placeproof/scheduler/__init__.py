"""Pods to Verdicts: admit, sync, ask. The same code runs on both backends."""
