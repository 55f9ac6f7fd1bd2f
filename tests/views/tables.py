"""Small random runs of each outcome, calibrated with no sampler."""

import warnings

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from ensemble_eval.outcomes import OUTCOMES
from ensemble_eval.outcomes.rating import Rating
from ensemble_eval.run.source import Source

JUDGES = ["j1", "j2", "j3"]


def tables(kind, skills, labelled, seed, questions=30):
    """Verdicts and labels. A few judges abstain, and in a comparison they see both orders."""
    random = np.random.default_rng(seed)
    skill = {f"m{number}": value for number, value in enumerate(skills)}
    if kind == "compare":
        pairs = [(a, b) for a in skill for b in skill if a < b]
        rows = [(str(id), *pair[:: 1 - 2 * (id % 2)]) for pair in pairs for id in range(questions)]
        rows = pd.DataFrame(rows, columns=["id", "model_a", "model_b"])
        mean = 0.5 + (rows["model_a"].map(skill) - rows["model_b"].map(skill)) / 2
        values, shown = np.array(["b", "tie", "a"], object), [{"shown_first": x} for x in "ab"]
    else:
        rows = [(str(id), model) for model in skill for id in range(questions)]
        rows = pd.DataFrame(rows, columns=["id", "model"])
        mean, shown = rows["model"].map(skill), [{}]
        values = np.arange(2.0) if kind == "score" else np.arange(1.0, 6)
    truth = random.binomial(len(values) - 1, mean)

    def noisy():
        slips = random.random(len(rows)) < 0.15
        return pd.Series(
            values[np.where(slips, random.integers(len(values), size=len(rows)), truth)]
        )

    verdicts = pd.concat(
        rows.assign(judge=judge, verdict=noisy().mask(random.random(len(rows)) < 0.05), **order)
        for judge in JUDGES
        for order in shown
    )
    labels = rows.assign(label=noisy())[rows["id"].astype(int) < labelled]
    return verdicts.reset_index(drop=True), labels


def calibrated(kind, verdicts, labels):
    outcome = Rating((1, 5)) if kind == "rating" else OUTCOMES[kind]
    method = "ppi" if len(labels) else "raw"
    with warnings.catch_warnings(action="ignore"):
        source = Source.of_tables(verdicts, labels if len(labels) else None, None, outcome)
        return source, source.calibrate(method=method)


SKILLS = st.lists(st.sampled_from([0.1, 0.5, 0.55, 0.6, 0.95]), min_size=2, max_size=5)
LABELLED = st.sampled_from([0, 15, 28, 30])
SEEDS = st.integers(0, 999)
