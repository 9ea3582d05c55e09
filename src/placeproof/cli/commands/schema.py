def command() -> None:
    """Print the JSON Schema of Policy and Cluster files, for editors."""
    from placeproof.policy import schema

    print(schema.text(), end="", flush=True)
