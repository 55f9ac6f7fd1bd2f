"""Bayesian Dawid-Skene (arXiv 2411.04424), one fit a cell. Importing this module loads JAX.

With two outcomes and no abstentions the Dirichlet priors are the paper's Betas.
"""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from scipy.special import betaincinv, ndtr, softmax

from ensemble_eval.calibration.baselines.confusion import (
    EVEN,
    NO,
    UNSURE,
    YES,
    confusion_elsewhere,
    said,
)
from ensemble_eval.calibration.data import Floats, Votes, number_rows, ratio
from ensemble_eval.calibration.diagnostics import worst
from ensemble_eval.calibration.estimands import Draws, bootstrap, normal_scores, with_scores
from ensemble_eval.calibration.fit import Fit
from ensemble_eval.calibration.padding import pad, padded
from ensemble_eval.calibration.patterns import count_outcomes, count_patterns
from ensemble_eval.calibration.profile_prior import ProfilePrior
from ensemble_eval.calibration.sampler import sample


def model(says: Any, unlabelled: Any, prior: Any, truths: Any) -> None:
    """The latent truth is summed out, and ``unlabelled`` counts the rows of each pattern.

    Labelled rows are conjugate, so they arrive as counts in the two Dirichlet priors: ``truths``
    for the prevalence, and ``prior`` (judges by truths by verdicts) for the judges.
    """
    log_prevalence = _log_dirichlet("prevalence", truths)
    log_confusion = _log_dirichlet("confusion", prior)
    log_joint = log_prevalence[:, None] + jnp.einsum("jkv,jvp->kp", log_confusion, says)
    numpyro.factor("verdicts", unlabelled * reduce(jnp.logaddexp, log_joint))


def _log_dirichlet(name: str, concentration: Any) -> Any:
    """The log of a Dirichlet variable, sampled as log-ratios to its first part."""
    shape = (*concentration.shape[:-1], concentration.shape[-1] - 1)
    ratios = numpyro.sample(name, dist.ImproperUniform(dist.constraints.real, (), shape))
    logits = jnp.concatenate([jnp.zeros((*shape[:-1], 1)), ratios], axis=-1)
    log_shares = logits - jnp.log1p(jnp.exp(ratios).sum(axis=-1, keepdims=True))
    numpyro.factor(f"{name}_prior", concentration * log_shares)
    return log_shares


@dataclass(frozen=True, kw_only=True, eq=False)
class CellPosterior:
    prevalence: Floats
    """Draws by truths."""
    confusion: Floats
    """Draws by judges by truths by verdicts."""
    diagnostics: dict[str, float]


def fit_cell(
    says: Floats, unlabelled: Floats, outcomes: Floats, prior: Floats, rng: np.random.Generator
) -> CellPosterior:
    """``says`` is patterns by judges by verdicts, with verdict k naming truth k."""
    count, judges, verdicts = says.shape
    classes = outcomes.shape[1]
    rows, columns = padded(count, 64), padded(judges, 3)
    prior = prior + np.einsum("pk,pjv->jkv", outcomes, says)
    prior = np.concatenate([prior, np.full((columns - judges, classes, verdicts), 5.0)])
    says, unlabelled = pad(says, rows, columns, verdicts), pad(unlabelled, rows)
    truths = 1 + outcomes.sum(axis=0)

    # Starting from the majority's reading keeps the chains out of the mirror image of the
    # posterior, in which right and wrong have swapped names.
    belief = softmax(2 * says.sum(axis=1)[:, :classes], axis=1)
    for _ in range(30):
        weighted = belief * unlabelled[:, None]
        counts = {
            "confusion": prior + np.tensordot(weighted, says, (0, 0)).swapaxes(0, 1),
            "prevalence": truths + weighted.sum(axis=0),
        }
        belief = _belief(says, *(c[None] / c.sum(-1, keepdims=True) for c in counts.values()))[0]
    centre = {name: np.log(c[..., 1:] / c[..., :1]) for name, c in counts.items()}
    scale = np.concatenate(
        [np.sqrt(1 / c[..., 1:] + 1 / c[..., :1]).ravel() for c in counts.values()]
    )

    def shares(entries: Floats) -> tuple[Floats, Floats]:
        parts = np.split(entries, [centre["confusion"].size], axis=1)
        confusion, prevalence = (
            softmax(np.insert(part.reshape(-1, *site.shape), 0, 0, axis=-1), axis=-1)
            for part, site in zip(parts, centre.values(), strict=True)
        )
        confusion = confusion[:, :judges]
        if not outcomes.any():
            # No label says which class is which: the judges are taken to beat chance.
            gain = (confusion[:, :, 0, 0] - confusion[:, :, 0, 1]).sum(axis=1)
            gain += (confusion[:, :, 1, 1] - confusion[:, :, 1, 0]).sum(axis=1)
            swapped, order = gain < 0, [1, 0, 2][:classes]
            prevalence[swapped] = prevalence[swapped][:, order]
            confusion[swapped] = confusion[swapped][:, :, order]
        return prevalence, confusion

    data = np.ascontiguousarray(says.transpose(1, 2, 0)), unlabelled, pad(prior), pad(truths)
    entries, diagnostics = sample(
        model,
        data,
        {name: np.ones(site.shape, bool) for name, site in centre.items()},
        np.concatenate([site.ravel() for site in centre.values()]),
        lambda _, count: np.diag(scale)[:, :count],
        lambda entries: shares(entries)[0],
        rng,
    )
    prevalence, confusion = shares(entries)
    return CellPosterior(prevalence=prevalence, confusion=confusion, diagnostics=diagnostics)


