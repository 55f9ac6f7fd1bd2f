"""What the shipped judge falls back on, for answers in a language that its network cannot read."""
