"""`placeproof audit`: findings from a repository, with no policy written."""
