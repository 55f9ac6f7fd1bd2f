"""Whether the last period of a trend lets the gate open."""

import pandas as pd

from ensemble_eval.charts.wording import for_criterion, is_named, name, on_task
from ensemble_eval.estimation.results import Result
from ensemble_eval.messages import counted, listing
from ensemble_eval.run.gate import about_unfinished
from ensemble_eval.run.missing import rows_with_values
from ensemble_eval.run.source import Source
from ensemble_eval.tables import criteria


def latest(trend: pd.DataFrame) -> pd.DataFrame:
    """The last period's rows, an average over tasks first."""
    rows = trend[trend["order"] == trend["order"].max()]
    return rows.sort_values("task", key=pd.notna, kind="stable")


def series_name(row: dict[str, object], trend: pd.DataFrame) -> str:
    """What follows a figure's name to tell it from the trend's others."""
    model = f" of {name(row['model'])}" * is_named(row["model"], "model")
    task = on_task(row["task"]) * (trend["task"].nunique() > 1)
    return model + task + for_criterion(row.get("criterion"))


def trend_failures(source: Source, result: Result) -> list[str]:
    """Why ``--fail-if-worse`` shuts on the last period, if it does."""
    trend, outcome = result.trend, source.outcome
    last, failures = latest(trend), about_unfinished(source)
    period = name(last["period"].iloc[0])
    if not (compared := last.groupby("model")["change"].count()).all():
        said = f"No earlier period has a figure to set {period} against."
        if trend["model"].nunique() > 1:
            said += (
                f" Each model has its own trend, and {listing([*compared[compared == 0].index])}"
                " is new. For versions of one system, give them one name."
            )
        return [*failures, said]
    lacking = _lacking(source, result)
    for row in last.dropna(subset="change").to_dict("records"):
        words = outcome.on(row.get("criterion", "")).words
        figure = words.measure + series_name(row, trend)
        own = lacking[(lacking["model"] == row["model"])]
        own = own[criteria(own) == row.get("criterion", criteria(own))]
        own = own if pd.isna(row["task"]) else own[own["task"] == row["task"]]
        if row["alarm"]:
            failures.append(
                f"Credibly worse in {period}: the {figure} changed by {row['change']:+.3f} "
                f"[{row['change_lower']:+.3f}, {row['change_upper']:+.3f}]."
            )
        elif row["new_judges"] and row["basis"] != "labels":
            failures.append(
                f"The judges changed in {period}, and no label checks the new ones, so the "
                f"{figure} cannot be set against earlier periods. Label some of its rows."
            )
        elif own.groupby("task")["loss"].mean().mean() > row["headroom"]:
            failures.append(
                f"{period} is not tested whole: {counted(int(own['missing'].sum()), 'row')} with "
                f"no verdict could hide a {words.worsening[0]} in the {figure}. Repeat the command "
                "to retry what failed, add a judge, or label those rows."
            )
    return failures


def last_rows(source: Source) -> pd.Series:
    """By row of the run: whether it is in the last period."""
    of_row = source.periods.of_row
    return pd.Series(of_row == of_row.max())


def _lacking(source: Source, result: Result) -> pd.DataFrame:
    """The last period's rows, each with its ``loss`` were it missing and at its worst."""
    rows = rows_with_values(source, result)[last_rows(source)]
    missing = rows["untested"] | rows["failed"]
    return rows.assign(missing=missing, loss=(rows["value"] - rows["low"]).fillna(0) * missing)
