"""Outcomes that need no correction: an environment's reward, a test suite's, a harness's score."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ensemble_eval.calibration.data import Bools, Floats, Labels, Votes, number_rows, ratio
from ensemble_eval.errors import InputError
from ensemble_eval.estimation.vote_table import VoteTable, turned
from ensemble_eval.messages import counted, listed, listing
from ensemble_eval.outcomes import Outcome
from ensemble_eval.tables import EXACT_JUDGE, HARNESS_SCORED, LOG_LIKELIHOOD, flagged, name_rows

CONTRADICTED = "The labels contradict an exact judge"


def check_exact(names: Sequence[str], judges: Collection[str], outcome: Outcome) -> None:
    if names and not outcome.family.probabilities:
        raise InputError(
            "--exact needs verdicts of pass or fail, and these are ratings. Give ratings that are "
            "the truth as --labels, and add --no-exact."
        )
    if unknown := [name for name in names if name not in judges]:
        raise InputError(
            f"--exact: there is no judge {unknown[0]!r}. Use {listing(list(judges), 30)}, or "
            "--no-exact."
        )


def with_harness_scores(vote_table: VoteTable) -> VoteTable:
    """Set aside the rows on which the harness's score stands as it is."""
    votes, (verdicts, row) = vote_table.votes, vote_table.sources["verdicts"]
    flags = vote_table.column(LOG_LIKELIHOOD)
    exact = np.zeros(len(votes.cell), bool) if flags is None else flags.isin([True]).to_numpy()
    if (own := flagged(verdicts, HARNESS_SCORED).to_numpy()).any():
        # Labels, or a judge that needs no reference, make the metric one vote to be checked.
        task = votes.cells.task[votes.cell]
        others = row[~own & verdicts["verdict"].notna().to_numpy()]
        exact = exact | ~np.isin(task, np.r_[task[others], task[votes.labelled]]) & np.isin(
            task, task[row[own]]
        )
    scores = np.where(exact & np.isnan(vote_table.exact), votes.score, vote_table.exact)
    exact = exact | ~np.isnan(scores)
    if exact.any():
        votes = replace(
            votes,
            value=np.where(exact[:, None], np.nan, votes.value),
            abstained=votes.abstained & ~exact[:, None],
            label=np.where(np.isnan(scores), votes.label, np.nan),
        )
    active = np.flatnonzero((~np.isnan(votes.value) | votes.abstained).any(axis=0))
    return replace(
        vote_table,
        votes=votes.with_judges(active),
        judges=[vote_table.judges[number] for number in active],
        exact=scores,
    )


def with_exact_judges(vote_table: VoteTable, names: Sequence[str] | None) -> VoteTable:
    """Let these judges settle the rows that they voted on. ``None`` is those that a log names."""
    names = [names] if isinstance(names, str) else names
    names = _named_by_a_log(vote_table) if names is None else list(names)
    if not names:
        return vote_table
    check_exact(names, vote_table.judges_as_given, vote_table.outcome)
    given = {name: _verdicts_of(vote_table, name) for name in names}
    truth = _agreed(vote_table, given)
    votes, known = vote_table.votes, ~np.isnan(truth)
    others = [number for number, name in enumerate(vote_table.judges) if name not in given]
    votes = replace(votes, label=np.where(known, np.nan, votes.label))
    settled = replace(
        vote_table,
        votes=votes.with_judges(np.array(others, int)),
        judges=[vote_table.judges[number] for number in others],
        exact=np.where(known, truth, vote_table.exact),
        exact_judges=given,
    )
    warnings = [*_about_labels(vote_table, truth), *_about_verdicts(settled)]
    return replace(settled, warnings=[*vote_table.warnings, *warnings])


def with_truth_as_labels(vote_table: VoteTable) -> VoteTable:
    """With each exact verdict as a final label, by which the other judges can be measured."""
    votes, row = vote_table.votes, np.flatnonzero(vote_table.certain)
    if not len(row):
        return vote_table
    steps = len(votes.family.levels) - 1
    level = _rounded(votes, steps * np.nan_to_num(vote_table.exact)) / steps
    label, lines = np.where(vote_table.certain, level, votes.label), None
    if votes.by_raters is not None:
        final = Labels(row, np.zeros_like(row), label[row])
        lines = Labels(*map(np.concatenate, zip(votes.by_raters, final, strict=True)))
    return replace(vote_table, votes=replace(votes, label=label, by_raters=lines))


