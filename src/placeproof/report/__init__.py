"""Verdicts and Findings to text. Nothing here reads a file or asks a cluster."""
