"""How often ``--fail-unless-within`` lets a model through, by how good the model really is."""

import sys
import warnings
from typing import Any

import numpy as np
import pandas as pd

import ensemble_eval as ee
from benchmarks.common import publish
from ensemble_eval.run.gate import Gate, judge_gate
from ensemble_eval.run.margins import Rule
from ensemble_eval.run.source import Source

QUESTIONS, MARGIN, REWRITTEN, ACCURACY = 1000, 0.03, 0.3, 0.7


def tables(
    random: np.random.Generator, loss: float, flattery: float = 0, questions: int = QUESTIONS
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Verdicts, and answers with true labels. The new model rewrites some of the old one's answers,
    and gets the share ``flattery`` of its rewritten wrong ones past every judge."""
    rewritten, old = random.random(questions) < REWRITTEN, random.random(questions) < ACCURACY
    new = np.where(rewritten, random.random(questions) < ACCURACY - loss / REWRITTEN, old)
    rows = pd.DataFrame(
        {
            "id": np.tile(np.arange(questions), 2),
            "model": np.repeat(["old", "new"], questions),
            "response": np.where(np.r_[0 * rewritten, rewritten], "rewritten", "first"),
            "label": np.r_[old, new] * 1,
        }
    )
    fresh = (rows["response"] == "rewritten").to_numpy()
    text = rows["id"] + questions * fresh
    passed = fresh & (random.random(len(rows)) < flattery)
    verdicts = [
        rows[["id", "model"]].assign(
            judge=str(error),
            verdict=rows["label"] ^ (random.random(len(rows)) < error)[text] | passed,
        )
        for error in (0.05, 0.08, 0.12)
    ]
    return pd.concat(verdicts), rows


def decide(
    verdicts: pd.DataFrame, rows: pd.DataFrame, labels: pd.DataFrame | None, method: str = "auto"
) -> Gate:
    source = Source.of_tables(verdicts, labels, rows.drop(columns="label"))
    return judge_gate(
        source, source.calibrate(method=method), "old", rule=Rule(margins={"": MARGIN})
    )


def passes(seed: int, loss: float, flattery: float, labels: int, method: str = "auto") -> bool:
    random = np.random.default_rng(seed)
    verdicts, rows = tables(random, loss, flattery)
    given = rows.groupby("model").sample(labels, random_state=random) if labels else None
    return not decide(verdicts, rows, given, method).failures


def main(repetitions: int = 200) -> None:
    warnings.simplefilter("ignore", ee.EnsembleEvalWarning)
    cases = {
        "worse by the margin": (MARGIN, 0),
        "the same, and a fifth of its new wrong answers pass every judge": (MARGIN, 0.2),
        "as good as the baseline": (0, 0),
    }

    def rate(*case: Any) -> str:
        return f"{np.mean([passes(seed, *case) for seed in range(repetitions)]):.1%}"

    table = [
        {
            "The new model is": name,
            "no labels": rate(*case, 0),
            "100 labels each": rate(*case, 100),
            "the same, `strict`": rate(*case, 100, "strict"),
        }
        for name, case in cases.items()
    ]
    publish(
        "The gate",
        pd.DataFrame(table),
        method=f"""The share of {repetitions} simulated runs that pass a margin of {MARGIN},
        with the default target. Of {QUESTIONS:,} answers the new model rewrites
        {REWRITTEN:.0%}, and three judges with no profile err on 5%, 8% and 12%. The standard error
        is {100 * np.sqrt(0.05 * 0.95 / repetitions):.1f} points at 5%.""",
        tuned="nothing.",
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
