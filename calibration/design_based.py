"""A regression estimator that rests on each cell's own labels, for any outcome from 0 to 1.

Something predicts each row, and the cell's labels measure that prediction's mean error. A poor
prediction makes the interval wider, and never wrong. ``ppi`` predicts by the mean vote, as PPI++
does (arXiv 2311.01453), and ``strict`` by what the other cells' labels teach the model.
"""

from dataclasses import replace

import numpy as np
from scipy.special import ndtr, ndtri, stdtrit

from ensemble_eval.calibration.data import CalibrationError, Floats, Votes, group_mean, ratio
from ensemble_eval.calibration.design import build_design
from ensemble_eval.calibration.duplicates import own_sample, shared_labels, text_mean
from ensemble_eval.calibration.estimands import normal_scores
from ensemble_eval.calibration.fit import Fit, of_rows
from ensemble_eval.calibration.priors import PRIORS
from ensemble_eval.calibration.profile_prior import ProfilePrior
from ensemble_eval.calibration.regression import Regression
from ensemble_eval.calibration.weights import design_weights

_FOLDS = 8


def mean_vote_prediction(votes: Votes) -> Floats:
    """On the labels' scale. A row with no vote is taken for an ordinary one of its cell."""
    if votes.family.probabilities:
        usual = np.nan_to_num(votes.mean(votes.score), nan=0.5)
        return np.where(np.isnan(votes.score), usual[votes.cell], votes.score)
    design = build_design(votes)
    mean = np.nan_to_num(group_mean(votes.criterion, votes.label), nan=0.5)[votes.criterion]
    variance = np.nan_to_num(group_mean(votes.criterion, (votes.label - mean) ** 2))
    return mean + np.sqrt(variance)[votes.criterion] * design.terms.vote[design.pattern]


def cross_fitted_prediction(votes: Votes, profile: ProfilePrior | None) -> Floats:
    """Each row's expected label, by a fit without the labels of its own model."""
    regression, fold = Regression(build_design(votes, profile)), votes.cells.system % _FOLDS
    expected = np.zeros(len(votes.cell))
    for number in np.unique(fold):
        own = fold[votes.cell] == number
        expected[own] = regression.fit(~own).expected()[regression.design.pattern[own]]
    return expected


def design_based(votes: Votes, prediction: Floats, strict: bool, count: int, seed: int) -> Fit:
    """With ``strict`` the interval inverts a score test. Otherwise it is Student's."""
    if not votes.labelled.any():
        name = "strict" if strict else "ppi"
        raise CalibrationError(
            f"{name} needs labels. Label some answers, or use the default method."
        )
    known, votes = shared_labels(votes), own_sample(votes)
    cell, label, step = votes.cell, np.nan_to_num(votes.label), votes.step
    weight = np.zeros(len(cell))
    weight[votes.labelled] = design_weights(votes) * votes.weight[votes.labelled]
    reached = ratio(votes.total(weight), votes.total(votes.weight))
    weight = ratio(weight, votes.total(weight)[cell], empty=0)
    of_cluster = np.bincount(votes.cluster, weight)[votes.cluster]
    labels = ratio(np.ones(1), votes.total(weight * of_cluster), empty=0)
    # Labels that stand for too few rows, by more than chance, could not fall on the others.
    missed = (1 - reached + ndtri(PRIORS.false_alarms) / np.sqrt(labels.clip(1))).clip(0)

    # The slope is tuned by the labels. A model's prediction starts with some trust.
    centred = prediction - votes.total(weight * prediction)[cell]
    spread = votes.mean((prediction - votes.mean(prediction)[cell]) ** 2)
    tuned = ratio(votes.total(weight * centred * label), spread - 1e-12, empty=0)
    trust = PRIORS.prior_rows * strict
    slope = ratio(labels * tuned + trust, labels + trust, empty=0).clip(0, 1)
    fitted = votes.total(weight * label)[cell] + slope[cell] * centred
    fitted = np.where(labels[cell] > 0, fitted, prediction)
    residual = weight * (label - fitted)
    variance = votes.total(residual * np.bincount(votes.cluster, residual)[votes.cluster])
    least, most = (known.mean(np.nan_to_num(known.label, nan=end)) for end in (0, 1))
    estimate = np.clip(votes.mean(fitted), least, most)

    def score_test(normal: Floats, outcome: Floats, fit: Floats, promise: Floats) -> Floats:
        """How far below the estimate the mean may lie.

        A lower mean implies errors that no label met, and they would add to the variance. They are
        put where they add most: on the rows that look best, and were least likely to be labelled.
        """
        hides = promise.clip(1e-3, 1) ** 4
        size = ratio(votes.total(weight * hides), votes.total(weight * of_cluster * hides), 1)
        lost = ratio(votes.total(weight * outcome**2), votes.total(weight * outcome), empty=1)
        growth = np.minimum(2 * votes.mean(hides * fit) / votes.mean(hides) - lost, 2 * step)
        each = normal**2 / size
        half = each * growth / 2
        unbiased = variance * labels / np.maximum(labels - 1, 1)
        return (half + np.sqrt(half**2 + (1 + each) * normal**2 * unbiased)) / (1 + each)

    rng = np.random.default_rng(seed)
    normal = normal_scores(np.zeros((len(labels), count)), rng).T
    if not strict:
        grid = np.sort(normal[:, 0])
        degrees, place = np.unique(np.maximum(labels - 1, 1).round(1), return_inverse=True)
        student = stdtrit(degrees, ndtr(grid)[:, None])[np.searchsorted(grid, normal), place]
        # Half a misjudged pseudo-label, since a few labels often show no error at all.
        student *= np.sqrt(variance + ratio(PRIORS.pseudo_count * step**2, labels**2, empty=0))

    def draws(unknown: Floats, lowest: Floats | float, highest: Floats | float) -> Floats:
        if strict:
            scaled = normal * np.sqrt(unknown)
            below = score_test(scaled, label, fitted, prediction)
            error = np.where(
                normal < 0, -below, score_test(scaled, 1 - label, 1 - fitted, 1 - prediction)
            )
        else:
            error = student * np.sqrt(unknown)
        error = error + missed * (1.2 * ndtr(normal) - 0.1 - estimate)
        # With no label any value is possible, the ends included.
        anything = lowest + (highest - lowest) * (1.2 * ndtr(normal) - 0.1)
        return np.clip(np.where(labels > 0, estimate + error, anything), lowest, highest)

    # The bootstrap of the rows holds the labelled share's own noise, so the error holds the rest.
    values = np.where(known.labelled, known.label, text_mean(votes, fitted.clip(0, 1)))
    share, base = votes.labels / votes.size, votes.mean(values)
    found = {"benchmark": draws(1 - share, least, most), "population": draws(1 - share**2, 0, 1)}
    return replace(
        of_rows(values),
        correction=estimate - base,
        error={target: (x - base).T.astype(np.float32) for target, x in found.items()},
        tie=labelled_ties(known),
    )


def labelled_ties(votes: Votes) -> Floats:
    """Each cell's share of ties among its labels, or among all labels where it has none."""
    lines = votes.lines
    tied = np.full(len(votes.cell), np.nan)
    tied[: lines.row.max(initial=-1) + 1] = group_mean(lines.row, 1.0 * (lines.value == 0.5))
    return np.nan_to_num(votes.mean(tied), nan=np.nansum(tied) / max(votes.labels.sum(), 1))
