"""Flyte, Polyaxon and JupyterHub, which make pods from their own settings."""
