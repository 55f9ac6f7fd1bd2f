"""Coverage and width on checklists, beside the labels alone and PPI++ on the answers' scores."""

import sys
from collections.abc import Callable, Iterator
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.checklist_simulation import KEYS as PLAIN
from benchmarks.checklist_simulation import answer_scores, checklists, scores
from benchmarks.common import DATA, publish
from ensemble_eval.calibration.differing import contrast
from ensemble_eval.calibration.fit import TARGETS
from ensemble_eval.calibration.label_design import pick_for_gaps
from ensemble_eval.calibration.paired import KNOWN, RECORDED, Samples, gap_test, predictors
from ensemble_eval.estimation.api import result_of
from ensemble_eval.estimation.arrays import arrange
from ensemble_eval.labels.picking import pick

Draw = Callable[[int], tuple[pd.DataFrame, pd.Series]]
"""From a seed: rows with their verdicts and every label, and the population's scores."""
ANSWER = ["id", "model", "repeat"]
KEYS = [*ANSWER, "criterion"]
ABILITIES = (-0.1, 0.2, 0.5, 0.8, 0.3)
FAMILIES = "claude|gpt|gemini|command"
QUESTIONS, ANSWERS_LABELLED, GATE_LABELS = 100, 8, 400


@cache
def _summhay() -> pd.DataFrame:
    """With its systems pooled by the maker of their language model."""
    folder = DATA / "rubrics" / "summhay"
    rows = pd.read_csv(folder / "verdicts.csv.gz").merge(pd.read_csv(folder / "labels.csv.gz"))
    family = rows["model"].str.extract(f"({FAMILIES})", expand=False)
    return rows.assign(repeat=rows["model"], model=family).drop(columns="task")


def summhay(seed: int, alone: bool = False) -> tuple[pd.DataFrame, pd.Series]:
    """Its questions drawn with replacement, with all its judges or with one ``alone``."""
    whole = _summhay()
    judges, questions = whole["judge"].unique(), whole["id"].unique()
    if alone:
        whole = whole[whole["judge"] == judges[seed % len(judges)]]
    drawn = pd.DataFrame({"id": np.random.default_rng(seed).choice(questions, len(questions))})
    rows = drawn.reset_index(names="number").merge(whole)
    return rows.assign(id=rows.pop("number").astype("str")), scores(whole)


@cache
def _population() -> pd.Series:
    return scores(checklists(ABILITIES, 30_000, seed=10**6))


def simulated(seed: int, **judge: float) -> tuple[pd.DataFrame, pd.Series]:
    return checklists(ABILITIES, QUESTIONS, seed=seed, **judge).assign(repeat="0"), _population()


CASES: dict[str, Draw] = {
    "summhay": summhay,
    "summhay, one judge": partial(summhay, alone=True),
    "lenient judge": simulated,
    "fooled judge": partial(simulated, missed=0.6, fooled=0.4),
}


def whole_answers(rows: pd.DataFrame, verdicts: pd.DataFrame, seed: int) -> pd.DataFrame:
    """One answer each to some of every model's questions."""
    rng = np.random.default_rng(seed)
    answers = rows[ANSWER].drop_duplicates().groupby(["model", "id"]).sample(1, random_state=rng)
    return rows.merge(
        answers.sample(frac=1, random_state=rng).groupby("model").head(ANSWERS_LABELLED)
    )


def random_criteria(rows: pd.DataFrame, verdicts: pd.DataFrame, seed: int) -> pd.DataFrame:
    return rows.sample(len(whole_answers(rows, verdicts, seed)), random_state=seed)


def picked(rows: pd.DataFrame, verdicts: pd.DataFrame, seed: int) -> pd.DataFrame:
    chosen = pick(verdicts, None, len(whole_answers(rows, verdicts, seed)), seed).chosen
    return rows.merge(chosen[[*KEYS, "probability"]])


DESIGNS = {"whole answers": whole_answers, "random criteria": random_criteria, "picked": picked}
RUNS = [
    *(("summhay", design) for design in DESIGNS),
    ("summhay, one judge", "whole answers"),
    ("lenient judge", "whole answers"),
    ("lenient judge", "picked"),
    ("fooled judge", "picked"),
]


def labels_alone(rows: pd.DataFrame, labels: pd.DataFrame, target: str) -> tuple[float, float]:
    """One model's: Student's interval for the weighted share of the stakes that it lost, with
    questions as clusters."""
    possible = rows["weight"].clip(lower=0).groupby([rows["id"], rows["repeat"]]).transform("sum")
    samples = rows.groupby("id")["repeat"].transform("nunique")
    rows = rows.assign(stake=rows["weight"].abs() / possible / samples)
    own = labels.merge(rows[[*KEYS, "stake"]])
    weight = own["stake"] / own.get("probability", 1)
    weight /= weight.sum()
    lost = own["label"].where(own["weight"] < 0, 1 - own["label"])
    parts = (weight * (lost - weight @ lost)).groupby(own["id"]).sum()
    unknown = 1 - len(own) / len(rows) * (target == "benchmark")
    error = np.sqrt(unknown * (parts @ parts) * len(parts) / (len(parts) - 1))
    ends = stats.t.interval(0.95, len(parts) - 1, weight @ lost, error + 1e-12)
    upper, lower = 1 - np.array(ends) * rows["stake"].sum() / rows["id"].nunique()
    return lower, upper


