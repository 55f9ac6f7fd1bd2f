"""Run the chosen method, and say what each figure rests on."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ensemble_eval.calibration import design_based
from ensemble_eval.calibration.baselines.bwrs import Soundness, bwrs
from ensemble_eval.calibration.baselines.raw import raw
from ensemble_eval.calibration.data import (
    Bools,
    CalibrationError,
    Floats,
    Ints,
    Votes,
    indicator,
)
from ensemble_eval.calibration.duplicates import own_sample, with_equal_answers
from ensemble_eval.calibration.estimands import bootstrap, with_scores
from ensemble_eval.calibration.fit import Fit, with_exact_rows
from ensemble_eval.calibration.inference import SampleCache
from ensemble_eval.calibration.label_shift import Shifted, label_shift, total_of_periods
from ensemble_eval.calibration.periods import Periods
from ensemble_eval.calibration.predictive import Predictive, anchored, mostly_silent
from ensemble_eval.calibration.priors import PRIORS, Priors
from ensemble_eval.calibration.profile_prior import ProfilePrior
from ensemble_eval.calibration.signals import of_labelled_rows_alone
from ensemble_eval.errors import InputError
from ensemble_eval.estimation.vote_table import VoteTable
from ensemble_eval.outcomes import Outcome

METHODS = ("auto", "anchored", "strict", "raw", "dawid-skene", "bwrs", "ppi")
DESIGN_BASED = ("ppi", "strict")
PUBLISHED = ("dawid-skene", "bwrs")
BASES = ("unchecked", "profile", "labels", "exact")
"""What a correction can rest on, the weakest first."""
_UNWEIGHTED = (
    "{method} cannot use weights: as published, it counts every row alike. Use anchored, strict, "
    "ppi or raw."
)


def check_method(method: str, outcome: Outcome, over: str | None = None) -> None:
    if outcome.weighted and over:
        raise InputError(
            "--over cannot follow a checklist's score. For each period's score, slice by that "
            "column with --by."
        )
    if outcome.weighted and method in PUBLISHED:
        raise InputError(_UNWEIGHTED.format(method=method))
    if method in PUBLISHED and not outcome.family.probabilities:
        raise InputError(
            f"{method} cannot estimate a {outcome.words.measure}: as published, it counts how "
            "often a judge mistakes right for wrong, and a rating is neither. Use anchored, "
            "strict, ppi or raw."
        )


def check_weights(method: str, vote_table: VoteTable) -> None:
    if method in PUBLISHED and not np.allclose(vote_table.votes.question_weight, 1):
        raise InputError(_UNWEIGHTED.format(method=method))


@dataclass(frozen=True, kw_only=True, eq=False)
class Estimator:
    """One method on one table. Each part is worked out when it is first asked for."""

    vote_table: VoteTable
    method: str
    profile: ProfilePrior | None
    draws: int
    seed: int
    final_answers: Ints | None = None
    """By row, where a question has several samples: those with one number say the same."""
    cache: SampleCache | None = None
    priors: Priors = PRIORS
    periods: Periods | None = None
    taught: Floats | None = None
    """Rows by judges: the votes that the method rests on, where heads have changed them. ``raw``
    keeps to the judges' own."""

    @property
    def carries_over(self) -> bool:
        """The default method, on periods: what the labels show of the judges holds in them all."""
        return self.periods is not None and self.method == "anchored"

    @property
    def by_row(self) -> bool:
        """The fit draws each row's outcome, and not only each cell's figure."""
        return self.method in ("anchored", "raw") and not self.carries_over

    @cached_property
    def left_out(self) -> Bools:
        """The judges that saw hardly any row but the labelled ones."""
        applies = self.method != "raw" and not self.carries_over
        return of_labelled_rows_alone(self.vote_table.judged_votes) & applies

    @cached_property
    def _judged(self) -> Votes:
        """The judged rows, with the taught votes, and without those judges'."""
        votes, gone = self.vote_table.judged_votes, self.left_out
        if self.taught is not None:
            votes = replace(votes, value=self.taught[self.vote_table.judged])
        if not gone.any():
            return votes
        value = np.where(gone, np.nan, votes.value)
        return replace(
            votes, value=value, abstained=votes.abstained & ~gone, tied=votes.tied & ~gone
        )

    @cached_property
    def predictive(self) -> Predictive:
        """The model's fit of the judged rows. Other methods take the raters' severity from it."""
        votes = self._judged
        if votes.labelled.any() and self.final_answers is not None:
            votes = with_equal_answers(votes, self.final_answers[self.vote_table.judged])
        return Predictive.of(votes, self.profile, self.seed, self.cache, self.priors)

    @cached_property
    def raw(self) -> Fit:
        return self._whole(raw(self.vote_table.judged_votes))

    @cached_property
    def anchored(self) -> Fit:
        return self._whole(anchored(self._judged, self.predictive, self.profile, self.seed))

    @cached_property
    def fit(self) -> Fit:
        if self.by_row:
            return self.raw if self.method == "raw" else self.anchored
        if self.carries_over:
            return self._over_periods()
        # Such a method corrects the rows' weighted mean, and a score moves by what is at stake.
        fit, at_stake = self._whole(self._by_cell[0]), self.vote_table.votes.at_stake
        error = {target: at_stake[:, None].astype(x.dtype) * x for target, x in fit.error.items()}
        return replace(fit, correction=at_stake * fit.correction, error=error)

    @cached_property
    def shifted(self) -> tuple[Shifted, Floats]:
        """Each period's figures, and each row's expected label."""
        assert self.periods
        whole, label = self.vote_table, self.vote_table.exact.copy()
        label[whole.judged] = np.where(np.isnan(own := label[whole.judged]), self.votes.label, own)
        votes = replace(whole.votes, label=label)
        return label_shift(votes, self.periods, self.draws, self.seed)

    def _over_periods(self) -> Fit:
        assert self.periods
        votes, (found, expected) = self.vote_table.votes, self.shifted
        scores = total_of_periods(votes, self.periods, found.draws, expected)
        return with_scores(expected, bootstrap(votes, expected, self.draws, self.seed), scores)

    @property
    def soundness(self) -> Soundness | None:
        return self._by_cell[1] if self.method == "bwrs" else None

    @cached_property
    def votes(self) -> Votes:
        """The judged rows, with the average rater's labels."""
        votes = self._judged
        if votes.by_raters is None or self.method == "raw":
            return votes
        return replace(votes, label=np.where(votes.labelled, self.predictive.labels, np.nan))

    @cached_property
    def _prediction(self) -> Floats:
        if self.method == "strict":
            return design_based.cross_fitted_prediction(self.votes, self.profile)
        return design_based.mean_vote_prediction(self.votes)

    def design_based(self, reached: Floats | None = None) -> Fit:
        """Of the judged rows' labels, or of some yes or no that those give."""
        votes, strict = self.votes, self.method == "strict"
        if reached is not None:
            votes = replace(votes, label=reached, levels=(np.arange(2.0),) * len(votes.levels))
        return design_based.design_based(votes, self._prediction, strict, self.draws, self.seed)

    @cached_property
    def _by_cell(self) -> tuple[Fit, Soundness | None]:
        """The fit of a method that speaks of whole cells."""
        soundness, settings = None, (self.profile, self.draws, self.seed)
        try:
            if self.method == "bwrs":
                fit, soundness = bwrs(self.votes, *settings)
            elif self.method == "dawid-skene":
                from ensemble_eval.calibration.baselines.dawid_skene import dawid_skene

                fit = dawid_skene(self.votes, *settings)
            else:
                fit = self.design_based()
        except CalibrationError as error:
            raise InputError(str(error)) from None
        return fit if self.votes.by_raters is None else self._with_raters_error(fit), soundness

    def _with_raters_error(self, fit: Fit) -> Fit:
        """With what is unknown of the raters' severity, which moves each cell's labels."""
        votes, model = self.votes, self.predictive
        changes = np.zeros((len(model.votes.cell), model.label_corrections.shape[1]), np.float32)
        changes[model.corrections.rows] = model.label_corrections
        cell = votes.cell[votes.labelled]
        means = indicator(cell, len(votes.cells), 1 / votes.labels[cell])
        moved = means @ changes[model.answer[votes.labelled]]
        moved = (moved - moved.mean(axis=1, keepdims=True))[:, np.arange(self.draws) % len(moved.T)]
        error = {target: draws + moved for target, draws in fit.error.items()}
        return replace(fit, error=error, diagnostics=fit.diagnostics or model.posterior.diagnostics)

    def _whole(self, fit: Fit) -> Fit:
        whole = self.vote_table
        if np.isnan(whole.exact).all():
            return fit
        return with_exact_rows(fit, whole.votes, whole.exact, whole.judged, whole.certain_cells)

    @cached_property
    def checked(self) -> Bools:
        """The cells whose figure rests on labels."""
        votes = self.vote_table.judged_votes
        if self.carries_over:
            return votes.labels > 0
        if self.method in DESIGN_BASED:
            return own_sample(votes).labels > 0
        labels = np.bincount(votes.cells.criterion, votes.labels)[votes.cells.criterion]
        return (labels > 0) & (self.method != "raw") & ~self.vote_table.exact_cells

    @cached_property
    def voted(self) -> Bools:
        """The cells that have a raw figure."""
        return self.vote_table.votes.total(~np.isnan(self.raw.point.value[self.raw.answer, 0])) > 0

    @cached_property
    def known(self) -> Bools:
        """The cells that have a figure. A rate with no evidence may be anything from 0 to 1."""
        anything = self.vote_table.votes.family.probabilities or self.method in DESIGN_BASED
        return self.checked | self.voted | anything

    @cached_property
    def basis(self) -> Ints:
        """By cell: an index into ``BASES``."""
        assumed = self.profile is not None and self.method in ("anchored", *PUBLISHED)
        silent = mostly_silent(self.vote_table.judged_votes) | self.vote_table.exact_cells
        return np.select([self.vote_table.certain_cells, self.checked], [3, 2], assumed & ~silent)
