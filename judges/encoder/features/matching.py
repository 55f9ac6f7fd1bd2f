"""How each word of one text relates to another text.

A small model cannot learn in one epoch to see that two rare names or long numbers are the same.
These relations tell it, and leave it to learn what they mean for the verdict.
"""

import math
from collections.abc import Sequence
from difflib import SequenceMatcher
from enum import IntEnum
from functools import cached_property, lru_cache
from itertools import pairwise

from ensemble_eval.judges.encoder.features.lexicon import LEXICON
from ensemble_eval.judges.encoder.features.terms import Quantity, Term


class Relation(IntEnum):
    """The values index trained embeddings: never renumber them."""

    NONE = 0
    ABSENT = 1
    ABSENT_NAME = 2
    ABSENT_NUMBER = 3
    OPPOSITE = 4
    OTHER_SCALE = 5
    OTHER_OPTION_WORD = 6
    OTHER_OPTION = 7
    CLOSE_NUMBER = 8
    SIMILAR = 9
    RESCALED = 10
    ROUNDED = 11
    SAME_STEM = 12
    SAME = 13
    SAME_NUMBER = 14
    WHOLE = 15


_CREDIT = {
    Relation.CLOSE_NUMBER: 0.4,
    Relation.SIMILAR: 0.7,
    Relation.RESCALED: 0.8,
    Relation.ROUNDED: 0.9,
    Relation.SAME_STEM: 0.95,
    Relation.SAME: 1.0,
    Relation.SAME_NUMBER: 1.0,
    Relation.WHOLE: 1.0,
}
# Near matches are found by a scan, which a runaway list of numbers must not make endless.
_SCANNED = 300
_ALIKE = 0.78
_SCALES = (1e2, 1e3, 1e6, 1e9, 1e-2, 1e-3, 1e-6, 1e-9)


class Index:
    """A text, ready to have the words of another looked up in it."""

    def __init__(self, text: str, found: Sequence[Term]) -> None:
        self._text, self._found = text, found
        self.keys = {term.key for term in found}
        self.stems = {term.stem for term in found}
        self.joined = {a.key + b.key for a, b in pairwise(found)}
        self.quantities = list(dict.fromkeys(t.quantity for t in found if t.quantity))[-_SCANNED:]
        self.acronyms = {
            term.key
            for term in found
            if 1 < len(term.key) < 7 and text[term.start : term.end].isupper()
        }

    @cached_property
    def senses(self) -> set[int]:
        return {LEXICON.senses.get(key, 0) for key in self.keys}

    @cached_property
    def initials(self) -> str:
        content = (term for term in self._found if term.content)
        return "".join(t.key[:1] if self._text[t.start].isupper() else " " for t in content)

    @cached_property
    def _words(self) -> dict[str, list[str]]:
        """Those that another may be a spelling of, by their first letter."""
        words: dict[str, list[str]] = {}
        for key in list(dict.fromkeys(term.key for term in self._found))[-_SCANNED:]:
            if 2 < len(key) < 30 and key not in LEXICON.function_words:
                words.setdefault(key[0], []).append(key)
        return words

    def relations(self, text: str, found: Sequence[Term]) -> list[Relation]:
        """The relation to this text of each term of another."""
        related = [self._relation(text[term.start : term.end], term) for term in found]
        for i, (a, b) in enumerate(pairwise(found)):
            if not (a.quantity or b.quantity) and a.key + b.key in self.keys:
                related[i] = related[i + 1] = Relation.SAME_STEM
        if self.acronyms:
            content = [i for i, term in enumerate(found) if term.content]
            initials = "".join(
                found[i].key[:1] if text[found[i].start].isupper() else " " for i in content
            )
            for acronym in self.acronyms:
                if (at := initials.find(acronym)) >= 0:
                    for i in content[at : at + len(acronym)]:
                        related[i] = max(related[i], Relation.SIMILAR)
        return related

    def _relation(self, written: str, term: Term) -> Relation:
        if term.quantity:
            compared = (compare(term.quantity, other) for other in self.quantities)
            return max(compared, default=Relation.ABSENT_NUMBER)
        if not term.content:
            return Relation.NONE
        if term.key in self.keys:
            return Relation.SAME
        if term.stem in self.stems or term.key in self.joined:
            return Relation.SAME_STEM
        if sense := LEXICON.senses.get(term.key):
            if sense in self.senses:
                return Relation.SIMILAR
            if -sense in self.senses:
                return Relation.OPPOSITE
        if len(term.key) > 1 and written.isupper() and term.key in self.initials:
            return Relation.SIMILAR
        for key in self._words.get(term.key[0], ()) if len(term.key) > 2 else ():
            if _alike(term.key, key):
                return Relation.SIMILAR
        return Relation.ABSENT_NAME if written[0].isupper() else Relation.ABSENT


