"""The manual's commands and snippets run, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"(<!-- not run: [^\n]+ -->\n)?^```(bash|python)\n(.*?)^```$", re.S | re.M)


def blocks(page):
    return [(kind, code) for skip, kind, code in BLOCK.findall(page.read_text("utf-8")) if not skip]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page)], ids=lambda page: page.name
)
def test_a_pages_code_runs(page, tmp_path):
    example = "ensemble_eval/example"
    shutil.copytree(ROOT / example, tmp_path / example, ignore=shutil.ignore_patterns("*.py*"))
    # A local model takes seconds for each chat, so only the first few are judged.
    chats = tmp_path / example / "conversations" / "conversations.jsonl"
    chats.write_text("".join(chats.read_text("utf-8").splitlines(keepends=True)[:7]), "utf-8")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    # The Python snippets of a page build on each other, so they run last, as one script.
    commands = [
        ["bash", "-euo", "pipefail", "-c", code] for kind, code in blocks(page) if kind == "bash"
    ]
    if script := "\n".join(code for kind, code in blocks(page) if kind == "python"):
        commands.append([sys.executable, "-P", "-c", script])
    for command in commands:
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{command[-1]}\n{done.stderr}"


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
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
