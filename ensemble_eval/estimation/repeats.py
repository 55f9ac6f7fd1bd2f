"""The table of pass@k, pass^k and maj@k."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ensemble_eval.calibration.data import Ints, number_rows
from ensemble_eval.estimation.draws import JointDraws
from ensemble_eval.estimation.scores import Scores
from ensemble_eval.estimation.vote_table import VoteTable
from ensemble_eval.judges.rules.canonical import canonical
from ensemble_eval.judges.rules.key import NO_VALID_ANSWER

_FIGURES = ["estimate", "lower", "upper", "raw"]
_STATISTICS = ("pass@k", "pass^k", "maj@k")
_EVERY_K_UP_TO = 8
"""Agent benchmarks run this many trials at most, and publish each k."""
_FEWER_SAMPLES = 0.1
"""The share of questions that may have fewer samples than the largest k."""


def no_repeats() -> pd.DataFrame:
    return pd.DataFrame(columns=["task", "model", "statistic", "k", *_FIGURES])


@dataclass(frozen=True, eq=False)
class Sampling:
    """The cells whose questions have several samples."""

    cells: dict[int, tuple[list[int], Ints | None]]
    """The values of k and, where some are known, the rows' final answers."""
    final_answers: Ints | None = None
    """Numbers the rows that say the same alike. An unknown answer equals only its copies."""
    short: int = 0
    """The questions that have too few samples for the largest k."""


def find_repeats(vote_table: VoteTable, key_answers: Callable[[], pd.Series]) -> Sampling:
    """``key_answers`` gives what each row's response settles on, where that is known."""
    votes, outcome = vote_table.votes, vote_table.outcome
    if not (outcome.has_final_answers or outcome.yes):
        return Sampling({})
    # A sample passes or fails only where there are two levels.
    if len(votes.family.levels) != 2 or votes.cluster.max() + 1 == len(votes.cell):
        return Sampling({})
    counts, cell = np.bincount(votes.cluster), votes.cell[number_rows(votes.cluster)[1]]
    usual = pd.Series(counts).groupby(cell).quantile(_FEWER_SAMPLES, "lower").to_numpy(int)
    if usual.max() < 2:
        return Sampling({})
    final, told = None, np.zeros(len(usual))
    # An exact verdict is on what an agent or its code did, which no final answer tells.
    if outcome.has_final_answers and not vote_table.exact_judges:
        keys = key_answers()
        keys = keys.where(keys != NO_VALID_ANSWER).map(canonical, na_action="ignore")
        number = pd.factorize(keys)[0]
        final = np.where(number < 0, number.max() + 1 + votes.text, number)
        told = votes.total(number >= 0)
    # The figure at k = 1 is the score, unless that gives partial credit.
    least = np.where(votes.total(vote_table.partial_credit) > 0, 1, 2)
    cells = {
        one: ([k for k in _ks(most) if k >= least[one]], final if told[one] else None)
        for one, most in enumerate(usual.tolist())
        if most > 1
    }
    return Sampling(cells, final, int((counts < usual[cell]).sum()))


def _ks(most: int) -> list[int]:
    if most <= _EVERY_K_UP_TO:
        return list(range(1, most + 1))
    return sorted({*(2 ** np.arange(most.bit_length())).tolist(), most})


def repeats_table(
    sampling: Sampling,
    draws: JointDraws,
    raw: JointDraws,
    scores: Scores,
    target: str,
    level: float,
) -> pd.DataFrame:
    if not sampling.cells:
        return no_repeats()
    # Not in their own units, since a sample passes if it is free of a failure mode.
    at_one = np.c_[*scores.figures.interval(target, level), scores.raw.draws.estimate]
    records, keys = [], list(scores.names)
    for cell, (ks, _) in sampling.cells.items():
        own, name = scores.names.iloc[cell], f"repeats {cell}"
        found = np.c_[
            *draws.figures(name).interval(target, level), raw.figures(name).draws.estimate
        ]
        for statistic, figures in zip(_STATISTICS, found.reshape(-1, len(ks), 4), strict=False):
            if 1 not in ks:
                figures = np.vstack([at_one[cell], figures])
            if statistic == "pass@k":
                figures = np.fmax.accumulate(figures)
            elif statistic == "pass^k":
                figures = np.fmin.accumulate(figures)
            rows = zip(sorted({1, *ks}), figures, strict=True)
            records += [(*own, statistic, k, *row) for k, row in rows]
    return pd.DataFrame(records, columns=[*keys, "statistic", "k", *_FIGURES])
