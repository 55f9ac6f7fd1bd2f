"""Responses with a context, as labelled claims for the network."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from random import Random

from ensemble_eval.judges.grounded.claims import Claim
from ensemble_eval.judges.grounded.support import Checker
from ensemble_eval.judges.protocol import Item
from ensemble_eval.judges.training.examples import Example
from ensemble_eval.judges.training.phrasing import MATERIAL

WRITTEN = "grounded/written"
BARE = "grounded/bare"


def written_responses(examples: Sequence[Example]) -> list[Example]:
    """Responses that a model wrote and labelled, for those of their contexts that are given.

    Each comes once as it is, and once with each of its unsupported sentences.
    """
    contexts = {(e.task, e.id, e.model): e.item.context for e in examples if e.grounded}
    found = []
    for line in (MATERIAL / "grounded.jsonl").read_text(encoding="utf-8").splitlines():
        written = json.loads(line)
        keys = [tuple(key) for key in written["passages"]]
        if not all(key in contexts for key in keys):
            continue
        item = Item(
            "", question=written["question"], context="\n\n".join(contexts[key] for key in keys)
        )
        said = written["sentences"]
        found.append(Example(replace(item, response="\n".join(said)), 1.0, WRITTEN))
        for start, stop, unsupported in written["edits"]:
            response = "\n".join([*said[:start], unsupported, *said[stop:]])
            found.append(
                Example(replace(item, response=response), 0.0, WRITTEN, spans=(unsupported,))
            )
    return found


def bare_answers(examples: Sequence[Example], random: Random) -> list[Example]:
    """The answer to each question on a passage, and that to another question on it."""
    asked = defaultdict(set)
    for example in examples:
        if (item := example.item).context and item.references:
            asked[item.context].add((item.question, item.references[0]))
    found = []
    for context, pairs in asked.items():
        for question, right in sorted(pairs):
            others = sorted(other for _, other in pairs if _differ(right, other))
            alike = [other for other in others if other[0].isdigit() == right[0].isdigit()]
            answers = [(right, 1.0), (random.choice(alike or others), 0.0)] if others else []
            found += [
                Example(Item(answer, question=question, context=context), label, BARE)
                for answer, label in answers
            ]
    return found


def _differ(one: str, other: str) -> bool:
    return set(one.casefold().split()).isdisjoint(other.casefold().split())


def labelled_claims(examples: Sequence[Example], checker: Checker) -> list[Example]:
    """Each claim whose label follows from its response's, once. Its ``response`` is the claim."""
    split = [(example, checker.claims(example.item)) for example in examples]
    supported = {
        (example.item.context, claim.text)
        for example, claims in split
        if _is_supported(example)
        for claim in claims
    }
    found: dict[Item, Example] = {}
    for example, claims in split:
        unknown = [c for c in claims if (example.item.context, c.text) not in supported]
        for claim, label in _labels(example, claims if _is_supported(example) else unknown):
            item = replace(example.item, response=claim.text, messages=())
            found.setdefault(item, replace(example, item=item, label=label))
    return list(found.values())


def _is_supported(example: Example) -> bool:
    """A teacher's probability is seldom 1. Each claim is at least as likely as all of them."""
    return (example.label or 0) > 0.5


def _labels(example: Example, claims: Sequence[Claim]) -> Iterator[tuple[Claim, float | None]]:
    if _is_supported(example) or len(claims) == 1:
        yield from ((claim, example.label) for claim in claims)
    elif example.spans:
        for claim in claims:
            marked = any(span in claim.sentence or claim.sentence in span for span in example.spans)
            in_parts = sum(other.sentence == claim.sentence for other in claims) > 1
            if not (marked and in_parts):
                yield claim, float(not marked)
