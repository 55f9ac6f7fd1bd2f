"""Whether the latest periods of a trend let the gate open."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ensemble_eval.calibration.data import number_rows
from ensemble_eval.calibration.priors import PRIORS
from ensemble_eval.charts.wording import for_criterion, is_named, name, on_task
from ensemble_eval.errors import InputError
from ensemble_eval.estimation.results import Result
from ensemble_eval.estimation.scales import average_of
from ensemble_eval.estimation.trend import missing_rows
from ensemble_eval.messages import counted, listing
from ensemble_eval.readers.periods import column_and_unit, timeline
from ensemble_eval.run.gate import about_unfinished
from ensemble_eval.run.growth import steps
from ensemble_eval.run.margins import Rule
from ensemble_eval.run.source import Source
from ensemble_eval.tables import criteria

# Below this share of the usual size, a last period has only just begun.
_BEGUN = 0.25
_SERIES = ["model", "task", "criterion"]
_NUMBER = re.compile(r"-?[\d.]+")

ALARM = "Credibly worse in"


def latest(trend: pd.DataFrame) -> pd.DataFrame:
    """The last period's rows, an average over tasks first."""
    rows = trend[trend["order"] == trend["order"].max()]
    return rows.sort_values("task", key=pd.notna, kind="stable")


def tested(source: Source, trend: pd.DataFrame) -> pd.DataFrame:
    """The rows of the periods that the gate tests, the latest first: the last, the one before it
    while the last has only just begun, and any that the run's latest addition brought rows for."""
    of_row = source.periods.of_row
    size = np.bincount(of_row)
    orders = {len(size) - 1}
    if len(size) > 1 and size[-1] < _BEGUN * np.median(size[:-1]):
        orders.add(len(size) - 2)
    if source.run and (added := steps(source.run)):
        orders.update(of_row[source.stored["index"] >= added[-1][0]])
    rows = trend[trend["order"].isin(orders)].sort_values("task", key=pd.notna, kind="stable")
    return rows.sort_values("order", ascending=False, kind="stable")


def alarms(source: Source, trend: pd.DataFrame) -> pd.DataFrame:
    """The tested rows that have one."""
    rows = tested(source, trend)
    return rows[rows["alarm"]]


def in_words(source: Source, trend: pd.DataFrame) -> pd.DataFrame:
    """With each period as a sentence names it. A bare number follows its column, as in week 5."""
    column = source.settings.over
    periods = trend["period"].map(str)
    is_number = periods.map(_NUMBER.fullmatch).notna()
    return trend.assign(period=periods.mask(is_number, f"{column} " + periods))


def series_name(row: dict[str, object], trend: pd.DataFrame) -> str:
    """What follows a figure's name to tell it from the trend's others."""
    model = f" of {name(row['model'])}" * is_named(row["model"], "model")
    task = on_task(row["task"]) * (trend["task"].nunique() > 1)
    return model + task + for_criterion(row.get("criterion"))


def last_rows(source: Source) -> pd.Series:
    """By row of the run: whether it is in the last period."""
    of_row = source.periods.of_row
    return pd.Series(of_row == of_row.max())


def trend_failures(source: Source, result: Result, rule: Rule) -> list[str]:
    """Why ``--fail-if-worse`` shuts on the latest periods, if it does."""
    trend, lost = in_words(source, result.trend), _lost(source)
    failures = [*about_unfinished(source), *_about_new(trend)]
    failures += [] if rule.allow_partial else _about_absent(trend)
    if lost[-1]:
        failures.append(
            f"{counted(int(lost[-1]), 'answer')} failed in periods that have no other answer. "
            "Supply them, or take them out of the input."
        )
    rows = tested(source, trend)
    failures += _about_blanks(rows, trend)
    rows = rows.dropna(subset="change")
    for row, missing in zip(rows.to_dict("records"), _missing_shares(source, rows), strict=True):
        failures += _about_period(source, trend, row, missing, lost[row["order"]])
    return failures


def _missing_shares(source: Source, rows: pd.DataFrame) -> Iterator[float]:
    """For each of these rows of a trend, the share of its weight that has no verdict or label."""
    table, periods = source.vote_table, source.periods
    weight = table.votes.split(number_rows(table.votes.cell, periods.of_row)[0]).weight
    missing = missing_rows(table, periods)
    for row in rows.filter([*_SERIES, "order"]).to_dict("records"):
        own = periods.of_row == row.pop("order")
        own &= table.rows_behind(**row)
        yield float(np.average(missing[own], weights=weight[own]))


def _about_blanks(rows: pd.DataFrame, trend: pd.DataFrame) -> Iterator[str]:
    """The tested periods, or their criteria, tasks or models, that have rows and no figure."""
    for _, own in rows.dropna(subset="task").groupby("order", sort=False):
        period, blank = name(own["period"].iloc[0]), own[own["estimate"].isna()]
        if len(blank) == len(own):
            yield f"No row of {period} has a verdict or a label. Judge them."
            continue
        for row in blank.to_dict("records"):
            yield (
                f"{period} has no figure{series_name(row, trend)}, so that is not tested. Judge "
                "its rows, or label some."
            )


