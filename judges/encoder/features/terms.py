"""Text as a list of words and quantities, each with a form that can be compared."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from ensemble_eval.judges.encoder.features.lexicon import LEXICON

_UNIT = re.compile(r" ?(%|per cent\b|[a-z]+\b)", re.IGNORECASE)
_SUFFIX = re.compile(r"(?<=\w{3})(?:ations?|ings?|ians?|ies|ied|ers?|ed|es|ly|al|ic|[sey])$")


class Quantity(NamedTuple):
    written: float
    step: float
    """The place value of the last digit given: 0.01 for 3.14, and 0 for an exact fraction."""
    factor: float | None
    """What its scale word or unit multiplies it by, if it has one."""


class Term(NamedTuple):
    start: int
    end: int
    key: str
    stem: str
    quantity: Quantity | None = None

    @property
    def content(self) -> bool:
        return self.key not in LEXICON.function_words


def term_pattern(numbers: Mapping[str, float]) -> re.Pattern[str]:
    word = "|".join(sorted(numbers, key=len, reverse=True))
    # A glance at the first letters spares most words a try of every number's name.
    opening = "".join(f"[{''.join(sorted(set(at)))}]" for at in zip(*numbers, strict=False))
    return re.compile(
        rf"""(?=[-.\d])(?P<sign>(?<![\w)/.%-])-)?
            (?P<digits>\d{{1,3}}(?:,\d{{3}}){{1,6}}(?!\d)(?:\.\d{{1,15}})?
                |\d{{1,30}}(?:\.\d{{1,15}})?|(?<![\w.])\.\d{{1,15}})
            (?:(?:\ (?P<above>\d{{1,4}}))?/(?P<below>[1-9]\d{{0,8}})(?![\d/])
                |(?:e|\ ?[*x]\ ?10\ ?\^\ ?)(?P<power>[-+]?\d{{1,2}})\b
                |(?:st|nd|rd|th)\b)?
        |(?P<spelt>\b(?={opening})(?:{word})
            (?:(?:[ -]|(?<=hundred)\ and\ )(?:{word}|hundred|thousand)){{0,8}}\b)
        |(?:[^\W\d_]\.){{2,6}}
        |[^\W\d_]+(?:'[^\W\d_]{{1,2}}\b)?""",
        re.VERBOSE | re.IGNORECASE,
    )


def find_terms(
    text: str, pattern: re.Pattern[str], numbers: Mapping[str, float], factors: Mapping[str, float]
) -> list[Term]:
    found = []
    for match in pattern.finditer(text):
        if match.lastgroup:
            value, step = _figure(match) if match["digits"] else (_spelt(match[0], numbers), 1.0)
            unit = _UNIT.match(text, match.end())
            factor = factors.get(unit[1], factors.get(unit[1].lower())) if unit else None
            key = f"{value:.15g}"
            found.append(Term(*match.span(), key, key, Quantity(value, step, factor)))
        else:
            found.append(Term(*match.span(), *_word(match[0])))
    return found


@lru_cache(maxsize=50_000)
def _word(word: str) -> tuple[str, str]:
    letters = unicodedata.normalize("NFKD", word.casefold().removesuffix("'s"))
    key = "".join(filter(str.isalnum, letters))
    key = LEXICON.short_forms.get(key, key)
    return key, _SUFFIX.sub("", _SUFFIX.sub("", key))


def _figure(match: re.Match[str]) -> tuple[float, float]:
    digits = match["digits"].replace(",", "")
    value, step = float(digits), 10.0 ** -len(digits.partition(".")[2].rstrip("0"))
    if match["above"]:
        value, step = value + int(match["above"]) / int(match["below"]), 0.0
    elif match["below"]:
        value, step = value / int(match["below"]), 0.0
    elif match["power"]:
        value, step = value * 10.0 ** int(match["power"]), step * 10.0 ** int(match["power"])
    return -value if match["sign"] else value, step


def _spelt(words: str, numbers: Mapping[str, float]) -> float:
    thousands = rest = 0.0
    for word in re.split("[ -]", words.casefold()):
        if word == "thousand":
            thousands, rest = rest * 1000, 0
        elif word == "hundred":
            rest *= 100
        else:
            rest += numbers.get(word, 0)
    return thousands + rest
