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
from benchmarks.sets import answers_of, panel_verdicts
from ensemble_eval.judges.encoder import folder, sources
from ensemble_eval.judges.protocol import Item
from ensemble_eval.judges.training.split import held_out_model, held_out_question
from ensemble_eval.readers import tidy_answers

JUDGES = ["regex", "extractor", "encoder"]
KEYS = ["task", "id", "model", "repeat"]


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


def agreement(table: pd.DataFrame, judge: str) -> str:
    """Balanced, then plain."""
    earned = credit(table, judge)
    return f"{earned.groupby(table['label']).mean().mean():.3f} / {earned.mean():.3f}"


def screened(rows: list[dict]) -> float:
    """The share of a sample that the small screen settles, which the BERT model then never sees."""
    encoder, network, _ = sources.find(folder.SHIPPED, False).load()
    sample = map(as_item, Random(0).sample(rows, min(len(rows), 500)))
    return network.screened([encoder.encode(item)[0] for item in sample])[1].mean()


def figures(name: str) -> dict:
    table = votes(name)
    by_label = credit(table, "panel").groupby(table["label"])
    voted = table[table["extractor"].notna()]
    right = f", {credit(voted, 'extractor').mean():.3f} right" if len(voted) else ""
    return {
        "Set": name,
        "Rows (wrong)": f"{len(table):,} ({(table['label'] == 0).sum():,})",
        "Panel": agreement(table, "panel"),
        "Error": np.sqrt((by_label.sem() ** 2).sum()) / 2,
        **{judge: agreement(table, judge) for judge in JUDGES},
        "Extractor votes": f"{len(voted) / len(table):.0%}{right}",
        "Screened": f"{screened(SETS[name]()):.0%}",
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
        "Agreement of the free judges",
        pd.DataFrame(map(figures, SETS)),
        """On nq301 people accept true answers that the references lack, which a judge that only
        compares cannot do. In plain agreement GPT-4 has 0.858 there, and BEM 0.834. On mtrag the
        raters saw the passages and not the reference, and its paper's LLM judge has 0.783. On
        agents-hotpot, whose labels are GPT-4's, Mixtral has 0.863.""",
        method="""Two figures in a cell are balanced agreement, the mean of the agreement on right
        answers and on wrong ones, and plain agreement. Error is the standard error of the panel's
        balanced figure, with rows taken as independent. The panel is the mean of the votes cast. An
        even split or no vote earns half. Screened is the share of up to 500 rows that the encoder's
        small screen settles without its BERT model. The six sets from mmlu-pro to qwen-math-boxed
        are labelled by their source's rule, which sometimes errs, and lack the rows where it found
        nothing.""",
        tuned="""in part. No weight was fitted on these rows, but the encoder trained on other
        questions of EVOUNA, of physics-traces' source and of the six sets. The rules were developed
        with the errors on grading-traps, hardverify-math, physics-traces, agents-hotpot and mtrag
        in view, so those flatter, and were narrowed by counts of errors on nq301 and evouna-test.
        The encoder was built for long references like those of mtrag and saf-en. Its blend was
        revised once after every total had been seen, by a choice made on training sources left out
        in turn. Expect less in a new field.""",
    )


if __name__ == "__main__":
    main()
