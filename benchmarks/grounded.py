"""How well ``grounded`` tells supported responses from others, beside word overlap and LLMs."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

import ensemble_eval as ee
from benchmarks.common import DATA, publish
from benchmarks.sets import panel_verdicts
from ensemble_eval.judges.encoder.features.passages import sentences
from ensemble_eval.judges.training.reading import READING

EVALUATION = ("d2t-eval", "expertqa", "wice", "storysumm")
SETS = (*EVALUATION, "qa-feedback")
_FITTING = ("quintd", "summedits", "fm2", "factcheck-stance", "diasumfact")
_FITTING_ROWS = 300
KEYS = ["task", "id", "model"]


@cache
def rows_of(name: str) -> pd.DataFrame:
    folder = "grounded" if name in EVALUATION else "grounded-training"
    return ee.read_answers(DATA / folder / name / "answers.jsonl.gz").dropna(subset="label")


def verdicts_of(name: str) -> pd.DataFrame:
    return panel_verdicts(name, rows_of(name), ["grounded"])


@cache
def judged(name: str) -> pd.DataFrame:
    """A set's rows, with a column for each judge. No vote is a half."""
    votes = verdicts_of(name).set_index(KEYS)["verdict"].astype(float).fillna(0.5)
    rows = rows_of(name).join(votes.rename("grounded"), on=KEYS)
    return rows.assign(overlap=word_overlap(rows))


@cache
def _stems(text: str) -> frozenset[str]:
    return frozenset(term.stem for term in READING.terms(text) if term.content)


def word_overlap(rows: pd.DataFrame) -> list[float]:
    """The share of a sentence's words that the context has, in the sentence where it is least."""
    return [
        min(
            (len(said & _stems(context)) / len(said) for said in each if said),
            default=1.0,
        )
        for response, context in zip(rows["response"], rows["context"], strict=True)
        for each in [map(_stems, sentences(response))]
    ]


def balanced(label: pd.Series, passed: pd.Series) -> float:
    return float((passed == label).groupby(label).mean().mean())


def auc(label: pd.Series, score: pd.Series) -> float:
    supported, others = score[label == 1], score[label == 0]
    return mannwhitneyu(supported, others).statistic / (len(supported) * len(others))


def overlap_threshold() -> float:
    """The one with the best mean balanced agreement on training sets."""
    samples = [rows_of(name).sample(_FITTING_ROWS, random_state=0) for name in _FITTING]
    scored = [(rows["label"], pd.Series(word_overlap(rows), rows.index)) for rows in samples]
    return max(
        np.arange(0.025, 1, 0.05),
        key=lambda cut: np.mean([balanced(label, score > cut) for label, score in scored]),
    )


def recorded(name: str) -> pd.DataFrame:
    """The recorded LLM judges' verdicts, a column each, on the rows that they have."""
    path = DATA / "grounded" / name / "verdicts.csv.gz"
    if not path.exists():
        return pd.DataFrame()
    votes = ee.read_verdicts(path).pivot(index=KEYS, columns="judge", values="verdict")
    return judged(name)[KEYS].join(votes.astype(float), on=KEYS).drop(columns=KEYS)


def agreement() -> dict[str, dict[str, float]]:
    cut, table = overlap_threshold(), {}
    for name in SETS:
        rows = judged(name)
        label = rows["label"]
        llms = [
            balanced(label[votes.notna()], votes.dropna() > 0.5)
            for _, votes in recorded(name).items()
        ]
        table[name] = {
            "rows": len(rows),
            "auc": auc(label, rows["grounded"]),
            "balanced": balanced(label, rows["grounded"] > 0.5),
            "overlap_auc": auc(label, rows["overlap"]),
            "overlap_balanced": balanced(label, rows["overlap"] > cut),
            "worst_llm": min(llms, default=np.nan),
            "best_llm": max(llms, default=np.nan),
        }
        print(name, table[name], flush=True)
    return table


def cascade(name: str) -> pd.DataFrame:
    """Each recorded LLM alone, and on only the rows that ``grounded`` finds doubtful."""
    rows, table = judged(name), []
    for low, high in ((0.2, 0.8), (0.3, 0.7), (0.4, 0.6)):
        doubtful = rows["grounded"].between(low, high)
        alone, after = np.transpose(
            [
                [
                    balanced(rows["label"], votes.fillna(rows["grounded"]) > 0.5)
                    for votes in (llm, llm.where(doubtful))
                ]
                for _, llm in recorded(name).items()
            ]
        )
        table.append(
            {
                "low": low,
                "high": high,
                "saved": 1 - doubtful.mean(),
                "mean_alone": alone.mean(),
                "mean_cascade": after.mean(),
                "best_alone": alone.max(),
                "best_cascade": after[alone.argmax()],
            }
        )
    return pd.DataFrame(table)


def main() -> None:
    sets, kinds = agreement(), judged("d2t-eval").groupby("task")
    means = pd.DataFrame([sets[name] for name in EVALUATION]).mean()
    publish(
        sets=sets,
        mean=means[["auc", "balanced", "overlap_auc", "overlap_balanced"]],
        kinds={task: {"auc": auc(rows["label"], rows["grounded"])} for task, rows in kinds},
        cascades=cascade("d2t-eval"),
    )


if __name__ == "__main__":
    main()
