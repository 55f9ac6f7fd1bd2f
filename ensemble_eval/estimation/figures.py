"""The tables of a result that follow from its draws, apart from the leaderboards."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit, logit

from ensemble_eval.calibration.baselines.raw import verdict
from ensemble_eval.calibration.checks import Replicates
from ensemble_eval.calibration.data import Floats, group_mean, number_rows
from ensemble_eval.calibration.duplicates import counted_lines, shared_labels
from ensemble_eval.calibration.estimands import Means, Members
from ensemble_eval.calibration.fit import of_rows
from ensemble_eval.calibration.intervals import Interval, interval
from ensemble_eval.calibration.length import length_controlled, nearest_to_equal
from ensemble_eval.estimation.draws import JointDraws, Wanted, cutpoints_of
from ensemble_eval.estimation.methods import DESIGN_BASED, Estimator
from ensemble_eval.estimation.notes import AT_EQUAL_LENGTH, cell_names
from ensemble_eval.estimation.scores import Scores
from ensemble_eval.estimation.vote_table import VoteTable, turned
from ensemble_eval.messages import listed
from ensemble_eval.tables import WEIGHT


def scores_of(
    estimator: Estimator, draws: JointDraws, raw: JointDraws, slices: Members | None = None
) -> Scores:
    """Each cell's or, given the slices' rows, each slice's."""
    vote_table, name = estimator.vote_table, "scores" if slices is None else "slices"
    votes = shared_labels(vote_table.votes)
    members = slices or Members.of_cells(votes)
    cell = members.cells(votes)
    cells, plain = votes.cells.take(cell), raw.figures(name)
    low, span = vote_table.ends(cells.criterion)
    facts = {
        "task": cells.task,
        "criterion": cells.criterion,
        "system": cells.system,
        "low": low,
        "span": span,
        "flipped": vote_table.flipped[cell],
        "answers": np.bincount(members.group),
        "labels": members.total(votes.labelled & ~vote_table.certain),
        "basis": estimator.basis[cell],
        "known": estimator.known[cell],
        "voted": ~np.isnan(plain.draws.estimate),
    }
    return Scores(
        names=vote_table.systems().iloc[cell].reset_index(drop=True),
        figures=draws.figures(name),
        raw=plain,
        facts=pd.DataFrame(facts),
    )


def win_tie_loss(estimate: pd.Series, ties: Floats) -> dict[str, Floats]:
    tie = np.minimum(ties, 2 * np.minimum(estimate, 1 - estimate))
    return {"win": estimate - tie / 2, "tie": tie, "loss": 1 - estimate - tie / 2}


def length_columns(
    estimator: Estimator,
    scores: Scores,
    expected: Floats,
    target: str,
    level: float,
    warnings: list[str],
) -> dict[str, Floats]:
    votes = estimator.vote_table.votes
    if "length" not in votes.covariates:
        return {}
    if (apart := nearest_to_equal(votes) != 0).any():
        warnings.append(
            f"{AT_EQUAL_LENGTH} keeps some of the effect of length in "
            f"{listed(cell_names(estimator.vote_table)[apart])}: one side is nearly always the "
            "longer, so it is taken at the closest lengths that occur."
        )
    rates = np.nan_to_num(scores.figures.draws.estimate, nan=0.5), scores.figures.of(target).T
    rng = np.random.default_rng(estimator.seed)
    estimate, draws = length_controlled(votes, expected, *rates, rng)
    return scores.columns("length_controlled", interval(draws.T, level, estimate))


def shares(estimator: Estimator, draws: JointDraws, target: str, level: float) -> pd.DataFrame:
    """For each level but the lowest, the share of the ratings at or above it."""
    vote_table, count = estimator.vote_table, cutpoints_of(estimator.vote_table.votes)
    votes = vote_table.votes
    levels = np.array([np.r_[x[1:], [np.nan] * count][:count] for x in votes.levels])
    if estimator.method in DESIGN_BASED:
        mean = draws.figures().draws.estimate
        found = _design_based_shares(estimator, levels, mean, target, level)
    else:
        found = draws.figures("shares").interval(target, level)
    cell = np.arange(len(votes.cells)).repeat(count)
    criterion, at = votes.cells.criterion[cell], levels[votes.cells.criterion].ravel()
    table = (
        vote_table.systems().iloc[cell].assign(level=vote_table.in_units(at, criterion).round(9))
    )
    table = table.assign(**{name: x.round(6) for name, x in found._asdict().items()})
    rated = np.array([not scale.yes for scale in vote_table.scales])[criterion]
    return table[~np.isnan(at) & estimator.known[cell] & rated].reset_index(drop=True)


