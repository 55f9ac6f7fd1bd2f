"""Which rows are one question, and which are the same answer to it.

An id names a question, unless the texts show otherwise: the same question may stand under other
ids for another model, and one id may hold different questions.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from ensemble_eval.calibration.data import Bools, Ints, number_rows
from ensemble_eval.estimation.vote_table import VoteTable, line_of_each_row
from ensemble_eval.fingerprints import QUESTION, fingerprints
from ensemble_eval.messages import counted
from ensemble_eval.tables import factorize, name_rows


def with_identities(vote_table: VoteTable) -> VoteTable:
    """Let the texts say which rows are one question and one answer, where a table has them."""
    outcome, votes, keys = vote_table.outcome, vote_table.votes, vote_table.keys
    for source in ("rows", "labels"):
        table, row = vote_table.sources.get(source, (keys[:0], votes.cell[:0]))
        line = line_of_each_row(row, len(keys))
        has_text = {QUESTION, "question", *outcome.responses}.intersection(table)
        if has_text and (source == "rows" or (line >= 0).all()):
            break
    else:
        return vote_table
    wording, key, *responses = (
        np.append(column, 0)[line] for _, column in fingerprints(table, outcome.responses).items()
    )
    question, warnings = questions(
        votes.cells.task[votes.cell],
        votes.question,
        votes.cells.system[votes.cell],
        wording,
        key,
        lambda rows: name_rows(keys[rows].drop_duplicates(["task", "id"]), ["task", "id"]),
    )
    responses = list(np.where(vote_table.swapped, responses[::-1], responses))
    # A response is level with itself, whatever a judge or the order says.
    level = (responses[0] == responses[-1]) & (responses[0] != 0)
    criterion = factorize(keys["criterion"])[0] if outcome.weighted else votes.criterion
    item = number_rows(question, criterion)[0]
    text = texts(item, key, responses)
    lists = votes.checklists and votes.checklists._replace(item=item)
    return replace(
        vote_table,
        exact=np.where(level, outcome.even or np.nan, np.nan),
        votes=replace(votes, question=question, text=text, checklists=lists),
        warnings=[*vote_table.warnings, *warnings],
        same_texts=texts(factorize(pd.Series(wording))[0], key, responses),
    )


def questions(
    task: Ints,
    named: Ints,
    cell: Ints,
    wording: Ints,
    key: Ints,
    names_of: Callable[[Bools], str],
) -> tuple[Ints, list[str]]:
    """A number for each row's question, and warnings.

    ``named`` numbers the ids, and ``wording`` and ``key`` are the fingerprints of the question and
    of its references, 0 where there is none.
    """
    # The repeats of an id are one question, even if their options were shuffled.
    entry = number_rows(named, cell)[0]
    order = np.lexsort((key, wording, entry))
    first = order[np.diff(entry[order], prepend=-1) > 0]
    named, wording, key = named[first], wording[first], key[first]
    text = number_rows(task[first], _codes(wording), _codes(key))[0]

    # A text that one model has under several ids, such as "Describe the image", names nothing.
    telling = (wording != 0) & (_distinct(cell[first], text) == np.bincount(text)[text])
    moved = telling & (_distinct(named, text) > 1)
    reworded, rekeyed = (_distinct(_codes(part), named, part != 0) > 1 for part in (wording, key))
    unworded = np.bincount(named, wording == 0)[named] > 0
    mixed = (rekeyed & (reworded | unworded)) | (reworded & (np.bincount(named, moved)[named] > 0))

    size = len(first)
    by_id = np.where(mixed, 2 * size + number_rows(named, text)[0], named + size)
    ends = np.r_[by_id, 3 * size + text[telling]], np.r_[np.arange(size), np.flatnonzero(telling)]
    graph = coo_array((np.ones(len(ends[0]), bool), ends), shape=(4 * size, 4 * size))
    number = number_rows(connected_components(graph, directed=False)[1][:size])[0]

    def ids(entries: Bools) -> str:
        return f"{counted(len(np.unique(named[entries])), 'id')} ({names_of(entries[entry])})"

    warnings = []
    if mixed.any():
        warnings.append(
            f"Models have different questions under the same id, in {ids(mixed)}. Those answers "
            "are paired by their questions, not by id. Check that the models ran the same set."
        )
    if (varied := reworded & ~mixed).any():
        warnings.append(
            f"Models have differently worded questions under the same id, in {ids(varied)}. "
            "Their references agree, so each id is taken for one question. If they are different "
            "questions, give them different ids."
        )
    if (moved & ~mixed).any():
        warnings.append(
            f"Models have the same question under different ids, in {ids(moved & ~mixed)}. "
            "Those answers are paired by their questions."
        )
    return number[entry], warnings


def texts(question: Ints, key: Ints, responses: list[Ints]) -> Ints:
    """Numbers rows alike where they are the same responses to one question. An empty or absent
    response is like no other."""
    blank = np.logical_or.reduce([response == 0 for response in responses])
    apart = np.where(blank, np.arange(1, len(blank) + 1), 0)
    same = number_rows(question, apart, *map(_codes, [key, *responses]))[0]
    return _codes(same)


def _codes(values: Ints) -> Ints:
    """Small numbers in order of appearance, so that nothing depends on a fingerprint's value."""
    return pd.factorize(values)[0]


def _distinct(values: Ints, group: Ints, among: Bools | None = None) -> Ints:
    """For each entry, how many different values its group has."""
    examples = number_rows(group, values)[1]
    weights = None if among is None else among[examples]
    return np.bincount(group[examples], weights)[group]
