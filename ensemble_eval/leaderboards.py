"""A result's leaderboards: which models are ranked together, and the gaps between them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
import pandas as pd

from ensemble_eval.charts import wording
from ensemble_eval.charts.shapes import Span, span
from ensemble_eval.charts.tables import RANK, Column, Figures, Table
from ensemble_eval.outcomes import Outcome
from ensemble_eval.tables import criteria

_FACTS = ["raw", "raw_lower", "raw_upper", "answers", "labels", "tasks", "basis", "judge_share"]


class Ranked(Protocol):
    """The parts of a ``Result`` that leaderboards are made from."""

    @property
    def estimates(self) -> pd.DataFrame: ...
    @property
    def averages(self) -> pd.DataFrame: ...
    @property
    def ranks(self) -> pd.DataFrame: ...
    @property
    def differences(self) -> pd.DataFrame: ...
    @property
    def answers(self) -> pd.DataFrame: ...
    @property
    def scales(self) -> pd.DataFrame: ...
    @property
    def level(self) -> float: ...


@dataclass(frozen=True, kw_only=True)
class Leaderboard:
    """Models that can be ranked against one another, best first, and the gaps between them."""

    name: str
    """As a sentence names it."""
    title: str
    task: str | None
    """None for the average over several tasks."""
    criterion: str
    averaged: bool
    """It is of the average of the other criteria."""
    scale: str
    """The ends of a stated scale, such as "1 to 5"."""
    ranks: pd.DataFrame
    gaps: pd.DataFrame
    """``model_a`` is the one ranked higher; ``first`` and ``second`` are their rows in ``ranks``.
    ``ahead`` is 1 where it is clearly ahead, -1 where it is clearly behind, and otherwise 0."""
    outcome: Outcome
    level: float
    corrected: bool
    reach: tuple[float, float]
    """The range of all the criterion's leaderboards, so that their charts share an axis."""

    @property
    def contenders(self) -> pd.DataFrame:
        """The models that could be first, because none is clearly ahead of them."""
        return self.ranks[self.ranks["rank_lower"] == 1]

    def gap(self, model: str, other: str) -> Span:
        """One model's lead over another: where they met, its win rate less an even one."""
        gaps = self.gaps[self.gaps["model_a"].isin([model, other])]
        row = gaps[gaps["model_b"].isin([model, other])].iloc[0]
        lead = Span(*self.outcome.leads(row.to_frame().T).iloc[0][list(Span._fields)])
        if met := span(row, "head_to_head"):
            lead = Span(*(figure - 0.5 for figure in met))
        return lead if row["model_a"] == model else Span(-lead.estimate, -lead.upper, -lead.lower)

    def table(self) -> Table:
        table = estimates_table(self.title, self.ranks, ["model"], self.outcome, self.level)
        return with_elo(replace(table, corrected=self.corrected, reach=self.reach), self.ranks)


def is_corrected(result: Ranked) -> bool:
    return bool(result.estimates["basis"].isin(["profile", "labels"]).any())


def estimates_table(
    title: str, rows: pd.DataFrame, keys: Sequence[str], outcome: Outcome, level: float
) -> Table:
    """Rows of a result's estimates, ranks or slices, with those usual columns that they have."""
    outcome = outcome.on(*criteria(rows).unique())
    counts = {f"{outcome.words.row}s": "answers", "labels": "labels"}
    columns: dict[str, Column] = {
        heading: wording.numbers(rows[name], ",.0f")
        for heading, name in counts.items()
        if name in rows
    }
    if "basis" in rows and (rows["basis"] != "labels").any():
        columns["basis"] = rows["basis"].tolist()
    if "rank_upper" in rows and rows["rank_upper"].max() > 1:
        columns[RANK] = [
            _rank_range(*ends) for ends in rows[["rank_lower", "rank_upper"]].to_numpy()
        ]
    return Table(
        title=title,
        names=wording.keys_shown(rows, keys),
        measure=outcome.words.figure.lower(),
        estimates=Figures.of(rows, "estimate"),
        level=level,
        units=outcome.units,
        raw=Figures.of(rows, "raw") if "raw" in rows else None,
        columns=columns,
        mark=outcome.even,
    )


def with_elo(table: Table, ranks: pd.DataFrame) -> Table:
    """A leaderboard of win rates in Elo. Between two models, or where some have no Elo, the win
    rate stays the main figure. Any other leaderboard is left as it is."""
    if "elo" not in ranks:
        return table
    anchor, notes = ranks["elo_anchor"].iloc[0], []
    origin = "the mean model" if pd.isna(anchor) else wording.name(anchor)
    scale = f"Elo with {origin} at 1000"
    columns = {**table.columns, "battles": wording.numbers(ranks["battles"], ",.0f")}
    if "style_elo" in ranks and ranks["style_elo"].notna().any():
        columns["style control"] = _ratings(ranks, "style_elo")
        notes.append("Style control is the Elo at equal length and, given the texts, Markdown.")
    if ranks["record"].notna().any():
        columns["record"] = ranks["record"].fillna(wording.NOTHING).tolist()
        notes.append("An unbeaten model's Elo has no upper limit, and a winless one's no lower.")
    table = replace(table, columns=columns, whole=True, note=" ".join(notes))
    if len(ranks) == 2 or ranks["elo"].hasnans:
        return replace(
            table,
            title=f"{table.title}. Win rate against the average opponent, and {scale}",
            columns={"Elo": _ratings(ranks, "elo"), **columns},
        )
    return replace(
        table,
        title=f"{table.title}. Bradley-Terry strength as {scale}",
        measure="Elo",
        estimates=Figures.of(ranks, "elo"),
        units=wording.ELO,
        raw=Figures.of(ranks, "raw_elo") if table.corrected else None,
        details={"win rate": wording.numbers(ranks["estimate"], ".1%")},
        mark=1000.0,
        reach=(),
    )


