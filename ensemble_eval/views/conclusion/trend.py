"""What a trend's last period says, and what to do about it."""

import pandas as pd

from ensemble_eval.calibration.priors import PRIORS
from ensemble_eval.charts.shapes import span
from ensemble_eval.charts.wording import name, names
from ensemble_eval.estimation.results import Result
from ensemble_eval.messages import counted
from ensemble_eval.run.alarms import alarms, in_words, last_rows, latest, series_name, tested
from ensemble_eval.run.power import Step, has_fallible_judges, open_rows, row_noun, step
from ensemble_eval.run.source import Source
from ensemble_eval.tables import criteria
from ensemble_eval.views.conclusion.headline import JUDGES_ALONE, MOST_NAMED, Finding

_TO_CONFIRM = 30


def of_trend(source: Source, result: Result, shut: bool | None) -> tuple[Finding, str]:
    """With a sentence on earlier alarms. ``shut`` is the gate's verdict, if one was asked for."""
    trend, outcome = in_words(source, result.trend), source.outcome
    # An alarm in any period that the gate tests comes before the last period.
    recent = tested(source, trend).sort_values("alarm", ascending=False, kind="stable")
    last = recent[recent["order"] == recent["order"].iloc[0]]
    period, sentences = name(last["period"].iloc[0]), []
    told = last.dropna(subset="estimate")
    told = told[told["alarm"] | told["task"].isna() | told["task"].notna().all()]
    for row in told.head(MOST_NAMED - 1).to_dict("records"):
        figure, change = span(row), span(row, "change")
        assert figure
        words, units = (own := outcome.on(row.get("criterion", ""))).words, own.units
        text = (
            f"In {period} the {words.measure}{series_name(row, trend)} is {units.ranged(*figure)}"
        )
        if change:
            size, lower, upper = map(units.gap, change)
            text += f", a change of {size}{units.of_gap} ({lower} to {upper}) from those before"
        sentences.append(f"{text}.")
    if last["alarm"].any():
        words = outcome.on(criteria(last).iloc[0]).words
        finding = f"the {words.measure} {words.worsening[1]} in {period}"
    elif last["estimate"].isna().all():
        finding = f"{period} has no verdicts"
    elif last["change"].isna().all():
        finding = f"{period} has no earlier period to compare with"
    else:
        finding = f"no alarm in {period}"
    if shut is not None:
        headline = f"The gate {'is shut' if shut else 'passes'}"
        headline += JUDGES_ALONE * _unchecked(source, last) + f": {finding}"
    else:
        headline = (
            f"Alarm: {finding}"
            if last["alarm"].any()
            else finding.replace("no alarm", "No alarm", 1)
        )
    earlier = trend[trend["alarm"] & ~trend.index.isin(last.index)].sort_values("order")
    before = "No earlier period has an alarm."
    if len(earlier):
        before = f"Earlier alarms: {names(earlier['period'].unique()[::-1].tolist())}."
    return Finding(headline, figures=" ".join(sentences)), before


def _unchecked(source: Source, last: pd.DataFrame) -> bool:
    return bool((last["basis"] == "unchecked").any() and not source.vote_table.exact_cells.all())


def step_of_trend(source: Source, result: Result) -> Step:
    trend = in_words(source, result.trend)
    last = latest(trend).dropna(subset="task")
    period, left = name(last["period"].iloc[0]), open_rows(source, last_rows(source).to_numpy())

    def label(count: int, text: str) -> Step:
        rows = f"{counted(min(count, left), row_noun(source))} of {period}"
        return step(source, text.format(rows=rows), "label", "--budget", min(count, left))

    if left and _unchecked(source, last):
        why = (
            "The judges have changed, so the earlier labels do not measure them. Label {rows}."
            if result.trend["new_judges"].any()
            else "Label {rows} to measure how the judges err."
        )
        return label(int(PRIORS.usual_labels), why)
    if left and (wanted := int(last["labels_wanted"].sum())):
        why = (
            "The labels are too old: the judges may have drifted since. Labels on {rows} would do."
        )
        return label(wanted, why)
    if left and (last["alarm"] & (last["labels"] == 0)).any():
        why = "Read the report's new failures. Label {rows} to rule out a change in the judges."
        return label(_TO_CONFIRM, why)
    text = "Bring the next period with --add"
    if latest(trend)["alarm"].any():
        text = "Read the new failures in the report"
    elif len(raised := alarms(source, trend)):
        text = f"Find out what changed in {name(raised['period'].iloc[0])}"
    if not has_fallible_judges(source):
        return step(source, f"{text}. Meanwhile, export the figures.", "report", "--export", "csv")
    return step(source, f"{text}. Meanwhile, check how the judges err.", "audit")
