"""The tables of a result. The terminal, the report, the summary and the plots all draw these."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from ensemble_eval.charts import wording
from ensemble_eval.charts.shapes import Span
from ensemble_eval.charts.tables import Column, Figures, Table
from ensemble_eval.estimation.results import Result
from ensemble_eval.leaderboards import (
    Leaderboard,
    estimates_table,
    heading,
    is_corrected,
    parts,
    with_elo,
)
from ensemble_eval.outcomes import Outcome
from ensemble_eval.run.evidence import LABELS
from ensemble_eval.run.gate import Gate
from ensemble_eval.tables import criteria
from ensemble_eval.views.conclusion.coverage import CELL, MOST_OF_THE_ROWS, share_judged, votes_cast
from ensemble_eval.views.conclusion.trust import narrowing

ALL_PAIRS_UP_TO = 4
FEW_PAIRS = 15
_AT_EQUAL_LENGTH = (
    "At equal length is the win rate to expect if both responses were equally long. The result "
    "goes by the plain win rate, so a model that wins by writing more can be under 50% here."
)
_MEANINGS = {
    "pass@k": "at least one passes",
    "pass^k": "all pass",
    "maj@k": "the most common answer is right",
}


@dataclass(frozen=True)
class Tables:
    result: Result
    outcome: Outcome
    full: bool = False
    """With the columns that most readers can do without."""

    def ranking(self, leaderboards: Sequence[Leaderboard], title: str = "") -> Table:
        """One leaderboard or, under a title, several as one table."""
        first, rows = leaderboards[0], pd.concat(one.ranks for one in leaderboards)
        keys = [
            key for key in ("task", "criterion", "group") if key in rows and rows[key].nunique() > 1
        ]
        if len(leaderboards) > 1:
            rows = rows.sort_values(keys, kind="stable")
        spoken = self.outcome.on(*(one.criterion for one in leaderboards))
        title = (title or first.title) + spoken.words.ranked_by
        rows = rows.reset_index(drop=True)
        table = self._estimates(title, rows, [*keys, "model"])
        return with_elo(replace(table, reach=first.reach), rows)

    def head_to_head(self) -> list[Table]:
        """Each pair of models that met, under its winner's name: over all tasks, then on each."""
        if not self.outcome.has_opponent:
            return []
        several = self._tasks > 1
        rates = [*[self.result.averages.assign(task=None)] * several, self.result.estimates]
        tables = []
        for criterion, task, pairs in parts(pd.concat(rates, ignore_index=True)):
            rows = _winners_first(pairs, self.outcome)
            title = (
                f"{heading(criterion, task, self._tasks)}. Head to head: the first named's win "
                "rate, a tie counting half"
            )
            details: dict[str, Column] = {
                name: Figures.of(rows, name)
                for name in rows.filter(["win", "tie", "loss"]).dropna(axis=1, how="all")
            }
            note = ""
            if "length_controlled" in rows and rows["length_controlled"].notna().any():
                note = _AT_EQUAL_LENGTH
                details["at equal length"] = Figures.of(
                    rows, "length_controlled", with_interval=True
                )
            table = self._estimates(title, rows, ["result"])
            tables.append(replace(table, details=details, details_note=note))
        return tables

    def gaps(self, leaderboard: Leaderboard, every: bool = False) -> Table:
        """Every gap among a few models. Among many, by default each model's lead over the next."""
        every = every or len(leaderboard.ranks) <= ALL_PAIRS_UP_TO
        gaps = leaderboard.gaps if every else leaderboard.gaps.query("second == first + 1")
        which = "The gap" if len(gaps) == 1 else "Every gap" if every else "Gaps between neighbours"
        how = f" in {self.outcome.words.measure}" * self.outcome.has_opponent
        how = how or f", paired by question{leaderboard.outcome.words.gaps_note}"
        return self._differences(
            f"{leaderboard.name}. {which}{how}",
            gaps,
            {"pair": (gaps["model_a"] + " over " + gaps["model_b"]).tolist()},
            ["clear" if clear else "unclear" for clear in gaps["clear"]],
        )

    def against_baseline(self, gate: Gate) -> Table:
        names = wording.keys_shown(gate.gaps, ["model", "criterion", *["task"] * (self._tasks > 1)])
        words = self.outcome.on(*criteria(gate.gaps).unique()).words
        title = f"{words.gap} the baseline, {wording.name(gate.baseline)}"
        if gate.asked and (gate.gaps["basis"] == LABELS).any():
            title += ", by the gate's test of the labels, which allows for repeated looks"
        if gate.rule.if_worse and len(gate.gaps) > 1:
            ends = "upper ends" if gate.gaps.equals(gate.leads) else "intervals"
            title += f". The {ends} allow for {len(gate.gaps):,} tests"
        title += words.ranked_by * bool(self.outcome.on_failures(gate.gaps).any())
        return self._differences(title, gate.gaps, names, gate.verdicts)

    def slices(self) -> list[Table]:
        table = self.result.slices
        if table.empty:
            return []
        by = [name for name in table.loc[:, :"estimate"].columns[:-1] if name not in CELL]
        systems = self.outcome.systems
        whose = f". {self.outcome.words.figure} of {systems[0]}" * (len(systems) > 1)
        tables = []
        for criterion, task, rows in parts(table):
            title = f"{heading(criterion, task, self._tasks)}, by {' and '.join(by)}{whose}"
            title += self.outcome.on(criterion).words.ranked_by * (len(systems) == 1)
            tables.append(self._estimates(title, rows, [*by, *systems], judges=False))
        return tables

    def repeats(self, most: int | None = None) -> list[Table]:
        """A table for each statistic. One of over ``most`` rows keeps only the largest k."""
        tables, several = [], self.result.repeats[self.result.repeats["k"] > 1]
        cell = list(several.filter(CELL))
        keys = [*(key for key in cell if key != "task" or self._tasks > 1), "k"]
        for statistic, rows in several.groupby("statistic", sort=False):
            title = f"With k samples of a question: {statistic}, {_MEANINGS[str(statistic)]}"
            largest = rows["k"] == rows.groupby(cell)["k"].transform("max")
            if most and len(rows) > most and not largest.all():
                title, rows = f"{title}, for the largest k", rows[largest]
            title += ". A pass is free of the failure" * bool(self.outcome.on_failures(rows).any())
            table = estimates_table(title, rows, keys, self.outcome, self.result.level)
            tables.append(
                replace(table, measure=str(statistic), corrected=is_corrected(self.result))
            )
        return tables

    def raters(self) -> Table:
        return rater_severity(self.result.raters, self.outcome, self.result.level)

    def in_order(self, models: Sequence[str]) -> list[Table]:
        """For each criterion, the models' figures over all tasks, in this order."""
        figures, is_paired = self.result.averages, self.outcome.has_opponent
        if is_paired:
            ranks = self.result.ranks
            figures = ranks[ranks["task"].isna() | (self._tasks == 1)].filter(
                ["model", *Span._fields]
            )
        tables = []
        for criterion, _, rows in parts(figures.dropna(subset="estimate").assign(task=None)):
            rows = rows.iloc[np.argsort(pd.Index(models).get_indexer(rows["model"]))]
            spoken = self.outcome.on(criterion)
            what = f"{spoken.words.figure}s" if spoken.yes or is_paired else "Scores"
            title = f"{what}{wording.for_criterion(criterion)} in the order added"
            title += ", against the average opponent" * is_paired
            title += ", averaged over tasks" * (self._tasks > 1)
            tables.append(self._estimates(title, rows, ["model"], judges=False))
        return tables

    @cached_property
    def _cast(self) -> pd.DataFrame:
        return votes_cast(self.result, self.outcome)

    @cached_property
    def _tasks(self) -> int:
        return int(self.result.estimates["task"].nunique())

    def _estimates(
        self, title: str, rows: pd.DataFrame, keys: Sequence[str], judges: bool = True
    ) -> Table:
        result = self.result
        table = estimates_table(title, rows, keys, self.outcome, result.level)
        columns = dict(table.columns)
        if result.judges and "answers" in rows:
            is_sliced = "judged" in rows
            judged = rows["judged"] if is_sliced else share_judged(self._cast, rows)
            if is_sliced or (judged < MOST_OF_THE_ROWS).any():
                columns = {"judged": wording.numbers(judged, ".0%")} | columns
        if "tasks" in rows and (rows["tasks"] < self._tasks).any():
            columns["tasks"] = [f"{count:.0f} of {self._tasks}" for count in rows["tasks"]]
        if result.method == "raw":
            columns.pop("basis", None)
        elif self.full and "judge_share" in rows:
            columns["basis"] = rows["basis"].tolist()
            room = narrowing(rows["judge_share"])
            columns["labels could narrow it by"] = wording.numbers(room, ".0%")
        return replace(
            table,
            columns=columns,
            corrected=is_corrected(result) and bool(result.judges),
            judges=self._judge_scores(rows) if judges and "answers" in rows else {},
        )

    def _differences(
        self, title: str, gaps: pd.DataFrame, names: dict[str, Sequence[str]], verdicts: list[str]
    ) -> Table:
        columns: dict[str, Column] = {}
        if "margin" in gaps:
            # On a failure mode it is a rise that the margin limits.
            limits = gaps["margin"] * np.where(self.outcome.on_failures(gaps), 1, -1)
            columns["margin"] = replace(
                Figures.of(gaps.assign(margin=limits), "margin"), signed=True
            )
        if "left_out" in gaps and gaps["left_out"].any():
            columns["shared questions"] = wording.numbers(gaps["shared"], ",.0f")
            columns["left out"] = wording.numbers(gaps["left_out"], ",.0f")
        return Table(
            title=title,
            names=names,
            measure="gap",
            estimates=Figures.of(gaps, "estimate"),
            level=self.result.level,
            units=self.outcome.on(*criteria(gaps).unique()).units,
            columns=columns | {"verdict": verdicts},
            signed=True,
            mark=0.0,
        )

    def _judge_scores(self, rows: pd.DataFrame) -> dict[str, Sequence[str]]:
        """Each judge's own figure, after its number of votes where it left many rows out."""
        scores = self.outcome.both_ways(self.result.judge_scores.astype({"task": "str"}), ["score"])
        cells = rows.filter([*CELL, "answers"]).astype({"task": "str"})
        columns = {}
        for judge, own in scores.merge(cells[["task"]].drop_duplicates()).groupby("judge"):
            own = cells.merge(own, how="left")
            few = (own["votes"] > 0) & (own["votes"] < MOST_OF_THE_ROWS * own["answers"])
            counts = own["votes"].map("({:,.0f}) ".format).where(few, "")
            if own["score"].notna().any():
                columns[judge] = (counts + wording.numbers(own["score"])).tolist()
        return {judge: columns[judge] for judge in self.result.judges if judge in columns}


