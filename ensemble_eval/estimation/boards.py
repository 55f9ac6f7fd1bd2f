"""A result's leaderboards: which models are ranked together, and the gaps between them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ensemble_eval.charts import wording
from ensemble_eval.charts.shapes import Intervals, Line, Span, span
from ensemble_eval.estimation.strengths import HEAD_TO_HEAD, rank_pairs
from ensemble_eval.outcomes import Outcome

_FACTS = ["raw", "raw_lower", "raw_upper", "answers", "labels", "basis", "judge_share"]


@dataclass(frozen=True, kw_only=True)
class Board:
    """Models that can be ranked against one another, best first, and the gaps between them."""

    title: str
    task: str | None
    """None for the average over several tasks."""
    criterion: str | None
    scale: str
    """The ends of a rating's scale, such as "1 to 5"."""
    ranks: pd.DataFrame
    gaps: pd.DataFrame
    """``model_a`` is the one ranked higher; ``first`` and ``second`` are their rows in ``ranks``.
    ``ahead`` is 1 where it is clearly ahead, -1 where it is clearly behind, and otherwise 0."""
    outcome: Outcome
    level: float
    corrected: bool
    reach: tuple[float, float]
    """The range of all the criterion's boards, so that their charts share an axis."""

    @property
    def contenders(self) -> pd.DataFrame:
        """The models that could be first, because none is clearly ahead of them."""
        return self.ranks[self.ranks["rank_lower"] == 1]

    def gap(self, model: str, other: str) -> Span:
        """One model's lead over another: where they met, its win rate less an even one."""
        gaps = self.gaps[self.gaps["model_a"].isin([model, other])]
        row = gaps[gaps["model_b"].isin([model, other])].iloc[0]
        lead = Span(*row[list(Span._fields)])
        if met := span(row, HEAD_TO_HEAD[0]):
            lead = Span(*(figure - 0.5 for figure in met))
        return lead if row["model_a"] == model else Span(-lead.estimate, -lead.upper, -lead.lower)

    def chart(self) -> Intervals:
        counted = "answers" in self.ranks
        lines = []
        for row in self.ranks.to_dict("records"):
            cells = (rank_range(row), *counts(row)) if counted else (rank_range(row),)
            lines.append(line(wording.name(row["model"]), row, self.corrected, *cells))
        return Intervals(
            title=self.title + f", rated {self.scale}" * bool(self.scale),
            of="Model",
            measure=self.outcome.words.figure,
            level=self.level,
            lines=lines,
            columns=("Rank", "Answers", "Labels") if counted else ("Rank",),
            mark=self.outcome.even,
            reach=self.reach,
            units=self.outcome.units,
        )


def rank_range(row: dict[str, float]) -> str:
    best, worst = row["rank_lower"], row["rank_upper"]
    return f"{best:.0f}" if best == worst else f"{best:.0f}–{worst:.0f}"


def line(label: str, row: dict[str, float], corrected: bool, *cells: str) -> Line:
    figures = Span(row["estimate"], row["lower"], row["upper"])
    return Line(label, figures, span(row, "raw") if corrected else None, cells)


def counts(row: dict[str, float]) -> tuple[str, str]:
    unchecked = ", unchecked" * (str(row.get("basis")) == "unchecked" and not row["labels"])
    return f"{row['answers']:,.0f}", f"{row['labels']:,.0f}{unchecked}"


def winners_first(pairs: pd.DataFrame) -> pd.DataFrame:
    """Pairs turned so that ``model_a`` won more often, with the ``verb`` to put between the two."""
    names = {"model_a": "model_b", "model_b": "model_a", "win": "loss", "loss": "win"}
    lost = pairs[pairs["estimate"] < 0.5].rename(columns=names)
    for figure in ("estimate", "raw", "length_controlled"):
        if figure in lost:
            ends = [f"{figure}_{end}".removeprefix("estimate_") for end in ("lower", "upper")]
            lost[[figure, *ends]] = 1 - lost[[figure, *ends[::-1]]].to_numpy()
    table = pd.concat([pairs[~(pairs["estimate"] < 0.5)], lost])
    cases = {"beats": table["lower"] > 0.5, "may beat": table["estimate"] > 0.5005}
    table["verb"] = np.select(list(cases.values()), list(cases), "is level with")
    return table.sort_values("estimate", ascending=False, kind="stable", ignore_index=True)


