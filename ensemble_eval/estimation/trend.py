"""``Result.trend``: each period's figure, and its change from the periods before."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import ndtri

from ensemble_eval.calibration.data import (
    Bools,
    Floats,
    Ints,
    group_mean,
    indicator,
    number_rows,
    ratio,
)
from ensemble_eval.calibration.estimands import Draws, Members
from ensemble_eval.calibration.fit import Fit
from ensemble_eval.calibration.intervals import Figures, interval
from ensemble_eval.calibration.periods import Periods, panel_vote
from ensemble_eval.estimation.draws import JointDraws, Wanted
from ensemble_eval.estimation.methods import Estimator
from ensemble_eval.estimation.scales import AVERAGE, average_of
from ensemble_eval.estimation.scores import named_interval, scaled
from ensemble_eval.estimation.vote_table import VoteTable
from ensemble_eval.readers.periods import column_and_unit, timeline

STEADY_PERIODS = 20
"""So many periods with no change raise a false alarm as often as one gap does."""
_FEWEST_FRESH = 20


def find_periods(vote_table: VoteTable, over: str) -> tuple[Periods, list[object]]:
    """The periods of the column that ``over`` names, and their names."""
    name, unit = column_and_unit(over, vote_table.columns)
    found = timeline(pd.Series(vote_table.column(name), name=name), unit)
    verdicts, row = vote_table.sources["verdicts"]
    judges = verdicts.filter(["judge", "judge_version"])
    judge = judges.groupby(list(judges), dropna=False, observed=True).ngroup().to_numpy()
    criterion = vote_table.votes.criterion
    group, first = number_rows(criterion, found.of_row)
    present = np.zeros((len(first), judge.max(initial=0) + 1), bool)
    present[group[row], judge] = True
    # A period that no judge has seen has not changed its judges.
    panel = pd.Series(np.unique(present, axis=0, return_inverse=True)[1]).where(present.any(axis=1))
    panel = panel.groupby(criterion[first]).transform(lambda own: own.ffill().bfill())
    panel = panel.fillna(0).to_numpy(int)[group]
    return Periods(found.of_row, found.weeks, panel, vote_table.failed), found.names


def missing_rows(vote_table: VoteTable, periods: Periods) -> Bools:
    """Those that have no label, and lack the vote of a judge that the others have."""
    votes = vote_table.votes
    return np.isnan(panel_vote(votes, periods)) & ~votes.labelled & np.isnan(vote_table.exact)


def alarm_level(level: float, series: int) -> float:
    """The chance of a false alarm in one period of one of so many series."""
    return (1 - level) / 2 / STEADY_PERIODS / series


def table(
    estimator: Estimator,
    periods: Periods,
    names: list[object],
    target: str,
    level: float,
    average_criteria: bool = False,
) -> pd.DataFrame:
    whole = estimator.vote_table
    group, first = number_rows(whole.votes.cell, periods.of_row)
    cell, period = whole.votes.cell[first], periods.of_row[first]
    apart = replace(
        estimator, vote_table=whole.split(Members(np.arange(len(group)), group)), periods=None
    )
    votes, raw = apart.vote_table.votes, _figures(apart, apart.raw)
    if estimator.carries_over:
        found = estimator.shifted[0]
        draws, null, wanted = found.draws, found.null, found.wanted
        checked = found.checked & ~whole.exact_cells[cell]
    else:
        own = _figures(apart, apart.fit)
        draws = Draws(own.draws.estimate, {name: own.of(name) for name in own.draws.of})
        wanted, checked = np.zeros(len(cell)), apart.checked
        # Where a period has no labels of its own, only the judges can raise an alarm.
        blind = (np.bincount(cell, ~checked) > 0)[cell, None]
        null = np.where(blind, raw.of("population"), draws.of["population"])
        null = _as_if_unchanged(null, raw, cell)
    known = checked | ~np.isnan(raw.draws.estimate)
    estimate, drawn = np.where(known, draws.estimate, np.nan), draws.of[target]

    # A period is compared with those under the same judges, if any came before it.
    step = _less_those_before(cell, periods.panel[first], votes.questions * known)
    rows = whole.systems().iloc[cell].reset_index(drop=True)
    mean, rows = sparse.eye_array(len(cell), format="csr"), rows.assign(period=period)
    average_criteria = average_criteria and len(whole.scales) > 1
    if average_criteria:
        mean, rows = _with_means(mean, rows, "criterion", AVERAGE)
    if rows["task"].nunique() > 1:
        mean, rows = _with_means(mean, rows, "task", None)
    example = mean.indices[mean.indptr[:-1]]
    changes = _normalised(mean.multiply(step.count_nonzero(axis=1) > 0)) @ step
    compared = changes.count_nonzero(axis=1) > 0
    low, span = whole.ends(votes.cells.criterion[example])
    if average_criteria:
        (worst, best), averaged = average_of(whole).ends, (rows["criterion"] == AVERAGE).to_numpy()
        low[averaged], span[averaged] = worst, best - worst
    levels = interval(mean @ drawn, level, mean @ estimate)
    change = interval(changes @ drawn, level, np.where(compared, changes @ estimate, np.nan))
    tested, count = changes @ null, mean.sign()
    series = rows.groupby([key for key in rows if key != "period"], dropna=False).ngroups
    headroom = tested.mean(axis=1) - ndtri(alarm_level(level, series)) * tested.std(axis=1)
    panels = pd.DataFrame({"cell": cell, "panel": periods.panel[first]})
    anew = ~panels.duplicated() & panels["cell"].duplicated()
    fresh = np.where(wanted > 0, np.maximum(10 * np.ceil(wanted / 10), _FEWEST_FRESH), 0)
    inexact = 1.0 * ~apart.vote_table.certain_cells
    return rows.assign(
        period=pd.Series(names).iloc[rows["period"]].to_numpy(),
        **scaled(levels, low, span)._asdict(),
        **named_interval("change", scaled(change, 0, span)),
        alarm=compared & (headroom < 0),
        headroom=np.where(compared, abs(span) * headroom, np.nan),
        raw=low + span * (mean @ raw.draws.estimate),
        answers=(count @ votes.size).astype(int),
        labels=(count @ votes.total(votes.labelled & ~whole.certain)).astype(int),
        missing=(count @ votes.total(missing_rows(whole, periods))).astype(int),
        basis=np.select(
            [count @ inexact == 0, count @ (inexact * ~checked) == 0],
            ["exact", "labels"],
            "unchecked",
        ),
        new_judges=count @ (1.0 * anew.to_numpy()) > 0,
        order=rows["period"],
        labels_wanted=(count @ np.minimum(fresh, votes.size - votes.labels)).astype(int),
    )


def _figures(apart: Estimator, fit: Fit) -> Figures:
    """Each period has pseudo-questions of its own, since shared ones would cancel in a change."""
    found = JointDraws(apart, fit, Wanted()).figures()
    return replace(found, system=np.arange(len(found.system)))


def _as_if_unchanged(draws: Floats, raw: Figures, cell: Ints) -> Floats:
    """With at least the variance that each period would have if it were like the rest of its
    series, as in a score test. A few answers that all failed would otherwise look certain."""
    variance = raw.of("population").var(axis=1) * raw.questions
    usual = group_mean(cell, variance, raw.questions)[cell]
    centre = draws.mean(axis=1, keepdims=True)
    return centre + np.sqrt(np.fmax(ratio(usual, variance), 1))[:, None] * (draws - centre)


def _less_those_before(cell: Ints, panel: Ints, size: Floats) -> sparse.csr_array:
    """The weights that give each period less the mean of those before. A first one has none."""
    blocks = []
    for own in np.split(np.arange(len(cell)), np.flatnonzero(np.diff(cell)) + 1):
        before = np.tri(len(own), k=-1) * size[own] * (size[own, None] > 0)
        alike = before * (panel[own, None] == panel[own])
        before = np.where(alike.any(axis=1, keepdims=True), alike, before)
        blocks.append(np.diag(1.0 * before.any(axis=1)) - _normalised(sparse.csr_array(before)))
    step = sparse.csr_array(sparse.block_diag(blocks))
    step.eliminate_zeros()
    return step


def _normalised(weights: sparse.sparray) -> sparse.csr_array:
    weights = sparse.csr_array(weights, dtype=float)
    weights.eliminate_zeros()
    return sparse.csr_array(weights / weights.sum(axis=1).clip(1e-300)[:, None])


def _with_means(
    weights: sparse.csr_array, rows: pd.DataFrame, key: str, name: str | None
) -> tuple[sparse.csr_array, pd.DataFrame]:
    """The rows and their weights, and after them each period's mean over ``key``, under a name."""
    group = rows.groupby([other for other in rows if other != key]).ngroup().to_numpy()
    first = np.unique(group, return_index=True)[1]
    means = rows.iloc[first].assign(**{key: pd.array([name] * len(first), "str")})
    more = _normalised(indicator(group, len(first))) @ weights
    return sparse.vstack([weights, more], format="csr"), pd.concat([rows, means], ignore_index=True)
