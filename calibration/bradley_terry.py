"""Strengths from calibrated win rates: P(a beats b) = sigmoid(strength a - strength b)."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from ensemble_eval.calibration.data import Floats, Ints
from ensemble_eval.calibration.priors import PRIORS

_TOLERANCE = 1e-4


def groups(first: Ints, second: Ints, models: int, circles: bool = False) -> Ints:
    """Number the models that comparisons link or, with ``circles``, that each beat the other
    by way of the rest."""
    graph = sparse.csr_array((np.ones(len(first)), (first, second)), shape=(models, models))
    return connected_components(graph, connection="strong" if circles else "weak")[1]


def strengths(rates: Floats, first: Ints, second: Ints, size: Floats, models: int) -> Floats:
    """Draws by models, from draws by pairs of the first model's win rate."""
    pairs = np.arange(len(first))
    sides = sparse.csr_array(
        (np.repeat([1.0, -1.0], len(first)), (np.r_[pairs, pairs], np.r_[first, second])),
        shape=(len(first), models),
    )
    corners = [one * models + other for one in (first, second) for other in (first, second)]
    outer = sparse.csr_array(
        (np.repeat([1.0, -1, -1, 1], len(first)), (np.tile(pairs, 4), np.concatenate(corners))),
        shape=(len(first), models**2),
    )
    prior = np.eye(models) / PRIORS.strength_sd**2

    def gradient(strength: Floats, wanted: Floats) -> Floats:
        chance = 0.5 + 0.5 * np.tanh(0.5 * (strength @ sides.T))
        return (size * (wanted - chance)) @ sides - strength @ prior

    def curvature(strength: Floats) -> Floats:
        chance = expit(strength @ sides.T)
        return ((size * chance * (1 - chance)) @ outer).reshape(-1, models, models) + prior

    def newton(strength: Floats, wanted: Floats) -> Floats:
        for _ in range(100):
            step = np.linalg.solve(curvature(strength), gradient(strength, wanted)[..., None])[
                ..., 0
            ]
            strength = strength + step / np.maximum(np.abs(step).max(axis=1, keepdims=True), 1)
            if np.abs(step).max() < _TOLERANCE:
                break
        return strength

    # Most draws converge under the mean's curvature, which is far cheaper than their own.
    centre = newton(np.zeros((1, models)), rates.mean(axis=0))
    inverse = np.linalg.inv(curvature(centre)[0])
    result = np.tile(centre, (len(rates), 1))
    slow = np.arange(len(rates))
    for _ in range(12):
        step = gradient(result[slow], rates[slow]) @ inverse
        result[slow] += np.clip(step, -1, 1)
        slow = slow[np.abs(step).max(axis=1, initial=0) > _TOLERANCE]
    at_once = max(4_000_000 // models**2, 1)
    for start in range(0, len(slow), at_once):
        part = slow[start : start + at_once]
        result[part] = newton(np.tile(centre, (len(part), 1)), rates[part])
    return result


def against_the_field(strength: Floats) -> Floats:
    """Each model's mean chance against the others, for draws by models."""
    models = strength.shape[1]
    wins = [expit(strength[:, [model]] - strength).sum(axis=1) for model in range(models)]
    return (np.column_stack(wins) - 0.5) / max(models - 1, 1)
