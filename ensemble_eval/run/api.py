"""The pipeline from Python: its first half is ``judge``, and its second ``calibrate``."""

import logging
import os
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ensemble_eval.errors import EnsembleEvalWarning, InputError
from ensemble_eval.estimation.profiles import Profile
from ensemble_eval.estimation.results import Result
from ensemble_eval.outcomes import OUTCOMES, Outcome, outcome_of
from ensemble_eval.outcomes.choice import check_held, with_scale
from ensemble_eval.readers.rubric import Scale
from ensemble_eval.run.notices import about_run
from ensemble_eval.run.pipeline import evaluating
from ensemble_eval.run.request import Request
from ensemble_eval.run.source import Source, open_run

# Equal to the plain values, but other objects, so that a run's own settings give way only to
# arguments that were passed.
_DEFAULTS: dict[str, Any] = {
    name: type("Default", (type(value),), {})(value)
    for name, value in {"method": "auto", "target": "population", "level": 0.95, "seed": 0}.items()
}


def judge(
    answers: pd.DataFrame,
    judges: Sequence[Any] | None = None,
    *,
    out: str | Path | None = None,
    scale: Scale | None = None,
) -> pd.DataFrame:
    """Have a panel of judges vote on each answer.

    Identical answers are judged once. Scores that came with a harness's log join as further
    judges. A row on which a judge fails gets the status ``failed``, and a warning.

    Args:
        answers: A table with ``response`` and ``references``, as ``read_answers`` gives it.
        judges: Names, specs or judge objects. ``None`` is the default panel.
        out: A run folder to keep the answers and verdicts in, so that a repeated or interrupted
            call judges only what is missing.
        scale: Have the answers rated, on a scale such as ``(1, 5)`` or on one for each criterion.
            A criterion may also be a mapping of ``scale``, ``description`` and ``levels``, or
            for yes and no of ``question`` and ``failure``.

    Returns:
        The verdicts table: a row for each answer and judge, with the answer's keys, ``judge``,
        ``verdict`` (0, 1, a probability, a rating or NaN), ``status`` and any ``reasoning``.
        ``features`` holds, as JSON, those that a judge gave. With a scale there is a row for
        each ``criterion``.

    Raises:
        InputError: The table or the folder cannot be used.
        JudgeError: A judge cannot be built, or cannot run at all.
    """
    return _judge(OUTCOMES["score"], answers, judges, out, scale)


def judge_pairs(
    pairs: pd.DataFrame, judges: Sequence[Any] | None = None, *, out: str | Path | None = None
) -> pd.DataFrame:
    """Have a panel of judges say which response of each pair is better.

    A judge that can compare sees both orders. Any other grades each response against the
    references, and the correct one wins.

    Args:
        pairs: A table with ``response_a`` and ``response_b``, as ``read_pairs`` gives it.
        judges: Names, specs or judge objects. ``None`` is the default panel.
        out: A run folder to keep the pairs and verdicts in, so that a repeated or interrupted
            call judges only what is missing.

    Returns:
        The pair verdicts table: a row for each pair, judge and order shown, with the pair's keys,
        ``judge``, ``shown_first``, ``verdict`` (``a``, ``b``, ``tie`` or missing), ``status``
        and any ``reasoning``.

    Raises:
        InputError: The table or the folder cannot be used.
        JudgeError: A judge cannot be built, or cannot run at all.
    """
    return _judge(OUTCOMES["compare"], pairs, judges, out)


def calibrate(
    verdicts: pd.DataFrame | str | os.PathLike[str],
    labels: pd.DataFrame | None = None,
    method: str = _DEFAULTS["method"],
    target: str = _DEFAULTS["target"],
    level: float = _DEFAULTS["level"],
    profile: Profile | str | os.PathLike[str] | None = None,
    seed: int = _DEFAULTS["seed"],
    *,
    answers: pd.DataFrame | None = None,
    by: str | Sequence[str] = (),
    scale: Scale | None = None,
    average_criteria: bool | None = None,
    over: str | None = None,
    exact: Sequence[str] | None = None,
    head: bool | None = None,
) -> Result:
    """Give each model's corrected accuracy or mean rating on each task, with a credible interval.

    Args:
        verdicts: The verdicts table. Or a run folder, which is only read, and brings its own
            labels and answers, and its settings for the arguments that are not passed.
        labels: Any table with the answers' keys and a ``label`` column. Labels that are not a
            random sample need their ``probability`` of having been picked.
        method: ``auto``, ``anchored``, ``strict``, ``raw``, ``dawid-skene``, ``bwrs`` or
            ``ppi``. With ``strict`` each model's interval rests on its own labels.
        target: ``population`` for accuracy on questions like these, or ``benchmark`` for what
            people would have scored on exactly these answers.
        level: The probability that each interval holds.
        profile: How the judges have erred elsewhere: a ``Profile`` or its path.
        seed: The same input and seed give the same figures.
        answers: The answers table. It adds the rows that no judge saw and the columns for ``by``,
            and its texts show which rows are the same question and the same answer. They also
            stand in for the ``features`` that a verdict lacks.
        by: A column to give figures within each value of, or several.
        scale: The labels are ratings on this scale, such as ``(1, 5)``, or on one for each
            ``criterion``, such as ``{"tone": (1, 3)}``. Verdicts are then any numbers.
            ``{"rude": {"question": "Is it rude?", "failure": True}}`` is a failure mode, and
            without ``failure`` a yes/no criterion.
        average_criteria: Add a criterion ``average``, the mean of the others, which must be on
            one scale. ``None`` is no, or what a run folder has stored.
        over: A column that orders the rows into periods of one system, for ``Result.trend``.
            Dates can be grouped, as in ``date:week``.
        exact: The judges whose verdicts are the truth, as an environment's reward or a test
            suite's are, so that only the questions add width. ``None`` is what a run folder has
            stored, or else those that the log's reader found. ``[]`` is none.
        head: Let the labels, and a profile's head, teach the judges where that gains: see
            ``Result.head``. ``None`` is yes, or what a run folder has stored.

    Returns:
        The estimates, ranks and gaps, with their warnings and assumptions.

    Raises:
        InputError: A table or a setting cannot be used, or the method cannot work on this data.
    """
    settings = {"method": method, "target": target, "level": level, "seed": seed}
    if average_criteria is not None:
        settings["average_criteria"] = average_criteria
    if head is not None:
        settings["head"] = head
    if over is not None:
        settings["over"] = over
    outcome = with_scale(OUTCOMES["score"], scale)
    return _calibrate(outcome, verdicts, labels, answers, profile, by, settings, exact)