def heading(criterion: str | None, task: str | None, tasks: int) -> str:
    """Beside a criterion, the only task goes without saying."""
    parts = [criterion] if wording.is_named(criterion, "criterion") else []
    if wording.is_named(task) and (tasks > 1 or not parts):
        parts.append(task)
    whole = "All tasks" if task is None else "All questions"
    return " · ".join(map(wording.name, parts)) or whole


def find_boards(
    outcome: Outcome,
    tables: tuple[pd.DataFrame, ...],
    level: float,
    criterion: str | None = None,
    scale: str = "",
) -> list[Board]:
    """Those over all tasks first, then each task's.

    ``tables`` are a result's estimates, averages, ranks and differences, on one criterion.
    """
    estimates, averages, ranks, differences = tables
    raw = _raw_ranks(estimates, level) if outcome.has_opponent else pd.concat([estimates, averages])
    raw = raw.filter(["task", "model", *_FACTS])
    ranks = ranks.astype({"task": "str"}).merge(raw.astype({"task": "str"}), how="left")
    ranks = ranks if "group" in ranks else ranks.assign(group=1)
    gaps_of, boards, tasks = dict(_by_task(differences)), [], estimates["task"].nunique()
    for task, models in _by_task(ranks):
        title = heading(criterion, task, tasks)
        for group, own in models.groupby("group"):
            board = Board(
                title=title + (f", group {group}" if models["group"].nunique() > 1 else ""),
                task=task,
                criterion=criterion,
                scale=scale,
                ranks=own.reset_index(drop=True),
                gaps=_ordered(gaps_of.get(task, differences[:0]), own["model"]),
                outcome=outcome,
                level=level,
                corrected=bool((estimates["basis"] != "unchecked").any()),
                reach=(ranks["lower"].min(), ranks["upper"].max()),
            )
            boards.append(board)
    return sorted(boards, key=lambda board: board.task is not None)


def main_boards(boards: list[Board]) -> list[Board]:
    """For each criterion, the ranking over all tasks if it ranks anything, or else each task's."""
    main = []
    for criterion in dict.fromkeys(board.criterion for board in boards):
        own = [board for board in boards if board.criterion == criterion]
        overall = [board for board in own if board.task is None]
        tasks = [board for board in own if board.task is not None]
        main += overall if overall and _ranks_fairly(overall, tasks) else tasks
    return main


def _ranks_fairly(overall: list[Board], tasks: list[Board]) -> bool:
    """Scores on different tasks say nothing of which model is better."""

    def pairs(boards: list[Board]) -> set[frozenset[str]]:
        sides = (one.gaps[["model_a", "model_b"]].to_numpy() for one in boards)
        return {frozenset(pair) for part in sides for pair in part}

    if all(board.gaps.empty for board in overall):
        return all(board.gaps.empty for board in tasks)
    gaps = overall[0].gaps
    return "paired" not in gaps or gaps["paired"].all() or pairs(overall) <= pairs(tasks)


def _by_task(table: pd.DataFrame) -> Iterator[tuple[str | None, pd.DataFrame]]:
    for task, part in table.groupby("task", dropna=False, sort=False):
        yield None if pd.isna(task) else task, part


def _raw_ranks(estimates: pd.DataFrame, level: float) -> pd.DataFrame:
    """Each model's figure against the field, by the uncorrected rates of the pairs."""
    uncorrected = estimates.dropna(subset="raw").reset_index(drop=True)
    if uncorrected.empty:
        return pd.DataFrame({"task": [], "model": []}, dtype="str")
    rates = uncorrected["raw"].to_numpy()
    raw, _ = rank_pairs(uncorrected.assign(estimate=rates), rates[None], level, [])
    return raw.rename(columns={"estimate": "raw"})[["task", "model", "raw"]]


def _ordered(gaps: pd.DataFrame, models: pd.Series) -> pd.DataFrame:
    place = pd.Index(models)
    gaps = gaps.assign(
        first=place.get_indexer(gaps["model_a"]),
        second=place.get_indexer(gaps["model_b"]),
        ahead=gaps["clear"] * np.sign(gaps["estimate"]).replace(0, 1).astype(int),
    )
    return gaps.query("0 <= first < second").sort_values(["first", "second"])
