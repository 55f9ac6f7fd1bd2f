"""The manual's commands and snippets run, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from itertools import groupby
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
GUIDES = [page for page in PAGES if page.parent.name == "guides"]
BLOCK = re.compile(r"(<!-- not run: [^\n]+ -->\n)?^```(bash|python)\n(.*?)^```$", re.S | re.M)
# What a guide's text says that its commands will find.
FINDINGS = {
    "score-a-benchmark.md": "(?i)too close to call",
    "check-a-rag-system.md": "cautious leads",
    "choose-a-judge.md": "large-model is better.*answers: long-prompt, with",
    "gate-and-trend.md": "gate passes against.*no alarm in 2026-W02.*It got worse",
    "checklists-and-agents.md": "(?i)too close to call between steady and erratic",
    "run-an-arena.md": "(?i)too close to call between birch and alder",
    "reward-a-training-loop.md": r"1\.0 0\.0 mean size label 0\.0 0\.0",
}


def blocks(page):
    return [(kind, code) for skip, kind, code in BLOCK.findall(page.read_text("utf-8")) if not skip]


def commands(page):
    """Each block in order. Python blocks in a row build on each other, so they are one script."""
    for kind, group in groupby(blocks(page), key=lambda block: block[0]):
        codes = [code for _, code in group]
        if kind == "python":
            yield [sys.executable, "-P", "-c", "\n".join(codes)]
        else:
            yield from (["bash", "-euo", "pipefail", "-c", code] for code in codes)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name
)
def test_a_pages_code_runs(page, tmp_path):
    # A guide is followed without a checkout, so it starts in an empty folder.
    if page not in GUIDES:
        example = "ensemble_eval/example"
        shutil.copytree(ROOT / example, tmp_path / example, ignore=shutil.ignore_patterns("*.py*"))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    printed = ""
    for command in commands(page):
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{command[-1]}\n{done.stderr}"
        printed += done.stdout
    assert re.search(FINDINGS.get(page.name, ""), " ".join(printed.split())), printed


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.name)
def test_a_guide_begins_by_fetching_the_example(page):
    assert blocks(page)[0][1].startswith("ensemble-eval example ")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.S)
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", prose):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.+)$", target.read_text("utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings
            ], link


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    paths = [page.relative_to(ROOT).as_posix() for page in PAGES[1:]]
    assert [path for path in paths if f"({path})" not in readme] == []


def test_the_manual_stays_short():
    assert sum(len(page.read_text("utf-8").split()) for page in PAGES) <= 34_500
