"""The part of a pilot run that a plan can learn from."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ensemble_eval.calibration.data import Votes, majority
from ensemble_eval.calibration.shares import Array, whole_questions
from ensemble_eval.calibration.weights import design_weights
from ensemble_eval.errors import InputError
from ensemble_eval.estimation.raters import with_raters
from ensemble_eval.planning.designs import Design
from ensemble_eval.planning.search import Trial
from ensemble_eval.run.source import Source

_MOST_ROWS = 20_000
_MOST_TRIAL_LABELS, _TRAFFIC_ROWS = 4000, 1000
_LEAST_COVERAGE = 0.8
_LEAST_SHARED_ROWS = 50
_LEAST_LABELS, _FEW_LABELS = 20, 200


@dataclass(frozen=True, kw_only=True, eq=False)
class Pilot:
    votes: Votes
    rows: Array
    """Which of the run's rows those are."""
    truth: Array
    """The labels or, with too few of them, the whole panel's vote."""
    weight: Array
    has_labels: bool
    known: Array
    """The judges that saw enough of the rows to be tried in any role."""
    applies: Array
    """(rows, judges): the row is of one of the judge's criteria."""
    as_run: Design
    notes: list[str]

    def trial(self, seed: int) -> Trial:
        """Few enough rows to try thousands of designs on."""
        question = self.votes.question
        graded = whole_questions(question, ~np.isnan(self.truth), _MOST_TRIAL_LABELS, seed)
        typical = whole_questions(question, np.ones_like(graded), _TRAFFIC_ROWS, seed)
        rows = graded | typical
        return Trial(
            value=self.votes.value[rows].astype(float),
            applies=self.applies[rows],
            truth=self.truth[rows],
            weight=(self.weight * graded)[rows],
            traffic=typical[rows] / typical.sum(),
            question=question[rows],
        )


def study(source: Source, seed: int) -> Pilot:
    vote_table = with_raters(source.vote_table)[0]
    votes, names, notes = vote_table.votes, vote_table.judges, []
    rows = np.isnan(vote_table.exact)
    if np.isnan(votes.value).all():
        raise InputError("No judge voted on this run's answers, so there is nothing to choose.")
    verdicts, row = vote_table.sources["verdicts"]
    seen = np.zeros(votes.value.shape, dtype=bool)
    for judge, name in enumerate(names):
        seen[row[(verdicts["judge"] == name).to_numpy()], judge] = True
    # A judge may be one of some criteria only, as a metric is.
    applies = pd.DataFrame(seen).groupby(votes.criterion).any().to_numpy()[votes.criterion]
    seen |= ~applies

    # A dear judge is often tried on a part of the pilot. Then that part is the pilot.
    shared = rows & seen.all(1)
    partial = seen[rows].mean(0).min() < _LEAST_COVERAGE and not source.stages
    labels_kept = 2 * votes.labelled[shared].sum() >= votes.labelled.sum()
    if partial and shared.sum() >= _LEAST_SHARED_ROWS and labels_kept:
        rows = shared
        notes.append(f"The plan rests on the {rows.sum():,} rows that every judge saw.")
    known = (seen[rows].mean(0) >= _LEAST_COVERAGE) & ~np.isin(names, source.routed)
    if not known.any():
        raise InputError("No judge saw most of the pilot's rows. Finish judging it, then plan.")
    if not known.all():
        notes.append(
            f"{', '.join(np.array(names)[~known])} saw only some of the pilot's rows, and can be "
            "planned only as it was run. A pilot with every judge on every row allows more."
        )

    weight = np.zeros(len(rows))
    weight[votes.labelled] = design_weights(votes)
    labelled = votes.labelled
    if votes.checklists:
        # A criterion's stake means something only beside the others of its answer.
        labelled = np.isin(votes.sample, votes.sample[labelled])
    rows = whole_questions(votes.question, rows, _MOST_ROWS, seed) | (rows & labelled)
    votes, weight = votes.take(np.flatnonzero(rows)).without_empty_cells(), weight[rows]
    truth, labels = votes.label, int(votes.labelled.sum())
    if labels < _LEAST_LABELS:
        truth, weight = majority(votes.score), 1.0 * ~np.isnan(votes.score)
        notes.append(
            f"The pilot has {labels or 'no'} labels, so agreement is with the whole panel's vote, "
            "and the widths assume judges of usual quality. Label it first for a plan to rely on."
        )
    elif labels < _FEW_LABELS:
        notes.append(f"With {labels} labels in the pilot, the choice among judges is a rough one.")
    return Pilot(
        votes=votes,
        rows=rows,
        truth=truth,
        weight=weight,
        has_labels=labels >= _LEAST_LABELS,
        known=known,
        applies=applies[rows],
        as_run=_as_run(source),
        notes=[*notes, *_about_labels(votes)],
    )


def _about_labels(votes: Votes) -> list[str]:
    notes, criteria = [], np.unique(votes.cells.criterion)
    if (raters := len(votes.lines.row) / max(votes.labelled.sum(), 1)) > 1.5:
        notes.append(
            f"A label is one row rated as in the pilot, by about {raters:.0f} people. Let "
            "--label-cost be the price of them all."
        )
    if 0 < len(np.unique(votes.criterion[votes.labelled])) < len(criteria):
        notes.append("Some criteria have no labels, so their widths assume usual judges.")
    if votes.checklists:
        notes.append("A row, and so a label or a verdict, is one answer on one of its criteria.")
    if len(criteria) > 1:
        notes.append(
            "A row, and so a label, is one answer on one criterion. A width is a mean over the "
            "criteria, each in the points of its own scale."
        )
    return notes


def _as_run(source: Source) -> Design:
    """The pilot's own panel. A cascade's judges that stand outside its stages are left out."""
    names = source.vote_table.judges
    stages = [stage for stage in source.stages if set(stage.judges) & set(names)]
    if len(stages) < 2:
        return Design((tuple(range(len(names))),))
    columns = (tuple(names.index(j) for j in stage.judges if j in names) for stage in stages)
    return Design(tuple(columns), tuple(stage.doubtful for stage in stages[:-1]))
