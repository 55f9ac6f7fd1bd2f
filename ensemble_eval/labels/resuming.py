"""Which of the waiting rows a command goes on with."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from ensemble_eval.labels import assignment, log, rounds
from ensemble_eval.store import Run


def picked_with(
    run: Run, picks: pd.DataFrame, gap: Sequence[str], seed: int | None, overlap: float | None
) -> pd.DataFrame:
    """The picks whose rounds were drawn as these options ask. One that is not given suits any."""

    def suits(number: int) -> bool:
        own = rounds.options_of(run, number)
        is_for_the_gap = not gap or (
            own["gap"][:1] == list(gap[:1])
            and assignment.models_of(run, own["gap"]) <= assignment.models_of(run, gap)
        )
        return is_for_the_gap and seed in (None, own["seed"]) and overlap in (None, own["overlap"])

    return picks[picks["round"].isin(list(filter(suits, set(picks["round"]))))]


def gap_of(run: Run, picks: pd.DataFrame) -> list[str]:
    """The gap for which all these rows were picked, if the run still has its models."""
    gap, *others = [rounds.options_of(run, number)["gap"] for number in set(picks["round"])]
    is_known = set(gap) <= assignment.models_of(run, ())
    return gap if is_known and all(other == gap for other in others) else []


def begin_session(
    run: Run, rater: str, picks: pd.DataFrame, options: dict[str, Any] | None
) -> None:
    """Note which rows this rater is shown. With no ``options``, the last session's stand."""
    options = options or log.session(run, rater)["options"]
    log.keep_session(run, rater, picks["ticket"].tolist(), options)


def end_session(run: Run, rater: str) -> None:
    """The rater came to the end, so the same command now means a new round."""
    log.keep_session(run, rater, [], None)


def interrupted(run: Run, rater: str, options: dict[str, Any]) -> pd.DataFrame:
    """The rows that still wait in this rater's session, if it began with these very options."""
    session, left = log.session(run, rater), rounds.waiting(run, rater)
    return left[left["ticket"].isin(session["tickets"]) & (session["options"] == options)]


def as_it_was_left(run: Run, left: pd.DataFrame, rater: str, source: str) -> pd.DataFrame:
    """These waiting picks, among those of their rounds that the rater labelled in the last
    session or at ``source``."""
    with run.database.reading():
        asked, labels = log.picks(run), log.standing(run).merge(run.index())
        shown = asked["row"][asked["ticket"].isin(log.session(run, rater)["tickets"])]
    own = labels[labels["rater"] == rater]
    own = own[(own["source"] == source) | own["row"].isin(shown)]
    done = asked["row"].isin(own["row"]) & asked["rater"].isin([rater, ""])
    asked = asked[asked["ticket"].isin(left["ticket"]) | done & asked["round"].isin(left["round"])]
    asked = asked.sort_values("round", ascending=False, kind="stable")
    return asked.drop_duplicates("row", ignore_index=True)
