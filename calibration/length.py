"""The win rate that a pair would have if its two responses were equally long.

As in AlpacaEval (arXiv 2404.04475), the outcome is regressed on the pair, the difference in length
and, where all models meet one baseline, the question's difficulty.
"""

import numpy as np
from scipy.special import expit, logit

from ensemble_eval.calibration.data import Floats, Votes, ratio
from ensemble_eval.calibration.priors import PRIORS

_VAGUE = PRIORS.strength_sd
_SUPPORT = ((1 - PRIORS.length_support) / 2, (1 + PRIORS.length_support) / 2)


def length_covariate(votes: Votes, difference: Floats) -> Floats:
    """On a scale of -1 to 1, in units of how much the difference varies within its pair."""
    variance = votes.mean((difference - votes.mean(difference)[votes.cell]) ** 2)
    return np.tanh(np.nan_to_num(difference / np.sqrt(variance + 1)[votes.cell]))


def nearest_to_equal(votes: Votes) -> Floats:
    """For each cell, 0 if it has responses of equal length, or else the nearest that it has."""
    order = np.lexsort((votes.covariates["length"], votes.cell))
    start = np.cumsum(votes.size) - votes.size
    places = (np.rint(start + share * (votes.size - 1)).astype(int) for share in _SUPPORT)
    return np.clip(0, *(votes.covariates["length"][order[place]] for place in places))


def length_controlled(
    votes: Votes, expected: Floats, estimate: Floats, draws: Floats, rng: np.random.Generator
) -> tuple[Floats, Floats]:
    """Estimates, and draws by cells, from those of the win rates and each row's expected outcome.

    Each cell has its own intercept, and all share the slope.
    """
    seen = ~np.isnan(expected)
    outcome, length, cell = np.nan_to_num(expected), votes.covariates["length"], votes.cell
    # Each cell keeps its estimated rate, whatever the mean of its rows' probabilities.
    count = np.maximum(votes.total(seen), 1)
    rate = np.clip(estimate, 0.25 / count, 1 - 0.25 / count)
    side, question = _baseline_side(votes)[cell], votes.question
    log_odds, slope, difficulty = logit(rate)[cell], 0.0, np.zeros(question.max() + 1)
    for _ in range(200):
        chance = expit(log_odds)
        weight = seen * chance * (1 - chance)
        total = votes.total(weight) + 1e-9
        centred = length - (votes.total(weight * length) / total)[cell]
        curvature = weight @ centred**2 + _VAGUE**-2
        pull = seen * (outcome - chance) * centred
        step = float(np.clip((pull.sum() - slope * _VAGUE**-2) / curvature, -1, 1))
        shift = np.clip((rate * count - votes.total(seen * chance)) / total, -1, 1)
        slope, log_odds = slope + step, log_odds + shift[cell] + step * centred

        chance = expit(log_odds)
        lift = np.bincount(question, seen * side * (outcome - chance)) - difficulty / _VAGUE**2
        firmness = np.bincount(question, seen * side**2 * chance * (1 - chance)) + _VAGUE**-2
        lift = np.clip(lift / firmness, -1, 1)
        difficulty, log_odds = difficulty + lift, log_odds + side * lift[question]
        if max(abs(step), np.abs(shift).max()) < 1e-4:
            break

    # What the difficulties have taken up says nothing more about the slope.
    taken = np.bincount(question, weight * side * centred)
    curvature -= taken**2 @ (1 / firmness)
    sampling = max(np.sum(np.bincount(question, pull) ** 2) / curvature**2, 1 / curvature)
    labelled = (weight * votes.labelled) @ centred**2
    judging = (1 - votes.labelled.mean()) / (labelled + PRIORS.length_error_sd**-2)
    slope_error = np.sqrt(sampling + judging) * rng.standard_normal((len(draws), 1))

    change = nearest_to_equal(votes)[cell] - length
    equal = np.where(seen, expit(log_odds + slope * change), np.nan)
    estimate = np.clip(np.nan_to_num(votes.mean(equal), nan=0.5), 1e-4, 1 - 1e-4)
    give, scale = equal * (1 - equal), count * estimate * (1 - estimate)
    stretch = ratio(votes.total(give) * count * rate * (1 - rate), total * scale)
    moved = stretch * (logit(np.clip(draws, 1e-4, 1 - 1e-4)) - logit(rate))
    return estimate, expit(
        logit(estimate) + moved + slope_error * votes.total(give * change) / scale
    )


def _baseline_side(votes: Votes) -> Floats:
    """1 or -1 for the side that faces a task's one baseline, and 0 in a task that has none."""
    cells = votes.cells
    side = np.zeros(len(cells))
    for task in np.unique(cells.task):
        own = np.flatnonzero(cells.task == task)
        meetings = np.bincount(np.r_[cells.model[own], cells.opponent[own]])
        if meetings.max() == len(own) > 1:
            side[own] = np.where(cells.opponent[own] == meetings.argmax(), 1, -1)
    return side