def calibrate_pairs(
    verdicts: pd.DataFrame | str | os.PathLike[str],
    labels: pd.DataFrame | None = None,
    method: str = _DEFAULTS["method"],
    target: str = _DEFAULTS["target"],
    level: float = _DEFAULTS["level"],
    profile: Profile | str | os.PathLike[str] | None = None,
    seed: int = _DEFAULTS["seed"],
    *,
    pairs: pd.DataFrame | None = None,
    by: str | Sequence[str] = (),
    baseline: str | None = None,
) -> Result:
    """Give each pair's corrected win rate for ``model_a``, a tie counting half, and a leaderboard.

    Args:
        verdicts: The pair verdicts table. Or a run folder, which is only read, and brings its own
            labels and pairs, and its settings for the arguments that are not passed.
        labels: Any table with the pairs' keys and a ``label`` column of ``a``, ``b`` or ``tie``.
        method: One of the methods of ``calibrate``.
        target: ``population`` for questions like these, or ``benchmark`` for exactly these pairs.
        level: The probability that each interval holds.
        profile: How the judges have erred elsewhere: a ``Profile`` or its path.
        seed: The same input and seed give the same figures.
        pairs: The pairs table. It adds the rows that no judge saw and the columns for ``by``, and
            its responses or their lengths add the length-controlled win rate and style control.
        by: A column to give figures within each value of, or several.
        baseline: The model whose Elo is 1000. ``None`` is the mean model, or a run's own baseline.

    Returns:
        The win rates, Elo ratings, ranks and gaps, with their warnings and assumptions.

    Raises:
        InputError: A table or a setting cannot be used, or the method cannot work on this data.
    """
    settings = {"method": method, "target": target, "level": level, "seed": seed}
    if baseline is not None:
        settings["baseline"] = baseline
    return _calibrate(OUTCOMES["compare"], verdicts, labels, pairs, profile, by, settings)


def _judge(
    outcome: Outcome, table: pd.DataFrame, judges: Any, out: Any, scale: Scale | None = None
) -> pd.DataFrame:
    if judges is not None and not isinstance(judges, list | tuple):
        judges = [judges]
    if judges is not None and not judges:
        raise InputError("No judge was given. Name one, or pass None for the default panel.")
    request = Request(
        table=table,
        scale=scale,
        judges=judges or (),
        out=Path(out) if out else None,
        calibrate=False,
    )
    with evaluating(outcome, request, logging.getLogger("ensemble_eval").info) as evaluation:
        verdicts = evaluation.run.verdicts()
        said = about_run(evaluation.run, verdicts)
        written = evaluation.run.reasoning()
    names = [name for name in written.columns.drop("reasoning") if name in verdicts]
    found = verdicts[names].astype("str").merge(written[[*names, "reasoning"]], "left")
    verdicts["reasoning"] = found["reasoning"].array
    evaluation.run.database.close()
    _warn(said)
    return verdicts


def _calibrate(
    outcome: Outcome,
    verdicts: Any,
    labels: pd.DataFrame | None,
    rows: pd.DataFrame | None,
    profile: Any,
    by: str | Sequence[str],
    settings: dict[str, Any],
    exact: Sequence[str] | None = None,
) -> Result:
    passed = {name: value for name, value in settings.items() if value is not _DEFAULTS.get(name)}
    by = (by,) if isinstance(by, str) else tuple(by)
    if by:
        passed["by"] = by
    if isinstance(verdicts, str | os.PathLike) and not Path(verdicts).is_file():
        source = open_run(
            Path(verdicts), labels, rows, by=by, over=settings.get("over"), exact=exact
        )
        check_held(source.outcome, outcome, verdicts)
    else:
        stated = outcome_of(verdicts, rows)
        if outcome is OUTCOMES["score"] and (stated.weighted or stated.measures):
            outcome = stated
        source = Source.of_tables(verdicts, labels, rows, outcome, exact)
    result = source.calibrate(profile, **passed)
    _warn(result.warnings)
    return result


def _warn(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, EnsembleEvalWarning, stacklevel=4)
