"""Read a verdict from a model's next-token probabilities, or from its text."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import ClassVar

from ensemble_eval.judges.llm.replies import PHRASE_ENDS, json_field, verdict_in, without_thoughts

TOP_TOKENS = 20
"""How many next tokens are looked at. It is the most that servers give."""

# With less than this on the labels the model is about to say something else, and the
# ratio between them is noise.
LEAST_MASS = 0.05

DECORATION = " \t\r\n*_`\"'.,:;!()[]▁Ġ"

VERDICT = r"verdict|judge?ment|decision|grade"
VAGUE_VERDICT = r"answer|result|label|outcome|conclusion|assessment|evaluation|output"
LEAD_IN = (
    r"(?:(?:so|thus|therefore|hence|overall|in (?:conclusion|short|summary)|(?:based on|given|since"
    r"|because|after|on a scale) [^,\n]{1,150},"
    r"|I(?:'d| would)? (?:think|say|conclude|believe|find))"
    r"[,:]? (?:that )?){0,2}"
)
"""Words that may come before a conclusion."""

_RESPONSE = (
    r"(?:it|this|that|(?:(?:the|this|my|final|given|provided|submitted|generated|predicted"
    r"|(?:model|student|candidate|assistant|response)(?:['’]s)?) ){0,4}"
    r"(?:response|answer|output|prediction|solution|submission))"
)
_IS = r"(?:['’]s| (?:is|was|seems|looks|appears)(?: to be)?| (?:should|would|must) be)"
_PASSES = (
    r"correct(?!: (?!the |it |this ))(?: answer(?!:))?|right|true|pass(?:ed|es)?|accurate"
    r"|equivalent|acceptable|valid|(?:a )?match(?:es)?|yes"
)
_FAILS = (
    r"incorrect(?: answer(?!:))?|wrong(?: answer(?!:))?|false|fail(?:ed|s)?|inaccurate"
    r"|unacceptable|invalid|mismatch|not[ _]attempted|no(?:pe| match)?"
)
_GRADE = (
    r"(?P<negated>(?:n['’]t|\bnot)[ _](?:quite |entirely |fully |an? |the )?)?"
    rf"(?<![^\W_])(?:(?P<passes>{_PASSES})|{_FAILS})"
    r"(?: (?:to |with )?the (?:reference|expected|gold|correct)(?: answer)?)?"
    rf"(?:{PHRASE_ENDS}|(?:(?<=yes)|(?<=no))(?= (?:it|the|this|that)\b)"
    r"|(?= and (?:complete|accurate|matches|consistent|clear|concise)\b))"
)
_STATED_GRADE = re.compile(
    rf"{LEAD_IN}(?:(?:is|does) [^?\n]{{0,99}}\b(?:correct|right|match|say|give)\b.{{0,150}}\?\s+"
    rf"|{_RESPONSE}(?:{_IS}| does| did)?:? ?[\"']?|(?:does|did|looks|seems) ?|correct\? "
    r"|I(?:'d| would)? (?:mark|grade|judge|consider) (?:it|this|the \w+) (?:as )?)?"
    rf"(?:(?:therefore|thus|indeed|also|factually|clearly|fully|entirely|completely) )?{_GRADE}",
    re.IGNORECASE,
)
# "No, Oslo is correct" speaks of the reference, but "no, it is correct" of the response.
_MENTIONED_GRADE = re.compile(
    rf"(?:(?:[,;:.–—]|\b(?:or|but|rather|actually|so|say))\s+|\b{_RESPONSE}{_IS} ?"
    rf"(?:actually |still |in fact )?){_GRADE}",
    re.IGNORECASE,
)
_STATED_ANSWER = re.compile(
    rf"{LEAD_IN}(?:(?:the|my) answer is )?[\"']?(?P<word>yes|no|true|false){PHRASE_ENDS}",
    re.IGNORECASE,
)

_CANDIDATE = r"(?:(?:response|assistant|answer|model|output|option|candidate)[ _]?)"
# A lower-case "a" is an article, unless it follows a word such as "response".
_SIDE = (
    rf"(?:{_CANDIDATE}\(?(?P<named>[AB])\b\)?|(?P<letter>(?-i:[AB]))\b"
    r"|(?:the )?(?P<place>first|second) (?:response|answer|one))"
)
_BETTER = r"(?:(?:the|slightly|clearly|much|far) ){0,2}(?:better|best|superior|preferred|winner)"
_STATED_PREFERENCE = re.compile(
    rf"{LEAD_IN}(?:(?:I(?:'d| would)? (?:prefer|choose|pick)"
    rf"|(?:{_BETTER}(?: \w+)?|(?:the|my) answer) is) )?{_SIDE}"
    rf"(?: (?:is {_BETTER}|wins)(?: (?:response|answer|one))?)?"
    rf"(?: (?:than|over|to) {_CANDIDATE}?\(?[AB]\b\)?)?{PHRASE_ENDS}"
    rf"|{LEAD_IN}(?:(?:(?:it|this){_IS} )?(?:a )?(?:tie|draw|(?-i:T))|neither is better"
    rf"|(?:(?:both|they|the two)(?: \w+)? are )?(?:tied|equal|equally good)){PHRASE_ENDS}",
    re.IGNORECASE,
)
_CLAUSE = re.compile(r"(?:[,;:.]|\b(?:or|but|rather|actually|so))\s+")


@dataclass(frozen=True, slots=True)
class Labels(ABC):
    """The verdicts on offer, each with its spellings. The first spelling names it."""

    spellings: tuple[tuple[str, ...], ...]
    cue: ClassVar[str] = "Verdict:"
    """What a model is made to write before its verdict."""
    headings: ClassVar[str]
    vague_headings: ClassVar[str]
    idioms: ClassVar[Mapping[str, str]] = {}

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(words[0] for words in self.spellings)

    def named(self, word: str) -> str | None:
        """The label that ``word`` spells, if any."""
        word = word.strip(DECORATION)
        # A lower-case "a" is an article, so single letters keep their case.
        word = word.capitalize() if len(word) > 1 else word
        return next((words[0] for words in self.spellings if word in words), None)

    def weigh(self, top: Iterable[tuple[str, float]]) -> dict[str, float] | None:
        """Each label's share of the (token, log-prob) pairs, or None if they hold too little."""
        mass = dict.fromkeys(self.names, 0.0)
        for token, logprob in top:
            if (label := self.named(token)) and not math.isnan(logprob):
                mass[label] += math.exp(min(logprob, 0.0))
        total = sum(mass.values())
        return {label: p / total for label, p in mass.items()} if total >= LEAST_MASS else None

    def read(self, text: str, cut_off: bool = False) -> str | None:
        """The verdict that a reply states. One that was cut off might have gone on to another."""
        # Under a schema, some models fill the rest of their room with spaces.
        if cut_off and json_field(without_thoughts(text), "verdict") is None:
            return None
        return verdict_in(text, self)

    @abstractmethod
    def stated(self, phrase: str) -> str | None:
        """The label that a phrase begins with."""

    def mentioned(self, text: str) -> set[str]:
        """The labels that any of its clauses end on."""
        return set()


