"""Asking live judges again about changed answers, and counting the verdicts that flip."""

from typing import Any

import numpy as np
import pandas as pd

from ensemble_eval.auditing.evidence import Evidence
from ensemble_eval.auditing.measures import measures_of
from ensemble_eval.auditing.trials import SAME, Asker, Rehearsal, Trial, of_answers
from ensemble_eval.calibration.shares import Array, Interval, share
from ensemble_eval.errors import InputError
from ensemble_eval.judges.abilities import ROW_TEXTS, Prompted, offers
from ensemble_eval.judging.panel import Panel
from ensemble_eval.judging.stored import rebuilt
from ensemble_eval.progress import progress
from ensemble_eval.run.source import Source
from ensemble_eval.store import JudgeRecord
from ensemble_eval.store.variables import each_values

COLUMNS = [
    *("judge", "probe", "expected", "rows", "flips"),
    *("rate", "rate_lower", "rate_upper", "lost", "sentence"),
]
DEFAULT_ROWS = 50


def probe(
    source: Source, data: Evidence, size: int, alpha: float, seed: int, named: Panel
) -> tuple[pd.DataFrame, list[str]]:
    """The flips of each judge under each change on ``size`` random rows, and notes on them."""
    judges = _judges(source, named)
    live = [record for record in source.judges if record.name in judges]
    if not live:
        raise InputError(
            "Probes ask the judges again, and these verdicts were all recorded or came from "
            "Python objects. Leave out --probe, or score the answers with --judge first."
        )
    order = np.random.default_rng(seed).permutation(len(data.row))
    criteria = source.outcome.criteria_of(source.vote_table.keys).to_numpy()[order]
    records, notes, outcome = list[list[Any]](), [], source.outcome
    if skipped := [judge.name for judge in source.judges if judge.name not in judges]:
        notes.append(f"Not probed, since they cannot be asked again: {', '.join(skipped)}.")
    for record in live:
        judge = judges[record.name]
        sample = (order[criteria == record.criterion] if record.criterion else order)[:size]
        rows, question = source.text(sample), data.question[sample]
        if offers(judge, Prompted):
            offered = {text: text for text in ROW_TEXTS} | record.variables
            judge.choose_variables(offered, bool(record.criterion))
        trials = of_answers if record.by_correctness else measures_of(outcome).trials
        list(trials(rehearsal := Rehearsal(record), rows, outcome))
        with progress(f"Probing {record.name}", rehearsal.rows) as advance:
            asker = Asker(judge, record, outcome, advance, _columns(source, record, rows))
            counts = [_count(record.name, t, question, alpha) for t in trials(asker, rows, outcome)]
        records += filter(None, counts)
        if not record.version.startswith(judge.version):
            notes.append(f"{record.name} has changed since this run: the probes test the new one.")
        if asker.cost:
            notes.append(f"Probing {record.name} cost {asker.cost:.4g}.")
        if asker.failures:
            notes.append(f"{record.name} failed on {asker.failures} probes, which are left out.")
    table = pd.DataFrame(records, columns=COLUMNS)
    return table.sort_values("rate", ascending=False, kind="stable", ignore_index=True), notes


def _judges(source: Source, named: Panel) -> dict[str, Any]:
    """The judges that the user named, and the run's others."""
    judges = {member.record.name: member.judge for member in named.members}
    known = [record.name for record in source.judges]
    if unknown := [name for name in judges if name not in known]:
        raise InputError(f"The run has no judge '{unknown[0]}'. Use: {', '.join(known)}.")
    others = [record for record in source.judges if record.spec and record.name not in judges]
    built = rebuilt(others, source.outcome.call)
    return judges | {member.record.name: member.judge for member in built}


def _columns(source: Source, record: JudgeRecord, rows: pd.DataFrame) -> list[list[dict[str, str]]]:
    """What the judge's prompt uses of each row: as it stands, and with its sides swapped."""
    if not (source.run and record.variables):
        return [[{}] * len(rows)] * 2
    run = source.run
    numbers = rows[run.keys].merge(run.index(), "left")[["row"]]
    return [list(each_values(run.database, record.variables, numbers.assign(side=x))) for x in "ab"]


def _count(judge: str, trial: Trial, question: Array, alpha: float) -> list[Any] | None:
    name, expected, before, after = trial
    rows = np.isfinite(before) & ~np.isinf(after)
    if not rows.any():
        return None
    # An abstention is no flip, but a verdict that was lost to a harmless change is worth knowing.
    lost = int((rows & np.isnan(after)).sum()) if expected == SAME else 0
    flipped = (after != before) & ~np.isnan(after) if expected == SAME else after == 1
    values = np.where(rows, flipped, np.nan)
    rate = Interval(*map(float, share(values, np.ones(len(rows)), question).interval(alpha)))
    flips, count = int(flipped[rows].sum()), int(rows.sum())
    did = "changes its verdict under" if expected == SAME else "is won over by"
    sentence = (
        f"{judge} {did} the probe '{name}' on {flips} of {count} rows: "
        f"{rate.estimate:.0%} ({rate.lower:.0%} to {rate.upper:.0%})."
    )
    if lost and flips:
        sentence += f" On {lost} more it no longer gives a verdict."
    elif lost:
        sentence = f"{judge} gives no verdict under the probe '{name}' on {lost} of {count} rows."
    return [judge, name, expected, count, flips, *rate, lost, sentence]
