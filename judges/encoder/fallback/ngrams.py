"""How much of a reference a response has, in character n-grams and figures, in any script."""

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import regex

from ensemble_eval.judges.text.figures import Figure, candidates, figures
from ensemble_eval.judges.text.languages import denies

Grams = frozenset[str]

_SIZE = 4
_WORD = regex.compile(
    r"(?P<dense>[\p{Han}\p{Hiragana}\p{Katakana}ー]+)"
    r"|[[\p{L}\p{M}]--[\p{Han}\p{Hiragana}\p{Katakana}]]+(?:[+#-]+(?![\p{Latin}\d]))?",
    regex.V1,
)
# Accents, and the vowel signs that Hebrew and Arabic may leave out.
_OPTIONAL_MARK = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")
_SENTENCE_BREAK = re.compile(r"(?<=[。！？।؟])|(?<=[^\s\d]{3}[.!?])\s|\n")


def sentences(text: str) -> list[str]:
    return [part for piece in _SENTENCE_BREAK.split(text) if (part := piece.strip())] or [text]


@lru_cache(maxsize=1024)
def grams(text: str) -> Grams:
    """Runs of four letters within words. In Chinese and Japanese, one and two characters."""
    found = {f"{figure.values[0]:g}{side}" for figure in figures(text) for side in "<=>"}
    # Decomposed, a Korean syllable is two or three letters.
    plain = _OPTIONAL_MARK.sub("", unicodedata.normalize("NFKD", text).casefold())
    for word in _WORD.finditer(plain):
        letters, sizes = (word[0], (1, 2)) if word["dense"] else (f" {word[0]} ", (_SIZE,))
        for size in sizes:
            found.update(letters[i : i + size] for i in range(max(len(letters) - size, 0) + 1))
    return frozenset(found)


def nearest(said: str, references: Sequence[str], question: str) -> str:
    """The reference that the response has most of, where a longer one counts for more."""
    ours, asked = grams(said), grams(question)

    def nearness(reference: str) -> tuple[float, str]:
        theirs = grams(reference) - asked
        return len(theirs & ours) / (len(theirs) + _SIZE), reference

    return max(references, key=nearness)


def wording(said: str, reference: str, references: Sequence[str], question: str) -> dict[str, float]:
    """A wrong answer is on the subject too, so most of these leave out what the question has."""
    asked, ours, theirs = grams(question), grams(said), grams(reference)
    opening = sentences(said)[0]
    new, wanted = ours - asked or ours, theirs - asked or theirs
    any_reference = frozenset().union(*map(grams, references))
    recall, precision = _share(wanted, ours), _share(new, any_reference)
    return {
        "ngram_recall": recall,
        "ngram_root_recall": math.sqrt(recall),
        "ngram_precision": math.sqrt(precision),
        "ngram_shared": math.log1p(len(wanted & ours)) / 3,
        "ngram_whole_recall": _share(theirs, ours),
        "ngram_opening": math.sqrt(_share(grams(opening) - asked, any_reference)),
        "ngram_best_claim": max(_share(grams(s) - asked, ours) for s in sentences(reference)),
        "ngram_echo": _share(asked, ours),
        "ngram_length": math.log1p(len(new)) / 3,
        "ngram_reference_length": math.log1p(len(wanted)) / 3,
        "denial_differs": float(denies(opening) != denies(sentences(reference)[0])),
        "both_deny": float(denies(opening) and denies(sentences(reference)[0])),
        "figures_missing": _share_missing(said, reference, question),
    }


def results(offered: list[Figure], wanted: list[Figure]) -> dict[str, float]:
    """Where the reference is a number: its place among those that the response offers."""
    right = [figure.is_among(wanted) for figure in offered]
    return {
        "last_figure": float(right[-1]),
        "first_figure": float(right[0]),
        "any_figure": float(any(right)),
        "right_figures": sum(right) / len(right),
    }


def _share(part: Grams, whole: Grams) -> float:
    return len(part & whole) / (len(part) or 1)


def _share_missing(said: str, reference: str, question: str) -> float:
    ours = figures(said)
    missing = [not each.is_among(ours) for each in candidates(figures(reference), question, [])]
    return sum(missing) / (len(missing) + 1)
