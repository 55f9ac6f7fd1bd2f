"""The parts of a long response that decide its grade: its conclusion, and what bears on the
reference. Reading only those keeps the encoder fast, and its input like that of training."""

import math
import re
from collections.abc import Callable

from ensemble_eval.judges.encoder.features.reading import Reading
from ensemble_eval.judges.encoder.features.terms import Term

GAP = " … "
_PIECE = re.compile(r"\w+|[^\w\s]")
_BREAK = re.compile(r"(?<=[^\s.A-Z][.!?]) (?=[^a-z])|(?<=[ (][A-J]\.) (?=[A-Z][a-z]+,)|(?<!:)\n")
_CONCLUSION = re.compile(
    r"\b(?:therefore|thus|hence|so,|so the|in (?:conclusion|summary|short)|overall)", re.IGNORECASE
)
_CORRECTION = re.compile(
    r"\b(?:wait|actually|correction|mistake|instead|on reflection|second thought|or maybe)\b",
    re.IGNORECASE,
)


def size(text: str) -> int:
    """Roughly the number of tokens, whatever the tokenizer."""
    return len(_PIECE.findall(text))


def fits(text: str, budget: int) -> bool:
    return len(text) <= budget or size(text) <= budget


def clip(text: str, budget: int, around: int = 0) -> str:
    """At most ``budget`` tokens of the text, with the character ``around`` among them."""
    if fits(text, budget):
        return text
    spans = [piece.span() for piece in _PIECE.finditer(text)]
    anchor = sum(end <= around for _, end in spans)
    first = 0 if anchor < budget * 3 // 4 else min(anchor - budget // 2, len(spans) - budget)
    return text[spans[first][0] : spans[first + budget - 1][1]]


def windows(text: str, budget: int) -> list[str]:
    """The whole text in parts of at most ``budget`` tokens, cut after a comma where one is near."""
    pieces = list(_PIECE.finditer(text))
    parts, first, start = [], 0, 0
    while (left := len(pieces) - first) > budget:
        even = math.ceil(left / math.ceil(left / budget))
        near = range(first + even - 1, first + even // 2, -1)
        pauses = (i for i in near if text.startswith((", ", "; "), pieces[i].start()))
        last = next(pauses, near.start)
        parts.append(text[start : pieces[last].end()])
        first, start = last + 1, pieces[last + 1].start()
    return [*parts, text[start:]]


def sentences(text: str) -> list[str]:
    return _BREAK.split(text)


def stated_answer(text: str, reading: Reading) -> tuple[int, int] | None:
    """The span from the last "the answer is", or the like, to the end of its sentence."""
    cues = list(reading.cue.finditer(text))
    if not cues:
        return None
    end = _BREAK.search(text, cues[-1].end() + 2)
    return cues[-1].start(), end.start() if end else len(text)


def select(
    text: str, budget: int, wanted: Callable[[Term], float], reading: Reading, closed: int = 0
) -> str:
    """Sentences of the text in their order, about ``budget`` tokens in all.

    ``wanted`` weighs a term's bearing on the reference. Where the answer is an option or a number,
    ``closed`` is the budget for a response that states one, whose reasoning is then left out.
    """
    if fits(text, min(budget, closed or budget)):
        return text
    stated = stated_answer(text, reading)
    if closed and stated:
        budget = closed
    if closed and fits(text, budget):
        return text
    breaks = list(_BREAK.finditer(text))
    starts = [0, *(found.end() for found in breaks)]
    ends = [*(found.start() for found in breaks), len(text)]
    parts = [text[start:end] for start, end in zip(starts, ends, strict=True)]
    last = len(parts) - 1

    def latest(pattern: re.Pattern[str], after: int = -1) -> list[int]:
        return [i for i in range(last, after, -1) if pattern.search(parts[i])][:1]

    anchors = {last: len(parts[last]) if closed else 0}
    order: list[int] = []
    if stated:
        at = max(i for i, start in enumerate(starts) if start <= stated[0])
        anchors[at] = stated[0] - starts[at] + 30
        order = [at, *latest(_CORRECTION, at), min(at + 1, last), last]
    if not (closed and stated):
        relevant = _relevant([reading.terms(each) for each in parts], wanted, anchors)
        ending = [*latest(_CONCLUSION), *latest(_CORRECTION)]
        if closed:
            order += [last, *relevant[:1], *ending, 0, *relevant[1:]]
        else:
            order += [*relevant[:1], 0, *ending, *relevant[1:3], last, *relevant[3:], 1]

    kept: dict[int, str] = {}
    left = budget
    longest = budget * 2 // 5 if closed and not stated else budget * 3 // 4
    for i in dict.fromkeys(order):
        if i <= last and left >= min(size(parts[i]), 14):
            kept[i] = clip(parts[i], min(left, longest), anchors.get(i, 0))
            left -= size(kept[i])
    return "".join(
        (" " if i - 1 in kept or i == 0 else GAP) + kept[i] for i in sorted(kept)
    ).strip()


def _relevant(
    parts: list[list[Term]], wanted: Callable[[Term], float], anchors: dict[int, int]
) -> list[int]:
    """Sentences by what each adds to those before it. Notes where in each its best term is."""
    weights: dict[int, dict[str, float]] = {}
    for i, sentence in enumerate(parts):
        hits = [(weight, term) for term in sentence if (weight := wanted(term))]
        if hits:
            weights[i] = {term.stem: weight for weight, term in hits}
            anchors[i] = anchors.get(i) or max(hits, key=lambda hit: hit[0])[1].start
    order: list[int] = []
    seen: set[str] = set()
    while weights and len(order) < 6:
        gains = {
            i: sum(weight / (4 if stem in seen else 1) for stem, weight in stems.items())
            for i, stems in weights.items()
        }
        order.append(max(gains, key=gains.__getitem__))
        seen.update(weights.pop(order[-1]))
    return order
