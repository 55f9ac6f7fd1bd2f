"""Other tools' intervals on the same trials. Single-judge tools get the judges' mean vote."""

import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.protocol import Tally, World
from ensemble_eval.calibration import intervals
from ensemble_eval.calibration.data import Floats, Votes
from ensemble_eval.calibration.design_based import mean_vote_prediction

Interval = tuple[float, float, float]


def _wilson(right: float, count: int) -> Interval:
    found = stats.binomtest(round(right), count).proportion_ci(method="wilson")
    return right / count, found.low, found.high


def labels_alone(score: Floats, label: Floats, value: Floats) -> Interval:
    """Wilson's interval for right and wrong, and otherwise Student's."""
    label = label[~np.isnan(label)]
    if np.isin(label, (0, 1)).all():
        return _wilson(label.sum(), len(label))
    return label.mean(), *stats.t.interval(0.95, len(label) - 1, label.mean(), stats.sem(label))


def ppi_python(score: Floats, label: Floats, value: Floats) -> Interval:
    from ppi_py import ppi_mean_ci

    seen = ~np.isnan(label)
    lower, upper = (
        float(end[0]) for end in ppi_mean_ci(label[seen], score[seen], score[~seen], alpha=0.05)
    )
    return (lower + upper) / 2, max(lower, 0), min(upper, 1)


def truescore(score: Floats, label: Floats, value: Floats) -> Interval:
    from truescore import ppi_estimate

    seen = np.flatnonzero(~np.isnan(label))
    found = ppi_estimate(score, label[seen], seen)
    return found.point, max(found.low, 0), min(found.high, 1)


def judgy(score: Floats, label: Floats, value: Floats) -> Interval:
    from judgy import estimate_success_rate

    seen, vote = ~np.isnan(label), (score > 0.5).astype(int)
    np.random.seed(0)
    return estimate_success_rate(label[seen].astype(int), vote[seen], vote[~seen], 300)


def crowd_kit(score: Floats, label: Floats, value: Floats) -> Interval:
    """Its Dawid-Skene gives labels and no interval, so it gets Wilson's on those labels."""
    from crowdkit.aggregation import DawidSkene

    task, worker = np.nonzero(~np.isnan(value))
    votes = pd.DataFrame({"task": task, "worker": worker, "label": (value[task, worker] > 0.5) * 1})
    found = DawidSkene(n_iter=5).fit_predict(votes, pd.Series(label).dropna().astype(int))
    return _wilson(found.sum(), len(found))


Peer = Callable[[Floats, Floats, Floats], Interval]
PEERS: dict[str, Peer] = {
    "the labels alone": labels_alone,
    "ppi-python (PPI++)": ppi_python,
    "truescore": truescore,
    "judgy": judgy,
    "crowd-kit Dawid-Skene": crowd_kit,
}
ANY_SCALE = ("the labels alone", "ppi-python (PPI++)")


def _intervals(peer: Peer, votes: Votes) -> intervals.Interval:
    score, rows = mean_vote_prediction(votes), []
    for cell in range(len(votes.cells)):
        own = votes.cell == cell
        try:
            with warnings.catch_warnings(action="ignore"):
                found = peer(score[own], votes.label[own], votes.value[own])
        except (ValueError, RuntimeError):
            found = (np.nan,) * 3
        # A tool that gives up, say on labels of one class, has said that anything is possible.
        rows.append(found if np.isfinite(found).all() else (0.5, 0, 1))
    return intervals.Interval(*np.transpose(rows))


def measure_peer(peer: Peer, world: World, labels: int, repetitions: int) -> Tally:
    tally = Tally()
    for sample, _ in world.trials(labels, repetitions):
        tally.add(_intervals(peer, sample.votes), world.votes.mean(world.votes.label))
    return tally
