"""A run as people see it: in the terminal, as a page, in Markdown and as plots."""
