"""Scenarios: pods that really bind, and a cluster that changes under them."""
