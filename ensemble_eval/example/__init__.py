"""The inputs of the guides. README.md says which are real, and which are invented."""
