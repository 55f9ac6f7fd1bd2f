"""What a judge with the ``marked`` layout reads of an item: two short texts, with marks."""

import re
from dataclasses import dataclass
from itertools import accumulate
from string import ascii_uppercase

import numpy as np
from numpy.typing import NDArray

from ensemble_eval.judges.encoder.features import passages
from ensemble_eval.judges.encoder.features.marks import (
    FOUND,
    RELATION,
    ROLE,
    Kind,
    Marked,
    Role,
    blank,
    paint,
    paint_stances,
)
from ensemble_eval.judges.encoder.features.matching import (
    Index,
    Relation,
    compare,
    coverage,
    occurrences,
)
from ensemble_eval.judges.encoder.features.reading import Reading
from ensemble_eval.judges.encoder.features.stance import uses
from ensemble_eval.judges.encoder.features.terms import Term
from ensemble_eval.judges.protocol import Item

_REFERENCE_TEXT = 8000
_LETTER = re.compile(
    r"(?<=\()[A-Za-z](?=\))|(?<![\w'/^.-])(?:[B-HJ-Z]|[AI](?! (?!is\b|or\b|and\b|because\b)[a-z]))"
    r"(?![\w'/^-]|\.\w)|(?:^|(?<=: )|(?<=is ))[a-j](?=[.)]|$)"
)
_FORMULA = re.compile(r"\\[a-zA-Z]|[=^]|^[-+\d\s.,/()\[\]a-z]{0,3}\d[-+\d\s.,/()\[\]]*[a-z%]?$")
_MATHS = re.compile(r"\\[a-zA-Z]|[=^]")
_PROSE_WORD = re.compile(r"(?<![\\\w{])[A-Za-z]{4,}")
_RESULT = re.compile(r"(?i)(?:\bboxed|\banswer(?::| is))[ :]+(?:boxed )?([^\n]{1,80}?)\.?\Z")
_NAMED_VALUE = re.compile(r"[^=+*,<>-]{1,40}= ?(?!0$)([^=]+)")


_RESPONSE_BUDGET = {Kind.SHORT: 56, Kind.CHOICE: 56, Kind.QUANTITY: 64, Kind.SENTENCE: 128}
_STATED_BUDGET = 40
_REFERENCE_BUDGET = 64
_CANDIDATES = {
    Kind.CHOICE: [Relation.OTHER_OPTION, Relation.WHOLE],
    Kind.QUANTITY: [
        Relation.ABSENT_NUMBER,
        Relation.OTHER_SCALE,
        Relation.CLOSE_NUMBER,
        Relation.RESCALED,
        Relation.ROUNDED,
        Relation.SAME_NUMBER,
        Relation.WHOLE,
    ],
}


@dataclass(frozen=True)
class View(Marked):
    """The question and the response come first, and then the references."""

    kind: Kind
    said: str
    """The whole response in plain text, of which ``passage`` was chosen."""
    passage: str


def right_options(item: Item) -> list[int]:
    """The positions in ``choices`` that the references name, by text or by letter."""
    texts = [choice.strip().casefold() for choice in item.choices[:26]]
    right = []
    for reference in item.references:
        letter = re.fullmatch(r"\(?([A-Za-z])(?:[.):](?: .*)?)?", reference.strip(), re.DOTALL)
        at = ascii_uppercase.index(letter[1].upper()) if letter else len(texts)
        named = reference.strip().casefold()
        if named in texts and not (at < len(texts) and reference.strip() in ascii_uppercase):
            right.append(texts.index(named))
        elif at < len(texts):
            right.append(at)
    return right


