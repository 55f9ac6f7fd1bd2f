"""Bayesian win rate sampling (arXiv 2411.04424): undo each judge's errors, then pool."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import betaincinv, ndtr

from ensemble_eval.calibration.baselines.confusion import confusion, confusion_elsewhere, said
from ensemble_eval.calibration.data import CalibrationError, Floats, Votes, majority, number_rows
from ensemble_eval.calibration.design_based import labelled_ties, mean_vote_prediction
from ensemble_eval.calibration.estimands import Draws, bootstrap, normal_scores, with_scores
from ensemble_eval.calibration.fit import Fit
from ensemble_eval.calibration.patterns import count_outcomes, count_patterns
from ensemble_eval.calibration.profile_prior import ProfilePrior
from ensemble_eval.calibration.weights import likelihood_weights

# Ties and abstentions are halves, in the rate and the accuracies alike, so the correction holds.
_SAYS_YES = np.array([0, 0.5, 1, 0.5])
_IS_YES = np.array([0, 0.5, 1])


@dataclass(frozen=True, kw_only=True, eq=False)
class Soundness:
    """Both are cells by judges, and NaN where the judge cast no vote."""

    dropped: Floats
    """The share of draws that fell outside (0, 1)."""
    above_chance: Floats
    """The probability that the judge's two accuracies add up to more than 1."""


def bwrs(
    votes: Votes, profile: ProfilePrior | None, count: int, seed: int
) -> tuple[Fit, Soundness]:
    patterns, pattern = count_patterns(votes)
    said_yes = np.rint(2 * np.nan_to_num(majority(votes.score), nan=0.5)).astype(int)
    # The labelled samples of one question count as one label between them.
    cluster, rng = votes.cluster[votes.labelled], np.random.default_rng(seed)
    weights = likelihood_weights(votes, number_rows(votes.cell, said_yes)[0])
    outcomes = count_outcomes(votes, pattern, weights / np.bincount(cluster)[cluster])
    counts = confusion(patterns, outcomes) + confusion_elsewhere(patterns, outcomes, profile)
    if not counts.any():
        raise CalibrationError(
            "bwrs needs the judges' accuracies. Give it labels or a profile, "
            "or use the default method."
        )
    totals = np.zeros((len(votes.cells), patterns.codes.shape[1], 4))
    np.add.at(totals, patterns.cell, said(patterns) * patterns.rows[:, None, None])
    values = np.where(votes.labelled, votes.label, mean_vote_prediction(votes))
    base = bootstrap(votes, values, count, seed)
    sampling = ndtr(normal_scores(base.of["population"], rng))
    population, benchmark = np.zeros((2, len(votes.cells), count))
    dropped, above_chance = np.full((2, *totals.shape[:2]), np.nan)

    for cell in range(len(votes.cells)):
        active = np.flatnonzero(totals[cell].sum(axis=1))
        own, shape = counts[cell, active], (count, len(active))
        q0, q1 = (
            rng.beta(1 + truth @ own @ says, 1 + truth @ own @ (1 - says), shape)
            for truth, says in ((_IS_YES, _SAYS_YES), (1 - _IS_YES, 1 - _SAYS_YES))
        )
        yes, no = (totals[cell, active] @ says for says in (_SAYS_YES, 1 - _SAYS_YES))
        k = betaincinv(1 + yes, 1 + no, sampling[cell, :, None])
        corrected = (k + q1 - 1) / (q0 + q1 - 1)
        population[cell] = _pool(corrected, rng)
        benchmark[cell] = _pool((yes / (yes + no) + q1 - 1) / (q0 + q1 - 1), rng)
        dropped[cell, active] = ((corrected <= 0) | (corrected >= 1)).mean(axis=0)
        above_chance[cell, active] = (q0 + q1 > 1).mean(axis=0)

    scores = Draws(population.mean(axis=1), {"population": population, "benchmark": benchmark})
    fit = replace(with_scores(values, base, scores), tie=labelled_ties(votes))
    return fit, Soundness(dropped=dropped, above_chance=above_chance)


def _pool(draws: Floats, rng: np.random.Generator) -> Floats:
    """Draws from all judges' valid draws together. With hardly any, every rate is possible."""
    valid = (draws > 0) & (draws < 1)
    if valid.sum() < 10:
        return rng.random(len(draws))
    # Keeping to the draw's own row where possible keeps the models paired by question.
    at = np.arange(len(draws)), rng.integers(draws.shape[1], size=len(draws))
    return np.where(valid[at], draws[at], rng.choice(draws[valid], len(draws)))
