"""The design-based estimate of a gap, from labels on the answers that differ between two models.

The judges are a control variate: they predict each answer, and the labels measure the error of that
prediction. Poor or fooled judges make the test weaker, and do not bias it.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ensemble_eval.calibration.baselines.raw import verdict
from ensemble_eval.calibration.data import Bools, Floats, Ints, Votes, group_mean, ratio
from ensemble_eval.calibration.design_based import mean_vote_prediction
from ensemble_eval.calibration.differing import Contrast
from ensemble_eval.calibration.priors import PRIORS
from ensemble_eval.calibration.sequential import GapTest

KNOWN, UNRECORDED, RECORDED = -2, -1, 0
"""Samples beside the rounds of picks: answers that stand for no others, labels with no
probability, which are taken for a uniform sample, and labels that came with their own."""


class Samples(NamedTuple):
    """By row: how its label was come by. Each sample is drawn from what the earlier ones left."""

    number: Ints
    chance: Floats


def predictors(votes: Votes) -> Floats:
    """Rows by 2: the panel's verdict, and what its mean vote adds to that."""
    mean, called = mean_vote_prediction(votes), verdict(votes)
    called = np.where(np.isnan(called), votes.mean(called)[votes.cell], called)
    called = np.where(np.isnan(called), mean, called)
    return np.column_stack([called, mean - called])


def gap_test(votes: Votes, gap: Contrast, samples: Samples, predicted: Floats) -> GapTest:
    """``votes`` has the labels, and ``predicted`` is its ``predictors``."""
    rows = np.flatnonzero(gap.weight)
    texts, first, answer = np.unique(votes.text[rows], return_index=True, return_inverse=True)
    net, question = np.bincount(answer, gap.weight[rows]), votes.question[rows[first]]
    sign, mass, side = np.sign(net), np.abs(net), 1 * (net > 0)
    label = group_mean(votes.text, votes.label)[texts]
    x = np.column_stack([group_mean(answer, column) for column in predicted[rows].T])
    known = ~np.isnan(label)
    weight, noise, unreached = _weights(
        mass, side, known, _of_answers(votes, rows, answer, samples)
    )

    def centred(values: Floats) -> Floats:
        usual = np.nan_to_num(group_mean(side, np.nan_to_num(values), weight))
        return np.nan_to_num(values - usual[side])

    def by_question(values: Floats) -> Floats:
        return np.bincount(question, values, len(gap.share))

    seen = by_question(noise) > 0
    scaled = np.column_stack([by_question(sign * noise * centred(v))[seen] for v in (*x.T, label)])
    fitted = x @ _slopes(scaled[:, :-1], scaled[:, -1])
    error = np.nan_to_num(label - fitted)
    bounds = [net @ (np.where(known, label, sign * end > 0) - 0.5) for end in (-1, 1)]
    estimate = np.clip(net @ (fitted - 0.5) + (sign * weight) @ error, *bounds)
    # The slopes and the two means were fitted to these same labels.
    optimism = np.sqrt(seen.sum() / max(seen.sum() - x.shape[1] - 1, 1))
    errors = optimism * by_question(sign * noise * centred(error))[seen]
    expected = (fitted + error - centred(error)).clip(0, 1)
    rooms = (np.where(sign * way > 0, 1 - expected, expected) for way in (-1, 1))
    down, up = (max(by_question(noise * room).max(), noise.max()) for room in rooms)

    differing = by_question(mass) > 0
    unlabelled = by_question(mass * ~known).sum() / mass.sum() * differing.sum()
    spread = by_question(noise)[seen]
    labelled = spread.sum() ** 2 / (spread @ spread) if seen.any() else differing.sum() - unlabelled
    share = gap.share[differing].sum()
    # With few labels, one answer in eight is taken to be misjudged, as the model's prior has it.
    step, assumed = votes.step[votes.cell[rows]].min(), PRIORS.prior_rows
    residual = (by_question(sign * centred(error) * np.sqrt(weight * mass)) ** 2).sum()
    each = residual / (gap.share[differing] @ gap.share[differing])
    gaps = _within_tasks(votes, gap, by_question(net * (fitted + error - centred(error) - 0.5)))
    sampling = gaps @ gaps + 2 * gaps @ by_question(sign * weight * centred(error)) + residual
    return GapTest(
        estimate=float(estimate),
        errors=errors,
        hidden=(down, up),
        unreached=unreached,
        possible=(float(bounds[0]), float(bounds[1])),
        sampling=max(sampling, 0),
        one_question=step * gap.share @ gap.share,
        labelled=labelled,
        unlabelled=unlabelled,
        residual=(each * labelled + assumed * step / 4) / (labelled + assumed),
        mass=share,
    )


