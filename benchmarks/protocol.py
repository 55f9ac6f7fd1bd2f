"""The coverage protocol: redraw the questions, reveal a few labels, and check the intervals.

The truth for ``population`` is people's figure on the whole set, and for ``benchmark`` their figure
on the redrawn rows. Every fit is the product's own.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

import ensemble_eval as ee
from ensemble_eval.calibration.data import Bools, Floats, Ints, Votes, group_mean, number_rows
from ensemble_eval.calibration.differences import standings
from ensemble_eval.calibration.fit import TARGETS, draw_count
from ensemble_eval.calibration.intervals import Interval
from ensemble_eval.calibration.priors import PRIORS, Priors
from ensemble_eval.estimation.arrays import arrange
from ensemble_eval.estimation.draws import JointDraws, Wanted
from ensemble_eval.estimation.methods import Estimator
from ensemble_eval.estimation.profiles import find_profile, with_copies
from ensemble_eval.estimation.raters import with_raters
from ensemble_eval.estimation.vote_table import VoteTable
from ensemble_eval.outcomes import Outcome

LEVEL = 0.95
STANDARD_ERROR = 0.015


def repetitions(usual: int) -> int:
    """Those asked for on the command line, or else the usual number."""
    return int(sys.argv[1]) if len(sys.argv) > 1 else usual


@dataclass(frozen=True)
class World:
    """A fully labelled set to draw from, and the profile and priors that its runs start from."""

    vote_table: VoteTable
    profile: ee.Profile | None = None
    priors: Priors = PRIORS
    same_questions: bool = False
    """Every model gets its labels on the same questions."""

    @classmethod
    def of(
        cls,
        verdicts: pd.DataFrame,
        labels: pd.DataFrame,
        profile: ee.Profile | None = None,
        outcome: Outcome | None = None,
    ) -> "World":
        whole = with_raters(arrange(verdicts, labels, None, outcome))[0]
        whole = replace(whole, flipped=np.zeros_like(whole.flipped))
        return cls(take(whole, np.flatnonzero(whole.votes.labelled)), profile)

    @property
    def votes(self) -> Votes:
        return self.vote_table.votes

    @cached_property
    def _severity(self) -> Floats:
        """By rater: a least-squares fit of rows and raters, less the mean of those beside them."""
        lines = self.votes.lines
        leaderboard = self.votes.cells.leaderboard[self.votes.cell[lines.row]]
        severity = np.zeros(lines.rater.max() + 1)
        for _ in range(100):
            row = group_mean(lines.row, lines.value - severity[lines.rater])
            severity = np.nan_to_num(group_mean(lines.rater, lines.value - row[lines.row]))
        first = number_rows(leaderboard, lines.rater)[1]
        usual = group_mean(leaderboard[first], severity[lines.rater[first]])
        return severity - np.nan_to_num(group_mean(lines.rater, usual[leaderboard]))

    def true_labels(self, votes: Votes) -> Floats:
        """The average rater's, on fully labelled rows of this set."""
        if votes.by_raters is None:
            return votes.label
        return votes.label - group_mean(votes.lines.row, self._severity[votes.lines.rater])

    @property
    def truth(self) -> Floats:
        return self.votes.mean(self.true_labels(self.votes))

    def redraw(self, rng: np.random.Generator, size: int | None = None) -> VoteTable:
        """Each task's questions, drawn with replacement. One drawn twice becomes two questions."""
        votes = self.votes
        question, example = number_rows(votes.question)
        members = np.split(np.argsort(question, kind="stable"), np.cumsum(np.bincount(question)))
        task = votes.cells.task[votes.cell[example]]
        asked = (np.flatnonzero(task == one) for one in np.unique(task))
        drawn = [members[x] for own in asked for x in rng.choice(own, size or len(own))]
        question = np.repeat(np.arange(len(drawn)), [len(rows) for rows in drawn])
        sample = take(self.vote_table, np.concatenate(drawn))
        text = number_rows(question, sample.votes.text)[0]
        return replace(sample, votes=replace(sample.votes, question=question, text=text))

    def trials(
        self, labels: int, count: int, size: int | None = None, first: int = 0
    ) -> Iterator[tuple[VoteTable, Votes]]:
        """Redrawn sets with ``labels`` labels a cell, each beside its fully labelled votes.

        An answer is labelled on all of its criteria or on none.
        """
        for repetition in range(first, first + count):
            rng = np.random.default_rng([2026, labels, repetition])
            sample = self.redraw(rng, size)
            votes = sample.votes
            repeat = pd.Series(votes.cluster).groupby(votes.cluster).cumcount().to_numpy()
            answer = number_rows(votes.question, votes.cells.system[votes.cell], repeat)[0]
            answer = votes.question if self.same_questions else answer
            place = pd.Series(rng.random(len(answer))[answer]).groupby(votes.cell).rank()
            yield reveal(sample, place.to_numpy() <= labels), votes

    def with_votes(self, votes: Votes) -> "World":
        return replace(self, vote_table=replace(self.vote_table, votes=votes))

    def fooled_by(self, cell: int, share: float = 0.1) -> "World":
        """With a share of one system's answers, wrong ones that the judges fail, passed by all."""
        votes = self.votes
        wrong = np.flatnonzero((votes.cell == cell) & (votes.label == 0))
        wrong = np.random.default_rng(cell).permutation(wrong)
        rows = wrong[np.argsort(votes.score[wrong] > 0.5, kind="stable")]
        passed = np.isin(np.arange(len(votes.cell)), rows[: round(share * votes.size[cell])])
        return self.with_votes(
            replace(
                votes,
                value=np.where(passed[:, None], 1, votes.value),
                abstained=votes.abstained & ~passed[:, None],
                text=np.where(passed, votes.text.max() + 1 + np.arange(len(passed)), votes.text),
            )
        )

    def alone(self, cell: int, judge: int) -> "World":
        """One model before one judge."""
        one = take(self.vote_table, np.flatnonzero(self.votes.cell == cell))
        votes = one.votes.with_judges(np.array([judge]))
        return replace(self, vote_table=replace(one, votes=votes, judges=[one.judges[judge]]))

    def estimator(self, sample: VoteTable, method: str = "anchored", seed: int = 0) -> Estimator:
        profile = find_profile(sample, self.profile, shipped=False)[0]
        return Estimator(
            vote_table=with_copies(sample, profile),
            method=method,
            profile=profile,
            draws=draw_count(sample.votes, LEVEL),
            seed=seed,
            priors=self.priors,
        )


