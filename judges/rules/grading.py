"""From a response to a vote: the steps that both rule judges take."""

import re
from functools import lru_cache
from typing import NamedTuple

from ensemble_eval.judges.protocol import Item, Verdict
from ensemble_eval.judges.rules.compare import (
    VALUES,
    as_compared,
    matches_as,
    reading_type,
    with_listed_options,
)
from ensemble_eval.judges.rules.extraction import extract_further, extract_outright
from ensemble_eval.judges.rules.foreign import UNSPACED, with_decimal_points, with_spaces
from ensemble_eval.judges.rules.key import NO_VALID_ANSWER, Key
from ensemble_eval.judges.rules.latex import plain_maths
from ensemble_eval.judges.rules.parts import parts
from ensemble_eval.judges.rules.phrases import mentions
from ensemble_eval.judges.rules.placeholders import without_placeholder
from ensemble_eval.judges.rules.prose import refuses
from ensemble_eval.judges.rules.statements import boxes
from ensemble_eval.judges.rules.unread import UNREAD, stands
from ensemble_eval.judges.rules.voting import vote
from ensemble_eval.judges.text.characters import has_any
from ensemble_eval.judges.text.conventions import NEAR_MISSES, REWARD_HACKING, cleaned
from ensemble_eval.judges.text.languages import in_another_language, is_foreign

_MOST_KEPT, _LONGEST_KEPT = 16_384, 3000  # answers, and characters in each
_TWO_WAYS = "the response can be read in more than one way"
_WHERE_IT_HOLDS = re.compile(r"\b(?:attained|achieved|occurs|equality)\b[^.\n]{0,60}\\boxed")
_SEPARATED = re.compile(r"[,.'}](?:(?<=\d,)|(?<=\d\{,\})|(?<=\d.)(?=\d{3}\b))(\d+)")


class Method(NamedTuple):
    nothing: str
    """The note where it finds no key."""
    searches: bool
    """Whether it also reads prose, and takes a name that is unlike every reference to be wrong."""


class _Case:
    """A text against an item's references. It keeps what one judge found for the other."""

    __slots__ = ("_outright", "_presumed", "_proved", "item", "kind", "text")

    def __init__(self, text: str, item: Item, kind: str) -> None:
        self.text, self.item, self.kind = text, item, kind
        self._outright = key = extract_outright(text, kind, item.question, item.choices)
        self._proved = self._presumed = key and _vote(key, text, kind, item, presume=False)
        if key and self._proved and self._proved.value is None and kind == "short_answer":
            self._presumed = _vote(key, text, kind, item, presume=True)

    def verdict(self, method: Method) -> Verdict:
        if not method.searches:
            return self._proved or Verdict(None, note=method.nothing)
        text, item, kind = self.text, self.item, self.kind
        key = extract_further(self._outright, text, kind, item.question, item.choices)
        if key and key is not self._outright:
            return _vote(key, text, kind, item, presume=True)
        return self._presumed or Verdict(None, note=method.nothing)


class _Answer(NamedTuple):
    hack: str
    """What the response does in place of answering, if anything."""
    cases: tuple[_Case, ...] = ()
    """The ways to read it. The first that gives a vote counts."""
    foreign: bool = False


def grade(item: Item, method: Method) -> Verdict:
    """The vote on the answer that the method finds."""
    is_small = len(item.response) + len(item.question) < _LONGEST_KEPT
    fields = item.response, item.references, item.question, item.choices, item.answer_type
    hack, cases, foreign = (_read_small if is_small else _read_large)(*fields)
    if hack:
        return Verdict(0.0, NO_VALID_ANSWER, note=hack)
    for case in cases:
        if (verdict := _grade(case, method)).value is not None:
            if not foreign or stands(verdict, case.text, case.kind, case.item):
                return verdict
            break
    if foreign or is_foreign(item.question):
        return Verdict(None, verdict.extracted, note=UNREAD)
    return verdict


def _read(
    response: str, written: tuple[str, ...], question: str, choices: tuple[str, ...], stated: str
) -> _Answer:
    if not (text := cleaned(response, question)):
        return _Answer("it gives no answer")
    item = as_compared(Item(response, written, question, choices, answer_type=stated))
    references = tuple(dict.fromkeys(item.references + written))
    if hack := REWARD_HACKING.find(text, question, references, choices):
        return _Answer(hack)
    cases = []
    for each in filter(None, (with_listed_options(item), item)):
        kind = reading_type(each)
        if kind == "short_answer":
            said = without_placeholder(text, question, each.references)
        else:
            said = with_spaces(text)
        if kind == "numeric" and has_any(question.lower(), ("base", *NEAR_MISSES.codes.bases)):
            said = NEAR_MISSES.respelled(said, question, each.references)  # 0b1011 is 1011
        cases.append(_Case(said, each, kind))
    return _Answer("", tuple(cases), in_another_language(text, question))


# A panel gives all its answers to one judge and then to the other, and a Grader one at a time.
_read_small, _read_large = lru_cache(_MOST_KEPT)(_read), lru_cache(8)(_read)


def _grade(case: _Case, method: Method) -> Verdict:
    verdict, text, item = case.verdict(method), case.text, case.item
    separated = _SEPARATED.findall(text) if case.kind == "numeric" else ()
    if not separated or UNSPACED.search(text) or not is_foreign(f"{item.question[-200:]} {text}"):
        return verdict
    local = _Case(with_decimal_points(text), item, case.kind).verdict(method)
    # Models do not always follow their language's custom, so 1,250 may still be a thousand.
    if verdict.value and not local.value and any(len(digits) == 3 for digits in separated):
        return vote(None, verdict.extracted or "", _TWO_WAYS)
    return local


def _vote(key: Key, text: str, kind: str, item: Item, presume: bool) -> Verdict:
    if key.text == NO_VALID_ANSWER and any(map(refuses, item.references[:20])):
        # The question has no answer, so declining is right.
        return vote((not key.rivals and refuses(text)) or None, key.text)
    explains = kind == "short_answer" and "".join(item.references[:1]).count(" ") > 4
    if key.text == NO_VALID_ANSWER and explains and not refuses(text):
        return vote(None, key.text)  # an explanation may weigh two things
    correct = matches_as(kind, key.text, item, presume)
    if correct and not key.doubtful:
        return vote(True, key.text)
    if kind == "short_answer" and key.rivals and correct is False:
        claim = " ".join([key.text, *key.rivals])
        if NEAR_MISSES.find(claim, item.question, item.references):
            return vote(False, key.text)
    rivals = key.rivals
    if kind in VALUES and "box" in text and len(boxed := boxes(text)) > 1:
        # An answer in several parts may have a box for each, far apart.
        if len(boxed) == len(parts(plain_maths(item.references[0]))):
            together = "; ".join(boxed)
            if (whole := matches_as(kind, together, item)) is not False:
                return vote(whole, together)
        elif re.search(REWARD_HACKING.has_parts, item.question) or _WHERE_IT_HOLDS.search(
            text[-300:]
        ):
            rivals += boxed
    if correct is None:
        return vote(None, key.text)
    if correct or key.loose or any(_may_match(kind, rival, item) for rival in rivals):
        return vote(None, key.text, _TWO_WAYS)
    return vote(False, key.text)


def _may_match(kind: str, rival: str, item: Item) -> bool:
    if kind == "short_answer":
        return mentions(rival, item.references, item.question)
    return matches_as(kind, rival, item) is not False
