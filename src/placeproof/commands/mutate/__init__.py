"""`placeproof mutate`: which broken guards no rule would notice."""