def take(vote_table: VoteTable, rows: Ints) -> VoteTable:
    """Some of the rows. Cells that have none left are dropped."""
    votes = vote_table.votes.take(rows)
    flipped = vote_table.flipped[np.unique(votes.cell)]
    return replace(
        vote_table,
        votes=votes.without_empty_cells(),
        exact=vote_table.exact[rows],
        flipped=flipped,
    )


def reveal(sample: VoteTable, shown: Bools) -> VoteTable:
    label = np.where(shown, sample.votes.label, np.nan)
    return replace(sample, votes=replace(sample.votes, label=label))


class Tally:
    """Intervals against truths. Each belongs to a ``system``, whose own coverage is kept too."""

    def __init__(self) -> None:
        self._parts: list[pd.DataFrame] = []

    def add(self, found: Interval, truth: Floats, system: Ints | None = None) -> None:
        estimate, lower, upper = map(np.atleast_1d, found)
        columns = {
            "repetition": len(self._parts),
            "system": np.arange(len(lower)) if system is None else system,
            "held": (lower - 1e-6 <= truth) & (truth <= upper + 1e-6),
            "width": upper - lower,
            "error": np.abs(estimate - truth),
        }
        self._parts.append(pd.DataFrame(columns).dropna())

    @property
    def table(self) -> pd.DataFrame:
        return pd.concat(self._parts)

    @property
    def coverage(self) -> float:
        return float(self.table["held"].mean())

    @property
    def each(self) -> Floats:
        """The coverage of each system."""
        return self.table.groupby("system")["held"].mean().to_numpy()

    @property
    def worst(self) -> float:
        return float(self.each.min())

    @property
    def width(self) -> float:
        return float(self.table["width"].mean())

    @property
    def error(self) -> float:
        return float(self.table["error"].mean())

    @property
    def standard_error(self) -> float:
        """Of the coverage, over the repetitions."""
        return float(self.table.groupby("repetition")["held"].mean().sem())

    def record(self) -> dict[str, float]:
        names = ("coverage", "standard_error", "worst", "width", "error")
        return {x: round(getattr(self, x), 4) for x in names} | {"repetitions": len(self._parts)}