def _about_new(trend: pd.DataFrame) -> Iterator[str]:
    """What the last period has that cannot be compared."""
    last = latest(trend)
    period = name(last["period"].iloc[0])
    known = last.dropna(subset="estimate")
    if not (compared := known.groupby("model")["change"].count()).all():
        said = f"No earlier period has a figure to set {period} against."
        if trend["model"].nunique() > 1:
            said += (
                f" Each model has its own trend, and {listing([*compared[compared == 0].index])}"
                " is new. For versions of one system, give them one name."
            )
        yield said
    elif not (compared := known.groupby(criteria(known))["change"].count()).all():
        new = listing([*compared[compared == 0].index])
        yield f"No earlier period has a figure for {new} to set {period} against."


def _about_absent(trend: pd.DataFrame) -> list[str]:
    """The models, tasks or criteria that the last period lacks, or else the single series."""
    own = trend.dropna(subset="task")
    before, now = (own[own["order"] == own["order"].max() - back] for back in (1, 0))
    keys = list(own.filter(_SERIES))

    def absent(keys: list[str]) -> pd.DataFrame:
        """A rare task may be absent by chance."""
        gone = before[~before.set_index(keys).index.isin(now.set_index(keys).index)]
        expected = gone.groupby(keys)["answers"].sum() / before["answers"].sum()
        enough = expected * now["answers"].sum() >= PRIORS.prior_rows
        return enough[enough].index.to_frame(index=False)

    lacking = [
        f" for the {key} {listing(names)}" for key in keys if (names := absent([key])[key].tolist())
    ]
    lacking = lacking or [series_name(row, trend) for row in absent(keys).to_dict("records")]
    return [
        f"{name(now['period'].iloc[0])} has no answers{which}, which the period before has. If "
        "that is on purpose, add --allow-partial."
        for which in lacking
    ]


def _about_period(
    source: Source, trend: pd.DataFrame, row: dict[str, Any], missing: float, lost: int
) -> list[str]:
    period, criterion = name(row["period"]), criteria(pd.DataFrame([row]))[0]
    figure = source.outcome.on(criterion).words.measure + series_name(row, trend)
    if row["alarm"]:
        return [
            f"{ALARM} {period}: the {figure} changed by {row['change']:+.3f} "
            f"[{row['change_lower']:+.3f}, {row['change_upper']:+.3f}]."
        ]
    if row["new_judges"] and row["basis"] == "unchecked":
        return [
            f"The judges changed in {period}, and no label checks the new ones, so the {figure} "
            "cannot be set against earlier periods. Label some of its rows."
        ]
    scales = {one.name: one for one in source.vote_table.scales}
    worst = (scales.get(criterion) or average_of(source.vote_table)).ends[0]
    answers = len(source.vote_table.keys[source.periods.of_row == row["order"]]) / len(scales)
    share = 1 - (1 - missing) * answers / (answers + lost)
    # The headroom grows with the error that missing rows leave, and whole rows would have less.
    if share * abs(row["estimate"] - worst) <= row["headroom"] * np.sqrt(1 - share):
        return []
    return [
        f"{period} is not tested whole: {counted(int(row['missing'] + lost), 'row')} with no "
        f"answer or no verdict could hide a change in the {figure}. Repeat the command to retry "
        "what failed, add a judge, or label those rows."
    ]


def _lost(source: Source) -> np.ndarray:
    """By period, the answers that a reader left out as failures; and after those, the ones that
    are later than every period. One whose period is not known counts in the last."""
    table, run, periods = source.vote_table, source.run, len(source.periods.weeks)
    counts = np.zeros(periods + 1, int)
    if run is None or not (lost := run.database.get("lost")):
        return counts
    placed = pd.DataFrame(run.database.get("lost in") or None, columns=["id", "period"])
    unplaced = {entry[1] for entry in lost} - {*placed["id"], *table.keys["id"]}
    column, unit = column_and_unit(source.settings.over or "", table.columns)
    values = pd.Series(table.column(column)).astype("str")
    # An answer that has been supplied since is lost no longer.
    placed = placed.astype("str").drop_duplicates()
    held = pd.MultiIndex.from_arrays([table.keys["id"], values])
    placed = placed["period"][~pd.MultiIndex.from_frame(placed).isin(held)]
    try:
        of_row = timeline(pd.concat([values, placed]).rename(column), unit).of_row
    except InputError:
        counts[-2] = len(unplaced) + len(placed)
        return counts
    known, theirs = np.unique(of_row[: len(values)]), of_row[len(values) :]
    theirs = theirs[np.isin(theirs, known) | (theirs > known[-1])]
    counts += np.bincount(np.searchsorted(known, theirs), minlength=periods + 1)
    counts[-2] += len(unplaced)
    return counts
