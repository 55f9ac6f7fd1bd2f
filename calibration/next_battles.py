"""The pairs of models whose further battles would make the most gaps clear.

This is a preposterior analysis under a normal approximation to the strengths. Battles between two
models narrow every gap that depends on either. They remove sampling error only, not judge error.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit, ndtr, ndtri

from ensemble_eval.calibration.bradley_terry import gap_variance, information
from ensemble_eval.calibration.data import Floats, Ints

_CANDIDATES = 200
_TINY = 1e-12


def best_pairs(
    strength: Floats, sampling: Floats, unclear: tuple[Ints, Ints], battles: int, level: float
) -> Iterator[tuple[int, int, float]]:
    """Pairs, best first, each with the number of ``unclear`` gaps that so many ``battles`` are
    expected to settle, once the pairs before it have had theirs.

    ``strength`` is the estimate and then draws, by models. ``sampling`` is the covariance that the
    battles so far would leave if each were a win or a loss, and known.
    """
    ahead, behind = unclear
    estimate, models = strength[0], strength.shape[1]
    gap = np.abs(estimate[ahead] - estimate[behind])
    variance = gap_variance(np.cov(strength[1:].T), ahead, behind) + _TINY
    # Ties make outcomes vary less than wins and losses would.
    dispersion = min(np.median(variance / gap_variance(sampling, ahead, behind)), 1)
    z = ndtri((1 + level) / 2)

    def settled(removed: Floats) -> Floats:
        """As a gap's variance falls by so much, its estimate moves with just that variance."""
        removed = np.clip(dispersion * removed, _TINY, variance)
        bar, spread = z * np.sqrt(variance - removed), np.sqrt(removed)
        return (ndtr((gap - bar) / spread) + ndtr((-gap - bar) / spread)).sum(axis=-1)

    first, second = np.triu_indices(models, 1)
    chance = expit(estimate[first] - estimate[second])
    noise = 1 / (battles * chance * (1 - chance) + _TINY)
    wanted = information(ahead, behind, 1 / variance, models)
    removed, free = np.zeros(len(gap)), np.ones(len(first), bool)
    while free.any():
        total = noise + gap_variance(sampling, first, second)
        # Only the pairs that remove the largest shares of those gaps' variance are worked out.
        promise = gap_variance(sampling @ wanted @ sampling, first, second) / total
        tried = np.flatnonzero(free)[np.argsort(-promise[free])[:_CANDIDATES]]
        moves = (sampling[first[tried]] - sampling[second[tried]]) / np.sqrt(total[tried, None])
        then = removed + (moves[:, ahead] - moves[:, behind]) ** 2
        gains = settled(then) - settled(removed)
        best = gains.argmax()
        if gains[best] <= 0:
            return
        yield first[tried[best]], second[tried[best]], gains[best]
        sampling = sampling - np.outer(moves[best], moves[best])
        removed, free[tried[best]] = then[best], False
