"""Tying a file of labels or verdicts to a run's rows, and saying what does not fit."""

import hashlib
from collections.abc import Sequence
from functools import partial
from operator import eq
from pathlib import Path

import numpy as np
import pandas as pd

from ensemble_eval.errors import InputError
from ensemble_eval.judges.last_answer import adds_nothing
from ensemble_eval.judges.protocol import Message
from ensemble_eval.labels.identity import followed
from ensemble_eval.messages import counted
from ensemble_eval.readers.cells import as_passage
from ensemble_eval.store import Run, rows
from ensemble_eval.tables import DEFAULT_KEYS, MESSAGES, name_rows

# A spreadsheet may have cut a response short, or changed its spacing and punctuation.
_LETTERS_COMPARED = 2000


def file_digest(path: Path) -> str:
    """Identifies a file, or a folder of files, by its content."""
    digest = hashlib.sha256()
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if file.is_file():
            with file.open("rb") as data:
                digest.update(hashlib.file_digest(data, "sha256").digest())
    return digest.hexdigest()


def match(
    run: Run, table: pd.DataFrame, path: Path, noun: str, tied: pd.Series
) -> tuple[pd.DataFrame, list[str]]:
    """The table's entries with the ``row`` that each is about, and warnings about the others.

    ``tied`` holds the rows that this same file was applied to before. Its entries go on being
    about those rows' texts, whatever has their keys now. ``quoted`` marks the entries that prove
    their row by quoting its response, or the whole of its conversation.
    """
    index, former, kind = run.index(), run.former(), run.outcome.words.row
    given = table.drop(columns="row", errors="ignore").reset_index(drop=True)
    table, stale = _located(run, given, index), pd.Series(False, given.index)
    if len(former := former[former["row"].isin(tied)].drop_duplicates(run.keys, keep="last")):
        before = followed(run, _located(run, given, former).dropna(subset="row"))
        now = table["row"][before.index]
        stale[before.index] = now.notna() & ~now.isin(tied) & (now != before["row"])
        moved = before[now.isna() & before["row"].isin(index["row"])]
        table = pd.concat([table.drop(moved.index), moved]).sort_index()
    warnings = []
    if (lost := table["row"].isna()).any():
        message = (
            f"{path}: no {kind} matches {counted(int(lost.sum()), noun)} "
            f"({name_rows(table[lost].drop_duplicates(run.keys), run.keys)})"
        )
        if lost.all():
            raise InputError(
                f"{message}, which is all of them. The first {kind} has "
                f"{name_rows(index.head(1), run.keys)}. Make the keys agree."
            )
        warnings.append(f"{message}, so they are not used. Check their keys.")
    table, stale = table[~lost].astype({"row": int}), stale[~lost]
    alike, other = _quotes(run, table)
    whole, clashing = _quotes_conversations(run, table)
    table["quoted"], stale = alike & whole & _quotes_context(run, table), stale | clashing
    if (alike & ~clashing).any():
        stale = (stale & ~table["quoted"]) | other
    elif (other & ~clashing).any():
        warnings.append(
            f"{path}: no response in it is that of the {kind} with the same keys. If its {noun}s "
            f"are about other {kind}s, leave the file out: they were used."
        )
    if stale.any():
        warnings.append(about_stale(run, table[stale], path, noun))
    return table[~stale], warnings


def about_stale(run: Run, entries: pd.DataFrame, path: Path, noun: str) -> str:
    return (
        f"{path}: {counted(len(entries), noun)} not used, because the {run.outcome.words.row} has "
        f"changed since they were given ({name_rows(entries, run.keys)}). Put new {noun}s in a "
        f"new file, best with a {' and '.join(run.outcome.responses)} column that shows what each "
        "is about."
    )


