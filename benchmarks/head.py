"""What a run's labels teach the free judges: agreement, and the intervals' width and coverage."""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from benchmarks.common import publish
from benchmarks.protocol import LEVEL, Tally, repetitions, reveal
from benchmarks.sets import answers_of, panel_verdicts
from ensemble_eval.calibration.data import Floats, Votes, majority
from ensemble_eval.calibration.fit import TARGETS, draw_count
from ensemble_eval.calibration.intervals import Interval
from ensemble_eval.estimation.arrays import arrange
from ensemble_eval.estimation.draws import JointDraws, Wanted
from ensemble_eval.estimation.heads import Taught, with_heads
from ensemble_eval.estimation.methods import Estimator
from ensemble_eval.estimation.profiles import find_profile, with_copies
from ensemble_eval.estimation.vote_table import VoteTable
from ensemble_eval.fingerprints import fingerprints
from ensemble_eval.tables import ANSWER_KEYS

LONG, SHORT = ("saf-en", "mtrag", "clapnq", "saf-de"), ("nq301", "evouna-test")
_MOST_ROWS, _LABELS, _FEW = 800, 100, (10, 30)


@cache
def judged(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A set's verdicts, and its labelled answers with fingerprints in place of their texts."""
    answers = answers_of(name).dropna(subset="label")
    if name in SHORT:
        answers = answers[answers["id"].isin(answers["id"].unique()[:120])]
    elif len(answers) > _MOST_ROWS:
        answers = answers.sample(_MOST_ROWS, random_state=0).sort_index()
    verdicts = panel_verdicts(name, answers.reset_index(drop=True))
    rows = answers[[*ANSWER_KEYS, "label"]].join(fingerprints(answers, ["response"]))
    return verdicts, rows


def redrawn(name: str, rng: np.random.Generator) -> VoteTable:
    """The questions drawn with replacement. One drawn twice gets two ids."""
    ids = judged(name)[1]["id"].unique()
    drawn = pd.DataFrame({"id": rng.choice(ids, len(ids))}).reset_index(names="copy")
    verdicts, rows = (drawn.merge(table) for table in judged(name))
    verdicts, rows = (
        x.assign(id=x["id"] + "/" + x.pop("copy").astype(str)) for x in (verdicts, rows)
    )
    return arrange(verdicts, rows[[*ANSWER_KEYS, "label"]], rows)


def trials(name: str, count: int) -> Iterator[tuple[VoteTable, np.random.Generator]]:
    for repetition in range(count):
        rng = np.random.default_rng([zlib.crc32(name.encode()), repetition])
        yield redrawn(name, rng), rng


def labelled(whole: VoteTable, labels: int, rng: np.random.Generator, uneven: bool) -> VoteTable:
    """Uneven picks take an answer that the judges doubt up to five times as often."""
    votes = whole.votes
    if not uneven:
        return reveal(whole, rng.permutation(len(votes.cell)) < labels)
    score = np.nan_to_num(votes.score, nan=0.5)
    chance = 1 + 16 * score * (1 - score)
    chance = np.minimum(labels * chance / chance.sum(), 1)
    sample = reveal(whole, shown := rng.random(len(chance)) < chance)
    return replace(sample, votes=replace(sample.votes, picked=np.where(shown, chance, np.nan)))


def balanced(whole: Votes, sample: Votes, value: Floats | None) -> float:
    """Of the panel's vote, on the unlabelled answers that got one."""
    vote = majority((whole if value is None else replace(whole, value=value)).score)
    agrees = (1 - np.abs(vote - whole.label))[~sample.labelled]
    return float(np.mean([np.nanmean(agrees[whole.label[~sample.labelled] == k]) for k in (0, 1)]))


def intervals(sample: VoteTable, taught: Taught, seed: int) -> dict[str, Interval]:
    profile = find_profile(sample, taught.profile)[0]
    estimator = Estimator(
        vote_table=with_copies(sample, profile),
        method="anchored",
        profile=profile,
        draws=draw_count(sample.votes, LEVEL),
        seed=seed,
        taught=taught.value,
    )
    scores = JointDraws(estimator, estimator.fit, Wanted()).figures()
    return {target: scores.interval(target, LEVEL) for target in TARGETS}


class Comparison:
    """Paired trials of one set, without the head and with it."""

    def __init__(self, name: str, labels: int, uneven: bool = False) -> None:
        self._name, self._labels, self._uneven = name, labels, uneven
        self.agreements: list[tuple[float, float, bool]] = []
        self.tallies: dict[tuple[str, bool], Tally] = defaultdict(Tally)
        truth = judged(name)[1].groupby(["task", "model"])["label"]
        self._population = truth.mean()

    def add(self, whole: VoteTable, rng: np.random.Generator, fit: bool) -> None:
        sample = labelled(whole, self._labels, rng, self._uneven)
        taught = with_heads(sample, None, None)
        own, after = (balanced(whole.votes, sample.votes, x) for x in (None, taught.value))
        self.agreements.append((own, after, bool(taught.lessons)))
        if not fit:
            return
        seed = len(self.agreements)
        found = {False: intervals(sample, Taught(profile=None), seed)}
        found[True] = intervals(sample, taught, seed) if taught.lessons else found[False]
        cells = pd.MultiIndex.from_frame(whole.systems())
        truths = self._population[cells].to_numpy(), whole.votes.mean(whole.votes.label)
        for head, ends in found.items():
            for target, truth in zip(TARGETS, truths, strict=True):
                self.tallies[target, head].add(ends[target], truth)

    def figures(self) -> dict[str, float]:
        own, taught, used = np.mean(self.agreements, axis=0)
        found = {"used": used, "own": own, "taught": taught}
        for target in TARGETS if self.tallies else ():
            before, after = self.tallies[target, False], self.tallies[target, True]
            found[f"{target} width"] = after.width / before.width
            found[f"{target} before"], found[f"{target} after"] = before.coverage, after.coverage
        return found


def measure(name: str, count: int) -> dict[str, dict[str, float]]:
    """The sampler takes most of the time, so only the first case has it on every trial."""
    cases = {
        f"{_LABELS}": (Comparison(name, _LABELS), count if name in LONG else count // 3),
        f"{_LABELS}, picked unevenly": (Comparison(name, _LABELS, uneven=True), count // 3),
        f"{_FEW[1]}": (Comparison(name, _FEW[1]), count // 3),
        f"{_FEW[0]}": (Comparison(name, _FEW[0]), 0),
    }
    if name in SHORT:
        del cases[f"{_LABELS}, picked unevenly"]
    for repetition, (whole, rng) in enumerate(trials(name, count)):
        for comparison, fits in cases.values():
            comparison.add(whole, rng, repetition < fits)
    found = {case: comparison.figures() for case, (comparison, _) in cases.items()}
    print(name, pd.DataFrame(found).T.round(3).to_string(), sep="\n", flush=True)
    return found


def main() -> None:
    count = repetitions(30)
    found = {name: pd.DataFrame(measure(name, count)).T for name in (*LONG, *SHORT)}
    for title, names in (("the long sets", LONG), ("the short sets", SHORT)):
        found[title] = pd.concat([found[x] for x in names]).groupby(level=0, sort=False).mean()
    publish(
        redraws=count,
        fewer_redraws=count // 3,
        labels=_LABELS,
        most_rows=_MOST_ROWS,
        sets={name: table.to_dict("index") for name, table in found.items()},
    )


if __name__ == "__main__":
    main()
