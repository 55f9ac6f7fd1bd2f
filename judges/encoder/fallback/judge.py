"""Which answers the fallback takes, and its verdict on each."""

import hashlib
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from scipy.special import expit

from ensemble_eval.judges.answer_types import answer_type
from ensemble_eval.judges.encoder.blend import Signals
from ensemble_eval.judges.encoder.fallback import ngrams
from ensemble_eval.judges.encoder.fallback.embedder import HubEmbedder
from ensemble_eval.judges.encoder.features.reading import Reading
from ensemble_eval.judges.encoder.layouts import Encoder
from ensemble_eval.judges.encoder.meaning import Texts
from ensemble_eval.judges.protocol import Item, Verdict
from ensemble_eval.judges.text.conventions import NEAR_MISSES, cleaned
from ensemble_eval.judges.text.figures import (
    Figure,
    figures,
    may_be_scaled,
    offered,
    spelled,
    wavers,
)
from ensemble_eval.judges.text.languages import affirmed, denies, in_another_language, script

MULTILINGUAL = "multilingual"
TRANSLATED = "translated"
"""The kind of an answer in another language than its reference, which only meaning can judge."""
WEIGHTS = Path(__file__).with_name("weights.json")
# Raise this whenever an answer may get other signals: stored verdicts are keyed by the version.
_REVISION = 2
_READ = 2000  # characters at each end of a text
_MOST_REFERENCES = 20
_GRAMS_IN_A_NAME = 24
_UNREAD = "a language that the model cannot read"
_WRONG_NUMBER = Verdict(0.0, note="another number than the reference's")
_BY_SYMBOLS = ("multiple_choice", "category", "math")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3000-\ud7af]+")
_JAPANESE = {"HIRAGANA": "CJK", "KATAKANA": "CJK"}


class Compared(NamedTuple):
    signals: Signals
    texts: Texts | None = None
    """What an embedder compares, unless the reference is a number."""


def falls_back(item: Item, encoder: Encoder) -> bool:
    """Whether the response or the references are beyond a network that knows only English."""
    if not encoder.can_judge(item):
        return True
    said = cleaned(item.response, item.question)
    if not in_another_language(said, item.question):
        return False
    return _kind(item) not in _BY_SYMBOLS or script(said) != "LATIN"


def _kind(item: Item) -> str:
    """Its answer type. In English 2,5 is a pair of numbers, and here it is one."""
    kind = answer_type(item)
    has_a_comma = any("," in each and _is_a_figure(each) for each in item.references[:1])
    return "numeric" if kind == "math" and has_a_comma else kind


class Fallback:
    """A logistic regression on n-grams and figures and, if it ``embeds``, on meaning too."""

    def __init__(self, embeds: bool) -> None:
        self._embedder = HubEmbedder() if embeds else None
        stored = json.loads(WEIGHTS.read_text(encoding="utf-8"))
        self._weights = stored[MULTILINGUAL if embeds else "ngrams"]
        self.digest = hashlib.sha256(json.dumps([_REVISION, self._weights]).encode()).hexdigest()[
            :6
        ]

    def read(self, item: Item, reading: Reading) -> Compared | Verdict:
        """What to weigh, or the verdict where there is nothing to weigh."""
        if hack := reading.hack(item):
            return Verdict(0.0, note=hack)
        kind = _kind(item)
        if kind in _BY_SYMBOLS or reading.turns_on_order(item):
            return Verdict(None, note=_UNREAD)
        said = _ends(cleaned(item.response, item.question))
        references = [_ends(each) for each in item.references[:_MOST_REFERENCES] if each.strip()]
        question = item.question[-_READ:]
        if kind == "numeric" or all(map(_is_a_figure, references)):
            wanted = [figure for each in references for figure in figures(each)]
            return _read_a_result(said, wanted, question)
        return self._read_words(said, references, question)

    def _read_words(self, said: str, references: list[str], question: str) -> Compared | Verdict:
        reference = ngrams.nearest(said, references, question)
        is_short = len(ngrams.grams(reference)) <= _GRAMS_IN_A_NAME
        if is_short and not denies(reference):
            said = affirmed(said)
        if is_short:
            said = ngrams.uninflected(said, reference)
            if miss := NEAR_MISSES.find(_UNSPACED.sub(" ", said), question, references):
                return Verdict(0.0, note=miss)
            if all(ngrams.replaces_a_name(said, each) for each in references):
                return Verdict(0.0, note="another name than the reference's")
        if ngrams.replaces_a_figure(said, reference, question, is_short):
            return _WRONG_NUMBER
        values = ngrams.wording(said, reference, references, question)
        kind = "short" if is_short else "sentence"
        if _is_translated(said, references, values["ngram_whole_recall"]):
            if not self._embedder:
                return Verdict(None, note="the response is not in the reference's language")
            kind, values = TRANSLATED, {}
        signals = Signals(kind, {"constant": 1.0, **values})
        return Compared(signals, Texts(question, said, reference))

    def signals(self, rows: Sequence[Compared]) -> list[Signals]:
        worded = [row.texts for row in rows if row.texts]
        if not (self._embedder and worded):
            return [row.signals for row in rows]
        nearness = dict(zip(worded, self._embedder.compare(worded), strict=True))
        return [
            Signals(kind, values | nearness[texts] if texts else values)
            for (kind, values), texts in rows
        ]

    def vote(self, rows: Sequence[Compared | Verdict]) -> list[Verdict]:
        signals = iter(self.signals([row for row in rows if isinstance(row, Compared)]))
        return [self._verdict(next(signals)) if isinstance(row, Compared) else row for row in rows]

    def _verdict(self, signals: Signals) -> Verdict:
        return Verdict(
            round(float(expit(signals.logit(self._weights))), 6),
            note="another language, compared by " + ("meaning" if self._embedder else "n-grams"),
            features={name: x for name, x in signals.values.items() if name != "constant"},
        )


def _read_a_result(said: str, wanted: list[Figure], question: str) -> Compared | Verdict:
    results = offered(said, question, wanted) or spelled(affirmed(said))
    if wavers(said):
        return Verdict(0.0, note="it gives several answers")
    if any(each.is_among(wanted) for each in results):
        values = ngrams.results(results, wanted, is_worked="=" in said)
        return Compared(Signals("figure", {"constant": 1.0, **values}))
    # It may give the number in words, or in a unit, that are not known here.
    if not (wanted and results) or may_be_scaled(said, question, wanted):
        return Verdict(None, note=_UNREAD)
    return _WRONG_NUMBER


def _is_a_figure(reference: str) -> bool:
    """Whether it is a number alone, though perhaps not in the digits of English."""
    found = figures(text := reference.strip(" .。"))
    return len(found) == 1 and (found[0].start, found[0].end) == (0, len(text))


def _is_translated(said: str, references: list[str], shared: float) -> bool:
    """Whether the two sides are in different languages, which share few n-grams."""
    if shared > 0.5 or not any(map(str.isalpha, said)):
        return False
    scripts = [_JAPANESE.get(name, name) for name in map(script, [said, *references])]
    if scripts[0] not in scripts[1:] and any(map(str.isalpha, references[0])):
        return True
    ours, theirs = in_another_language(said), any(map(in_another_language, references))
    return ours != theirs and " the " in (references[0] if ours else said)


def _ends(text: str) -> str:
    """Its opening and its close. A lone surrogate, which JSON allows, would stop a tokenizer."""
    text = text if len(text) <= 2 * _READ else f"{text[:_READ]}\n{text[-_READ:]}"
    return text.encode(errors="replace").decode()
