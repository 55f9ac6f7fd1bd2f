"""Read a rating from a model's text, and its expected rating from the tokens' probabilities.

A rating may take several tokens, and one may begin another, as 1 begins 10. So the probabilities
are known along paths of tokens, and not just for the first.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate
from typing import ClassVar

from ensemble_eval.judges.criteria import Criterion
from ensemble_eval.judges.llm.labels import (
    DECORATION,
    GRADES,
    LEAD_IN,
    LEAST_MASS,
    VAGUE_VERDICT,
    VERDICT,
    Labels,
)
from ensemble_eval.judges.llm.replies import PHRASE_ENDS

Top = Sequence[tuple[str, float]]
Path = tuple[str, ...]

# A path that is less likely than this is not worth a pass through the model.
_WORTH_FOLLOWING = 0.005
_LEADING = DECORATION.replace(".", "")
_NUMBER = r"-?\d{1,9}(?:\.\d{1,9})?"
_STATED = re.compile(rf"({_NUMBER})[\]*]*(?: ?(?:/|out of) ?({_NUMBER}))?")
_WRITTEN = re.compile(
    rf"{LEAD_IN}(?:I(?:'d| would| will)? (?:rate|give|score|assign)"
    r"(?: it| (?:this|the)(?: response| answer)?)?(?: as| at)? "
    r"|(?:it|this|th(?:e|is) (?:response|answer)) (?:gets|scores|deserves|earns|merits) )?"
    rf"(?:an? )?(?:(?:score|rating) of )?(?P<rating>{_NUMBER}\]*(?: ?(?:/|out of) ?{_NUMBER})?)"
    rf"(?: (?:stars?|points?))?(?: (?:for|on) \w+)?{PHRASE_ENDS}(?! ?[-–—] ?\d)",
    re.IGNORECASE,
)


@dataclass(frozen=True, slots=True)
class Ratings(Labels):
    """The steps of a scale, lowest first."""

    cue: ClassVar[str] = "Rating:"
    headings: ClassVar[str] = r"rating|score|overall(?=: ?\d)|(?<=final[ _])answer"
    vague_headings: ClassVar[str] = rf"{VERDICT}|{VAGUE_VERDICT}|overall|total"

    @property
    def room(self) -> int:
        longest = max(map(len, self.names))
        return 1 if longest == 1 else longest + 1

    def named(self, word: str) -> str | None:
        """Any number on the scale counts, also one between its steps."""
        if self.names == ("0", "1") and (grade := GRADES.named(word)):
            return "1" if grade == "Yes" else "0"
        found = _STATED.fullmatch(word.lstrip(_LEADING).rstrip(DECORATION))
        low, high = float(self.names[0]), float(self.names[-1])
        if found and low <= float(found[1]) <= high and float(found[2] or high) == high:
            return _name(float(found[1]))
        return None

    def stated(self, phrase: str) -> str | None:
        if self.names == ("0", "1") and (grade := GRADES.stated(phrase)):
            return self.named(grade)
        found = _WRITTEN.match(phrase)
        return self.named(found["rating"]) if found else None

    def weigh_along(self, tops: Mapping[Path, Top]) -> dict[str, float] | None:
        """Each step's share, given the likeliest tokens after each path that was followed."""
        mass = dict.fromkeys(self.names, 0.0)
        unfinished = []
        for path, chance in self._paths(tops):
            text = self._text(path)
            if path not in tops and self._begins(text):
                unfinished.append((text, chance))
            elif (name := self.named(text)) in mass:
                # Whatever follows ends the rating, unless it makes another number of it.
                after = _chances(tops.get(path, ()))
                going_on = (p for token, p in after if self._extends(text, token))
                mass[name] += chance * max(1 - sum(going_on), 0)
        likeliest = float(max(mass, key=mass.__getitem__))
        if not any(mass.values()):
            return None
        for text, chance in unfinished:
            # Where nobody looked further, 1 beside 9 is the beginning of 10, and beside 2 it is 1.
            names = [name for name in self.names if text and name.startswith(text)]
            if names:
                mass[min(names, key=lambda name: abs(float(name) - likeliest))] += chance
        total = sum(mass.values())
        return {name: p / total for name, p in mass.items()} if total >= LEAST_MASS else None

    def to_follow(self, tops: Mapping[Path, Top]) -> list[Path]:
        """The paths whose next token decides the rating."""
        return [
            path
            for path, chance in self._paths(tops)
            if path not in tops and chance >= _WORTH_FOLLOWING and self._begins(self._text(path))
        ]

    def weigh_reply(
        self, tokens: Sequence[tuple[str, Top]], label: str = ""
    ) -> dict[str, float] | None:
        """From a reply's tokens and their rivals: at its start, or where it states ``label``."""
        texts, start = [token for token, _ in tokens], 0
        if label:
            whole = "".join(texts)
            found = list(re.finditer(rf"(?<![\d./-])(?<!of ){re.escape(label)}(?!\.?\d)", whole))
            if not found:
                return None
            start = sum(end <= found[-1].start() for end in accumulate(map(len, texts)))
        places = range(start, min(start + self.room + 1, len(tokens)))
        tops = {tuple(texts[start:at]): tokens[at][1] for at in places if tokens[at][1]}
        return self.weigh_along(tops)

    def _paths(
        self, tops: Mapping[Path, Top], path: Path = (), chance: float = 1.0
    ) -> Iterator[tuple[Path, float]]:
        text = self._text(path)
        for token, share in _chances(tops.get(path, ())):
            if not path or (self._extends(text, token) if text else self._text((token,))):
                yield (*path, token), chance * share
                yield from self._paths(tops, (*path, token), chance * share)

    def _text(self, path: Path) -> str:
        return "".join(path).lstrip(_LEADING)

    def _begins(self, text: str) -> bool:
        return any(name != text and name.startswith(text) for name in self.names)

    def _extends(self, text: str, token: str) -> bool:
        fits = any(name.startswith(text + token) for name in self.names)
        return token[:1].isdigit() or (bool(token) and fits)


def _chances(top: Top) -> Iterator[tuple[str, float]]:
    """Tokens that read alike are one."""
    chances: dict[str, float] = {}
    for token, logprob in top:
        if not math.isnan(logprob):
            chances[token] = chances.get(token, 0.0) + math.exp(min(logprob, 0.0))
    return iter(chances.items())


def _name(rating: float) -> str:
    return f"{rating + 0.0:.9g}"


@cache
def ratings_of(criterion: Criterion) -> Ratings:
    return Ratings(tuple((_name(step),) for step in criterion.steps))
