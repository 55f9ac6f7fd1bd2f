"""From arranged votes and labels to a result."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from numbers import Integral, Real

import numpy as np
import pandas as pd

from ensemble_eval.calibration.checks import predictive_check
from ensemble_eval.calibration.fit import TARGETS, draw_count
from ensemble_eval.calibration.inference import SampleCache
from ensemble_eval.calibration.intervals import HIGHEST_LEVEL
from ensemble_eval.errors import InputError
from ensemble_eval.estimation import figures, losses, notes, raters, slices, trend
from ensemble_eval.estimation.arena import Evidence
from ensemble_eval.estimation.claims import with_no_claims
from ensemble_eval.estimation.draws import JointDraws, Wanted
from ensemble_eval.estimation.exact import with_truth_as_labels
from ensemble_eval.estimation.features import Texts
from ensemble_eval.estimation.heads import Taught, with_heads
from ensemble_eval.estimation.leaderboard import score_leaderboards
from ensemble_eval.estimation.methods import METHODS, Estimator, check_method, check_weights
from ensemble_eval.estimation.next_battles import no_battles
from ensemble_eval.estimation.profiles import Profile, as_profile, find_profile, with_copies
from ensemble_eval.estimation.repeats import Sampling, find_repeats, repeats_table
from ensemble_eval.estimation.results import Result, no_shares, no_trend, scales_table
from ensemble_eval.estimation.strengths import pair_leaderboards
from ensemble_eval.estimation.styles import with_styles
from ensemble_eval.estimation.teaching import heads_table
from ensemble_eval.estimation.vote_table import VoteTable
from ensemble_eval.messages import counted
from ensemble_eval.readers.periods import columns_meant


def check_settings(method: str, target: str, level: float, seed: int) -> None:
    if method not in METHODS:
        raise InputError(f"Unknown method {method!r}. Choose from: {', '.join(METHODS)}.")
    if target not in TARGETS:
        raise InputError(f"Unknown target {target!r}. Choose from: {', '.join(TARGETS)}.")
    if not isinstance(level, Real) or not 0 < level < 1:
        raise InputError(f"The level must lie between 0 and 1, such as 0.95, not {level!r}.")
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"The seed must be a whole number, 0 or more, not {seed!r}.")


def result_of(
    vote_table: VoteTable,
    method: str,
    target: str,
    level: float,
    profile: Profile | str | os.PathLike[str] | None,
    seed: int,
    by: str | Sequence[str],
    key_answers: Callable[[], pd.Series],
    average_criteria: bool = False,
    cache: SampleCache | None = None,
    over: str | None = None,
    baseline: str | None = None,
    head: bool = True,
    texts: Texts | None = None,
) -> Result:
    method, by = "anchored" if method == "auto" else method, [by] if isinstance(by, str) else by
    asked, level, outcome = level, min(level, HIGHEST_LEVEL), vote_table.outcome
    check_method(method, outcome, over)
    check_weights(method, vote_table)
    labelled = vote_table.votes.labelled.any()
    shipped = method in ("anchored", "strict") or (method == "bwrs" and not labelled)
    periods, period_names = trend.find_periods(vote_table, over) if over else (None, [])
    if periods and method == "anchored":
        if profile is not None:
            raise InputError("--over measures the judges by the run's labels. Leave out --profile.")
        shipped = False
    taught = Taught(profile=None if profile is None else as_profile(profile))
    # The other methods stay as published, or rest on no choice that labels made.
    # A trend needs votes that mean the same in every period, whatever was labelled since.
    if head and method == "anchored" and not periods:
        taught = with_heads(vote_table, taught.profile, texts)
    prior, about_profile = find_profile(vote_table, taught.profile, shipped)
    about_profile += taught.warnings
    vote_table, names = raters.with_raters(with_copies(vote_table, prior))
    if method == "anchored" and not vote_table.exact_cells.all():
        vote_table = with_truth_as_labels(vote_table)
    # The trend has the periods' own figures.
    by = [name for name in by if name not in columns_meant(over)]
    vote_table, sliced = slices.with_strata(vote_table, by)
    if outcome.has_opponent:
        vote_table, styles = with_styles(vote_table)
    # A question that comes again in a later period is no further sample of the same system.
    sampling = Sampling({}) if periods else find_repeats(vote_table, key_answers)
    estimator = Estimator(
        vote_table=vote_table,
        method="raw" if vote_table.exact_cells.all() else method,
        profile=prior,
        draws=draw_count(vote_table.votes, level),
        seed=int(seed),
        final_answers=sampling.final_answers,
        cache=cache,
        periods=periods,
        taught=taught.value,
    )
    draws, raw = _draw(estimator, target, sliced, sampling)
    scores = figures.scores_of(estimator, draws, raw)
    replicates = None
    if estimator.method == "anchored" and estimator.fit.diagnostics:
        replicates = predictive_check(vote_table.judged_votes, estimator.predictive, seed)
    warnings = [*vote_table.warnings, *about_profile, *notes.warnings(estimator, replicates)]

    estimates = scores.table(target, level)
    if outcome.has_opponent:
        estimates = estimates.assign(
            **figures.win_tie_loss(estimates["estimate"], draws.ties()),
            **figures.length_columns(estimator, scores, draws.expected, target, level, warnings),
        )
        evidence = Evidence(
            estimator=estimator,
            scores=scores,
            sizes=draws.sizes,
            raw_sizes=raw.sizes.estimate,
            expected=draws.expected,
            styles=styles,
            target=target,
        )
        tables = pair_leaderboards(evidence, estimates, level, baseline, warnings)
    else:
        settings = target, level, average_criteria, warnings
        tables = score_leaderboards(estimator, draws, raw, scores, estimates, *settings)

    by_row = draws
    if sampling.cells and not estimator.by_row:
        by_row = JointDraws(estimator, estimator.anchored, Wanted(repeats=sampling.cells))
        warnings.append(
            f"{method} gives pass@k, pass^k and maj@k for k = 1 only. The larger k come from "
            "the default method, and rest on its assumptions."
        )
    if sampling.short:
        warnings.append(
            f"{sampling.short:,} of the models' questions have fewer samples than the rest, so "
            "pass@k, pass^k and maj@k leave them out at the larger k."
        )
    if (
        periods
        and estimator.carries_over
        and (gone := trend.missing_rows(vote_table, periods).sum())
    ):
        warnings.append(
            f"The trend leaves out {counted(int(gone), 'row')} on which a judge failed, or was "
            "silent as it seldom was before. Judge them again, or label some."
        )
    if asked > level:
        warnings.append(
            f"The draws cannot resolve a level above {HIGHEST_LEVEL}, so these are "
            f"{HIGHEST_LEVEL:.1%} intervals, not the level {asked} that was asked for."
        )
    diagnostics = dict(estimator.fit.diagnostics)
    if estimator.soundness:
        diagnostics["dropped_draws"] = float(np.nanmean(estimator.soundness.dropped))
    estimates = with_no_claims(tables.estimates, vote_table, warnings)
    by_level = not outcome.family.levels and not estimator.carries_over
    return Result(
        estimates=estimates,
        averages=tables.averages,
        ranks=tables.ranks,
        differences=tables.differences,
        next_battles=no_battles() if tables.next_battles is None else tables.next_battles,
        slices=slices.table(estimator, sliced, draws, raw, target, level)
        if sliced
        else tables.estimates.assign(judged=0.0)[:0],
        repeats=repeats_table(sampling, by_row, raw, scores, target, level),
        raters=raters.table(
            estimator.predictive if len(names) > 1 else None, vote_table, names, level
        ),
        judge_scores=figures.judge_scores(vote_table),
        answers=figures.answers(estimator, draws.expected),
        scales=scales_table(
            [*vote_table.scales, *tables.more_scales] if outcome.result_facets else []
        ),
        shares=figures.shares(estimator, draws, target, level) if by_level else no_shares(),
        losses=losses.table(vote_table, draws.expected, raw.expected),
        checks=figures.checks(scores, scores["labels"], replicates, level),
        trend=trend.table(estimator, periods, period_names, target, level, average_criteria)
        if periods
        else no_trend(),
        head=heads_table(taught.lessons),
        draws=tables.draws,
        method=method,
        target=target,
        level=float(level),
        seed=int(seed),
        judges=tuple(vote_table.judges_as_given),
        exact=tuple(vote_table.exact_judges),
        measures=outcome.measures,
        warnings=tuple(dict.fromkeys(warnings)),
        assumptions=(*notes.assumptions(estimator), *tables.assumptions),
        diagnostics=diagnostics,
    )


def _draw(
    estimator: Estimator, target: str, sliced: slices.Slices | None, sampling: Sampling
) -> tuple[JointDraws, JointDraws]:
    """The method's joint draws, and the raw vote's under the same weights of the questions."""
    votes, by_row = estimator.vote_table.votes, estimator.by_row
    wanted = Wanted(
        differences=() if votes.family.contrast else (target,),
        shares=len(votes.family.levels) != 2 and not votes.checklists,
        slices=sliced.members if sliced else None,
        repeats=sampling.cells,
    )
    draws = JointDraws(
        estimator, estimator.fit, wanted if by_row else Wanted(differences=wanted.differences)
    )
    if estimator.method == "raw":
        return draws, draws
    # The judges' own differences matter only where no label has measured the judges.
    differences = () if estimator.checked.all() else wanted.differences
    return draws, JointDraws(
        estimator, estimator.raw, replace(wanted, differences=differences, shares=False)
    )
