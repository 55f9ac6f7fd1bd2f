"""Does the best of many judges look better than it is, and do comparisons of judges cover?"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from benchmarks.common import publish
from benchmarks.sets import recorded
from ensemble_eval.auditing.balanced import Confusion
from ensemble_eval.auditing.evidence import gather
from ensemble_eval.calibration.shares import Array
from ensemble_eval.run.source import open_source

RUNS, LABELS, ALPHA = 2000, 100, 0.05
_QUESTIONS = 50_000


@dataclass(frozen=True)
class World:
    """Simulated judges, and how their rows get labels."""

    accuracies: tuple[float, ...] = (0.85, 0.8)
    positives: float = 0.4
    labels: int = LABELS
    shared: float = 0.5
    """The share of questions on which all the judges have the same luck."""
    answers: int = 1
    """To each question. A judge has the same luck on all of them."""
    picked: float = 1
    """How much likelier a question is to be labelled where some judge says yes."""

    def population(self, seed: int = 0) -> Confusion:
        random, shape = np.random.default_rng(seed), (_QUESTIONS, len(self.accuracies))
        alike = random.random((_QUESTIONS, 1)) < self.shared
        luck = np.where(alike, random.random((_QUESTIONS, 1)), random.random(shape))
        question = np.repeat(np.arange(_QUESTIONS), self.answers)
        label = (random.random(len(question)) < self.positives).astype(float)
        votes = np.where(luck[question] < self.accuracies, label[:, None], 1 - label[:, None])
        return Confusion(votes, label, np.ones(len(label)), question)

    def samples(self, whole: Confusion, runs: int) -> Iterator[Confusion]:
        random = np.random.default_rng(1)
        chance = np.where(whole.votes.reshape(_QUESTIONS, -1).any(1), self.picked, 1.0)
        chance *= self.labels / self.answers / chance.sum()
        size = runs, self.labels // self.answers
        for questions in random.choice(_QUESTIONS, size, p=chance / chance.sum()):
            rows = (questions[:, None] * self.answers + np.arange(self.answers)).ravel()
            yield replace(_take(whole, rows), weight=1 / chance[whole.question[rows]])


PAIRS = {
    "100 labels": World(),
    "20 labels": World(labels=20),
    "1,000 labels": World(labels=1000),
    "5% positives": World(positives=0.05),
    "5% positives, judges 30 points apart": World((0.95, 0.65), 0.05),
    "judges that differ on 2% of rows": World((0.86, 0.84), shared=1),
    "20 questions of 5 answers": World(answers=5),
    "10% positives, a yes picked 5 times as often": World((0.8, 0.6), 0.1, picked=5),
}
EQUALS = World((0.7,) * 48, 0.3, shared=0)


def _take(whole: Confusion, rows: Array) -> Confusion:
    return Confusion(whole.votes[rows], whole.label[rows], whole.weight[rows], whole.question[rows])


def balanced(rows: Confusion) -> Array:
    """Each judge's balanced agreement, from its definition."""
    tpr, fpr = (np.nanmean(rows.votes[rows.label == value], axis=0) for value in (1, 0))
    return (tpr + 1 - fpr) / 2


def real(name: str) -> Confusion:
    verdicts, rows = recorded(name)
    data = gather(open_source(verdicts, None, rows).vote_table)
    whole = Confusion(data.votes, data.label, np.ones(len(data.label)), data.question)
    return _take(whole, ~np.isnan(data.label))


def _against(truth: Array, estimate: Array, lower: Array, upper: Array) -> dict[str, float]:
    errors = estimate - truth
    return {
        "bias": 100 * errors.mean(),
        "standard_error": 100 * errors.std() / np.sqrt(len(errors)),
        "rmse": 100 * np.sqrt((errors**2).mean()),
        "width": 100 * (upper - lower).mean(),
        "coverage": ((lower <= truth) & (truth <= upper)).mean(),
    }


def choosing(whole: Confusion, runs: int) -> dict[str, dict[str, float]]:
    """The chosen judge's figure by each way of estimating it, in points."""
    random, truths, found = np.random.default_rng(0), balanced(whole), []
    for run in range(runs):
        sample = _take(whole, random.choice(len(whole.label), LABELS, replace=False))
        naive = balanced(sample)
        order = np.argsort(-naive)
        figure, best = sample.chosen(order, ALPHA, run)[0], order[0]
        found.append([truths[best], *sample.balanced(best, ALPHA), *figure])
    truth, *ends = np.array(found).T
    return {"naive": _against(truth, *ends[:3]), "cross-validated": _against(truth, *ends[3:])}


def comparing(world: World, runs: int) -> tuple[float, float, float]:
    """The coverage and the width of the paired difference, where both classes have a label, and
    the median number of labels to add for the true gap."""
    whole, found = world.population(), []
    truth = -np.diff(balanced(whole))
    for sample in world.samples(whole, runs):
        one = sample.differences(0, np.array([1]), ALPHA)
        found.append([*one.interval, one.more_labels(truth, ALPHA)])
    estimate, lower, upper, more = np.array(found)[:, :, 0].T
    known = ~np.isnan(estimate)
    covered = (lower <= truth) & (truth <= upper)
    return covered[known].mean(), (upper - lower)[known].mean(), np.median(more[known])


def power(world: World, runs: int) -> float:
    """How often the better judge is shown to be better."""
    samples = world.samples(world.population(), runs)
    lower = [one.differences(0, np.array([1]), ALPHA).interval.lower for one in samples]
    return float((np.array(lower) > 0).mean())


def main(runs: int = RUNS) -> None:
    sets = {
        "realmistake, 48 judges": (real("realmistake"), runs),
        "judging-judges, 11 judges": (real("judging-judges"), runs // 2),
        "48 equal, independent judges": (EQUALS.population(), runs // 2),
    }
    choices = [
        {"set": name, "runs": count, "estimate": way, **figures}
        for name, (whole, count) in sets.items()
        for way, figures in choosing(whole, count).items()
    ]
    pairs = {}
    for name, world in PAIRS.items():
        coverage, width, more = comparing(world, runs)
        enough = replace(world, labels=world.labels + int(more))
        pairs[name] = {
            "coverage": coverage,
            "width": 100 * width,
            "more_labels": more,
            "power": power(enough, runs // 5),
        }
    publish(labels=LABELS, choices=choices, runs=runs, power_runs=runs // 5, pairs=pairs)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