def _ratings(ranks: pd.DataFrame, name: str) -> list[str]:
    spans = Figures.of(ranks, name).spans
    return [wording.ELO.ranged(*one) if one else wording.NOTHING for one in spans]


def _rank_range(best: float, worst: float) -> str:
    if np.isnan(best):
        return wording.NOTHING
    return f"{best:.0f}" if best == worst else f"{best:.0f}–{worst:.0f}"


def short_heading(criterion: str, task: str | None, tasks: int) -> str:
    """Beside a criterion, the only task goes without saying."""
    parts: list[object] = [criterion] if wording.is_named(criterion, "criterion") else []
    if wording.is_named(task) and (tasks > 1 or not parts):
        parts.append(task)
    whole = "All tasks" if task is None else "All questions"
    return " · ".join(map(wording.name, parts)) or whole


def heading(criterion: str, task: str | None, tasks: int, scale: str = "") -> str:
    place = f"Task: {wording.name(task)}" if wording.is_named(task) else "All questions"
    place = "Average over tasks, with equal weights" if task is None else place
    rated = f", rated {scale}" * bool(scale)
    if not wording.is_named(criterion, "criterion"):
        return place + rated
    return wording.name(criterion) + rated + f". {place}" * (tasks > 1)


def parts(table: pd.DataFrame) -> Iterator[tuple[str, str | None, pd.DataFrame]]:
    """Each criterion's rows on each task. The average over tasks has None for its task."""
    for (criterion, task), rows in table.groupby(
        [criteria(table), "task"], dropna=False, sort=False
    ):
        yield criterion, None if pd.isna(task) else task, rows


def leaderboards(result: Ranked, outcome: Outcome) -> list[Leaderboard]:
    """Criterion by criterion, those over all tasks first and then each task's."""
    tasks = result.estimates["task"].nunique()
    rated = set(outcome.result_criteria(result.answers).unique())
    scales = {row.criterion: f"{row.low:g} to {row.high:g}" for row in result.scales.itertuples()}
    ranks = result.ranks.astype({"task": "str"}).merge(_facts(result, outcome), how="left")
    ends = ranks.groupby(criteria(ranks)).agg({"lower": "min", "upper": "max"})
    leading = np.sign(outcome.leads(result.differences)["estimate"]).replace(0, 1).astype(int)
    differences = result.differences.assign(ahead=result.differences["clear"] * leading)
    gaps = {(criterion, task): rows for criterion, task, rows in parts(differences)}
    found = []
    for criterion, task, models in parts(ranks):
        groups = models.groupby(models.get("group", np.ones(len(models), int)))
        spoken = outcome.on(criterion)
        scale = "" if spoken.yes else scales.get(criterion, "")
        for group, own in groups:
            which = f", group {group}" * (len(groups) > 1)
            leaderboard = Leaderboard(
                name=short_heading(criterion, task, tasks) + which,
                title=heading(criterion, task, tasks, scale) + which,
                task=task,
                criterion=criterion,
                averaged=criterion not in rated,
                scale=scale,
                ranks=own.reset_index(drop=True),
                gaps=_ordered(gaps.get((criterion, task), differences[:0]), own["model"]),
                outcome=spoken,
                level=result.level,
                corrected=is_corrected(result),
                reach=tuple(ends.loc[criterion]),
            )
            found.append(leaderboard)
    # Whoever asks for the criteria's average wants it first.
    order = list(criteria(ranks).unique())
    return sorted(
        found, key=lambda one: (not one.averaged, order.index(one.criterion), one.task is not None)
    )


def main_leaderboards(every: list[Leaderboard]) -> list[Leaderboard]:
    """For each criterion, the ranking over all tasks if it ranks anything, or else each task's."""
    main = []
    for criterion in dict.fromkeys(one.criterion for one in every):
        overall = [one for one in every if one.criterion == criterion and one.task is None]
        tasks = [one for one in every if one.criterion == criterion and one.task is not None]
        main += overall if overall and _ranks_fairly(overall, tasks) else tasks
    return main


def _ranks_fairly(overall: list[Leaderboard], tasks: list[Leaderboard]) -> bool:
    """Scores on different tasks say nothing of which model is better."""

    def pairs(some: list[Leaderboard]) -> set[frozenset[str]]:
        sides = (one.gaps[["model_a", "model_b"]].to_numpy() for one in some)
        return {frozenset(pair) for part in sides for pair in part}

    if all(one.gaps.empty for one in overall):
        return all(one.gaps.empty for one in tasks)
    gaps = overall[0].gaps
    return "paired" not in gaps or gaps["paired"].all() or pairs(overall) <= pairs(tasks)


def _facts(result: Ranked, outcome: Outcome) -> pd.DataFrame:
    """What lies behind each model's figure, on each task and over all of them."""
    table = pd.concat([result.estimates, result.averages]).astype({"task": "str"})
    return outcome.by_model(table).filter(["task", "criterion", "model", *_FACTS])


def _ordered(gaps: pd.DataFrame, models: pd.Series) -> pd.DataFrame:
    place = pd.Index(models)
    gaps = gaps.assign(
        first=place.get_indexer(gaps["model_a"]),
        second=place.get_indexer(gaps["model_b"]),
    )
    return gaps.query("0 <= first < second").sort_values(["first", "second"])