def _located(run: Run, table: pd.DataFrame, index: pd.DataFrame) -> pd.DataFrame:
    """The entries with their ``row`` of the index, if any, and turned to face as it does."""
    table = table.assign(row=_rows_of(table, index, run.keys))
    if run.outcome.has_opponent and (lost := table["row"].isna()).any():
        turned = run.outcome.turned(table[lost])
        turned["row"] = _rows_of(turned, index, run.keys)
        table.loc[turned.index[turned["row"].notna()]] = turned[turned["row"].notna()]
        if "judge" in table and "shown_first" not in table:
            # A judge that is listed under both orders of a pair saw the first-named model first.
            twice = table.duplicated(["row", "judge"], keep=False)
            table["shown_first"] = lost.map({False: "a", True: "b"}).where(twice)
    return table


def _rows_of(table: pd.DataFrame, index: pd.DataFrame, keys: list[str]) -> pd.Series:
    needed = [key for key in keys if not _left_out(key, table, index)]
    if needed != keys and not index.duplicated(needed).any():
        keys = needed
    found = table[keys].merge(index[[*keys, "row"]], how="left")["row"]
    return found.astype(float).set_axis(table.index)


def _left_out(key: str, table: pd.DataFrame, index: pd.DataFrame) -> bool:
    """The file has no such column; or the input has none, and the file names just one value."""
    default = DEFAULT_KEYS.get(key)
    if (table[key] == default).all():
        return not (index[key] == default).any()
    return key != "repeat" and (index[key] == default).all() and table[key].nunique() == 1


def _quotes(run: Run, table: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Which entries give the responses that their rows have, and which give others."""
    names, none = list(run.outcome.responses), pd.Series(False, table.index)
    if not set(names) <= set(table) or not run.has_text:
        return none, none
    index = table[["row"]].merge(run.index())
    ours = rows.read_columns(run.database, index, text=True, only=names).set_axis(table.index)
    theirs = table[names].astype("str").fillna("")
    given = (theirs != "").any(axis=1)
    other = (ours.apply(_letters) != theirs.apply(_letters)).any(axis=1)
    return given & (ours == theirs).all(axis=1), given & other


def _quotes_context(run: Run, table: pd.DataFrame) -> pd.Series | bool:
    """Where a response is checked against its context, the response alone proves nothing."""
    if run.outcome.against != "context" or not {"context", "response"} <= {*table}:
        return run.outcome.against != "context"
    index = table[["row"]].merge(run.index())
    ours = rows.read_columns(run.database, index, text=True, only=["context"])["context"]
    return table["context"].map(partial(as_passage, written_out=True)) == ours.to_numpy()


def _quotes_conversations(run: Run, table: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Which entries leave out no turn that their rows have, and which give other turns.

    Many conversations end in the same words, so those alone prove nothing.
    """
    whole, clashing = pd.Series(True, table.index), pd.Series(False, table.index)
    names = list(run.outcome.responses)
    if not set(names) <= set(table) or not run.has_text:
        return whole, clashing
    wanted = ["question", *names, *(MESSAGES[name] for name in names)]
    index = table[["row"]].merge(run.index())
    ours = rows.read_columns(run.database, index, text=True, only=wanted)
    for name in names:
        field = MESSAGES[name]
        theirs = table[field] if field in table else [None] * len(table)
        given = [chat if isinstance(chat, list) else [] for chat in theirs]
        plain = list(map(adds_nothing, ours[field], ours["question"], ours[name]))
        whole &= np.array(plain, bool) | np.array(list(map(eq, ours[field], given)), bool)
        clashing |= np.array(list(map(_clash, ours[field], given)), bool)
    return whole, clashing


def _clash(held: Sequence[Message], given: Sequence[Message]) -> bool:
    """A file may leave out the system prompt, or keep the question or the reply apart."""
    if not any(turn["role"] == "system" for turn in given):
        held = [turn for turn in held if turn["role"] != "system"]
    if len(given) > 1 and given[-2]["role"] != "user" and given[-1:] == held[-1:]:
        given = given[:-1]
    return bool(held) and held[: len(given)] != given


def _letters(texts: pd.Series) -> pd.Series:
    return texts.str.replace("[^A-Za-z0-9]", "", regex=True).str[:_LETTERS_COMPARED].str.lower()
