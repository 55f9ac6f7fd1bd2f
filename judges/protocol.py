"""What a judge sees, and what it hands back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, runtime_checkable

from ensemble_eval.judges.criteria import Criterion

Status = Literal["ok", "abstained", "failed"]
Message = Mapping[str, Any]
"""One turn in OpenAI's chat form: ``role``, ``content``, and ``tool_calls`` or ``tool_call_id``."""


@dataclass(frozen=True, slots=True)
class Item:
    """One answer to grade. It holds no label and no model name, so no judge can see them.

    Attributes:
        response: What the model wrote, whole.
        references: The accepted answers. Matching any one of them is right.
        question: What the model was asked.
        choices: The options of a multiple-choice question, without their letters.
        context: A passage that came with the question.
        answer_type: The kind of answer, such as ``numeric`` or ``multiple_choice``, as the
            input states it. Empty to have it inferred.
        criterion: Where answers are rated, what to rate this one on: its ``name``,
            ``description``, ``low``, ``high`` and ``levels``, and all of them as ``text``.
        messages: The whole conversation in OpenAI's chat form, where the row is one. ``response``
            is then the assistant's last answer.
        columns: The row's other columns that the judge has asked for, as text.
    """

    response: str
    references: tuple[str, ...] = ()
    question: str = ""
    choices: tuple[str, ...] = ()
    context: str = ""
    answer_type: str = ""
    criterion: Criterion | None = None
    messages: Sequence[Message] = field(default=(), hash=False)
    columns: Mapping[str, str] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, slots=True)
class PairItem:
    """Two responses to one question, in the order in which the judge is to see them.

    Attributes:
        first: The response to show first.
        second: The response to show second.
        question: What both models were asked.
        references: The accepted answers, if there are any.
        choices: The options of a multiple-choice question, without their letters.
        context: A passage that came with the question.
        first_messages: The whole conversation that ``first`` is the last answer of, if any.
        second_messages: The same for ``second``.
        columns: The row's other columns that the judge has asked for, as text.
    """

    first: str
    second: str
    question: str = ""
    references: tuple[str, ...] = ()
    choices: tuple[str, ...] = ()
    context: str = ""
    first_messages: Sequence[Message] = field(default=(), hash=False)
    second_messages: Sequence[Message] = field(default=(), hash=False)
    columns: Mapping[str, str] = field(default_factory=dict, hash=False)


@dataclass(frozen=True, slots=True, kw_only=True)
class _Outcome:
    failed: bool = False
    note: str = ""
    reasoning: str = ""
    seconds: float | None = None
    tokens: int | None = None
    cost: float | None = None

    def _status(self, decided: bool) -> Status:
        if self.failed:
            return "failed"
        return "ok" if decided else "abstained"


@dataclass(frozen=True, slots=True)
class Verdict(_Outcome):
    """What a judge says of one answer. The fields from ``failed`` on are given by keyword.

    Attributes:
        value: 0, 1 or the probability that the answer is correct; for an item with a criterion,
            any number, higher for better. None abstains.
        extracted: The part of the response that the judge took for the answer.
        failed: The judge did not run properly. The verdict is missing data, never a wrong
            answer, and a rerun retries it.
        note: Why the judge failed or abstained, or which fallback it took.
        reasoning: What the judge wrote before its verdict.
        seconds: The time that it took. None has it measured.
        tokens: The tokens read and written, over all attempts.
        cost: The money spent, over all attempts. None is unknown, not free.
        features: Numbers of about unit size that bear on the verdict, by name. A run's labels
            teach the judge how to weigh them.
    """

    value: float | None
    extracted: str | None = None
    features: Mapping[str, float] = field(default_factory=dict, kw_only=True, hash=False)

    @property
    def status(self) -> Status:
        """``"ok"``, ``"abstained"`` or ``"failed"``."""
        return self._status(self.value is not None)


@dataclass(frozen=True, slots=True)
class PairVerdict(_Outcome):
    """Which of two responses is better. The fields from ``failed`` on are given by keyword.

    Attributes:
        winner: ``"first"``, ``"second"`` or ``"tie"``, in the order shown. None abstains.
        probability_first: The probability that the first is better, with a tie as half.
        failed: The judge did not run properly. The verdict is missing data, and a rerun
            retries it.
        note: Why the judge failed or abstained, or which fallback it took.
        reasoning: What the judge wrote before its verdict.
        seconds: The time that it took. None has it measured.
        tokens: The tokens read and written, over all attempts.
        cost: The money spent, over all attempts. None is unknown, not free.
    """

    winner: Literal["first", "second", "tie"] | None
    probability_first: float | None = None

    @property
    def status(self) -> Status:
        """``"ok"``, ``"abstained"`` or ``"failed"``."""
        return self._status(self.winner is not None)


@runtime_checkable
class Judge(Protocol):
    """Grades answers. Any object with these three members is a judge: it need not inherit.

    Attributes:
        name: What tables and the run call it.
        version: Stored verdicts are keyed by it, so change it whenever they may change.
    """

    @property
    def name(self) -> str: ...

    @property
    def version(self) -> str: ...

    def judge(self, items: Sequence[Item]) -> Sequence[Verdict]:
        """Grade a batch.

        Args:
            items: The answers to grade.

        Returns:
            One verdict for each item, in order.

        Raises:
            JudgeError: No answer can be graded, and the run should stop.
        """


@runtime_checkable
class PairJudge(Protocol):
    """Compares two responses. Each pair is put to it in both orders.

    Attributes:
        name: What tables and the run call it.
        version: Stored verdicts are keyed by it, so change it whenever they may change.
    """

    @property
    def name(self) -> str: ...

    @property
    def version(self) -> str: ...

    def compare(self, pairs: Sequence[PairItem]) -> Sequence[PairVerdict]:
        """Compare a batch.

        Args:
            pairs: The responses to compare.

        Returns:
            One verdict for each pair, in order.

        Raises:
            JudgeError: No pair can be compared, and the run should stop.
        """
