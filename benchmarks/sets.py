"""The public sets, as tables and as worlds to draw from."""

from collections.abc import Sequence
from functools import cache

import pandas as pd
from platformdirs import user_cache_path

import ensemble_eval as ee
from benchmarks.common import DATA, ROOT
from benchmarks.protocol import World
from ensemble_eval.judging.panel import DEFAULT_JUDGES
from ensemble_eval.judging.specs import build_judge
from ensemble_eval.outcomes.rating import Rating

SCORES = ("judging-judges", "nq301", "xstest", "agents-hotpot", "mtrag")
PAIRS = ("vicuna80", "hanna", "llmbar", "llmeval2", "mtbench")
SCALES = {
    "conala": ["0..4"],
    "hanna-ratings": ["1..5"],
    "imagenhub": ["0..1"],
    "llm-rubric": ["1..4", "efficiency=1..3"],
    "topical-chat": ["1..3", "overall=1..5", "groundedness=0..1", "understandability=0..1"],
}
_FEWEST_RATINGS = 40


def answers_of(name: str) -> pd.DataFrame:
    own = ROOT / "benchmarks" / "data" / f"{name}.jsonl"
    return ee.read_answers(
        own if own.exists() else next((DATA / "answers" / name).glob("answers.*"))
    )


def panel_verdicts(
    name: str, answers: pd.DataFrame, judges: Sequence[str] = DEFAULT_JUDGES
) -> pd.DataFrame:
    """A panel's verdicts on a set, kept on disk for each version of each judge."""
    folder = user_cache_path("ensemble-eval") / "benchmarks"
    folder.mkdir(parents=True, exist_ok=True)
    tables = []
    for judge in map(build_judge, judges):
        path = folder / f"{name}-{len(answers)}-{judge.name}-{judge.version}.parquet"
        if not path.exists():
            ee.judge(answers, [judge]).to_parquet(path)
        tables.append(pd.read_parquet(path))
    return pd.concat(tables, ignore_index=True)


def recorded(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A set's recorded verdicts, and its answers or pairs with their labels."""
    if (folder := DATA / "pairs" / name).exists():
        verdicts = ee.read_pair_verdicts(folder / "verdicts.csv.gz")
        return verdicts, ee.read_pairs(folder / "pairs.jsonl.gz")
    folder = DATA / "answers" / name
    labels = folder / "labels.csv.gz"
    rows = ee.read_labels(labels) if labels.exists() else answers_of(name)
    return ee.read_verdicts(folder / "verdicts.csv.gz"), rows


def pooled(table: pd.DataFrame, task: str, models: bool = False) -> pd.DataFrame:
    """As one task and, with ``models``, one model: for sets with a handful of rows in each."""
    table = table.assign(id=table["task"] + "/" + table["id"], task=task)
    return table.assign(id=table["id"] + "/" + table["model"], model="all") if models else table


@cache
def ratings(name: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A set's verdicts and labels, on the rows that have both, less the smallest cells."""
    verdicts, labels = (
        pd.read_csv(DATA / "ratings" / name / f"{part}.csv.gz", dtype={"id": str, "rater": str})
        for part in ("verdicts", "labels")
    )
    keys = list(labels.columns.intersection(verdicts.columns))
    both = labels[keys].drop_duplicates().merge(verdicts[keys].drop_duplicates())
    cell = [key for key in keys if key != "id"]
    both = both[both.groupby(cell)["id"].transform("size") >= _FEWEST_RATINGS]
    return verdicts.merge(both), labels.merge(both)


@cache
def recorded_world(name: str) -> World:
    """A set with its recorded judges."""
    if name in SCALES:
        return World.of(*ratings(name), outcome=Rating(SCALES[name]))
    tables = recorded(name)
    if name in ("agents-hotpot", "llmbar"):
        tables = (pooled(table, name) for table in tables)
    return World.of(*tables)
