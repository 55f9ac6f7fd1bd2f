"""What people ask of a leaderboard: averages over tasks, ranks, and who beats whom."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from ensemble_eval.calibration.data import Floats, Ints
from ensemble_eval.calibration.differences import Averaged, Leaderboard, Unpaired, standings
from ensemble_eval.calibration.intervals import Interval
from ensemble_eval.charts.wording import on_task
from ensemble_eval.errors import InputError
from ensemble_eval.estimation.draws import JointDraws
from ensemble_eval.estimation.methods import Estimator
from ensemble_eval.estimation.scales import AVERAGE, average_of, check_averageable
from ensemble_eval.estimation.scores import Scores, scaled
from ensemble_eval.judges.criteria import Criterion
from ensemble_eval.messages import listed

_ENDS = ["estimate", "lower", "upper"]


class Tables(NamedTuple):
    estimates: pd.DataFrame
    averages: pd.DataFrame
    ranks: pd.DataFrame
    differences: pd.DataFrame
    draws: Floats
    more_scales: tuple[Criterion, ...] = ()
    """Of the figures that average the criteria."""
    next_battles: pd.DataFrame | None = None
    assumptions: tuple[str, ...] = ()


class _Part(NamedTuple):
    """One criterion's scores, or their average, and each task's differences."""

    scores: Scores
    estimates: pd.DataFrame
    leaderboards: list[Leaderboard]
    unchecked: list[Leaderboard]
    """The judges' own differences, where no label has measured the judges."""


def score_leaderboards(
    estimator: Estimator,
    draws: JointDraws,
    raw: JointDraws,
    scores: Scores,
    estimates: pd.DataFrame,
    target: str,
    level: float,
    average_criteria: bool,
    warnings: list[str],
) -> Tables:
    """Ranks and differences in each task and, with several tasks, of the averages.

    Each pair of models is compared on the questions that both answered.
    """
    scales, task, criterion = estimator.vote_table.scales, scores["task"], scores["criterion"]

    def leaderboards(cells: Ints, unchecked: bool = False) -> list[Leaderboard]:
        """For each task of these cells: on its one criterion, or on the average of several."""
        if unchecked and (estimator.method != "anchored" or estimator.checked[cells].any()):
            return []
        source, found = raw if unchecked else draws, []
        for own in (cells[task[cells] == one] for one in np.unique(task[cells])):
            parts = (own[criterion[own] == one] for one in np.unique(criterion[own]))
            each: list[Leaderboard] = [source.paired(x, target, unchecked) for x in parts]
            found.append(each[0] if len(each) == 1 else Averaged(each, same_questions=True))
        return found

    parts, unranked = [], []
    for number in range(len(scales)):
        own = criterion == number
        if len(cells := np.flatnonzero(own & scores["known"])):
            table = estimates.iloc[cells].reset_index(drop=True)
            parts.append(
                _Part(scores.take(cells), table, leaderboards(cells), leaderboards(cells, True))
            )
        else:
            unranked.append(scores.take(own).averaged("task").table(target, level, False))
    all_draws = scores.draws(target)
    more: tuple[Criterion, ...] = ()
    if average_criteria and len(scales) > 1:
        check_averageable(scales)
        whole = _complete(scores)
        mean = scores.take(whole).averaged("criterion")
        mean.names.insert(1, "criterion", AVERAGE)
        worst, best = (average := average_of(estimator.vote_table)).ends
        mean.facts[["low", "span"]] = worst, best - worst
        parts.append(
            _Part(mean, mean.table(target, level), leaderboards(whole), leaderboards(whole, True))
        )
        estimates = pd.concat([estimates, parts[-1].estimates], ignore_index=True)
        all_draws, more = np.c_[all_draws, mean.draws(target)], (average,)

    about: list[str] = []
    found = [_standings(part, target, level, about) for part in parts]
    # Each criterion would give the same advice, with other examples.
    warnings += reversed({text.rpartition(". ")[2]: text for text in about[::-1]}.values())
    if not found:
        nobody = scores.take(np.arange(1))
        part = _Part(nobody, estimates[:1], leaderboards(np.arange(1)), [])
        found = [tuple(table[:0] for table in _standings(part, target, level, []))]
    found += [(table, *(x[:0] for x in found[0][1:])) for table in unranked]
    averages, ranks, differences = (
        pd.concat(tables, ignore_index=True) for tables in zip(*found, strict=True)
    )
    return Tables(estimates, averages, ranks, differences, all_draws, more)


