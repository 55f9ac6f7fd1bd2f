"""A result in plain words, for the terminal, the page and the Markdown summary alike."""

from ensemble_eval.views.conclusion.api import Conclusion, conclude

__all__ = ["Conclusion", "conclude"]
