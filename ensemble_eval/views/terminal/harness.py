"""What a harness's own metric misgraded."""

from ensemble_eval.charts.wording import is_named, keys_shown, numbers
from ensemble_eval.run.harness import Misgrading
from ensemble_eval.store import Run
from ensemble_eval.views.terminal.layout import show_table
from ensemble_eval.views.terminal.screen import out, say

_EXAMPLES = 5
_GLIMPSE = 60


def show_misgrading(run: Run, found: Misgrading) -> None:
    models = found.models
    show_table(
        "The harness's own scores, and what its misgrading cost each model",
        keys_shown(models, ["task", "model", "judge"]),
        {
            "answers": numbers(models["answers"], ","),
            "its\nscore": numbers(models["score"]),
            "cost": numbers(models["cost"], "+.3f"),
            "wrongly\nfailed": numbers(models["wrongly_failed"], ","),
            "wrongly\npassed": numbers(models["wrongly_passed"], ","),
        },
    )
    surest = found.answers.drop_duplicates(run.keys).head(_EXAMPLES)
    if surest.empty:
        return
    out.print("The answers that it most probably misgraded", style="bold")
    for vote, row in zip(surest.itertuples(), run.rows(surest).itertuples(), strict=True):
        repeat = "" if row.repeat == "0" else f" (repeat {row.repeat})"
        did = "passed" if vote.verdict > 0.5 else "failed"
        line = (
            f"{f'{row.task} ' * is_named(row.task)}{row.id}{repeat}, {row.model}: {did} "
            f"{_glimpse(row.response)} against {_glimpse(' / '.join(row.references))}"
        )
        say(line, indent="  ")
    out.print()


def _glimpse(text: str) -> str:
    """The end of a text, where the answer usually is."""
    text = " ".join(text[-10 * _GLIMPSE :].split())
    return repr(text if len(text) <= _GLIMPSE else "..." + text[-_GLIMPSE:])
