"""Fit the shipped judge profile, and measure it with each set left out in turn."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache

import pandas as pd

import ensemble_eval as ee
from benchmarks.agreement import PUBLIC, set_aside
from benchmarks.common import publish
from benchmarks.protocol import World, measure, repetitions
from benchmarks.sets import answers_of, panel_verdicts, pooled
from ensemble_eval.estimation.profiles import SHIPPED
from ensemble_eval.readers import tidy_answers

LABELLED = (*PUBLIC, "truthfulqa-multi", "long-form")
# No human-labelled set has multiple choice or word problems, so rows that no judge trained on,
# labelled by their source's rule, stand in.
CHOICE = ("mmlu-pro", "thoughtsource")
SETS = (*LABELLED, *CHOICE, "zeroeval-math", "gsm8k-solutions", "qwen-math-boxed")
ROWS_A_MODEL, _ANSWERS = 60, 400


@cache
def judged(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A set's verdicts and labels, with each task named for the data set that it counts as."""
    answers = answers_of(name) if name in LABELLED else tidy_answers(pd.DataFrame(set_aside(name)))
    tables = panel_verdicts(name, answers), answers
    if name == "evouna-test":
        return tables
    few = answers.groupby("model").size().median() < ROWS_A_MODEL
    return tuple(
        pooled(table, name, models=few or name in ("hardverify-math", "long-form"))
        for table in tables
    )


@cache
def profile_without(left_out: str | None) -> ee.Profile:
    sets = [judged(name) for name in SETS if name != left_out]
    verdicts, labels = (pd.concat(tables, ignore_index=True) for tables in zip(*sets, strict=True))
    return ee.fit_profile(verdicts, labels[["task", "id", "model", "repeat", "label"]], head=False)


def unseen_world(name: str) -> World:
    return World.of(*judged(name), profile_without(name))


def _unlabelled(world: World, count: int) -> dict[str, float]:
    """The default method's intervals with no labels, beside the raw vote's."""
    ours, raw = (
        measure(world, 0, count, how, size=_ANSWERS)["population"].record()
        for how in ("anchored", "raw")
    )
    return ours | {f"raw_{name}": figure for name, figure in raw.items()}


def _mean(records: Iterable[dict[str, float]]) -> pd.Series:
    return pd.DataFrame(records)[["coverage", "width", "error", "raw_coverage", "raw_error"]].mean()


def publish_unlabelled(
    worlds: Callable[[str], World], names: Sequence[str], means: dict[str, Sequence[str]]
) -> None:
    count = repetitions(100)
    sets = {name: _unlabelled(worlds(name), count) for name in names}
    publish(
        redraws=count,
        answers=_ANSWERS,
        rows_a_model=ROWS_A_MODEL,
        sets=sets,
        means={title: _mean(sets[name] for name in some) for title, some in means.items()},
    )


def main() -> None:
    profile_without(None).save(SHIPPED)
    publish_unlabelled(unseen_world, SETS, {"mean": SETS, "mean of the first nine": LABELLED})


if __name__ == "__main__":
    main()
