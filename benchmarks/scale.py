"""``score`` on 100,000 answers and on a million: how its time grows, and its peak memory."""

import json
import os
import random
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.common import publish

SIZES = (100_000, 1_000_000)
_MODELS, _TASKS = 20, 5
_FILLER = "Let us work through it one step at a time, and check each step as we go. "

# The real command, with the processor time noted when reading and judging are over.
_COMMAND = """
import sys, time
from pathlib import Path
from ensemble_eval.cli import main
from ensemble_eval.run import notices
import ensemble_eval.judges.rules.extractor, ensemble_eval.judges.rules.regex

start = time.process_time()
notices.check_judges_worked = lambda *_: Path("judged").write_text(str(time.process_time() - start))
main()
"""


def write_answers(path: Path, count: int) -> None:
    """Distinct answers, so that none is spared as a duplicate: sums, choices and short answers."""
    chance = random.Random(0)
    with path.open("w") as file:
        for number in range(count):
            question, model = divmod(number, _MODELS)
            options = [str(question + shift) for shift in range(4)]
            row = {"question": f"What follows {question - 1}?"}
            if question % 3 == 1:
                row["choices"], options = options, list("ABCD")
            elif question % 3 == 2:
                options = [f"{name} Street" for name in ("Mill", "High", "Park", "Bridge")]
            said = options[0 if chance.random() < 0.5 + model / 50 else chance.randrange(1, 4)]
            row |= {
                "task": f"task-{question % _TASKS}",
                "id": str(question),
                "model": f"model-{model}",
                "references": options[:1],
                "response": f"Attempt {number}. {_FILLER * 4}\nFinal answer: {said}",
                "label": int(said == options[0]) if chance.random() < 2000 / count else None,
            }
            file.write(json.dumps(row) + "\n")


def measure(count: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_answers(folder / "answers.jsonl", count)
        options = ["--judge", "regex", "--judge", "extractor", "--out", "run", "--json"]
        command = [sys.executable, "-c", _COMMAND, "score", "answers.jsonl", *options]
        with (folder / "result.json").open("w") as result:
            process = subprocess.Popen(command, cwd=folder, stdout=result)
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        estimates = json.loads((folder / "result.json").read_text())["estimates"]
        assert sum(row["answers"] for row in estimates) == count
        return {
            "answers": count,
            "input_mb": (folder / "answers.jsonl").stat().st_size / 1e6,
            "judging_seconds": float((folder / "judged").read_text()),
            "seconds": usage.ru_utime + usage.ru_stime,
            "peak_gb": usage.ru_maxrss * 1024 / 1e9,
            "folder_mb": sum(file.stat().st_size for file in folder.glob("run/*")) / 1e6,
        }


def main() -> None:
    publish(models=_MODELS, tasks=_TASKS, sizes=[measure(count) for count in SIZES])


if __name__ == "__main__":
    main()
