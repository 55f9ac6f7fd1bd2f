"""How wide the default method's intervals will be on a coming job, by a Laplace fit of a pilot.

The job has ``growth`` times the pilot's questions. Its labels are random, and are its own.
"""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu
from scipy.special import ndtr, ndtri

from ensemble_eval.calibration.data import RELATIVE_WEIGHT, Floats, Votes, indicator, ratio
from ensemble_eval.calibration.design import build_design
from ensemble_eval.calibration.duplicates import distinct_answers
from ensemble_eval.calibration.estimands import Means
from ensemble_eval.calibration.fit import of_rows
from ensemble_eval.calibration.inference import prior_parameters
from ensemble_eval.calibration.predictor import Parameters, contamination, linear_predictor
from ensemble_eval.calibration.priors import PRIORS
from ensemble_eval.calibration.profile_prior import ProfilePrior
from ensemble_eval.calibration.regression import Regression

# So many cells and rows stand for them all.
_CELLS, _ROWS = 100, 1000


class Forecast:
    """Widths are by cell, as shares of the scale, for the ``cells`` that stand for them all."""

    def __init__(self, votes: Votes, profile: ProfilePrior | None = None) -> None:
        distinct, self._answer = distinct_answers(votes)
        self._votes, self._design = votes, build_design(distinct, profile)
        every = np.random.default_rng(0).permutation(len(votes.cells))
        self.cells = np.sort(every[:_CELLS])
        self._share = votes.weight * (votes.at_stake / votes.total(votes.weight))[votes.cell]
        self._means = sparse.csr_array((self._share, (votes.cell, self._answer)))[self.cells]
        """Cells by distinct answers."""

        self._regression = Regression(self._design)
        self._fitted = self._regression.fit()
        mean, variance = self._fitted.latent()
        cutpoints = self._design.structure.cutpoints[self._design.criterion]
        values = self._design.levels.values[self._design.criterion]
        sd = np.sqrt(1 + variance)[:, None]
        distance = np.pad((cutpoints - mean[:, None]) / sd, ((0, 0), (1, 1)))
        distance[:, [0, -1]] = -np.inf, np.inf
        # By pattern and level: its chance, and the slope of that in the latent score.
        chance = np.diff(ndtr(distance))
        slope = -np.diff(np.exp(-(distance**2) / 2)) / np.sqrt(2 * np.pi) / sd
        self._expected = (chance * values).sum(axis=1)
        self._slope = (slope * values).sum(axis=1)
        noise = (chance * (values - self._expected[:, None]) ** 2).sum(axis=1)

        # The mean of several raters' labels is less noisy than the fit takes one label to be. So is
        # a rating under a good judge, since this fit cannot move the cutpoints apart.
        own = self._design.pattern[distinct.labelled]
        residual = distinct.label[distinct.labelled] - self._expected[own]
        usual = PRIORS.prior_rows * noise.mean()
        steadier = (residual @ residual + usual) / (noise[own].sum() + usual)
        steadier = 1 if votes.by_raters is None and votes.family.levels else min(steadier, 1)
        self._noise = steadier * noise

    @cached_property
    def _sampling_variance(self) -> Floats:
        """That of the questions, at the pilot's size."""
        votes, pattern = self._votes, self._design.pattern
        fit = of_rows(self._expected[pattern[self._answer]])
        means = Means(votes, fit)
        share = means.weight / np.bincount(means.group, means.weight)[means.group]
        gap = (means.by_cluster(fit.point.value) - means(fit.point, None)[means.group])[:, 0]
        between = np.bincount(means.group, (share * gap) ** 2)[self.cells]
        return between + self._means.power(2) @ self._noise[pattern] + self._shared_errors

    @cached_property
    def _shared_errors(self) -> Floats | float:
        """What the errors on one answer's criteria add by going together, by the prior."""
        votes = self._votes
        if votes.checklists is None:
            return 0.0
        moved = self._share * self._slope[self._design.pattern[self._answer]]
        others = np.bincount(votes.sample, moved)[votes.sample] - moved
        variance = 2 * PRIORS.cluster_sd**2
        return variance / (1 + variance) * votes.total(moved * others)[self.cells]

    def widths(self, labels: int, growth: float, level: float, target: str) -> Floats:
        """With so many labels in all."""
        z, pattern = ndtri((1 + level) / 2), self._design.pattern
        share = min(labels / growth / len(self._answer), 1)
        unlabelled = (1 - share) ** np.bincount(self._answer)
        variance = self._means.power(2) @ (unlabelled * self._noise[pattern]) / growth
        variance += (1 - share) ** 2 * self._shared_errors / growth
        if labels:
            variance += self._model_variance(unlabelled, growth, labels)
        else:
            variance += (self.prior_widths(level) / 2 / z) ** 2
        if target == "population":
            questions, step = (
                x[self.cells] for x in (self._votes.questions, self._votes.question_step)
            )
            variance += self._sampling_variance / growth
            variance += PRIORS.pseudo_count * (step / (growth * questions + 1)) ** 2
        return np.minimum(2 * z * np.sqrt(variance), 1)

    @cached_property
    def _gradient(self) -> sparse.csr_array:
        """Patterns by unknowns: the slope of the expected label in the regression's coefficients,
        and then in each system's contamination at each end of the scale."""
        structure, group = self._design.structure, self._design.terms.group
        sd = contamination(np.random.default_rng(0).standard_normal(4000), PRIORS).std()
        shifts = (sd * structure.exposure[group] * (end - self._expected) for end in (0, 1))
        ends = (indicator(structure.system[group], structure.system.max() + 1, x).T for x in shifts)
        return sparse.hstack([self._regression.matrix * self._slope[:, None], *ends], format="csr")

    def _model_variance(self, unlabelled: Floats, growth: float, labels: int) -> Floats:
        """Of the expected label on the unlabelled answers."""
        design, gradient = self._design, self._gradient
        patterns = indicator(design.pattern, len(self._slope))
        count = growth * (patterns @ (1 - unlabelled))
        # The job's own labels move the scales from their prior towards the pilot's.
        learned = np.sqrt(min(labels / max(design.votes.labelled.sum(), 1), 1))
        prior = np.ones(gradient.shape[1])
        kind, scales = self._regression.kind, self._fitted.approximation.variance**learned
        prior[: len(kind)] = PRIORS.tail_variance * scales[kind]
        # One label cannot show much more than that its own row is no exception.
        noise = self._noise + self._noise.mean() / PRIORS.prior_rows
        precision = gradient.T @ (gradient * (count / noise)[:, None])
        precision += sparse.diags_array(1 / prior)
        means = ((self._means * unlabelled) @ patterns.T @ gradient).toarray().T
        solved = splu(sparse.csc_array(precision), "MMD_AT_PLUS_A", 0).solve(means)
        return (means * solved).sum(axis=0)

    @cached_property
    def _prior(self) -> Parameters:
        return prior_parameters(self._design)

    def prior_widths(self, level: float) -> Floats:
        """Those that judge error alone gives a run with no labels."""
        votes, design, found = self._votes, self._design, self._prior
        rows = np.flatnonzero(np.isin(votes.cell, self.cells))
        priority = np.random.default_rng(0).random(len(rows))
        rows = rows[priority * votes.size[votes.cell[rows]] * len(self.cells) < _ROWS]
        patterns, place = np.unique(design.pattern[self._answer[rows]], return_inverse=True)
        terms, criterion = design.terms.take(patterns), design.criterion[patterns]
        above = ndtr(linear_predictor(found, terms)[:, None] - found.cutpoints[criterion])
        expected = np.einsum("pkd,pk->pd", above, np.diff(design.levels.values)[criterion])
        lowest, highest = found.contamination[terms.group].swapaxes(0, 1)
        expected = expected * (1 - lowest - highest) + highest
        cell = np.searchsorted(self.cells, votes.cell[rows])
        share = self._share[rows] / np.bincount(cell, self._share[rows])[cell]
        means = indicator(cell, len(self.cells), share * votes.at_stake[votes.cell[rows]])
        lower, upper = np.quantile(means @ expected[place], [(1 - level) / 2, (1 + level) / 2], 1)
        return upper - lower

    def labels_alone(self, labels: int, growth: float, level: float, target: str) -> Floats:
        """With no judge: Wilson's interval on each cell's own labels, widened to any scale."""
        votes, pattern = self._votes, self._design.pattern[self._answer]
        expected = self._expected[pattern]
        variance = votes.mean(self._noise[pattern] + expected**2) - votes.mean(expected) ** 2
        share = min(labels / growth / len(pattern), 1)
        count = share * growth * votes.size
        z = ndtri((1 + level) / 2) * (np.sqrt(1 - share) if target == "benchmark" else 1)
        # Samples of one question count once, when all of them have a label.
        rows = votes.size / votes.questions
        if RELATIVE_WEIGHT in votes.covariates or votes.checklists:
            # Unequal weights cost labels (Kish), and a checklist's criteria go together in part.
            worth = votes.at_stake**2 / votes.total(self._share**2)
            count *= worth / votes.size
            alone = (votes.at_stake**2 * variance / worth)[self.cells]
            rows[self.cells] = ratio(self._sampling_variance, alone, empty=1)
        count /= 1 + share * (rows - 1) * (target == "population")
        pseudo = (z * votes.step) ** 2
        width = 2 * z * np.sqrt(count * variance + pseudo / 4) / (count + pseudo)
        return np.minimum(votes.at_stake * width, 1)[self.cells]
