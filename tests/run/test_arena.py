"""An arena, from the command line."""

import re
from pathlib import Path

import pandas as pd
import pytest

import ensemble_eval as ee
from benchmarks.arena_simulation import simulate_arena
from tests.run.support import cli, save


def test_the_terminal_the_summary_and_the_report_have_the_whole_leaderboard_first():
    arena = simulate_arena(20, 900)
    files = save(arena.texts, "pairs.jsonl"), "--verdicts", save(arena.verdicts, "verdicts.csv")
    options = "--method", "raw", "--baseline", "model-19", "--out", "run"
    screen = cli("compare", *files, *options).stdout
    stored = ee.calibrate_pairs("run")
    direct = ee.calibrate_pairs(arena.verdicts, None, "raw", pairs=arena.texts, baseline="model-19")
    pd.testing.assert_frame_equal(stored.ranks, direct.ranks)
    assert stored.ranks.set_index("model")["elo"]["model-19"] == pytest.approx(1000)

    summary, page = (Path("run", name).read_text("utf-8") for name in ("summary.md", "report.html"))
    for text in (screen, summary, page):
        board = text.partition("Elo with model-19 at 1000")[2].partition("Style control is")[0]
        board = re.sub("<[^>]*>|[|]", " ", board)
        assert re.findall(r"(model-\d\d) +(\d+)", board) == [
            (row.model, f"{row.elo:.0f}") for row in stored.ranks.itertuples()
        ]
        assert text.index("Elo with model-19") < text.index("against the baseline")
    assert "Head to head:" not in screen
    screen = cli("compare", "run", "--full").stdout
    best = "{model_a} against {model_b}".format(**stored.next_battles.iloc[0])
    assert all(best in text.partition("Next battles")[2] for text in (screen, page))