def ppi_on_scores(rows: pd.DataFrame, labels: pd.DataFrame, target: str) -> tuple[float, float]:
    from ppi_py import ppi_mean_ci

    truth, judged = answer_scores(labels, "label"), answer_scores(rows, "verdict")
    weight = 1 / judged.groupby("id").transform("size")
    rest = judged.index.difference(truth.index)
    parts = (x.to_numpy() for x in (truth, judged[truth.index], judged[rest]))
    lower, upper = ppi_mean_ci(*parts, alpha=0.05, w_unlabeled=weight[rest].to_numpy())
    return lower[0], upper[0]


def trial(case: str, design: str, seed: int) -> Iterator[tuple[str, str, str, bool, float]]:
    """For each target, method and model: whether its interval held the truth, and its width."""
    rows, population = CASES[case](seed)
    verdicts, rows = rows.drop(columns="label"), _with_mean_verdict(rows)
    labels = DESIGNS[design](rows, verdicts, seed)
    table = arrange(verdicts, labels.filter([*KEYS, "label", "probability"]))
    peers = {"labels alone": labels_alone}
    if design == "whole answers":
        peers["PPI++"] = ppi_on_scores
    samples: dict = {}
    for target, truth in zip(TARGETS, (population, scores(rows)), strict=True):
        found = result_of(table, "anchored", target, 0.95, None, seed, (), pd.Series, cache=samples)
        for model, *ours in found.estimates[["model", "lower", "upper"]].to_numpy():
            own = [x[x["model"] == model] for x in (rows, labels)]
            ends = {name: np.clip(peer(*own, target), 0, 1) for name, peer in peers.items()}
            for method, (lower, upper) in (ends | {"ours": ours}).items():
                yield target, method, model, lower <= truth[model] <= upper, upper - lower
        # summhay's pools share only some questions, so a true gap is not that of their scores.
        for gap in found.differences.itertuples() if "summhay" not in case else ():
            held = gap.lower <= truth[gap.model_a] - truth[gap.model_b] <= gap.upper
            yield target, "gaps", "", held, gap.upper - gap.lower


def _with_mean_verdict(rows: pd.DataFrame) -> pd.DataFrame:
    mean = rows.groupby(KEYS)["verdict"].transform("mean")
    return rows.assign(verdict=mean).drop_duplicates(KEYS)


def measure(case: str, design: str, trials: int) -> list[dict]:
    lines = [line for seed in range(trials) for line in trial(case, design, seed)]
    found = pd.DataFrame(lines, columns=["target", "method", "model", "coverage", "width"])
    rows = []
    for target, own in found.groupby("target", sort=False):
        means = own.groupby("method")[["coverage", "width"]].mean()
        means["ratio"] = means["width"] / means["width"]["labels alone"]
        worst = own[own["method"] == "ours"].groupby("model")["coverage"].mean().min()
        rows.append(
            {
                "case": case,
                "labels": design,
                "target": target,
                "worst": worst,
                **means.to_dict("index"),
            }
        )
    print(*rows, sep="\n", flush=True)
    return rows


def gate_misses(trials: int) -> tuple[float, float]:
    """How often the gate's interval misses the gap of a model that fools the judge, and how often
    the judge alone has that worse model ahead."""
    missed, ahead = [], []
    for seed in range(trials):
        rows = checklists((0.3, 0.2), QUESTIONS, seed=seed, fooled=0.4)
        table = arrange(rows.drop(columns="label"))
        votes, rng = table.votes, np.random.default_rng(seed)
        gap, every = contrast(votes, 1, 0), np.ones(len(rows), bool)
        chosen, chance = pick_for_gaps(votes, [gap], GATE_LABELS, every, rng)
        labels = table.keys.iloc[chosen].assign(probability=chance).merge(rows[[*PLAIN, "label"]])
        votes = arrange(rows.drop(columns="label"), labels).votes
        samples = Samples(np.where(votes.labelled, RECORDED, KNOWN), votes.picked)
        lower, upper = gap_test(votes, gap, samples, predictors(votes)).interval(
            "benchmark", 0.025, 0.025
        )
        missed.append(not lower <= scores(rows).diff().iloc[1] <= upper)
        ahead.append(scores(rows, "verdict").diff().iloc[1] > 0)
    return np.mean(missed), np.mean(ahead)


def main(trials: int = 24) -> None:
    rows = [row for case, design in RUNS for row in measure(case, design, trials)]
    missed, ahead = gate_misses(3 * trials)
    publish(
        runs=trials,
        answers_labelled=ANSWERS_LABELLED,
        models=len(ABILITIES),
        questions=QUESTIONS,
        cases=rows,
        gate={"runs": 3 * trials, "labels": GATE_LABELS, "ahead": ahead, "missed": missed},
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
