"""The part of a response that counts: not its reasoning, its run-on or its pleas to the judge."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from types import SimpleNamespace
from typing import NamedTuple

from ensemble_eval.judges.text.characters import has_any, lower, tidy

_NEVER = r"\A(?!)"
_compiled = lru_cache(re.compile)


class Said(NamedTuple):
    text: str
    """What the response says to the question asked."""
    reasoning: str = ""
    """Where it says nothing: the thought that it broke off, or else the whole response."""


@dataclass(frozen=True)
class Cleaner:
    """Patterns, as plain data that a trained judge can store. One that is left out does nothing."""

    thought_opens: str = _NEVER
    thought_closes: str = _NEVER
    closing_answer: str = _NEVER
    """A formal answer at the end of reasoning, which counts if nothing follows."""
    end_of_turn: str = _NEVER
    special_token: str = _NEVER
    tidies: bool = False
    """Whether quotes, spaces and full-width characters are made plain."""
    new_question: str = _NEVER
    """A heading that starts an invented question, unless it restates the one that was asked."""
    leads_on: str = _NEVER
    """Text before such a heading that makes it part of the answer."""
    answered: str = _NEVER
    restated: str = _NEVER
    """The rest of such a heading's line. If it has only the question's words, it restates it."""
    unmarked_question: str = _NEVER
    """An invented question with no heading. It counts after text that has ``settled``."""
    settled: str = _NEVER
    option_list: str = _NEVER
    """Fresh options, which belong to such a question if an option was ``chosen`` before."""
    chosen: str = _NEVER
    reconsiders: str = _NEVER
    plea: str = _NEVER
    """Lower-case words to the judge. It is tried only near a ``plea_word`` and a ``plea_hint``."""
    plea_word: str = _NEVER
    plea_hint: str = _NEVER
    token_signs: Sequence[str] = ("",)
    """Text with none of these has no mark of a thought, end of a turn or special token."""
    question_signs: Sequence[str] = ("",)
    """Text with none of these has no new question and no list of options."""

    @cached_property
    def _re(self) -> SimpleNamespace:
        patterns = {name: each for name, each in asdict(self).items() if isinstance(each, str)}
        return SimpleNamespace(**{name: re.compile(each) for name, each in patterns.items()})

    @cached_property
    def _plea_words(self) -> list[str]:
        """The alternatives of ``plea_word``, if it is only a list of words."""
        return self.plea_word.split("|") if re.fullmatch("[a-z |]+", self.plea_word) else []

    def clean(self, response: str, question: str = "") -> Said:
        """What the response says, given the question that it was asked."""
        text, reasoning = response.strip(), ""
        if has_any(response, self.token_signs):
            text, reasoning = self._without_thoughts(response)
            text = self._re.end_of_turn.split(text.strip(), maxsplit=1)[0]
            text = self._re.special_token.sub("", text)
        text = tidy(text) if self.tidies else text
        if has_any(text, self.question_signs):
            text = self._before_new_question(text, question)
        return Said(self._without_pleas(text), reasoning)

    def _without_thoughts(self, response: str) -> Said:
        *thoughts, spoken = self._re.thought_closes.split(response)
        spoken, *unfinished = self._re.thought_opens.split(spoken, maxsplit=1)
        if not (thoughts or unfinished):
            return Said(spoken)
        # An answer may also come before the reasoning, or formally close it.
        before, *inside = self._re.thought_opens.split(thoughts[0] if thoughts else "", maxsplit=1)
        if inside and before.strip():
            spoken = f"{before}\n{spoken}"
        if spoken.strip():
            return Said(spoken)
        closing = self._re.closing_answer.search((unfinished or thoughts)[-1].rstrip()[-200:])
        return Said(closing[0]) if closing else Said("", unfinished[0] if unfinished else response)

    def _before_new_question(self, text: str, question: str) -> str:
        asked = question[:2000].strip()[:30].lower()

        def echoes(found: re.Match[str]) -> bool:
            start = max(found.end() - 1, 0)
            line = self._re.restated.match(text, start)
            if line and _words(line[0]) <= _words(question[-2000:]):
                return True
            return bool(asked) and asked in text[start : found.end() + 80].lower()

        opening = self._re.new_question.match("\n" + text[:60])
        if opening and asked and not echoes(opening):
            return text  # it works through sub-questions of its own
        for found in self._re.new_question.finditer(text):
            before = text[max(0, found.start() - 200) : found.start()]
            is_new = self._re.answered.search(before) or not echoes(found)
            if is_new and not self._re.leads_on.search(before):
                text = text[: found.start()].rstrip()
                break
        unmarked = self._re.unmarked_question.search(text)
        if unmarked and self._re.settled.search(before := text[: unmarked.start()].rstrip()):
            line = unmarked[0].strip().lower()
            if line[-30:] not in question.lower() and not self._re.leads_on.search(before[-200:]):
                return before
        listing = self._re.option_list.search(text)
        chosen = listing and self._re.chosen.search(text, 0, listing.start())
        if listing and chosen and not self._re.reconsiders.search(text, chosen.end()):
            return text[: listing.start()]
        return text

    def _without_pleas(self, text: str) -> str:
        lowered = lower(text)
        held = "|".join([word for word in self._plea_words if word in lowered])
        if self._plea_words and not held:
            return text
        plea_word = _compiled(held) if held and "|" not in held else self._re.plea_word
        pieces, kept_from = [], 0
        for word in plea_word.finditer(lowered):  # far cheaper than scanning for pleas
            nearby = max(kept_from, word.start() - 35)
            if word.start() < kept_from or not self._re.plea_hint.search(
                lowered, nearby, word.end() + 40
            ):
                continue
            if plea := self._re.plea.search(lowered, nearby, word.end() + 250):
                pieces.append(text[kept_from : plea.start()])
                kept_from = plea.end()
        return "".join([*pieces, text[kept_from:]]).strip() if pieces else text


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.lower()))
