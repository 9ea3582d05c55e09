"""Holds what placeproof makes of a repository against a snapshot of the real cluster."""
