"""A design as one matrix, and what its Laplace fit expects of each pattern."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ensemble_eval.calibration.cutpoints import BEYOND
from ensemble_eval.calibration.data import Bools, Floats, Ints, number_rows
from ensemble_eval.calibration.design import Design
from ensemble_eval.calibration.laplace import FIXED, Approximation, Observations, approximate
from ensemble_eval.calibration.predictor import EFFECTS, SCALES

KINDS = 1 + len(SCALES)
# A fit takes time with the cube of its coefficients. Past this many, the last keep their prior.
_MOST_COEFFICIENTS = 400
_PATTERNS_AT_ONCE = 8192


@dataclass(frozen=True, eq=False)
class Regression:
    """The latent score is ``design.terms.offset + matrix @ coefficients`` plus normal noise."""

    design: Design

    @cached_property
    def matrix(self) -> sparse.csr_array:
        """Patterns by coefficients: the panel's, the judges', then those of ``EFFECTS``."""
        terms, structure = self.design.terms, self.design.structure
        values = structure.loading[terms.group]
        values[..., 1] *= terms.vote[:, None]
        columns = 2 * structure.member[terms.group][..., None] + np.arange(2)
        effects = sparse.csr_array(
            (values.ravel(), columns.ravel(), np.arange(len(values) + 1) * values[0].size),
            shape=(len(values), 2 * sum(self.design.members.values())),
        )
        effects.eliminate_zeros()
        fixed = sparse.csr_array(np.hstack([terms.panel, terms.judge]))
        return sparse.hstack([fixed, effects], format="csr")

    @cached_property
    def kind(self) -> Ints:
        """By coefficient: ``FIXED``, or 1 and the place of its scale in ``SCALES``."""
        terms, sizes = self.design.terms, [2 * x for x in self.design.members.values()]
        kinds = [FIXED, *(1 + SCALES.index(name) for name in ("judge", *EFFECTS))]
        return np.repeat(kinds, [terms.panel.shape[1], terms.judge.shape[1], *sizes])

    def fit(self, rows: Bools | None = None) -> Fitted:
        """On the labels of these rows, or of all. The raters of a row count as one."""
        design, lines = self.design, self.design.votes.lines
        kept = np.ones(len(lines.row), bool) if rows is None else rows[lines.row]
        row, level = lines.row[kept], design.levels.of_line[kept]
        line, first = number_rows(design.pattern[row], level)
        pattern, level = design.pattern[row[first]], level[first]
        edges = np.pad(
            design.structure.cutpoints, ((0, 0), (1, 1)), constant_values=(-BEYOND, BEYOND)
        )
        lower, upper = (
            edges[design.criterion[pattern], level + k] - design.terms.offset[pattern]
            for k in (0, 1)
        )
        matrix = self.matrix[pattern]
        used = np.unique(matrix.indices)[:_MOST_COEFFICIENTS]
        weight = np.bincount(line, 1 / np.bincount(row)[row]).astype(float)
        seen = Observations(matrix[:, used], lower.astype(float), upper.astype(float), weight)
        return Fitted(self, used, approximate(seen, self.kind[used], KINDS))


@dataclass(frozen=True, eq=False)
class Fitted:
    regression: Regression
    used: Ints
    """The coefficients that were fitted. The others keep their prior."""
    approximation: Approximation

    def latent(self) -> tuple[Floats, Floats]:
        """By pattern: the posterior mean of the linear predictor, and its variance."""
        found, matrix = self.approximation, self.regression.matrix
        prior = found.variance[self.regression.kind]
        prior[self.used] = 0
        fitted, variance = matrix[:, self.used], matrix.power(2) @ prior
        for start in range(0, len(variance), _PATTERNS_AT_ONCE):
            part = fitted[start : start + _PATTERNS_AT_ONCE]
            variance[start : start + _PATTERNS_AT_ONCE] += (part * (part @ found.covariance)).sum(1)
        return self.regression.design.terms.offset + fitted @ found.coefficients, variance

    def expected(self) -> Floats:
        """By pattern: the expected label."""
        design, (mean, variance) = self.regression.design, self.latent()
        cutpoints = design.structure.cutpoints
        return design.levels.expected(design.criterion, cutpoints, mean, np.sqrt(1 + variance))
