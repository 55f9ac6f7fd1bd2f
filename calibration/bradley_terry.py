"""Strengths from calibrated win rates: P(a beats b) = sigmoid(strength a - strength b)."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from ensemble_eval.calibration.data import Floats, Ints
from ensemble_eval.calibration.priors import PRIORS

TOLERANCE = 1e-4


def groups(first: Ints, second: Ints, models: int, circles: bool = False) -> Ints:
    """Number the models that comparisons link or, with ``circles``, that each beat the other
    by way of the rest."""
    graph = sparse.csr_array((np.ones(len(first)), (first, second)), shape=(models, models))
    return connected_components(graph, connection="strong" if circles else "weak")[1]


def sides(first: Ints, second: Ints, models: int) -> sparse.csr_array:
    """Pairs by models: multiplying strengths by it gives the first model's leads."""
    pairs = np.arange(len(first))
    return sparse.csr_array(
        (np.repeat([1.0, -1.0], len(first)), (np.r_[pairs, pairs], np.r_[first, second])),
        shape=(len(first), models),
    )


def information(first: Ints, second: Ints, weight: Floats, models: int) -> Floats:
    """The strengths' precision, where each pair's lead is measured with this one."""
    leads = sides(first, second, models)
    prior = np.eye(models) / PRIORS.strength_sd**2
    return (leads.T @ leads.multiply(weight[:, None])).toarray() + prior


def gap_variance(covariance: Floats, first: Ints, second: Ints) -> Floats:
    return covariance[first, first] + covariance[second, second] - 2 * covariance[first, second]


def pseudo_battles(first: Ints, second: Ints, size: Floats, models: int, count: int) -> Floats:
    """Losses and wins to add, by draws by pairs, so that a bootstrap allows for what it never saw.

    As in Firth's correction, each pair has Jeffreys's half of each times its leverage. That makes
    one battle for each model. A whole one for each pair would swamp pairs that seldom meet.
    """
    covariance = np.linalg.inv(information(first, second, size, models))
    shape = PRIORS.pseudo_count * size * gap_variance(covariance, first, second)
    rng = np.random.default_rng(0)
    return rng.standard_gamma(shape[:, None], (2, len(size), count), np.float32).swapaxes(1, 2)


def strengths(
    rates: Floats,
    first: Ints,
    second: Ints,
    size: Floats,
    models: int,
    sd: float = PRIORS.strength_sd,
) -> Floats:
    """Draws by models, from draws by pairs of the first model's win rate. ``size`` is by pair, or
    has draws too."""
    pairs, leads = np.arange(len(first)), sides(first, second, models)
    size = np.broadcast_to(size, rates.shape)
    corners = [one * models + other for one in (first, second) for other in (first, second)]
    outer = sparse.csr_array(
        (np.repeat([1.0, -1, -1, 1], len(first)), (np.tile(pairs, 4), np.concatenate(corners))),
        shape=(len(first), models**2),
    )
    prior = np.eye(models) / sd**2

    def gradient(strength: Floats, wanted: Floats, size: Floats) -> Floats:
        chance = 0.5 + 0.5 * np.tanh(0.5 * (strength @ leads.T))
        return (size * (wanted - chance)) @ leads - strength @ prior

    def curvature(strength: Floats, size: Floats) -> Floats:
        chance = expit(strength @ leads.T)
        return ((size * chance * (1 - chance)) @ outer).reshape(-1, models, models) + prior

    def newton(strength: Floats, wanted: Floats, size: Floats) -> Floats:
        """A draw's steps shorten each time that it overshoots, so that none swings for ever."""
        strength, reach, last = strength.copy(), np.ones(len(strength)), 0 * strength
        going = np.arange(len(strength))
        for _ in range(100):
            slope = gradient(strength[going], wanted[going], size[going])
            bend = curvature(strength[going], size[going])
            step = np.linalg.solve(bend, slope[..., None])[..., 0]
            reach[going] /= 1 + ((step * last[going]).sum(axis=1) < 0)
            longest = np.abs(step).max(axis=1)
            last[going] = step / np.maximum(longest / reach[going], 1)[:, None]
            strength[going] += last[going]
            if not len(going := going[longest > TOLERANCE]):
                break
        return strength

    # Most draws converge under the mean's curvature, which is far cheaper than their own.
    usual = size.mean(axis=0, keepdims=True)
    centre = newton(np.zeros((1, models)), rates.mean(axis=0, keepdims=True), usual)
    inverse = np.linalg.inv(curvature(centre, usual)[0])
    result = np.tile(centre, (len(rates), 1))
    slow = np.arange(len(rates))
    for _ in range(12):
        step = gradient(result[slow], rates[slow], size[slow]) @ inverse
        result[slow] += np.clip(step, -1, 1)
        slow = slow[np.abs(step).max(axis=1, initial=0) > TOLERANCE]
    at_once = max(4_000_000 // models**2, 1)
    for start in range(0, len(slow), at_once):
        part = slow[start : start + at_once]
        result[part] = newton(np.tile(centre, (len(part), 1)), rates[part], size[part])
    return result


def against_the_field(strength: Floats) -> Floats:
    """Each model's mean chance against the others, for draws by models."""
    models = strength.shape[1]
    wins = [expit(strength[:, [model]] - strength).sum(axis=1) for model in range(models)]
    return (np.column_stack(wins) - 0.5) / max(models - 1, 1)
