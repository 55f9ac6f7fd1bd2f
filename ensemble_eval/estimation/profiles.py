"""Judge profiles: small files that say how a panel has erred elsewhere.

A profile holds counts and not fitted weights, so it serves any subset of its judges, every
method, and later versions of the model. Where the labels taught a judge, it also holds the head,
and the counts again for the taught votes.
"""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ensemble_eval.calibration import patterns as coding
from ensemble_eval.calibration.copies import find_copies
from ensemble_eval.calibration.data import Cells, Ints, Votes, ratio
from ensemble_eval.calibration.head import FOLDS, Head
from ensemble_eval.calibration.profile_prior import Past, ProfilePrior
from ensemble_eval.calibration.weights import design_weights
from ensemble_eval.errors import InputError
from ensemble_eval.estimation.arrays import arrange
from ensemble_eval.estimation.features import Texts
from ensemble_eval.estimation.teaching import Lesson, Teacher
from ensemble_eval.estimation.vote_table import VoteTable
from ensemble_eval.outcomes import OUTCOMES

FORMAT, VERSION = "ensemble-eval judge profile", 2
SHIPPED = Path(__file__).with_name("default-profile.json")
_WORDS = [*(f"{level:g}" for level in coding.LEVELS), "tie", "abstained", "missing"]
_UNTYPED = "any"


