"""The table of pass@k and maj@k."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ensemble_eval.calibration.data import Ints, Votes, number_rows
from ensemble_eval.estimation.draws import JointDraws
from ensemble_eval.judges.rules.canonical import canonical
from ensemble_eval.judges.rules.key import NO_VALID_ANSWER

_FIGURES = ["estimate", "lower", "upper", "raw"]
_COLUMNS = ["task", "model", "statistic", "k", *_FIGURES]
_FEWER_SAMPLES = 0.1
"""The share of questions that may have fewer samples than the largest k."""


def no_repeats() -> pd.DataFrame:
    return pd.DataFrame(columns=_COLUMNS)


@dataclass(frozen=True, eq=False)
class Sampling:
    """The cells whose questions have several samples."""

    cells: dict[int, tuple[list[int], Ints | None]]
    """The values of k and, where some are known, the rows' final answers."""
    final_answers: Ints | None = None
    """Numbers the rows that say the same alike. An unknown answer equals only its copies."""
    short: int = 0
    """The questions that have too few samples for the largest k."""


def find_repeats(votes: Votes, key_answers: Callable[[], pd.Series]) -> Sampling:
    """``key_answers`` gives what each row's response settles on, where that is known."""
    # A sample passes or fails only where there are two levels.
    if len(votes.family.levels) != 2 or votes.cluster.max() + 1 == len(votes.cell):
        return Sampling({})
    counts, cell = np.bincount(votes.cluster), votes.cell[number_rows(votes.cluster)[1]]
    usual = pd.Series(counts).groupby(cell).quantile(_FEWER_SAMPLES, "lower").to_numpy(int)
    if usual.max() < 2:
        return Sampling({})
    keys = key_answers()
    number = pd.factorize(keys.where(keys != NO_VALID_ANSWER).map(canonical, na_action="ignore"))[0]
    final, told = (
        np.where(number < 0, number.max() + 1 + votes.text, number),
        votes.total(number >= 0),
    )
    cells = {
        one: (
            sorted({*(2 ** np.arange(1, most.bit_length())).tolist(), most}),
            final if told[one] else None,
        )
        for one, most in enumerate(usual.tolist())
        if most > 1
    }
    return Sampling(cells, final, int((counts < usual[cell]).sum()))


def repeats_table(
    sampling: Sampling,
    draws: JointDraws,
    raw: JointDraws,
    estimates: pd.DataFrame,
    target: str,
    level: float,
) -> pd.DataFrame:
    records = []
    for cell, (ks, _) in sampling.cells.items():
        own, name = estimates.iloc[cell], f"repeats {cell}"
        found = np.c_[
            *draws.figures(name).interval(target, level), raw.figures(name).draws.estimate
        ]
        for statistic, part in zip(
            ("pass@k", "maj@k"), found.reshape(-1, len(ks), 4), strict=False
        ):
            figures = np.vstack([own[_FIGURES].to_numpy(float), part])
            if statistic == "pass@k":
                figures = np.fmax.accumulate(figures)
            names = own["task"], own["model"], statistic
            records += [(*names, k, *row) for k, row in zip([1, *ks], figures, strict=True)]
    return pd.DataFrame(records, columns=_COLUMNS)
