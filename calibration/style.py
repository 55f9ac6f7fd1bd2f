"""Bradley-Terry strengths at equal style.

As on LMArena, each battle's outcome is regressed on its two models and on their differences in
style, with one slope a style for all models. The strengths are what the styles leave.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import expit

from ensemble_eval.calibration import bradley_terry
from ensemble_eval.calibration.data import Floats, Ints
from ensemble_eval.calibration.priors import PRIORS


class Battles(NamedTuple):
    """A line for each battle that has an outcome."""

    first: Ints
    second: Ints
    question: Ints
    weight: Floats
    outcome: Floats
    """Expected, for the first model."""
    known: Floats
    """1 where the outcome is taken for the truth, and 0 where the judges may have erred."""
    style: Floats
    """Battles by styles: the first model's ``relative_difference``."""


def relative_difference(first: Floats, second: Floats) -> Floats:
    """LMArena's measure of how much more of something one response has, from -1 to 1.

    LMArena then standardises it. The scale only moves the slope, and centring would make the
    strengths depend on which model is named first.
    """
    return (first - second) / (first + second + 1)


def style_controlled(battles: Battles, strength: Floats, rng: np.random.Generator) -> Floats:
    """From plain strengths, as the estimate and then draws by models, the same at equal style.

    Each draw keeps its distance from the estimate, and gains the error of the styles' slopes.
    """
    models = strength.shape[1]
    sides = bradley_terry.sides(battles.first, battles.second, models)
    design = sparse.hstack([sides, sparse.csr_array(battles.style)], format="csr")
    found = _fitted(design, battles)
    chance = expit(design @ found)
    variance = battles.weight * chance * (1 - chance)
    curvature = _curvature(design, variance)
    of_models = curvature[:models, :models]
    # How far a unit of each slope moves each strength: the models' own habits of style.
    habits = np.linalg.solve(of_models, curvature[:models, models:])
    unusual = battles.style - sides @ habits

    sampling = np.linalg.inv(curvature)[models:, models:]
    residual = battles.weight * (battles.outcome - chance)
    by_question = np.array([np.bincount(battles.question, residual * x) for x in unusual.T])
    design_effect = max(np.trace(sampling @ by_question @ by_question.T) / len(sampling), 1)
    checked = (unusual.T * variance * battles.known) @ unusual
    judging = np.linalg.inv(checked + np.eye(len(checked)) / PRIORS.length_error_sd**2)
    covariance = design_effect * sampling + (1 - battles.known.mean()) * judging
    slope_error = rng.multivariate_normal(np.zeros(len(covariance)), covariance, len(strength))
    slope_error[0] = 0

    plain = expit(sides @ strength[0])
    stretch = np.linalg.solve(of_models, _curvature(sides, battles.weight * plain * (1 - plain)))
    return found[:models] + (strength - strength[0]) @ stretch.T - slope_error @ habits.T


def _curvature(design: sparse.csr_array, variance: Floats) -> Floats:
    prior = np.eye(design.shape[1]) / PRIORS.strength_sd**2
    return (design.T @ design.multiply(variance[:, None])).toarray() + prior


def _fitted(design: sparse.csr_array, battles: Battles) -> Floats:
    found = np.zeros(design.shape[1])
    for _ in range(100):
        chance = expit(design @ found)
        gradient = (battles.weight * (battles.outcome - chance)) @ design
        curvature = _curvature(design, battles.weight * chance * (1 - chance))
        step = np.linalg.solve(curvature, gradient - found / PRIORS.strength_sd**2)
        found += step / max(np.abs(step).max(), 1)
        if np.abs(step).max() < bradley_terry.TOLERANCE:
            break
    return found