def view(item: Item, reading: Reading, with_question: bool = True) -> View:
    """Choose and mark the text that the encoder reads. The item needs a reference."""
    said, finished = reading.spoken(item.response, item.question)
    question = reading.plain(item.question) if with_question else ""
    asked = {term.stem for term in reading.terms(question)}
    right = right_options(item)
    if right:
        kind, question, asked = Kind.CHOICE, "", set()
        references = [passages.clip(reading.plain(item.choices[i]), 24) for i in right[:3]]
    else:
        references = _best_references(item, said, asked, reading)
        kind = _kind(item, references[0], reading)
        if passages.size(question) > 32:
            question = passages.clip(question, 14 if kind is Kind.QUANTITY else 24, len(question))

    reference_terms = [reading.terms(reference) for reference in references]
    joined = " | ".join(references)
    joined_terms = reading.terms(joined)
    in_references = Index(joined, joined_terms)
    room = passages.size(references[0]) if reading.edition > 1 else 0
    response = passages.select(
        said,
        _RESPONSE_BUDGET[kind],
        lambda term: _bearing(term, in_references, asked),
        reading,
        closed=max(_STATED_BUDGET, 2 * room + 16) if kind in (Kind.CHOICE, Kind.QUANTITY) else 0,
    )
    response_terms = reading.terms(response)
    in_response = Index(response, response_terms)
    response_marks = blank(response, Role.RESPONSE, kind)
    related = in_references.relations(response, response_terms)
    response_uses = uses(response, response_terms)
    paint_stances(response_marks, response_uses, uses(joined, joined_terms))
    if right:
        _mark_other_options(item, right, response_terms, related, reading)

    parts, marks = [], []
    best = 0
    for number, (reference, found) in enumerate(zip(references, reference_terms, strict=True)):
        relations = in_response.relations(reference, found)
        level = 1 + int(5 * coverage(found, relations, asked) + 1e-6)
        for place in occurrences(found, response_terms):
            if all(related[i] not in (Relation.OTHER_SCALE, Relation.OTHER_OPTION) for i in place):
                related[place.start : place.stop] = [Relation.WHOLE] * len(place)
                level = 7
        lead = (" | " if number else "") + (f"{ascii_uppercase[right[number]]}: " if right else "")
        parts.append(f"{lead}{reference}")
        marks.append(blank(parts[-1], Role.REFERENCE, kind))
        marks[-1][:, FOUND] = level
        paint(marks[-1][len(lead) :], found, relations, asked, Role.REFERENCE_ASKED)
        paint_stances(marks[-1][len(lead) :], uses(reference, found), response_uses)
        best = max(best, level)

    paint(response_marks, response_terms, related, asked, Role.RESPONSE_ASKED)
    if stated := passages.stated_answer(response, reading):
        response_marks[slice(*stated), ROLE] = Role.STATED_ANSWER
    if not finished:
        response_marks[:, ROLE] = Role.UNFINISHED
    if letters := _right_letters(item, right, reading):
        for letter in _LETTER.finditer(response):
            if ascii_uppercase.index(letter[0].upper()) < (len(item.choices) or 10):
                is_right = letter[0].upper() in letters
                relation = Relation.WHOLE if is_right else Relation.OTHER_OPTION
                response_marks[letter.start(), RELATION] = relation
    summary = np.array([_last_candidate(response_marks, kind), 0, 8 + best, kind, 0], np.int8)
    question += (" " if question[-1] in "?.:" else "? ") if question else ""
    answer_marks = np.concatenate([blank(question, Role.QUESTION, kind), response_marks])
    return View(
        question + response,
        "".join(parts),
        answer_marks,
        np.concatenate(marks),
        summary,
        kind,
        said,
        response,
    )


def nearest_reference(item: Item, reading: Reading) -> str:
    """The reference, as it is written, of which the response has the most."""
    references = _considered(item)
    if len(references) == 1:
        return references[0]
    said = reading.spoken(item.response, item.question)[0]
    in_response = Index(said, reading.terms(said))
    return max(references, key=lambda r: _nearness(r, in_response, set(), reading))


def _considered(item: Item) -> list[str]:
    """As many references as can be compared quickly: a few hundred aliases."""
    references = [text[:_REFERENCE_TEXT] for text in item.references if text.strip()]
    starts = accumulate(map(len, references), initial=0)
    return [text for text, at in zip(references, starts, strict=False) if at < _REFERENCE_TEXT]


def _nearness(reference: str, in_response: Index, asked: set[str], reading: Reading) -> float:
    found = reading.terms(reference)
    return coverage(found, in_response.relations(reference, found), asked)


