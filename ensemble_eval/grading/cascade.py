"""A loaded panel that asks the rule judges first, and the others only where nothing is proved."""

import ctypes
import os
import threading
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import Any, cast
from weakref import WeakSet

from ensemble_eval.errors import InputError
from ensemble_eval.estimation.profiles import Profile
from ensemble_eval.grading.chances import chances_by
from ensemble_eval.grading.guesses import forfeits
from ensemble_eval.judges.abilities import batch_size
from ensemble_eval.judges.calls import GRADE
from ensemble_eval.judges.groundedness import CLAIMS_NOTHING
from ensemble_eval.judges.protocol import Item, Verdict
from ensemble_eval.judging.guard import ask
from ensemble_eval.judging.panel import DEFAULT_JUDGES, Member, build_panel
from ensemble_eval.outcomes import measuring

# The votes that are proofs, cheapest judge first. The extractor also reads prose, where its
# failing an answer may only mean that the references lack that name for it.
_PROOFS = {"regex": (0.0, 1.0), "extractor": (1.0,)}
_FIRST_USE = Item("It is in the capital of Norway.", ("Oslo",), "Where is it?")


@dataclass(slots=True)
class Grade:
    item: Item
    verdicts: dict[str, Verdict] = field(default_factory=dict)
    probability: float = 0.0
    """It stays 0 with no vote, or a policy could learn to write what no judge can read."""

    forfeits: bool = False
    """The response is empty, guesses or recites, so it gets 0 whatever a judge would say."""

    @property
    def has_a_vote(self) -> bool:
        return any(verdict.status == "ok" for verdict in self.verdicts.values())

    @property
    def claims_nothing(self) -> bool:
        return any(verdict.note == CLAIMS_NOTHING for verdict in self.verdicts.values())


class Cascade:
    """It serves the process that built it: threads and connections do not survive a fork."""

    def __init__(self, judges: Sequence[Any] | None, profile: Profile | None) -> None:
        panel = build_panel(judges)
        if not (members := panel.members):
            raise InputError("The list of judges is empty. Name one, or leave the list out.")
        self.outcome = measuring(panel.stated_measure)
        panel.check_measures(self.outcome.measures)
        self.process = os.getpid()
        self._members = members
        self._provers = [(m, _PROOFS[s]) for s in _PROOFS for m in members if m.record.spec == s]
        versions = {m.record.name: m.record.version for m in members}
        self.chances = chances_by(versions, profile, self.outcome.measures)
        # Only the free judges are known to be safe in threads.
        self._turns = {
            m.record.name: nullcontext() if m.record.spec in DEFAULT_JUDGES else threading.Lock()
            for m in members
        }
        _BUILT.add(self)
        # ONNX Runtime's uploader is a thread that a forked child waits for at exit.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        for member in members:
            if member.record.needs_references:
                self._ask(member, [Grade(_FIRST_USE)])
            elif member.record.spec == "grounded":
                self._ask(member, [Grade(replace(_FIRST_USE, context="It is in Oslo."))])

    def grade(self, grades: list[Grade], every_judge: bool = False) -> None:
        """Fill in each grade. Asking ``every_judge`` changes no probability."""
        for member in self._members if every_judge else ():
            self._ask(member, grades)
        unproved = self._unproved(grades)
        # An answer that is proved wrong has nothing to forfeit.
        for one in (*unproved, *(one for one in grades if one.probability)):
            if forfeits(one.item):
                one.forfeits, one.probability = True, 0.0
        unproved = [one for one in unproved if not one.forfeits]
        for member in self._members if unproved else ():
            self._ask(member, [one for one in unproved if member.record.name not in one.verdicts])
        for one in unproved:
            # Or a policy could learn to refuse everything, which is wholly grounded.
            if one.has_a_vote and not one.claims_nothing:
                one.probability = self.chances(one.item, one.verdicts)

    def _unproved(self, waiting: list[Grade]) -> list[Grade]:
        doubted = []
        for member, proofs in self._provers:
            if not waiting:
                break
            name, silent = member.record.name, []
            # The rules guard themselves, and ``ask`` would add a fifth to their time.
            unasked = [one for one in waiting if name not in one.verdicts]
            verdicts = member.judge.judge([one.item for one in unasked])
            for one, verdict in zip(unasked, verdicts, strict=True):
                one.verdicts[name] = verdict
            for one in waiting:
                if (vote := one.verdicts[name].value) is None:
                    silent.append(one)
                elif vote in proofs and self.chances.upholds(name, vote, one.item):
                    one.probability = vote
                else:
                    doubted.append(one)
            waiting = silent
        return doubted + waiting

    def _ask(self, member: Member, grades: list[Grade]) -> None:
        if not grades:
            return
        name, size = member.record.name, batch_size(member.judge) or len(grades)
        for start in range(0, len(grades), size):
            items = [one.item for one in grades[start : start + size]]
            with self._turns[name]:
                for finished in ask(member.judge, items, GRADE):
                    for place, verdict in finished:
                        grades[start + place].verdicts[name] = cast(Verdict, verdict)


def _never_free() -> None:
    """Freed in a forked child, even at exit, ONNX Runtime waits for ever on its lost threads."""
    for cascade in _BUILT:
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(cascade))


_BUILT: WeakSet[Cascade] = WeakSet()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_never_free)
