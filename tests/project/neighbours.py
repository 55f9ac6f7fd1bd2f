"""The base install beside the tools that the manual pairs it with. `.ci/ranges newest` runs this.

It only resolves versions, with uv, so it installs nothing.
"""

import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest
from packaging.version import Version

# .ci/ranges keeps its copy of the source beside the tests.
PROJECT = Path(__file__).parents[2] / "source" / "pyproject.toml"
# latex2sympy2_extended allows every version between these, and has a parser only for these.
ANTLR = ("4.9.3", "4.11.", "4.13.2")


@cache
def resolved(requirement, *beside):
    command = ["uv", "pip", "compile", "--quiet", "--no-annotate", "--no-header"]
    command += ["--python", sys.executable, *map(str, beside), "-"]
    done = subprocess.run(command, input=requirement, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return dict(line.split("==") for line in done.stdout.splitlines() if "==" in line)


@pytest.mark.parametrize("tool", ["verl", "trl", "lm-eval[math]", "inspect-ai"])
def test_we_hold_no_tool_back(tool):
    name, together = tool.partition("[")[0], resolved(tool, PROJECT)
    assert together[name] == resolved(tool)[name]
    assert together["antlr4-python3-runtime"].startswith(ANTLR)


def test_verl_gets_a_hydra_that_runs():
    """Before 1.3, hydra-core does not import on Python 3.11."""
    assert Version(resolved("verl", PROJECT)["hydra-core"]) >= Version("1.3")


def test_the_harness_keeps_its_table_printer():
    harness = "lm-eval[math]"
    assert resolved(harness, PROJECT)["pytablewriter"] == resolved(harness)["pytablewriter"]
