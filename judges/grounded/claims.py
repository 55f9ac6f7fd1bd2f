"""A response as the sentences that claim something about the world."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from ensemble_eval.judges.encoder.features import passages
from ensemble_eval.judges.encoder.features.reading import Reading
from ensemble_eval.judges.grounded.courtesies import claimed, is_statement
from ensemble_eval.judges.grounded.passages import markdown_rows, sentences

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
_ASKS = re.compile(r"\?|^(?:wh|how\b)", re.IGNORECASE)
_ASKS_WHETHER = re.compile(
    r"(?:is|are|was|were|has|have|do|does|did|(?:can|could|will|would)(?! you\b))\b", re.IGNORECASE
)
_ASSENT = re.compile(r"(?:sure|certainly|absolutely|of course)\W*", re.IGNORECASE)
_HEADING = re.compile(r"#{1,6} [^\d]{1,60}|\*\*[^*\d.]{1,60}\*\*:?|[\W_]*")


class Claim(NamedTuple):
    sentence: str
    """As the response has it."""
    text: str
    """What is checked: plain, and without citations or courtesies."""


def claims(response: str, question: str, reading: Reading) -> list[Claim]:
    """Each claim once, in order. Reasoning, greetings, refusals and questions claim nothing."""
    said = reading.cleaner.clean(response, question).text
    if _ASSENT.fullmatch(said) and _ASKS_WHETHER.match(question):
        return [_with_question(Claim(said, "Yes."), reading.plain(question), reading)]
    found: dict[str, Claim] = {}
    for sentence, spelled in _statements(said):
        for part in passages.windows(_CITATION.sub("", spelled), LONGEST_CLAIM):
            if text := claimed(reading.plain(part)):
                found.setdefault(text, Claim(sentence, text))
    if len(found) == 1 and _ASKS.search(question):
        return [_with_question(claim, reading.plain(question), reading) for claim in found.values()]
    return list(found.values())


def _statements(text: str) -> Iterator[tuple[str, str]]:
    """Each sentence or row of a table, as it is written and as it can be read alone."""
    lines = [line.strip() for line in text.splitlines() if line.strip()]
    for is_table, group in groupby(enumerate(lines, start=1), lambda each: each[1][0] == "|"):
        numbered = list(group)
        if is_table and (rows := markdown_rows([line for _, line in numbered])):
            yield from rows
            continue
        for place, line in numbered:
            heads_more = place < len(lines) and _HEADING.fullmatch(line)
            if heads_more and not is_statement(line.strip("#* ")):
                continue
            parts = sentences(_LIST_MARK.sub("", line))
            # No passage supports a "Yes." alone: it says what the next sentence says.
            if len(parts) > 1 and parts[0] in ("Yes.", "Yes!") and claimed(parts[1]) == parts[1]:
                yield " ".join(parts[:2]), f"Yes, {parts[1]}"
                parts = parts[2:]
            yield from zip(parts, parts, strict=True)


def _with_question(claim: Claim, question: str, reading: Reading) -> Claim:
    """A bare answer, such as "In 1912", claims to be the answer to the question."""
    if sum(term.content for term in reading.terms(claim.text)) > _FRAGMENT:
        return claim
    asked = passages.clip(question, LONGEST_CLAIM // 2, len(question)).rstrip("?.: ")
    return claim._replace(text=f"{asked}? {claim.text}")
