"""Clusters that users change through the API: the pytest fixture, and `placeproof up`."""
