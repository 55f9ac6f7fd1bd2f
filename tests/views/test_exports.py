"""Tables and plots as files, and the plot of a result."""

import csv
import html
import io
import re
from xml.etree import ElementTree

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ensemble_eval.errors import InputError
from ensemble_eval.views import exports
from tests.views.texts import ODD_JUDGE, ODD_MODEL

WORDS = st.lists(st.sampled_from([*"\\`*_[]()<>|~$&#!{}^%-a1:.", "&lt;", "<b>"]), min_size=1).map(
    "".join
)


@given(WORDS)
def test_markdown_renders_a_cell_as_it_was(text):
    table = exports.to_markdown(pd.DataFrame({"model": [text], "score": [0.5]})).decode()
    cells = re.findall(
        "<td[^>]*>(.*?)</td>", MarkdownIt().enable(["table", "strikethrough"]).render(table)
    )
    assert "<" not in cells[0] and [html.unescape(cell) for cell in cells] == [text, "0.500"]


@given(WORDS)
def test_latex_gets_no_command_but_those_that_spell_a_character(text):
    row = exports.to_latex(pd.DataFrame({"model": [text], "score": [0.5]})).decode().splitlines()[4]
    spelled = (
        r"\\[&%$#_{}]|\\text(backslash|asciitilde|asciicircum|less|greater|bar)\{\}|\{[][*`]\}"
    )
    assert re.fullmatch(r"[^][\\&%$#_{}~^*]+ & 0\.500 \\\\", re.sub(spelled, "x", row))


def test_csv_guards_formulas_and_keeps_numbers():
    table = pd.DataFrame({"model": ["=1+1"], "gap": [-0.25], "tiny": [-1e-7], "rank": [2.0]})
    _, row = csv.reader(io.StringIO(exports.to_csv(table).decode("utf-8-sig")))
    assert row[0] == "'=1+1" and [float(cell) for cell in row[1:]] == [-0.25, -1e-7, 2]


def test_every_table_and_plot_is_written_inside_the_folder(scored, tmp_path):
    files = exports.export(scored, ["csv", "md", "tex", "svg"], tmp_path / "exports")
    assert {file.parent for file in files} == {tmp_path / "exports"}
    names = {file.name for file in files}
    assert {"leaderboard.tex", "disputed.csv", "slices.md", "frontier.svg", "damage.svg"} <= names
    drawn = {
        file.stem: [text.strip() for text in ElementTree.parse(file).getroot().itertext()]
        for file in files
        if file.suffix == ".svg"
    }
    assert ODD_MODEL in drawn["leaderboard"] and ODD_JUDGE in drawn["judges"]


def test_a_result_plots_corrected_beside_raw(scored, compared):
    figure = scored.result.plot("sums")
    corrected, raw = figure.axes[0].lines
    expected = scored.result.estimates.query("task == 'sums'").sort_values(
        "estimate", ascending=False
    )
    assert corrected.get_xdata().tolist() == expected["estimate"].tolist()
    assert raw.get_xdata().tolist() == expected["raw"].tolist()
    assert figure._repr_png_().startswith(b"\x89PNG")
    labels = compared.result.plot().axes[0].get_yticklabels()
    assert [label.get_text() for label in labels] == ["x", "y", "z"]
    with pytest.raises(InputError, match="The tasks are"):
        scored.result.plot("absent")
