"""Rounds of picks, each row with the chance that it had of being picked."""

import secrets
import string
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ensemble_eval import attachments, transcripts
from ensemble_eval.errors import InputError
from ensemble_eval.labels import assignment, frames, log, sheets
from ensemble_eval.messages import Tell
from ensemble_eval.readers.periods import columns_meant
from ensemble_eval.store import Run, rows
from ensemble_eval.tables import FINAL

_TICKET_LETTERS = 12


def next_round(run: Run) -> int:
    return int(max(log.picks(run)["round"], default=0)) + 1


def options_of(run: Run, number: int) -> dict[str, Any]:
    """The ``gap``, ``seed`` and ``overlap`` of a round. Version 0.1 did not keep them."""
    return dict(run.database.get(f"round {number}", {"gap": [], "seed": None, "overlap": None}))


def begin_round(
    run: Run,
    budget: int,
    seed: int | None,
    gap: Sequence[str],
    tell: Tell,
    raters: Sequence[str] = (),
    overlap: float | None = None,
) -> pd.DataFrame:
    """Pick up to ``budget`` rows, assign them to the raters, and store the picks.

    ``overlap`` is the share of the rows that two people label. For one rater alone, they are rows
    that somebody else has labelled already. The rater ``final`` gets the rows to settle.
    """
    raters = assignment.checked(raters, overlap)
    if left := len(waiting(run)):
        tell(f"Rows of earlier rounds that still wait for a label: {left}.")
    number = next_round(run)
    seed = run.settings.seed if seed is None else seed
    # Each round draws afresh from the same seed.
    random = np.random.default_rng([seed, number])
    again = assignment.labelled_rows(run, budget, raters, overlap, gap, random)
    chosen = [again] if len(again) else []
    if raters != [FINAL] and len(again) < budget:
        chosen.append(_pick(run, budget - len(again), gap, random, needed=again.empty))
    picks = assignment.assigned(run, pd.concat(chosen, ignore_index=True), raters, overlap, random)
    # A gap's questions, or a checklist's answers, are picked first, and may not fill the budget.
    has_more = (gap or run.outcome.weighted) and picks["probability"].min() < 1
    if (count := picks["row"].nunique()) < budget and not has_more:
        tell(f"Only {count} rows are left to label.")
    picks = picks.assign(
        round=number,
        ticket=[_ticket() for _ in range(len(picks))],
        swapped=(random.random(len(picks)) < 0.5) & run.outcome.has_opponent,
    )
    run.database.insert("picks", picks)
    run.database.put(f"round {number}", {"gap": list(gap), "seed": seed, "overlap": overlap})
    return picks


def _pick(
    run: Run, budget: int, gap: Sequence[str], random: np.random.Generator, needed: bool
) -> pd.DataFrame:
    """Up to ``budget`` unlabelled rows, with the ``probability`` that each had of being picked."""
    from ensemble_eval.labels.picking import pick

    with run.database.reading():
        index, verdicts, known = run.index(), run.verdicts(), log.current(run)
        facts = run.facts(columns_meant(run.settings.over))
    if (index := index[index["judged"]]).empty:
        raise InputError(f"{run.path} has only log-likelihood tasks, which need no labels.")
    seed, method = int(random.integers(2**31)), run.settings.method
    labels = known if len(known) else None
    chosen, frame = pick(
        verdicts,
        labels,
        budget,
        seed,
        facts,
        method,
        gap,
        run.outcome,
        run.settings.over,
        run.settings.exact,
    )
    if chosen.empty and needed:
        raise InputError(
            f"Every row of {run.path} has a label already, or is settled by a harness's own "
            "metric, an exact judge or identical responses. There is nothing to pick. For a "
            "second opinion, add --rater NAME --overlap 1. To check a harness's metric, give "
            "score your own --labels. To check an exact judge, score with --no-exact first."
        )
    frames.keep(run, next_round(run), frame.merge(index)["row"])
    return chosen.merge(index[["row", *run.keys]]).drop(columns=run.keys)


