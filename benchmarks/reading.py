"""How reading scales, what tidying costs, and how quickly a file past the limits is refused."""

import gzip
import json
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import cpu_seconds, publish
from ensemble_eval import readers

CAP = 2_000_000_000
READ_UNDER_CAP = f"""
import resource, sys, time
resource.setrlimit(resource.RLIMIT_AS, ({CAP}, {CAP}))
from ensemble_eval import readers
from ensemble_eval.errors import InputError
start = time.process_time()
try:
    outcome = sum(len(chunk.rows) for chunk in readers.stream_answers(sys.argv[1]))
except InputError as error:
    outcome = "refused" if "limit" in str(error) else error
with open("/proc/self/status") as status:
    peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
print(time.process_time() - start, peak // 1000, outcome)
"""


def read_under_cap(path: Path) -> tuple[float, int, str]:
    """CPU seconds, peak megabytes and the outcome, in a process of its own."""
    command = [sys.executable, "-c", READ_UNDER_CAP, str(path)]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    seconds, peak, outcome = printed.strip().split(maxsplit=2)
    return float(seconds), int(peak), outcome


def write_answers(path: Path, count: int) -> Path:
    with path.open("w", encoding="utf-8") as file:
        if path.suffix == ".csv":
            file.write("id,model,question,references,response\n")
        for row in range(count):
            n = row // 10
            record = {
                "id": str(n),
                "model": f"model-{row % 10}",
                "question": f"What is {n} plus {n}?",
                "references": str(2 * n),
                "response": f"Step {row}: add the two numbers. " * 10 + f"Final answer: {2 * n}",
            }
            line = ",".join(record.values()) if path.suffix == ".csv" else json.dumps(record)
            file.write(line + "\n")
    return path


def scaling(folder: Path) -> dict[str, dict]:
    found = {}
    for suffix in ("jsonl", "csv"):
        small = write_answers(folder / f"small.{suffix}", 100_000)
        large = write_answers(folder / f"large.{suffix}", 1_000_000)
        before, (seconds, peak, count), after = map(read_under_cap, (small, large, small))
        assert count == "1000000", count
        tenth = (before[0] + after[0]) / 2
        found[suffix] = {
            "file_mb": large.stat().st_size // 10**6,
            "seconds": seconds,
            "peak_mb": peak,
            "over_a_tenth": seconds / tenth,
        }
        large.unlink()
    return found


def tidying() -> dict[str, dict]:
    sizes = {"task": 10, "id": 5_000, "model": 20, "judge": 5}
    grid = pd.MultiIndex.from_product(
        [pd.Categorical([f"{name}-{i}" for i in range(size)]) for name, size in sizes.items()],
        names=list(sizes),
    ).to_frame(index=False)
    grid["verdict"] = np.random.default_rng(0).integers(0, 2, len(grid)).astype(float)
    found = {}
    for keys in ("category", "str"):
        table = grid.astype(dict.fromkeys(sizes, keys))
        tidy = cpu_seconds(readers.tidy_verdicts, table)
        pivot = cpu_seconds(
            lambda table=table: table.pivot(
                index=list(sizes)[:3], columns="judge", values="verdict"
            )
        )
        found[keys] = {"seconds": tidy, "pivot_seconds": pivot}
    return found


def refusals(folder: Path) -> dict[str, dict]:
    def packed(name: str, start: bytes, filling: bytes) -> Path:
        """Four gigabytes, as gzip members that are all alike."""
        (folder / name).write_bytes(
            gzip.compress(start) + gzip.compress(filling * 4_000_000) * 1000
        )
        return folder / name

    def plain(name: str, text: str) -> Path:
        (folder / name).write_text(text, encoding="utf-8")
        return folder / name

    with zipfile.ZipFile(folder / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as book:
        book.writestr("[Content_Types].xml", b" " * 300_000_000, compresslevel=1)
    repeated = pd.Categorical.from_codes([0] * 20_000, ["x" * 1_000_000])
    pd.DataFrame({"response": repeated}).to_parquet(folder / "big.parquet")
    files = {
        "4 GB of spaces in one field, gzipped": packed("a.jsonl.gz", b'{"response": "', b" "),
        "4 GB of empty lines, gzipped": packed("a.csv.gz", b"response\n", b"\n"),
        "a 100 MB field, JSON": plain("a.json", json.dumps([{"response": "x" * 10**8}])),
        "a 20 MB field, CSV": plain("a.csv", "response\n" + "x" * 20_000_000),
        "a million levels of nesting": plain("a.jsonl", '{"response": ' + "[" * 10**6),
        "a workbook that unpacks to 300 MB": folder / "big.xlsx",
        "Parquet that spells out to 20 GB": folder / "big.parquet",
    }
    found = {}
    for name, path in files.items():
        seconds, peak, outcome = read_under_cap(path)
        found[name] = {"outcome": outcome, "seconds": seconds, "peak_mb": peak}
    return found


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        publish(million=scaling(Path(folder)), checks=tidying(), limits=refusals(Path(folder)))


if __name__ == "__main__":
    main()
