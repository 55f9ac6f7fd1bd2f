"""A view in the terminal."""