def _belief(says: Floats, confusion: Floats, prevalence: Floats) -> Floats:
    """Draws by patterns by truths: how probable each truth is."""
    evidence = np.tensordot(np.log(confusion + 1e-30), says, ((1, 3), (1, 2))).swapaxes(1, 2)
    return softmax(evidence + np.log(prevalence + 1e-30)[:, None], axis=2)


def dawid_skene(votes: Votes, profile: ProfilePrior | None, count: int, seed: int) -> Fit:
    patterns, pattern = count_patterns(votes)
    labelled, rng = count_outcomes(votes, pattern), np.random.default_rng(seed)
    says, elsewhere = said(patterns), confusion_elsewhere(patterns, labelled, profile)
    weighed = count_outcomes(votes, pattern, votes.weight[votes.labelled])
    ties = bool(says[..., EVEN].any() or labelled[:, EVEN].any())
    truths = [NO, YES, EVEN][: 2 + ties]
    verdicts = [*truths, UNSURE][: len(truths) + bool(says[..., UNSURE].any())]
    worth = np.array([0, 1, 0.5])[: len(truths)]
    unlabelled = np.bincount(pattern, ~votes.labelled).astype(np.int64)
    weight = np.bincount(pattern, votes.weight * ~votes.labelled)
    expected = np.zeros(len(says))
    classes = np.zeros((len(votes.cells), count, len(truths)))
    runs = []

    for cell in range(len(votes.cells)):
        own = np.flatnonzero(patterns.cell == cell)
        merged, example = number_rows(
            np.zeros(len(own), int), *(says[own] @ [1, 2, 3, 4]).astype(int).T
        )
        own_says = says[own[example]][..., verdicts]
        rest = np.bincount(merged, unlabelled[own]).astype(np.int64)
        mass = np.bincount(merged, weight[own])
        outcomes = np.zeros((len(example), len(truths)))
        np.add.at(outcomes, merged, labelled[own][:, truths])
        prior = _prior(elsewhere[cell][:, truths][..., verdicts])
        posterior = fit_cell(own_says, mass, outcomes, prior, rng)
        belief = _belief(own_says, posterior.confusion.astype(float), posterior.prevalence)
        expected[own] = (belief.mean(axis=0) @ worth)[merged]
        imputed = ratio(mass, rest, empty=0) @ rng.multinomial(rest, belief)
        imputed += weighed[own][:, truths].sum(axis=0)
        classes[cell] = np.tile(imputed, (count // len(imputed), 1))
        runs.append(posterior.diagnostics)

    # Given the truths, the prevalence is Beta(1 + right, 1 + wrong). Drawing it in the order of the
    # bootstrap pairs the models by question, which the paper has no need of.
    values = np.where(votes.labelled, votes.label, expected[pattern])
    base = bootstrap(votes, values, count, seed)
    right, size = classes @ worth, votes.total(votes.weight)[:, None]
    sampling = ndtr(normal_scores(base.of["population"], rng))
    population = betaincinv(1 + right, 1 + (size - right).clip(0), sampling)
    scores = Draws(population.mean(axis=1), {"population": population, "benchmark": right / size})
    return replace(
        with_scores(values, base, scores),
        tie=classes[..., 2:].sum(axis=2).mean(axis=1) / size[:, 0],
        diagnostics=worst(runs),
    )


def _prior(elsewhere: Floats) -> Floats:
    """Beta(2, 1), or Beta(2(s+1)/(n+2), 2(n-s+1)/(n+2)) for s right of n in other data."""
    _, truths, verdicts = elsewhere.shape
    borrowed = verdicts * (elsewhere + 1) / (elsewhere.sum(axis=2, keepdims=True) + verdicts)
    known = elsewhere.any(axis=(1, 2), keepdims=True)
    return np.where(known, borrowed, 1 + np.eye(truths, verdicts))
