"""Reads YAML with the file and line of everything in it, and finds the files that a policy names."""
