"""`placeproof diff`: what a change opens or closes."""
