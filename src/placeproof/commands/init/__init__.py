"""`placeproof init`: a first policy."""