class Grades(Labels):
    headings = rf"{VERDICT}|(?<=final[ _])answer"
    vague_headings = (
        rf"{VAGUE_VERDICT}|status|rating|score|correctness"
        r"|(?:is[ _]?)?(?:correct|pass(?:ed)?|match(?:es)?|equivalent)"
    )
    idioms: ClassVar[Mapping[str, str]] = {
        # Inspect's graders
        r"GRADE: C\b": "GRADE: Yes",
        r"GRADE: I\b": "GRADE: No",
        # A score of 1 may be the foot of a scale, but a verdict of 1 is a pass.
        r"(?im)\b(verdict:) *1\.?$": r"\1 Yes",
        r"(?im)\b(verdict:) *0\.?$": r"\1 No",
    }

    def stated(self, phrase: str) -> str | None:
        found = _STATED_GRADE.match(phrase)
        return _grade(found) if found else None

    def mentioned(self, text: str) -> set[str]:
        return set(map(_grade, _MENTIONED_GRADE.finditer(text)))


def _grade(found: re.Match[str]) -> str:
    return "Yes" if bool(found["passes"]) != bool(found["negated"]) else "No"


class Answers(Labels):
    """Yes or no to a question. "Pass" and "correct" answer none, since a yes may be a failure."""

    headings = Grades.headings
    vague_headings = VAGUE_VERDICT

    def stated(self, phrase: str) -> str | None:
        found = _STATED_ANSWER.match(phrase)
        return self.named(found["word"]) if found else None

    def mentioned(self, text: str) -> set[str]:
        return {label for clause in _CLAUSE.split(text) if (label := self.stated(clause))}


class Preferences(Labels):
    headings = rf"{VERDICT}|winner|preference|choice|(?<=final[ _])answer"
    vague_headings = rf"{VAGUE_VERDICT}|(?:better|best|preferred)(?:[ _](?:response|answer))?"
    # MT-Bench's and Arena-Hard's
    idioms: ClassVar[Mapping[str, str]] = {
        r"\[\[(?:C|A=B)\]\]": "[[Tie]]",
        r"\[\[([AB])>>?[AB]\]\]": r"[[\1]]",
    }

    def stated(self, phrase: str) -> str | None:
        found = _STATED_PREFERENCE.match(phrase)
        # "Response A: ..." heads a review of that response.
        if not found or phrase[found.end() :].startswith(":"):
            return None
        if found["place"]:
            return "A" if found["place"].lower() == "first" else "B"
        return (found["named"] or found["letter"] or "Tie").capitalize()

    def mentioned(self, text: str) -> set[str]:
        return {label for clause in _CLAUSE.split(text) if (label := self.stated(clause))}


GRADES: Labels = Grades((("Yes", "True", "Correct"), ("No", "False", "Incorrect")))
YES_NO: Labels = Answers((("Yes", "True"), ("No", "False")))
PREFERENCES: Labels = Preferences((("A",), ("B",), ("Tie", "T")))
