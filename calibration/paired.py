"""The design-based estimate of a gap, from labels on the answers that differ between two models.

The judges are a control variate: they predict each answer, and the labels measure the error of that
prediction. Poor or fooled judges make the test weaker, and do not bias it.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ensemble_eval.calibration.baselines.raw import verdict
from ensemble_eval.calibration.data import (
    Bools,
    Floats,
    Ints,
    Votes,
    group_mean,
    number_rows,
    ratio,
)
from ensemble_eval.calibration.design_based import mean_vote_prediction
from ensemble_eval.calibration.differing import Contrast
from ensemble_eval.calibration.priors import PRIORS
from ensemble_eval.calibration.sequential import GapTest

KNOWN, UNRECORDED, RECORDED = -2, -1, 0
"""Samples beside the rounds of picks: answers that stand for no others, labels with no
probability, which are taken for a uniform sample, and labels that came with their own."""


class Samples(NamedTuple):
    """How each label was come by. Each sample is drawn from what the earlier ones left."""

    number: Ints
    chance: Floats
    frames: Mapping[int, Bools] = {}
    """The rows that a sample could have had. One that is not here could have had any."""
    batch: Ints | None = None
    """By row: when it arrived. Labels with no probability stand for their own batch alone."""


def predictors(votes: Votes) -> Floats:
    """Rows by 2: the panel's verdict, and what its mean vote adds to that."""
    mean, called = mean_vote_prediction(votes), verdict(votes)
    called = np.where(np.isnan(called), votes.mean(called)[votes.cell], called)
    called = np.where(np.isnan(called), mean, called)
    return np.column_stack([called, mean - called])


@dataclass(frozen=True, kw_only=True, eq=False)
class _Answers:
    """The distinct answers that differ, and how much each one's label counts."""

    net: Floats
    """Its weight in the gap."""
    question: Ints
    questions: int
    item: Ints
    label: Floats
    predictors: Floats
    weight: Floats
    """That of its error in the estimate."""
    noise: Floats
    """That of its error in the estimate's standard error."""
    unreached: float

    @property
    def sign(self) -> Floats:
        return np.sign(self.net)

    def by_question(self, values: Floats) -> Floats:
        return np.bincount(self.question, values, self.questions)

    def centred(self, values: Floats) -> Floats:
        """Less the labelled answers' mean, on each side."""
        side = 1 * (self.net > 0)
        usual = np.nan_to_num(group_mean(side, np.nan_to_num(values), self.weight))
        return np.nan_to_num(values - usual[side])

    def scaled(self, values: Floats) -> Floats:
        """By sampled question: what these values add to the estimate's error."""
        parts = self.by_question(self.sign * self.noise * self.centred(values))
        return parts[self.by_question(self.noise) > 0]


def gap_test(votes: Votes, gap: Contrast, samples: Samples, predicted: Floats) -> GapTest:
    """``votes`` has the labels, and ``predicted`` is its ``predictors``."""
    answers = _answers(votes, gap, samples, predicted)
    net, sign, by_question = answers.net, answers.sign, answers.by_question
    known, columns = ~np.isnan(answers.label), answers.predictors.T
    slopes = _slopes(
        np.column_stack([*map(answers.scaled, columns)]), answers.scaled(answers.label)
    )
    fitted = answers.predictors @ slopes
    error = np.nan_to_num(answers.label - fitted)
    residual = answers.centred(error)
    expected = fitted + error - residual
    least, most = (
        net @ (np.where(known, answers.label, end) - gap.origin) for end in (net < 0, net > 0)
    )
    estimate = np.clip(net @ (fitted - gap.origin) + (sign * answers.weight) @ error, least, most)

    # The slopes and the two means were fitted to these same labels.
    errors = answers.scaled(error)
    errors *= np.sqrt(len(errors) / max(len(errors) - len(slopes) - 1, 1))
    rooms = (np.where(falls, expected, 1 - expected).clip(0, 1) for falls in (net > 0, net < 0))
    down, up = (max(by_question(answers.noise * x).max(), answers.noise.max()) for x in rooms)

    squares = (by_question(sign * residual * np.sqrt(answers.weight * np.abs(net))) ** 2).sum()
    spread = _within_tasks(votes, gap, by_question(net * (expected - gap.origin)))
    sampling = spread @ (spread + 2 * by_question(sign * answers.weight * residual)) + squares

    size = votes.item.max() + 1
    noise, unlabelled, share = (
        np.bincount(answers.item, x, size) for x in (answers.noise, ~known, np.abs(net) / 2)
    )
    # A sample of one side alone is worth nothing to a gap.
    reached = max(1 - answers.unreached / max(np.abs(net[~known]).sum() / 2, 1e-12), 0)
    labelled = reached * float(ratio(noise.sum() ** 2, noise @ noise, empty=0))
    share = (share if votes.checklists else gap.share)[unlabelled + noise > 0]
    cells = votes.cell[gap.weight != 0]
    # With few labels, one answer in eight is taken to be misjudged, as the model's prior has it.
    seen, assumed = float(ratio(squares, share @ share, empty=0)), votes.step[cells].min() / 4
    return GapTest(
        estimate=float(estimate),
        errors=errors,
        hidden=(down, up),
        unreached=answers.unreached,
        possible=(float(least), float(most)),
        sampling=max(sampling, 0),
        one_question=votes.question_step[cells].min() * gap.share @ gap.share,
        labelled=labelled,
        unlabelled=int(np.count_nonzero(unlabelled)),
        residual=np.average([seen, assumed], weights=[labelled, PRIORS.prior_rows]),
        mass=share.sum(),
    )


