"""`placeproof up`: a cluster that stays up for kubectl."""
