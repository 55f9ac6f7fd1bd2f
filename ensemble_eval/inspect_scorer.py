"""Our judges as a scorer for Inspect. Needs the ``inspect`` extra."""

from collections.abc import Sequence
from functools import partial
from typing import Any

from ensemble_eval.grading.chances import mean_vote
from ensemble_eval.grading.grader import Grader
from ensemble_eval.judges.errors import require_extra
from ensemble_eval.judges.last_answer import ONLY_A_CALL

require_extra("inspect", "inspect_ai")

import anyio.to_thread  # noqa: E402
from inspect_ai import scorer as scoring  # noqa: E402

__all__ = ["panel"]


@scoring.scorer(metrics=[scoring.accuracy(), scoring.stderr()])
def panel(judges: Sequence[Any] | Grader | None = None) -> Any:
    """Score each sample by the mean of the judges' votes, or by a ``Grader``'s probability.

    An even split earns half, and a sample on which no judge votes is left unscored.
    Judges of groundedness read ``context`` in the sample's metadata.

    Args:
        judges: Names, specs or judge objects, or a ``Grader``. ``None`` is the default panel.

    Returns:
        A scorer. Each judge's verdict is in a score's metadata.

    Raises:
        JudgeError: A judge cannot be built.
    """
    grader = judges if isinstance(judges, Grader) else Grader(judges)

    async def score(state: Any, target: Any) -> Any:
        output = state.output
        if not output.completion.strip() and output.choices and output.message.tool_calls:
            return scoring.Score.unscored(explanation=ONLY_A_CALL)
        context = state.metadata.get("context") if grader.measures else ""
        explain = partial(grader.explain, context=context)
        chance, verdicts = await anyio.to_thread.run_sync(explain, *_answer(state, target))
        details = {
            "answer": next((one.extracted for one in verdicts.values() if one.extracted), None),
            "explanation": ", ".join(
                f"{name}: {f'{one.value:.2f}' if one.status == 'ok' else one.status}"
                for name, one in verdicts.items()
            ),
            "metadata": {
                name: {"verdict": one.value, "status": one.status} for name, one in verdicts.items()
            },
        }
        if all(one.status != "ok" for one in verdicts.values()):
            return scoring.Score.unscored(**details)
        margin = (chance if grader is judges else mean_vote(verdicts)) - 0.5
        value = (
            scoring.CORRECT if margin > 0 else scoring.INCORRECT if margin < 0 else scoring.PARTIAL
        )
        return scoring.Score(value=value, **details)

    return score


def _answer(state: Any, target: Any) -> tuple[str, list[str], str, list[str]]:
    # After shuffling, Inspect states the response and the target by the original letters.
    choices = sorted(state.choices, key=lambda choice: choice.original_position)
    references = [text for text in target.target if text.strip()]
    if choices and len(references) > 1:
        references = [", ".join(references)]
    return state.output.completion, references, state.input_text, [one.value for one in choices]