def _complete(scores: Scores) -> Ints:
    """The cells of the models that have a figure on every criterion of their task."""
    asked = scores.facts.groupby("task")["criterion"].transform("nunique")
    whole = scores.facts.groupby(["task", "system"])["known"].transform("sum") == asked
    if not whole.any():
        raise InputError(
            "No model has a figure on every criterion, so there is nothing to average. Label some "
            "rows on each."
        )
    return np.flatnonzero(whole)


def _standings(
    part: _Part, target: str, level: float, warnings: list[str]
) -> tuple[pd.DataFrame, ...]:
    """The averages over tasks, the ranks and the differences."""
    scores, tasks, span = part.scores, len(part.leaderboards), part.scores["span"][0]
    means = scores.averaged("task")
    averages = means.table(target, level, with_mode=False)
    found = [
        ranked(table["task"].iloc[0], table, leaderboard, level, own, span)
        for (_, table), leaderboard, own in zip(
            part.estimates.groupby(scores["task"]),
            part.leaderboards,
            [*part.unchecked, *[None] * tasks][:tasks],
            strict=True,
        )
    ]
    if tasks > 1:

        def overall(leaderboards: list[Leaderboard]) -> Leaderboard:
            """With no task in common, all that can be compared is each model's own average."""
            figures, leaderboard = means.figures, Averaged(leaderboards)
            return Unpaired(
                leaderboard.models, figures.draws.estimate, figures.of(target), leaderboard
            )

        own = overall(part.unchecked) if part.unchecked else None
        found.append(ranked(None, averages, overall(part.leaderboards), level, own, span))
        if len(lacking := averages["model"][averages["tasks"] < tasks]):
            warnings.append(
                f"{listed(lacking.tolist())} did not answer every task. Averages over different "
                "tasks cannot be compared, so each overall gap, and the ranks, use the tasks that "
                "both models answered."
            )
    ranks, gaps = joined(found)
    gaps[_ENDS] = np.column_stack(scaled(Interval(*gaps[_ENDS].to_numpy().T), 0, span)).round(12)
    gaps["paired"] = gaps["shared"] > 0
    warnings += _about_unlike(gaps)
    for name in scores.names.columns.difference(["task", "model"]):
        for table in (ranks, gaps):
            table.insert(1, name, scores.names[name][0])
    return averages, ranks, gaps


def _about_unlike(gaps: pd.DataFrame) -> list[str]:
    def pairs(chosen: pd.Series, detail: str = "") -> str:
        rows = gaps[chosen].sort_values("left_out", ascending=False, kind="stable")
        names = [
            f"{row['model_a']} and {row['model_b']}" + on_task(row["task"]) + detail.format(**row)
            for row in rows.head(4).to_dict("records")
        ]
        return "; ".join(names) + (f"; and {len(rows) - 4:,} more pairs" if len(rows) > 4 else "")

    warnings, in_task = [], gaps["task"].notna()
    if (partial := in_task & (gaps["left_out"] > 0)).any():
        warnings.append(
            "Not every model answered the same questions: "
            f"{pairs(partial, ' share {shared:,}, and {left_out:,} were left out')}. Gaps and "
            "ranks use the shared questions, while each score is on the model's own. If a run "
            "was cut short, finish it."
        )
    if (unpaired := ~gaps["paired"] & (in_task | gaps["paired"][in_task].all())).any():
        warnings.append(
            f"No question is common to {pairs(unpaired)}, so their gap is unpaired, and includes "
            "any difference between their questions. If they did answer the same ones, give "
            "those the same task and id, and see that the judges voted on them."
        )
    return warnings


def ranked(
    task: str | None,
    figures: pd.DataFrame,
    leaderboard: Leaderboard,
    level: float,
    unchecked: Leaderboard | None = None,
    direction: float = 1,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The ranks and leads of the models in ``figures``, in the order of ``leaderboard``.

    ``direction`` is negative where a lower figure is the better.
    """
    figures = figures[["model", *_ENDS]].reset_index(drop=True)
    estimate = direction * figures["estimate"].to_numpy()
    ranks, gaps = standings(leaderboard, estimate, level, unchecked)
    models = figures["model"].to_numpy()
    names = {"model_a": models[gaps.pop("first")], "model_b": models[gaps.pop("second")]}
    table = figures.iloc[np.asarray(ranks.pop("model"))].assign(**ranks)
    table.insert(0, "task", task)
    return table, pd.DataFrame({"task": task} | names | gaps)


def joined(
    leaderboards: list[tuple[pd.DataFrame, pd.DataFrame]],
) -> tuple[pd.DataFrame, pd.DataFrame]:
    ranks, gaps = (
        pd.concat(tables, ignore_index=True) for tables in zip(*leaderboards, strict=True)
    )
    return ranks, gaps