def _design_based_shares(
    estimator: Estimator, levels: Floats, mean: Floats, target: str, level: float
) -> Interval:
    """The same estimator, on whether a label reaches each level in turn. The shares are then
    tilted to add up to the ``mean``."""
    votes, found = estimator.votes, []
    lines = counted_lines(votes.lines)
    for at in levels.T:
        label = np.full(len(votes.cell), np.nan)
        reached = lines.value >= at[votes.criterion[lines.row]] - 1e-6
        label[votes.labelled] = group_mean(number_rows(lines.row)[0], 1.0 * reached)
        figures = JointDraws(estimator, estimator.design_based(label), Wanted()).figures()
        found.append(replace(figures, step=np.ones_like(figures.step)).interval(target, level))
    falling = np.minimum.accumulate(np.array(found), axis=0)
    share, lower, upper = falling.transpose(1, 2, 0)
    steps = np.nan_to_num(np.diff(levels, prepend=0))[votes.cells.criterion]
    log_odds, stride = logit(share.clip(1e-4, 1 - 1e-4)), 8.0
    while stride > 1e-7:
        log_odds += stride * np.sign(mean - (steps * expit(log_odds)).sum(axis=1))[:, None]
        stride /= 2
    share = np.where(lower < upper, expit(log_odds), share)
    return Interval(
        *(x.ravel() for x in (share, np.minimum(lower, share), np.maximum(upper, share)))
    )


def checks(scores: Scores, labels: Floats, found: Replicates | None, level: float) -> pd.DataFrame:
    """The posterior predictive check of each cell that has labels."""
    found = found or Replicates(np.zeros(0, int), np.zeros(0), np.zeros((0, 1)))
    own = scores.take(found.cell)
    replicated = own.columns("estimate", interval(found.drawn, level, found.drawn.mean(axis=1)))
    return own.names.assign(
        labels=labels[found.cell].astype(int),
        observed=own.in_units(found.observed),
        expected=replicated.pop("estimate"),
        **replicated,
        p_value=found.p_value,
    )


def judge_scores(vote_table: VoteTable) -> pd.DataFrame:
    """Each judge's own figure, among the votes that it cast and on its own scale."""
    votes, systems = vote_table.votes, vote_table.systems()
    tables = [systems[:0].assign(judge="", score=0.0, votes=0, on_scale=False)]
    for name in vote_table.judges_as_given:
        if name in vote_table.exact_judges:
            value, on_scale = vote_table.exact_judges[name], np.ones(len(votes.cells), bool)
        elif name in vote_table.judges:
            own = votes.with_judges(np.array([vote_table.judges.index(name)]))
            on_scale = own.on_scale[votes.cells.criterion, 0]
            value = verdict(own) if votes.family.probabilities else own.value[:, 0].astype(float)
        else:
            continue
        fit = of_rows(value)
        score = turned(Means(votes, fit)(fit.point, None)[:, 0], vote_table.flipped)
        score = score.clip(0) if votes.checklists else score
        score = np.where(on_scale, vote_table.in_units(score, votes.cells.criterion), score)
        count = votes.total(~np.isnan(value)).astype(int)
        tables.append(systems.assign(judge=name, score=score, votes=count, on_scale=on_scale))
    table = pd.concat(tables).sort_index(kind="stable").reset_index(drop=True)
    return table.drop(columns="on_scale") if votes.family.probabilities else table


def answers(estimator: Estimator, expected: Floats) -> pd.DataFrame:
    vote_table = estimator.vote_table
    votes, label = vote_table.votes, np.full(len(expected), np.nan)
    label[vote_table.judged] = shared_labels(estimator.votes).label
    label[vote_table.certain] = np.nan
    if estimator.taught is not None:
        votes = replace(votes, value=estimator.taught)
    vote = np.where(np.isnan(vote_table.exact), votes.score, vote_table.exact)
    expected = np.where(estimator.known[votes.cell], expected, np.nan)
    basis = estimator.basis[~vote_table.certain_cells]
    if not basis.any() and votes.family.probabilities and not votes.labelled.any():
        # Nothing has checked the judges, so their mean vote is all that can be said of a row.
        expected = vote
    elif estimator.method == "raw":
        expected = vote
    elif votes.by_raters is None:
        expected = np.where(np.isnan(label), expected, label)
    columns = {"vote": vote, "label": label, vote_table.outcome.expectation: expected}
    return vote_table.keys.assign(
        **({WEIGHT: votes.checklists.points} if votes.checklists else {}),
        **{
            name: vote_table.in_units(
                turned(values.astype(float).clip(0, 1), vote_table.swapped), votes.criterion
            )
            for name, values in columns.items()
        },
    )