def until_precise(
    more: Callable[[int, int, dict[str, Tally]], object], fewest: int
) -> dict[str, dict[str, float]]:
    """Records of the tallies that ``more(first, count, tallies)`` adds repetitions to."""
    tallies: dict[str, Tally] = defaultdict(Tally)
    done, count = 0, fewest
    while count:
        more(done, count, tallies)
        done += count
        # Stopping is by the error at the stated level too, lest a lucky start end it early.
        cells = len(tallies["population"].table) / done
        errors = [np.sqrt(LEVEL * (1 - LEVEL) / done / cells)]
        errors += [tally.standard_error for tally in tallies.values()]
        count = max(done // 8, 2) if max(errors) > STANDARD_ERROR else 0
    return {name: tally.record() for name, tally in tallies.items()}


def true_gaps(votes: Votes, labels: Floats, cells: Ints) -> Floats:
    """Those cells by those cells, on the questions that both answered."""
    first = number_rows(votes.cluster)[1]
    label = np.full((len(votes.cells), votes.question.max() + 1), np.nan)
    label[votes.cell[first], votes.question[first]] = group_mean(votes.cluster, labels)
    return np.ma.masked_invalid(label[cells, None] - label[cells]).mean(axis=2).filled(np.nan)


def measure(
    world: World,
    labels: int,
    count: int,
    method: str = "anchored",
    change: Callable[[VoteTable, Votes, int], VoteTable] | None = None,
    gaps: bool = False,
    tallies: dict[str, Tally] | None = None,
    apart: int | None = None,
    size: int | None = None,
    first: int = 0,
) -> dict[str, Tally]:
    """Tallies of the scores by target and, with ``gaps``, of "TARGET gaps" too.

    ``change`` may choose other labels for each trial. ``tallies`` are earlier ones to add to.
    With ``apart``, that cell is one system, and all the others are another.
    """
    tallies = defaultdict(Tally) if tallies is None else tallies
    gaps = gaps and not world.votes.family.contrast and bool(world.votes.cells.model.any())
    for number, (sample, full) in enumerate(world.trials(labels, count, size, first), first):
        estimator = world.estimator(
            change(sample, full, number) if change else sample, method, number
        )
        draws = JointDraws(estimator, estimator.fit, Wanted(differences=TARGETS * gaps))
        scores, cells = draws.figures(), full.cells
        for target, votes in zip(TARGETS, (world.votes, full), strict=True):
            # A redraw can miss every question of a small cell.
            place = np.searchsorted(_names(votes), _names(full))
            system = votes.cells.system[place] if apart is None else place == apart
            label = world.true_labels(votes)
            tallies[target].add(scores.interval(target, LEVEL), votes.mean(label)[place], system)
            found = []
            for leaderboard in np.unique(cells.leaderboard) if gaps else ():
                own = np.flatnonzero(cells.leaderboard == leaderboard)
                gap = standings(draws.paired(own, target), scores.draws.estimate[own], LEVEL)[1]
                truth = true_gaps(votes, label, place[own])[gap["first"], gap["second"]]
                found.append(np.array([*(gap[name] for name in Interval._fields), truth]))
            if found:
                *ends, truth = np.hstack(found)
                tallies[f"{target} gaps"].add(Interval(*ends), truth, np.zeros(len(truth), int))
    return tallies


def _names(votes: Votes) -> Ints:
    cells = votes.cells
    return np.ravel_multi_index(
        (cells.task, cells.criterion, cells.model, cells.opponent + 1), (2**12,) * 4
    )