def _within_tasks(votes: Votes, gap: Contrast, parts: Floats) -> Floats:
    """Each question's part of the gap, less what is usual on its task."""
    task = np.zeros(len(parts), int)
    task[votes.question] = votes.cells.task[votes.cell]
    usual = ratio(np.bincount(task, parts), np.bincount(task, gap.share), empty=0)
    return parts - gap.share * usual[task]


def judges_alone(votes: Votes, gap: Contrast, predicted: Floats) -> tuple[float, float]:
    """The gap by the panel's verdicts, and its standard error from the sampling of questions."""
    parts = np.bincount(votes.question, gap.weight * (predicted[:, 0] - gap.origin), len(gap.share))
    spread, one_question = (
        _within_tasks(votes, gap, parts),
        votes.question_step.min() * gap.share @ gap.share,
    )
    error = np.sqrt(spread @ spread + 2 * PRIORS.pseudo_count * one_question**2)
    return parts.sum() if gap.share.any() else np.nan, error


def _answers(votes: Votes, gap: Contrast, samples: Samples, predicted: Floats) -> _Answers:
    rows = np.flatnonzero(gap.weight)
    texts, first, answer = np.unique(votes.text[rows], return_index=True, return_inverse=True)
    net, label = np.bincount(answer, gap.weight[rows]), group_mean(votes.text, votes.label)[texts]
    number, chance, frames = _by_text(votes, gap, samples)
    # The answers that the same samples could have had are a stratum, on each side.
    stratum = number_rows(1 * (net > 0), *(1 * frame[texts] for frame in frames))[0]
    weight, noise, unreached = np.zeros(len(net)), np.zeros(len(net)), 0.0
    for own in (stratum == one for one in range(stratum.max() + 1)):
        drawn = Samples(number[texts[own]], chance[texts[own]])
        weight[own], noise[own], missed = _weights(np.abs(net[own]), ~np.isnan(label[own]), drawn)
        unreached += missed
    return _Answers(
        net=net,
        question=votes.question[rows[first]],
        questions=len(gap.share),
        item=votes.item[rows[first]],
        label=label,
        predictors=np.column_stack([group_mean(answer, x) for x in predicted[rows].T]),
        weight=weight,
        noise=noise,
        unreached=unreached,
    )


def _by_text(votes: Votes, gap: Contrast, samples: Samples) -> tuple[Ints, Floats, list[Bools]]:
    """Each distinct answer's sample and chance, and the frames. One that was labelled only as a
    third model's, with no probability, is no sample of these two."""
    texts, own = votes.text.max() + 1, gap.weight != 0
    number, chance = np.full(texts, KNOWN), np.ones(texts)
    frames = [*samples.frames.values()]
    if (uniform := own & votes.labelled & (samples.number == UNRECORDED)).any():
        # A question is as new as its newest answer.
        batch = np.zeros(votes.question.max() + 1, int)
        np.maximum.at(
            batch, votes.question[own], 0 if samples.batch is None else samples.batch[own]
        )
        batch = batch[votes.question]
        place = number_rows(votes.cell, batch)[0]
        rate = ratio(np.bincount(place, uniform), np.bincount(place, own), empty=0)[place]
        copies = np.bincount(votes.text, own)[votes.text]
        number[votes.text[uniform]] = UNRECORDED
        chance[votes.text[uniform]] = (1 - (1 - rate) ** copies)[uniform]
        frames.append(own & np.isin(batch, batch[uniform]))
    picked = np.flatnonzero(votes.labelled & (samples.number >= RECORDED))
    picked = picked[np.argsort(-samples.number[picked], kind="stable")]
    number[votes.text[picked]] = samples.number[picked]
    chance[votes.text[picked]] = samples.chance[picked]
    return number, chance, [np.bincount(votes.text, frame) > 0 for frame in frames]


def _weights(mass: Floats, known: Bools, samples: Samples) -> tuple[Floats, Floats, float]:
    """Each label's weight in the estimate and in its error, and the weight that none stands for.

    Each sample gives an estimate of its own, in which the earlier samples' labels are simply known
    (Des Raj, 1956). Those estimates are averaged by their precision.
    """
    rest, found = np.ones(len(mass), bool), []
    for number in np.unique(samples.number[known & ~known.all()]):
        drawn = known & (samples.number == number)
        rest &= ~drawn
        if (others := drawn * mass * (1 / samples.chance - 1)).any():
            # A sample that stands for too few answers, by more than chance, missed some kind.
            error = np.sqrt(others @ (others + mass)) / others.sum()
            reached = others.sum() / mass[rest].sum() - ndtri(PRIORS.false_alarms) * error
            others *= mass[rest].sum() / others.sum()
            missed = max(1 - reached, 0) * mass[rest].sum()
            found.append((others - mass * rest * known, others * (others + mass), missed))
    if not found:
        return mass * known, 0 * mass, mass[~known].sum()
    change, variance, missing = map(np.array, zip(*found, strict=True))
    precision = 1 / (variance.sum(axis=1) + missing**2)
    precision /= precision.sum()
    return mass * known + precision @ change, precision @ np.sqrt(variance), precision @ missing


def _slopes(x: Floats, y: Floats) -> Floats:
    """Ridge regression that starts from taking the panel's verdict as it stands."""
    start = np.array([1.0, 0.0])
    penalty = np.diag(PRIORS.prior_rows * (x**2).sum(axis=0) / max(len(x), 1) + 1e-30)
    return start + np.linalg.solve(x.T @ x + penalty, x.T @ (y - x @ start))
