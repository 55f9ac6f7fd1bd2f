"""A trend's tables and charts, and the last period's new failures."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from ensemble_eval.charts import wording
from ensemble_eval.charts.shapes import Axis, Curve, Curves, even_axis
from ensemble_eval.charts.tables import Figures, Table
from ensemble_eval.estimation.results import Result
from ensemble_eval.estimation.vote_table import turned
from ensemble_eval.fingerprints import QUESTION
from ensemble_eval.leaderboards import estimates_table, is_corrected
from ensemble_eval.outcomes import Outcome
from ensemble_eval.run.alarms import alarms, last_rows, series_name
from ensemble_eval.run.source import Source
from ensemble_eval.tables import criteria

_MOST_SERIES, _MOST_TICKS, _LONGEST_TICK = 24, 4, 11


def _series(source: Source, result: Result) -> Iterator[tuple[str, pd.DataFrame, str]]:
    """Each with its title and note: averages over tasks, those with an alarm, then the rest.
    Its rows are ``alarming`` where they have an alarm in a period that the gate tests."""
    if (trend := result.trend).empty:
        return
    trend = trend.assign(alarming=trend.index.isin(alarms(source, trend).index))
    keys = list(trend.filter(["task", "criterion", "model"]))
    parts = [rows for _, rows in trend.dropna(subset="estimate").groupby(keys, dropna=False)]
    parts.sort(key=lambda rows: (pd.notna(rows["task"].iloc[0]), not rows["alarming"].any()))
    cut = wording.only(_MOST_SERIES, len(parts), "series")
    for number, rows in enumerate(parts[:_MOST_SERIES]):
        first = rows.iloc[0].to_dict()
        over = ", averaged over tasks" * pd.isna(first["task"])
        words = source.outcome.on(first.get("criterion", "")).words
        yield (
            f"{words.figure}{series_name(first, trend)} by period{over}",
            rows,
            "" if number else cut,
        )


def _recent(rows: pd.DataFrame, most: int) -> pd.DataFrame:
    """The last rows of a series, and any earlier one that would shut the gate."""
    return rows[rows.index.isin(rows.index[-most:]) | rows["alarming"]]


def tables(source: Source, result: Result, most: int | None = None) -> list[Table]:
    """For each series, about its ``most`` latest periods."""
    found = []
    for title, rows, note in _series(source, result):
        if most and len(rows) > most:
            title, rows = f"{title}: the last {most} of {len(rows)}", _recent(rows, most)
            title += ", and any new alarm" * (len(rows) > most)
        found.append(replace(_table(title, rows, ["period"], result, source.outcome), note=note))
    return found


def latest_table(source: Source, result: Result, most: int) -> Table:
    """One table of about ``most`` rows: the latest periods of each series."""
    series, outcome = [rows for _, rows, _ in _series(source, result)], source.outcome
    # A task that has no alarm is spoken for by the average.
    if any(rows["task"].isna().all() for rows in series):
        series = [rows for rows in series if rows["task"].isna().all() or rows["alarming"].any()]
    if len(series) == 1:
        return tables(source, result, most)[0]
    rows = pd.concat(
        [_recent(rows, max(1, most // len(series))) for rows in series] or [result.trend]
    )
    keys = [
        key for key in rows.filter(["task", "criterion", "model"]) if rows[key].nunique(False) > 1
    ]
    words = outcome.on(*criteria(rows).unique()).words
    title = f"The latest periods{words.ranked_by}"
    return _table(title, rows, [*keys, "period"], result, outcome)


def _table(
    title: str, rows: pd.DataFrame, keys: list[str], result: Result, outcome: Outcome
) -> Table:
    table = estimates_table(title, rows, keys, outcome, result.level)
    notes = np.select([rows["alarm"], rows["new_judges"]], ["ALARM", "new judges"], "")
    change = replace(Figures.of(rows, "change", with_interval=True), signed=True)
    columns = {"change": change, **({"note": notes.tolist()} if notes.any() else {})}
    counts = {key: x for key, x in table.columns.items() if key != "answers"}
    details = {"answers": table.columns["answers"]}
    return replace(table, columns=columns | counts, details=details, corrected=is_corrected(result))


def charts(source: Source, result: Result) -> list[Curves]:
    return [
        replace(_chart(title, rows, result, source.outcome), note=note)
        for title, rows, note in _series(source, result)
    ]


def _chart(title: str, rows: pd.DataFrame, result: Result, outcome: Outcome) -> Curves:
    outcome = outcome.on(criteria(rows).iloc[0])
    names = [wording.name(name, _LONGEST_TICK) for name in rows["period"]]

    def points(column: str, shown: pd.Series | bool = True) -> list[tuple[float, float]]:
        kept = rows[column].notna() & shown
        return list(zip(np.flatnonzero(kept).tolist(), rows[column][kept], strict=True))

    band = [*points("lower"), *points("upper")[::-1]]
    curves = [
        Curve(f"Estimate, with its {100 * result.level:g}% interval", points("estimate"), band)
    ]
    if is_corrected(result) and points("raw"):
        curves.append(Curve("The judges' vote", points("raw")))
    last = max(len(rows) - 1, 1)
    evenly = (count for count in range(_MOST_TICKS, 2, -1) if last % (count - 1) == 0)
    ticks = np.unique(np.linspace(0, last, next(evenly, _MOST_TICKS)).round())
    x = Axis(tuple(ticks), lambda place: [*names, ""][int(place)])
    values = rows[["lower", "upper", "raw"]].stack().dropna()
    y = even_axis(values, outcome.units)
    marked = Curve("Alarm", points("estimate", rows["alarm"]))
    return Curves(
        title, "Period", outcome.words.figure, x, y, curves, marked if marked.points else None
    )


def new_failures(source: Source, result: Result) -> pd.DataFrame:
    """The last period's answers that a person, or else the judges, put in the worse half of the
    scale, surest first: ``task``, ``id`` and ``row``. A question that failed when it was last
    asked is not new."""
    table, answers, last = source.vote_table, result.answers, last_rows(source)
    low, span = table.ends(table.votes.criterion)
    said = answers["label"].fillna(answers["vote"]).fillna(answers[source.outcome.expectation])
    share = turned(((said - low) / span).to_numpy(), table.votes.negative)
    rows = answers.assign(share=share, criterion=criteria(answers))
    # Periods may use one id for different questions.
    rows = rows.assign(question=table.votes.question, wording=table.column(QUESTION))
    rows = rows.assign(period=source.periods.of_row).reset_index(names="row")
    keys = ["question", "wording", "model", "criterion"]
    before = rows[~last].sort_values("period").drop_duplicates(keys, keep="last")
    was = rows[keys].merge(before[[*keys, "share"]], how="left")["share"]
    failed = rows[last & (rows["share"] < 0.5) & ~(was < 0.5)]
    failed = failed.assign(unlabelled=failed["label"].isna())
    failed = failed.sort_values(["share", "unlabelled"], kind="stable")
    return failed.drop_duplicates(source.outcome.answer_keys)[["task", "id", "model", "row"]]
