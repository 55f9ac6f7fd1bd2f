"""A run's labels, kept as a log that only grows, and the picks that asked for them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pandas as pd

from ensemble_eval.labels.identity import followed
from ensemble_eval.labels.inclusion import IN_ITS_ROUND, probabilities
from ensemble_eval.messages import counted
from ensemble_eval.store import Run
from ensemble_eval.tables import anonymous, name_rows

IN_THE_INPUT = "the input's label column"
"""The source of the labels that came beside their answers."""

_WHOSE = ["row", "rater"]
_SAID = [*_WHOSE, "label", "note", "probability", "trained_on"]


def add(run: Run, labels: pd.DataFrame, source: str, digest: str | None = None) -> pd.DataFrame:
    """Log the labels and notes, by ``row`` and ``rater``, that this file has not already given.

    Returns the new labels, with ``revised`` where the file gave that rater another one before.
    """
    labels = _typed(run, labels)[_SAID]
    labels = labels[labels["label"].notna() | (labels["note"] != "")]
    labels = labels.drop_duplicates(_WHOSE, keep="last")
    with run.database.writing():
        log = history(run)
        before = log[log["source"] == source].drop_duplicates(_WHOSE, keep="last")
        new = without(labels, before[_SAID])
        # A file that is read again with names, or under other names, is not a further rater.
        renamed = before[anonymous(before["rater"]) | (before["source_digest"] == digest)]
        renamed = renamed[renamed["row"].isin(labels["row"]) & renamed["label"].notna()]
        for entries in (without(renamed[_WHOSE], labels[_WHOSE]), new):
            run.database.insert("labels", entries.assign(source=source, source_digest=digest))
    new = new.dropna(subset="label").reset_index(drop=True)
    former = new[_WHOSE].merge(before, how="left")["label"]
    return new.assign(revised=former.notna() & (former != new["label"]))


def say(run: Run, entry: pd.DataFrame, source: str) -> None:
    """Log one rater's word on one row, unless it is their last already. No label takes it back."""
    entry = _typed(run, entry)[_SAID].assign(source=source)
    with run.database.writing():
        last = history(run).merge(entry[_WHOSE]).tail(1)
        run.database.insert("labels", without(entry, last[entry.columns]))


def take_back(run: Run, entries: pd.DataFrame) -> None:
    """Withdraw the labels that stand under these ``row``, ``rater`` and ``source``."""
    if len(entries):
        whose = [*_WHOSE, "source"]
        run.database.insert("labels", _not_taken_back(run)[whose].merge(entries[whose]))


def without(table: pd.DataFrame, lines: pd.DataFrame) -> pd.DataFrame:
    """The table's lines that match none of these in the columns that they share."""
    both = table.merge(lines, how="left", indicator=True)
    return both[both.pop("_merge") == "left_only"]


def _typed(run: Run, table: pd.DataFrame) -> pd.DataFrame:
    """With every column of the log, which a user's table or a run of format 1 may lack."""
    table = table.reindex(columns=table.columns.union(_SAID))
    texts = {name: table[name].astype("str").fillna("") for name in ("rater", "note")}
    table = table.assign(**texts, trained_on=table["trained_on"].astype(object).isin([True]))
    return table.astype({"row": int, "probability": float, "label": run.outcome.value_type})


def history(run: Run) -> pd.DataFrame:
    """Every entry ever made, oldest first: by the ``row`` that has its text now, and by the one
    that it was ``given_to``."""
    log = _typed(run, run.database.select("SELECT * FROM labels ORDER BY entry"))
    return followed(run, log[[*_SAID, "source", "source_digest"]].assign(given_to=log["row"]))


@contextmanager
def left_out(run: Run, rows: pd.Series, rater: str) -> Iterator[None]:
    """The run as if this rater had not labelled these rows. Nothing is changed for good."""
    with run.database.writing(keep=False):
        own = history(run)
        own = own[own["row"].isin(rows) & (own["rater"] == rater)]
        run.database.insert("labels", own[[*_WHOSE, "source"]].drop_duplicates())
        yield