@dataclass(frozen=True)
class Profile:
    """How a panel's votes compared with labels. Make one with ``fit_profile``.

    Attributes:
        kind: ``score``, ``compare`` or ``groundedness``.
        judges: Names and versions, in the order of the votes in each pattern.
        answer_types: For each type, the ``spread`` of the judges' error between data sets, in
            log-odds; whether a correction ``helps`` on data sets left out; and the label counts by
            vote pattern of its ``cells``.
        head: If the labels taught some judges: the weights for each of those ``judges``, what
            they gained, and the ``answer_types`` of the taught votes.
    """

    kind: str
    judges: dict[str, str]
    answer_types: dict[str, dict[str, Any]]
    head: dict[str, Any] | None = None

    @cached_property
    def _fits(self) -> dict[tuple[int, ...], Past]:
        """By the judges that were asked about: a plan asks again and again."""
        return {}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the profile as JSON, which ``profile=`` and ``--profile`` read.

        Args:
            path: The file to write or replace.

        Raises:
            OSError: The file cannot be written.
        """
        content = {"format": FORMAT, "version": VERSION, **asdict(self)}
        Path(path).write_text(json.dumps(content, ensure_ascii=False) + "\n", encoding="utf-8")


def lesson_of(profile: Profile, versions: Mapping[str, str]) -> Lesson | None:
    """The profile's heads for these judges. Another version's features may mean other things."""
    if not (stored := profile.head):
        return None
    heads = {
        name: _head(record)
        for name, record in stored["judges"].items()
        if name in versions and not _changed(versions[name], profile.judges[name])
    }
    labels, own, taught = int(stored["labels"]), float(stored["own"]), float(stored["taught"])
    return Lesson(heads=heads, labels=labels, own=own, taught=taught) if heads else None


def after_teaching(profile: Profile) -> Profile:
    """The profile of the votes that its heads give."""
    assert profile.head
    return Profile(profile.kind, profile.judges, profile.head["answer_types"])


def _head(record: dict[str, Any]) -> Head:
    names = [str(name) for name in record["names"]]
    centre, scale = (np.array(record[x], float).reshape(len(names)) for x in ("centre", "scale"))
    weights = np.array(record["weights"], float).reshape(FOLDS, 2 + len(names))
    if not (np.isfinite(np.r_[centre, scale, weights.ravel()]).all() and (scale > 0).all()):
        raise ValueError("its head's weights are not sound numbers")
    return Head(names, centre, scale, weights)


def _changed(version: str, other: str) -> bool:
    return len({version, other} - {""}) > 1


def as_profile(profile: Profile | str | os.PathLike[str]) -> Profile:
    return profile if isinstance(profile, Profile) else load_profile(profile)


def load_profile(path: str | os.PathLike[str]) -> Profile:
    cure = "Save one from a labelled run with --save-profile."
    try:
        content = json.loads(Path(path).read_bytes())
        if content["format"] != FORMAT:
            raise ValueError("it has another format")
        if content["version"] > VERSION:
            raise InputError(
                f"{path}: this profile has format version {content['version']}, and this release "
                f"reads up to {VERSION}. Upgrade ensemble-eval."
            )
        judges, head = dict(content["judges"]), content.get("head")
        profile = Profile(content["kind"], judges, content["answer_types"], head)
        _prior(profile, [*judges], [""])
        if lesson_of(profile, judges):
            _prior(after_teaching(profile), [*judges], [""])
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{path}: cannot read the profile ({error.strerror}). {cure}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path}: not a judge profile ({error}). {cure}") from None
    return profile


def fit_profile(
    verdicts: pd.DataFrame,
    labels: pd.DataFrame,
    *,
    answers: pd.DataFrame | None = None,
    head: bool = True,
) -> Profile:
    """Record how judges' verdicts compare with labels, to correct later runs that have none.

    Args:
        verdicts: The verdicts on answers or on pairs, as ``judge`` or ``judge_pairs`` gives them.
            Each task counts as one data set, and more of them show better how the error varies.
        labels: Labels for some of those rows: a random sample, or with their ``probability``.
        answers: The answers table, whose texts stand in for features that the verdicts lack.
        head: Let the labels teach the judges, and keep the head if it gains.

    Returns:
        The profile. It holds counts and weights, and no text.

    Raises:
        InputError: A table is malformed, or no judged row has a label.
    """
    vote_table = arrange(verdicts, labels, answers)
    return profile_from(vote_table, vote_table.texts, head)


def profile_from(vote_table: VoteTable, texts: Texts | None, head: bool) -> Profile:
    vote_table.outcome.check_options(profile=True, average_criteria=False)
    votes = vote_table.votes
    if not votes.labelled.any() or not vote_table.judges:
        raise InputError("A profile needs judged rows that have labels. Label some first.")
    judges = {name: vote_table.versions.get(name, "") for name in vote_table.judges}
    profile = Profile(vote_table.outcome.kind, judges, _counts(vote_table, votes))
    teacher = Teacher(vote_table, texts)
    if not (head and (lesson := teacher.lesson(votes.value))):
        return profile
    taught = replace(votes, value=teacher.votes(votes.value, lesson.heads))
    heads = {
        name: {field: np.asarray(values).tolist() for field, values in one._asdict().items()}
        for name, one in lesson.heads.items()
    }
    gained = {"labels": lesson.labels, "own": lesson.own, "taught": lesson.taught}
    stored = {"judges": heads, **gained, "answer_types": _counts(vote_table, taught)}
    return replace(profile, head=stored)


def _counts(vote_table: VoteTable, votes: Votes) -> dict[str, dict[str, Any]]:
    """A profile's ``answer_types``."""
    weights, cell = design_weights(votes), votes.cell[votes.labelled]
    weights *= ratio(votes.labels, np.bincount(cell, weights, len(votes.cells)))[cell]
    patterns, pattern = coding.count_patterns(replace(votes, covariates={}))
    outcomes = coding.count_outcomes(votes, pattern, weights)
    systems = vote_table.systems().to_numpy()
    found: dict[str, dict[int, dict[str, Any]]] = {}
    for number in np.flatnonzero(outcomes.sum(axis=1)):
        answer_type = vote_table.answer_types[patterns.answer_type[number]] or _UNTYPED
        task, *models = systems[patterns.cell[number]]
        entry = found.setdefault(answer_type, {}).setdefault(
            patterns.cell[number], {"task": task, "models": sorted(models), "labels": {}}
        )
        said = " ".join(_WORDS[code] for code in patterns.codes[number])
        entry["labels"][said] = [round(count, 3) for count in outcomes[number].tolist()]
    types = {name: {"cells": [*cells.values()]} for name, cells in sorted(found.items())}
    past = _past(types, np.arange(len(vote_table.judges)), vote_table.outcome.kind)
    return {
        name: {"spread": round(spread, 3), "helps": helps} | part
        for (name, part), spread, helps in zip(
            types.items(), past.spreads().tolist(), past.helps().tolist(), strict=True
        )
    }


