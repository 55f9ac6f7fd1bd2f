"""The few things to know before reading an audit's findings."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from ensemble_eval.auditing import choice
from ensemble_eval.auditing.bias_effects import NEARLY_ALL, of_nearly_all_rows
from ensemble_eval.auditing.criterion_audit import CriterionAudit
from ensemble_eval.auditing.measures import measures_on
from ensemble_eval.auditing.wording import POSITIVE, Detail, on_criterion, points
from ensemble_eval.calibration.shares import Interval
from ensemble_eval.charts.wording import on_task
from ensemble_eval.messages import counted, listed

_ENDS = ("", "_lower", "_upper")
_MOST_ONE_SIDED = 3


def summary(parts: Sequence[CriterionAudit]) -> Iterator[str]:
    yield _tally(parts)
    for part in parts:
        yield from _best(part) if len(parts) == 1 else map(Detail, _best(part))
        describe = measures_on(part.data).describe
        one_sided = [bias for bias in part.biases if bias.kind == "leniency" and bias.mild]
        for bias in one_sided[:_MOST_ONE_SIDED]:
            yield Detail(f"{describe(bias)} A judge that errs evenly would do so too.")
        if effective := part.effective_judges:
            yield Detail(
                f"The {len(part.data.judges)} judges are worth {effective.estimate:.1f} "
                f"independent ones{on_criterion(part.name)} ({effective.lower:.1f} to "
                f"{effective.upper:.1f})."
            )
    yield from _what_is_positive(parts)
    yield from _most_harm(parts)


def _tally(parts: Sequence[CriterionAudit]) -> str:
    judges = {judge for part in parts for judge in part.data.judges}
    biases = [bias for part in parts for bias in part.biases]
    if faulty := {bias.judge for bias in biases if bias.found and bias.kind != "shared_errors"}:
        return (
            f"The audit is confident of a bias in {len(faulty)} of {counted(len(judges), 'judge')}."
        )
    if not biases and all(part.tables["judges"]["agreement"].isna().all() for part in parts):
        return "There is nothing to check the judges against yet."
    return "No judge shows a bias that the audit is confident of."


def _best(part: CriterionAudit) -> Iterator[str]:
    """The top of the table, and a warning if it got there on a part of the rows."""
    judges = part.tables["judges"]
    table = choice.best_first(judges.dropna(subset="agreement"))
    if table.empty:
        return
    balanced = table.get("balanced_agreement")
    if part.reference == "labels" and balanced is not None and balanced.notna().any():
        unlabelled = int(np.isnan(part.data.label).sum())
        text, *rest = choice.sentences(part.tables, part.name, unlabelled)
    else:
        text, rest = Detail(_most_reliable(part, table)), []
    votes, most = table["votes"].iloc[0], judges["votes"].max()
    if votes < NEARLY_ALL * most:
        text += (
            f" But it casts only {votes:,} votes where another judge casts {most:,}, and "
            "may skip the hard rows."
        )
    yield from (text, *rest)


def _most_reliable(part: CriterionAudit, table: pd.DataFrame) -> str:
    best, metric, on = table.iloc[0], measures_on(part.data).metric, on_criterion(part.name)
    measure = f"{metric.name} with {'the labels' if part.reference == 'labels' else 'the others'}"
    figure = "{} ({} to {})".format(*(metric.units.figure(best[f"agreement{e}"]) for e in _ENDS))
    if len(table) == 1:
        return f"{best['judge']}'s {measure}{on} is {figure}."
    return f"The most reliable judge{on}, by {measure}, is {best['judge']}: {figure}."


def _what_is_positive(parts: Sequence[CriterionAudit]) -> Iterator[str]:
    names: dict[str, list[str]] = {}
    for part in parts:
        if part.data.scaling.positive and part.reference != "none":
            names.setdefault(part.data.scaling.positive, []).append(part.name)
    meanings = [
        POSITIVE[positive] + f" ({listed(own)})" * (len(names) > 1)
        for positive, own in names.items()
    ]
    if meanings:
        # That a pass is positive goes without saying.
        yield (str if "failure" in names else Detail)(
            "TPR is the share of positives that a judge gets right, and TNR that of negatives. "
            f"Positive is a label of 1, which means {', and '.join(meanings)}."
        )


def _most_harm(parts: Sequence[CriterionAudit]) -> Iterator[str]:
    """The largest shift of all, for the span of its scale."""
    shifts = pd.concat(
        [
            of_nearly_all_rows(part.tables["damage"]).assign(
                criterion=part.name, span=part.data.scaling.span, units=part.units
            )
            for part in parts
        ],
        ignore_index=True,
    )
    if not (harm := shifts["shift"].abs() / shifts["span"]).max() > 1e-6:
        return
    row = shifts.loc[harm.idxmax()]
    shift = points(Interval(*(row[f"shift{end}"] for end in _ENDS)), row["units"])
    word = "through" if parts[0].data.outcome.weighted else "for"
    rank, ours = row["rank"], row["corrected_rank"]
    yield Detail(
        f"Believing one judge would do most harm with {row['judge']}: it moves {row['model']}"
        f"{on_task(row['task'])}{on_criterion(row['criterion'], word)} by {shift} from the run's "
        "estimate" + (f", and from rank {ours:.0f} to {rank:.0f}." if rank != ours else ".")
    )