def _ticket() -> str:
    """Unseeded, so that one run's sheet can never be taken for another's."""
    return "row-" + "".join(secrets.choice(string.ascii_lowercase) for _ in range(_TICKET_LETTERS))


def waiting(run: Run, rater: str | None = None) -> pd.DataFrame:
    """The picks that have no label yet, latest round first: all, or those that ``rater`` may label.

    Anybody's label answers a pick that went to nobody, but not for a named rater who is part of
    the way through it.
    """
    with run.database.reading():
        asked, index, labels = log.picks(run), run.index(), log.standing(run)
        begun = log.session(run, rater)["tickets"] if rater else []
    whose = ["row", "rater"]
    answered = asked.set_index(whose).index.isin(labels.set_index(whose).index)
    anybodys = (asked["rater"] == "") & ~asked["ticket"].isin(begun)
    answered |= anybodys & asked["row"].isin(labels["row"])
    answered |= asked["row"].isin(labels["row"][labels["rater"] == rater]) & (asked["rater"] == "")
    answered |= asked["row"].isin(labels["row"][labels["rater"] == FINAL])
    asked = asked[asked["row"].isin(index["row"]) & ~answered]
    asked = asked.sort_values("round", ascending=False, kind="stable")
    if rater is not None:
        asked = asked[asked["rater"].isin([rater, ""])].drop_duplicates("row")
    return asked.drop_duplicates(whose, ignore_index=True)


def shown(run: Run, picks: pd.DataFrame) -> pd.DataFrame:
    """Each pick's ``ticket`` and row, with its options lettered and its sides as drawn.

    A conversation's ``Transcript`` stands in place of its response.
    """
    index = picks[["row"]].merge(run.index())
    table = rows.read_columns(run.database, index, text=True)
    table = table.assign(ticket=picks["ticket"].tolist(), choices=table["choices"].map(_lettered))
    # A rater must know which image or document a question is about.
    beside = zip(table["context"], attachments.as_shown(table), strict=True)
    table["context"] = ["\n\n".join(filter(None, parts)) for parts in beside]
    names = list(run.outcome.responses)
    table = transcripts.in_place(table, names)
    table.loc[picks["swapped"].to_numpy(), names] = run.outcome.turned(table)[names]
    return table


def blind(run: Run, picks: pd.DataFrame) -> pd.DataFrame:
    """What a labeller sees of each pick: no model, no verdict, and sides at random."""
    table = shown(run, picks)
    guidance = run.outcome.guidance(table)
    lists = {name: table[name].map("\n".join) for name in ("choices", "references")}
    table = table.assign(id=table["ticket"], **lists)
    filled = [name for name in sheets.SHOWN if (table[name] != "").any()]
    return table[["id", *filled, *run.outcome.responses]].assign(**guidance)


def _lettered(choices: list[str]) -> list[str]:
    letters = [*string.ascii_uppercase, *map(str, range(27, len(choices) + 1))]
    return [f"{letter}. {text}" for letter, text in zip(letters, choices, strict=False)]


def record(
    run: Run,
    pick: pd.Series,
    label: float | str | None,
    *,
    rater: str | None = None,
    note: str = "",
    source: str = "the terminal",
) -> None:
    """Commit the label that was given to a pick as ``blind`` shows it. ``None`` takes it back.

    Without ``rater`` it is the label of the one to whom the pick went.
    """
    entry = {**pick[["row", "swapped"]], "label": label, "note": note}
    entry["rater"] = pick["rater"] if rater is None else rater
    log.say(run, sheets.unswapped(run, pd.DataFrame([entry])), source)


def given(run: Run, picks: pd.DataFrame, rater: str) -> pd.DataFrame:
    """What this rater last said of these picks, as shown: ``ticket``, ``label`` and ``note``."""
    with run.database.reading():
        said, labels = (t[t["rater"] == rater] for t in (log.history(run), log.standing(run)))
    notes = said.drop_duplicates("row", keep="last")[["row", "note"]]
    table = picks[["ticket", "row", "swapped"]].merge(notes)
    table = table.merge(labels[["row", "label"]], how="left")
    return sheets.unswapped(run, table)[["ticket", "label", "note"]]