def _past(answer_types: dict[str, dict[str, Any]], judges: Ints, kind: str) -> Past:
    entries = [
        (number, [cell["task"], *cell["models"]], said.split(), counts)
        for number, part in enumerate(answer_types.values())
        for cell in part["cells"]
        for said, counts in cell["labels"].items()
    ]
    types, names, votes, counts = zip(*entries, strict=True)
    codes = np.array([[_WORDS.index(word) for word in said] for said in votes])
    outcomes = np.array(counts, float).reshape(len(entries), 3)
    if not (np.isfinite(outcomes).all() and (outcomes >= 0).all() and outcomes.any()):
        raise ValueError("its counts are not positive numbers")
    systems, cell = np.unique(names, axis=0, return_inverse=True)
    models = np.unique(systems[:, 1:], return_inverse=True)[1].reshape(len(systems), -1)
    patterns = coding.Patterns(
        family=OUTCOMES[kind].family,
        cells=Cells(
            task=np.unique(systems[:, 0], return_inverse=True)[1],
            criterion=np.zeros(len(systems), int),
            model=models[:, 0],
            opponent=models[:, 1] if models.shape[1] > 1 else np.full(len(systems), -1),
        ),
        cell=cell.ravel(),  # NumPy 2.0.0 gives a column
        stratum=np.zeros(len(types), int),
        answer_type=np.array(types),
        codes=codes[:, judges],
        covariates={},
        rows=outcomes.sum(axis=1),
        copies=np.arange(len(judges)),
    )
    return Past(patterns=patterns, outcomes=outcomes, types=len(answer_types))


def _prior(profile: Profile, judges: list[str], answer_types: list[str]) -> ProfilePrior:
    known = [name for name in judges if name in profile.judges]
    key = tuple(list(profile.judges).index(name) for name in known)
    if key not in profile._fits:
        profile._fits[key] = _past(profile.answer_types, np.array(key), profile.kind)
    numbers, parts = (
        {x: n for n, x in enumerate(profile.answer_types)},
        profile.answer_types.values(),
    )
    # Whether it helps was tried for the whole panel. A part of it has more to gain.
    whole = len(known) == len(profile.judges)
    return ProfilePrior(
        past=profile._fits[key],
        judges=np.array([judges.index(name) for name in known]),
        answer_types=np.array(
            [numbers.get(name or _UNTYPED, len(numbers)) for name in answer_types]
        ),
        spreads=np.array([abs(float(part["spread"])) for part in parts]),
        helpful=np.array([bool(part.get("helps", True)) or not whole for part in parts]),
    )


def shipped_file(kind: str) -> Path:
    """Where the profile of our own judges of an outcome lies, if there is one."""
    return SHIPPED if kind == "score" else SHIPPED.parent / f"{kind}-profile.json"


@cache
def _shipped(kind: str) -> Profile:
    file = shipped_file(kind)
    return load_profile(file) if file.exists() else Profile(kind, {}, {})


def _ours(vote_table: VoteTable) -> list[str]:
    """The judges that the shipped profile was fitted on, in those very versions."""
    shipped, versions = _shipped(vote_table.outcome.kind), vote_table.versions
    return [
        name for name in vote_table.judges if (name, versions.get(name)) in shipped.judges.items()
    ]


def find_profile(
    vote_table: VoteTable,
    profile: Profile | str | os.PathLike[str] | None,
    shipped: bool = True,
) -> tuple[ProfilePrior | None, list[str]]:
    """The prior that a profile gives this run, and any warnings about it.

    With no profile and ``shipped``, the default panel's applies to those of its judges that voted.
    """
    judges, versions, kind = vote_table.judges, vote_table.versions, vote_table.outcome.kind
    if not vote_table.votes.family.probabilities or vote_table.outcome.weighted:
        return None, ["A profile is about right and wrong, so it was not used."] * bool(profile)
    if profile is None:
        ours = _ours(vote_table) if shipped else []
        names = [name if name in ours else "" for name in judges]
        return _prior(_shipped(kind), names, vote_table.answer_types) if ours else None, []
    found = as_profile(profile)
    known = [name for name in judges if name in found.judges]
    if found.kind != kind or not known:
        raise InputError(
            f"The profile is of a {found.kind} run with the judges {', '.join(found.judges)}, "
            f"and this is a {kind} run with {', '.join(judges)}. "
            "Use a profile that shares a judge with it, or none."
        )
    warnings = []
    if changed := [name for name in known if _changed(versions.get(name, ""), found.judges[name])]:
        headless = found.head and set(changed) & set(found.head["judges"])
        warnings.append(
            f"The profile was saved with another version of {', '.join(changed)}, which may "
            f"have erred differently{', so its head is not used' if headless else ''}. "
            "Save it again from a labelled run."
        )
    return _prior(found, judges, vote_table.answer_types), warnings


def with_copies(vote_table: VoteTable, prior: ProfilePrior | None) -> VoteTable:
    """With near copies of a judge counted as one, unless a profile has measured them together."""
    distinct = np.isin(vote_table.judges, _ours(vote_table))
    if prior:
        distinct[prior.judges] = True
    distinct |= not vote_table.votes.family.probabilities
    votes = replace(vote_table.votes, copies=find_copies(vote_table.votes, distinct))
    return replace(vote_table, votes=votes)
