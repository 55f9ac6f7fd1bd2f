"""What ``score`` and ``compare`` print: a screen or, with ``--full``, all that lies behind it."""

from ensemble_eval.estimation.notes import AT_EQUAL_LENGTH, NO_LABELS
from ensemble_eval.messages import Tell
from ensemble_eval.run.power import Step
from ensemble_eval.store import Settings
from ensemble_eval.views.conclusion.cautions import grave, to_read_first
from ensemble_eval.views.conclusion.headline import JUDGES_ALONE
from ensemble_eval.views.terminal.everything import show_everything
from ensemble_eval.views.terminal.overview import finding, show_overview
from ensemble_eval.views.terminal.screen import ON_FULL, out, say, show_command
from ensemble_eval.views.view import View

# How a warning begins that is only about one column, and that column's heading.
_ABOUT_A_COLUMN = {AT_EQUAL_LENGTH: "at equal length", "Style control": "style control"}
_MOST_FAILURES = 4


def show_view(view: View, full: bool, warn: Tell = say) -> None:
    """The finding, the table, the warnings that bear on them, and one next step."""
    said, result = view.conclusion, view.result
    first = to_read_first(view.source, result, view.warnings)
    for warning in first:
        warn(warning)
    out.print()
    headline, words = (said.headline, f"{said.lead} {said.gaps}") if full else finding(view)
    say(headline, "bold")
    say(words.strip())
    failures = view.failures if full else view.other_failures
    for failure in failures[: None if full else _MOST_FAILURES]:
        say(failure, "red")
    if not full and len(failures) > _MOST_FAILURES:
        say(f"And {len(failures) - _MOST_FAILURES:,} more reasons, which --full has.", "red")
    out.print()
    hidden: tuple[str, ...] = ()
    if full:
        show_everything(view)
    else:
        columns = show_overview(view)
        hidden = tuple(start for start, column in _ABOUT_A_COLUMN.items() if column not in columns)
    if full or grave(result) or not (view.is_unchecked and JUDGES_ALONE in said.headline):
        say(said.trust if full else said.basis)
    say(_method(view, full), "dim")
    for warning in view.warnings:
        if not (warning in first or warning.startswith(hidden)):
            warn(warning)
    show_step(said.step)
    say(ON_FULL * (not full and not said.step.command.endswith("--full")), "dim")


def show_step(step: Step) -> None:
    say(f"Next: {step.text}" + " Add --browser for a web page." * step.in_a_browser)
    show_command(step.command)


def _method(view: View, full: bool) -> str:
    """On the one screen, only what is not the default."""
    result, exact = view.result, view.source.vote_table.certain.all()
    parts = []
    if full or not (exact or result.method == "anchored"):
        parts.append(f"Method: {'none, as the verdicts are exact' if exact else result.method}.")
    if full or result.target != Settings().target:
        parts.append(f"Target: {result.target}.")
    if full:
        warned = " ".join(view.warnings)
        parts += [_beyond_the_basis(text) for text in result.assumptions if text not in warned]
    return " ".join(parts)


def _beyond_the_basis(assumption: str) -> str:
    """The conclusion has said that there are no labels."""
    if not assumption.startswith(NO_LABELS):
        return assumption
    rest = assumption.partition(": ")[2]
    return rest[:1].upper() + rest[1:]
