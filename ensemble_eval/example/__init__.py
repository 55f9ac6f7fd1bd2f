"""Real SmolLM2 answers and invented support conversations, some of them model-labelled."""
