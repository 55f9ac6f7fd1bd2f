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
from ensemble_eval.calibration.predictor import CLUSTERS, Sites, linear_predictor
from ensemble_eval.calibration.priors import PRIORS, Priors
from ensemble_eval.calibration.profile_prior import ProfilePrior
from ensemble_eval.calibration.raters import Corrections, Pools, corrections

_PAST_EVERY_CUTPOINT = np.float32(100)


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

    def replicate(self, rows: Ints, sites: Sites, rng: np.random.Generator) -> Outcomes:
        """Labels for these answers, by as many raters as a labelled one usually has."""
        frame, votes = self.posterior.frame, self.votes
        design, found = frame.design, self.posterior.parameters(sites)
        patterns, pattern = np.unique(design.pattern[rows], return_inverse=True)
        latent = linear_predictor(found, design.terms.take(patterns))[pattern]

        def normal(count: int) -> Floats:
            return rng.standard_normal((count, latent.shape[1]), np.float32)

        if (unseen := design.terms.unseen[patterns][pattern]).any():
            latent += unseen[:, None] * found.steepness * normal(len(rows))
        left = np.zeros(latent.shape[1], np.float32)
        for name, variance in zip(CLUSTERS, found.cluster_variance, strict=True):
            clusters, cluster = np.unique(frame.clusters[name][rows], return_inverse=True)
            seen = np.isin(clusters, frame.shared[name]) & (name != "row")
            if len(clusters) < len(rows) or seen.any() or self._pools.usual > 1:
                effect = normal(len(clusters))
                effect[seen] = sites[name][np.searchsorted(frame.shared[name], clusters[seen])]
                latent += (effect * np.sqrt(variance))[cluster]
            else:
                left += variance

        group, criterion = (
            design.terms.group[patterns][pattern],
            _rows_or_one(votes.criterion[rows]),
        )
        uniform = rng.random(latent.shape, np.float32)
        latent[uniform < found.contamination[:, 0][group]] = -_PAST_EVERY_CUTPOINT
        latent[uniform > (1 - found.contamination[:, 1])[group]] = _PAST_EVERY_CUTPOINT

        raters = self._pools.assign(rows, self._pools.usual)
        above = np.zeros((found.cutpoints.shape[1], *latent.shape), np.uint8)
        for rater in map(_rows_or_one, raters):
            score = normal(len(rows))
            score *= np.sqrt(found.noise_variance + left)[rater]
            score += latent
            if rater.any():
                score -= (votes.side[rows] * (rater > 0))[:, None] * found.severity[rater]
            for number, count in enumerate(above):
                count += score > found.cutpoints[:, number][criterion]
        steps = (np.diff(design.levels.values) / len(raters)).astype(np.float32)[criterion]
        value = sum(count * step[:, None] for count, step in zip(above, steps.T, strict=True))
        return Outcomes(
            np.asarray(value), above * np.float32(1 / len(raters)) if len(above) > 1 else None
        )

    def outcomes(self, draws: Ints, rng: np.random.Generator) -> Outcomes:
        """Labels count as they are, and the model speaks for the other answers."""
        votes, (corrected, change) = self.votes, self.corrections
        drawn = self.replicate(
            np.flatnonzero(~votes.labelled), self.posterior.sites(draws, rng), rng
        )
        # The corrections were worked out for evenly spaced posterior draws.
        nearest = (
            draws % len(self.posterior.informed) * change.shape[2] // len(self.posterior.informed)
        )
        value = np.empty((len(votes.cell), len(draws)), np.float32)
        value[~votes.labelled], value[votes.labelled] = (
            drawn.value,
            votes.label[votes.labelled, None],
        )
        value[corrected] += self.label_corrections[:, nearest]
        if drawn.above is None:
            return Outcomes(value)
        above = np.empty((len(drawn.above), *value.shape), np.float32)
        above[:, ~votes.labelled], above[:, votes.labelled] = (
            drawn.above,
            self._observed_above[..., None],
        )
        above[:, corrected] += change[..., nearest]
        return Outcomes(value, above)


def _rows_or_one(numbers: Ints) -> Ints:
    """Only the first, where all are equal: it broadcasts to the same, at less cost."""
    return numbers[:1] if (numbers == numbers[:1]).all() else numbers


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
