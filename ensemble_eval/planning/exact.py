"""The plan for a job that an exact judge grades: no label can narrow it, only more questions."""

import math
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from ensemble_eval.messages import listed
from ensemble_eval.planning.costs import judge_costs
from ensemble_eval.planning.goals import Goal, money
from ensemble_eval.planning.results import PANEL, POINT, Plan
from ensemble_eval.planning.widths import Job
from ensemble_eval.run.source import Source


def exact_plan(
    source: Source, job: Job, goal: Goal, costs: Mapping[str, float], hour_cost: float, seed: int
) -> Plan:
    vote_table, names = source.vote_table, list(source.vote_table.exact_judges)
    prices = judge_costs(replace(vote_table, judges=names), costs, hour_cost)
    shares = [pd.notna(given).mean() for given in vote_table.exact_judges.values()]
    cost = float(prices["cost"] @ shares / vote_table.certain.mean() * job.size)
    pilot = source.calibrate(
        method="raw", target="population", level=job.level, seed=seed, by=(), over=None
    ).estimates
    width = float((pilot["upper"] - pilot["lower"]).mean()) * (job.target == "population")
    width *= math.sqrt(len(vote_table.keys) / job.size)
    point = dict.fromkeys(POINT, 1.0) | {
        "judges": names,
        "cascade": None,
        "labels": 0,
        "cost": cost,
        "width": width,
        "description": f"{listed(names)} (exact)",
        "judging_cost": cost,
        "label_cost": 0.0,
    }
    rows = f"{job.size:,} {source.outcome.words.planned or source.outcome.words.judged}s"
    summary = [
        f"With {point['description']} no label is needed. On {rows} that gives {job.reach(width)} "
        f"for {money(cost)}."
    ]
    if goal.width is not None and width > goal.width:
        needed = math.ceil(job.size * (width / goal.width) ** 2)
        summary.insert(
            0, f"Only more questions can reach {job.reach(goal.width)}: about {needed:,} rows."
        )
    elif goal.budget is not None and cost > goal.budget:
        summary.insert(0, f"Nothing fits the budget: the cheapest plan costs {money(cost)}.")
    notes = []
    if not vote_table.certain.all():
        notes.append("The plan takes every row of the job to get an exact verdict.")
    if vote_table.judges:
        notes.append(
            f"To plan a job that only {listed(vote_table.judges)} can grade, score the pilot with "
            "the exact verdicts as --labels."
        )
    return Plan(
        summary=tuple(summary),
        notes=tuple(notes),
        chosen=point if len(summary) == 1 else None,
        frontier=pd.DataFrame([point], columns=POINT),
        panels=pd.DataFrame([point], columns=PANEL),
        baselines=pd.DataFrame(columns=["name", *POINT]),
        costs=prices,
        size=job.size,
        _records=source.judges,
        _rubric=source.outcome.rubric,
        _measures=source.outcome.measures,
    )
