"""Which outcome a run has, from its command, the scale that is stated and what its folder holds."""

from dataclasses import replace

from ensemble_eval.errors import InputError
from ensemble_eval.outcomes.base import Outcome
from ensemble_eval.outcomes.rating import Rating
from ensemble_eval.readers.rubric import Rubric, Scale


def with_scale(outcome: Outcome, scale: Scale | None, stated_in: object = "scale") -> Outcome:
    """Ratings, if there is a scale."""
    if scale is None:
        return outcome
    if outcome.has_opponent:
        raise InputError(
            f"{stated_in} states criteria to rate on, and compare takes none. Use score, "
            "which gives the gaps between the models' mean ratings."
        )
    return Rating(scale)


def continued(held: Outcome, asked: Outcome, folder: object, *, keeps_rows: bool) -> Outcome:
    """The outcome of a command on a folder that already holds a run. Ratings stay ratings."""
    if held.command != asked.command:
        return asked
    if held.rubric is None:
        if asked.rubric:
            raise InputError(
                f"{folder} holds right and wrong answers, which cannot be given a scale. "
                "Score the answers again with --out and another folder."
            )
        return asked
    if keeps_rows:
        return Rating(held.rubric.under(asked.rubric or Rubric()))
    return Rating(asked.rubric or replace(held.rubric, found=()))


def check_held(held: Outcome, asked: Outcome, folder: object) -> None:
    """Refuse to read a run as what it is not."""
    if held.systems != asked.systems:
        raise InputError(
            f"{folder} is a run of 'ensemble-eval {held.command}'. Use calibrate "
            "for a run of score, and calibrate_pairs for a run of compare."
        )
    kept, stated = held.rubric, asked.rubric
    if stated and not (kept and all(kept[name].scale == stated[name].scale for name in kept.names)):
        raise InputError(
            f"{folder} was not scored on this scale. Leave scale out, and the run's own "
            "settings are used."
        )
