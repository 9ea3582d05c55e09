"""The nouns that every stage shares, and Kubernetes' own notation."""
