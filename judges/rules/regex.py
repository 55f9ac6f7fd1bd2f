"""The judge that reads the answer by its format, as evaluation harnesses do."""

import hashlib
import math
import re
from collections import deque
from collections.abc import Sequence

import regex

from ensemble_eval.judges.answer_types import answer_type
from ensemble_eval.judges.errors import JudgeError
from ensemble_eval.judges.protocol import Item, Verdict
from ensemble_eval.judges.rules.compare import as_compared, matches_as, reading_type
from ensemble_eval.judges.rules.extraction import reader_for
from ensemble_eval.judges.rules.grading import Method, grade
from ensemble_eval.judges.rules.phrases import rouge_l
from ensemble_eval.judges.rules.unread import UNREAD
from ensemble_eval.judges.rules.voting import RULES_PACE, RULES_VERSION, judge_each, vote
from ensemble_eval.judges.rules.words import STOP_WORDS, word_set, words
from ensemble_eval.judges.text.characters import tidy

_NOTHING = "the pattern found nothing"
_OUTRIGHT = Method(_NOTHING, searches=False)
_PATTERN_SECONDS = 1.0
_MOST_REPEATS = 10**6
_ROUGE_PASS = 0.8
_NEGATIONS = word_set("no not never cannot without isnt arent wasnt dont doesnt didnt cant")


class RegexJudge:
    """Compares what a pattern captures with the references, and abstains if it finds nothing.

    By default it takes an answer that is stated outright: after a cue such as ``Final answer:``,
    in a box, or as a response of one line. Of a pattern of your own, the last match counts: its
    group named ``answer``, or else its first group that took part, or else all of it.
    """

    pace = RULES_PACE

    def __init__(self, pattern: str | None = None, name: str = "regex") -> None:
        self.name = name
        self.version = RULES_VERSION
        self.settings = {"pattern": pattern}
        self._pattern = None if pattern is None else _compiled(pattern)
        if pattern is not None:
            self.version += "-" + hashlib.sha256(ascii(pattern).encode()).hexdigest()[:12]

    def judge(self, items: Sequence[Item]) -> list[Verdict]:
        return judge_each(items, self._judge)

    def _judge(self, item: Item) -> Verdict:
        if self._pattern is None:
            verdict = grade(item, _OUTRIGHT)
            is_open = verdict.value is None and verdict.extracted and verdict.note != UNREAD
            return _or_a_near_copy(verdict, item) if is_open else verdict
        try:
            found = _last_match(self._pattern, item.response)
        except TimeoutError:
            note = f"the pattern took over {_PATTERN_SECONDS:g} s: look for nested repeats in it"
            return Verdict(None, failed=True, note=note)
        if not found:
            return Verdict(None, note=_NOTHING)
        item = as_compared(item)
        kind = reading_type(item)
        key = (
            None
            if kind == "long_form"
            else reader_for(kind, item.question, item.choices).read(found)
        )
        said = key.text if key else found
        correct = matches_as(kind, said, item)
        if key and key.rivals and (key.doubtful or not correct):
            readings = (said, *key.rivals)
            correct = (
                None
                if any(matches_as(kind, each, item) is not False for each in readings)
                else False
            )
        if correct is None and kind in ("short_answer", "long_form"):
            correct = _by_rouge(said, item.references)
        return vote(correct, said)


def _or_a_near_copy(verdict: Verdict, item: Item) -> Verdict:
    is_a_copy = answer_type(item) == "long_form" and _by_rouge(
        verdict.extracted or "", item.references
    )
    return Verdict(1.0, verdict.extracted) if is_a_copy else verdict


def _last_match(pattern: "regex.Pattern[str]", response: str) -> str:
    for last in deque(pattern.finditer(response, timeout=_PATTERN_SECONDS), 1):
        groups = (last.groupdict().get("answer"), *last.groups(), last[0])
        return tidy(next(group for group in groups if group is not None))[:2000]
    return ""


def _compiled(pattern: str) -> "regex.Pattern[str]":
    """The ``regex`` package reads the patterns of ``re``, and can stop a match that runs on."""
    if not isinstance(pattern, str) or not pattern:
        raise JudgeError(f"The regex judge's pattern must be text, not {pattern!r}.")
    # It also writes counted repeats out in full, so nested ones could fill the memory.
    counts = [int(count[:9]) or 1 for count in re.findall(r"(?<=\))\{(\d+)", pattern)]
    longest = max((int(count[:9]) for count in re.findall(r"(?<!\))\{(\d+)", pattern)), default=1)
    if math.prod(counts) * longest > _MOST_REPEATS:
        raise JudgeError(f"The pattern {pattern!r} repeats too much: lower its {{n}} counts.")
    try:
        return regex.compile(pattern)
    except (regex.error, RecursionError) as error:
        raise JudgeError(f"The pattern {pattern!r} is not a regular expression: {error}.") from None


def _by_rouge(said: str, references: tuple[str, ...]) -> bool | None:
    """A near copy passes, and an answer with no word in common fails. Between them it abstains."""
    ours = words(said)
    unrelated = bool(references)
    for theirs in map(words, references):
        differing = set(ours) ^ set(theirs)
        changes_sense = differing & _NEGATIONS or any(word[-1].isdigit() for word in differing)
        swaps_a_word = set(ours) - set(theirs) - STOP_WORDS and set(theirs) - set(ours) - STOP_WORDS
        if rouge_l(ours, theirs) >= _ROUGE_PASS and not changes_sense and not swaps_a_word:
            return True
        unrelated = unrelated and len(theirs) > 4 and set(ours) & set(theirs) <= STOP_WORDS
    return False if unrelated else None
