"""A response as the sentences that claim something about the world."""

import re
from typing import NamedTuple

from ensemble_eval.judges.encoder.features import passages
from ensemble_eval.judges.encoder.features.reading import Reading
from ensemble_eval.judges.grounded.passages import sentences

LONGEST_CLAIM = 64
"""In tokens. A longer sentence is checked in parts."""
_FRAGMENT = 3
_LIST_MARK = re.compile(r"^\s*(?:[-*•+>]+|\(?\d{1,2}[.)]|\(?[a-z]\))\s+")
_CITATION = re.compile(
    r"\s?(?:\[\^?\d{1,3}(?:[,–-] ?\d{1,3})*\^?\]|【[^】]{1,40}】"
    r"|[(\[](?:see |from |as \w+ in )?(?:passage|source|doc|document|context|reference)s?"
    r"[ :#]*\d[\d,& and]*[)\]])",
    re.IGNORECASE,
)
_SOURCE = (
    r"(?:the |these |this |those |your )?(?:(?:provided|given|retrieved|available|above) )?"
    r"(?:passage|context|text|document|source|article|information|data|excerpt|search result"
    r"|transcript|table)s?(?: \d+(?:(?:,| and|, and) \d+)*)?"
    r"(?: (?:provided|given|above|here|available|i have|you (?:provided|shared|gave)))?"
)
_ATTRIBUTION = re.compile(
    rf"^(?:based (?:solely |only )?on|according to|as (?:\w+ )?in|from|per) {_SOURCE}[,:] ",
    re.IGNORECASE,
)
_CLAUSE_BREAK = re.compile(
    r"(,? but |[,;]? however,? |; |: | - |, (?:al)?though |, and (?=(?:\S+ ){4}))", re.IGNORECASE
)
# A courtesy is the whole clause, so that no claim can shelter behind one.
_COURTESY = re.compile(
    r"(?:(?:hi|hello|hey|greetings|good (?:morning|afternoon|evening|luck))(?: there| \w+(?=!))?"
    r"|sure(?: thing)?|certainly|absolutely|of course|ok(?:ay)?|(?:good)?bye|no problem"
    r"|unfortunately"
    r"|thanks?(?: you)?(?: so much| very much)?(?: for [a-z' ]{1,40})?|you(?:'re| are) welcome"
    r"|(?:that's a |what a )?(?:great|good) question|have a (?:great|good|nice|wonderful) \w+"
    r"|(?:i'm |i am )?(?:so |very )?sorry(?: about that| to hear that| for the \w+)?|i'm afraid"
    r"|i apologi[sz]e(?: for [a-z ]{1,30})?|my apologies|(?:i )?hope (?:this|that|it) helps"
    r"|(?:i'm |i am |i'd be |i would be )?(?:happy|glad|here) to (?:help|assist)(?: you)?"
    r"(?: with that)?|unknown|unanswerable|no answer|no comment|no idea|n/a|[\W_])+"
)
_OFFER = re.compile(
    r"(?:please )?(?:let me know|feel free to (?:ask|reach|let)|do(?: not|n't) hesitate to)"
    r"|if you (?:have|need|want|would like|'d like) (?:any|more|further|additional|other)[^,]*,"
    r" (?:please |just )?(?:let me|feel free|do(?: not|n't) hesitate|ask|i(?:'m| am| can|'d))"
    r"|(?:could|can|would) you (?:please )?(?:provide|clarify|tell|share|give)"
    r"|please (?:provide|clarify|rephrase)"
)
_DECLINES = re.compile(
    r"(?:(?:unfortunately|sorry|i'm sorry|i'm afraid|however|therefore|so|as an ai[^,]*),? )*"
    r"(?:i(?: am|'m| was) (?:not (?:sure|certain|able|aware)|unable|unsure)"
    r"|i (?:really )?(?:do not|don't|did not|didn't|cannot|can't|can not|couldn't|could not|won't"
    r"|will not|wasn't able to) (?:know|have|answer|say|tell|determine|provide|find|help|assist"
    r"|see|give|confirm|comply|share|verify)|i have no (?:idea|way|information)"
    r"|(?:it is |it's )?(?:impossible|not possible|unable) to (?:determine|say|tell|answer)"
    r"|there(?: is|'s) (?:no|not enough|insufficient) (?:\w+ )?(?:information|mention)"
    r"|(?:not enough|insufficient|no) (?:\w+ )?information"
    r"|(?:th(?:is|at|e)(?: question| answer)?|it) (?:cannot|can't) be (?:determined|answered|found)"
    rf"|{_SOURCE} do(?:es)?(?: not|n't) (?:\w+ly )?(?:say|mention|provide|contain|include|specify"
    r"|state|give|cover|address|explain|discuss|answer|offer|list|name|indicate|describe|have)"
    rf"|none of {_SOURCE} \w+"
    rf"|[^,]{{1,80}} (?:is|are)(?: not|n't) (?:\w+ly )?(?:mentioned|stated|specified|given|provided"
    rf"|covered|included|available) in {_SOURCE}\W*$)"
)
_LEAD_IN = re.compile(r"(?:\w+[,!] )?(?:here(?: is|'s| are)|below (?:is|are))\b.*:|[^\d]{0,30}:")
_ASKS = re.compile(r"\?|^(?:wh|how\b)", re.IGNORECASE)
_HEADING = re.compile(r"#{1,6} [^\d]{1,60}|\*\*[^*\d.]{1,60}\*\*:?|[\W_]*")


