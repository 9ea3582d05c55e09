"""Argo CD: Application and ApplicationSet."""
