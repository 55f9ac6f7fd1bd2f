"""The votes that a method is given: the judges' own, or those that labels have taught them."""

from dataclasses import dataclass, field, replace

import numpy as np

from ensemble_eval.calibration.data import Floats
from ensemble_eval.estimation.features import Texts, states_a_doubt
from ensemble_eval.estimation.profiles import Profile, after_teaching, lesson_of
from ensemble_eval.estimation.teaching import Lesson, Teacher
from ensemble_eval.estimation.vote_table import VoteTable
from ensemble_eval.messages import listed


@dataclass(frozen=True, kw_only=True, eq=False)
class Taught:
    profile: Profile | None
    """With the counts that describe these votes."""
    value: Floats | None = None
    """Rows by judges. None where the votes are the judges' own."""
    lessons: dict[str, Lesson] = field(default_factory=dict)
    """By their source: ``profile`` or ``labels``."""
    warnings: tuple[str, ...] = ()


def with_heads(vote_table: VoteTable, profile: Profile | None, texts: Texts | None) -> Taught:
    """The profile's heads first, and then what the run's own labels add to them."""
    teacher, votes = Teacher(vote_table, texts), vote_table.votes
    found = _by_profile(teacher, vote_table, profile)
    value = votes.value if found.value is None else found.value
    # A profile's counts of the judges' own votes would be a misleading prior for taught ones.
    if profile and not found.lessons:
        return found
    if votes.labelled.all() or not (lesson := teacher.lesson(value)):
        return found
    lessons = found.lessons | {"labels": lesson}
    return replace(found, value=teacher.votes(value, lesson.heads), lessons=lessons)


def _by_profile(teacher: Teacher, vote_table: VoteTable, profile: Profile | None) -> Taught:
    plain, own = Taught(profile=profile), vote_table.votes.value
    versions = {name: vote_table.versions.get(name, "") for name in vote_table.judges}
    if profile is None or profile.kind != vote_table.outcome.kind:
        return plain
    if not (lesson := lesson_of(profile, versions)):
        return plain
    heads = lesson.heads
    value, columns = teacher.votes(own, heads), np.isin(vote_table.judges, [*heads])
    if 2 * (np.abs(value - own)[:, columns] > 0).sum() <= states_a_doubt(own[:, columns]).sum():
        warning = (
            f"The profile's head for {listed([*heads])} was not used: most verdicts lack the "
            "features that it weighs. Keep their features column, or save a profile from answers "
            "like these."
        )
        return replace(plain, warnings=(warning,))
    return Taught(profile=after_teaching(profile), value=value, lessons={"profile": lesson})