def rater_severity(raters: pd.DataFrame, outcome: Outcome, level: float) -> Table:
    rows = raters.rename(columns={"lean": "estimate"})
    rows = rows.sort_values([*outcome.result_facets, "estimate"], kind="stable")
    return Table(
        title=f"Each rater against the average rater, {outcome.words.severity}",
        names=wording.keys_shown(rows, ["criterion", "rater"]),
        measure="lean",
        estimates=Figures.of(rows, "estimate"),
        level=level,
        units=outcome.units,
        columns={
            "labels": wording.numbers(rows["labels"], ",.0f"),
            "shared": wording.numbers(rows["shared"], ",.0f"),
            "noise": Figures.of(rows, "noise"),
        },
        signed=True,
        mark=0.0,
    )


def predictive_checks(checks: pd.DataFrame, outcome: Outcome, level: float) -> Table:
    """Each cell's mean label beside what the fitted model replicates for it, worst fit first."""
    # A mean of few labels often lies just on an end of its interval, but for rounding.
    slack = 1e-6 * checks["observed"].abs().clip(lower=1)
    outside = ~checks["observed"].between(checks["lower"] - slack, checks["upper"] + slack)
    width = (checks["upper"] - checks["lower"]).clip(lower=np.finfo(float).eps)
    rows = checks.assign(
        estimate=checks["expected"],
        outside=outside,
        distance=(checks["observed"] - checks["expected"]).abs() / width,
    ).sort_values(["outside", "distance"], ascending=False, kind="stable")
    return Table(
        title="The mean label that the model expects, and the one that people gave",
        names=wording.keys_shown(rows, CELL),
        measure="expected",
        estimates=Figures.of(rows, "estimate"),
        level=level,
        units=outcome.units,
        columns={
            "observed": Figures.of(rows, "observed"),
            "labels": wording.numbers(rows["labels"], ",.0f"),
            "p-value": wording.numbers(rows["p_value"], ".2f"),
            "fit": ["outside" if out else "inside" for out in rows["outside"]],
        },
        mark=outcome.even,
    )


def _winners_first(pairs: pd.DataFrame, outcome: Outcome) -> pd.DataFrame:
    """Pairs turned so that ``model_a`` won more often, with the ``result`` in words."""
    lost = pairs["estimate"] < 0.5
    turned = outcome.other_side(pairs[lost], ["estimate", "raw", "length_controlled"])
    table = pd.concat([pairs[~lost], turned])
    cases = {" beats ": table["lower"] > 0.5, " may beat ": table["estimate"] > 0.5005}
    verb = np.select(list(cases.values()), list(cases), " is level with ")
    table["result"] = table["model_a"].map(wording.name) + verb + table["model_b"].map(wording.name)
    # Among many pairs, the highest rates are those of the pairs that hardly met.
    order = "estimate" if len(table) <= FEW_PAIRS else "lower"
    return table.sort_values(order, ascending=False, kind="stable", ignore_index=True)
