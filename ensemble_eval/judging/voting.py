"""Giving each judge the rows that it has not judged yet, stage by stage."""

from collections.abc import Iterator, Sequence
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ensemble_eval.judges.abilities import (
    Estimates,
    HoldsWeights,
    Trained,
    batch_size,
    offers,
)
from ensemble_eval.judges.calls import COMPARE, GRADE, Call
from ensemble_eval.judges.errors import CapReachedError
from ensemble_eval.judges.protocol import Item, PairItem
from ensemble_eval.judging import guard
from ensemble_eval.judging.budget import Budget, Meter, estimate
from ensemble_eval.judging.panel import DEFAULT_JUDGES, Member, Panel
from ensemble_eval.judging.workers import Workers, may_share, workers_for
from ensemble_eval.messages import counted
from ensemble_eval.progress import progress
from ensemble_eval.store import Run, Stage, cascade, rows, variables, verdicts
from ensemble_eval.tables import HARNESS_SCORED

UNFINISHED = "The command that judged this run did not finish."
"""What a run says of itself from when its panel is set until the panel has run."""

_BATCH_SIZE = 64
# A judge that streams is handed this many at once, because each call may start a pool of workers.
_STREAM_SIZE = 8192
# However many rows a judge would take, a batch holds about this much text at most.
_BATCH_CHARACTERS = 200_000_000
_READ_AT_ONCE = 256
# Workers idle while rows are read, and at the end of each lot.
_SHARED_SIZE = 32_768
_SAMPLED = 32


@dataclass(frozen=True)
class Work:
    """What one judge did in this command, or would do."""

    judge: str
    calls: int
    """Distinct inputs that it had not judged before."""
    tokens: float
    cost: float
    left: int = 0
    """Calls that the budget did not reach."""
    priced: bool = True
    """Otherwise ``cost`` leaves out tokens whose price is unknown."""


def run_panel(run: Run, panel: Panel, max_cost: float | None = None) -> list[Work]:
    """Judge what is missing. Verdicts are committed as they finish."""
    budget = None if max_cost is None else Budget(max_cost)
    done = []
    for members, index in _rounds(run, panel):
        for member in members:
            _make_room(member.judge, panel)
            done.append(_run_judge(run, member, index, budget))
    left = [f"{one.judge} has {counted(one.left, 'call')} left" for one in done if one.left]
    spent = sum(one.cost for one in done)
    stopped = (
        left and f"--max-cost stopped the judging after spending {spent:.4g}: {', '.join(left)}."
    )
    run.database.put("unfinished", stopped or None)
    return done


def forecast(run: Run, panel: Panel) -> list[Work]:
    """What ``run_panel`` would spend at most: a stage that has not run decides no row."""
    expected = []
    for members, index in _rounds(run, panel):
        for member in members:
            subjects = _missing(run, member, index)
            tokens = cost = 0.0
            for start in range(0, len(subjects) * offers(member.judge, Estimates), _READ_AT_ONCE):
                items = _items(run, member, subjects.iloc[start : start + _READ_AT_ONCE])
                part = estimate(member.judge, items)
                tokens, cost = tokens + part[0], cost + part[1]
            expected.append(
                Work(member.record.name, len(subjects), tokens, cost, priced=member.priced)
            )
    return expected


def _rounds(run: Run, panel: Panel) -> Iterator[tuple[list[Member], pd.DataFrame]]:
    """Each group of judges with the rows that are open when its turn comes."""
    index = run.index()[["row", "text", "text_b", "judged", HARNESS_SCORED, *run.outcome.facets]]
    staged = {name for stage in panel.stages for name in stage.judges}
    yield [member for member in panel.members if member.record.name not in staged], index
    for stage in panel.stages:
        yield [member for member in panel.members if member.record.name in stage.judges], index
        if stage is not panel.stages[-1]:
            index = _undecided(run, stage, index)


def _undecided(run: Run, stage: Stage, index: pd.DataFrame) -> pd.DataFrame:
    judges = tuple(judge for judge in run.judges if judge.name in stage.judges)
    said = run.verdicts_by_row(index, judges).merge(index[["row", *run.outcome.facets]])
    decided = cascade.decided(run.outcome, said, stage, ["row"])
    return index[~index["row"].isin(decided)]


def _make_room(judge: object, panel: Panel) -> None:
    """So that large judges can take turns on one GPU."""
    if offers(judge, HoldsWeights):
        for other in (member.judge for member in panel.members):
            if offers(other, HoldsWeights) and other.weights != judge.weights:
                other.free_memory()


