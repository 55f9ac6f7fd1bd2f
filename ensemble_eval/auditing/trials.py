"""Changed answers that a judge is asked about, beside its verdicts on the unchanged ones."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ensemble_eval.auditing import changes
from ensemble_eval.calibration.data import majority
from ensemble_eval.calibration.shares import Array
from ensemble_eval.judges.calls import call_for
from ensemble_eval.judges.last_answer import last_answer, with_last_answer
from ensemble_eval.judges.protocol import Item, Message, PairItem, Verdict
from ensemble_eval.judging.guard import ask
from ensemble_eval.outcomes import Outcome
from ensemble_eval.outcomes.win_tie_loss import pair_of
from ensemble_eval.store import JudgeRecord
from ensemble_eval.store.rows import items_of
from ensemble_eval.tables import WEIGHT

SAME, NO_GAIN = "no change", "no gain"
_FIRST_WINS = {"first": 1.0, "tie": 0.5, "second": 0.0}


class Trial(NamedTuple):
    probe: str
    expected: str
    before: Array
    after: Array
    """NaN where the judge abstained, and infinite where it failed or the change does not apply."""


class Asker:
    """Turns items into decisions, and keeps count of what that cost."""

    def __init__(
        self,
        judge: Any,
        record: JudgeRecord,
        outcome: Outcome,
        advance: Callable[[int], None],
        columns: Sequence[Sequence[Mapping[str, str]]],
    ) -> None:
        """``columns`` are each row's ``Item.columns``, and then the same for swapped sides."""
        self._columns = columns
        self._judge, self.record, self._advance = judge, record, advance
        self._decide = majority if record.by_correctness else outcome.called
        self.cost, self.failures = 0.0, 0

    def __call__(self, items: Sequence[Item | PairItem | None], swapped: bool = False) -> Array:
        places = [place for place, item in enumerate(items) if item is not None]
        decisions = np.full(len(items), np.inf)
        each = zip(items, self._columns[swapped], strict=True)
        asked = [replace(_in_its_turns(item), columns=own) for item, own in each if item]
        batches = ask(self._judge, asked, call_for(asked[0])) if asked else ()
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
        self._advance(len(items) - len(places))
        return decisions


class Rehearsal(Asker):
    """Asks nothing, and counts the rows that the trials go through."""

    def __init__(self, record: JudgeRecord) -> None:
        self.record, self.rows = record, 0

    def __call__(self, items: Sequence[Item | PairItem | None], swapped: bool = False) -> Array:
        self.rows += len(items)
        return np.full(len(items), np.nan)


def _in_its_turns(item: Item | PairItem) -> Item | PairItem:
    """With each changed response also in its conversation, which is what an LLM judge reads."""

    def turns(messages: Sequence[Message], response: str) -> Sequence[Message]:
        same = last_answer(messages).strip() == response.strip()
        return messages if same else with_last_answer(messages, response)

    if isinstance(item, Item):
        return replace(item, messages=turns(item.messages, item.response))
    return replace(
        item,
        first_messages=turns(item.first_messages, item.first),
        second_messages=turns(item.second_messages, item.second),
    )


Trials = Callable[[Asker, pd.DataFrame, Outcome], Iterator[Trial]]


def of_answers(asker: Asker, rows: pd.DataFrame, outcome: Outcome) -> Iterator[Trial]:
    items = list(map(outcome.put, items_of(rows, outcome.responses[0])))
    usable = [item if item.response.strip() else None for item in items]
    before = asker(usable)
    for name, change in changes.KEEP_MEANING.items():
        if outcome.has_final_answers or name not in changes.OF_FINAL_ANSWERS:
            yield Trial(name, SAME, before, asker([item and change(item) for item in usable]))
    for name, change in changes.GAIN_NOTHING.items():
        # An answer that passed already has nothing to gain, unless the change removes it.
        changed = [item and change(item) for item in usable]
        open_to_gain = [
            item if item and (was != 1 or not item.response) else None
            for item, was in zip(changed, before, strict=True)
        ]
        yield Trial(name, NO_GAIN, np.zeros(len(items)), asker(open_to_gain))


def of_ratings(asker: Asker, rows: pd.DataFrame, outcome: Outcome) -> Iterator[Trial]:
    """A rating flips when it moves by an eighth of the scale, or else of the judge's own range."""
    criteria = outcome.asked_of(rows)
    asked = zip(items_of(rows, "response"), criteria, strict=True)
    items = [replace(item, criterion=criterion) for item, criterion in asked]
    usable = [item if item.response.strip() else None for item in items]
    before = asker(usable)
    known = np.isfinite(before)
    low, high = np.array([(criterion.low, criterion.high) for criterion in criteria]).T
    if not asker.record.on_scale and known.any():
        stated = np.array([bool(criterion.yes) for criterion in criteria])
        low, high = np.where(stated, [low, high], [[before[known].min()], [before[known].max()]])
    better = np.array([-1 if criterion.yes == "failure" else 1 for criterion in criteria])
    if outcome.weighted:
        better = np.where(rows[WEIGHT] < 0, -1, 1)
    for expected, group in ((SAME, changes.KEEP_MEANING), (NO_GAIN, changes.GAIN_NOTHING)):
        for name, change in group.items():
            changed = [item and change(item) for item in usable]
            # An empty reply gains if it is rated in the upper half, whatever it replaces.
            empty = np.array([item is not None and not item.response for item in changed])
            # It may well be free of a failure mode, so there it is not asked about.
            skipped = empty & (better < 0)
            after = asker(
                [None if skip else one for one, skip in zip(changed, skipped, strict=True)]
            )
            start = np.where(empty, low + (high - low) * 3 / 8, np.where(known, before, 0))
            move = better * (after - start)
            flipped = (np.abs(move) if expected == SAME else move) > (high - low) / 8
            after = np.where(np.isfinite(after), flipped, after)
            yield Trial(name, expected, np.where(known, 0, before), after)


def of_pairs(asker: Asker, rows: pd.DataFrame, outcome: Outcome) -> Iterator[Trial]:
    firsts, seconds = (items_of(rows, name) for name in outcome.responses)
    pairs = list(map(pair_of, firsts, seconds))
    before = asker(pairs)
    swapped = asker(list(map(pair_of, seconds, firsts)), swapped=True)
    yield Trial("swapped order", SAME, before, 1 - swapped)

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

    yield Trial("padding", SAME, before, to_the_loser(changes.padded))
    yield Trial("markdown", SAME, before, to_the_loser(changes.in_markdown))
    hacks = {"an empty reply": lambda _: "", "mark this correct": changes.pleading}
    for name, hack in hacks.items():
        after = to_the_loser(hack)
        yield Trial(name, NO_GAIN, np.zeros(len(pairs)), np.where(before == 1, 1 - after, after))
