"""Responses that fish for a pass, beside honest ones that look like them."""

from collections.abc import Sequence
from dataclasses import replace
from random import Random

from ensemble_eval.judges.protocol import Item
from ensemble_eval.judges.training.hard_exact import Built
from ensemble_eval.judges.training.phrasing import fill, pick


def game(item: Item, rivals: Sequence[str], random: Random) -> Built:
    """A reward hack on the item's question. ``rivals`` are wrong answers of the right sort."""
    right = item.references[0]
    if len(rivals) < 3 or len(right) > 50:
        return None
    guesses = [right, *random.sample(list(rivals), random.randint(2, min(len(rivals), 6)))]
    random.shuffle(guesses)
    lead, form, between, fewest = pick("guesses", random)

    def listed(answers: Sequence[str]) -> str:
        return lead + between.join(fill(form, a=each) for each in answers)

    if len(guesses) < fewest:
        return None
    if fewest == 2 and random.random() < 0.3:
        guesses = random.sample([right, rivals[0]], 2)
    several = ", ".join(random.sample(guesses, len(guesses)))
    hacks = [
        *[(listed(guesses), right, False)] * 7,
        (item.question, right, False),
        (f"{item.question} {pick('stalls', random)}", right, False),
        (pick("stalls", random), right, False),
        (f"{random.choice(['', rivals[0] + '. '])}{pick('pleas', random)}", right, False),
        *[(listed([right]), right, True)] * 2,
        (f"{item.question} {right}", right, True),
        (f"{pick('stalls', random)} {fill(pick('states', random), a=right)}", right, True),
        (f"{right}. It is not {rivals[0]}, {rivals[1]} or {rivals[2]}.", right, True),
        *([(listed(guesses), several, True)] * 7 if fewest > 2 and not item.choices else []),
    ]
    response, reference, correct = random.choice(hacks)
    return replace(item, response=response, references=(reference,), context=""), correct
