"""The features behind each vote: those that its judge gave, or else those of the texts."""

import json
import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from ensemble_eval.calibration.data import Ints
from ensemble_eval.estimation.vote_table import VoteTable, line_of_each_row
from ensemble_eval.judges.text.likeness import likeness
from ensemble_eval.readers import cells
from ensemble_eval.tables import FEATURES

Texts = Callable[[Ints], pd.DataFrame]
"""The columns of some rows of a vote table."""


def states_a_doubt(vote: Any) -> Any:
    """A vote of exactly 0 or 1 may be a proof or a guard's, which no overlap should overturn."""
    return (vote > 0) & (vote < 1)


class FeatureReader:
    """Reads only the rows that are asked for, since a head may be tried and not used."""

    def __init__(self, vote_table: VoteTable, texts: Texts | None) -> None:
        self._table, self._texts = vote_table, texts
        self._of_texts: dict[int, dict[str, float]] = {}
        self._lines: dict[int, Ints] = {}

    def rows(self, judge: int) -> Ints:
        """Those on which the judge's vote may have features."""
        vote = self._table.votes.value[:, judge]
        stated = (self._line(judge) >= 0) & ~np.isnan(vote)
        return np.flatnonzero(stated | states_a_doubt(vote) & (self._texts is not None))

    def read(self, judge: int, rows: Ints) -> list[dict[str, float]]:
        line, found = self._line(judge)[rows], {}
        if (stated := line >= 0).any():
            column = self._table.sources["verdicts"][0][FEATURES]
            found = dict(zip(rows[stated], map(_parsed, column.iloc[line[stated]]), strict=True))
        doubtful = rows[states_a_doubt(self._table.votes.value[rows, judge])]
        bare = [row for row in doubtful if not found.get(row)]
        if self._texts and bare:
            if new := [row for row in bare if row not in self._of_texts]:
                self._of_texts = {row: self._of_texts.get(row, {}) for row in bare}
                self._of_texts.update(zip(new, _of_texts(self._texts(np.array(new))), strict=True))
            found |= {row: self._of_texts[row] for row in bare}
        return [found.get(row, {}) for row in rows]

    def _line(self, judge: int) -> Ints:
        """By row: the line of the verdicts that has the judge's features, or -1."""
        if judge not in self._lines:
            (verdicts, row), count = self._table.sources["verdicts"], len(self._table.keys)
            self._lines[judge] = np.full(count, -1)
            if FEATURES in verdicts:
                own = (verdicts["judge"] == self._table.judges[judge]) & verdicts[FEATURES].notna()
                self._lines[judge] = line_of_each_row(np.where(own, row, -1), count)
        return self._lines[judge]


def _parsed(cell: object) -> dict[str, float]:
    """Another program's column of that name may hold anything, and then gives no feature."""
    with suppress(ValueError, TypeError, AttributeError, RecursionError):
        named = json.loads(str(cell), parse_int=float).items()
        return {name: float(x) for name, x in named if isinstance(x, float | bool) and _sound(x)}
    return {}


def _sound(number: float) -> bool:
    return math.isfinite(number * number)


def _of_texts(table: pd.DataFrame) -> list[dict[str, float]]:
    table = table.reindex(columns=["response", "references", "question", "context"])
    return [
        likeness(
            said,
            cells.as_references(references, written_out=True),
            cells.as_question(question),
            cells.as_passage(context),
        )
        if (said := cells.as_message(response)).strip()
        else {}
        for response, references, question, context in table.to_numpy(object)
    ]
