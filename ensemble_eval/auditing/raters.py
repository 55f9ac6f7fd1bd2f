"""The people who labelled: their agreement and severity, and the judges beside them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, get_type_hints

import numpy as np
import pandas as pd

from ensemble_eval.auditing import agreement, choice, probing
from ensemble_eval.auditing.bias import bias_table
from ensemble_eval.auditing.evidence import Evidence
from ensemble_eval.auditing.measures import measures_of
from ensemble_eval.auditing.metrics import Metric
from ensemble_eval.auditing.results import Audit
from ensemble_eval.calibration.moments import UNKNOWN
from ensemble_eval.errors import InputError
from ensemble_eval.estimation.raters import opinions
from ensemble_eval.estimation.results import Result
from ensemble_eval.messages import counted, listed
from ensemble_eval.run.source import Source
from ensemble_eval.tables import FINAL

_MOST_TO_SETTLE = 200
# Krippendorff's own lowest figure for drawing tentative conclusions.
_LOW_ALPHA = 0.667
_COMPARED = ("agreement", "person", "gap")
_AGREEMENT = ["raters", "rows", *UNKNOWN.columns("alpha")]
_CEILING = ["judge", "rows", "measure"]
_CEILING += [column for name in _COMPARED for column in UNKNOWN.columns(name)]


def with_raters(audit: Audit, source: Source, data: Evidence, result: Result) -> Audit:
    """The audit with its tables and sentences on raters. With one rater the tables are empty."""
    outcome, alpha, lines = source.outcome, 1 - audit.level, opinions(source.vote_table)
    settled = lines["row"][lines["rater"] == FINAL]
    lines = lines[lines["rater"] != FINAL]
    lines = lines[lines.duplicated("row", keep=False)]
    criterion = data.criterion[lines["row"]]
    lines = lines.assign(
        criterion=np.array([one.criterion.name for one in data.scalings], object)[criterion],
        span=np.array([one.span for one in data.scalings])[criterion],
        question=data.question[lines["row"]],
        weight=data.weight[lines["row"]],
    )
    among, beside = [], []
    for name, own in lines.groupby("criterion"):
        scaling = data.scalings[data.criterion[own["row"].iloc[0]]]
        metric = measures_of(outcome, scaling.positive).metric
        among.append({"criterion": name, **_among_people(metric, own, alpha)})
        beside += [{"criterion": name, **row} for row in _beside_people(metric, data, own, alpha)]
    people = pd.DataFrame(among, columns=[*outcome.facets, *_AGREEMENT])
    ceiling = pd.DataFrame(beside, columns=[*outcome.facets, *_CEILING])
    disputes, count = _to_settle(source, lines[~lines["row"].isin(settled)])
    notes = []
    if len(result.raters) and lines.empty:
        notes.append(
            "No row was labelled by two people, so their agreement is unknown. For a second "
            "opinion, give the label command --rater NAME --overlap 1."
        )
    return replace(
        audit,
        raters=result.raters,
        rater_agreement=people,
        ceiling=ceiling,
        to_settle=disputes,
        summary=(*audit.summary, *_sentences(people, ceiling, count)),
        notes=(*audit.notes, *notes),
    )


def of_raters_alone(source: Source, data: Evidence, result: Result, level: float) -> Audit:
    """The audit of a run that has labels and no judge."""
    tables = {
        name: pd.DataFrame() for name, kind in get_type_hints(Audit).items() if kind is pd.DataFrame
    }
    tables["findings"] = bias_table([]).drop(columns="criterion").assign(sentence="")
    tables |= {name: pd.DataFrame(columns=columns) for name, columns in choice.COLUMNS.items()}
    tables["probes"] = pd.DataFrame(columns=probing.COLUMNS)
    empty = Audit(
        kind=source.outcome.kind,
        reference="none",
        level=level,
        summary=(),
        notes=("No judge voted, so only the raters were audited.",),
        effective_judges=None,
        **tables,
    )
    audit = with_raters(empty, source, data, result)
    if names := list(source.vote_table.exact_judges):
        said = f"There is no judge to audit, since the verdicts of {listed(names)} are the truth."
        return replace(audit, summary=(said, *audit.summary), notes=())
    if audit.raters.empty and audit.rater_agreement.empty:
        raise InputError("There are no verdicts to go by. Score the answers with a judge first.")
    return audit


def _among_people(metric: Metric, lines: pd.DataFrame, alpha: float) -> dict[str, Any]:
    found = agreement.krippendorff(lines, metric.distance, lines["span"].iloc[0], alpha)
    raters = max(lines["rater"].nunique(), lines["row"].value_counts().max())
    return {"raters": raters, "rows": lines["row"].nunique(), **found.columns("alpha")}


def _beside_people(
    metric: Metric, data: Evidence, lines: pd.DataFrame, alpha: float
) -> Iterator[dict[str, Any]]:
    """Each judge against one person, beside a second person on the same rows."""
    data = data.take(lines["row"].to_numpy())
    for judge, name in enumerate(data.judges):
        if not (voted := ~np.isnan(data.stated[:, judge])).any():
            continue
        found = metric.beside_people(data.take(voted), judge, lines[voted], alpha)
        row = {"judge": name, "rows": lines["row"][voted].nunique(), "measure": metric.name}
        for column, figure in zip(_COMPARED, found, strict=True):
            row |= figure.columns(column)
        yield row


def _to_settle(source: Source, lines: pd.DataFrame) -> tuple[pd.DataFrame, int]:
    """The rows whose labels lie farthest apart for their scale, and how many differ at all."""
    outcome, by_row = source.outcome, lines.groupby("row")
    spread = by_row["value"].max() - by_row["value"].min()
    rank = pd.DataFrame({"spread": spread, "split": by_row["value"].std(ddof=0)})
    rank = rank.div(by_row["span"].first(), axis=0)[spread > 0]
    rows = rank.sort_values(list(rank), ascending=False, kind="stable").index[:_MOST_TO_SETTLE]
    names = {number: name for name, number in outcome.named_values.items()}
    said: dict[int, list[str]] = {row: [] for row in rows}
    for row, rater, value in lines[lines["row"].isin(rows)][["row", "rater", "value"]].to_numpy():
        said[row].append(f"{rater} {names.get(value, f'{value:g}')}")
    keys = source.vote_table.keys.iloc[rows].reset_index(drop=True)
    table = keys.assign(spread=spread[rows].array, said=[", ".join(said[row]) for row in rows])
    if len(rows):
        texts = ["question", outcome.against, *outcome.responses]
        table = table.join(source.text(rows.to_numpy()).filter(texts))
    return table, len(rank)


def _sentences(people: pd.DataFrame, ceiling: pd.DataFrame, disputed: int) -> Iterator[str]:
    if people.empty:
        return
    if (known := people.dropna(subset="alpha").sort_values("alpha")).empty:
        yield "The raters gave one and the same label throughout, so their agreement shows nothing."
        return
    low, high = known.iloc[0], known.iloc[-1]
    if len(people) == 1:
        bounds = f" ({low['alpha_lower']:.2f} to {low['alpha_upper']:.2f})"
        figure = f"is {low['alpha']:.2f}" + bounds * bool(pd.notna(low["alpha_upper"]))
        figure += f", on the {counted(int(low['rows']), 'row')} that they share"
    else:
        figure = f"runs from {low['alpha']:.2f} on {low['criterion']} to {high['alpha']:.2f} on "
        figure += high["criterion"]
    yield f"The raters' agreement, as Krippendorff's alpha, {figure}." + (
        " That is low: clearer instructions may raise it." * bool(low["alpha_upper"] < _LOW_ALPHA)
    )
    if disputed:
        yield (
            f"They differ on {counted(disputed, 'row')}. To settle those, give the label command "
            f"--rater {FINAL}."
        )
    if len(ceiling := ceiling.dropna(subset="gap_upper")):
        yield _about_ceiling(ceiling, len(people) > 1)


def _about_ceiling(ceiling: pd.DataFrame, by_criterion: bool) -> str:
    short = (ceiling["gap_upper"] < 0).groupby(ceiling["judge"]).any()
    where = " on some criterion" * by_criterion
    if not short.any():
        return "No judge is shown to agree with a rater less than a second rater does."
    if short.all():
        return f"Every judge agrees with a rater less than a second rater does{where}."
    return (
        f"These judges agree with a rater less than a second rater does{where}: "
        f"{listed(short.index[short].tolist())}."
    )
