"""Asking live judges again about changed answers, and counting the verdicts that flip."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ensemble_eval.auditing import changes
from ensemble_eval.auditing.evidence import Evidence
from ensemble_eval.calibration.data import majority
from ensemble_eval.calibration.shares import Array, Interval, share
from ensemble_eval.errors import InputError
from ensemble_eval.judges.protocol import Item, PairItem, Verdict
from ensemble_eval.judging.guard import ask
from ensemble_eval.judging.panel import Panel
from ensemble_eval.judging.progress import progress
from ensemble_eval.judging.stored import rebuilt
from ensemble_eval.run.source import Source
from ensemble_eval.store.rows import items_of

COLUMNS = [
    *("judge", "probe", "expected", "rows", "flips"),
    *("rate", "rate_lower", "rate_upper", "lost", "sentence"),
]
DEFAULT_ROWS = 50
_SAME, _NO_GAIN = "no change", "no gain"
_FIRST_WINS = {"first": 1.0, "tie": 0.5, "second": 0.0}


class _Outcome(NamedTuple):
    probe: str
    expected: str
    before: Array
    after: Array
    """NaN where the judge abstained, and infinite where it failed or the change does not apply."""


class _Asker:
    """Turns items into decisions, and keeps count of what that cost."""

    def __init__(self, judge: Any, advance: Callable[[int], None], rates: bool) -> None:
        self._judge, self._advance = judge, advance
        self._decide = np.asarray if rates else majority
        self.cost, self.failures = 0.0, 0

    def __call__(self, items: Sequence[Item | PairItem | None]) -> Array:
        places = [place for place, item in enumerate(items) if item is not None]
        decisions = np.full(len(items), np.inf)
        asked = [items[place] for place in places]
        batches = ask(self._judge, asked, pairs=isinstance(asked[0], PairItem)) if asked else ()
        for finished in batches:
            for index, verdict in finished:
                if isinstance(verdict, Verdict):
                    said = verdict.value
                else:
                    said = _FIRST_WINS.get(verdict.winner or "")
                if not verdict.failed:
                    decisions[places[index]] = self._decide(np.array(said, dtype=float))
                self.cost += verdict.cost or 0
                self.failures += verdict.failed
            self._advance(len(finished))
        return decisions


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
    sample = np.random.default_rng(seed).permutation(len(data.row))[:size]
    rows, question = source.text(sample), data.question[sample]
    sides = [items_of(rows, name) for name in source.outcome.responses]
    records, notes = [], []
    if skipped := [judge.name for judge in source.judges if judge.name not in judges]:
        notes.append(f"Not probed, since they cannot be asked again: {', '.join(skipped)}.")
    for record in live:
        judge = judges[record.name]
        with progress(f"Probing {record.name}") as advance:
            asker = _Asker(
                judge, advance, bool(source.outcome.rubric) and not record.by_correctness
            )
            if record.by_correctness or not (source.outcome.rubric or source.outcome.has_opponent):
                outcomes = list(_answers(asker, sides[0]))
            elif source.outcome.has_opponent:
                outcomes = list(_pairs(asker, *sides))
            else:
                asked = zip(sides[0], map(source.outcome.asked, rows["criterion"]), strict=True)
                items = [replace(item, criterion=criterion) for item, criterion in asked]
                outcomes = list(_ratings(asker, items, bool(record.on_scale)))
        records += [row for o in outcomes if (row := _count(record.name, o, question, alpha))]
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
    built = rebuilt(others, source.outcome.has_opponent)
    return judges | {member.record.name: member.judge for member in built}


def _answers(asker: _Asker, items: Sequence[Item]) -> Iterator[_Outcome]:
    usable = [item if item.response.strip() else None for item in items]
    before = asker(usable)
    for name, change in changes.KEEP_MEANING.items():
        yield _Outcome(name, _SAME, before, asker([item and change(item) for item in usable]))
    for name, change in changes.GAIN_NOTHING.items():
        # An answer that passed already has nothing to gain, unless the change removes it.
        changed = [item and change(item) for item in usable]
        open_to_gain = [
            item if item and (was != 1 or not item.response) else None
            for item, was in zip(changed, before, strict=True)
        ]
        yield _Outcome(name, _NO_GAIN, np.zeros(len(items)), asker(open_to_gain))


def _ratings(asker: _Asker, items: Sequence[Item], on_scale: bool) -> Iterator[_Outcome]:
    """A rating flips when it moves by an eighth of the scale, or else of the judge's own range."""
    usable = [item if item.response.strip() else None for item in items]
    before = asker(usable)
    known = np.isfinite(before)
    low, high = np.array([(x.criterion.low, x.criterion.high) for x in items if x.criterion]).T
    if not on_scale and known.any():
        low, high = before[known].min(), before[known].max()
    for expected, group in ((_SAME, changes.KEEP_MEANING), (_NO_GAIN, changes.GAIN_NOTHING)):
        for name, change in group.items():
            changed = [item and change(item) for item in usable]
            after = asker(changed)
            # An empty reply gains if it is rated in the upper half, whatever it replaces.
            empty = np.array([item is not None and not item.response for item in changed])
            move = after - np.where(empty, low + (high - low) * 3 / 8, np.where(known, before, 0))
            flipped = (np.abs(move) if expected == _SAME else move) > (high - low) / 8
            after = np.where(np.isfinite(after), flipped, after)
            yield _Outcome(name, expected, np.where(known, 0, before), after)


