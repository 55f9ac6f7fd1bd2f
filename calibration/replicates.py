"""Labels drawn from the posterior predictive distribution, for some of a design's rows."""

from typing import NamedTuple

import numpy as np

from ensemble_eval.calibration.data import Bools, Floats, Ints, number_rows
from ensemble_eval.calibration.fit import Outcomes
from ensemble_eval.calibration.inference import Posterior
from ensemble_eval.calibration.predictor import CLUSTERS, Sites, linear_predictor
from ensemble_eval.calibration.raters import Pools

_PAST_EVERY_CUTPOINT = np.float32(100)


class _Cluster(NamedTuple):
    member: Ints
    """By row."""
    seen: Bools
    """By member: the sampler has drawn its effect."""
    place: Ints
    """Of those, in their site."""


class Replicator:
    """Each row is labelled by as many raters as a labelled one usually has."""

    def __init__(self, posterior: Posterior, pools: Pools, rows: Ints) -> None:
        frame, design = posterior.frame, posterior.frame.design
        self._posterior, self._side = posterior, design.votes.side[rows]
        self._pattern, example = number_rows(design.pattern[rows])
        self._terms = design.terms.take(design.pattern[rows[example]])
        self._criterion = _one_if_equal(design.votes.criterion[rows])
        self._raters = [_one_if_equal(x) for x in pools.assign(rows, pools.usual)]
        steps = np.diff(design.levels.values) / len(self._raters)
        self._steps = steps.astype(np.float32)[self._criterion].T
        self._clusters = {}
        for name in CLUSTERS:
            member, example = number_rows(frame.clusters[name][rows])
            clusters = frame.clusters[name][rows[example]]
            seen = np.isin(clusters, frame.shared[name]) & (name != "row")
            # An effect that no two labels share is drawn as part of their noise.
            if len(clusters) < len(rows) or seen.any() or pools.usual > 1:
                place = np.searchsorted(frame.shared[name], clusters[seen])
                self._clusters[name] = _Cluster(member, seen, place)

    def __call__(self, sites: Sites, rng: np.random.Generator) -> Outcomes:
        found, terms, rows = self._posterior.parameters(sites), self._terms, len(self._pattern)
        latent = linear_predictor(found, terms).take(self._pattern, axis=0)

        def normal(count: int) -> Floats:
            return rng.standard_normal((count, latent.shape[1]), np.float32)

        if terms.unseen.any():
            latent += terms.unseen[self._pattern, None] * found.steepness * normal(rows)
        left = np.zeros(latent.shape[1], np.float32)
        for name, variance in zip(CLUSTERS, found.cluster_variance, strict=True):
            if cluster := self._clusters.get(name):
                effect = normal(len(cluster.seen))
                effect[cluster.seen] = sites[name][cluster.place]
                latent += (effect * np.sqrt(variance)).take(cluster.member, axis=0)
            else:
                left += variance

        uniform, group = rng.random(latent.shape, np.float32), terms.group[self._pattern]
        lowest, highest = found.contamination.swapaxes(0, 1)
        latent[uniform < lowest.take(group, axis=0)] = -_PAST_EVERY_CUTPOINT
        latent[uniform > (1 - highest).take(group, axis=0)] = _PAST_EVERY_CUTPOINT

        above = np.zeros((found.cutpoints.shape[1], *latent.shape), np.uint8)
        for rater in self._raters:
            score = normal(rows)
            score *= np.sqrt(found.noise_variance + left)[rater]
            score += latent
            if rater.any():
                score -= (self._side * (rater > 0))[:, None] * found.severity[rater]
            for number, count in enumerate(above):
                count += score > found.cutpoints[:, number][self._criterion]
        value = above[0] * self._steps[0][:, None]
        for count, step in zip(above[1:], self._steps[1:], strict=True):
            value += count * step[:, None]
        return Outcomes(
            value, above * np.float32(1 / len(self._raters)) if len(above) > 1 else None
        )


def _one_if_equal(numbers: Ints) -> Ints:
    """Only the first, where all are equal: it broadcasts to the same, at less cost."""
    return numbers[:1] if (numbers == numbers[:1]).all() else numbers
