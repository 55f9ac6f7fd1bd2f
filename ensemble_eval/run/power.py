"""The power to decide an open gap: which labels, or how many more questions."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri

from ensemble_eval.calibration.data import Bools, Votes
from ensemble_eval.calibration.differing import differing_rows
from ensemble_eval.calibration.duplicates import shared_labels
from ensemble_eval.calibration.sequential import GapTest
from ensemble_eval.charts.shapes import Span
from ensemble_eval.charts.wording import name, names
from ensemble_eval.estimation.results import Result
from ensemble_eval.estimation.vote_table import turned
from ensemble_eval.messages import counted
from ensemble_eval.readers.rubric import UNNAMED
from ensemble_eval.run.source import Source
from ensemble_eval.tables import criteria

LARGEST_ROUND = 200
# What the judges' assumed error is worth, in labels.
_LABELS_ASSUMED = 20
# Below this share of a gap's variance, judge error is not what keeps it open.
_WORTH_LABELLING = 0.1
_FAR_MORE = 100
_SUGGESTED_FOLDER = "run"


@dataclass(frozen=True)
class Step:
    """One thing to do, and the command that does it."""

    text: str
    verb: str
    command: str
    in_a_browser: bool = False
    """It labels rows that have a text to show."""
    labels: int = 0
    """How many should decide a gap, if it is about one and labels would do it."""

    def __str__(self) -> str:
        return f"{self.text} Run: {self.command}"


def step(source: Source, text: str, verb: str, *options: object) -> Step:
    """A step whose command works on this run."""
    folder = source.run.path if source.run and source.run.database.file else None
    if folder is None:
        text += f" First keep the run: repeat your command with --out {_SUGGESTED_FOLDER}."
    words = ["ensemble-eval", verb, folder or _SUGGESTED_FOLDER, *options]
    readable = verb == "label" and source.run is not None and source.run.has_text
    return Step(text, verb, shlex.join(map(str, words)), readable)


def row_noun(source: Source) -> str:
    """What one row is called. On several criteria, an answer is several ratings."""
    several, words = len(source.vote_table.scales) > 1, source.outcome.words
    return (several and words.planned) or words.judged


def has_fallible_judges(source: Source) -> bool:
    return bool({*source.vote_table.judges_as_given} - {*source.vote_table.exact_judges})


def open_rows(source: Source, among: Bools | bool = True) -> int:
    """How many labels can still be given. Identical answers take one between them."""
    votes = shared_labels(source.vote_table.votes)
    known = np.bincount(votes.text, votes.labelled)[votes.text] > 0
    return len(np.unique(votes.text[among & ~known & np.isnan(source.vote_table.exact)]))


@dataclass(frozen=True)
class _Power:
    differing: Bools
    questions: int
    labels: int
    """Those that would decide the gap if it holds, or 0 where labels would not."""
    could_turn: bool
    """Labels could move the gap far enough to decide it, or to reverse it."""
    times: float
    """How many times as many questions would decide it."""


def advise(
    source: Source,
    result: Result,
    anchor: str,
    gaps: Mapping[str, Span],
    criterion: str = UNNAMED,
    tests: Mapping[str, GapTest] | None = None,
    flags: Sequence[str] = (),
) -> Step:
    """The step that does most for these models' gaps to ``anchor``, nearest first.

    Each gap is measured from the value that its interval has to leave out, and so are the
    ``tests`` of those that a gate decides. ``flags`` are the options that repeat the gate.
    """
    noun, among = row_noun(source), source.vote_table.rows_behind(criterion=criterion)
    on = f" on {name(criterion)}" * (len(source.vote_table.scales) > 1)
    powers = {
        model: _power(source, result, (model, anchor), criterion, gap, among, tests or {})
        for model, gap in gaps.items()
    }
    hopeful = {model: one for model, one in powers.items() if one.labels or one.could_turn}
    model, nearest = next(iter(powers.items()))
    needed = (
        f"about {nearest.times:.2g} times as many questions "
        f"({_rounded(nearest.times * nearest.questions):,})"
        if nearest.times < _FAR_MORE - 1
        else f"over {_FAR_MORE} times as many questions"
    )
    if not hopeful:
        text = (
            f"Add questions, with --add: deciding between {name(anchor)} and {name(model)}{on} "
            f"takes {needed}, if the gap holds."
        )
        text += " Labels would not do it." * bool(open_rows(source))
        if result.target == "benchmark" or result.method == "raw":
            return step(source, f"{text} Meanwhile, check how the judges err.", "audit")
        text += f" If only these {nearest.questions:,} questions matter, score just them."
        return step(source, text, source.outcome.command, "--target", "benchmark", *flags)

    count = open_rows(source, np.any([one.differing for one in hopeful.values()], axis=0))
    decisive = all(one.labels for one in hopeful.values())
    # An answer is picked whole, so a label on one criterion brings one on each of the others.
    labels = sum(one.labels for one in hopeful.values()) * round(len(among) / among.sum())
    budget = min(count, labels if decisive else LARGEST_ROUND)
    rows = counted(count, f"unlabelled {noun}")
    text = (
        f"Label {'the' if budget == count else f'{budget:,} of the'} {rows} that could separate "
        f"{name(anchor)} from {names(list(hopeful))}{on}."
    )
    if decisive:
        text += " That should decide it, if the estimates hold."
    else:
        text += " They could change which is ahead"
        text += "." if nearest.labels else f"; if not, it takes {needed}."
    chosen = [word for model in hopeful for word in ("--model", model)]
    found = step(source, text, "label", "--baseline", anchor, *chosen, "--budget", budget)
    return replace(found, labels=budget * decisive)


def _power(
    source: Source,
    result: Result,
    models: tuple[str, str],
    criterion: str,
    gap: Span,
    rows: Bools,
    tests: Mapping[str, GapTest],
) -> _Power:
    votes, sides = source.vote_table.votes, source.vote_table.models.get_indexer(list(models))
    anywhere = differing_rows(votes, sides[1], sides[:1])
    differing = anywhere & rows
    count = 0 if result.method == "raw" else open_rows(source, differing)
    reach = ndtri((1 + result.level) / 2)
    now, needed = ((gap.upper - gap.lower) / 2 / reach) ** 2, (gap.estimate / reach) ** 2
    asked, floor = _asked(votes, differing, rows, *sides), 0.0
    if test := tests.get(models[0]):
        return _Power(anywhere, len(asked), *_power_of_test(test, result, count))
    if not count:
        floor = now
    elif result.target == "population" and source.outcome.levels:
        chance = result.answers["probability"].to_numpy()
        floor = min(_sampling_variance(votes, differing, chance, asked, sides[0]), now)
    elif result.target == "population":
        own = result.estimates[criteria(result.estimates) == criterion]
        own = own[own["model"].isin(models)]
        floor = now * (1 - own["judge_share"].mean())
    labels = 0
    if count and (floor < needed or not floor):
        # Labels teach the model the judges' errors, and settle their own rows.
        known = _LABELS_ASSUMED + (differing & votes.labelled).sum()
        budgets = np.arange(1, count + 1)
        left = (now - floor) * (1 - budgets / count) * np.sqrt(known / (known + budgets))
        labels = min(count, 5 * -(-int(budgets[np.argmax(floor + left <= needed)]) // 5))
    swing, size = np.sqrt(now - floor), np.sqrt(needed)
    return _Power(
        anywhere,
        len(asked),
        labels,
        bool(now - floor > _WORTH_LABELLING * now and swing > min(size, np.sqrt(floor) - size)),
        max(max(floor, 1e-12) / max(needed, 1e-15), 1.2),
    )


def _power_of_test(test: GapTest, result: Result, count: int) -> tuple[int, bool, float]:
    """The last three fields of ``_Power``, where ``count`` labels can still be given."""
    alpha = (1 - result.level) / 2

    def ends(labels: int) -> tuple[float, float]:
        found = test.after(test.unlabelled * labels / count) if count else test
        return found.interval(result.target, alpha, alpha)

    now, (lower, upper) = test.interval(result.target, alpha, alpha), ends(count)
    # New labels move the estimate too, so some room is left for that where there is any.
    room = min(float(np.linalg.norm(test.after(1).errors)), max(lower, -upper) / 2)
    budgets = np.unique(np.minimum(10 * np.ceil(np.geomspace(1, 1 + count / 10, 30)), count))
    decisive = (int(n) for n in budgets if n and max(ends(n) * np.array([1, -1])) >= max(room, 0))
    could_turn = count > 0 and 1 - ((upper - lower) / (now[1] - now[0])) ** 2 > _WORTH_LABELLING
    times = ((upper - lower) / 2) ** 2 / max(test.estimate**2, 1e-15)
    return next(decisive, 0), bool(could_turn), max(times, 1.2)


def _asked(votes: Votes, differing: Bools, rows: Bools, model: int, anchor: int) -> np.ndarray:
    """The questions that the gap rests on."""
    if votes.family.contrast and differing.any():
        return np.unique(votes.question[differing])
    by = votes.cells.model[votes.cell]
    own, other = (votes.question[rows & (by == side)] for side in (model, anchor))
    shared = np.intersect1d(own, other)
    return shared if len(shared) else np.unique(votes.question)


def _sampling_variance(
    votes: Votes, differing: Bools, chance: np.ndarray, asked: np.ndarray, model: int
) -> float:
    """The variance of the gap that would be left if every row had a label."""
    chance, paired = turned(np.nan_to_num(chance, nan=0.5), votes.negative), votes.family.contrast
    sign = np.where(paired | (votes.cells.model[votes.cell] == model), 1.0, -1.0)
    weight = sign * differing * votes.weight
    gaps = np.bincount(votes.question, weight * (chance - 0.5 * paired))[asked]
    noise = (weight**2 * chance * (1 - chance)).sum()
    return float((gaps.var() * len(asked) + noise + 1) / len(asked) ** 2)


def _rounded(number: float) -> int:
    return int(float(f"{number:.2g}"))
