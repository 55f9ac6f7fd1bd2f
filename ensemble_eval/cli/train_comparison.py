"""Whether a newly trained judge beats the shipped one, on questions that neither has seen."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from ensemble_eval.auditing.balanced import Confusion
from ensemble_eval.calibration.data import majority
from ensemble_eval.calibration.shares import Array
from ensemble_eval.cli import console
from ensemble_eval.judges.protocol import Verdict
from ensemble_eval.judges.training.examples import PEOPLE, Example
from ensemble_eval.judges.training.split import position
from ensemble_eval.judging.specs import build_judge
from ensemble_eval.messages import listed
from ensemble_eval.views.terminal.screen import say

FILE = "comparison.json"
_ALPHA = 0.05
_CHUNK = 64
_FEW_ANSWERS = 200
_FEW_QUESTIONS = 30


@dataclass(frozen=True)
class Comparison:
    """Balanced agreement with the labels of people, or with all the others."""

    kind: str
    """``encoder`` or ``grounded``."""
    labelled_by: str
    answers: int
    questions: int
    new: float
    shipped: float
    new_passes_wrong: float
    """The share of wrong answers that it passes."""
    shipped_passes_wrong: float
    gain: float
    lower: float
    upper: float


def compare(
    examples: Sequence[Example], out: Path, progress: Callable[[str, int, int], None]
) -> list[Comparison]:
    found = []
    for kind in ("encoder", "grounded"):
        if not (rows := [e for e in examples if e.grounded == (kind == "grounded")]):
            continue
        judges = build_judge(f"{kind}:{out.absolute()}"), build_judge(kind)
        familiar = judges[1].trained_on([e.item for e in rows])
        if any(familiar):
            console.warn(
                f"The shipped judge was trained on {sum(familiar):,} of the held-out answers, "
                "so the comparison leaves them out."
            )
        rows = [e for e, seen in zip(rows, familiar, strict=True) if not seen]
        votes = np.zeros((len(rows), len(judges)))
        for start in range(0, len(rows), _CHUNK):
            progress("Comparing", start, len(rows))
            items = [e.item for e in rows[start : start + _CHUNK]]
            for column, judge in enumerate(judges):
                votes[start : start + _CHUNK, column] = [_vote(v) for v in judge.judge(items)]
        found += measure(kind, rows, votes)
    return found


def _vote(verdict: Verdict) -> float:
    """An abstention counts as a coin would, so that no judge wins by skipping the hard rows."""
    if verdict.failed:
        return np.nan
    return 0.5 if verdict.value is None else verdict.value


def measure(kind: str, rows: Sequence[Example], votes: Array) -> list[Comparison]:
    """From the new and the shipped judge's ``votes``. Labels of one class alone give nothing."""
    labels, votes = majority(np.array([e.label for e in rows], dtype=float)), majority(votes)
    questions = np.unique([position(e.subject) for e in rows], return_inverse=True)[1]
    by_people = np.array([e.labelled_by == PEOPLE for e in rows], dtype=bool)
    counts = ~np.isnan(votes).any(axis=1) & (labels != 0.5)
    found = []
    for at in (by_people & counts, ~by_people & counts):
        if len(set(labels[at])) < 2:
            continue
        confusion = Confusion(votes[at], labels[at], np.ones(at.sum()), questions[at])
        gain, lower, upper = confusion.differences(0, np.array([1]), _ALPHA).interval
        passes_wrong = votes[at & (labels == 0)].mean(axis=0)
        found.append(
            Comparison(
                kind,
                listed(sorted({e.labelled_by for e in compress(rows, at)})),
                answers=int(at.sum()),
                questions=len(set(questions[at])),
                new=confusion.balanced(0, _ALPHA).estimate,
                shipped=confusion.balanced(1, _ALPHA).estimate,
                new_passes_wrong=passes_wrong[0],
                shipped_passes_wrong=passes_wrong[1],
                gain=gain.item(),
                lower=lower.item(),
                upper=upper.item(),
            )
        )
    return found


def win(comparisons: Sequence[Comparison]) -> Comparison | None:
    """The one that shows a gain. A teacher's does not stand if people's labels point against it."""
    if any(each.labelled_by == PEOPLE and each.gain < 0 for each in comparisons):
        return None
    return next((each for each in comparisons if each.lower > 0), None)


def conclude(comparisons: Sequence[Comparison], out: Path) -> None:
    """Print the comparison and its advice, and keep both in the judge's folder."""
    recommended = []
    for kind in dict.fromkeys(each.kind for each in comparisons):
        own = [each for each in comparisons if each.kind == kind]
        _show(own)
        if won := win(own):
            recommended.append(kind)
            say(
                f"The new judge wins on the labels by {won.labelled_by}. "
                f"Use it with --judge {kind}:{out}, in place of {kind}. "
                "People's labels that it was given cannot also calibrate it: score needs new ones."
            )
        else:
            say(f"Keep the shipped judge, --judge {kind}. {_why_not(own)}")
    if not comparisons:
        say(
            "Keep the shipped judge: the new one could not be compared with it. That takes right "
            "and wrong answers, labelled by people or an LLM judge, on held-out questions that "
            "did not calibrate it. Label answers to more questions, or give an LLM as --teacher."
        )
    record = {"recommended": recommended, "comparisons": [asdict(each) for each in comparisons]}
    (out / FILE).write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")


def _show(comparisons: Sequence[Comparison]) -> None:
    table = console.new_table(
        f"Balanced agreement beside the shipped {comparisons[0].kind} judge, on unseen questions",
        *("labels by", "answers", "questions", "new", "shipped", "gain [95% interval]"),
    )
    for each in comparisons:
        table.add_row(
            console.plain(each.labelled_by),
            *(f"{count:,}" for count in (each.answers, each.questions)),
            *(f"{share:.3f}" for share in (each.new, each.shipped)),
            f"{each.gain:+.3f} [{each.lower:+.3f}, {each.upper:+.3f}]",
        )
    console.out.print()
    console.out.print(table)
    first = comparisons[0]
    say(
        f"Of the answers that {first.labelled_by} called wrong, it passes "
        f"{first.new_passes_wrong:.0%}, and the shipped judge {first.shipped_passes_wrong:.0%}."
    )


def _why_not(comparisons: Sequence[Comparison]) -> str:
    first, largest = comparisons[0], max(comparisons, key=lambda each: each.answers)
    if largest.lower > 0:
        return (
            f"The new one is nearer to {largest.labelled_by}, but seems further from people. "
            "Label more answers, and check that teacher against them with ensemble-eval audit."
        )
    finding = "show that the new one is worse" if first.upper < 0 else "show no clear gain"
    if largest.questions < _FEW_QUESTIONS:
        helps = f"labels on more questions (it was compared on {largest.questions})"
    elif largest.answers < _FEW_ANSWERS:
        helps = "more labels, above all of the rarer kind, right or wrong"
    else:
        helps = "more labels, or more --epochs"
    if largest.labelled_by == PEOPLE:
        helps += ", or an LLM judge's verdicts in the run, which then teach it too"
    return (
        f"The labels by {first.labelled_by} {finding}. What would help: {helps}. "
        "Meanwhile score adapts the shipped judge to people's labels, with no training."
    )