class Claim(NamedTuple):
    sentence: str
    """As the response has it."""
    text: str
    """What is checked: plain, and without citations or courtesies."""


def claims(response: str, question: str, reading: Reading) -> list[Claim]:
    """Each claim once, in order. Reasoning, greetings, refusals and questions claim nothing."""
    lines = [line.strip() for line in reading.cleaner.clean(response, question).text.splitlines()]
    lines = [line for line in lines if line]
    found: dict[str, Claim] = {}
    for place, line in enumerate(lines, start=1):
        heads_more = place < len(lines)
        if heads_more and _HEADING.fullmatch(line):
            continue
        for sentence in sentences(_LIST_MARK.sub("", line)):
            for part in passages.windows(_CITATION.sub("", sentence), LONGEST_CLAIM):
                if text := _claimed(reading.plain(part)):
                    found.setdefault(text, Claim(sentence, text))
    if len(found) == 1 and _ASKS.search(question):
        return [_with_question(claim, reading.plain(question), reading) for claim in found.values()]
    return list(found.values())


def _claimed(sentence: str) -> str:
    lowered = sentence.lower()
    asks = lowered.endswith("?") and not lowered.startswith("did you know")
    if asks or _LEAD_IN.fullmatch(lowered):
        return ""
    pieces = _CLAUSE_BREAK.split(_ATTRIBUTION.sub("", sentence))
    joints, clauses = ["", *pieces[1::2]], pieces[::2]
    kept = [pair for pair in zip(joints, clauses, strict=True) if _says_something(pair[1].lower())]
    return (
        "".join(joint + clause for joint, clause in kept).removeprefix(kept[0][0]) if kept else ""
    )


def _says_something(clause: str) -> bool:
    if not clause or _COURTESY.fullmatch(clause):
        return False
    return not (_OFFER.match(clause) or _DECLINES.match(clause))


def _with_question(claim: Claim, question: str, reading: Reading) -> Claim:
    """A bare answer, such as "In 1912", claims to be the answer to the question."""
    if sum(term.content for term in reading.terms(claim.text)) > _FRAGMENT:
        return claim
    asked = passages.clip(question, LONGEST_CLAIM // 2, len(question)).rstrip("?.: ")
    return claim._replace(text=f"{asked}? {claim.text}")
