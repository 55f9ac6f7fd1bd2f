"""How much of a reference a response has, in character n-grams and figures, in any script."""

import math
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

import regex

from ensemble_eval.judges.text.figures import Figure, figures, offered, spelled
from ensemble_eval.judges.text.languages import denies, sentences
from ensemble_eval.judges.text.near_misses import is_a_transliteration

Grams = frozenset[str]

_SIZE = 4
_SAME_WORDS = 0.6
_FEW_FIGURES = 3
_VOWELS = "aeiouyáéíóúýěůąęаеиіоуыэюя"
_INFLECTED = re.compile(
    rf"\b(?P<stem>[^\W\d_]{{3,30}}?)(?P<last>[^\W\d_{_VOWELS}])(?P<ending>[{_VOWELS}]?)\b"
)
_WORD = regex.compile(
    r"(?P<dense>[\p{Han}\p{Hiragana}\p{Katakana}ー]+)"
    r"|[[\p{L}\p{M}]--[\p{Han}\p{Hiragana}\p{Katakana}]]+(?:[+#-]+(?![\p{Latin}\d]))?",
    regex.V1,
)
# Accents, and the vowel signs that Hebrew and Arabic may leave out.
_OPTIONAL_MARK = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]")


@lru_cache(maxsize=1024)
def grams(text: str) -> Grams:
    """Those of its letters, and for each number as many as a short word has."""
    return _letters(text) | {f"{each.values[0]}{n}" for each in figures(text) for n in "abc"}


def _letters(text: str) -> Grams:
    """Runs of four letters within words. In Chinese and Japanese, one and two characters."""
    found: set[str] = set()
    # Decomposed, a Korean syllable is two or three letters.
    plain = _OPTIONAL_MARK.sub("", unicodedata.normalize("NFKD", text).casefold())
    for word in _WORD.finditer(plain):
        letters, sizes = (word[0], (1, 2)) if word["dense"] else (f" {word[0]} ", (_SIZE,))
        for size in sizes:
            found.update(letters[i : i + size] for i in range(max(len(letters) - size, 0) + 1))
    return frozenset(found)


def uninflected(said: str, reference: str) -> str:
    """The response with the reference's words in the reference's form: "v Praze" as "v Praha"."""
    for word in _INFLECTED.finditer(reference):
        # Before an ending, the stem's last consonant may change too.
        last = rf"(?:{word['last']}|\w(?=[eěiеі]\b))" if word["ending"] else word["last"]
        form = rf"(?i)\b{word['stem']}{last}(?:[{_VOWELS}]{{1,2}}(?:[mмjйх]|ch|ho|go|vi)?)?\b"
        said = re.sub(form, word[0], said)
    return said


def nearest(said: str, references: Sequence[str], question: str) -> str:
    """The reference that the response has most of, beyond what the question gives."""
    ours, asked = grams(said), grams(question)
    return max(sorted(references), key=lambda each: _weighed_share(grams(each) - asked, ours))


def wording(
    said: str, reference: str, references: Sequence[str], question: str
) -> dict[str, float]:
    """A wrong answer is on the subject too, so most of these leave out what the question has."""
    asked, ours, theirs = grams(question), grams(said), grams(reference)
    opening, claims = sentences(said)[0], sentences(reference)
    new, wanted = ours - asked or ours, theirs - asked or theirs
    any_reference = frozenset().union(*map(grams, references))
    recall, precision = _share(wanted, ours), _share(new, any_reference)
    needed, stated = offered(reference, question, []), figures(said)
    return {
        "ngram_recall": math.sqrt(recall),
        "ngram_precision": math.sqrt(precision),
        "ngram_cosine": (recall * precision) ** 0.25,
        "ngram_best_claim": max(_weighed_share(grams(s) - asked or wanted, ours) for s in claims),
        "ngram_shared": math.log1p(len(wanted & ours)) / 3,
        "ngram_whole_recall": _share(theirs, ours),
        "ngram_opening": math.sqrt(_share(grams(opening) - asked, any_reference)),
        "ngram_echo": _share(asked, ours),
        "ngram_length": math.log1p(len(new)) / 3,
        "ngram_reference_length": math.log1p(len(wanted)) / 3,
        "denials_agree": float(denies(opening) == denies(claims[0])),
        "both_deny": float(denies(opening) and denies(claims[0])),
        "figures_missing": sum(not each.is_among(stated) for each in needed) / (len(needed) + 1),
    }


def results(said: list[Figure], wanted: list[Figure], is_worked: bool) -> dict[str, float]:
    """Where the reference is a number: its place among those that the response offers.

    A calculation ends with its result, where a plain answer may begin with it.
    """
    right = [figure.is_among(wanted) for figure in said]
    return {
        "last_figure": float(right[-1]),
        "first_figure": float(right[0] and not is_worked),
        "right_figures": float(all(right)) if is_worked else sum(right) / len(right),
    }


def replaces_a_figure(said: str, reference: str, question: str, is_brief: bool) -> bool:
    """Whether it has another number in place of the reference's. N-grams would hardly notice."""
    ours, theirs, given = (figures(text) + spelled(text) for text in (said, reference, question))
    missing = [each for each in theirs if not each.is_among(ours)]
    added = [each for each in ours if not each.is_among(theirs)]
    if not (missing and added):
        return False
    if is_brief and not all(each.is_among(given) for each in added):
        return not all(each.is_among(given) for each in missing)
    our_words, their_words = _letters(said), _letters(reference)
    # A long reference cites many figures, and a right answer may cite others.
    is_a_copy = len(theirs) <= _FEW_FIGURES or _share(our_words, their_words) >= _SAME_WORDS
    return is_a_copy and _share(their_words, our_words) >= _SAME_WORDS


def replaces_a_name(said: str, reference: str) -> bool:
    """Whether it opens as the reference does and ends in another name: "Miguel de Unamuno"."""
    ours = _letters(said)
    for name in re.finditer(r"(?<= )[^\W\d_]{4,}", reference):
        opening = reference[: name.start()]
        has_it = _letters(name[0][:3]) & ours or len(_letters(name[0]) & ours) > 1
        if has_it or not name[0].istitle():
            continue
        if opening.strip().isalpha() and len(opening.strip()) < _SIZE:  # an article
            continue
        others = re.findall(rf"\b{re.escape(opening)}([^\W\d_]{{3,}})", said)
        if any(each.istitle() and not is_a_transliteration(each, name[0]) for each in others):
            return True
    return False


def _share(part: Grams, whole: Grams) -> float:
    return len(part & whole) / (len(part) or 1)


def _weighed_share(part: Grams, whole: Grams) -> float:
    """Less for a few n-grams, which any text may have by chance."""
    return len(part & whole) / (len(part) + _SIZE)
