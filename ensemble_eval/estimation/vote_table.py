"""The table that calibration works on, and the names that its numbers stand for."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ensemble_eval.calibration.data import Bools, Floats, Ints, Votes
from ensemble_eval.calibration.estimands import Members
from ensemble_eval.judges.criteria import Criterion
from ensemble_eval.outcomes import Outcome


@dataclass(frozen=True, kw_only=True, eq=False)
class VoteTable:
    outcome: Outcome
    votes: Votes
    keys: pd.DataFrame
    """The key columns of each row, as the input had them."""
    flipped: Bools
    """Cells to report from the opponent's side, as the input first had them."""
    tasks: pd.Index
    models: pd.Index
    scales: list[Criterion]
    """By the criteria's numbers, which follow their names."""
    judges: list[str]
    judges_as_given: list[str]
    versions: dict[str, str]
    guessed_scale: list[str]
    """The judges who are taken to rate on the labels' scale only for their verdicts' range."""
    answer_types: list[str]
    """An empty name where the verdicts state none."""
    exact: Floats
    """The outcome of the rows that need no judge, such as a harness's result, or else NaN."""
    sources: dict[str, tuple[pd.DataFrame, Ints]]
    """Each input table, and the row that each of its lines belongs to, or -1."""
    warnings: list[str]
    same_texts: Ints | None = None
    """Numbers alike the rows whose texts are all the same, whatever their ids."""
    exact_judges: dict[str, Floats] = field(default_factory=dict)
    """The verdicts, by row, of each judge that is the truth. They are in ``exact`` too, and such
    a judge is not among ``judges``."""

    @cached_property
    def swapped(self) -> Bools:
        """Rows whose 1 is the model's 0: their ``model_a`` is the cell's opponent, or their
        criterion is negative."""
        return (self.votes.side < 0) | self.votes.negative

    @cached_property
    def failed(self) -> Bools:
        """Rows on which some judge failed."""
        verdicts, row = self.sources["verdicts"]
        return np.isin(np.arange(len(self.keys)), row[(verdicts["status"] == "failed").to_numpy()])

    @cached_property
    def exact_cells(self) -> Bools:
        return self.votes.total(np.isnan(self.exact)) == 0

    @cached_property
    def certain(self) -> Bools:
        """The rows on which an exact judge gave a verdict."""
        given = ~np.isnan([*self.exact_judges.values()])
        return given.reshape(-1, len(self.exact)).sum(axis=0) > 0

    @cached_property
    def certain_cells(self) -> Bools:
        return self.votes.total(~self.certain) == 0

    @cached_property
    def partial_credit(self) -> Bools:
        """The rows to which an exact judge gave a fraction."""
        return self.certain & (self.exact > 0) & (self.exact < 1)

    @cached_property
    def judged(self) -> Ints:
        """The rows that a method sees. A cell that is exact throughout keeps its rows, to exist."""
        votes = self.votes
        return np.flatnonzero(np.isnan(self.exact) | self.exact_cells[votes.cell] | votes.labelled)

    @cached_property
    def judged_votes(self) -> Votes:
        return self.votes if len(self.judged) == len(self.exact) else self.votes.take(self.judged)

    def ends(self, criterion: Ints) -> tuple[Floats, Floats]:
        """The worst value of each of these criteria, and the way from there to the best.

        ``votes`` runs from 0 at the worst to 1 at the best, so that the model, the ranks and the
        alarms know one direction only. On a failure mode the span is therefore negative.
        """
        worst, best = np.array([scale.ends for scale in self.scales])[criterion].T
        return worst, best - worst

    def in_units(self, values: Floats, criterion: Ints) -> Floats:
        """Values from 0 to 1 on their criteria's own scales."""
        low, span = self.ends(criterion)
        return (low + span * values).round(12)

    def systems(self) -> pd.DataFrame:
        """The names of each cell."""
        cells, outcome = self.votes.cells, self.outcome
        criteria = pd.Index([scale.name for scale in self.scales], dtype="str")[cells.criterion]
        sides = np.where(self.flipped, [cells.opponent, cells.model], [cells.model, cells.opponent])
        models = {
            name: self.models[side] for name, side in zip(outcome.systems, sides, strict=False)
        }
        names = {"task": self.tasks[cells.task], **dict.fromkeys(outcome.result_facets, criteria)}
        return pd.DataFrame(names | models)

    def rows_behind(self, **names: object) -> Bools:
        """The rows that a figure of this ``task``, ``criterion`` or ``model`` rests on. An average
        has no rows of its own, and rests on those of all its tasks or criteria."""
        keys = self.keys.assign(criterion=self.outcome.result_criteria(self.keys))
        among = np.ones(len(keys), bool)
        for key, name in names.items():
            if (named := (keys[key] == name).to_numpy()).any():
                among &= named
        return among

    def split(self, members: Members) -> "VoteTable":
        """With each group of rows, such as a slice of a cell, as a cell of its own. Its rows are
        no longer those of the input, so it has no ``sources``."""
        return replace(
            self,
            votes=self.votes.take(members.row).split(members.group),
            keys=self.keys.iloc[members.row].reset_index(drop=True),
            exact=self.exact[members.row],
            exact_judges={name: x[members.row] for name, x in self.exact_judges.items()},
            flipped=self.flipped[members.cells(self.votes)],
            sources={},
        )

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(str(name) for x, _ in self.sources.values() for name in x))

    def text(self, rows: Ints) -> pd.DataFrame:
        """All that the table of rows says of these, or else their keys."""
        if "rows" not in self.sources:
            return self.keys.iloc[rows].reset_index(drop=True)
        table, row = self.sources["rows"]
        return table.reindex(line_of_each_row(row, len(self.keys))[rows]).reset_index(drop=True)

    @property
    def texts(self) -> Callable[[Ints], pd.DataFrame] | None:
        """``text``, if the table of rows has the responses."""
        return self.text if "response" in self.sources.get("rows", [()])[0] else None

    def column(self, name: str) -> pd.Series | None:
        """A column of the input for each row, from the first table that has it for all."""
        for source, (table, row) in self.sources.items():
            line = line_of_each_row(row, len(self.keys))
            if name in table and (source != "labels" or (line >= 0).all()):
                return table[name].reindex(line).reset_index(drop=True)
        return None


def line_of_each_row(row: Ints, rows: int) -> Ints:
    """The first line that belongs to each row, or -1."""
    line = np.full(rows + 1, -1)
    line[row[::-1]] = np.arange(len(row))[::-1]
    return line[:-1]


def turned(values: Floats, swapped: Bools) -> Floats:
    """Outcomes of a comparison from its other side, where ``swapped``."""
    return np.where(swapped, 1 - values, values)
