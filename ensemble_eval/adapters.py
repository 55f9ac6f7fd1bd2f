"""A ``Grader`` as TRL, verl and lm-evaluation-harness call one. None of them is imported."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from ensemble_eval.errors import InputError
from ensemble_eval.grading.grader import Grader, kept
from ensemble_eval.grading.turns import InThought, first_turn, opens_thought
from ensemble_eval.messages import listing

__all__ = ["compute_score", "panel_match", "trl_reward"]


def trl_reward(
    references: str | None = None,
    *,
    question: str | None = None,
    choices: str | None = None,
    grader: Grader | None = None,
    threshold: float | None = 0.5,
    thinking: bool = False,
    context: str | None = None,
) -> Callable[..., list[float]]:
    """Make a reward function for TRL's ``GRPOTrainer``, for plain or chat completions.

    Args:
        references: The data set's column of accepted answers.
        question: Its column of questions. ``None`` takes the prompt, or its last user turn.
        choices: Its column of options, for multiple choice.
        grader: The grader to use. ``None`` is the default panel.
        threshold: Reward 1 above this probability and 0 otherwise. ``None`` rewards the
            probability itself.
        thinking: The chat template opens a thought, so a response that closes none earns 0.
        context: Its column of passages, for a grader of groundedness, which needs no references.

    Returns:
        The function for ``reward_funcs``, which TRL logs as ``correctness`` or ``groundedness``.
        It can be pickled.

    Raises:
        InputError: The threshold is not between 0 and 1, or the grader lacks its column.
    """
    grader = grader or _grader(None, None)
    if not (context if grader.measures else references):
        raise InputError(
            "Name the data set's column of references; or its column of passages as context=, "
            'with grader=Grader(["grounded"]).'
        )
    columns = references, question or "prompts", choices, context
    return _TrlReward(grader, columns, _checked(threshold), thinking)


@dataclass(eq=False)
class _TrlReward:
    grader: Grader
    columns: tuple[str | None, ...]
    threshold: float | None
    thinking: bool

    def __post_init__(self) -> None:
        self.__name__ = self.grader.measures or "correctness"

    def __call__(
        self, prompts: Sequence[Any] | None = None, completions: Sequence[Any] = (), **given: Any
    ) -> list[float]:
        lists = {None: None, "prompts": prompts} | given
        if absent := [name for name in self.columns if name not in lists]:
            raise InputError(
                f"The data set has no column {absent[0]!r}. Give trl_reward one of "
                f"{listing([name for name, value in given.items() if isinstance(value, list)])}."
            )
        *columns, context = (lists[name] for name in self.columns)
        responses = [
            _as_begun(completion, self.thinking, prompt)
            for completion, prompt in zip_longest(completions, prompts or ())
        ]
        chances = self.grader.batch(responses, *columns, context=context)
        return [_reward(one, self.threshold) for one in chances]


def compute_score(
    data_source: Any,
    solution_str: str,
    ground_truth: Any,
    extra_info: Mapping[str, Any] | None = None,
    *,
    judges: Sequence[str] | None = None,
    profile: str | None = None,
    threshold: float | None = 0.5,
    thinking: bool = False,
    **_: Any,
) -> float:
    """The reward of one response, as verl's custom reward function.

    The arguments from ``judges`` on are set in verl's ``reward_kwargs``. Any others are ignored.

    Args:
        data_source: The data set's name. Every set is graded alike.
        solution_str: What the model wrote.
        ground_truth: The accepted answers: one, a list, or a record with a ``target``.
        extra_info: The row's other fields, of which ``question`` and ``choices`` are read, and
            ``prompt`` to see whether it opens a thought. Judges of groundedness read ``context``.
        judges: Names or specs. ``None`` is the default panel.
        profile: A profile's file.
        threshold: Reward 1 above this probability and 0 otherwise. ``None`` rewards the
            probability itself.
        thinking: The chat template opens a thought, so a response that closes none earns 0.

    Returns:
        The reward: 0 or 1, or with no threshold the probability.

    Raises:
        InputError: The profile does not fit, or the threshold is not between 0 and 1.
        JudgeError: A judge cannot be built, or can grade nothing.
    """
    if isinstance(ground_truth, Mapping):
        ground_truth = ground_truth.get("target", ground_truth)
    row = extra_info or {}
    grader = _grader(judges, profile)
    response = _as_begun(solution_str, thinking, row.get("prompt"), row.get("raw_prompt"))
    context = row.get("context") if grader.measures else ""
    chance = grader(
        response, ground_truth, row.get("question"), row.get("choices"), context=context
    )
    return _reward(chance, _checked(threshold))


def panel_match(
    references: Sequence[Any],
    predictions: Sequence[Any],
    *,
    judges: Sequence[str] | None = None,
    profile: str | None = None,
) -> float:
    """A metric for lm-evaluation-harness's ``generate_until`` tasks, in place of ``exact_match``.

    Args:
        references: The document's target.
        predictions: The model's answer, or the list of answers that a filter kept.
        judges: Names or specs, from the metric's entry in the task file. ``None`` is the default
            panel.
        profile: A profile's file, from the same entry.

    Returns:
        1 if the answer is more probably right than not, else 0; for a list, the mean. It is not
        the probability, since with several targets the harness passes any score above 0.

    Raises:
        InputError: The profile does not fit.
        JudgeError: A judge cannot be built, or can grade nothing.
    """
    (target,), (said,) = references, predictions
    answers = said if isinstance(said, list) else [said]
    answers = [first_turn(one) if isinstance(one, str) else one for one in answers]
    chances = _grader(judges, profile).batch(answers, [target] * len(answers))
    return sum(chance > 0.5 for chance in chances) / max(len(chances), 1)


def _grader(judges: Sequence[str] | None, profile: str | None) -> Grader:
    specs = None if judges is None else (judges,) if isinstance(judges, str) else tuple(judges)
    return kept((specs, profile), lambda: Grader(specs, profile))


def _as_begun(response: Any, thinking: bool, *prompts: Any) -> Any:
    return InThought(response) if thinking or any(map(opens_thought, prompts)) else response


def _checked(threshold: float | None) -> float | None:
    if threshold is not None and not 0 <= threshold < 1:
        raise InputError(f"The threshold is {threshold}. Give a probability below 1, such as 0.5.")
    return threshold


def _reward(chance: float, threshold: float | None) -> float:
    return chance if threshold is None else float(chance > threshold)
