"""Simulation-based calibration of the sampler (Talts and others, arXiv 1804.06788).

Parameters are drawn from the prior and labels from the model, and the product's sampler fits those
labels. If it is right, the rank of each true value among its draws is uniform.
"""

from dataclasses import replace

import jax
import numpy as np
from numpyro.infer import Predictive
from scipy import stats

from benchmarks import rater_simulation
from benchmarks.common import publish
from benchmarks.protocol import repetitions
from benchmarks.simulation import simulate, simulate_pairs, some
from ensemble_eval.calibration.data import Floats
from ensemble_eval.calibration.design import build_design
from ensemble_eval.calibration.frame import Frame, model_frame
from ensemble_eval.calibration.inference import expected_levels, infer
from ensemble_eval.calibration.model import model
from ensemble_eval.estimation.arrays import arrange
from ensemble_eval.estimation.raters import with_raters
from ensemble_eval.outcomes.rating import Rating

KINDS = ("right or wrong", "pairs", "ratings by two raters")
_SITES = ("scale", "panel", "cutpoints", "model", "severity")


def frame_of(kind: str) -> Frame:
    if kind == KINDS[2]:
        verdicts, labels, _ = rater_simulation.world("ratings", 0, own=20, shared=20, questions=80)
        vote_table = arrange(verdicts, labels, None, Rating(rater_simulation.SCALE))
    else:
        scores, pairs = simulate([0.4, 0.6, 0.8], 80), simulate_pairs([0, 0.5, 1], 240)
        verdicts, labels = scores if kind == KINDS[0] else pairs
        vote_table = arrange(verdicts, some(labels, 50))
    frame = model_frame(build_design(with_raters(vote_table)[0].votes))
    return replace(frame, lines=frame.lines._replace(weight=np.ones_like(frame.lines.weight)))


def simulations(frame: Frame, count: int) -> list[tuple[Floats, Floats]]:
    """For each, the truth and the draws of some sites' entries and each system's expected label."""
    design, lines = frame.design, frame.lines
    drawn = Predictive(model, num_samples=count)(
        jax.random.key(0),
        *jax.device_put((frame.informed, design.structure, lines._replace(level=None))),
        design.priors,
    )
    true = np.hstack([np.asarray(drawn[name])[:, mask] for name, mask in frame.informed.items()])
    kept = np.concatenate([[name in _SITES] * x.sum() for name, x in frame.informed.items()]) > 0
    found = []
    for seed, (entries, level) in enumerate(zip(true, np.asarray(drawn["label"]), strict=True)):
        draws = infer(replace(frame, lines=lines._replace(level=level)), seed).informed
        truth, draws = (
            np.c_[x[:, kept], expected_levels(frame, x)] for x in (entries[None], draws)
        )
        found.append((truth, draws))
    return found


def ranks(found: list[tuple[Floats, Floats]]) -> Floats:
    """Simulations by quantities, from 0 to 1."""
    return np.array([(draws < truth).mean(axis=0) for truth, draws in found])


def uniformity(found: Floats) -> float:
    """A p-value: the least of each quantity's by Kolmogorov and Smirnov's test, of its ranks and of
    their distance from the middle, with Bonferroni's correction."""
    columns = np.hstack([found, np.abs(2 * found - 1)]).T
    return min(min(stats.kstest(x, "uniform").pvalue for x in columns) * len(columns), 1)


def main() -> None:
    count, rows = repetitions(300), {}
    for kind in KINDS:
        found = ranks(simulations(frame_of(kind), count))
        half, most = ((np.abs(found - 0.5) < level / 2).mean() for level in (0.5, 0.95))
        rows[kind] = {"coverage_50": half, "coverage_95": most, "p": uniformity(found)}
    publish(simulations=count, kinds=rows)


if __name__ == "__main__":
    main()
