"""Codes: answers in which every character counts, such as O-, v4.8.2, 0x2BF or a reversed word."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property, partial
from itertools import zip_longest
from types import SimpleNamespace
from typing import NamedTuple

from ensemble_eval.judges.text.characters import has_any

_LONGEST = 80
_ALIKE = 0.6
_DIGITS = "0123456789abcdefghijklmnopqrstuvwxyz"
_MARKED_BASES = {"0b": 2, "0o": 8, "0x": 16}
_NUMERAL = re.compile(
    r"(?i)(?<![\w.])(?:(?P<mark>0[box])|#)?(?P<digits>[01]{1,4}(?:[ _][01]{4})+\b"
    r"|\d{1,3}(?:,\d{3})+\b|[0-9a-z]+)"
    r"(?:_\{?(?P<base>\d\d?)\}?|(?P<low>[₀-₉]{1,2}))?(?!\w|\.\d)"
)
_VERSION = re.compile(r"(?<![\w.])(?:[vV]\d++(?:\.\d++)*+|\d++(?:\.\d++)++)(?!\w)")
_DATE_OR_THOUSANDS = re.compile(r"\d\d?\.\d\d?\.\d{4}|\d{4}\.\d\d\.\d\d|\d{1,3}(?:\.\d{3}){2,}")
_SEASON = re.compile(r"\b(1[89]|20)(\d\d) ?[-–/] ?(?:1[89]|20)?(\d\d)\b(?![-–/]\d)")
_LETTERS = re.compile(r"\b[^\W\d_](?:(?:[-,]? |[-,])[^\W\d_]\b){2,}+|[^\W\d_]++")
_NAMED_NUMBER = re.compile(r"(?<![\w.])[A-Za-z]{1,5}-?\d[A-Za-z\d]*+(?:-\d++)*+(?!\.\d)")
_TAKES_A_SIGN = r"AAA|BBB|CCC|[A-Z]{1,2}|[A-Z][a-z]\d?"
_SIGNED = re.compile(rf"({_TAKES_A_SIGN})([-+#♭*]{{0,2}})")
_MUSICAL_KEY = re.compile(r"([A-G](?:[#♯♭]|[- ](?i:sharp|flat))?) (?i:major|minor)")
_DIGIT = re.compile(r"\d")
_NO_WORD = re.compile(r"[b-df-hj-np-tv-xz]{4,}|[ACGTU]{5,}")


class Code(NamedTuple):
    written: str
    """As the reference has it."""
    pattern: re.Pattern[str]
    """Finds what may be a code of its kind."""
    same: Callable[[re.Match[str]], bool | None]
    """True for this code in any spelling, False for another, and None for anything else."""


@dataclass(frozen=True)
class Codes:
    """Words and patterns, as plain data that a trained judge can store."""

    asks_for_letters: str
    asks_for_a_version: str
    asks_for_a_base: str
    """Its first group is a key of ``bases``, or a number."""
    bases: Mapping[str, int]
    signs: Mapping[str, str]
    """Other ways to write the sign after a letter."""
    letter_signs: Sequence[str] = ("",)
    """A question that asks for letters has one of these."""

    @cached_property
    def _re(self) -> SimpleNamespace:
        spelled = "|".join(sorted(map(re.escape, self.signs), key=len, reverse=True))
        sign = rf"(?:(?: Rh)?[- ]?(?i:{spelled})|[-+#♭*])(?![A-Za-z\d])"
        return SimpleNamespace(
            letters=re.compile(self.asks_for_letters),
            version=re.compile(self.asks_for_a_version),
            base=re.compile(self.asks_for_a_base),
            spelled_sign=re.compile(rf"(?: Rh)?[- ]?((?i:{spelled}))"),
            signed=re.compile(rf"\b(?:{_TAKES_A_SIGN})(?:[-+]{{2}}|(?:{sign}){{1,2}}|\b)"),
        )

    def whole(self, reference: str, question: str) -> Code | None:
        """The code that the reference is, by its own shape or by what the question asks."""
        if len(reference) > _LONGEST or _opens_with_a_word(reference):
            return None
        if reference.isalpha() and len(reference) > 2 and not _fits(reference.lower(), 16):
            return self._string(reference, question)
        if reference[:1].isupper() and self._re.signed.fullmatch(reference):
            letters, sign = self._letters_and_sign(reference)
            if sign or (reference.isupper() and len(reference) < 3):
                return Code(reference, self._re.signed, partial(self._same_sign, letters, sign))
        if (numeral := _NUMERAL.fullmatch(reference)) and (base := self._base(numeral, question)):
            return Code(reference, _NUMERAL, partial(_same_numeral, _digits(numeral), base))
        if reference.isalpha():
            return self._string(reference, question)
        if reference.isdigit():
            return None
        if season := _SEASON.fullmatch(reference):
            return Code(reference, _SEASON, lambda found: found.groups() == season.groups())
        if _VERSION.fullmatch(reference) and not _DATE_OR_THOUSANDS.fullmatch(reference):
            is_a_number = reference[0].isdigit() and reference.count(".") == 1
            if not is_a_number or self._re.version.search(question.lower()):
                return Code(reference, _VERSION, partial(_same_version, reference))
        return None

    def within(self, reference: str, question: str) -> list[Code]:
        """The codes in a short reference, such as the Q3 of "Q3 2021"."""
        if code := self.whole(reference, question):
            return [code]
        if (key := _MUSICAL_KEY.fullmatch(reference)) and (code := self.whole(key[1], question)):
            return [code]
        if len(reference) > _LONGEST or "\\" in reference or not _DIGIT.search(reference):
            return []
        named = _NAMED_NUMBER.findall(reference)
        return [Code(each, _NAMED_NUMBER, partial(_same_named_number, each)) for each in named]

    def _letters_and_sign(self, text: str) -> tuple[str, str]:
        text = text[:1] + self._re.spelled_sign.sub(
            lambda found: self.signs[found[1].lower()], text[1:]
        )
        found = _SIGNED.fullmatch(text)
        return (found[1], found[2]) if found else ("", "")

    def _same_sign(self, letters: str, sign: str, found: re.Match[str]) -> bool | None:
        is_emphasised = found.string.endswith("*", 0, found.start())
        said = self._letters_and_sign(found[0].rstrip("*") if is_emphasised else found[0])
        is_a_word = found[0] in ("A", "I") and re.match(r" [a-z]", found.string[found.end() :])
        if said[0] != letters:
            return False if sign and said[1] else None
        return None if is_a_word and sign else said[1] == sign

    def _base(self, numeral: re.Match[str], question: str) -> int:
        """The base of a reference that is too long or too odd to be a count."""
        digits = numeral["digits"].lower()
        if numeral["base"] or (not numeral["mark"] and len(digits) < 2 + digits.isdigit()):
            return 0
        base = _MARKED_BASES.get((numeral["mark"] or "").lower(), 0)
        question = question.lower()
        may_ask = not base and has_any(question, ("base", *self.bases))
        if may_ask and (asked := self._re.base.search(question)):
            base = self.bases.get(asked[1]) or int(asked[1])
        return base if base != 10 and _fits(digits, base) else 0

    def _string(self, reference: str, question: str) -> Code | None:
        wanted, asked = reference.lower(), question.lower()
        if len(wanted) < 3 or wanted in ("yes", "true", "false", "none"):
            return None
        is_a_string = (
            _NO_WORD.fullmatch(reference)
            or (wanted[::-1] in asked and len(wanted) > 3)
            or (has_any(asked, self.letter_signs) and self._re.letters.search(asked))
        )
        if not is_a_string:
            return None
        fold = str if re.search(r"(?:upper|lower|swap)[- ]?case", asked) else str.lower
        return Code(reference, _LETTERS, partial(_same_string, reference, fold))


def _opens_with_a_word(reference: str) -> bool:
    first, space, _ = reference.partition(" ")
    return bool(space) and len(first) > 2 and first.isalpha()


def _fits(digits: str, base: int) -> bool:
    return not digits.strip(_DIGITS[:base] + " _,")


def _digits(numeral: re.Match[str]) -> str:
    return re.sub("[ _,]", "", numeral["digits"].lower()).lstrip("0")


def _same_numeral(wanted: str, base: int, found: re.Match[str]) -> bool | None:
    digits = _digits(found)
    low = "".join(str(ord(each) - ord("₀")) for each in found["low"] or "")
    stated = int(found["base"] or low or _MARKED_BASES.get((found["mark"] or "").lower(), base))
    if digits == wanted:
        return stated == base
    if found["mark"] and re.sub("^0", "", found[0].lower()) == wanted:  # 0b1f is a byte pair too
        return True
    is_a_word = found[0].isalpha() and len(digits) != len(wanted)
    return False if _fits(digits, max(stated, 10)) and not is_a_word else None


def _same_version(reference: str, found: re.Match[str]) -> bool | None:
    """3.10 is 3.10.0, and is not 3.1. It may or may not do for 3.10.2."""
    ours, theirs = (text.lstrip("vV").split(".") for text in (found[0], reference))
    if all(a == b for a, b in zip_longest(ours, theirs, fillvalue="0")):
        return True
    return None if all(a == b for a, b in zip(ours, theirs, strict=False)) else False


def _same_string(reference: str, fold: Callable[[str], str], found: re.Match[str]) -> bool | None:
    said = re.sub("[-, ]", "", found[0])
    if fold(said) == fold(reference):
        return True
    ours, theirs = said.lower(), reference.lower()
    if abs(len(ours) - len(theirs)) > len(theirs) / 3:
        return None
    is_alike = sorted(ours) == sorted(theirs) or (
        SequenceMatcher(None, ours, theirs).ratio() >= _ALIKE
    )
    return False if is_alike else None


def _same_named_number(reference: str, found: re.Match[str]) -> bool | None:
    """Another has the same letters or the same figures, and is no longer or shorter form of it."""
    ours, theirs = (re.findall(r"\d+|[a-z]+", text.lower()) for text in (found[0], reference))
    if len(ours) != len(theirs):
        return None
    differing = [
        (a, b) for a, b in zip(ours, theirs, strict=True) if a.lstrip("0") != b.lstrip("0")
    ]
    if not differing:
        return True
    (a, b), *more = differing
    is_cut_short = a.isdigit() and {len(a), len(b)} == {2, 4} and a[-2:] == b[-2:]  # FY19
    return None if is_cut_short or (more and ours[0] != theirs[0]) else False
