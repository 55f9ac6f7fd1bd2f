"""Which votes stand on prose in another language, where the rules can read only the answer."""

import re

from ensemble_eval.judges.protocol import Item, Verdict
from ensemble_eval.judges.rules.compare import OPTIONS, VALUES
from ensemble_eval.judges.rules.key import NO_VALID_ANSWER
from ensemble_eval.judges.rules.statements import statements
from ensemble_eval.judges.text.figures import Figure, figures, may_be_scaled, offered, spelled
from ensemble_eval.judges.text.languages import affirmed, sentences

UNREAD = "a language that the rules cannot read"

_WORD = re.compile(r"(?<![\\a-zA-Z{])[^\W\d_]{3}|[^\W\d_\x00-\u04ff]")
_LETTER = re.compile(r"(?<![A-Za-z])[A-J](?![^\W\d\u3040-\ud7af])")
_OPENS_WITH_A_LETTER = re.compile(r"[(*]{0,3}([A-J])[.,:;)*]")
_STEM = re.compile(r"\b[^\W\d_]{3}")
_READ = 4000


def stands(verdict: Verdict, text: str, kind: str, item: Item) -> bool:
    """Whether the vote would be the same whatever the words around the answer mean."""
    key, found = verdict.extracted or "", statements(text)
    stated = sentences(found[0].text)[0] if found else ""
    if stated and not _WORD.search(stated):
        return True
    if key == NO_VALID_ANSWER:
        return False
    text = text[-_READ:]
    if kind in VALUES:
        return _value_stands(verdict, stated, text, item)
    if kind in OPTIONS:
        said = stated or text
        opening = _OPENS_WITH_A_LETTER.match(said)
        letters = {opening[1]} if opening and stated else set(_LETTER.findall(said))
        return letters <= set(key) and _affirms(said, key)
    if verdict.value:
        return text.strip(" .。") in item.references or _affirms(stated or text, key)
    # Most languages change a name's ending with its place in the sentence.
    stems = set(_STEM.findall(" ".join(item.references).lower()))
    asked = set(_STEM.findall(item.question.lower()))
    return (stems - asked).isdisjoint(_STEM.findall(key.lower()))


def _affirms(text: str, key: str) -> bool:
    return affirmed(text).count(key) == text.count(key) and affirmed(key) == key


def _value_stands(verdict: Verdict, stated: str, text: str, item: Item) -> bool:
    key, question = verdict.extracted or "", item.question[-_READ:]
    wanted = [figure for reference in item.references[:20] for figure in figures(reference)]
    if verdict.value:
        read = figures(key)
        return not read or _is_all(_last_results(stated or text, question, wanted), read)
    # A stated answer is wrong whatever came before it.
    results = _last_results(stated, question, wanted)
    if not (results and _is_all(results, results[:1])):
        stated, results = text, offered(text, question, wanted)
    said = offered(stated, question, wanted) + spelled(stated)
    has_it = all(figure.is_among(said) for figure in wanted)
    return bool(results) and not (has_it or may_be_scaled(stated, question, wanted))


def _last_results(text: str, question: str, wanted: list[Figure]) -> list[Figure]:
    """The new numbers in the last sentence that has any, after its last equals sign."""
    for sentence in reversed(sentences(text)):
        if results := offered(sentence.rpartition("=")[2], question, wanted):
            return results
    return []


def _is_all(results: list[Figure], read: list[Figure]) -> bool:
    return bool(results) and all(figure.is_among(read) for figure in results)
