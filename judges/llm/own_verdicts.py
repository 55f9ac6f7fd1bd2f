"""Find a verdict where a user's prompt asks for it: in a JSON field, by a pattern, or in words."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ensemble_eval.judges.errors import JudgeError
from ensemble_eval.judges.llm.labels import DECORATION, LEAD_IN, YES_NO, Grades, Labels
from ensemble_eval.judges.llm.options import Options
from ensemble_eval.judges.llm.replies import PHRASE_ENDS, json_objects, without_thoughts

PASS, FAIL = "Pass", "Fail"


@dataclass(frozen=True, slots=True)
class Words(Labels):
    """The user's words, after ``PASS`` and after ``FAIL``."""

    headings = Grades.headings
    vague_headings = Grades.vague_headings

    def named(self, word: str) -> str | None:
        return next((name for name, *words in self.spellings if _folded(word) in words), None)

    def stated(self, phrase: str) -> str | None:
        found = re.match(rf"(?i){LEAD_IN}({self._any}){PHRASE_ENDS}", phrase)
        return self.named(found[1]) if found else None

    def mentioned(self, text: str) -> set[str]:
        ends = re.findall(rf"(?i)(?:[,;:.–—]|\b(?:or|but|is))\s+({self._any}){PHRASE_ENDS}", text)
        return set(filter(None, map(self.named, ends)))

    @property
    def _any(self) -> str:
        words = [word for _, *own in self.spellings for word in own]
        return "|".join(map(re.escape, sorted(words, key=len, reverse=True)))


class Finder:
    """What a judge's options say of its replies."""

    def __init__(self, options: Options):
        self.field = options.verdict_field
        passes, fails = (
            tuple(sorted(set(map(_folded, words or ()))))
            for words in (options.pass_words, options.fail_words)
        )
        self.identity = (self.field, options.verdict_pattern, passes, fails)
        if any(self.identity) and not options.prompt:
            raise JudgeError(
                "verdict_field, verdict_pattern, pass_words and fail_words describe the replies "
                "to a prompt of your own. Set prompt too, or leave them out."
            )
        if self.field and options.verdict_pattern:
            raise JudgeError("Set verdict_field or verdict_pattern, and not both.")
        if bool(passes) != bool(fails) or {"", *passes} & {*fails} or "" in passes:
            raise JudgeError("Set both pass_words and fail_words, with no word empty or in both.")
        try:
            self._pattern = re.compile(options.verdict_pattern) if options.verdict_pattern else None
        except re.error as error:
            raise JudgeError(f"verdict_pattern is no regular expression: {error}.") from None
        self.words = Words(((PASS, *passes), (FAIL, *fails))) if passes else None
        meanings = [{YES_NO.named(word) for word in words} for words in (passes, fails)]
        self.yes_or_no: dict[str, str] = {}
        """What Yes and No stand for, where those are the user's words."""
        for passing, failing in (("Yes", "No"), ("No", "Yes")):
            if meanings == [{passing}, {failing}]:
                self.yes_or_no = {passing: PASS, failing: FAIL}

    @property
    def reads_whole_reply(self) -> bool:
        """Other words than Yes and No may take several tokens, so one token says nothing."""
        return bool(self.field or self._pattern or (self.words and not self.yes_or_no))

    def read(self, text: str, labels: Labels, cut_off: bool = False) -> str | None:
        """The reply's verdict. One that gives two, or that might have gone on, has none."""
        if cut_off:
            return None
        if not (self.field or self._pattern):
            return labels.named(without_thoughts(text)) or labels.read(text)
        found = {self._label(value, labels) for value in self._values(without_thoughts(text))}
        return found.pop() if len(found) == 1 else None

    def _label(self, value: str, labels: Labels) -> str | None:
        label = labels.named(value)
        return label if label or self.words else labels.read(f"{labels.cue} {value}")

    def _values(self, text: str) -> Iterator[str]:
        for match in self._pattern.finditer(text) if self._pattern else ():
            yield next((group for group in match.groups() if group is not None), match[0])
        for _, _, record in json_objects(text) if self.field else ():
            for value in _under(record, self.field.casefold()):
                yield str(value) if isinstance(value, str | int | float) else ""


def _under(record: Any, path: str) -> Iterator[Any]:
    """The values of a field, which may be nested, as in ``result.verdict``."""
    for key, value in record.items() if isinstance(record, dict) else ():
        if (name := key.casefold()) == path:
            yield value
        elif path.startswith(f"{name}."):
            yield from _under(value, path.removeprefix(f"{name}."))


def _folded(word: object) -> str:
    text = " ".join(str(word).split()).lstrip(DECORATION.replace(".", "")).rstrip(DECORATION)
    with suppress(ValueError):
        return f"{float(text):.9g}"
    return text.casefold()
