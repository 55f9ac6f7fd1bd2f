"""Fit the shipped profile of ``grounded``, and measure it with each set left out in turn."""

from functools import cache

import pandas as pd

import ensemble_eval as ee
from benchmarks.common import publish
from benchmarks.grounded import SETS, rows_of, verdicts_of
from benchmarks.protocol import World, measure, repetitions
from benchmarks.sets import pooled
from ensemble_eval.estimation.profiles import shipped_file
from ensemble_eval.judges.groundedness import GROUNDEDNESS
from ensemble_eval.tables import ANSWER_KEYS

_ROWS_A_MODEL, _ANSWERS = 60, 400


@cache
def judged(name: str, one_model: bool = False) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A set's verdicts and labels, as one task that is named for it."""
    labels = rows_of(name)[[*ANSWER_KEYS, "label"]]
    few = labels.groupby("model").size().median() < _ROWS_A_MODEL
    return tuple(pooled(table, name, one_model or few) for table in (verdicts_of(name), labels))


@cache
def profile_without(left_out: str | None) -> ee.Profile:
    sets = [judged(name) for name in SETS if name != left_out]
    verdicts, labels = (pd.concat(tables, ignore_index=True) for tables in zip(*sets, strict=True))
    return ee.fit_profile(verdicts, labels, head=False)


def main() -> None:
    profile_without(None).save(shipped_file(GROUNDEDNESS))
    count, figures = repetitions(100), {}
    for name in SETS:
        world = World.of(*judged(name), profile_without(name))
        tally, plain = (
            measure(world, 0, count, how, size=_ANSWERS)["population"]
            for how in ("anchored", "raw")
        )
        figures[name] = tally.coverage, tally.width, tally.error, plain.coverage, plain.error
        print(name, figures[name], flush=True)
    columns = ["Coverage", "Width", "Error", "`raw` coverage", "`raw` error"]
    table = pd.DataFrame.from_dict(figures, "index", columns=columns)
    table.loc["mean"] = table.mean()
    shares = {name: table[name].map("{:.1%}".format) for name in (columns[0], columns[3])}
    publish(
        "Groundedness with no labels",
        table.assign(**shares).reset_index(names="Set left out"),
        method=f"""It fits the shipped profile of `grounded` on [these sets](#groundedness). It then
        measures the judge over {count} redraws of {_ANSWERS} answers a model, for `population`,
        under a profile fitted without the set. Error is the mean distance from the truth. A set
        with under {_ROWS_A_MODEL} rows a model counts as one model.""",
        tuned="no. Each profile leaves the set out.",
    )


if __name__ == "__main__":
    main()