def _not_taken_back(run: Run) -> pd.DataFrame:
    return history(run).drop_duplicates([*_WHOSE, "source"], keep="last").dropna(subset="label")


def standing(run: Run) -> pd.DataFrame:
    """The entries that count: each rater's latest label of each row."""
    return _not_taken_back(run).drop_duplicates(_WHOSE, keep="last")


def picks(run: Run) -> pd.DataFrame:
    """Every row that was picked for labelling, in the order shown, and the ``rater`` to whom it
    went, if to anyone. A row that was picked for a second opinion has no ``probability``."""
    found = run.database.select("SELECT * FROM picks ORDER BY rowid")
    types = {"round": int, "row": int, "probability": float, "swapped": bool, "rater": "str"}
    return followed(run, found.assign(rater=found.get("rater", "")).astype(types))


def session(run: Run, rater: str) -> dict[str, Any]:
    """The ``tickets`` that this rater was last shown, and the ``options`` of that command."""
    return dict(run.database.get(f"session {rater}", {"tickets": [], "options": None}))


def keep_session(run: Run, rater: str, tickets: list[str], options: dict[str, Any] | None) -> None:
    run.database.put(f"session {rater}", {"tickets": tickets, "options": options})


def current(run: Run) -> pd.DataFrame:
    """A line for each row and ``rater``: the keys, the latest ``label`` and its ``note``, the row's
    ``probability`` of having been picked, ``trained_on``, its ``round``, and its
    probability in that round alone."""
    with run.database.reading():
        latest, asked = standing(run).sort_values("rater", kind="stable"), picks(run)
        labels = run.index().merge(latest[_SAID])
        labels["trained_on"] |= labels[["text", "text_b"]].isin(run.training_texts()).any(axis=1)
    asked, systems = asked.merge(run.index()), list(run.outcome.systems)
    labels = labels.merge(probabilities(asked, labels["row"], systems), how="left")
    labels["probability"] = labels.pop("pooled").fillna(labels["probability"])
    return labels[[*run.keys, *_SAID[1:], "round", IN_ITS_ROUND]]


def about_revisions(run: Run, new: pd.DataFrame, source: str) -> list[str]:
    if not new["revised"].any():
        return []
    revised = new[new["revised"]][["row"]].merge(run.index())
    return [
        f"{counted(len(revised), 'label')} changed in {source} since it was last read "
        f"({name_rows(revised, run.keys)}). The new label counts, and the run keeps the old one."
    ]


def about_unused(run: Run) -> list[str]:
    """Warnings about stored labels that are not in use: overruled ones, and stale ones."""
    index, log = run.index(), _not_taken_back(run)
    warnings = []
    current = log["row"].isin(index["row"])
    differing = log[current & (log.groupby(_WHOSE)["label"].transform("nunique") > 1)]
    if len(disputed := index[index["row"].isin(differing["row"])]):
        first = differing[differing["row"] == disputed["row"].iloc[0]]
        first = first[first["rater"] == first["rater"].iloc[0]]
        story = ", then ".join(
            f"{label if isinstance(label, str) else format(label, 'g')} in {source}"
            for label, source in zip(first["label"], first["source"], strict=True)
        )
        cure = (
            " Labels with no name are one rater's: if these are different people's, name them, "
            "as in --labels ann=FILE --labels bo=FILE, and all will count."
        )
        warnings.append(
            f"Conflicting labels on {counted(len(disputed), 'row')} "
            f"({name_rows(disputed, run.keys)}); the first was {story}. "
            "The latest label counts, and the run keeps the earlier ones."
            + (cure if (differing["rater"] == "").any() else "")
        )
    if stale := log["row"][~current].nunique():
        warnings.append(
            f"{counted(stale, 'stored label')} not used, because the text that was labelled has "
            "changed or is no longer in the input. The run keeps them in case it comes back."
        )
    return warnings
