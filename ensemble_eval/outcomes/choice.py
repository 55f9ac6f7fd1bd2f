"""Which outcome a run has, from its command, the scale that is stated and what its folder holds."""

from dataclasses import replace

from ensemble_eval.errors import InputError
from ensemble_eval.outcomes.base import Outcome
from ensemble_eval.outcomes.rating import Rating
from ensemble_eval.outcomes.yes_no import YesNo
from ensemble_eval.readers.rubric import Rubric, Scale


def on_rubric(scale: Scale) -> Outcome:
    """Yes/no criteria, unless something is to be rated too."""
    rubric = Rubric.of(scale)
    return YesNo(rubric) if rubric.is_yes_no else Rating(rubric)


def with_scale(outcome: Outcome, scale: Scale | None, stated_in: object = "scale") -> Outcome:
    """Ratings or yes/no criteria, if any are stated."""
    if scale is None:
        return outcome
    if outcome.has_opponent:
        raise InputError(
            f"{stated_in} states criteria to rate on, and compare takes none. Use score, "
            "which gives the gaps between the models' mean ratings."
        )
    return on_rubric(scale)


def continued(held: Outcome, asked: Outcome, folder: object, *, keeps_rows: bool) -> Outcome:
    """The outcome of a command on a folder that already holds a run. Ratings stay ratings."""
    if held.command != asked.command:
        return asked
    if held.weighted or asked.weighted or held.measures:
        if asked.rubric or (asked.weighted and not held.weighted):
            raise InputError(
                f"{folder} holds {held.holds}, which cannot become {asked.holds}. Score the "
                "answers again with --out and another folder."
            )
        return held
    if held.rubric is None:
        if asked.rubric:
            raise InputError(
                f"{folder} holds right and wrong answers, which cannot be given a scale or a "
                "criterion. "
                "Score the answers again with --out and another folder."
            )
        return asked
    try:
        merged = held.rubric.under(asked.rubric or Rubric())
    except InputError as error:
        raise InputError(f"{folder}: {error} Or use another folder.") from None
    found = on_rubric(merged if keeps_rows else asked.rubric or replace(held.rubric, found=()))
    rated = set(held.rubric.found) & set(merged.questions)
    if found.kind != held.kind or rated:
        raise InputError(
            f"{folder} holds {held.holds}, which cannot become {asked.holds}. Score the answers "
            "again with --out and another folder."
        )
    return found


def check_held(held: Outcome, asked: Outcome, folder: object) -> None:
    """Refuse to read a run as what it is not."""
    if held.systems != asked.systems:
        raise InputError(
            f"{folder} is a run of 'ensemble-eval {held.command}'. Use calibrate "
            "for a run of score, and calibrate_pairs for a run of compare."
        )
    kept, stated = held.rubric, asked.rubric
    if stated and not (kept and all(kept[name].ends == stated[name].ends for name in kept.names)):
        raise InputError(
            f"{folder} was not scored on this scale. Leave scale out, and the run's own "
            "settings are used."
        )
