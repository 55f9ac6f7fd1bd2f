"""Fit the shipped profile of ``grounded``, and measure it with each set left out in turn."""

from functools import cache

import pandas as pd

import ensemble_eval as ee
from benchmarks.grounded import SETS, rows_of, verdicts_of
from benchmarks.profile import ROWS_A_MODEL, publish_unlabelled
from benchmarks.protocol import World
from benchmarks.sets import pooled
from ensemble_eval.estimation.profiles import shipped_file
from ensemble_eval.judges.groundedness import GROUNDEDNESS
from ensemble_eval.tables import ANSWER_KEYS


@cache
def judged(name: str, one_model: bool = False) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A set's verdicts and labels, as one task that is named for it."""
    labels = rows_of(name)[[*ANSWER_KEYS, "label"]]
    few = labels.groupby("model").size().median() < ROWS_A_MODEL
    return tuple(pooled(table, name, one_model or few) for table in (verdicts_of(name), labels))


@cache
def profile_without(left_out: str | None) -> ee.Profile:
    sets = [judged(name) for name in SETS if name != left_out]
    verdicts, labels = (pd.concat(tables, ignore_index=True) for tables in zip(*sets, strict=True))
    return ee.fit_profile(verdicts, labels, head=False)


def unseen_world(name: str) -> World:
    return World.of(*judged(name), profile_without(name))


def main() -> None:
    profile_without(None).save(shipped_file(GROUNDEDNESS))
    publish_unlabelled(unseen_world, SETS, {"mean": SETS})


if __name__ == "__main__":
    main()
