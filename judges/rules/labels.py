"""Labels such as yes, false and neutral, whether they are stated or implied."""

import re

from ensemble_eval.judges.rules.key import NO_ANSWER, Key
from ensemble_eval.judges.rules.names import exclude_each_other
from ensemble_eval.judges.rules.prose import ends, first_sentence, sentences, without_markup
from ensemble_eval.judges.rules.spans import Spans
from ensemble_eval.judges.rules.words import STOP_WORDS, word_set, words

_LABEL = re.compile(
    r"\b(not |n't )?(yes|no(?! \w)|true|false|maybe|positive|negative|neutral|entailment"
    r"|contradiction|valid|invalid)\b"
)
_OPPOSITES = {"true": "false", "false": "true", "valid": "invalid", "invalid": "valid"}
_OPENING = re.compile(
    r"(?i)\W*(?:(?P<yes>yes|yeah|yep|indeed|correct|absolutely|certainly|of course|that's right|oui"
    r"|s[ií]|sim|ja|ano|да|是的?|对|はい|네)|(?P<no>no|nope|not at all|not really|never|incorrect"
    r"|(?:absolutely|certainly|of course) not|non|não|nein|nee|нет|不是?|否|いいえ|아니요))"
    r"(?:[,.!;:。*]|$| [-—–])"
)
_UNSURE = re.compile(
    r"(?i)^\W*(?:(?:it(?:'s| is| remains) |that(?:'s| is) |i(?:'m| am) )?(?:still |currently )?"
    r"(?:unsure|unclear|uncertain|unknown|inconclusive|undetermined|debatable|possibly|perhaps"
    r"|not (?:yet )?(?:sure|clear|certain|known)|(?:hard|difficult|too early) to (?:say|tell|know))"
    r"|it depends|(?:nobody|no one) knows|we (?:do not|don't) (?:yet )?know"
    r"|there(?: is|'s) (?:not enough|insufficient|no clear) \w+|the answer is (?:uncertain|unclear)"
    r"|(?:the )?(?:evidence|research|data|results?) (?:is|are) (?:mixed|inconclusive|unclear))\b"
)
_ASKS = re.compile(
    r"(?i)(?:^|[.:,\n] ?)(?:is|are|was|were|do|does|did|can|could|will|would|has|have|had|should) "
    r"([^.?\n]{3,200})\?[^?]{0,300}$"
)
_NEGATIONS = word_set(
    "not no never cannot isnt arent wasnt werent dont doesnt didnt cant wont hasnt havent couldnt "
    "unable"
)
_ADDS_NOTHING = word_set(
    "indeed definitely certainly really actually clearly fact any should currently located lying "
    "sitting standing shown visible see seen photo image picture wide fully completely "
    "following"
)
_CLAUSE_END = re.compile(r"[,;:(]| (?:because|since|as|so|but) ")
_THEREFORE = re.compile(r"^(?:(?:So|Thus|Therefore|Hence|In conclusion),?|Conclusion:) ")
_ADJECTIVE = re.compile(r"\w{3,}(?:[ai]bl|ical|ect|ent|ular|ely|urat)")
"""As ``_claim`` leaves it, without a last e."""
_NEGATED = re.compile(rf"(?:i[lmnr]|un|non)(?!flamm|valu|habit|differ)({_ADJECTIVE.pattern})")
_DETAIL = re.compile(
    r" (?:very well|well|easily|everywhere|(?:on|in|at|near|under|beside|next to) the \w+)\.?$"
)


class Labels:
    """Reads labels. Those that it does not know are read as short answers."""

    def __init__(self, question: str) -> None:
        self._spans = Spans(question)
        self._question = question[-400:].strip()

    def read(self, statement: str) -> Key | None:
        text = first_sentence(without_markup(statement[:600]))
        found = _labels(text)
        if len(found) > 1 and re.search(r"\b(?:or|and)\b|/", text[:40]):
            return NO_ANSWER
        if opening := _OPENING.match(text) or re.match(r"(?i)\W*(?P<yes>yes) (?!or )", text):
            return Key(opening.lastgroup or "")
        return Key(found[0]) if found else self._implied(text) or self._spans.read(statement)

    def search(self, text: str) -> Key | None:
        parts = sentences(without_markup(ends(text, 600)))
        if not parts:
            return None
        opening, closing = _labels(parts[0]), _labels(parts[-1])
        if _OPENING.match(parts[0]) or (opening and re.match(rf"(?i)\W*{opening[0]}\b", parts[0])):
            key = self.read(parts[0])
            if key and closing and len(parts) > 1 and closing[-1] != key.text:
                return Key(closing[-1], (key.text,), doubtful=True)
            return key
        if found := closing or opening:
            if len(found) > 1 and " or " in (parts[-1] if closing else parts[0]):
                return NO_ANSWER
            return Key(found[-1], tuple(_labels(text[-600:])), doubtful=len(found) > 1)
        implied = {key for part in {parts[0], parts[-1]} if (key := self._implied(part))}
        return implied.pop() if len(implied) == 1 else self._spans.search(text)

    def _implied(self, sentence: str) -> Key | None:
        """Yes or no, where the sentence affirms or denies the question in the question's words."""
        if _UNSURE.match(sentence):
            return Key("maybe")
        asks = _ASKS.search(self._question)
        if not asks or sentence.endswith("?") or _NEGATIONS.intersection(words(asks[1])):
            return None
        clause = _CLAUSE_END.split(_THEREFORE.sub("", sentence), maxsplit=1)[0]
        said = words(clause)
        denials = sum(word in _NEGATIONS for word in said)
        ours, theirs = _claim(said), _claim(words(asks[1]))
        if denials > 1 or not theirs or re.match(r"(?i)(?:is|are|do|does|can|did) ", sentence):
            return None
        is_bare = len(said) - denials == len(ours) == 1 and bool(_ADJECTIVE.fullmatch(ours[0]))
        if ours and (negated := _NEGATED.fullmatch(ours[-1])) and negated[1] == theirs[-1]:
            ours, denials = [*ours[:-1], negated[1]], 1 - denials
        # A pronoun may stand for the subject, and "it is" for the whole claim. "Not plausible"
        # leaves the subject out.
        is_short = said[:1] in (("it",), ("they",), ("he",), ("she",)) and len(said) > 1
        is_short |= is_bare
        if ours == theirs or (is_short and ours == theirs[len(theirs) - len(ours) :]):
            return Key("no" if denials else "yes")
        # What holds with a detail added holds without it, which is not so of a denial.
        if not denials and _claim(words(_DETAIL.sub("", clause))) == theirs:
            return Key("yes")
        differing = [(a, b) for a, b in zip(ours, theirs[-len(ours) :], strict=False) if a != b]
        fits = len(ours) == len(theirs) or (is_short and len(ours) < len(theirs))
        if fits and not denials and len(differing) == 1 and exclude_each_other(*differing[0]):
            return Key("no")
        return None


def _claim(said: tuple[str, ...]) -> list[str]:
    kept = (
        word for word in said if word not in STOP_WORDS and word not in _NEGATIONS | _ADDS_NOTHING
    )
    return [re.sub(r"(?<=\w{3})(?:ed|e|ing)$", "", word) for word in kept]


def _labels(text: str) -> list[str]:
    found = (
        _OPPOSITES.get(label, "") if negation else label
        for negation, label in _LABEL.findall(text.lower())
    )
    return list(dict.fromkeys(filter(None, found)))
