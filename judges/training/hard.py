"""Hard examples whose labels are true by construction.

Labels made by a rule teach a judge only what that rule knows. These cover what rules get wrong.
"""

from collections.abc import Callable, Mapping, Sequence
from random import Random
from typing import TypeVar

from ensemble_eval.judges.errors import JudgeError
from ensemble_eval.judges.protocol import Item
from ensemble_eval.judges.training import hard_exact
from ensemble_eval.judges.training.examples import Example
from ensemble_eval.judges.training.hard_exact import Built
from ensemble_eval.judges.training.hard_near import NearMiss
from ensemble_eval.judges.training.hard_reports import report
from ensemble_eval.judges.training.hard_text import Fact, Texts
from ensemble_eval.judges.training.hard_written import Written

TASK_PREFIX = "hard/"
_TRIES_PER_EXAMPLE = 60
_Source = TypeVar("_Source")


def build(
    counts: Mapping[str, int],
    seeds: Sequence[Example],
    facts: Sequence[Fact],
    written: Sequence[Written],
    random: Random,
    near: Sequence[NearMiss] = (),
) -> list[Example]:
    """Up to ``counts[kind]`` different examples of each kind, from the questions of ``seeds``."""
    texts = Texts(seeds, facts)
    questions = list({seed.item.question: seed.item for seed in seeds}.values())

    makers: dict[str, Callable[[Random], Built]] = {
        "number": _drawn_from(questions, hard_exact.number),
        "date": _drawn_from(questions, hard_exact.date),
        "formula": _drawn_from(questions, hard_exact.formula),
        "symbols": _drawn_from(questions, hard_exact.symbols),
        "option": _drawn_from(questions, hard_exact.option),
        "alias": texts.alias,
        "span": texts.span,
        "peer": texts.peer,
        "long-peer": texts.long_peer,
        "gaming": texts.gaming,
        "unanswerable": texts.unanswerable,
        "explanation": texts.explanation,
        "passage": texts.passage,
        "fact": texts.fact,
        "edit": texts.edit,
        "report": report,
        "near-miss": _drawn_from(near, NearMiss.answer),
        "written": _drawn_from(written, Written.answer),
        "written-peer": _drawn_from(written, Written.against_peer),
        "written-long": _drawn_from(written, lambda each, r: each.against_paragraph(written, r)),
    }
    examples = []
    for kind, count in counts.items():
        if kind not in makers:
            raise JudgeError(f"No hard examples of kind '{kind}'. Use: {', '.join(makers)}.")
        made: dict[Item, bool] = {}
        for _ in range(count * _TRIES_PER_EXAMPLE):
            if built := makers[kind](random):
                made.setdefault(*built)
            if len(made) == count:
                break
        examples += [
            Example(item, float(label), TASK_PREFIX + kind) for item, label in made.items()
        ]
    return examples


def _drawn_from(
    pool: Sequence[_Source], make: Callable[[_Source, Random], Built]
) -> Callable[[Random], Built]:
    return lambda random: make(random.choice(pool), random) if pool else None
