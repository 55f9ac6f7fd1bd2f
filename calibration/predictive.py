"""The default method: each unlabelled answer's label, drawn from the model's posterior."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ensemble_eval.calibration.baselines.raw import raw
from ensemble_eval.calibration.data import Bools, Floats, Ints, Votes, group_mean, number_rows
from ensemble_eval.calibration.design import build_design
from ensemble_eval.calibration.duplicates import counted_lines, distinct_answers
from ensemble_eval.calibration.fit import Fit, Outcomes
from ensemble_eval.calibration.frame import model_frame
from ensemble_eval.calibration.inference import Posterior, SampleCache, infer
from ensemble_eval.calibration.priors import PRIORS, Priors
from ensemble_eval.calibration.profile_prior import ProfilePrior
from ensemble_eval.calibration.raters import Corrections, Pools, corrections
from ensemble_eval.calibration.replicates import Replicator


@dataclass(frozen=True, eq=False)
class Predictive:
    """The fitted model of a table. Its own rows are the table's distinct answers."""

    posterior: Posterior
    answer: Ints
    """By row of the table."""

    @classmethod
    def of(
        cls,
        votes: Votes,
        profile: ProfilePrior | None,
        seed: int,
        cache: SampleCache | None = None,
        priors: Priors = PRIORS,
    ) -> Predictive:
        distinct, answer = distinct_answers(votes)
        frame = model_frame(build_design(distinct, profile, priors))
        return cls(infer(frame, seed, cache), answer)

    @property
    def votes(self) -> Votes:
        return self.posterior.frame.design.votes

    @cached_property
    def _pools(self) -> Pools:
        return Pools(self.votes)

    @cached_property
    def corrections(self) -> Corrections:
        return corrections(self.posterior, self._pools)

    @cached_property
    def label_corrections(self) -> Floats:
        """The rows of ``corrections`` by draws: what the average rater would add to the label."""
        return self.corrections.value(self.posterior)

    @cached_property
    def labels(self) -> Floats:
        """By row of the table: the average rater's label, which duplicates share."""
        label = self.votes.label.copy()
        label[self.corrections.rows] += self.label_corrections.mean(axis=1)
        return label[self.answer]

    @cached_property
    def _observed_above(self) -> Floats:
        """Cutpoints by labelled answers."""
        values, lines = self.posterior.frame.design.levels.values, counted_lines(self.votes.lines)
        levels, row = values[self.votes.criterion[lines.row]].T, number_rows(lines.row)[0]
        above = [group_mean(row, 1.0 * (lines.value >= level - 1e-6)) for level in levels[1:]]
        return np.array(above, np.float32)

    def replicator(self, rows: Ints) -> Replicator:
        return Replicator(self.posterior, self._pools, rows)

    @cached_property
    def _of_every_row(self) -> Replicator:
        return self.replicator(np.arange(len(self.votes.cell)))

    def outcomes(self, draws: Ints, rng: np.random.Generator) -> Outcomes:
        """Labels count as they are, and the model speaks for the other answers."""
        labelled, (corrected, change) = np.flatnonzero(self.votes.labelled), self.corrections
        value, above = self._of_every_row(self.posterior.sites(draws, rng), rng)
        # The corrections were worked out for evenly spaced posterior draws.
        count = len(self.posterior.informed)
        nearest = draws % count * change.shape[2] // count
        value[labelled] = self.votes.label[labelled, None]
        value[corrected] += self.label_corrections[:, nearest]
        if above is not None:
            above[:, labelled] = self._observed_above[..., None]
            above[:, corrected] += change[..., nearest]
        return Outcomes(value, above)


def mostly_silent(votes: Votes) -> Bools:
    """The cells in which most rows have no vote."""
    return votes.mean(np.all(np.isnan(votes.value), axis=1) * 1.0) > 0.5


def anchored(votes: Votes, fitted: Predictive, profile: ProfilePrior | None, seed: int) -> Fit:
    """On a criterion with labels an estimate is its posterior mean. On any other, nothing has
    measured the judges, so it is their vote, or a profile's correction of it."""
    design, distinct = fitted.posterior.frame.design, fitted.votes
    plain = raw(distinct).point
    point = plain.value[:, 0] - distinct.covariates.get("position", 0) / 2
    usual = np.where(mostly_silent(distinct), 0.5, np.nan_to_num(distinct.mean(point), nan=0.5))
    point = np.where(np.isnan(point), usual[distinct.cell], point)
    if profile:
        corrected = profile.corrects(design.patterns)[design.pattern]
        corrected &= ~(np.isnan(distinct.score) & mostly_silent(distinct)[distinct.cell])
        point = np.where(corrected, profile.probability(design.patterns)[design.pattern], point)
    checked = np.bincount(votes.criterion, votes.labelled, len(votes.levels)) > 0
    rng = np.random.Generator(np.random.SFC64([seed, 1]))
    return Fit(
        answer=fitted.answer,
        point=Outcomes(point[:, None].astype(float), plain.above),
        simulate=lambda draws: fitted.outcomes(draws, rng),
        averaged=checked[votes.cells.criterion],
        exchangeable=np.where(
            distinct.labelled, np.arange(len(point)), len(point) + design.pattern
        ),
        diagnostics=fitted.posterior.diagnostics,
    )
