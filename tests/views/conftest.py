import warnings

import numpy as np
import pandas as pd
import pytest

from benchmarks.report_picture import CHROMIUM, chromium
from benchmarks.report_size import simulated_run
from ensemble_eval.errors import EnsembleEvalWarning
from ensemble_eval.outcomes import OUTCOMES
from ensemble_eval.run.pipeline import judged
from ensemble_eval.run.request import Request
from ensemble_eval.views.view import View
from tests.views.texts import LONG, MARKUP, ODD_JUDGE, ODD_MODEL, ODD_TASK


def calibrated(run):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", EnsembleEvalWarning)
        return View.of(run)


def contents(folder, kind, rows, verdicts, **settings):
    rows.to_json(folder / "rows.jsonl", orient="records", lines=True)
    verdicts.to_json(folder / "verdicts.jsonl", orient="records", lines=True)
    request = Request(
        inputs=[folder / "rows.jsonl"],
        verdicts=[folder / "verdicts.jsonl"],
        out=folder / "my run",
        settings=settings,
    )
    return calibrated(judged(OUTCOMES[kind], request))


@pytest.fixture(scope="session")
def scored(tmp_path_factory):
    """Two models, some labels, priced judges, and markup wherever a user's text can go."""
    keys = pd.MultiIndex.from_product(
        [[ODD_TASK, "sums"], range(60), [ODD_MODEL, "weak"]], names=["task", "id", "model"]
    ).to_frame(index=False)
    right = np.where(keys["model"] == "weak", keys["id"] % 4 == 0, keys["id"] % 4 != 1)
    rows = keys.assign(
        question=[f"Question number{id}. {MARKUP}" for id in keys["id"]],
        response=np.where(keys["id"] == 45, LONG, MARKUP),
        references=MARKUP,
        label=np.where(keys["id"] < 30, right ^ (keys["id"] == 11), np.nan),
        topic=np.where(keys["id"] % 3 == 0, MARKUP, "plain"),
    )
    votes = {
        "careful": np.where(right, 0.9, 0.2),
        ODD_JUDGE: right | (keys["id"] % 5 == 0),
        "shy": np.where(keys["id"] % 10 == 0, np.nan, right ^ (keys["id"] == 7)),
    }
    verdicts = pd.concat(
        keys.assign(judge=judge, verdict=1.0 * vote, cost=0.001, extracted=MARKUP)
        for judge, vote in votes.items()
    )
    return contents(tmp_path_factory.mktemp("scored"), "score", rows, verdicts, by=("topic",))


@pytest.fixture(scope="session")
def compared(tmp_path_factory):
    """Three models and no labels. The judge sees both orders, and sometimes flips."""
    keys = pd.DataFrame(
        [(id, a, b) for a, b in [("x", "y"), ("z", "x"), ("y", "z")] for id in range(150)],
        columns=["id", "model_a", "model_b"],
    )
    a_wins = (keys["model_a"] < keys["model_b"]) ^ (keys["id"] == 59)
    verdicts = pd.concat(
        keys.assign(
            judge="j",
            shown_first=first,
            verdict=np.where(keys["id"] < 4, first, np.where(a_wins, "a", "b")),
        )
        for first in "ab"
    )
    rows = keys.assign(
        question="Q", response_a="by " + keys["model_a"], response_b="by " + keys["model_b"]
    )
    return contents(tmp_path_factory.mktemp("compared"), "compare", rows, verdicts)


@pytest.fixture(scope="session")
def forty(tmp_path_factory):
    return calibrated(simulated_run(tmp_path_factory.mktemp("forty"), 40, 2, 30))


@pytest.fixture(scope="session")
def make_contents(tmp_path_factory):
    return lambda *given, **settings: contents(tmp_path_factory.mktemp("run"), *given, **settings)


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("chromium is not on the PATH")
    with chromium() as started:
        yield started