def _within_tasks(votes: Votes, gap: Contrast, parts: Floats) -> Floats:
    """Each question's part of the gap, less what is usual on its task."""
    task = np.zeros(len(parts), int)
    task[votes.question] = votes.cells.task[votes.cell]
    usual = ratio(np.bincount(task, parts), np.bincount(task, gap.share), empty=0)
    return parts - gap.share * usual[task]


def judges_alone(votes: Votes, gap: Contrast, predicted: Floats) -> tuple[float, float]:
    """The gap by the panel's verdicts, and its standard error from the sampling of questions."""
    parts = np.bincount(votes.question, gap.weight * (predicted[:, 0] - 0.5), len(gap.share))
    spread, one_question = (
        _within_tasks(votes, gap, parts),
        votes.step.min() * gap.share @ gap.share,
    )
    return parts.sum(), np.sqrt(spread @ spread + 2 * PRIORS.pseudo_count * one_question**2)


def _of_answers(votes: Votes, rows: Ints, answer: Ints, samples: Samples) -> Samples:
    """From rows to distinct answers. One that was labelled only as a third model's, with no
    probability, is no sample of these two."""
    number = np.full(votes.text.max() + 1, KNOWN)
    chance = np.ones(len(number))
    own = np.zeros(len(votes.cell), bool)
    own[rows] = True
    uniform = own & votes.labelled & (samples.number == UNRECORDED)
    rate = ratio(votes.total(uniform), votes.total(own), empty=0)[votes.cell]
    number[votes.text[uniform]] = UNRECORDED
    copies = np.bincount(votes.text, own)[votes.text]
    chance[votes.text[uniform]] = (1 - (1 - rate) ** copies)[uniform]
    picked = np.flatnonzero(votes.labelled & (samples.number >= RECORDED))
    picked = picked[np.argsort(-samples.number[picked], kind="stable")]
    number[votes.text[picked]] = samples.number[picked]
    chance[votes.text[picked]] = samples.chance[picked]
    texts = np.zeros(answer.max() + 1, int)
    texts[answer] = votes.text[rows]
    return Samples(number[texts], chance[texts])


def _weights(
    mass: Floats, side: Ints, known: Bools, samples: Samples
) -> tuple[Floats, Floats, float]:
    """Each label's weight in the estimate and in its error, and the weight that none stands for.

    Each sample of a side gives an estimate of its own, in which the earlier samples' labels are
    simply known (Des Raj, 1956). Those estimates are averaged by their precision.
    """
    weight, noise, unreached = mass * known, np.zeros(len(mass)), 0.0
    for own in (side == 0, side == 1):
        rest, found = own.copy(), []
        for number in np.unique(samples.number[own & known]):
            drawn = own & known & (samples.number == number)
            rest &= ~drawn
            others = drawn * mass * (1 / samples.chance - 1)
            if others.any() and (own & ~known).any():
                # A sample that stands for too few answers, by more than chance, missed some kind.
                luck = np.sqrt(others @ (others + mass)) / others.sum()
                reached = others.sum() / mass[rest].sum() - ndtri(PRIORS.false_alarms) * luck
                others *= mass[rest].sum() / others.sum()
                missed = max(1 - reached, 0) * mass[rest].sum()
                found.append((others - mass * rest * known, others * (others + mass), missed))
        if not found:
            unreached += mass[own & ~known].sum()
            continue
        change, variance, missing = map(np.array, zip(*found, strict=True))
        precision = 1 / (variance.sum(axis=1) + missing**2)
        precision /= precision.sum()
        weight = weight + precision @ change
        noise += precision @ np.sqrt(variance)
        unreached += precision @ missing
    return weight, noise, unreached


def _slopes(x: Floats, y: Floats) -> Floats:
    """Ridge regression that starts from taking the panel's verdict as it stands."""
    start = np.array([1.0, 0.0])
    penalty = np.diag(PRIORS.prior_rows * (x**2).sum(axis=0) / max(len(x), 1) + 1e-30)
    return start + np.linalg.solve(x.T @ x + penalty, x.T @ (y - x @ start))
