"""Writes policies from where pods land today, for `init` and `audit`."""
