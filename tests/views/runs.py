"""Seeded runs of each kind, as files and the command that scores them. No name has a digit."""

from itertools import combinations

import numpy as np
import pandas as pd

MODELS = ["alder", "birch", "cedar", "damson", "elm", "fir"]
JUDGES = {"ruth": 0.05, "saul": 0.15, "tess": 0.3}
KEYS = ["task", "id", "model", "model_a", "model_b", "repeat", "criterion", "weight"]
RAW, PPI = ("--method", "raw"), ("--method", "ppi")


def grid(questions, **levels):
    """A row for each question and each mix of these keys."""
    levels["id"] = [f"item{number:03}" for number in range(questions)]
    rows = pd.MultiIndex.from_product(list(levels.values()), names=list(levels))
    rows = rows.to_frame(index=False)
    return rows.assign(question="What is " + rows["id"] + "?")


def answers(random, questions, models, values=(0, 1), **levels):
    rows = grid(questions, model=models, **levels)
    skill = rows["model"].map({model: random.uniform(0.3, 0.9) for model in models})
    said = "By " + rows["model"] + ", on " + rows["id"] + " " + rows.get("repeat", "")
    truth = np.take(values, random.binomial(len(values) - 1, skill))
    return rows.assign(response=said, references="Right", truth=truth)


def battles(random, questions, pairs, **levels):
    rows = pd.concat(grid(questions, model_a=[a], model_b=[b], **levels) for a, b in pairs)
    lead = rows["model_b"].map(MODELS.index) - rows["model_a"].map(MODELS.index)
    truth = np.take(["b", "tie", "a"], random.binomial(2, (0.5 + lead / 6).clip(0.05, 0.95)))
    texts = {
        f"response_{side}": "By " + rows[f"model_{side}"] + ", on " + rows["id"] + padding
        for side in "ab"
        for padding in [np.strings.multiply(" so", random.integers(20, size=len(rows)))]
    }
    return rows.assign(truth=truth, **texts).reset_index(drop=True)


def judged(random, rows, judges=JUDGES):
    """Each judge slips at its own rate, and the worst also abstains. A pair is seen both ways."""
    orders = [{"shown_first": side} for side in "ab"] if "model_a" in rows else [{}]
    values, tables = rows["truth"].unique(), []
    for judge, error in judges.items():
        for order in orders:
            slips, abstains = random.random((2, len(rows))) < [[error], [error - 0.22]]
            verdict = rows["truth"].mask(slips, random.choice(values, len(rows))).mask(abstains)
            tables.append(rows.filter(KEYS).assign(judge=judge, verdict=verdict, **order))
    return pd.concat(tables)


def files(folder, rows, verdicts, labelled=0, raters=(), name="rows"):
    """The arguments that name these tables. The first few questions get labels."""
    texts = rows.drop(columns=["truth", "criterion", "weight"], errors="ignore").drop_duplicates()
    texts.to_csv(folder / f"{name}.csv", index=False)
    verdicts.to_csv(folder / f"{name}-verdicts.csv", index=False)
    command = "compare" if "model_a" in rows else "score"
    given = [command, folder / f"{name}.csv", "--verdicts", folder / f"{name}-verdicts.csv"]
    if not labelled:
        return given
    chosen = rows[rows["id"] < f"item{labelled:03}"]
    labels = chosen.filter(KEYS).drop(columns="weight", errors="ignore")
    labels = labels.assign(label=chosen["truth"])
    if raters:
        second = labels.assign(label=labels["label"].mask(labels.index % 5 == 0, rows["truth"][0]))
        labels = pd.concat([labels.assign(rater=raters[0]), second.assign(rater=raters[1])])
    labels.to_csv(folder / "labels.csv", index=False)
    return [*given, "--labels", folder / "labels.csv"]


def _some(random, least=2, most=5):
    return MODELS[: random.integers(least, most + 1)]


def _right_or_wrong(random, folder):
    rows = answers(random, 30, _some(random, 3), task=["maths", "trivia"])
    rows["topic"] = np.where(rows["id"].str[-1] < "4", "rivers", "kings")
    verdicts = judged(random, rows).assign(cost=0.002)
    return [*files(folder, rows, verdicts, 12), "--by", "topic"]


def _one_model(random, folder):
    rows = answers(random, 50, MODELS[:1])
    return [*files(folder, rows, judged(random, rows), 25, ("ann", "bob")), *PPI]


def _win_rate(random, folder):
    rows = battles(random, 40, [MODELS[1::-1]], task=["maths", "trivia"])
    return [*files(folder, rows, judged(random, rows), 20), *PPI]


def _arena(random, folder):
    pairs = [pair[:: random.choice([1, -1])] for pair in combinations(_some(random, 4), 2)]
    rows = battles(random, 20, pairs[:2] + pairs[3:])
    return [*files(folder, rows, judged(random, rows)), *RAW, "--baseline", "birch"]


def _ratings(random, folder):
    rows = answers(random, 30, _some(random, 2, 3), range(1, 6), criterion=["tone", "depth"])
    return [*files(folder, rows, judged(random, rows), 15), *PPI, "--scale", "1..5"]


def _yes_or_no(random, folder):
    rows = answers(random, 40, _some(random, 2, 3), criterion=["solved", "rude"])
    asked = "--criterion", "solved=Is it done?", "--failure", "rude=Is it curt?"
    gate = "--baseline", "alder", "--fail-unless-within", "0.05"
    return [*files(folder, rows, judged(random, rows), 20), *PPI, *asked, *gate]


def _checklists(random, folder):
    weights = {"names a cause": 3, "gives a cure": 2, "invents a drug": -2}
    rows = answers(random, 20, _some(random, 2, 3), criterion=list(weights))
    rows["weight"] = rows["criterion"].map(weights)
    return [*files(folder, rows, judged(random, rows), 10), *PPI]


def _repeats(random, folder):
    rows = answers(random, 15, _some(random, 2, 3), repeat=list("abc"))
    return [*files(folder, rows, judged(random, rows)), *RAW]


def _trend(random, folder):
    rows = answers(random, 240, MODELS[:1])
    rows["week"] = np.repeat(pd.date_range("2026-03-02", periods=4, freq="7D").astype(str), 60)
    rows.loc[200:, "truth"] = 0
    return [*files(folder, rows, judged(random, rows)), *RAW, "--over", "week", "--fail-if-worse"]


def _gate(random, folder):
    rows = answers(random, 40, _some(random, 2, 4))
    gate = "--baseline", "alder", "--fail-unless-within", "0.02", "--fail-if-worse"
    return [*files(folder, rows, judged(random, rows), 20), *PPI, *gate]


KINDS = {
    "right or wrong": _right_or_wrong,
    "one model": _one_model,
    "win rate": _win_rate,
    "arena": _arena,
    "ratings": _ratings,
    "yes or no": _yes_or_no,
    "checklists": _checklists,
    "repeats": _repeats,
    "trend": _trend,
    "gate": _gate,
}
