"""Whether a weekly trend holds the truth, raises the alarm when it should, and only then."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import ndtri

import ensemble_eval as ee
from benchmarks.common import publish
from benchmarks.protocol import LEVEL, repetitions
from ensemble_eval.calibration.fit import POSTERIOR_DRAWS
from ensemble_eval.estimation import trend
from ensemble_eval.estimation.arrays import arrange
from ensemble_eval.estimation.methods import Estimator
from ensemble_eval.estimation.vote_table import VoteTable

ROWS, LABELS, FRESH, WEEKS = 400, 100, 20, 20
GOOD, BAD, SENSITIVITY, FALSE_PASSES = 0.9, 0.7, 0.95, 0.15


def weeks(
    rng: np.random.Generator,
    quality: Sequence[float],
    sensitivity: Sequence[float] | float = SENSITIVITY,
    false_passes: Sequence[float] | float = FALSE_PASSES,
    fresh: int = 0,
) -> pd.DataFrame:
    """A judge's verdicts, each row's ``truth``, and labels on the first week and ``fresh`` ones."""
    week = np.arange(len(quality)).repeat(ROWS)
    truth = rng.random(len(week)) < np.take(quality, week)
    rates = [np.broadcast_to(rate, len(quality))[week] for rate in (sensitivity, false_passes)]
    labelled = np.arange(len(week)) % ROWS < np.where(week == 0, LABELS, fresh)
    return pd.DataFrame(
        {
            "id": [f"{number:05}" for number in range(len(week))],
            "week": week + 1,
            "judge": "j",
            "verdict": 1 * (rng.random(len(week)) < np.where(truth, *rates)),
            "truth": 1 * truth,
            "label": np.where(labelled, truth, np.nan),
        }
    )


@cache
def _layout(count: int) -> tuple[VoteTable, tuple]:
    table = arrange(weeks(np.random.default_rng(0), [GOOD] * count).drop(columns="label"))
    return table, trend.find_periods(table, "week")


def trend_of(rows: pd.DataFrame, seed: int) -> pd.DataFrame:
    """``Result.trend``, without reading the table again or making the result's other parts."""
    table, (periods, names) = _layout(len(rows) // ROWS)
    value, label = rows[["verdict"]].to_numpy(np.float32), rows["label"].to_numpy()
    table = replace(table, votes=replace(table.votes, value=value, label=label))
    settings = {"method": "anchored", "profile": None, "draws": POSTERIOR_DRAWS, "seed": seed}
    estimator = Estimator(vote_table=table, periods=periods, **settings)
    return trend.table(estimator, periods, names, "population", LEVEL)


def lang_reiczigel_widths(rows: pd.DataFrame) -> np.ndarray:
    """Each week's, on all the labels (Preventive Veterinary Medicine 113, 2014)."""
    z, labelled = ndtri((1 + LEVEL) / 2), rows.dropna()
    agree = (labelled["verdict"] == labelled["label"]).groupby(labelled["label"])
    counts = agree.agg(["sum", "size"]).reindex([0, 1], fill_value=0)
    size = counts["size"].to_numpy() + 2
    sp, se = rates = (counts["sum"].to_numpy() + 1) / size
    of_sp, of_se = rates * (1 - rates) / size
    passed = (rows.groupby("week")["verdict"].sum().to_numpy() + z**2 / 2) / (ROWS + z**2)
    p = (passed + sp - 1) / (se + sp - 1)
    shifted = p + 2 * z**2 * (p * of_se - (1 - p) * of_sp)
    variance = passed * (1 - passed) / (ROWS + z**2) + p**2 * of_se + (1 - p) ** 2 * of_sp
    reach = z * np.sqrt(variance) / (se + sp - 1)
    return (shifted + reach).clip(0, 1) - (shifted - reach).clip(0, 1)


def measured(count: int, quality: Sequence[float], **judge: object) -> dict[str, float]:
    held, widths, theirs, alarms = [], [], [], []
    for seed in range(count):
        rows = weeks(np.random.default_rng(seed), quality, **judge)
        found = trend_of(rows, seed)
        held.append((found["lower"] <= quality) & (quality <= found["upper"]))
        widths.append(found["upper"] - found["lower"])
        theirs.append(lang_reiczigel_widths(rows))
        alarms.append(found["alarm"])
    coverage, ratio = np.mean(held, axis=0), np.mean(widths, axis=0) / np.mean(theirs, axis=0)
    fell, alarms = np.less(quality, GOOD), np.array(alarms)
    return {
        "flagged": alarms[:, fell].mean() if fell.any() else np.nan,
        "false_alarms": alarms[:, ~fell].any(axis=1).mean() if sum(~fell) > 1 else np.nan,
        "coverage": coverage.mean(),
        "worst": coverage.min(),
        "width": np.mean(widths),
        "ratio": ratio.mean(),
        "worst_ratio": ratio.max(),
    }


def false_alarms_week_by_week(count: int) -> float:
    """With the trend worked out anew each week, and only that week's alarm heeded."""
    runs = ((seed, weeks(np.random.default_rng(seed), [GOOD] * WEEKS)) for seed in range(count))
    ends = range(2 * ROWS, WEEKS * ROWS + 1, ROWS)
    return np.mean(
        [any(trend_of(rows[:n], seed)["alarm"].iloc[-1] for n in ends) for seed, rows in runs]
    )


def main() -> None:
    warnings.simplefilter("ignore", ee.EnsembleEvalWarning)
    count, steady = repetitions(500), [GOOD] * WEEKS
    harsher = {"sensitivity": np.linspace(SENSITIVITY, 0.8, WEEKS)}
    blinder = {"false_passes": np.linspace(FALSE_PASSES, 0.6, WEEKS)}
    falling = [*steady[1:], BAD]
    cases = [
        ("20 steady weeks", steady, {}, (0, FRESH)),
        ("a fall in week 2", [GOOD, BAD], {}, (0,)),
        ("a fall in week 20", falling, {}, (0,)),
        ("steady, the judge's TPR sinks to 80%", steady, harsher, (0, FRESH)),
        ("a fall in week 20, the judge's FPR climbs to 60%", falling, blinder, (0, FRESH)),
    ]
    table = [
        {"case": name, "fresh": fresh, **measured(count, quality, fresh=fresh, **judge)}
        for name, quality, judge, budgets in cases
        for fresh in budgets
    ]
    publish(
        runs=count,
        rows=ROWS,
        labels=LABELS,
        good=GOOD,
        bad=BAD,
        sensitivity=SENSITIVITY,
        false_passes=FALSE_PASSES,
        cases=table,
        weekly={"runs": count // 4, "false_alarms": false_alarms_week_by_week(count // 4)},
    )


if __name__ == "__main__":
    main()
