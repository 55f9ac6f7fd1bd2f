"""How a panel has erred elsewhere, turned into a prior for this run."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri, stdtrit

from ensemble_eval.calibration.cutpoints import BEYOND
from ensemble_eval.calibration.data import (
    Bools,
    Floats,
    Ints,
    group_mean,
    majority,
    mean_vote,
    number_rows,
)
from ensemble_eval.calibration.laplace import FIXED, Observations, approximate
from ensemble_eval.calibration.patterns import ABSTAINED, FINITE_VALUES, TIE, VALUES, Patterns
from ensemble_eval.calibration.priors import PRIORS

# A vote's log-odds, on a scale of -1 to 1.
_STRENGTH = np.nan_to_num(logit(FINITE_VALUES)) / logit(np.nanmax(FINITE_VALUES))
_WORTH = np.array([0, 0.5, 1])
_OF_JUDGES, _OF_SETS = 1, 2


class _Term(NamedTuple):
    """Columns whose coefficients have one normal prior."""

    values: Floats
    mean: float
    sd: float
    kind: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Past:
    """Labelled patterns of votes from other data, in which a task is a data set, and their fit.

    The probit is linear in each judge's vote, with weights that depend on how the votes were
    reached: on the answer type, and on which judges could vote.
    """

    patterns: Patterns
    outcomes: Floats
    """Patterns by 3: how many labels say wrong (or lost), tied, and right (or won)."""
    types: int

    @cached_property
    def _data_set(self) -> Ints:
        return self.patterns.cells.task[self.patterns.cell]

    @cached_property
    def _weights(self) -> list[Floats]:
        """Each term's weights in a typical data set."""
        past, terms = self.patterns, self._terms(self.patterns)
        member = number_rows(self._data_set, past.answer_type)[0]
        own = np.eye(member.max() + 1)[member]
        vote = np.nan_to_num(2 * past.score - 1)[:, None]
        effects = np.hstack([own * (not past.family.contrast), own * vote])
        every = [*terms, _Term(effects, 0, PRIORS.task_sd, _OF_SETS)]
        matrix = np.hstack([term.sd * term.values for term in every])
        kind = np.concatenate([np.full(term.values.shape[1], term.kind) for term in every])
        offset = np.sum([term.mean * term.values.sum(axis=1) for term in every], axis=0)

        labels = np.bincount(self._data_set, past.rows)
        scale = 1 / np.maximum(labels / PRIORS.profile_labels, 1)[self._data_set]
        weight = np.r_[scale * (self.outcomes @ (1 - _WORTH)), scale * (self.outcomes @ _WORTH)]
        right, pattern = np.divmod(np.flatnonzero(weight), len(scale))
        lower, upper = (np.array(x)[right] - offset[pattern] for x in ([-BEYOND, 0], [0, BEYOND]))
        seen = Observations(matrix[pattern], lower, upper, weight[weight > 0])
        fitted = approximate(seen, kind, _OF_SETS + 1).coefficients
        parts = np.split(fitted, np.cumsum([term.values.shape[1] for term in terms]))
        return [term.mean + term.sd * part for term, part in zip(terms, parts, strict=False)]

    def _terms(self, patterns: Patterns) -> list[_Term]:
        """Each judge's vote comes first, once for all rows and once for each way of reaching it."""
        cast = patterns.codes <= TIE
        votes = _STRENGTH[patterns.codes] / np.maximum(cast.sum(axis=1, keepdims=True), 1)
        each = (self._ways(patterns)[:, :, None] * votes[:, None]).reshape(len(votes), -1)
        # The last answer type stands for any that the profile lacks.
        kind = np.eye(self.types + 1)[patterns.answer_type]
        one = np.full((len(votes), 1), float(not patterns.family.contrast))
        silent = ~cast.any(axis=1, keepdims=True)
        backed = cast.sum(axis=1, keepdims=True) > 1
        lacking = np.hstack([silent, patterns.codes == ABSTAINED])
        slope, vague = getattr(PRIORS, patterns.family.slope), PRIORS.profile_weight_sd
        base_rate = _base_rate(patterns)[:, None] * np.hstack([~backed, backed])
        return [
            _Term(votes, slope, PRIORS.slope_sd * slope, FIXED),
            _Term(each, 0, vague, _OF_JUDGES),
            _Term(base_rate, PRIORS.base_rate_slope, PRIORS.contextual_sd, FIXED),
            _Term(one, 0, PRIORS.intercept_sd, FIXED),
            _Term(one * np.hstack([lacking, kind, silent * kind]), 0, vague, _OF_JUDGES),
        ]

    def _ways(self, patterns: Patterns) -> Floats:
        backing = np.log(np.maximum((patterns.codes <= TIE).sum(axis=1), 1))
        return np.column_stack([backing, np.eye(self.types + 1)[patterns.answer_type]])

    def predict(self, patterns: Patterns) -> Floats:
        """Each pattern's probit in a typical data set.

        No vote, and no cell's pass rate, ever counts against an answer.
        """
        common, each, of_rate, *rest = self._weights
        votes, _, rate, *others = (term.values for term in self._terms(patterns))
        slopes = common + self._ways(patterns) @ each.reshape(-1, len(common))
        return (
            (np.maximum(slopes, 0) * votes).sum(axis=1)
            + rate @ np.maximum(of_rate, 0)
            + np.hstack(others) @ np.concatenate(rest)
        )

    def labels_like(self, patterns: Patterns) -> Floats:
        """For each pattern, how many labels the past has on rows where the same judges voted."""
        past = self.patterns
        way = number_rows(*(np.vstack([past.codes, patterns.codes]) <= TIE).T)[0]
        labels = np.bincount(way[: len(past.cell)], past.rows, way.max() + 1)
        return labels[way[len(past.cell) :]]

    def spreads(self) -> Floats:
        """For each answer type, the deviation of a cell's log-odds from those of ``predict``.

        It comes from the mean absolute shift, which one odd data set does not rule.
        """
        past, log_odds = (
            self.patterns,
            logit(ndtr(self.predict(self.patterns)).clip(1e-9, 1 - 1e-9)),
        )
        member, example = number_rows(past.cell, past.answer_type)
        wins, shift = self.outcomes @ _WORTH, np.zeros(len(example))
        vague = PRIORS.unknown_spread
        for _ in range(20):
            chance = expit(log_odds + shift[member])
            precision = np.bincount(member, past.rows * chance * (1 - chance)) + vague**-2
            pull = np.bincount(member, wins - past.rows * chance) - shift / vague**2
            shift += np.clip(pull / precision, -1, 1)
        weight, kind = self._set_shares(member, example), past.answer_type[example]
        total = np.sqrt(np.pi / 2) * np.bincount(kind, weight * np.abs(shift))
        # One data set of each type is spent on finding what is typical.
        sets, usual = np.sqrt(self.sets * np.maximum(self.sets - 1, 0)), PRIORS.prior_sets
        pooled = (total.sum() + usual * PRIORS.usual_spread) / (sets.sum() + usual)
        return (total + usual * pooled) / (sets + usual)

    @cached_property
    def sets(self) -> Floats:
        """For each answer type, the data sets that it rests on, each by its share of that type."""
        member, example = number_rows(self.patterns.cell, self.patterns.answer_type)
        return np.bincount(self.patterns.answer_type[example], self._set_shares(member, example))

    def helps(self) -> Bools:
        """For each answer type, whether ``predict`` beats the raw vote on data sets left out.

        It must be the nearer on most of them, and on average. One data set cannot show that it
        is not.
        """
        past, sets = self.patterns, np.unique(self._data_set)
        if len(sets) < 2:
            return np.ones(self.types, bool)
        held_out = np.zeros(len(past.cell))
        for one in sets:
            others = replace(self, outcomes=self.outcomes * (self._data_set != one)[:, None])
            held_out = np.where(self._data_set == one, ndtr(others.predict(past)), held_out)
        vote = majority(past.score)
        usual = np.nan_to_num(group_mean(past.cell, vote, past.rows), nan=0.5)
        vote = np.where(np.isnan(vote), usual[past.cell], vote)
        member, example = number_rows(past.cell, past.answer_type)
        label = self.outcomes @ _WORTH / past.rows
        ours, theirs = (np.abs(group_mean(member, x - label, past.rows)) for x in (held_out, vote))
        weight, kind = self._set_shares(member, example), past.answer_type[example]
        gains = (np.bincount(kind, weight * x) for x in (theirs - ours, np.sign(theirs - ours)))
        return np.logical_and.reduce([gain > 0 for gain in gains])

    def _set_shares(self, member: Ints, example: Ints) -> Floats:
        """Each data set weighs 1, which its members share by their labels."""
        labels, data_set = np.bincount(member, self.patterns.rows), self._data_set[example]
        return labels / np.bincount(data_set, labels)[data_set]


