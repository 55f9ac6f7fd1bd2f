"""The README's demo: what it prints, the truth behind it, and the picture of its report."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pandas as pd
from PIL import Image
from playwright.sync_api import Browser, sync_playwright

from benchmarks.common import ROOT, publish

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_STAY_OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
_DEMO = ROOT / "ensemble_eval" / "example" / "demo"
_WIDTH, _COLUMNS = 1100, 88


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=_STAY_OFFLINE)
        try:
            yield browser
        finally:
            browser.close()


def main() -> None:
    if CHROMIUM is None:
        raise SystemExit("This needs chromium on the PATH.")
    picture = ROOT / "docs" / "report.png"
    with tempfile.TemporaryDirectory() as folder:
        run = Path(folder) / "run"
        answers = _DEMO / "answers.jsonl"
        command = [sys.executable, "-m", "ensemble_eval", "score", answers, "--out", run.name]
        narrow = os.environ | {"COLUMNS": str(_COLUMNS)}
        output = subprocess.check_output(command, cwd=folder, env=narrow, encoding="utf-8")
        with chromium() as browser:
            page = browser.new_page(viewport={"width": _WIDTH, "height": 1400})
            page.goto((run / "report.html").as_uri())
            last = page.locator("#leaderboard table").first.bounding_box()
            area = {"x": 0, "y": 12, "width": _WIDTH, "height": last["y"] + last["height"]}
            page.screenshot(path=picture, clip=area)
    # A palette makes the file a third of the size, and every version stays in the history.
    Image.open(picture).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(
        picture, optimize=True
    )
    finding_and_table = "\n\n".join(output.strip().split("\n\n")[:2])
    publish(
        output=[line.rstrip() for line in finding_and_table.splitlines()],
        truth=pd.read_csv(_DEMO / "all-labels.csv").groupby("model")["label"].mean(),
    )


if __name__ == "__main__":
    main()
