"""The regression's terms: what each pattern of votes says, and which random effects it has."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, ndtri

from ensemble_eval.calibration.centring import faded, matching_cutpoints, raw_rates, shift_to
from ensemble_eval.calibration.checklists import with_checklist_context
from ensemble_eval.calibration.cutpoints import Levels
from ensemble_eval.calibration.data import (
    RELATIVE_WEIGHT,
    Floats,
    Ints,
    Votes,
    group_mean,
    mean_vote,
    number_rows,
    ratio,
)
from ensemble_eval.calibration.effects import slots_of, stacked
from ensemble_eval.calibration.patterns import (
    ABSTAINED,
    FINITE_VALUES,
    MISSING,
    TIE,
    VALUES,
    Patterns,
    count_patterns,
)
from ensemble_eval.calibration.predictor import Structure, Terms
from ensemble_eval.calibration.priors import PRIORS, Priors
from ensemble_eval.calibration.profile_prior import ProfilePrior
from ensemble_eval.calibration.signals import comparable

_OTHERS, _RIVALS = "other answers", "rival answers"


@dataclass(frozen=True, kw_only=True, eq=False)
class Design:
    """The model's view of a table. ``terms`` are by pattern."""

    votes: Votes
    patterns: Patterns
    pattern: Ints
    """By row."""
    terms: Terms
    structure: Structure
    levels: Levels
    members: dict[str, int]
    """The length of each site of ``EFFECTS``."""
    priors: Priors

    @property
    def criterion(self) -> Ints:
        """By pattern."""
        return self.structure.criterion[self.terms.group]


def build_design(
    votes: Votes, profile: ProfilePrior | None = None, priors: Priors = PRIORS
) -> Design:
    """The prior is centred on the profile's prediction, or else on the votes as they stand."""
    judged = votes if profile else comparable(votes)
    judged = with_checklist_context(judged) if votes.checklists else _with_context(judged, priors)
    patterns, pattern = count_patterns(judged)
    levels, family = Levels.of(votes), votes.family
    criterion = votes.cells.criterion[patterns.cell]
    # A checklist's criteria are one, but for the negative ones.
    negative = np.bincount(pattern, votes.negative) > 0
    kind = criterion + negative
    signals = _signals(patterns)
    vote = mean_vote(signals, patterns.copies) - patterns.covariates.get("position", 0)
    silent = np.isnan(vote)
    if not family.probabilities:
        vote = _standardised(vote, criterion, patterns.rows)
    slope = getattr(priors, family.slope)
    if family.probabilities:
        slope *= min(patterns.independent_judges, priors.most_independent_judges)

    # A row with no vote is expected to fare as the others of its cell and slice do.
    stratum = number_rows(patterns.cell, patterns.stratum)[0]
    usual = np.nan_to_num(group_mean(stratum, vote, patterns.rows))[stratum]
    vote = np.nan_to_num(vote)
    offset = slope * np.where(silent, 0, vote)
    base_rate = priors.base_rate_slope * patterns.covariates.get(_OTHERS, 0) * family.probabilities
    offset = offset + base_rate
    labels = np.bincount(kind[pattern], votes.labelled)[kind]
    if family.probabilities:
        cutpoints = levels.cutpoints(np.zeros(1), np.ones(1) + slope**2)
        cutpoints -= cutpoints.mean(axis=1, keepdims=True)
    else:
        # A judge's noise averages out of a cell's mean, so the slope between cells is steeper.
        offset = offset + slope * usual * (silent + 1 / 2)
        pseudo = (
            priors.prior_sets * patterns.rows / np.bincount(criterion, patterns.rows)[criterion]
        )
        seen = np.bincount(pattern, votes.labelled) + pseudo
        cutpoints = matching_cutpoints(levels, criterion, offset, seen)

    rate = raw_rates(votes, stratum[pattern], priors)[stratum]
    spread = np.full(len(vote), priors.unprofiled_spread)
    if profile:
        offset = profile.latent(patterns) * np.sqrt(1 + np.mean(cutpoints**2)) + base_rate
        spread = profile.spread(patterns)
    else:
        part = number_rows(stratum, silent)[0]
        shift = shift_to(np.nan_to_num(rate, nan=0.5), offset, part, patterns, levels, cutpoints)
        shift = shift * ~np.isnan(rate)
        offset = offset + (shift if family.levels else faded(shift, votes, pattern, priors))

    context = ndtri(np.nan_to_num(rate, nan=0.5)) if family.probabilities else 2 * slope * usual
    shared = group_mean(kind, context, patterns.rows)[kind] * (not family.contrast)
    panel = [priors.slope_sd * slope * vote]
    panel += [priors.contextual_sd * x for x in (context - shared, shared)]
    if not family.contrast:
        # Labels on one criterion cannot show how kind the judges are on another.
        own = np.where(labels > 0, kind, -1)
        panel += [priors.intercept_sd * (own == number) for number in np.unique(own)]
        panel += [priors.intercept_sd * silent] * bool(silent.any())
        panel += [panel[0] * negative] * bool(negative.any())

    # A model can sway the judges' guesses more than their proofs, as a profile's spread shows.
    exposure = spread / priors.usual_spread if profile else np.ones(len(vote))
    exposure = np.maximum(exposure, np.sqrt(exposure))
    guessed = profile.guessed(patterns) if profile else silent
    group, example = number_rows(stratum, patterns.answer_type, silent, 1 * guessed)
    spread = spread * (profile.widening(patterns) if profile else 1) / priors.unprofiled_spread
    spreads, exposure = (group_mean(group, x, patterns.rows) for x in (spread, exposure))
    slots = slots_of(patterns, example, silent, spreads, exposure, priors)
    member, loading, members = stacked(list(slots))
    raters = np.r_[False, np.bincount(votes.lines.rater)[1:] > 0]
    return Design(
        votes=votes,
        patterns=patterns,
        pattern=pattern,
        terms=Terms(
            offset=offset.astype(np.float32),
            vote=vote.astype(np.float32),
            # With fixed cutpoints, the intercepts of such rows make up for it.
            unseen=(slope * silent * (not family.levels)).astype(np.float32),
            panel=(spread[:, None] * np.column_stack(panel)).astype(np.float32),
            judge=_judge_columns(patterns, signals, vote, priors.judge_sd * spread),
            group=group,
        ),
        structure=Structure(
            member=member,
            loading=loading,
            system=votes.cells.system[patterns.cell[example]],
            exposure=exposure.clip(max=1).astype(np.float32),
            criterion=criterion[example],
            cutpoints=cutpoints.astype(np.float32),
            raters=(raters / max(raters.sum(), 1)).astype(np.float32),
        ),
        levels=levels,
        members=members,
        priors=priors,
    )