def _alike(a: str, b: str) -> bool:
    """Of two words with one first letter: a short form of a name, or another spelling."""
    if a.startswith(b) or b.startswith(a) or (len(a) > 5 and a[:5] == b[:5]):
        return True
    if abs(len(a) - len(b)) > 2 or len(a) < 4 or len(set(a) ^ set(b)) > 3:
        return False
    return _spelt_alike(a, b)


@lru_cache(maxsize=10_000)
def _spelt_alike(a: str, b: str) -> bool:
    # The letters in common bound the ratio, and are far quicker to count.
    shared = sum(min(a.count(letter), b.count(letter)) for letter in set(a))
    if 2 * shared / (len(a) + len(b)) < _ALIKE:
        return False
    return SequenceMatcher(None, a, b).ratio() >= _ALIKE


@lru_cache(maxsize=10_000)
def compare(a: Quantity, b: Quantity) -> Relation:
    """How near two quantities are, allowing for rounding, units and unstated scales."""
    scale_a, scale_b = a.factor or 1.0, b.factor or 1.0
    same_digits = math.isclose(a.written, b.written)
    if math.isclose(a.written * scale_a, b.written * scale_b):
        return Relation.SAME_NUMBER
    if same_digits:
        return Relation.OTHER_SCALE if a.factor and b.factor else Relation.SAME_NUMBER
    if a.written * b.written <= 0:
        return Relation.OTHER_SCALE if a.written == -b.written else Relation.ABSENT_NUMBER
    if _year(a) or _year(b):
        # Chat assistants glue footnote numbers to the word before: "in 19691."
        footnote = b.written // 10 == a.written or a.written // 10 == b.written
        if footnote and max(a.written, b.written) > 9999:
            return Relation.SIMILAR
        if not (a.factor or b.factor):
            return Relation.ABSENT_NUMBER
    ratios = [scale_a / scale_b] if a.factor and b.factor else [1.0, scale_a / scale_b]
    if any(_rounds(a, b, ratio) for ratio in ratios):
        return Relation.ROUNDED
    if not (a.factor and b.factor) and any(_rounds(a, b, scale, 0.005) for scale in _SCALES):
        return Relation.RESCALED
    if any(math.isclose(a.written * ratio, b.written, rel_tol=0.01) for ratio in ratios):
        return Relation.CLOSE_NUMBER
    return Relation.ABSENT_NUMBER


def _year(quantity: Quantity) -> bool:
    return quantity.step == 1 and not quantity.factor and 1000 <= quantity.written <= 2100


def _rounds(a: Quantity, b: Quantity, ratio: float, within: float = 0.05) -> bool:
    """Whether one is the other, rounded, once ``a`` is multiplied by ``ratio``."""
    gap = abs(a.written * ratio - b.written)
    return gap <= min(0.501 * max(a.step * ratio, b.step) + 1e-12, within * abs(b.written))


def coverage(found: Sequence[Term], related: Sequence[Relation], asked: set[str]) -> float:
    """The share of the terms that were found. Words of the question count for little."""
    total = credit = 0.0
    for term, relation in zip(found, related, strict=True):
        if relation is not Relation.NONE:
            weight = 0.2 if term.stem in asked else 2.0 if term.quantity else 1.0
            total += weight
            credit += weight * _CREDIT.get(relation, 0.0)
    return credit / total if total else 0.0


def occurrences(phrase: Sequence[Term], found: Sequence[Term]) -> list[range]:
    """Where the whole phrase stands among the terms, a leading article aside."""
    keys = [term.key for term in phrase]
    if len(keys) > 1 and keys[0] in ("the", "a", "an"):
        del keys[0]
    return [
        range(i, i + len(keys))
        for i, term in enumerate(found)
        if keys and term.key == keys[0] and [t.key for t in found[i : i + len(keys)]] == keys
    ]
