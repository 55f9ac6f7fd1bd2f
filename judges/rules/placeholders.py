"""A response that answers, and then copies the form that its prompt asked for, unfilled."""

import re
from collections.abc import Sequence

_ECHO = re.compile(
    r"(?:the )?(?:final )?answer(?: is:?|:)[\s*\"']*"
    r"(?:(?P<letter>(?-i:X))|[<\[{](?:your |the |insert )?(?:final )?answer(?: here)?[>\]}])"
    r"[\s*\"'.]*\Z",
    re.IGNORECASE,
)
_LONGEST_ECHO = 60
_LETTER = re.compile(r"\bx\b", re.IGNORECASE)
_LIKE_A_LETTER = re.compile(r"[A-Za-z]|[IVXLCDM]+")


def without_placeholder(text: str, question: str, references: Sequence[str]) -> str:
    """The text without a last "Final answer: X" or "Answer: <answer>", if anything is left.

    X stays where it could be meant: as a name or an unknown that is used elsewhere, or beside a
    reference that is a letter or a Roman numeral.
    """
    echo = _ECHO.search(text, max(0, len(text) - _LONGEST_ECHO))
    if not echo or not (before := text[: echo.start()].rstrip("*#\n ")):
        return text
    if echo["letter"] and (
        any(map(_LETTER.search, (before, question, *references)))
        or all(map(_LIKE_A_LETTER.fullmatch, references))
    ):
        return text
    return before
