"""Text as a sequence of normalised words."""

import re
import unicodedata
from functools import lru_cache
from itertools import chain

from ensemble_eval.judges.text.numbers import NUMBER_WORDS, ORDINALS, SPELLED_NUMBER, spelled_value


def word_set(text: str) -> frozenset[str]:
    """The words of a table written as one string."""
    return frozenset(text.split())


_SPELLED = re.compile(rf"\b(?=[aefnostz][eilnorwhu ]){SPELLED_NUMBER}")

STOP_WORDS = word_set(
    "a an the of in on at to for from by with and or as is are was were be been being it its this "
    "that these those he she they his her their them him who whom whose which what when where why "
    "how do doe did has have had will would can could there s also i you we about into than then"
)
_ARTICLES = word_set("a an the")
_WORD = re.compile(r"(?:(?<![\w)-])-)?\d++(?:\.\d++)?|[^\W\d_]++(?:\+\+?(?!\w)|#)?")
_THOUSANDS = re.compile(r",(?<=\d,)(?=\d{3}\b)|(?:st|nd|rd|th)(?<=\d..)\b|'s\b|'")
_SIGN = re.compile(r"[-+^<>]")
_ACCENTS = re.compile(r"[\u0300-\u036f]")
_RANKS = {name: str(value) for name, value in ORDINALS.items()}


def same_signs(first: str, second: str) -> bool:
    """Whether maths with the same ``words`` also has the same operators."""
    ours, theirs = (_SIGN.findall(text) for text in (first, second))
    return ours == theirs or not re.search(r"[\\^=+]", first + second)


def words(text: str) -> tuple[str, ...]:
    """The words, whatever their case, accents, articles, plural s and way of writing numbers."""
    return _words(text[:2000])


@lru_cache(maxsize=8192)
def _words(text: str) -> tuple[str, ...]:
    text = text.casefold()
    found = tuple(chain.from_iterable(map(token_words, text.split())))
    if not NUMBER_WORDS.isdisjoint(found):
        text = _SPELLED.sub(lambda number: f"{float(spelled_value(number[0])):.15g}", text)
        found = tuple(chain.from_iterable(map(token_words, text.split())))
    if text.endswith((" a", " a.")):  # in "vitamin A" it is no article
        found += ("a",)
    return found or tuple(_WORD.findall(text))


@lru_cache(maxsize=32768)
def token_words(token: str) -> tuple[str, ...]:
    """``words`` for lower-case text without spaces, but spelled numbers stay as they are."""
    word = token.strip('.,;:!?"()')
    if not token.isascii():
        token = _ACCENTS.sub("", unicodedata.normalize("NFKD", token)).replace("’", "'")
    elif word.isalpha():
        return () if word in _ARTICLES else (_RANKS.get(word) or _singular(word),)
    elif word.isdigit():
        return (word,)
    found = _WORD.findall(_THOUSANDS.sub("", token.replace("&", " and ")))
    return tuple(_RANKS.get(word) or _singular(word) for word in found if word not in _ARTICLES)


def _singular(word: str) -> str:
    if len(word) < 4 or word[-1] != "s" or word[-2] in "siu":
        return word
    return word[:-3] + "y" if word.endswith("ies") else word[:-1]
