"""Flux: Kustomization and HelmRelease, with the sources, ConfigMaps and Secrets that they refer to."""
