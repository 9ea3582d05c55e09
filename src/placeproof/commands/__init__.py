"""One feature each, with its own report."""