def sample_items(run: Run, member: Member) -> Sequence[Item | PairItem]:
    """What the judge would be shown of the first row on each criterion."""
    index = run.index()
    index = index[index["judged"]]
    first = index[~run.outcome.criteria_of(index).duplicated()]
    subjects = verdicts.subjects_of(run.database, member.record, first)
    return _items(run, member, subjects) if len(subjects) else []


def _missing(run: Run, member: Member, index: pd.DataFrame) -> pd.DataFrame:
    return verdicts.missing(run.database, member.record, index)


def _items(run: Run, member: Member, subjects: pd.DataFrame) -> Sequence[Item | PairItem]:
    items = run.outcome.items(subjects, partial(rows.read_items, run.database))
    return variables.filled(run.database, member.record, subjects, items)


def _bounded(run: Run, member: Member, subjects: pd.DataFrame) -> list[Any]:
    """The items of as many of the first subjects as fit in memory."""
    items: list[Any] = []
    characters = 0
    while len(items) < len(subjects) and characters < _BATCH_CHARACTERS:
        part = _items(run, member, subjects.iloc[len(items) : len(items) + _READ_AT_ONCE])
        characters += sum(map(_characters, part))
        items += part
    return items


def _characters(item: Item | PairItem) -> int:
    if isinstance(item, Item):
        answers, turns = [item.response], [*item.messages]
    else:
        answers, turns = [item.first, item.second], [*item.first_messages, *item.second_messages]
    return sum(map(len, [item.context, *answers, *item.columns.values(), *map(str, turns)]))


def _run_judge(run: Run, member: Member, index: pd.DataFrame, budget: Budget | None) -> Work:
    judge, record = member.judge, member.record
    call = GRADE if record.by_correctness else run.outcome.call
    subjects = _missing(run, member, index)
    streams = call.stream(judge) is not None
    size = max(batch_size(judge) or _BATCH_SIZE, _STREAM_SIZE if streams else 1)
    meter = None
    if budget is not None and record.spec not in DEFAULT_JUDGES:
        meter = Meter(budget, judge)
        subjects = _shuffled(subjects)
    done, tokens, cost = 0, 0, 0.0
    # A judge that states its batch size has each batch committed before the next.
    writer = verdicts.Writer(run.database, record, held=streams or not batch_size(judge))
    workers = _workers(run, member, subjects) if call is GRADE else None
    size = _SHARED_SIZE if workers else size
    with (
        closing(writer),
        closing(workers) if workers else nullcontext(),
        progress(f"Judging with {record.name}", len(subjects)) as advance,
        closing(meter) if meter else nullcontext(),
        suppress(CapReachedError),
    ):
        while done < len(subjects):
            batch = subjects.iloc[done : done + (min(size, meter.most_rows()) if meter else size)]
            items, keys = _bounded(run, member, batch), batch[["text", "second"]].to_numpy(int)
            if meter and not (items := items[: meter.allow(items)]):
                break
            trained_on = _trained_on(judge, items, call)
            for finished in workers.ask(items) if workers else guard.ask(judge, items, call):
                places, said = map(list, zip(*finished, strict=True))
                flags = [trained_on[place] for place in places]
                writer.add(keys[places].tolist(), said, flags)
                bill = sum(verdict.cost or 0 for verdict in said)
                tokens, cost = tokens + sum(verdict.tokens or 0 for verdict in said), cost + bill
                if meter:
                    meter.pay(bill)
                advance(len(said))
                done += len(said)
    return Work(record.name, done, tokens, cost, left=len(subjects) - done, priced=member.priced)


def _workers(run: Run, member: Member, subjects: pd.DataFrame) -> Workers | None:
    """Copies of the judge on the other cores, if there is work enough for them."""
    if len(subjects) < _SAMPLED or not may_share(member.judge):
        return None
    sample = _bounded(run, member, subjects.iloc[:: len(subjects) // _SAMPLED])
    count = workers_for(member.judge, sample, len(subjects))
    return Workers(member.judge, count, sample) if count else None


def _shuffled(subjects: pd.DataFrame) -> pd.DataFrame:
    """In random order, so that a judge that runs out of money has seen a fair sample.

    The two orders of a pair stay together. So do an answer's criteria, whose prompts a server
    can then cache, and whose numbers are negative.
    """
    both = subjects[["text", "beside"]].to_numpy(int).clip(0)
    _, group = np.unique(np.sort(both, axis=1), axis=0, return_inverse=True)
    order = np.random.default_rng(0).permutation(len(subjects))[group.ravel()]
    return subjects.iloc[np.argsort(order, kind="stable")]


def _trained_on(judge: Any, items: Sequence[Any], call: Call) -> Sequence[bool]:
    """Kept with each verdict, so that labels that come later can be checked without the judge."""
    if call is COMPARE or not offers(judge, Trained):
        return [False] * len(items)
    return judge.trained_on(items)
