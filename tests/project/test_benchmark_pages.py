"""The manual's figures are the benchmarks' results, and each says where it came from."""

import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from benchmarks import common
from benchmarks.__main__ import NAMES
from benchmarks.pages import RESULTS, ROOT, by_labels, pages, table, with_regions

MEASURED = sorted({*NAMES, "encoder_quantisation"} - {"report_picture", "page_picture"})


def results(name):
    return json.loads((RESULTS / f"{name}.json").read_bytes())


def test_the_pages_are_what_the_results_give():
    for path, text in pages().items():
        assert path.read_text("utf-8") == text, f"{path.name}: run python -m benchmarks.pages"


def test_drawing_the_pages_needs_no_part_of_the_product():
    code = "import sys, benchmarks.pages as p; p.pages(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert not {"ensemble_eval", "jax", "pandas"} & set(loaded)


def test_every_benchmark_has_a_section():
    page = (ROOT / "docs" / "benchmarks.md").read_text("utf-8")
    assert sorted(re.findall(r"^### .+\n\n`python -m benchmarks\.(\w+)", page, re.M)) == MEASURED


@pytest.mark.parametrize("name", MEASURED)
def test_a_result_names_its_run_and_holds_numbers_as_numbers(name):
    found = results(name)
    for result in [found] if "run" in found else by_labels(found):
        run = result.pop("run")
        assert run["command"].startswith(f"python -m benchmarks.{name}")
        assert re.match(r"[0-9a-f]{7}", run["commit"])
        assert not re.findall(r': "[-+]?[\d.,]+%?(?: ±[^"]*)?"', json.dumps(result))


def test_every_quoted_figure_has_a_source():
    assert all(quoted["source"] for quoted in results("quoted").values())


def test_a_missing_figure_leaves_its_cell_empty():
    rows = {"a|b": {"share": 0.25, "same": True}, "c": {"same": False}}
    columns = {"Set": "{name}", "Share": "{share:.0%}", "Same": "{same}"}
    assert table(rows, columns) == "|Set|Share|Same|\n|---|---|---|\n|a\\|b|25%|yes|\n|c||no|"
    with pytest.raises(ValueError, match="No row has a figure for Share"):
        table(rows, {"Share": "{misspelt}"})


def test_only_the_marked_regions_are_replaced():
    assert (
        with_regions("1 <!--a-->2<!--/a--> 3", "4 <!--a-->5<!--/a-->") == "1 <!--a-->5<!--/a--> 3"
    )
    with pytest.raises(ValueError, match="must both mark a"):
        with_regions("1 2 3", "<!--a-->5<!--/a-->")


def test_a_case_is_kept_beside_the_others_with_its_run(tmp_path, monkeypatch):
    file, drawn = tmp_path / "coverage.json", []
    file.write_text('{"a": {"20": {"width": 0.5}}}')
    monkeypatch.setattr(common, "RESULTS", tmp_path)
    monkeypatch.setattr(common, "draw", lambda: drawn.append(json.loads(file.read_text())))
    monkeypatch.setattr(common, "_name", lambda: "coverage")
    monkeypatch.setattr(sys, "argv", ["coverage.py", "free a"])
    rows = pd.DataFrame({"count": np.array([1, 2]), "share": [np.float32(0.1), np.nan]})
    common.publish_case("a", 50, {"rows": rows, "held": np.True_})
    (kept,) = drawn
    run = kept["a"]["50"].pop("run")
    assert run["command"] == "python -m benchmarks.coverage 'free a'"
    assert run["commit"] and run["processor"]
    assert kept["a"] == {
        "20": {"width": 0.5},
        "50": {"rows": [{"count": 1, "share": 0.1}, {"count": 2}], "held": True},
    }
