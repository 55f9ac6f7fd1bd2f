"""How often each free judge, and their panel, agrees with the labels.

``--show SET`` prints the rows of a set on which the panel disagrees, and publishes nothing.
"""

import argparse
import gzip
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from random import Random

import numpy as np
import pandas as pd

from benchmarks.common import DATA, ROOT, publish
from benchmarks.sets import answers_of, panel_verdicts, recorded
from ensemble_eval.judges.encoder import folder, sources
from ensemble_eval.judges.protocol import Item
from ensemble_eval.judges.training.split import held_out_model, held_out_question
from ensemble_eval.readers import tidy_answers

JUDGES = ["regex", "extractor", "encoder"]
KEYS = ["task", "id", "model", "repeat"]
_RECORDED = ("nq301", "agents-hotpot", "mtrag")
_SCREENED_ROWS = 500


def read(path: Path) -> list[dict]:
    """The labelled rows of a JSONL file."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [row for row in map(json.loads, lines) if row["label"] is not None]


def evaluation(name: str) -> list[dict]:
    return read(DATA / "answers" / name / "answers.jsonl.gz")


def set_aside(name: str, task: str | None = None) -> list[dict]:
    """The rows that no training saw. Only the sets with dozens of models set models aside too."""
    many_models = name in ("mmlu-pro", "zeroeval-math")
    return [
        row
        for row in read(DATA / "training" / name / "answers.jsonl.gz")
        if held_out_question(row["question"])
        and (held_out_model(row["model"]) or not many_models)
        and task in (None, row["task"])
    ]


def as_item(row: dict) -> Item:
    choices = tuple(row.get("choices") or ())
    return Item(row["response"] or "", tuple(row["references"]), row["question"], choices)


PUBLIC = (
    "evouna-test",
    "nq301",
    "agents-hotpot",
    "hardverify-math",
    "physics-traces",
    "mtrag",
    "saf-en",
)
SETS: dict[str, Callable[[], list[dict]]] = {
    **{name: partial(evaluation, name) for name in PUBLIC},
    "mmlu-pro": lambda: set_aside("mmlu-pro"),
    "thoughtsource": lambda: set_aside("thoughtsource"),
    "zeroeval-gsm8k": lambda: set_aside("zeroeval-math", "gsm8k"),
    "gsm8k-solutions": lambda: set_aside("gsm8k-solutions"),
    "zeroeval-math-level-5": lambda: set_aside("zeroeval-math", "math-level-5"),
    "qwen-math-boxed": lambda: set_aside("qwen-math-boxed"),
    "grading-traps": lambda: read(ROOT / "tests/rules/grading-traps.jsonl"),
}


def votes(name: str) -> pd.DataFrame:
    """A set's labelled rows with each judge's vote, and the mean of the votes cast."""
    answers = answers_of(name) if name in PUBLIC else tidy_answers(pd.DataFrame(SETS[name]()))
    verdicts = panel_verdicts(name, answers).set_index([*KEYS, "judge"])
    cast = verdicts["verdict"].unstack().astype(float)
    cast = cast.assign(panel=cast.mean(axis=1), key=verdicts["extracted"].unstack()["extractor"])
    return answers.dropna(subset="label").join(cast, on=KEYS)


def credit(table: pd.DataFrame, judge: str) -> pd.Series:
    """1 for agreeing with the label, 0 for disagreeing, and half for an even split or no vote."""
    lean = np.sign(table[judge].fillna(0.5) - 0.5)
    return (1 + lean * (2 * table["label"] - 1)) / 2


def agreement(table: pd.DataFrame, judge: str) -> dict[str, float]:
    earned = credit(table, judge)
    return {"balanced": earned.groupby(table["label"]).mean().mean(), "plain": earned.mean()}


def beside_recorded(name: str) -> dict[str, dict]:
    """Each judge whose verdicts came with a set, and the panel, on the rows that it judged."""
    cast = recorded(name)[0].set_index([*KEYS, "judge"])["verdict"].unstack().astype(float)
    table, found = votes(name).join(cast, on=KEYS), {}
    for judge in cast:
        own = table.dropna(subset=judge)
        found[judge] = {
            "rows": len(own),
            "theirs": agreement(own, judge),
            "panel": agreement(own, "panel"),
        }
    return found


def screened(rows: list[dict]) -> float:
    """The share of a sample that the small screen settles, which the BERT model then never sees."""
    encoder, network, _ = sources.find(folder.SHIPPED, False).load()
    sample = map(as_item, Random(0).sample(rows, min(len(rows), _SCREENED_ROWS)))
    return network.screened([encoder.encode(item)[0] for item in sample])[1].mean()


def figures(name: str) -> dict:
    table = votes(name)
    by_label = credit(table, "panel").groupby(table["label"])
    voted = table[table["extractor"].notna()]
    return {
        "rows": len(table),
        "wrong": (table["label"] == 0).sum(),
        **{judge: agreement(table, judge) for judge in ("panel", *JUDGES)},
        "standard_error": np.sqrt((by_label.sem() ** 2).sum()) / 2,
        "extractor_votes": len(voted) / len(table),
        "extractor_right": credit(voted, "extractor").mean(),
        "screened": screened(SETS[name]()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--show", choices=SETS)
    if name := parser.parse_args().show:
        table = votes(name)
        for row in table[credit(table, "panel") < 1].to_dict("records"):
            fields = ("label", *JUDGES, "references", "key")
            print(*(f"{field}={row[field]!r}" for field in fields), repr(row["response"][-300:]))
        return
    publish(
        screened_rows=_SCREENED_ROWS,
        sets={name: figures(name) for name in SETS},
        recorded={name: beside_recorded(name) for name in _RECORDED},
    )


if __name__ == "__main__":
    main()
