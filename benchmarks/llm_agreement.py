"""SmolLM2-1.7B beside the free judges, on 200 rows of evouna-test.

The verdicts are kept in runs/, so a second run judges only with the judges that have changed.
"""

import time
from dataclasses import replace

import torch

import ensemble_eval as ee
from benchmarks.common import DATA, ROOT, publish
from ensemble_eval.judges import Item
from ensemble_eval.judging.panel import DEFAULT_JUDGES
from ensemble_eval.judging.specs import build_judge
from ensemble_eval.outcomes import OUTCOMES
from ensemble_eval.run.pipeline import judged
from ensemble_eval.run.request import Request

LLM = "llm:HuggingFaceTB/SmolLM2-1.7B-Instruct"
QUESTIONS = 40
KEYS = ["task", "id", "model"]


class CpuTimed:
    """Records processor time, which other work on the machine does not inflate."""

    batch_size = 25

    def __init__(self, spec):
        self._judge = build_judge(spec)
        self.name, self.version = spec, self._judge.version
        self._loaded = False

    def judge(self, items):
        if not self._loaded:
            self._judge.judge([Item("Paris", ("Paris",), "What is the capital of France?")])
            self._loaded = True
        started = time.process_time()
        verdicts = self._judge.judge(items)
        seconds = (time.process_time() - started) / len(items)
        return [replace(verdict, seconds=seconds) for verdict in verdicts]


def sample(questions):
    """Every system's answer to some questions, drawn at random."""
    answers = ee.read_answers(DATA / "answers" / "evouna-test" / "answers.jsonl.gz")
    drawn = answers[["task", "id"]].drop_duplicates().sample(questions, random_state=0)
    return drawn.merge(answers)


def agreement(score, label):
    """No vote, or an even split, earns half."""
    return ((score > 0.5) == (label == 1)).where(score.notna() & (score != 0.5), 0.5).astype(float)


def main():
    torch.set_num_threads(1)
    rows = sample(QUESTIONS)
    folder = ROOT / "runs" / "llm-agreement"
    folder.mkdir(parents=True, exist_ok=True)
    rows.drop(columns="label").to_json(folder / "answers.jsonl", orient="records", lines=True)
    judges = [CpuTimed(spec) for spec in (LLM, *DEFAULT_JUDGES)]
    request = Request(inputs=[folder / "answers.jsonl"], judges=judges, out=folder / "run")
    verdicts = judged(OUTCOMES["score"], request).verdicts()
    labels = rows.set_index(KEYS)["label"]
    panels = {judge.name: [judge.name] for judge in judges} | {"the free panel": DEFAULT_JUDGES}
    table = {}
    for name, members in panels.items():
        own = verdicts[verdicts["judge"].isin(members)]
        score = own.groupby(KEYS)["verdict"].mean().reindex(labels.index)
        agreed = agreement(score, labels)
        table[name] = {
            "agreement": agreed.mean(),
            "standard_error": agreed.groupby(["task", "id"]).mean().sem(),
            "abstained": score.isna().mean(),
            "passed": (score > 0.5).mean(),
            "tokens": own["tokens"].fillna(0).sum() / len(rows),
            "seconds": own["seconds"].sum() / len(rows),
        }
    publish(rows=len(rows), questions=QUESTIONS, correct=labels.mean(), judges=table)


if __name__ == "__main__":
    main()
