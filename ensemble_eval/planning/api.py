"""``plan``: which judges and how many labels to use on a coming job."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from ensemble_eval.errors import InputError
from ensemble_eval.estimation.api import check_settings
from ensemble_eval.estimation.heads import with_heads
from ensemble_eval.planning import goals
from ensemble_eval.planning.costs import judge_costs
from ensemble_eval.planning.exact import exact_plan
from ensemble_eval.planning.options import Forecaster, Option
from ensemble_eval.planning.pilot import study
from ensemble_eval.planning.results import PANEL, POINT, Plan
from ensemble_eval.planning.search import Optimism, Search
from ensemble_eval.planning.widths import Job
from ensemble_eval.progress import progress
from ensemble_eval.readers.rubric import Scale
from ensemble_eval.run.source import RunLike, Source, open_source

_LARGEST_JOB = 10**9


def plan(
    run: RunLike,
    labels: pd.DataFrame | None = None,
    *,
    rows: pd.DataFrame | None = None,
    budget: float | None = None,
    width: float | None = None,
    agreement: float | None = None,
    size: int | None = None,
    label_cost: float = 0.5,
    costs: Mapping[str, float] | None = None,
    hour_cost: float = 0.1,
    target: str | None = None,
    level: float | None = None,
    seed: int | None = None,
    scale: Scale | None = None,
    exact: Sequence[str] | None = None,
) -> Plan:
    """Choose the judges and the number of labels for a coming job, from a pilot.

    With neither ``budget`` nor ``width``, the plan is the bend of the frontier.

    Args:
        run: The pilot: a run folder, or a table of verdicts.
        labels: With a table of verdicts, its labels. By default the ``label`` column of ``rows``.
        rows: With a table of verdicts, its answers or pairs.
        budget: Find the narrowest plan within this sum of money.
        width: Find the cheapest plan whose intervals have this mean width. ±2 points is 0.04.
            On ratings it is in points of the scale.
        agreement: Use only panels that grade this share of single answers as people do or, on
            ratings, that have this correlation with them.
        size: The job's answers or comparisons, over all models and tasks. By default the pilot's.
        label_cost: The price of one human label.
        costs: Judges' prices for one row, by name. Others cost what they did in the pilot.
        hour_cost: The price of an hour, for judges that recorded time but no money.
        target: ``population`` or ``benchmark``, as in ``calibrate``. By default the run's.
        level: The probability that each interval holds. By default the run's.
        seed: By default the run's.
        scale: With a table of verdicts, the scale on which its labels are ratings.
        exact: The judges whose verdicts are the truth, as in ``calibrate``.

    Returns:
        The chosen plan, and the frontier of cost against width.

    Raises:
        InputError: The pilot or an argument cannot be used, or no panel has that agreement.
    """
    costs = costs or {}
    _check(budget, width, agreement, [label_cost, hour_cost, budget or 0, *costs.values()])
    source = open_source(run, labels, rows, scale, exact=exact)
    _check_width(width, source)
    settings, cells = source.settings, len(source.vote_table.votes.cells)
    seed = settings.seed if seed is None else seed
    job = Job(
        size=len(source.vote_table.keys) if size is None else size,
        label_cost=label_cost,
        level=settings.level if level is None else level,
        target=target or settings.target,
        units=source.outcome.units,
    )
    check_settings("auto", job.target, job.level, seed)
    if not cells <= job.size <= _LARGEST_JOB:
        raise InputError(
            f"The size counts the rows of all models and tasks: give {cells} to {_LARGEST_JOB:,}."
        )

    vote_table = source.vote_table
    if vote_table.certain.any() and vote_table.votes.total(vote_table.certain).all():
        return exact_plan(source, job, goals.Goal(budget, width), costs, hour_cost, seed)

    prices, pilot = judge_costs(source.vote_table, costs, hour_cost), study(source, seed)
    each = prices["cost"].to_numpy()
    forecaster = Forecaster(source, pilot, each, job)
    search = Search(forecaster.measure.trial(seed), np.where(pilot.known, each, np.inf), seed)
    best_judge, its_optimism = search.best_judge() or (pilot.as_run, Optimism())
    designs = search.finalists() | {pilot.as_run: Optimism(), best_judge: its_optimism}
    priced = {}
    with progress("Pricing the panels", len(designs)) as advance:
        for design, optimism in designs.items():
            priced[design] = forecaster.option(design, optimism)
            advance(1)
    baselines = {
        "labels only": forecaster.labels_only(),
        "best judge on everything": priced[best_judge],
        "whole panel": priced[pilot.as_run],
    }

    options = _agreeing(list(priced.values()), agreement)
    goal, counts = goals.Goal(budget, width), goals.ladder(forecaster.fewest, job.size)
    points = [point for option in options for point in option.points(counts)]
    chosen = goal.best(options)
    frontier = goals.frontier(points, chosen)
    if budget is None and width is None:
        chosen = goals.knee(frontier)
    words = source.outcome.words
    noun = f"{words.planned or words.judged}s"
    summary = [goals.verdict(goal, chosen, sorted(points, key=lambda p: p["cost"]), job, noun)]
    if chosen is not None:
        best = f"the best judge on everything ({priced[best_judge].facts['description']})"
        for name, option in (
            ("using only labels", baselines["labels only"]),
            (best, priced[best_judge]),
        ):
            summary.append(goals.comparison(name, option, goal, chosen))
    affordable = [p for p in frontier if budget is None or p is chosen or p["cost"] <= budget]
    beside = [
        p | {"name": name} for name, option in baselines.items() for p in option.points(counts)
    ]
    return Plan(
        summary=tuple(summary),
        notes=(*pilot.notes, *_notes(source, prices, chosen)),
        chosen=chosen,
        frontier=pd.DataFrame(affordable, columns=POINT),
        panels=_by_agreement(list(priced.values())),
        baselines=pd.DataFrame(beside, columns=["name", *POINT]),
        costs=prices,
        size=job.size,
        _records=source.judges,
        _rubric=source.outcome.rubric,
        _measures=source.outcome.measures,
    )


def _check(
    budget: float | None, width: float | None, agreement: float | None, amounts: Sequence[float]
) -> None:
    if budget is not None and width is not None:
        raise InputError("Give a budget or a width, not both: each decides the other.")
    if agreement is not None and not 0 <= agreement <= 1:
        raise InputError(f"An agreement of {agreement:g} is not between 0 and 1. Give, say, 0.9.")
    if wrong := [amount for amount in amounts if not 0 <= amount < math.inf]:
        raise InputError(
            f"{wrong[0]:g} is not an amount of money. Give a number that is 0 or more."
        )


def _check_width(width: float | None, source: Source) -> None:
    outcome, span = source.outcome, max(one.high - one.low for one in source.vote_table.scales)
    if width is not None and not 0 < width < span:
        raise InputError(
            f"A width of {width:g} is not between 0 and {span:g}. For "
            f"±{outcome.units.size(span / 50)}, give {span / 25:g}."
        )


def _agreeing(options: list[Option], least: float | None) -> list[Option]:
    enough = [one for one in options if least is None or one.facts["agreement"] >= least]
    if not enough:
        best = max(options, key=lambda option: option.facts["agreement"]).facts
        raise InputError(
            f"No panel reaches an agreement of {least:g}. The best is {best['description']}, "
            f"at {best['agreement']:.3f}. Ask for less, or add a better judge to the pilot."
        )
    return enough


def _by_agreement(options: list[Option]) -> pd.DataFrame:
    table = pd.DataFrame([option.facts for option in options], columns=PANEL)
    table = table.sort_values(["judging_cost", "agreement"], ascending=[True, False])
    better = table["agreement"] > table["agreement"].cummax().shift(fill_value=-1)
    return table[better].reset_index(drop=True)


def _notes(source: Source, prices: pd.DataFrame, chosen: goals.Point | None) -> list[str]:
    notes = []
    hosted = [judge.name for judge in source.judges if "openai:" in (judge.spec or "")]
    timed = prices["source"].eq("time") & prices["judge"].isin(hosted)
    for rows, how in ((prices["source"] == "unknown", "free"), (timed, "the time that they took")):
        if rows.any():
            notes.append(
                f"No price is known for {', '.join(prices['judge'][rows])}, so they count as "
                f"{how}. State one with --cost JUDGE=PRICE."
            )
    if source.settings.method not in ("auto", "anchored"):
        notes.append(f"The widths are the default method's, not {source.settings.method}'s.")
    if source.settings.head and with_heads(source.vote_table, source.profile, source.texts).lessons:
        notes.append(
            "The plan goes by the judges' own votes, as a cascade does. Labels have taught them "
            "better ones here, so the intervals may be narrower than planned."
        )
    if chosen is not None:
        if not chosen["labels"]:
            notes.append("With no labels the width rests on an allowance for the judges' bias.")
        if recorded := [j.name for j in source.judges if j.name in chosen["judges"] and not j.spec]:
            notes.append(
                f"We cannot run {', '.join(recorded)} ourselves. Give the new job's verdicts with "
                "--verdicts, or give each such judge a spec in the panel file."
            )
    return notes
