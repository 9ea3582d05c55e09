"""Reads Helmfiles. The real program runs a repository's commands, so it is never run."""
