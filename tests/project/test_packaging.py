"""What a user installs is whole, works outside the checkout, and starts without the heavy parts."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from email import message_from_bytes
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
HOMES = {
    "ensemble_eval": "ensemble_eval",
    "judges": "ensemble_eval/judges",
    "calibration": "ensemble_eval/calibration",
}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    with build(tmp_path_factory.mktemp("source"), links=True) as archive:
        yield archive


def build(source, links):
    """By way of the source distribution, from a copy, so that both are checked."""
    for name in HOMES:
        shutil.copytree(
            ROOT / name, source / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__")
        )
    if not links:
        # Git on Windows writes each link as a file that holds its target.
        for name in ("judges", "calibration"):
            (source / "ensemble_eval" / name).unlink()
            (source / "ensemble_eval" / name).write_text(f"../{name}")
    for name in ("pyproject.toml", "README.md", "LICENSE", "NOTICE"):
        shutil.copy(ROOT / name, source)
    subprocess.run(
        [sys.executable, "-m", "build", "--no-isolation"],
        cwd=source,
        check=True,
        capture_output=True,
    )
    return zipfile.ZipFile(next(source.glob("dist/*.whl")))


def test_the_wheel_holds_every_module_and_data_file(wheel):
    expected = {
        f"{home}/{Path(folder, name).relative_to(ROOT / top).as_posix()}"
        for top, home in HOMES.items()
        for folder, _, names in os.walk(ROOT / top)
        for name in names
        if "__pycache__" not in folder and name not in HOMES
    }
    assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
    shipped = [info.file_size for info in wheel.infolist() if "/encoder/shipped/" in info.filename]
    assert 0 < sum(shipped) <= 80_000_000


def test_the_wheel_declares_both_licences_and_no_antlr(wheel):
    (name,) = (name for name in wheel.namelist() if name.endswith("/METADATA"))
    fields = message_from_bytes(wheel.read(name))
    assert fields["License-Expression"] == "Apache-2.0 AND CC-BY-SA-4.0"
    assert b"CC BY-SA 4.0" in wheel.read(name.replace("METADATA", "licenses/NOTICE"))
    assert "antlr" not in " ".join(fields.get_all("Requires-Dist"))


def test_a_checkout_without_symbolic_links_builds_the_same_wheel(wheel, tmp_path):
    with build(tmp_path, links=False) as other:
        ours, theirs = (
            {(f.filename, f.CRC) for f in w.infolist() if "RECORD" not in f.filename}
            for w in (wheel, other)
        )
    assert ours == theirs


def test_the_wheel_scores_its_example_without_torch(wheel, tmp_path):
    wheel.extractall(tmp_path / "site")
    script = (
        "import sys; sys.modules.update(torch=None, transformers=None)\n"
        "import ensemble_eval.judges.rules as rules, ensemble_eval.cli as cli\n"
        "assert 'site' in rules.__file__.split('ensemble_eval')[0]\n"
        "cli.main()"
    )
    example = tmp_path / "site/ensemble_eval/example/answers.jsonl"
    done = subprocess.run(
        [sys.executable, "-c", script, "score", example, "--json", "--out", "run"],
        cwd=tmp_path,
        env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert result["judges"] == ["regex", "extractor", "encoder"]
    assert len(result["estimates"]) == 9
    assert (tmp_path / "run" / "report.html").exists()


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "ensemble_eval", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in imported
    assert not imported & {"jax", "torch", "onnxruntime", "pandas", "matplotlib"}
