"""Signs that a result should not be taken at its word."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtri

from ensemble_eval.calibration.data import Bools, Floats, Ints, Votes, majority, ratio
from ensemble_eval.calibration.fit import POSTERIOR_DRAWS
from ensemble_eval.calibration.predictive import Predictive
from ensemble_eval.calibration.predictor import CONTEXT, SCALES
from ensemble_eval.calibration.priors import PRIORS
from ensemble_eval.calibration.signals import comparable

_REPLICATED_AT_ONCE = 4_000_000
# How often a run may name a cell that the judges treat as usual. It is high, since a model that
# games the judges costs more than a look at its labels does.
_NAMED_BY_CHANCE = 0.1


class Replicates(NamedTuple):
    """For each cell that has labels: their mean, and by draws that of labels from the model."""

    cell: Ints
    observed: Floats
    drawn: Floats

    @property
    def p_value(self) -> Floats:
        """Two-sided."""
        gap = self.drawn - self.observed[:, None]
        tails = (((sign * gap > -1e-6).sum(axis=1) + 1) / (gap.shape[1] + 1) for sign in (1, -1))
        return np.minimum(2 * np.minimum(*tails), 1)

    @property
    def surprising(self) -> Bools:
        """Further out than chance explains among so many cells, by the draws and, where those are
        too few to tell, by their normal approximation."""
        alpha = _NAMED_BY_CHANCE / max(len(self.cell), 2)
        far = np.abs(self.observed - self.drawn.mean(axis=1)) > -ndtri(alpha / 2) * self.drawn.std(
            axis=1
        )
        return far & (self.p_value <= max(alpha, 2 / self.drawn.shape[1]))


def predictive_check(votes: Votes, fitted: Predictive, seed: int) -> Replicates:
    """A mixed posterior predictive check (Marshall and Spiegelhalter, 2003).

    Each model's own effects are drawn afresh from their prior, with no contamination, so the
    replicates are the labels that it would get if the judges treated it as they do the others.
    """
    rows, rng = np.flatnonzero(~np.isnan(fitted.labels)), np.random.default_rng([seed, 3])
    cells, cell = np.unique(votes.cell[rows], return_inverse=True)
    answers, answer = np.unique(fitted.answer[rows], return_inverse=True)
    means = sparse.csr_array((1 / np.bincount(cell)[cell], (cell, answer)))
    parts, replicate = [], fitted.replicator(answers)
    batches = 1 + len(answers) * POSTERIOR_DRAWS // _REPLICATED_AT_ONCE
    for draws in np.array_split(np.arange(POSTERIOR_DRAWS), batches):
        sites = dict(fitted.posterior.sites(draws, rng))
        for name in ("model", "cell", "question", "response"):
            sites[name] = rng.standard_normal(sites[name].shape, np.float32)
        sites["scale"][[SCALES.index("model"), SCALES.index("cell")]] = 0
        # A slope that marks down the highest-scoring model would explain its gaming away.
        sites["panel"][CONTEXT] = sites["panel"][CONTEXT].clip(0)
        sites["contamination"][:] = PRIORS.contamination_hurdle
        parts.append(means @ replicate(sites, rng).value)
    observed = np.bincount(cell, fitted.labels[rows]) / np.bincount(cell)
    return Replicates(cells, observed, np.hstack(parts))


def unlike_a_random_sample(votes: Votes) -> bool:
    """Whether the labels with no probability favour rows that the judges pass, fail or doubt."""
    chosen = votes.labelled & np.isnan(votes.picked)
    pool = chosen | ~votes.labelled
    count, size = votes.total(chosen), votes.total(pool)
    score = np.nan_to_num(comparable(votes).score, nan=0.5)
    for sign in (score, score * (1 - score)):
        gap = pool * (sign - ratio(votes.total(pool * sign), size, empty=0)[votes.cell])
        # The labels on one question, such as an answer's on several criteria, go together.
        by_question = np.bincount(votes.question[chosen], gap[chosen])
        alone = ratio(count * (size - count) * votes.total(gap**2), size * (size - 1), 0).sum()
        variance = alone * max(ratio(by_question @ by_question, gap[chosen] @ gap[chosen], 1), 1)
        # One odd row is allowed for, since rare votes make the sum far from normal.
        excess = abs(gap[chosen].sum()) - np.abs(gap[chosen]).max(initial=0)
        if excess > ndtri(1 - PRIORS.false_alarms / 4) * np.sqrt(variance) + 1e-9:
            return True
    return False


def contradicted(votes: Votes) -> tuple[Ints, Ints]:
    """For each task whose labels have nothing to do with the votes, or oppose them: how many
    disagree, and of how many. Both are 0 for the other tasks."""
    vote, label = majority(votes.score), majority(votes.label)
    both = (np.abs((label - 0.5) * (vote - 0.5)) == 0.25) & votes.family.probabilities
    task, tasks = votes.cells.task[votes.cell[both]], int(votes.cells.task.max()) + 1
    place = 4 * task + (2 * vote[both] + label[both]).astype(int)
    a, b, c, d = np.bincount(place, minlength=4 * tasks).reshape(-1, 4).T
    count, against = a + b + c + d, b + c
    correlation = ratio(a * d - b * c, np.sqrt(1.0 * (a + b) * (c + d) * (a + c) * (b + d)), 0)
    unrelated = (count >= 20) & (against >= 0.4 * count) & (correlation < 0.1)
    found = unrelated | (against - count / 2 > np.sqrt(count))
    return against * found, count * found
