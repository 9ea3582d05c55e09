"""The `placeproof/v1` file formats, as pydantic models."""
