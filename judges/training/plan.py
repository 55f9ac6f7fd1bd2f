"""Which rows train a judge, which calibrate it, and which compare it with another."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from random import Random

from ensemble_eval.judges.encoder import folder
from ensemble_eval.judges.errors import JudgeError
from ensemble_eval.judges.training import hard
from ensemble_eval.judges.training.base import readable
from ensemble_eval.judges.training.examples import (
    PEOPLE,
    Example,
    balanced,
    named,
    split,
    thinned,
    weighed,
)
from ensemble_eval.judges.training.grounded import (
    BARE,
    WRITTEN,
    bare_answers,
    written_responses,
)
from ensemble_eval.judges.training.hard_near import near_misses
from ensemble_eval.judges.training.hard_text import written_facts
from ensemble_eval.judges.training.hard_written import written_answers
from ensemble_eval.judges.training.recipe import Recipe
from ensemble_eval.judges.training.split import held_out_question, position

_MOST_HELD_OUT = 2500
_MOST_COMPARED = 1000
# Calibrating takes fewer questions than telling two judges apart does.
_CALIBRATES_ONE_IN = 3


@dataclass(frozen=True)
class Plan:
    """What each row is for. No question is in two of the three parts."""

    recipe: Recipe
    training: list[Example]
    calibrating: list[Example]
    compared: list[Example]
    """For measuring the finished judge against another."""
    seen: list[Example]
    """The rows whose labels cannot vouch for the judge later."""
    fingerprint: str


def plan_training(examples: Sequence[Example], recipe: Recipe) -> Plan:
    usable = _usable(examples, recipe)
    labelled = [e for e in usable if e.label is not None]
    held_out = [e for e in split(labelled, recipe)[1] if e.task not in (BARE, WRITTEN)]
    if recipe.adapt and recipe.start:
        usable = seen = _english(labelled, recipe.start, recipe)
    else:
        seen = [e for e in examples if e.named_by(recipe.blend) or not e.named_by(recipe.left_out)]
    # A blend draws its own rows from the held-out ones, and leaves the rest for the comparison.
    if not recipe.blend:
        aside = _set_aside(held_out)
        usable = [e for e in usable if position(e.subject) not in aside]
    training, calibrating = _rows(usable, recipe)
    compared = _compared(held_out, [*training, *calibrating], recipe)
    return Plan(recipe, training, calibrating, compared, seen, _fingerprint(examples, recipe))


def _english(labelled: Sequence[Example], judge: Path, recipe: Recipe) -> list[Example]:
    english = readable(labelled, judge, recipe.input_layout)
    if labelled and not english:
        raise JudgeError(
            "No labelled answer is in English, which is all that the shipped network reads. "
            "score already learns from labels in other languages. To train a network on them, "
            "give a multilingual --base."
        )
    return english


def _compared(
    held_out: Sequence[Example], used: Sequence[Example], recipe: Recipe
) -> list[Example]:
    """Held-out rows on questions that neither this training nor an earlier one has used."""
    taken = {position(e.subject) for e in used}
    if recipe.start_from:
        earlier = folder.read_trained_on(Path(recipe.start_from))
        taken |= {position(e.subject) for e in held_out if folder.content_hash(e.item) in earlier}
    unused = [e for e in held_out if e.labelled_by and position(e.subject) not in taken]
    return people_first(unused, _MOST_COMPARED, Random(recipe.seed))


def _usable(examples: Sequence[Example], recipe: Recipe) -> list[Example]:
    """Rows with a reference and, if the recipe teaches groundedness, those with only a context."""
    usable = [e for e in examples if any(map(str.strip, e.item.references))]
    if recipe.grounded:
        usable += bare_answers(usable, Random(recipe.seed))
        usable += [e for e in examples if e.grounded] + written_responses(examples)
    elif recipe.adapt:
        usable += [e for e in examples if e.grounded]
    return usable


def _set_aside(held_out: Sequence[Example]) -> set[float]:
    """The positions of the held-out questions that do not calibrate.

    They are dealt in turn, so that even a few questions, or a few with people's labels, are shared.
    """
    by_people = {position(e.subject) for e in held_out if e.labelled_by == PEOPLE}
    others = {position(e.subject) for e in held_out} - by_people
    dealt = sorted(by_people) + sorted(others)
    return set(dealt) - set(dealt[::_CALIBRATES_ONE_IN])


def people_first(examples: Sequence[Example], rows: int, random: Random) -> list[Example]:
    first = balanced([e for e in examples if e.labelled_by == PEOPLE], rows, random)
    others = [e for e in examples if e.labelled_by != PEOPLE]
    return first + balanced(others, rows - len(first), random)


def _rows(examples: Sequence[Example], recipe: Recipe) -> tuple[list[Example], list[Example]]:
    """Labelled rows for training and for checking, each with hard examples from its own side."""
    sides = []
    random = Random(recipe.seed)
    all_facts, all_written, all_near = written_facts(), written_answers(), near_misses()
    for aside, seeds in enumerate(split(examples, recipe)):
        # An empty response is wrong without asking the model, so it has nothing to teach it.
        rows = [e for e in seeds if e.label is not None and e.item.response.strip()]
        if not rows:
            raise JudgeError(
                f"No labelled answer with a reference is left to {('train', 'check')[aside]} on, "
                f"once {recipe.held_out:.0%} of the questions are held out. Give more questions."
            )
        share = recipe.held_out if aside else 1
        counts = {kind: int(count * share) for kind, count in recipe.hard_examples.items()}
        facts = [f for f in all_facts if held_out_question(f[1], recipe.held_out) == aside]
        # Whole fields are held out, so that the card's figure is for subjects never seen.
        written = [w for w in all_written if held_out_question(w.field, recipe.held_out) == aside]
        near = [n for n in all_near if held_out_question(n.field, recipe.held_out) == aside]
        seeds = [e for e in seeds if not e.grounded]
        built = hard.build(counts, seeds, facts, written, random, near)
        sides.append(weighed(rows + built, recipe))
    training, held_out = thinned(sides[0], recipe, random), sides[1]
    if len({(example.label or 0) > 0.5 for example in training}) == 1:
        raise JudgeError("The labels are all correct, or all wrong. A judge needs some of each.")
    if recipe.blend:
        drawn = (balanced(named(held_out, name), n, random) for name, n in recipe.blend.items())
        return training, [example for rows in drawn for example in rows]
    most = min(_MOST_HELD_OUT, recipe.max_rows or _MOST_HELD_OUT)
    by_people = balanced([example for example in held_out if example.human], most, random)
    return training, by_people + balanced([e for e in held_out if not e.human], most, random)


def _fingerprint(examples: Sequence[Example], recipe: Recipe) -> str:
    settings = asdict(recipe) | {"checkpoint_steps": None, "credit": None}
    if settings.pop("adapt") and recipe.start:
        settings["adapts"] = folder.Manifest.read(recipe.start).digest
    digest = hashlib.sha256(repr(settings).encode())
    for example in examples:
        digest.update(ascii(example).encode())
    return digest.hexdigest()[:16]
