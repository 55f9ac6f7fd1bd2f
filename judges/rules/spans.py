"""Which words of a response are its short answer."""

import re

from ensemble_eval.judges.rules.foreign import UNSPACED
from ensemble_eval.judges.rules.key import NO_ANSWER, Key
from ensemble_eval.judges.rules.latex import plain_maths
from ensemble_eval.judges.rules.prose import ends, first_sentence, sentences, without_markup
from ensemble_eval.judges.rules.words import STOP_WORDS, token_words, word_set, words
from ensemble_eval.judges.text.numbers import NUMBER_WORDS

_REJECTED = re.compile(
    r"(?:\b(?:not|never|rather than|instead of|unlike|no longer)|\b(?:is|was|are|were|does"
    r"|did)n't)\b (?!only\b|[A-Z]\w+ [a-z])"
    r"[^,;:.]*?(?=[,;:.]| but\b| [-—–] |$)"
    r"|\b(?:[Mm]any|[Ss]ome|[Pp]eople|[Yy]ou might|[Oo]ne might|[Oo]ften|I first)(?: people)?"
    r"(?: \w+ly)? "
    r"(?:think|thought|believe|assume|say|guess)\b[^;.]*?(?=\bbut\b|[;.]|$)"
)
_CLAUSE_BREAK = re.compile(r"(?<=[,;.])(?= )|(?= but )")
_DENIES = re.compile(
    r"\b(?:is|was|are|were|does|did|do|has|had|can|could)(?: ?not|n't| wrong| incorrect)\b(?! only)"
)
_NEGATION = re.compile(
    r"\b(?=[nriutbasgw])(?:not|never|rather than|instead of|unlike|no longer|think|thought|believe"
    r"|assume|say|guess|wrong|incorrect)\b|n't\b"
)
_WAVERING = re.compile(
    r"\b(?:[Ee]ither|(?:could|might|may) be|[Mm]aybe|[Pp]erhaps|[Pp]ossibly)\b.{1,60} or "
    r"| or (?:maybe|perhaps|possibly)\b"
)
_REASON = re.compile(r",? (?:because|since|as it) |, (?:which|who|an?) ")
_PLACEHOLDER = re.compile(r"[\W_]*+|<[\w ]*+>|as follows\W*+")
_FILLERS = STOP_WORDS | word_set(
    "called named known name answer think believe sure so yes but however actually"
)
_RESTATES = re.compile(r" (?:is|are|was|were) ")
_CONCLUDES = re.compile(r"(?:So|Therefore|Thus|Hence|In conclusion)\b")
_BARE_WORDS = 4


class Spans:
    """Reads short answers: stated bare, after a cue, or in a restatement of the question."""

    def __init__(self, question: str) -> None:
        self._question = question[-600:]

    def read(self, statement: str) -> Key | None:
        text = first_sentence(without_markup(statement[:600]))
        if "\\" in text:
            text = plain_maths(text)
        if _PLACEHOLDER.fullmatch(text):
            return None
        if _wavers(text):
            return Key(NO_ANSWER.text)
        claim = self._claim(text).strip(" .,;:") or text.rstrip(".")  # "not guilty" is an answer
        span = self._new_part(claim) if _RESTATES.search(claim) else ""
        span = _REASON.split(span or claim, maxsplit=1)[0]
        return Key(span, (claim.replace(span, ""),) if span != claim else ()) if span else None

    def search(self, text: str) -> Key | None:
        if not text.isascii() and UNSPACED.search(text[:200]):
            return Key(text[:600])
        if "\\" in text and len(text) < 200:
            text = plain_maths(text)
        is_bare = text.count(" ") < _BARE_WORDS and "\n" not in text
        if is_bare and not _NEGATION.search(text):
            return NO_ANSWER if _wavers(text) else Key(without_markup(text).rstrip(". "))
        text = ends(without_markup(text), 1000)
        parts = sentences(text)
        for sentence in self._likeliest_first(parts):
            if _wavers(sentence):
                return Key(NO_ANSWER.text, () if len(text) < 100 else (text,))
            claim = self._claim(sentence)
            span = "" if claim.endswith((":", "?")) else self._new_part(claim)
            if span := _REASON.split(span, maxsplit=1)[0]:
                rest = self._claim(text) if len(parts) > 1 else claim
                return Key(span, (rest.replace(span, ""),))
        return Key(text.rstrip(".")) if len(text) < 60 and text == self._claim(text) else None

    def _likeliest_first(self, parts: list[str]) -> list[str]:
        """The opening sentences, or the last if it concludes or better restates the question."""
        if len(parts) < 2:
            return parts
        topic = set(words(self._question)) - STOP_WORDS
        first, last = (len(topic.intersection(words(parts[index]))) for index in (0, -1))
        opens_with_reasoning = last > first and parts[0].count(" ") >= _BARE_WORDS
        concludes = opens_with_reasoning or _CONCLUDES.match(parts[-1])
        return [parts[-1], *parts[:3]] if concludes else parts[:4]

    def _claim(self, text: str) -> str:
        """The text without what it mentions only to reject."""
        negation = _NEGATION.search(text)
        if not negation or negation[0] in self._question:  # there it is part of the topic
            return text
        kept = "".join(clause for clause in _CLAUSE_BREAK.split(text) if not _DENIES.search(clause))
        return _REJECTED.sub("", kept).strip()

    def _new_part(self, sentence: str) -> str:
        """The sentence less the words at either end that only restate the question."""
        tokens = sentence.split()
        offers_options = " or " in self._question
        asked = NUMBER_WORDS.intersection(self._question.split())
        known = _FILLERS if offers_options else _FILLERS.union(words(self._question), asked)
        plain = map(token_words, sentence.casefold().split())
        new = [index for index, each in enumerate(plain) if not known.issuperset(each)]
        if not new:
            return ""
        first, last = new[0], new[-1] + 1
        # A name keeps its capitalised words, even those that the question has.
        while first > 1 and tokens[first - 1].istitle() and tokens[first - 1].isalpha():
            first -= 1
        while last < len(tokens) and tokens[last].istitle() and tokens[last - 1].isalpha():
            last += 1
        return " ".join(tokens[first:last]).strip(" .,;:").replace('"', "")


def _wavers(text: str) -> bool:
    return " or " in text and bool(_WAVERING.search(text))
