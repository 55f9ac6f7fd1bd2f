"""Elo in simulated arenas: its coverage, style control, and 100 models in 200,000 battles."""

import json
import os
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import pandas as pd

import ensemble_eval as ee
from benchmarks.arena_simulation import Arena, simulate_arena
from benchmarks.common import publish

_MODELS, _BATTLES, _LABELS = 20, 900, 200
_MANY_MODELS, _MANY_BATTLES, _MANY_LABELS = 100, 200_000, 1000


def _errors(ranks: pd.DataFrame, truth: pd.DataFrame) -> pd.DataFrame:
    """By model: whether each interval holds the truth, its width, and the estimate's error."""
    ranks, columns = ranks.set_index("model").loc[truth.index], {}
    for name in ("elo", "style_elo"):
        lower, upper = ranks[f"{name}_lower"], ranks[f"{name}_upper"]
        columns[f"{name}_coverage"] = truth[name].between(lower, upper)
        columns[f"{name}_width"] = upper - lower
        columns[f"{name}_error"] = (ranks[name] - truth[name]).abs()
    columns["uncontrolled_error"] = (ranks["elo"] - truth["style_elo"]).abs()
    return pd.DataFrame(columns).astype(float)


def _results(arena: Arena) -> dict[str, ee.Result]:
    votes = arena.verdicts.assign(verdict=arena.pairs["label"])
    return {
        "people's votes": ee.calibrate_pairs(votes, method="raw", pairs=arena.texts),
        f"a judge, {_LABELS} labels": ee.calibrate_pairs(
            arena.verdicts, arena.labels(_LABELS), pairs=arena.texts
        ),
        "a judge, no labels": ee.calibrate_pairs(arena.verdicts, pairs=arena.texts),
    }


def small_arenas(runs: int) -> pd.DataFrame:
    found = []
    for seed in range(runs):
        arena = simulate_arena(_MODELS, _BATTLES, seed)
        for case, result in _results(arena).items():
            found.append(_errors(result.ranks, arena.truth).assign(case=case))
        print(f"{seed + 1} of {runs} small arenas", flush=True)
    return pd.concat(found).groupby("case", sort=False).mean()


def large_arena() -> tuple[pd.Series, dict[str, float]]:
    arena = simulate_arena(_MANY_MODELS, _MANY_BATTLES)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        arena.texts.to_json(folder / "pairs.jsonl", orient="records", lines=True)
        arena.verdicts.assign(cost=0.001).to_csv(folder / "verdicts.csv", index=False)
        arena.labels(_MANY_LABELS).to_csv(folder / "labels.csv", index=False)
        truth, size = arena.truth, (folder / "pairs.jsonl").stat().st_size
        del arena
        options = ["--verdicts", "verdicts.csv", "--labels", "labels.csv", "--out", "run", "--json"]
        command = [sys.executable, "-m", "ensemble_eval", "compare", "pairs.jsonl", *options]
        with (folder / "result.json").open("w") as output:
            process = subprocess.Popen(command, cwd=folder, stdout=output)
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        result = json.loads((folder / "result.json").read_text())
        report = (folder / "run" / "report.html").stat().st_size
    met = pd.DataFrame(result["estimates"])["answers"]
    assert met.sum() == _MANY_BATTLES
    return _errors(pd.DataFrame(result["ranks"]), truth).mean(), {
        "models": _MANY_MODELS,
        "battles": _MANY_BATTLES,
        "pairs": len(met),
        "median_battles": met.median(),
        "input_mb": size / 1e6,
        "report_mb": report / 1e6,
        "seconds": usage.ru_utime + usage.ru_stime,
        "peak_gb": usage.ru_maxrss * 1024 / 1e9,
    }


def main() -> None:
    runs = int(sys.argv[1]) if sys.argv[1:] else 10
    warnings.simplefilter("ignore", ee.EnsembleEvalWarning)
    errors, cost = large_arena()
    print(cost, flush=True)
    table = small_arenas(runs)
    table.loc[f"large: a judge, {_MANY_LABELS:,} labels"] = errors
    publish(runs=runs, models=_MODELS, battles=_BATTLES, cases=table.to_dict("index"), large=cost)


if __name__ == "__main__":
    main()
