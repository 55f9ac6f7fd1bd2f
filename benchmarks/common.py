"""What the benchmarks share: the data folder, a timer, and the way a figure reaches the docs."""

import json
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd
from filelock import FileLock

ROOT = Path(__file__).resolve().parent.parent
DATA = Path(os.environ.get("ENSEMBLE_EVAL_DATA", ROOT.parent / "shared" / "data"))
PAGE = ROOT / "docs" / "benchmarks.md"
RESULTS = ROOT / "benchmarks" / "results"
_LOCK = FileLock(Path(tempfile.gettempdir()) / "ensemble-eval-figures.lock")


def cpu_seconds(work: Callable[..., object], *arguments: object, repeats: int = 1) -> float:
    """The least CPU time of some runs, which other programs on the machine hardly move."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def kept(name: str) -> dict:
    """A benchmark's results, by case and by number of labels."""
    file = RESULTS / f"{name}.json"
    return json.loads(file.read_text(encoding="utf-8")) if file.exists() else {}


def keep(name: str, case: str, labels: str, result: dict) -> None:
    print(case, labels, result, flush=True)
    with _LOCK:
        results = kept(name)
        results.setdefault(case, {})[labels] = result
        text = json.dumps(dict(sorted(results.items())), indent=1)
        (RESULTS / f"{name}.json").write_text(text + "\n", encoding="utf-8")


def listed(figures: dict) -> str:
    """Named figures as running text, where a table would be mostly frame."""
    return "; ".join(f"{name}: {figure}" for name, figure in figures.items())


def markdown(table: pd.DataFrame) -> str:
    """A Markdown table, with floats to three places."""

    def line(cells: list[object]) -> str:
        shown = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
        return "| " + " | ".join(cell.replace("|", r"\|") for cell in shown) + " |"

    rows = [list(table.columns), ["---"] * table.shape[1], *table.astype(object).to_numpy()]
    return "\n".join(line(list(row)) for row in rows)


def publish(title: str, *figures: pd.DataFrame | str, method: str, tuned: str) -> None:
    """Print the running benchmark's section of the docs, and put it in place of its last one.

    Args:
        title: The section's heading.
        figures: Tables and paragraphs of what was measured.
        method: The data and its credit, the peer, and how many runs each figure rests on.
        tuned: Whether anything was trained, chosen or developed on this data, and what.
    """
    if not (method.strip() and tuned.strip()):
        raise ValueError("A figure needs its method, and whether anything was tuned on its data.")
    program = f"python -m {sys.modules['__main__'].__spec__.name}"
    arguments = ["FOLDER" if Path(word).is_dir() else word for word in sys.argv[1:]]
    lead = f"`{' '.join([program, *arguments])}`. {method} **Tuned on this data:** {tuned}"
    section = "\n\n".join(
        " ".join(part.split()) if isinstance(part, str) else markdown(part)
        for part in (f"## {title}", lead, *figures)
    )
    print(section, flush=True)
    old = re.compile(rf"^## [^\n]*\n\n`{re.escape(program)}\b.*?(?=\n\n## |\n?\Z)", re.M | re.S)
    with _LOCK:
        text, found = old.subn(lambda _: section, PAGE.read_text(encoding="utf-8"))
        PAGE.write_text(text if found else f"{text}\n{section}\n", encoding="utf-8")
