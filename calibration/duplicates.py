"""Identical answers to one question have one truth, whichever model or sample gave them."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ensemble_eval.calibration.data import (
    Bools,
    Cells,
    Floats,
    Ints,
    Labels,
    Votes,
    group_mean,
    number_rows,
)
from ensemble_eval.calibration.priors import PRIORS


def text_mean(votes: Votes, values: Floats) -> Floats:
    """For each row, the mean over its duplicates and itself of the values that are not NaN."""
    return group_mean(votes.text, values)[votes.text]


def conflicts(votes: Votes) -> Bools:
    """The rows of a text to which one rater gave different labels."""
    lines = votes.lines
    on_row, on_text = (number_rows(x, lines.rater)[0] for x in (lines.row, votes.text[lines.row]))
    own, usual = (group_mean(x, lines.value)[x] for x in (on_row, on_text))
    torn = np.abs(own - usual) > 1e-9
    return np.isin(votes.text, votes.text[lines.row[torn]])


def shared_labels(votes: Votes) -> Votes:
    """With each label on its duplicates too. Labels that conflict stay on their own rows."""
    heirs = ~votes.labelled & ~conflicts(votes)
    picked = text_mean(votes, np.where(votes.labelled, votes.picked, np.nan))
    return replace(
        votes,
        label=np.where(heirs, text_mean(votes, votes.label), votes.label),
        picked=np.where(heirs, picked, votes.picked),
    )


def own_sample(votes: Votes) -> Votes:
    """With a duplicate's label only where its probability is known, so that each cell's labels
    are still a sample of that cell."""
    shared = shared_labels(votes)
    keep = votes.labelled | ~np.isnan(shared.picked)
    return replace(shared, label=np.where(keep, shared.label, np.nan))


def with_equal_answers(votes: Votes, final: Ints) -> Votes:
    """With a model's samples of one question as duplicates too, where they have one ``final``
    answer."""
    equal, texts = number_rows(votes.cluster, final)[0], int(votes.text.max()) + 1
    size = texts + int(equal.max()) + 1
    graph = sparse.coo_array((np.ones(len(equal)), (votes.text, texts + equal)), (size, size))
    return replace(votes, text=connected_components(graph, directed=False)[1][votes.text])


def distinct_answers(votes: Votes) -> tuple[Votes, Ints]:
    """A row for each distinct answer, and the place there of each of the given rows.

    An answer that several models gave belongs to none of them, but to the set of its authors.
    """
    apart = np.where(conflicts(votes), np.arange(1, len(votes.cell) + 1), 0)
    answer, example = number_rows(votes.text, apart)
    if len(example) == len(answer):
        return votes, np.arange(len(answer))
    cells, cell, authors = _authors(votes, answer, example)
    value = votes.value[example]
    for judge, column in enumerate(votes.value.T):
        value[:, judge] = group_mean(answer, column)
    lines = _merged_lines(votes.lines, answer)
    label = np.full(len(example), np.nan)
    counted = counted_lines(lines)
    label[np.unique(counted.row)] = group_mean(number_rows(counted.row)[0], counted.value)
    distinct = votes.take(example)
    # An answer that many models give is more often right, and more often labelled.
    covariates = distinct.covariates | {"duplicates": 1 - 1 / authors}
    distinct = replace(
        distinct,
        cells=cells,
        cell=cell,
        text=np.arange(len(example)),
        weight=np.bincount(answer, votes.weight) / authors,
        equal_samples=np.bincount(answer) / authors,
        value=value,
        abstained=distinct.abstained & np.isnan(value),
        label=label,
        picked=group_mean(answer, np.where(votes.labelled, votes.picked, np.nan)),
        covariates=distinct.covariates if votes.family.contrast else covariates,
        by_raters=votes.by_raters and lines,
    )
    return distinct, answer


def counted_lines(lines: Labels) -> Labels:
    """The lines that make up their row's label: the one that settles it, or else all."""
    settles = lines.rater == 0
    return lines.take(settles | ~np.isin(lines.row, lines.row[settles]))


def _merged_lines(lines: Labels, answer: Ints) -> Labels:
    """What each rater said of each answer, on one of its rows."""
    opinion, example = number_rows(answer[lines.row], lines.rater)
    lines = lines.take(lines.row == lines.row[example][opinion])
    return lines._replace(row=answer[lines.row])


def _authors(votes: Votes, answer: Ints, example: Ints) -> tuple[Cells, Ints, Floats]:
    """Cells in which a set of authors stands as one model, each answer's, and its authors' number.

    Sets that share few answers are pooled.
    """
    cells = votes.cells
    given = number_rows(answer, votes.cell)[1]
    marks = np.random.default_rng(0).integers(2**40, size=len(cells))
    # A sum of random marks tells sets apart, and is exact in a float.
    mark = np.bincount(answer[given], marks[cells.system[votes.cell[given]]])
    authors = np.bincount(answer[given])
    _, kind, size = np.unique(mark, return_inverse=True, return_counts=True)
    group = number_rows(np.where(size[kind] >= PRIORS.enough_rows, kind + 1, 0))[0]
    own = cells.take(votes.cell[example])
    joint = 1 + max(cells.model.max(), cells.opponent.max()) + 2 * group
    own = replace(
        own,
        model=np.where(authors > 1, joint, own.model),
        opponent=np.where((authors > 1) & (own.opponent >= 0), joint + 1, own.opponent),
    )
    cell, first = number_rows(own.leaderboard, own.system)
    return own.take(first), cell, authors
