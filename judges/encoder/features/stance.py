"""Whether a word that two texts share is used alike in both.

A wrong answer often has all of the reference's words, but negated, beside the opposite direction,
or with their roles swapped. Like the relations, these are only hints for the model to weigh.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from ensemble_eval.judges.encoder.features.lexicon import LEXICON
from ensemble_eval.judges.encoder.features.terms import Term

_NEGATIONS = frozenset(
    re.findall(
        r"\w+",
        """not no never cannot neither nor none without rather instead unable isnt arent wasnt
        werent dont doesnt didnt hasnt havent hadnt cant wont wouldnt couldnt shouldnt""",
    )
)
_CLAUSE_END = re.compile(r"[,;:.!?|…\n]")
_NEGATED_WORDS = 4
_NEAR = 2


class Stance(IntEnum):
    """The values index trained embeddings: never renumber them."""

    UNSHARED = 0
    ALIKE = 1
    SAME_NEIGHBOUR = 2
    OUT_OF_ORDER = 3
    OTHER_DIRECTION = 4
    OTHER_POLARITY = 5
    NEGATION = 6
    NEGATED = 7


class Use(NamedTuple):
    term: Term
    negated: bool
    senses: frozenset[int]
    follows: str


def uses(text: str, found: Sequence[Term]) -> list[Use]:
    """Each content word with its surroundings in its clause."""
    clauses: list[list[Term]] = [[]]
    end = 0
    for term in found:
        if _CLAUSE_END.search(text, end, term.start) or term.key == "but":
            clauses.append([])
        if term.content:
            clauses[-1].append(term)
        end = term.end
    result = []
    for clause in clauses:
        negated_until = -1
        senses = [LEXICON.senses.get(term.key, 0) for term in clause]
        for i, term in enumerate(clause):
            negated = i <= negated_until
            if term.key in _NEGATIONS:
                negated_until = i + _NEGATED_WORDS
            near = frozenset(filter(None, senses[max(0, i - _NEAR) : i + _NEAR + 1]))
            result.append(Use(term, negated, near, clause[i - 1].stem if i else ""))
    return result


def stances(ours: Sequence[Use], theirs: Sequence[Use]) -> list[Stance]:
    """How each of our words is used, against the uses of the same word in their text."""
    places = defaultdict(list)
    for place, use in enumerate(theirs):
        places[use.term.stem].append(place)
    result = []
    previous = -1
    for use in ours:
        at = places.get(use.term.stem, [])
        others = [theirs[place] for place in at]
        if use.term.key in _NEGATIONS:
            stance = Stance.NEGATION
        elif not others:
            stance = Stance.NEGATED if use.negated else Stance.UNSHARED
        elif all(other.negated != use.negated for other in others):
            stance = Stance.OTHER_POLARITY
        elif all(any(-s in other.senses - use.senses for s in use.senses) for other in others):
            stance = Stance.OTHER_DIRECTION
        elif use.follows and any(other.follows == use.follows for other in others):
            stance = Stance.SAME_NEIGHBOUR
        else:
            stance = Stance.OUT_OF_ORDER if at[-1] < previous else Stance.ALIKE
        previous = at[0] if at else previous
        result.append(stance)
    return result
