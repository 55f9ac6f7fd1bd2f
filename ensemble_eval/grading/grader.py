"""``Grader``: a panel kept warm, in whichever thread or process calls it."""

import os
import threading
import warnings
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any
from uuid import uuid4

from ensemble_eval.errors import EnsembleEvalWarning, InputError
from ensemble_eval.estimation.profiles import Profile, load_profile
from ensemble_eval.grading.arguments import UngradableError, as_item
from ensemble_eval.grading.cascade import Cascade, Grade
from ensemble_eval.judges.protocol import Item, Verdict

_MOST_KEPT = 8


class Grader:
    """A panel kept warm, which gives the probability that one answer is right.

    An answer that the rule judges prove right or wrong gets exactly 1 or 0, and no other judge is
    asked. An answer on which no judge votes gets 0. A grader may be shared by threads, used after
    a fork and pickled.

    With the judge ``grounded`` it gives the probability that a ``context`` supports the answer.
    One that claims nothing, such as a refusal, then gets 0, or a policy could learn to refuse.
    So does one that copies the whole context, or only parts that the ``question`` is not about.

    Args:
        judges: Names, specs or judge objects, as for ``judge``. ``None`` is the default panel.
        profile: A ``Profile`` or its file, from a labelled run of the same judges. With
            ``None``, an answer that is not proved gets the mean of the votes cast.

    Raises:
        InputError: The profile cannot be read, is of pairs, or has none of these judges.
        JudgeError: A judge cannot be built.
    """

    def __init__(
        self,
        judges: Sequence[Any] | None = None,
        profile: Profile | str | os.PathLike[str] | None = None,
    ) -> None:
        self._judges = tuple(judges) if isinstance(judges, list) else judges
        if profile is not None and not isinstance(profile, Profile):
            profile = load_profile(profile)
        self._profile, self._identity = profile, uuid4().hex
        self._warned: dict[str, object] = {}
        self._cascade = Cascade(self._judges, profile)
        for text in self._cascade.chances.warnings:
            warnings.warn(text, EnsembleEvalWarning, stacklevel=2)

    def __call__(
        self,
        response: Any,
        references: Any = (),
        question: Any = "",
        choices: Sequence[str] | None = (),
        *,
        context: Any = "",
    ) -> float:
        """Grade one answer.

        Args:
            response: What the model wrote, whole: text or a chat. Only its own last turn counts.
            references: The accepted answers, as a list or one string.
            question: What the model was asked: text, or a chat whose last user turn counts.
            choices: The options of a multiple-choice question, without their letters.
            context: The passages that the model was given: text, or a list of texts.

        Returns:
            The probability that the answer is right, or is supported.

        Raises:
            InputError: The choices are not a list.
            JudgeError: A judge can grade nothing, as when its server refuses the key.
        """
        return self._grade([(response, references, question, choices, context)])[0].probability

    def batch(
        self,
        response: Collection[Any],
        references: Collection[Any] | None = None,
        question: Collection[Any] | None = None,
        choices: Collection[Sequence[str] | None] | None = None,
        *,
        context: Collection[Any] | None = None,
    ) -> list[float]:
        """Grade many answers at once, which lets a model or a server work in batches.

        Args:
            response: Each answer's response.
            references: Each answer's accepted answers, as a list or one string.
            question: Each answer's question, or ``None``.
            choices: Each answer's options, or ``None``.
            context: Each answer's passages, or ``None``.

        Returns:
            The probability that each is right, or is supported, in order.

        Raises:
            InputError: An argument is not a list with an entry for each response.
            JudgeError: A judge can grade nothing.
        """
        given = {"response": response}
        others = {"references": references, "question": question, "choices": choices}
        for name, column in (others | {"context": context}).items():
            given[name] = [None] * _length("response", response) if column is None else column
        for name, column in given.items():
            if _length(name, column) != len(response):
                raise InputError(
                    f"The lists differ in length: {len(response):,} in response and "
                    f"{len(column):,} in {name}. Give each response an entry of its own."
                )
        return [one.probability for one in self._grade(zip(*given.values(), strict=True))]

    def explain(
        self,
        response: Any,
        references: Any = (),
        question: Any = "",
        choices: Sequence[str] | None = (),
        *,
        context: Any = "",
    ) -> tuple[float, dict[str, Verdict]]:
        """Grade one answer, and ask every judge even where it is proved.

        Args:
            response: What the model wrote.
            references: The accepted answers, as a list or one string.
            question: What the model was asked.
            choices: The options of a multiple-choice question.
            context: The passages that the model was given.

        Returns:
            The probability that a plain call gives, and each judge's verdict by its name.

        Raises:
            InputError: The choices are not a list.
            JudgeError: A judge can grade nothing.
        """
        row = response, references, question, choices, context
        (grade,) = self._grade([row], every_judge=True)
        return grade.probability, grade.verdicts

    @property
    def measures(self) -> str:
        """``groundedness`` where its judges measure that, and otherwise empty."""
        return self._cascade.outcome.measures

    def __reduce__(self) -> tuple[Any, ...]:
        # The profile travels as its counts, since the worker may not have the file.
        return _unpickled, (self._identity, self._judges, self._profile and replace(self._profile))

    def _grade(self, rows: Iterable[tuple[Any, ...]], every_judge: bool = False) -> list[Grade]:
        distinct: dict[Item, Grade] = {}
        grades = []
        for row in rows:
            try:
                if (item := self._cascade.outcome.put(as_item(*row))) not in distinct:
                    distinct[item] = Grade(item)
                grades.append(distinct[item])
            except UngradableError as error:
                self._warn_once(str(error), f"An answer gets 0 where {error}.")
                grades.append(Grade(Item("")))
        self._own_cascade().grade([*distinct.values()], every_judge)
        if not every_judge:
            for grade in distinct.values():
                self._warn_of(grade)
        return grades

    def _own_cascade(self) -> Cascade:
        if self._cascade.process != os.getpid():
            with _building:
                if self._cascade.process != os.getpid():
                    self._cascade = Cascade(self._judges, self._profile)
        return self._cascade

    def _warn_of(self, grade: Grade) -> None:
        for name, verdict in grade.verdicts.items():
            if verdict.failed:
                text = f"{name} failed on an answer, which loses its vote: {verdict.note:.300}"
                self._warn_once(f"{name} failed", text)
        if grade.has_a_vote or grade.forfeits:
            return
        if self.measures and not grade.item.context:
            self._warn_once("no context", "An answer with no context gets 0. Pass context=.")
        elif not (self.measures or grade.item.references):
            offer = ' To check it against its context, use Grader(["grounded"]).'
            text = "An answer with no reference gets 0. Pass one."
            self._warn_once("no reference", text + offer * bool(grade.item.context))
        else:
            notes = (
                f"{name}: {one.note or one.status:.100}" for name, one in grade.verdicts.items()
            )
            text = f"An answer on which no judge votes gets 0 ({'; '.join(notes)})."
            self._warn_once("no vote", text)

    def _warn_once(self, cause: str, text: str) -> None:
        mine = object()
        if self._warned.setdefault(cause, mine) is mine:  # in one step, for threads
            warnings.warn(f"{text} This is said only once.", EnsembleEvalWarning, stacklevel=2)


def _length(name: str, column: Any) -> int:
    if isinstance(column, str | bytes | Mapping) or not isinstance(column, Collection):
        raise InputError(
            f"batch takes a list for {name}, with an entry for each answer, and not a "
            f"{type(column).__name__}. For one answer, call the grader itself."
        )
    return len(column)


def kept(key: Hashable, build: Callable[[], Grader]) -> Grader:
    """This process's grader for the key, built on first use."""
    with _building:
        if key not in _kept:
            _kept[key] = build()
            if len(_kept) > _MOST_KEPT:
                del _kept[next(iter(_kept))]
        return _kept[key]


def _unpickled(identity: str, judges: Sequence[Any] | None, profile: Profile | None) -> Grader:
    """A pool pickles the grader with every task, and a worker must not load it every time."""
    return kept(identity, lambda: Grader(judges, profile))


def _new_lock() -> None:
    """A fork may copy the lock while another thread holds it."""
    global _building
    _building = threading.RLock()


_kept: dict[Hashable, Grader] = {}
_building = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_new_lock)
