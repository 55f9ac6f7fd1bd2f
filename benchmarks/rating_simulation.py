"""Ratings from 1 to 5 with a known truth, for tests and for the audit's false alarms."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

Judge = Callable[[pd.DataFrame, np.random.Generator], pd.Series]
MEANS = {"alpha": 3.6, "beta": 3.0, "gamma": 2.5}


def stars(values: pd.Series) -> pd.Series:
    return values.round().clip(1, 5)


def biased(by: Callable[[pd.DataFrame], pd.Series | float]) -> Judge:
    return lambda rows, rng: stars(rows["worth"] + by(rows) + rng.normal(0, 0.5, len(rows)))


fair = biased(lambda rows: 0.0)


def answers(
    questions: int,
    seed: int = 0,
    means: Mapping[str, float] = MEANS,
    criteria: tuple[str, ...] = (),
) -> pd.DataFrame:
    """A row for each answer and criterion, with its ``worth``, a ``length`` and a ``label``."""
    rng, names = np.random.default_rng(seed), ["model", "id", "criterion"]
    levels = list(means), [f"q{n}" for n in range(questions)], criteria or ["rating"]
    rows = pd.MultiIndex.from_product(levels, names=names).to_frame(index=False)

    def by(*keys: str) -> np.ndarray:
        return rng.standard_normal(len(rows))[rows.groupby(list(keys)).ngroup()]

    own = 0.5 * by("id") + 0.7 * by("model", "id") + 0.3 * by(*names)
    rows["worth"] = rows["model"].map(means) + own
    rows["length"] = np.exp(5 + 0.5 * by("model", "id") + 0.15 * by("id")).round()
    rows["label"] = stars(rows["worth"] + rng.normal(0, 0.4, len(rows)))
    return rows if criteria else rows.drop(columns="criterion")


def verdicts(rows: pd.DataFrame, judges: Mapping[str, Judge], seed: int = 0) -> pd.DataFrame:
    rng, keys = np.random.default_rng([seed, 1]), rows.drop(columns=["worth", "label"])
    parts = [keys.assign(judge=name, verdict=judge(rows, rng)) for name, judge in judges.items()]
    return pd.concat(parts, ignore_index=True)


def labels(rows: pd.DataFrame, each: int, seed: int = 0) -> pd.DataFrame:
    """Those of ``each`` random answers of every model, on all criteria."""
    chosen = (
        rows[["model", "id"]].drop_duplicates().groupby("model").sample(each, random_state=seed)
    )
    return rows.merge(chosen).drop(columns=["worth", "length"])


def skewed(questions: int = 500, seed: int = 0) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Verdicts and labels from 0 to 100 for six models, most of them near the top, as people rate
    translations. Two judges see a part of the differences, and one has a scale of its own."""
    rng = np.random.default_rng(seed)
    rows = answers(questions, seed, {f"model-{n}": 0.6 + 0.4 * n for n in range(6)})
    quality = rows.pop("worth") + rng.normal(0, 0.5, len(rows))
    rows = rows[["model", "id"]]

    def points(values: pd.Series) -> pd.Series:
        return (104 / (1 + np.exp(-1.3 * values))).round().clip(0, 100)

    seen = quality + rng.normal(0, 0.8, len(rows))
    judges = {
        "rater": 5 * (points(0.7 * seen + 0.8 + rng.normal(0, 0.4, len(rows))) // 5),
        "metric": -np.exp(-0.5 * seen + rng.normal(0, 0.4, len(rows))),
    }
    parts = [rows.assign(judge=name, verdict=verdict) for name, verdict in judges.items()]
    return pd.concat(parts, ignore_index=True), rows.assign(label=points(quality))
