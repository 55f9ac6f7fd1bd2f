"""Labelled answers, and the balanced mix of them that a judge trains on."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from random import Random

from ensemble_eval.judges.errors import JudgeError
from ensemble_eval.judges.protocol import Item
from ensemble_eval.judges.training.recipe import Recipe
from ensemble_eval.judges.training.split import held_out_model, held_out_question

PEOPLE = "people"


@dataclass(frozen=True, slots=True)
class Example:
    """An answer with its label. One with no label only lends its question to the hard examples."""

    item: Item
    label: float | None
    """0, 1, or the probability that the answer is correct."""
    task: str = ""
    model: str = ""
    human: bool = False
    """The label is a person's, so it must not also calibrate a run that this judge votes in."""
    folder: str = ""
    """The name of its file's folder, by which a recipe can name a set of many tasks."""
    weight: float = 1.0
    id: str = ""
    spans: tuple[str, ...] = ()
    """The parts of the response that its context does not support."""
    labelled_by: str = field(default=PEOPLE, repr=False)
    """Empty where the label rests on a free judge's vote, and so cannot measure one."""

    @property
    def grounded(self) -> bool:
        """Whether the label says that a context supports it, there being no reference to match."""
        return bool(self.item.context.strip()) and not any(map(str.strip, self.item.references))

    @property
    def subject(self) -> str:
        """What rows are split by: the question or, with no reference, the first passage."""
        if self.grounded:
            return self.item.context.strip().partition("\n\n")[0]
        return self.item.question or "\n".join(self.item.references)

    def named_by(self, patterns: Iterable[str]) -> str | None:
        """The first of a recipe's patterns that fits its task or its folder."""
        names = (self.task, self.folder)
        return next((p for p in patterns if any(fnmatchcase(name, p) for name in names)), None)


def split(examples: Sequence[Example], recipe: Recipe) -> tuple[list[Example], list[Example]]:
    """Rows to train on, and rows to calibrate and measure on. No question is in both."""
    training, held_out = [], []
    for example in examples:
        if held_out_question(example.subject, recipe.held_out) or example.named_by(recipe.left_out):
            held_out.append(example)
        elif not (example.named_by(recipe.held_out_models) and held_out_model(example.model)):
            training.append(example)
    return training, held_out


def weighed(examples: Sequence[Example], recipe: Recipe) -> list[Example]:
    """Each row weighted by the trust in its label, and so that ``even_labels`` sets are even."""
    keys = [(e.named_by(recipe.even_labels), (e.label or 0) > 0.5) for e in examples]
    counts = Counter(keys)
    found = []
    for example, (even, label) in zip(examples, keys, strict=True):
        weight = recipe.trust.get(example.named_by(recipe.trust) or "", 1.0)
        if even:
            weight *= (counts[even, True] + counts[even, False]) / (2 * counts[even, label])
        found.append(replace(example, weight=weight))
    return found


def thinned(examples: Sequence[Example], recipe: Recipe, random: Random) -> list[Example]:
    """The examples, with no more of a pattern's rows than the recipe's ``most`` allows."""
    kept = [example for example in examples if not example.named_by(recipe.most)]
    for pattern, rows in recipe.most.items():
        kept += balanced(named(examples, pattern), rows, random)
    return kept


def mix(examples: Sequence[Example], recipe: Recipe, random: Random) -> list[Example]:
    """The rows of one epoch: all of them, or the recipe's numbers balanced by task and model."""
    chosen = [] if recipe.mix else list(examples)
    for pattern, rows in recipe.mix.items():
        matching = named(examples, pattern)
        # Asking for more rows than there are repeats them.
        repeats, rest = divmod(rows, len(matching))
        chosen += matching * repeats + balanced(matching, rest, random)
    return balanced(chosen, recipe.max_rows, random) if recipe.max_rows else chosen


def named(examples: Sequence[Example], pattern: str) -> list[Example]:
    if matching := [example for example in examples if example.named_by([pattern])]:
        return matching
    raise JudgeError(
        f"The recipe names the task '{pattern}', which has no labelled row for that use. "
        f"The tasks are: {', '.join(sorted({e.task for e in examples}))}."
    )


def balanced(examples: Sequence[Example], rows: int, random: Random) -> list[Example]:
    """At most ``rows`` examples, shared equally among tasks, then among each task's models."""
    return [
        example
        for of_task, task_rows in _shares(examples, lambda e: e.task, rows)
        for of_model, model_rows in _shares(of_task, lambda e: e.model, task_rows)
        for example in random.sample(of_model, model_rows)
    ]


def _shares(
    examples: Sequence[Example], key: Callable[[Example], str], rows: int
) -> list[tuple[list[Example], int]]:
    """Each group with its share. What a small group cannot fill passes to the larger ones."""
    groups = defaultdict(list)
    for example in examples:
        groups[key(example)].append(example)
    shares = []
    for done, group in enumerate(sorted(groups.values(), key=len)):
        shares.append((group, min(len(group), rows // (len(groups) - done))))
        rows -= shares[-1][1]
    return shares
