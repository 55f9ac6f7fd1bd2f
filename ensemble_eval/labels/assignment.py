"""Who labels which row of a round, and which rows get a second opinion."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ensemble_eval.errors import InputError
from ensemble_eval.labels import log
from ensemble_eval.messages import listing
from ensemble_eval.readers.raters import rater_name
from ensemble_eval.store import Run
from ensemble_eval.tables import FINAL

OVERLAP = 0.25
"""The share of a round that two of its raters label, unless the user says otherwise."""
TOGETHER = "together"
"""The column of picks that numbers alike the rows for one person to label one after another."""


def checked(raters: Sequence[str], overlap: float | None) -> list[str]:
    """The raters' names as the run keeps them, in an order that is not the user's."""
    names = sorted({rater_name(rater) for rater in raters})
    if "" in names:
        raise InputError("--rater needs a name, as in --rater ann.")
    if FINAL in names and len(names) > 1:
        raise InputError(f"--rater {FINAL} settles what others labelled. Give it its own round.")
    if FINAL in names and overlap:
        raise InputError(f"--rater {FINAL} gets only the disputed rows. Leave out --overlap.")
    if overlap is not None and not 0 <= overlap <= 1:
        raise InputError(f"--overlap is a share from 0 to 1, such as {OVERLAP}, not {overlap:g}.")
    if overlap and not names:
        raise InputError("--overlap needs the raters' names, as in --rater ann --rater bo.")
    return names


def models_of(run: Run, gap: Sequence[str]) -> set[str]:
    """The models on either side of a gap: all, unless it names some after its baseline."""
    return set(gap if len(gap) > 1 else run.index()[list(run.outcome.systems)].melt()["value"])


def check_gap(run: Run, gap: Sequence[str]) -> None:
    names = sorted(models_of(run, ()))
    if unknown := [name for name in gap if name not in names]:
        raise InputError(f"There is no model {unknown[0]!r}. Use {listing(names)}.")


def labelled_rows(
    run: Run,
    budget: int,
    raters: list[str],
    overlap: float | None,
    gap: Sequence[str],
    random: np.random.Generator,
) -> pd.DataFrame:
    """The labelled rows that a lone rater gets: for a second opinion, or the most disputed."""
    settling = raters == [FINAL]
    if not settling and not (overlap and len(raters) == 1):
        return pd.DataFrame(columns=["row", "probability"])
    labels = log.standing(run).merge(run.index())
    labels = labels[labels[list(run.outcome.systems)].isin(models_of(run, gap)).all(axis=1)]
    labels = labels[~labels["row"].isin(labels["row"][labels["rater"].isin([*raters, FINAL])])]
    if settling:
        labels = labels[labels.groupby("row")["label"].transform("nunique") > 1]
        if labels.empty:
            raise InputError(f"No row of {run.path} is left on which the raters disagree.")
    rows = random.permutation(np.unique(labels["row"]))
    if not settling:
        return pd.DataFrame(
            {"row": rows[: math.ceil(budget * (overlap or 0))], "probability": np.nan}
        )
    scales = [run.outcome.scale_of(name) for name in run.outcome.criteria_of(labels)]
    given = run.outcome.numbers(labels["label"]) / [scale.high - scale.low for scale in scales]
    apart = pd.Series(given).groupby(labels["row"].to_numpy()).agg(np.ptp)[rows]
    return pd.DataFrame({"row": apart.nlargest(budget).index, "probability": np.nan})


def assigned(
    run: Run,
    chosen: pd.DataFrame,
    raters: list[str],
    overlap: float | None,
    random: np.random.Generator,
) -> pd.DataFrame:
    """The rows in the order to show, each once for every ``rater`` who gets it."""
    chosen = chosen.merge(run.index())
    # The criteria of one answer stay together, so that it is read once. So do the answers of a
    # question that was picked for a gap, which a rater's severity then does not move.
    answer = -1 - chosen.groupby(run.outcome.answer_keys, sort=False).ngroup()
    number = pd.factorize(chosen.get(TOGETHER, answer).fillna(answer))[0]
    # In random order, the rows that a tired labeller leaves out are a random part of the round.
    place = np.argsort(random.permutation(number.max() + 1))[number]
    chosen = chosen.assign(place=place).sort_values("place", kind="stable")
    turns = chosen.drop_duplicates("place").assign(turn=0)
    if len(raters) > 1:
        turns = _in_turn(turns, [*run.outcome.systems, "task"], len(raters), overlap)
    turns["rater"] = np.array(raters or [""])[turns["turn"]]
    return chosen.merge(turns[["place", "rater"]])[["row", "probability", "rater"]]


def _in_turn(
    answers: pd.DataFrame, cell: list[str], raters: int, overlap: float | None
) -> pd.DataFrame:
    """Every rater gets a like share of every model, and of the rows that two people label."""
    shared = math.ceil(len(answers) * (OVERLAP if overlap is None else overlap))
    answers = answers.assign(alone=answers["place"] >= shared).sort_values(["alone", *cell])
    count = np.arange(len(answers))
    # The second rater is one further on in each lap, so that every two raters meet.
    other = (count + 1 + count // raters % (raters - 1))[:shared]
    return pd.concat(
        [answers.assign(turn=count % raters), answers[:shared].assign(turn=other % raters)]
    )
