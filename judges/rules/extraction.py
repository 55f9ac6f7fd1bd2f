"""Finding the key answer of a response. Nothing here is given the references."""

import re

from ensemble_eval.judges.rules.compare import OPTIONS, VALUES
from ensemble_eval.judges.rules.forms import FORMS, Listed, Verbatim
from ensemble_eval.judges.rules.key import NO_ANSWER, NO_VALID_ANSWER, Key, Reader
from ensemble_eval.judges.rules.labels import Labels
from ensemble_eval.judges.rules.option_values import is_value
from ensemble_eval.judges.rules.options import Options
from ensemble_eval.judges.rules.prose import ends, refuses, sentences
from ensemble_eval.judges.rules.spans import Spans
from ensemble_eval.judges.rules.statements import (
    Statement,
    correction,
    second_thought,
    statements,
    weak_statements,
)
from ensemble_eval.judges.rules.structures import stated_grid
from ensemble_eval.judges.rules.values import Values

_ONE_LINE = 200  # characters
_BRIEF = 8  # words in a correction that can only be the new answer


def reader_for(kind: str, question: str, choices: tuple[str, ...]) -> Reader:
    """The reader for one of the types of ``reading_type``."""
    if kind in OPTIONS:
        return Options(choices, question, several=kind == "several_options")
    if kind in VALUES:
        return Values(question, symbolic=kind == "math")
    if kind in FORMS:
        return Listed() if kind == "sorted" else Verbatim()
    return Labels(question) if kind == "category" else Spans(question)


def extract_outright(text: str, kind: str, question: str, choices: tuple[str, ...]) -> Key | None:
    """The answer of cleaned text that states it formally, or is one short line.

    It is ``NO_ANSWER`` if the text settles on none, and None if we cannot tell.
    """
    if kind == "long_form":
        return next((Key(each.text) for each in statements(text) if each.text), None)
    if kind == "grid" and (grid := stated_grid(text, question)):
        return grid
    reader = reader_for(kind, question, choices)
    key = _stated(text, statements(text), reader)
    return key or (_unstated(text, reader) if _is_one_line(text) else None)


def extract_further(
    outright: Key | None, text: str, kind: str, question: str, choices: tuple[str, ...]
) -> Key | None:
    """The answer of any cleaned text, given what ``extract_outright`` found."""
    if kind == "long_form":
        return _explanation(outright, text)
    if outright or _is_one_line(text):
        return outright
    return _unstated(text, reader_for(kind, question, choices))


def _is_one_line(text: str) -> bool:
    return len(text) <= _ONE_LINE and "\n" not in text


def _unstated(text: str, reader: Reader) -> Key | None:
    if key := _stated(text, weak_statements(text), reader):
        return key
    key = reader.search(text)
    if refuses(text) and not (key and isinstance(reader, Options)):
        # It may decline and then answer after all, which takes judgement to tell.
        goes_on = key and (len(sentences(text[:2000])) > 1 or re.search(r"\bbut\b", text))
        return Key(NO_VALID_ANSWER, (key.text, *key.rivals) if key and goes_on else ())
    return _after_second_thoughts(key, text, reader)


def _stated(text: str, found: list[Statement], reader: Reader) -> Key | None:
    for statement in found:
        if key := reader.read(statement.text):
            if key.text == NO_VALID_ANSWER and isinstance(reader, Options):
                # A value that is no option's may be followed by "the closest is (C)".
                rest = text[statement.start :].partition(statement.text)[2]
                key = (is_value(statement.text) and reader.search(rest)) or key
            return _after_second_thoughts(key, text[statement.start :].lstrip(), reader)
    return None


def _explanation(stated: Key | None, text: str) -> Key:
    """A long answer has no key to speak of: it is its last statement, or else all of it."""
    # "It is impossible to tell" may be the answer, so only a refusal in the first person counts.
    declines = "I" in text and " but " not in text and re.search(r"\bI\b", text) and refuses(text)
    if declines and len(sentences(text[:2000])) < 3:
        return NO_ANSWER
    return stated or Key(ends(text, 900))


def _after_second_thoughts(key: Key | None, text: str, reader: Reader) -> Key | None:
    """The key that stands once the text has corrected itself or wavered."""
    if len(text) < 8:
        return key
    if later := correction(text):
        brief = later.text.count(" ") < _BRIEF
        new = reader.read(later.revision) if later.revision else None
        if not new and (brief or later.admitted):
            new = reader.search(later.text) if later.text else None
        if new and (brief or later.admitted or not key):
            return new
        if new and key and new.text != key.text:
            return Key(new.text, (key.text,))
        if later.admitted and key:
            return Key(NO_VALID_ANSWER, (key.text,))
    if key and (doubt := second_thought(text)):
        other = reader.read(doubt)
        if other and other.text != key.text:
            return NO_ANSWER
    return key
