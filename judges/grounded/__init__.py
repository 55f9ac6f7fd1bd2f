"""The groundedness judge: whether a context supports all that a response claims."""
