"""The marks that a network reads beside its tokens.

Each character has five marks, which the model adds to its tokens as embeddings: the word's
relation to the other side, its role, how much of the second text was found in the first, the kind
of item, and whether the word is used alike on both sides.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from ensemble_eval.judges.encoder.features.matching import Relation
from ensemble_eval.judges.encoder.features.stance import Use, stances
from ensemble_eval.judges.encoder.features.terms import Term

CHANNELS = 5
MARKS_PER_CHANNEL = 16
RELATION, ROLE, FOUND, KIND, STANCE = range(CHANNELS)


class Role(IntEnum):
    QUESTION = 1
    REFERENCE = 2
    REFERENCE_ASKED = 3
    RESPONSE = 4
    RESPONSE_ASKED = 5
    STATED_ANSWER = 6
    UNFINISHED = 7
    EVIDENCE = 8
    CLAIM = 9
    CLAIM_ASKED = 10
    CLAIM_ELSEWHERE = 11


class Kind(IntEnum):
    SHORT = 0
    CHOICE = 1
    QUANTITY = 2
    SENTENCE = 3
    CLAIM = 4


SENTENCE_MARK = KIND * MARKS_PER_CHANNEL + int(Kind.SENTENCE)


@dataclass(frozen=True)
class Marked:
    """Two texts, in the order of a base that was trained on entailment."""

    premise: str
    hypothesis: str
    premise_marks: NDArray[np.int8]
    hypothesis_marks: NDArray[np.int8]
    summary: NDArray[np.int8]
    """The marks of the special tokens, from which the verdict is read."""


def blank(text: str, role: Role, kind: Kind) -> NDArray[np.int8]:
    marks = np.zeros((len(text), CHANNELS), dtype=np.int8)
    marks[:, ROLE], marks[:, KIND] = role, kind
    return marks


def paint(
    marks: NDArray[np.int8], found: list[Term], related: list[Relation], asked: set[str], echo: Role
) -> None:
    """Mark each term's relation, and give the role ``echo`` to those that repeat the question."""
    for term, relation in zip(found, related, strict=True):
        marks[term.start : term.end, RELATION] = relation
        if term.content and term.stem in asked:
            marks[term.start : term.end, ROLE] = echo


def paint_stances(marks: NDArray[np.int8], ours: list[Use], theirs: list[Use]) -> None:
    for use, stance in zip(ours, stances(ours, theirs), strict=True):
        marks[use.term.start : use.term.end, STANCE] = stance
