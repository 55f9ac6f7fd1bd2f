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

ROWS, LABELS, WEEKS = 400, 100, 20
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


def measured(count: int, quality: Sequence[float], **judge: object) -> dict[str, str]:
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
        "Fall flagged": f"{alarms[:, fell].mean():.1%}" if fell.any() else "",
        "Any false alarm": f"{alarms[:, ~fell].any(axis=1).mean():.1%}" if sum(~fell) > 1 else "",
        "Coverage (worst week)": f"{coverage.mean():.1%} ({coverage.min():.1%})",
        "Width": f"{np.mean(widths):.3f}",
        "Over Lang and Reiczigel's (worst week)": f"{ratio.mean():.2f} ({ratio.max():.2f})",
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
    count, steady = repetitions(1000), [GOOD] * WEEKS
    harsher = {"sensitivity": np.linspace(SENSITIVITY, 0.8, WEEKS)}
    blinder = {"false_passes": np.linspace(FALSE_PASSES, 0.6, WEEKS)}
    falling = [*steady[1:], BAD]
    cases = {
        "20 steady weeks": (steady, {}),
        "the same, with fresh labels": (steady, {"fresh": 20}),
        "a fall in week 2": ([GOOD, BAD], {}),
        "a fall in week 20": (falling, {}),
        "steady, and the judge's sensitivity sinks to 80%": (steady, harsher),
        "the same, with fresh labels ": (steady, harsher | {"fresh": 20}),
        "a fall in week 20, by when the judge passes 60% of bad answers": (falling, blinder),
        "the same, with fresh labels  ": (falling, blinder | {"fresh": 20}),
    }
    table = [
        {"Case": name.strip(), **measured(count, quality, **judge)}
        for name, (quality, judge) in cases.items()
    ]
    weekly = false_alarms_week_by_week(count // 4)
    publish(
        "The trend",
        pd.DataFrame(table),
        f"""Worked out anew each week, {count // 4} runs of {WEEKS} steady weeks have a false alarm
        in {weekly:.1%}.""",
        method=f"""{count:,} simulated runs of {ROWS} answers a week, {GOOD:.0%} of them good, and
        {BAD:.0%} after a fall. One judge passes {SENSITIVITY:.0%} of good answers and
        {FALSE_PASSES:.0%} of bad ones, unless it drifts, which it does evenly. The first week has
        {LABELS} labels, and with fresh labels each other week has 20. The trend is worked out after
        the last week, for `population`. The peer is Lang and Reiczigel's interval for the
        Rogan-Gladen estimate, on all the labels. The standard error is
        {100 * np.sqrt(0.05 * 0.95 / count):.1f} points at 5%.""",
        tuned="yes, the prior speed of drift was chosen with the steady case's width in view.",
    )


if __name__ == "__main__":
    main()