def _best_references(item: Item, said: str, asked: set[str], reading: Reading) -> list[str]:
    """The references nearest to the response, and the first, which is usually the canonical one."""
    unique = {text.casefold(): text for text in map(reading.plain, _considered(item)) if text}
    references = [_essence(text, asked, reading) for text in unique.values()] or [""]
    if len(references) == 1:
        return references
    in_response = Index(said, reading.terms(said))
    nearest, *others = sorted(
        references, key=lambda text: -_nearness(text, in_response, asked, reading)
    )
    kept = [nearest]
    for reference in dict.fromkeys([references[0], *others]):
        fits = passages.size(" ".join([*kept, reference])) <= 16
        if fits and len(kept) < 4 and reference != nearest:
            kept.append(reference)
    return kept


def _essence(reference: str, asked: set[str], reading: Reading) -> str:
    """What a reference comes down to: a solution's result, a formula's value, or its main part."""
    if reading.edition == 1:
        return passages.clip(reference, _REFERENCE_BUDGET)
    if passages.size(reference) > _STATED_BUDGET and (result := _RESULT.search(reference)):
        reference = result[1]
    if named := _NAMED_VALUE.fullmatch(reference):
        reference = named[1]
    return passages.select(
        reference, _REFERENCE_BUDGET, lambda term: term.content and term.stem in asked, reading
    )


def _kind(item: Item, reference: str, reading: Reading) -> Kind:
    if _right_letters(item, [], reading):
        return Kind.CHOICE
    found = reading.terms(reference)
    if reading.edition > 1 and is_formula(item.references[0]):
        return Kind.QUANTITY
    words = sum(len(term.key) > 1 and not term.quantity for term in found)
    if words > 7:
        return Kind.SENTENCE
    if words <= 1 and found and found[0].quantity and (words == 0 or found[0].quantity.factor):
        return Kind.QUANTITY
    return Kind.QUANTITY if _FORMULA.search(item.references[0][:200]) else Kind.SHORT


def is_formula(written: str) -> bool:
    """Whether a reference, mark-up and all, is mathematics with hardly a word in it."""
    written = written[:_REFERENCE_TEXT]
    return bool(_MATHS.search(written)) and len(_PROSE_WORD.findall(written)) < 3


def _right_letters(item: Item, right: list[int], reading: Reading) -> set[str]:
    """Also where the options are only in the question's text, and the reference is a letter."""
    if right:
        return {ascii_uppercase[i] for i in right}
    written = r"\(?([A-J])[.)]?" if reading.edition == 1 else r"\(?([A-J]|(?<=\()[a-j])[.)]?"
    letters = [re.fullmatch(written, text.strip()) for text in item.references]
    return {letter[1].upper() for letter in letters if letter} if all(letters) else set()


def _bearing(term: Term, in_references: Index, asked: set[str]) -> float:
    if term.quantity:
        near = (compare(term.quantity, other) for other in in_references.quantities)
        weight = 2.0 if max(near, default=0) >= Relation.CLOSE_NUMBER else 0.0
    else:
        weight = float(term.content and term.stem in in_references.stems)
    return weight * (0.2 if term.stem in asked else 1.0)


def _mark_other_options(
    item: Item, right: list[int], found: list[Term], related: list[Relation], reading: Reading
) -> None:
    options = [reading.terms(reading.plain(choice[:400])) for choice in item.choices[:26]]
    ours = [place for i in right for place in occurrences(options[i], found)]
    others = [option for i, option in enumerate(options) if i not in right]
    stems = {term.stem for option in others for term in option}
    for i, term in enumerate(found):
        if Relation.NONE < related[i] < Relation.SAME_STEM and term.stem in stems:
            related[i] = Relation.OTHER_OPTION_WORD
    for option in others:
        for place in occurrences(option, found):
            if not any(place[0] in span and place[-1] in span for span in ours):
                related[place.start : place.stop] = [Relation.OTHER_OPTION] * len(place)


def _last_candidate(marks: NDArray[np.int8], kind: Kind) -> int:
    """The relation of the last option or number named, in the stated answer if it has one."""
    if kind not in _CANDIDATES:
        return Relation.NONE
    named = marks[np.isin(marks[:, RELATION], _CANDIDATES[kind])]
    stated = named[named[:, ROLE] == Role.STATED_ANSWER]
    return int((stated if len(stated) else named)[-1, RELATION]) if len(named) else Relation.NONE
