"""Fit the shipped judge profile, and measure it with each set left out in turn."""

from functools import cache

import numpy as np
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
_ROWS_A_MODEL, _ANSWERS = 60, 400


@cache
def judged(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A set's verdicts and labels, with each task named for the data set that it counts as."""
    answers = answers_of(name) if name in LABELLED else tidy_answers(pd.DataFrame(set_aside(name)))
    tables = panel_verdicts(name, answers), answers
    if name == "evouna-test":
        return tables
    few = answers.groupby("model").size().median() < _ROWS_A_MODEL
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


def main() -> None:
    profile_without(None).save(SHIPPED)
    count, rows, figures = repetitions(100), [], {}
    for name in SETS:
        tally, plain = (
            measure(unseen_world(name), 0, count, how, size=_ANSWERS)["population"]
            for how in ("anchored", "raw")
        )
        figures[name] = tally.coverage, tally.width, tally.error, plain.coverage, plain.error
        rows.append([name, tally.shown(), *figures[name][1:3], plain.shown(), plain.error])
    for title, names in (("all", SETS), ("those with no rule's labels", LABELLED)):
        held, width, error, plain_held, plain_error = np.mean([figures[x] for x in names], axis=0)
        rows.append(
            [f"mean of {title}", f"{held:.1%}", width, error, f"{plain_held:.1%}", plain_error]
        )
    columns = ["Set left out", "Coverage", "Width", "Error", "`raw` coverage", "`raw` error"]
    publish(
        "Scores with no labels",
        pd.DataFrame(rows, columns=columns),
        method=f"""It fits the shipped profile on these sets. It then measures the free panel over
        {count} redraws of {_ANSWERS} answers a model, for `population`, under a profile fitted
        without the set. Error is the mean distance from the truth. A set with under
        {_ROWS_A_MODEL} rows a model counts as one model, and so do hardverify-math and long-form.
        The last five sets are rows set aside from training: {" and ".join(CHOICE)} are multiple
        choice, and the others maths. Their labels are a rule's, which flatters our own rules.""",
        tuned="""in part. Each profile leaves the set out, but the way its spread is scaled was
        settled with these sets in view, and so were the judges, [on
        some](#agreement-of-the-free-judges).""",
    )


if __name__ == "__main__":
    main()
