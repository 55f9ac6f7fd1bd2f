"""The model in NumPyro: a cumulative-link mixed model of the label given the votes.

Every latent site is standard normal, and ``predictor`` scales them. Importing this loads JAX.
"""

from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jax.scipy.special import erfc

from ensemble_eval.calibration.cutpoints import BEYOND
from ensemble_eval.calibration.predictor import (
    Array,
    Lines,
    Sites,
    Structure,
    latent_score,
    parameters,
)
from ensemble_eval.calibration.priors import Priors


def model(informed: Sites, structure: Structure, lines: Lines, priors: Priors) -> None:
    """``informed`` has each site's shape, and marks the entries that some label bears on."""

    def standard_normal(name: str) -> Array:
        prior = dist.Normal(0, 1).expand(informed[name].shape).mask(informed[name])
        return numpyro.sample(name, prior)[..., None]

    sites = {
        # The slopes on the votes, and the cutpoints between the levels.
        "panel": standard_normal("panel"),
        "judge": standard_normal("judge"),
        "cutpoints": standard_normal("cutpoints"),
        # How the judges err on one task, on one model, and on one model in one task.
        "task": standard_normal("task"),
        "model": standard_normal("model"),
        "cell": standard_normal("cell"),
        "unjudged": standard_normal("unjudged"),
        "contamination": standard_normal("contamination"),
        # What the labels on one question, one response and one row share.
        "question": standard_normal("question"),
        "response": standard_normal("response"),
        "row": standard_normal("row"),
        # The raters.
        "severity": standard_normal("severity"),
        "noise": standard_normal("noise"),
        # The scale of each kind of effect.
        "scale": standard_normal("scale"),
    }
    found = parameters(sites, structure, priors)
    mean, sd = latent_score(found, sites, lines)
    group = lines.group
    label = OrderedProbit(
        mean[:, 0],
        sd[:, 0],
        found.cutpoints[..., 0],
        structure.criterion[group],
        found.contamination[group, :, 0],
    )
    with numpyro.plate("labels", len(group)), numpyro.handlers.scale(scale=lines.weight):
        numpyro.sample("label", label, obs=lines.level)


class OrderedProbit(dist.Distribution):
    """The number of its criterion's cutpoints that a normal score exceeds, but for two shares
    that are at the lowest and the highest level whatever the score."""

    support = dist.constraints.nonnegative_integer
    arg_constraints: ClassVar[dict[str, Any]] = {}

    def __init__(
        self, mean: Array, sd: Array, cutpoints: Array, criterion: Array, contamination: Array
    ) -> None:
        self.loc, self.sd, self.cutpoints, self.criterion = mean, sd, cutpoints, criterion
        self.lowest, self.highest = contamination.T
        super().__init__(batch_shape=mean.shape)

    def _top(self) -> Array:
        return (self.cutpoints < BEYOND / 2).sum(axis=1)[self.criterion]

    def log_prob(self, value: Array) -> Array:
        if self.cutpoints.shape[1] == 1:
            distance = (self.loc - self.cutpoints[self.criterion, 0]) / self.sd
            chance = _normal_cdf(jnp.where(value > 0, distance, -distance))
        else:
            edges = jnp.pad(self.cutpoints, ((0, 0), (1, 1)), constant_values=(-BEYOND, BEYOND))
            lower, upper = ((edges[self.criterion, value + k] - self.loc) / self.sd for k in (0, 1))
            # Taken in the lower tail, where 32 bits resolve a small difference.
            sign = jnp.where(lower > 0, -1, 1)
            chance = sign * (_normal_cdf(sign * upper) - _normal_cdf(sign * lower))
        forced = self.lowest * (value == 0) + self.highest * (value == self._top())
        return jnp.log((1 - self.lowest - self.highest) * chance + forced + 1e-30)

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Array:
        shape, keys = sample_shape + self.batch_shape, jax.random.split(key)
        score = self.loc + self.sd * jax.random.normal(keys[0], shape)
        level = (score[..., None] > self.cutpoints[self.criterion]).sum(axis=-1)
        uniform = jax.random.uniform(keys[1], shape)
        level = jnp.where(uniform > 1 - self.highest, self._top(), level)
        return jnp.where(uniform < self.lowest, 0, level)


def _normal_cdf(x: Array) -> Array:
    return erfc(-x * 0.5**0.5) / 2