def _with_context(votes: Votes, priors: Priors) -> Votes:
    """With the mean vote on the model's other answers to the question, or on its other criteria.

    A doubtful sample among failures is more often wrong than one among passes. The covariate is
    twice a probit, so that a judge's usual prior lets its slope be anything from 0 to 2.
    """
    response = number_rows(votes.question, votes.cells.system[votes.cell])[0]
    # Answers that several models gave may meet on a question without being anyone's samples.
    own = response[votes.covariates.get("duplicates", 0 * response) == 0]
    if np.bincount(own, minlength=1).max() < 2 and (votes.weight > 1 - 1e-9).all():
        return votes
    sample_weight = votes.weight / (1 if votes.equal_samples is None else votes.equal_samples)
    one = np.full(response.max() + 1, np.inf)
    np.minimum.at(one, response, sample_weight)
    one, usual = one[response], np.nan_to_num(votes.mean(votes.score), nan=0.5)[votes.cell]
    score = np.where(np.isnan(votes.score), usual, votes.score)
    total, count = (np.bincount(response, votes.weight * x)[response] for x in (score, 1))
    # Samples that the judges never tell apart say nothing beyond a row's own vote.
    if np.allclose(total / count, score):
        return votes

    def covariate(passes: Floats) -> Floats:
        # The row's own vote gives way to the cell's mean, which also smooths a few samples.
        rate = (passes + one * (usual - score)) / count
        probit = ndtri(rate.clip(*FINITE_VALUES[[0, TIE - 1]]))
        return 2 * (probit - votes.mean(probit)[votes.cell])

    def passes_beside_a_pass(left_out: Floats) -> Floats:
        """By cell: given a pass, the pass rate of the question's samples but for that weight,
        beyond what a judge's usual errors would give."""
        passed = votes.weight * score
        passes, samples = total - left_out * score, count - left_out
        rate = ratio(votes.total(passed * passes), votes.total(passed * samples), empty=0)
        return rate - ndtr(-priors.binary_slope)

    context = {_OTHERS: covariate(total)}
    # Where a question has one right answer, passes of a different answer do not speak for this one.
    carried = ratio(passes_beside_a_pass(votes.weight), passes_beside_a_pass(sample_weight), 1)
    if len(votes.family.levels) == 2 and (carried < 1).any():
        rivals = (1 - carried.clip(0, 1))[votes.cell] * (total - votes.weight * score)
        support = covariate(total - rivals)
        context = {_OTHERS: support, _RIVALS: context[_OTHERS] - support}
    return replace(votes, covariates=votes.covariates | context)


def _signals(patterns: Patterns) -> Floats:
    """Patterns by judges: a probability from -1 to 1, or a rank's normal score."""
    table = 2 * VALUES - 1 if patterns.family.probabilities else ndtri(FINITE_VALUES)
    return table.astype(np.float32)[patterns.codes]


def _standardised(values: Floats, group: Ints, weights: Floats) -> Floats:
    centred = values - group_mean(group, values, weights)[group]
    return centred / np.sqrt(group_mean(group, centred**2, weights) + 1e-6)[group]


def _judge_columns(patterns: Patterns, signals: Floats, vote: Floats, sd: Floats) -> Floats:
    """Judges that deserve more or less weight than the rest, their silences, and the covariates."""
    codes, share = patterns.codes, patterns.judge_weights.astype(np.float32)
    each = [
        np.nan_to_num(signals - mean_vote(signals, patterns.copies).astype(np.float32)[:, None])
    ]
    together = [*patterns.covariates.values()]
    if RELATIVE_WEIGHT in patterns.covariates:
        together.append(vote * patterns.covariates[RELATIVE_WEIGHT])
    if patterns.family.probabilities:
        # Zero at 0, a half and 1: it lets 0.9 mean much less than 0.999.
        each.append(np.nan_to_num(signals * (1 - signals**2)))
        together += [vote * (1 - vote**2), vote * ((codes <= TIE) @ share - 1)]
    if not patterns.family.contrast:
        for lacking in (codes == ABSTAINED, codes == MISSING):
            each.append(lacking - np.average(lacking, 0, patterns.rows).astype(np.float32))
    columns = [*together, *(column for block in each for column in (np.sqrt(share) * block).T)]
    used = [sd * column for column in columns if np.abs(column).max() > 1e-6]
    return np.array(used, np.float32).reshape(len(used), len(vote)).T
