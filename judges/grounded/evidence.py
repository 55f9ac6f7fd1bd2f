"""The passages of a context that bear on a claim, and how the network is shown the two."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from ensemble_eval.judges.encoder.features import marks
from ensemble_eval.judges.encoder.features.marks import Kind, Marked, Role
from ensemble_eval.judges.encoder.features.matching import Index, Relation, compare, coverage
from ensemble_eval.judges.encoder.features.passages import GAP, size
from ensemble_eval.judges.encoder.features.reading import Reading
from ensemble_eval.judges.encoder.features.stance import uses
from ensemble_eval.judges.encoder.features.terms import Quantity, Term
from ensemble_eval.judges.grounded.passages import passages

BUDGET = 160
"""How many tokens of the context a claim is checked against."""
_TOKENS_A_PASSAGE = 20
# Words that begin alike are nearly always of one family: "produce", "production".
_FAMILY = 5
# A word that the chosen passages have already still shows that another is on the subject.
_REPEAT_WEIGHT = 0.2
_NEIGHBOUR_WEIGHT = 0.15


@dataclass(frozen=True)
class Evidence(Marked):
    nearest: str
    """The passage that bears most on the claim, as the context has it."""
    overlap: float
    """The share of the claim's words that the passages have."""
    figures_missing: int
    names_missing: int
    words_missing: int
    """How many of the claim's figures, names and other words are nowhere in the context."""


class Context:
    """A context, indexed by its words."""

    def __init__(self, text: str, reading: Reading) -> None:
        self._reading = reading
        self._written = passages(text) or [""]
        self._plain = [reading.plain(passage) for passage in self._written]
        self._sizes = [size(passage) for passage in self._plain]
        self._places: dict[str, set[int]] = defaultdict(set)
        self._quantities: dict[Quantity, set[int]] = defaultdict(set)
        for place, passage in enumerate(self._plain):
            for term in reading.terms(passage):
                if term.quantity:
                    self._quantities[term.quantity].add(place)
                if term.content:
                    self._places[_family(term)].add(place)

    def evidence(self, claim: str, question: str = "", budget: int = BUDGET) -> Evidence:
        reading = self._reading
        terms = reading.terms(claim)
        places = {_family(term): self._places_of(term) for term in terms if term.content}
        chosen = self._retrieve(list(places.values()), budget)
        premise = "".join(
            (" " if place - 1 in chosen else GAP) + self._plain[place] for place in sorted(chosen)
        ).removeprefix(GAP)
        found = reading.terms(premise)
        related = Index(premise, found).relations(claim, terms)
        overlap = coverage(terms, related, set())
        level = 1 + int(6 * overlap + 1e-6)

        premise_marks = marks.blank(premise, Role.EVIDENCE, Kind.CLAIM)
        in_claim = Index(claim, terms).relations(premise, found)
        marks.paint(premise_marks, found, in_claim, set(), Role.EVIDENCE)
        claim_marks = marks.blank(claim, Role.CLAIM, Kind.CLAIM)
        claim_marks[:, marks.FOUND] = level
        asked = {term.stem for term in reading.terms(reading.plain(question))}
        marks.paint(claim_marks, terms, related, asked, Role.CLAIM_ASKED)
        ours, theirs = uses(claim, terms), uses(premise, found)
        marks.paint_stances(claim_marks, ours, theirs)
        marks.paint_stances(premise_marks, theirs, ours)

        missing: Counter[Relation] = Counter()
        for term, relation in zip(terms, related, strict=True):
            if Relation.NONE < relation < Relation.SIMILAR:
                if places.get(_family(term)):
                    claim_marks[term.start : term.end, marks.ROLE] = Role.CLAIM_ELSEWHERE
                elif term.stem not in asked:
                    missing[_what_is_absent(term, relation)] += 1
        return Evidence(
            premise,
            claim,
            premise_marks,
            claim_marks,
            np.array([Relation.NONE, 0, 8 + level, Kind.CLAIM, 0], np.int8),
            nearest=self._written[chosen[0]],
            overlap=overlap,
            figures_missing=missing[Relation.ABSENT_NUMBER],
            names_missing=missing[Relation.ABSENT_NAME],
            words_missing=missing[Relation.ABSENT],
        )

    def _places_of(self, term: Term) -> set[int]:
        places = self._places.get(_family(term), set())
        if places or not term.quantity:
            return places
        return {
            place
            for other, where in self._quantities.items()
            if compare(term.quantity, other) >= Relation.RESCALED
            for place in where
        }

    def _retrieve(self, words: list[set[int]], budget: int) -> list[int]:
        """Passages, best first. Each adds most to those before it, and rare words count most.

        ``words`` has the passages in which each word of the claim is found.
        """
        words = [places for places in words if places]
        rarity = [math.log(1 + len(self._plain) / len(places)) for places in words]
        chosen: list[int] = []
        left = budget
        while len(chosen) < budget // _TOKENS_A_PASSAGE:
            gains: dict[int, float] = defaultdict(float)
            for places, weight in zip(words, rarity, strict=True):
                share = 1 if places.isdisjoint(chosen) else _REPEAT_WEIGHT
                for place in places:
                    gains[place] += share * weight
            # The passage beside one may hold the name that its "she" stands for.
            for place in chosen:
                for beside in (place - 1, place + 1):
                    gains[beside] += _NEIGHBOUR_WEIGHT
            fitting = [
                place
                for place in sorted(gains or [0])
                if 0 <= place < len(self._plain) and place not in chosen
                if self._sizes[place] <= left or not chosen
            ]
            if not fitting:
                break
            chosen.append(max(fitting, key=gains.__getitem__))
            left -= self._sizes[chosen[-1]]
        return chosen


def _family(term: Term) -> str:
    return term.key if term.quantity else term.stem[:_FAMILY]


def _what_is_absent(term: Term, relation: Relation) -> Relation:
    if term.quantity:
        return Relation.ABSENT_NUMBER
    is_name = relation is Relation.ABSENT_NAME and term.start > 0
    return Relation.ABSENT_NAME if is_name else Relation.ABSENT
