"""The size of the report of a million answers, and the time that it adds to a run."""

import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import publish
from ensemble_eval.errors import EnsembleEvalWarning
from ensemble_eval.outcomes import OUTCOMES
from ensemble_eval.run.pipeline import judged
from ensemble_eval.run.request import Request
from ensemble_eval.store import Run
from ensemble_eval.views.page import write_page
from ensemble_eval.views.view import View


def simulated_run(
    folder: Path, models: int, tasks: int, questions: int, method: str = "auto"
) -> Run:
    """A run with no labels, and three imported judges that have prices."""
    random = np.random.default_rng(0)
    levels = {
        "task": [f"task-{number}" for number in range(tasks)],
        "id": [str(number) for number in range(questions)],
        "model": [f"some-lab/Model-{number}B-Instruct" for number in range(models)],
    }
    keys = pd.MultiIndex.from_product(list(levels.values()), names=list(levels)).to_frame(
        index=False
    )
    right = random.random(len(keys)) < np.tile(np.linspace(0.3, 0.9, models), tasks * questions)
    answers = keys.assign(question="Question " + keys["id"], references="4", response="It is 4.")
    answers.to_parquet(folder / "answers.parquet")
    pd.concat(
        keys.assign(
            judge=f"judge-{error}", verdict=right ^ (random.random(len(keys)) < error), cost=cost
        )
        for error, cost in [(0.05, 0.01), (0.1, 0.001), (0.15, 0.0001)]
    ).to_parquet(folder / "verdicts.parquet")
    request = Request(
        inputs=[folder / "answers.parquet"],
        verdicts=[folder / "verdicts.parquet"],
        out=folder / "run",
        settings={"method": method},
    )
    return judged(OUTCOMES["score"], request)


def measure(models: int, tasks: int, questions: int) -> dict[str, object]:
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        view = View.of(simulated_run(Path(folder), models, tasks, questions))
        view.quick = True
        scored = time.process_time()
        write_page(view)
        written = time.process_time()
        del view.plan
        view.quick, view.reasons = False, {}
        size = write_page(view).stat().st_size
        assert not view.reasons, view.reasons
        return {
            "answers": models * tasks * questions,
            "models": models,
            "tasks": tasks,
            "size_mb": size / 1e6,
            "report_seconds": written - scored,
            "scoring_seconds": scored - start,
        }


def main() -> None:
    warnings.simplefilter("ignore", EnsembleEvalWarning)
    publish(sizes=[measure(4, 2, 500), measure(40, 25, 1000)])


if __name__ == "__main__":
    main()
