"""The kinds of object that make pods."""