def stand_for_partial_credit(vote_table: VoteTable) -> Bools:
    """The rows that have partial credit, and a share of those that the exact judge missed.

    The model draws a pass on such a row as often as makes its mean credit right, and only the
    part of that credit which comes from whole passes counts in pass@k and pass^k.
    """
    votes, exact, partial = vote_table.votes, vote_table.exact, vote_table.partial_credit
    share = ratio(votes.total(exact * partial), votes.total(exact * vote_table.certain), empty=0)
    return partial | (_rounded(votes, share[votes.cell] * np.isnan(exact) * ~votes.labelled) > 0)


def _rounded(votes: Votes, values: Floats) -> Floats:
    """Whole numbers that keep the mean of a cell's rows with like votes, by systematic sampling.
    Identical answers are rounded alike."""
    whole, fraction = np.divmod(values, 1)
    answer, row = number_rows(votes.text, pd.factorize(values)[0])
    order = np.lexsort((fraction[row], votes.score[row], votes.cell[row]))
    up = np.zeros(len(row))
    up[order] = np.diff(np.floor(np.cumsum(fraction[row][order]) + 0.5), prepend=0)
    return whole + up[answer]


def _named_by_a_log(vote_table: VoteTable) -> list[str]:
    """A judge counts only if it is exact wherever it voted."""
    verdicts, _ = vote_table.sources["verdicts"]
    if EXACT_JUDGE not in verdicts or not vote_table.outcome.family.probabilities:
        return []
    cast = verdicts[verdicts["verdict"].notna()]
    judge = cast["judge"].astype("str")
    always = (cast[EXACT_JUDGE].astype("str") == judge).groupby(judge).all()
    return always.index[always].tolist()


def _verdicts_of(vote_table: VoteTable, name: str) -> Floats:
    """By row, from 0 at the worst to 1 at the best."""
    verdicts, row = vote_table.sources["verdicts"]
    own, value = (verdicts["judge"] == name).to_numpy(), np.full(len(vote_table.keys), np.nan)
    value[row[own]] = vote_table.outcome.votes(verdicts[own])
    worst, span = vote_table.ends(vote_table.votes.criterion)
    return turned(abs((value - worst) / span), vote_table.swapped)


def _agreed(vote_table: VoteTable, given: dict[str, Floats]) -> Floats:
    table = pd.DataFrame(given)
    least, most = table.min(axis=1).to_numpy(), table.max(axis=1).to_numpy()
    if (torn := least < most).any():
        raise InputError(
            f"--exact: {listed(list(given))} cannot all be the truth, since they differ on "
            f"{counted(int(torn.sum()), 'row')} "
            f"({name_rows(vote_table.keys[torn], vote_table.outcome.keys)}). Name only one."
        )
    return least


def _about_labels(vote_table: VoteTable, truth: Floats) -> list[str]:
    both = vote_table.votes.labelled & ~np.isnan(truth)
    # A person may well fail an answer that earned most of the credit.
    against = both & (abs(vote_table.votes.label - truth) == 1)
    if against.any():
        return [
            f"{CONTRADICTED} on {against.sum():,} of {counted(int(both.sum()), 'row')} "
            f"({name_rows(vote_table.keys[against], vote_table.outcome.keys)}). Its verdicts "
            "stand. If the labels are right, add --no-exact, so that they correct it."
        ]
    unused = f"An exact verdict takes the place of {counted(int(both.sum()), 'label')}."
    return [unused] * bool(both.any())


def _about_verdicts(vote_table: VoteTable) -> list[str]:
    found, names = [], listed(list(vote_table.exact_judges))
    votes, missing = vote_table.votes, np.isnan(vote_table.exact)
    # A task or a criterion that it never saw is simply one for the other judges.
    leaderboard = votes.cells.leaderboard[votes.cell]
    missing &= np.isin(leaderboard, leaderboard[vote_table.certain]) | ~vote_table.certain.any()
    if (missing := missing & ~votes.labelled).any():
        found.append(
            f"There is no verdict by {names} on {counted(int(missing.sum()), 'row')} "
            f"({name_rows(vote_table.keys[missing], vote_table.outcome.keys)}). They are taken to "
            "be missing at random, and are not exact. If they crashed or timed out through the "
            "model's fault, give them a verdict."
        )
    if (count := int(vote_table.partial_credit.sum())) and not vote_table.outcome.weighted:
        found.append(
            f"{names} gave a fraction on {counted(count, 'row')}. It counts as partial credit in "
            "the score, and as no pass in pass@k and pass^k. A judge that states a probability is "
            "not exact."
        )
    return found
