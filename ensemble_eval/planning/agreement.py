"""How a design's score is set against the pilot's truth: as a decision, or by correlation."""

from dataclasses import replace

import numpy as np

from ensemble_eval.calibration.data import group_mean, majority, mean_vote, ratio
from ensemble_eval.calibration.moments import Pairs
from ensemble_eval.calibration.shares import Interval, share
from ensemble_eval.calibration.signals import signed_ranks
from ensemble_eval.planning.designs import Design
from ensemble_eval.planning.pilot import Pilot
from ensemble_eval.planning.search import Optimism, Trial


class Decisions:
    """For votes that are probabilities: the share of rows on which the majority is right."""

    def __init__(self, pilot: Pilot) -> None:
        self.pilot = pilot

    def trial(self, seed: int) -> Trial:
        return self.pilot.trial(seed)

    def agreement(self, design: Design, optimism: Optimism, level: float) -> Interval:
        pilot = self.pilot
        decision = np.nan_to_num(majority(design.play(pilot.votes.value)[0]), nan=0.5)
        agrees = share(1 - np.abs(decision - pilot.truth), pilot.weight, pilot.votes.question)
        return Interval(
            *(max(float(x) - optimism.agreement, 0) for x in agrees.interval(1 - level))
        )

    def bias(self, design: Design) -> np.ndarray | None:
        """Of each cell's raw figure. NaN where it has no label."""
        pilot, votes = self.pilot, design.asks(self.pilot.votes)
        error = np.nan_to_num(majority(votes.score), nan=0.5) - pilot.truth
        weight = pilot.weight * (votes.weight if votes.checklists else votes.question_weight)
        return votes.at_stake * ratio(votes.total(weight * error), votes.total(weight))


class Correlation(Decisions):
    """For numbers on any scale: the correlation with the labels, within tasks and criteria."""

    def __init__(self, pilot: Pilot) -> None:
        votes = pilot.votes
        ranks = signed_ranks(votes).astype(float)
        truth = pilot.truth if pilot.has_labels else mean_vote(ranks)
        weight = pilot.weight if pilot.has_labels else 1.0 * ~np.isnan(truth)
        leaderboard = votes.cells.leaderboard[votes.cell]
        truth, *columns = (x - group_mean(leaderboard, x)[leaderboard] for x in (truth, *ranks.T))
        truth /= 4 * np.nanstd(truth) + 1e-12
        # Each judge's own line through the truth, so that a mean of judges weighs the better more.
        centred = np.column_stack(columns)
        cast = np.nan_to_num(centred)
        slopes = ratio(weight * np.nan_to_num(truth) @ cast, weight @ cast**2)
        value = centred * np.nan_to_num(slopes).clip(1e-3)
        self.pilot = replace(pilot, votes=replace(votes, value=value), truth=truth, weight=weight)

    def trial(self, seed: int) -> Trial:
        return replace(self.pilot.trial(seed), decides=False)

    def agreement(self, design: Design, optimism: Optimism, level: float) -> Interval:
        pilot = self.pilot
        score = np.nan_to_num(design.play(pilot.votes.value)[0])
        pairs = Pairs.of(score, pilot.truth, pilot.weight, pilot.votes.question)
        found = pairs.correlation(1 - level)
        # The choice's optimism is known as a factor on the variance that is left unexplained.
        honest = np.sqrt(np.maximum(1 - (1 - found.estimate**2) * optimism.variance, 0))
        less = np.maximum(found.estimate, 0) - honest
        return Interval(*(float(np.nan_to_num(x - less)) for x in found))

    def bias(self, design: Design) -> None:
        """Such judges have no raw figure to rely on."""
