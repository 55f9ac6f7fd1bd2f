"""What a response shares with its references, its question and its context, at a glance.

These are the features that cost almost nothing beside a network, and need none.
"""

import math
import re
from collections.abc import Sequence
from functools import lru_cache

# A number, a Chinese or Japanese character, or the first five letters of a word, as its stem.
_TERM = re.compile(r"(\d+|[\u3040-\u30ff\u4e00-\u9fff])|([^\W\d]{3,5})[^\W\d]*")
_READ = 20_000
_TERMS_IN_A_NAME = 6


def likeness(
    response: str, references: Sequence[str], question: str, context: str
) -> dict[str, float]:
    """The names begin with the size of the reference, since length and overlap say much less
    of a name or a number than of a paragraph."""
    said, asked = _terms(response[-_READ:]), _terms(question[-_READ:])
    # A wrong answer is on the subject too, so the question's own words count for nothing.
    added = said - asked
    size = "open"
    values = {
        "length": math.log1p(len(response)) / 2,
        "echo": _share(asked, said),
        "repeated": _share(said, asked),
    }
    if keys := [_terms(each[:_READ]) for each in sorted(references) if each.strip()]:
        key = max(keys, key=lambda terms: len(terms & said) / (len(terms) + 1))
        size = "long" if len(key) > _TERMS_IN_A_NAME else "brief"
        values |= {
            "wanted": math.log1p(len(key)),
            "recall": _share(key - asked or key, said),
            "precision": _share(added, key),
            "shared": math.log1p(len(added & key)),
        }
    if context.strip():
        values["in_context"] = _share(added, _terms(context[:_READ]))
    return {size: 1.0} | {f"{size}.{name}": value for name, value in values.items()}


@lru_cache(maxsize=256)
def _terms(text: str) -> frozenset[str]:
    return frozenset(map("".join, _TERM.findall(text.casefold())))


def _share(part: frozenset[str], whole: frozenset[str]) -> float:
    return len(part & whole) / (len(part) or 1)
