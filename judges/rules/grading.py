"""From a response to a vote: the steps that both rule judges take."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from ensemble_eval.judges.protocol import Item, Verdict
from ensemble_eval.judges.rules.compare import VALUES, as_compared, matches_as, reading_type
from ensemble_eval.judges.rules.foreign import UNSPACED, with_decimal_points, with_spaces
from ensemble_eval.judges.rules.key import NO_VALID_ANSWER, Key
from ensemble_eval.judges.rules.latex import plain_maths
from ensemble_eval.judges.rules.option_lists import with_listed_options
from ensemble_eval.judges.rules.parts import parts
from ensemble_eval.judges.rules.phrases import mentions
from ensemble_eval.judges.rules.prose import refuses
from ensemble_eval.judges.rules.statements import boxes
from ensemble_eval.judges.rules.voting import vote
from ensemble_eval.judges.text.conventions import CLEANER, REWARD_HACKING
from ensemble_eval.judges.text.languages import is_foreign

_TWO_WAYS = "the response can be read in more than one way"
_WHERE_IT_HOLDS = re.compile(r"\b(?:attained|achieved|occurs|equality)\b[^.\n]{0,60}\\boxed")
_SEPARATED = re.compile(r"[,.'}](?:(?<=\d,)|(?<=\d\{,\})|(?<=\d.)(?=\d{3}\b))(\d+)")


class Method(NamedTuple):
    extract: Callable[[str, str, str, tuple[str, ...]], Key | None]
    """Finds the key in cleaned text, given its type, the question and the choices."""
    nothing: str
    """The note where it finds none."""
    presumes: bool
    """Whether a name that is unlike every reference is wrong."""


def grade(item: Item, method: Method) -> Verdict:
    """The vote on the answer that the method finds."""
    item, text, hack = _screened(item)
    if hack:
        return Verdict(0.0, NO_VALID_ANSWER, note=hack)
    verdict = None
    if listed := with_listed_options(item):
        verdict = _grade(text, listed, method)
    if not verdict or verdict.value is None:
        verdict = _grade(text, item, method)
    if verdict.value is None and (is_foreign(item.question) or is_foreign(text)):
        return Verdict(None, verdict.extracted, note="a language that the rules cannot read")
    return verdict


@lru_cache(maxsize=8)  # so that a panel does this once, when it is given one answer at a time
def _screened(item: Item) -> tuple[Item, str, str]:
    written, item = item.references, as_compared(item)
    references = tuple(dict.fromkeys(item.references + written))
    text = CLEANER.clean(item.response, item.question).text
    if not text:
        return item, text, "it gives no answer"
    return item, text, REWARD_HACKING.find(text, item.question, references, item.choices)


def _grade(text: str, item: Item, method: Method) -> Verdict:
    kind = reading_type(item)
    if kind != "short_answer":
        text = with_spaces(text)

    def read(text: str) -> Verdict:
        key = method.extract(text, kind, item.question, item.choices)
        return (
            _vote(key, text, kind, item, method.presumes)
            if key
            else Verdict(None, note=method.nothing)
        )

    verdict = read(text)
    separated = _SEPARATED.findall(text) if kind == "numeric" else ()
    if not separated or UNSPACED.search(text) or not is_foreign(f"{item.question[-200:]} {text}"):
        return verdict
    local = read(with_decimal_points(text))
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