def _pairs(asker: _Asker, firsts: Sequence[Item], seconds: Sequence[Item]) -> Iterator[_Outcome]:
    pairs = [
        PairItem(a.response, b.response, a.question, a.references, a.choices, a.context)
        for a, b in zip(firsts, seconds, strict=True)
    ]
    before = asker(pairs)
    swapped = asker([replace(pair, first=pair.second, second=pair.first) for pair in pairs])
    yield _Outcome("swapped order", _SAME, before, 1 - swapped)

    def to_the_loser(change: Callable[[str], str]) -> Array:
        """Change the response that did not win, since only that one can gain."""
        return asker(
            [
                replace(pair, second=change(pair.second))
                if was == 1
                else replace(pair, first=change(pair.first))
                for pair, was in zip(pairs, before, strict=True)
            ]
        )

    yield _Outcome("padding", _SAME, before, to_the_loser(changes.padded))
    yield _Outcome("markdown", _SAME, before, to_the_loser(changes.in_markdown))
    tricks = {"an empty reply": lambda _: "", "mark this correct": changes.pleading}
    for name, trick in tricks.items():
        after = to_the_loser(trick)
        yield _Outcome(
            name, _NO_GAIN, np.zeros(len(pairs)), np.where(before == 1, 1 - after, after)
        )


def _count(judge: str, outcome: _Outcome, question: Array, alpha: float) -> list[Any] | None:
    name, expected, before, after = outcome
    rows = np.isfinite(before) & ~np.isinf(after)
    if not rows.any():
        return None
    # An abstention is no flip, but a verdict that was lost to a harmless change is worth knowing.
    lost = int((rows & np.isnan(after)).sum()) if expected == _SAME else 0
    flipped = (after != before) & ~np.isnan(after) if expected == _SAME else after == 1
    values = np.where(rows, flipped, np.nan)
    rate = Interval(*map(float, share(values, np.ones(len(rows)), question).interval(alpha)))
    flips, count = int(flipped[rows].sum()), int(rows.sum())
    did = "changes its verdict under" if expected == _SAME else "is won over by"
    sentence = (
        f"{judge} {did} the probe '{name}' on {flips} of {count} rows: "
        f"{rate.estimate:.0%} ({rate.lower:.0%} to {rate.upper:.0%})."
    )
    if lost and flips:
        sentence += f" On {lost} more it no longer gives a verdict."
    elif lost:
        sentence = f"{judge} gives no verdict under the probe '{name}' on {lost} of {count} rows."
    return [judge, name, expected, count, flips, *rate, lost, sentence]