@dataclass(frozen=True, kw_only=True, eq=False)
class ProfilePrior:
    past: Past
    judges: Ints
    """The run's judges that the past's columns stand for."""
    answer_types: Ints
    """The past's number for each of the run's answer types, or one past its last."""
    spreads: Floats
    """For each of the past's answer types, how the judges' error varies between data sets."""
    helpful: Bools
    """For each of them, whether an estimate should leave the raw vote."""

    def _known(self, patterns: Patterns) -> Patterns:
        codes, answer_type = patterns.codes[:, self.judges], self.answer_types[patterns.answer_type]
        copies = np.arange(len(self.judges))
        return replace(patterns, codes=codes, answer_type=answer_type, copies=copies)

    def corrects(self, patterns: Patterns) -> Bools:
        """The patterns of a helpful type, but those on which only unknown judges have voted."""
        known = self._known(patterns)
        helpful = np.append(self.helpful, self.helpful.all())[known.answer_type]
        return helpful & (~np.isnan(known.score) | np.isnan(patterns.score))

    def probability(self, patterns: Patterns) -> Floats:
        return ndtr(self.latent(patterns))

    def latent(self, patterns: Patterns) -> Floats:
        """The probit that the past gives each of the run's patterns."""
        known, copies = self._known(patterns), patterns.copies
        latent = self.past.predict(known)
        new = ~np.isin(copies, copies[self.judges])
        # Judges that the profile lacks get half the usual weight, or all where no other voted.
        other = mean_vote(VALUES[patterns.codes[:, new]], copies[new])
        slope = getattr(PRIORS, patterns.family.slope)
        alone = np.isnan(known.score) & ~np.isnan(other)
        latent = latent + slope * np.nan_to_num(other - ndtr(latent))
        return np.where(alone, slope * (2 * other - 1), latent)

    def guessed(self, patterns: Patterns) -> Ints:
        return _guessed(self._known(patterns))

    def spread(self, patterns: Patterns) -> Floats:
        """How far this run's log-odds may lie from the past's, by pattern."""
        known, past = self._known(patterns), self.past.patterns
        variance = np.append(self.spreads, PRIORS.unknown_spread)[known.answer_type] ** 2
        # An answer type's own spread says little of guesses, if most of its rows were proved.
        proved = 1 - np.append(group_mean(past.answer_type, _guessed(past), past.rows), 1)
        variance += _guessed(known) * (PRIORS.unknown_spread * proved[known.answer_type] ** 2) ** 2
        # The past says less where it had few labels, or its judges disagreed less than they do now.
        unseen = PRIORS.prior_rows / (self.past.labels_like(known) + PRIORS.prior_rows)
        member = number_rows(known.cell, known.answer_type)[0]
        usual = np.append(group_mean(past.answer_type, _dissent(past), past.rows), 0)
        excess = group_mean(member, _dissent(known), known.rows)[member] - usual[known.answer_type]
        variance += PRIORS.unknown_spread**2 * (unseen / 2 + excess.clip(0) ** 2)
        chance = self.probability(patterns)
        variance_left = np.minimum(chance * (1 - chance) / (PRIORS.sure * (1 - PRIORS.sure)), 1)
        return np.sqrt(variance * variance_left)

    def widening(self, patterns: Patterns) -> Floats:
        """By pattern, a 95% prediction interval's factor on the error that all models share.

        What is typical, and the spread about it, are themselves estimated from few data sets.
        A type that the past lacks is vague already.
        """
        sets = np.maximum(self.past.sets, 1)
        student = stdtrit(sets - 1 + PRIORS.prior_sets, 0.975) / ndtri(0.975)
        factor = student * np.sqrt(1 + 1 / sets)
        return np.append(factor, 1)[self.answer_types[patterns.answer_type]]


def _base_rate(patterns: Patterns) -> Floats:
    """The mean vote of each pattern's cell, as a probit."""
    rate = np.nan_to_num(group_mean(patterns.cell, patterns.score, patterns.rows), nan=0.5)
    return ndtri(rate.clip(np.nanmin(FINITE_VALUES), np.nanmax(FINITE_VALUES)))[patterns.cell]


def _guessed(patterns: Patterns) -> Ints:
    """1 where fewer than half of the judges voted."""
    return 1 * (np.mean(patterns.codes <= TIE, axis=1) < 0.5)


def _dissent(patterns: Patterns) -> Floats:
    """0 where the votes cast are alike, and 1 where they are evenly split between 0 and 1."""
    return np.nan_to_num(4 * mean_vote((VALUES[patterns.codes] - patterns.score[:, None]) ** 2))
