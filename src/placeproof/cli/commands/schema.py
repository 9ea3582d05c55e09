def command() -> None:
    """Print the JSON Schema of Policy and Cluster files, for editors."""
    from placeproof.starter import schema

    print(schema.text(), end="", flush=True)
