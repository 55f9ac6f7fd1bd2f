"""What the benchmarks share: the data folder, a timer, and the way a figure reaches the docs."""

import json
import os
import platform
import re
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from filelock import FileLock

from benchmarks.pages import RESULTS, ROOT, draw

DATA = Path(os.environ.get("ENSEMBLE_EVAL_DATA", ROOT.parent / "shared" / "data"))
_LOCK = FileLock(Path(tempfile.gettempdir()) / "ensemble-eval-figures.lock")


def cpu_seconds(work: Callable[..., object], *arguments: object, repeats: int = 1) -> float:
    """The least CPU time of some runs, which other programs on the machine hardly move."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def _missing(value: object) -> bool:
    return isinstance(value, float | np.floating) and np.isnan(value)


def plain(value: object) -> object:
    """As JSON holds it. A table is a list of records, and a record lacks its missing figures."""
    match value:
        case pd.DataFrame():
            return plain(value.to_dict("records"))
        case Mapping() | pd.Series():
            return {key: plain(one) for key, one in value.items() if not _missing(one)}
        case list() | tuple():
            return [plain(one) for one in value]
        case np.generic():
            return plain(value.item())
        case float():
            return float(f"{value:.6g}")
    return value


def _name() -> str:
    return sys.modules["__main__"].__spec__.name.removeprefix("benchmarks.")


def _git(*arguments: str) -> str:
    return subprocess.check_output(["git", *arguments], cwd=ROOT, text=True).strip()


def _processor() -> str:
    described = Path("/proc/cpuinfo").read_text() if sys.platform == "linux" else ""
    model = re.search(r"model name\s*: (.+)", described)
    return model[1] if model else platform.machine()


def _run() -> dict[str, str]:
    """Where the running benchmark's figures come from."""
    arguments = ["FOLDER" if Path(word).is_dir() else word for word in sys.argv[1:]]
    edited = _git("diff", "--name-only", "HEAD", "--", "*.py")
    return {
        "command": shlex.join(["python", "-m", f"benchmarks.{_name()}", *arguments]),
        "commit": _git("rev-parse", "--short", "HEAD") + ("-dirty" if edited else ""),
        "processor": _processor(),
    }


def _save(results: dict) -> None:
    text = json.dumps(plain(results), indent=1, ensure_ascii=False, allow_nan=False)
    (RESULTS / f"{_name()}.json").write_text(text + "\n", "utf-8")
    draw()


def publish(**figures: object) -> None:
    """Keep the running benchmark's figures in results/NAME.json, and draw the pages again.

    They are numbers and records of numbers. Their words and their layout are in templates/.
    """
    print(plain(figures), flush=True)
    with _LOCK:
        _save({"run": _run(), **figures})


def publish_case(case: str, labels: int, figures: dict) -> None:
    """The same for a benchmark whose cases can be run one at a time. The others stay."""
    print(case, labels, plain(figures), flush=True)
    with _LOCK:
        results = json.loads((RESULTS / f"{_name()}.json").read_bytes())
        results.setdefault(case, {})[str(labels)] = {**figures, "run": _run()}
        _save(results)
