"""The conclusion says what the tables say."""

import re
import shlex

import pandas as pd
import pytest
from hypothesis import given, settings

from ensemble_eval import readers
from ensemble_eval.run.gate import judge_gate
from ensemble_eval.views.conclusion import conclude
from ensemble_eval.views.plots import who_beats_whom
from ensemble_eval.views.view import View
from tests.views.tables import LABELLED, SEEDS, SKILLS, calibrated, tables


def named(text):
    return set(re.findall(r"\bm\d\b", text))


@pytest.mark.parametrize("kind", ["score", "compare", "rating"])
@settings(max_examples=6)
@given(SKILLS, LABELLED, SEEDS)
def test_the_headline_the_ranks_and_the_heat_map_follow_one_rule(kind, skills, labelled, seed):
    verdicts, labels = tables(kind, skills, labelled, seed)
    source, result = calibrated(kind, verdicts, labels)
    said, ranks, gaps = conclude(source, result), result.ranks, result.differences

    first = set(ranks["model"][ranks["rank_lower"] == 1])
    if len(first) > 2:
        assert f"{len(first)} models could be first" in said.headline
    else:
        assert named(said.headline) == first
    assert said.headline.endswith(" leads") == (ranks["rank_upper"] == 1).any()
    assert source.outcome.units.figure(ranks["estimate"][0]) in said.lead

    grid, ranks = who_beats_whom(said.leaderboards[0]), ranks.set_index("model")
    for model, cells in zip(grid.rows, grid.cells, strict=True):
        counted = [cell.shade for cell in cells if cell and not cell.text.endswith("†")]
        assert ranks["rank_lower"][model] == 1 + sum(shade < 0 for shade in counted)
        assert ranks["rank_upper"][model] == len(ranks) - sum(shade > 0 for shade in counted)

    clear = gaps["clear"].sum()
    words = {0: "None of", len(gaps): "All"}.get(clear, f"{clear} of")
    if len(gaps) == 1:
        words = "The gap is clear" if clear else ("The gap is not clear", "There is no gap")
    assert said.gaps.startswith(words)

    command = shlex.split(said.step.command)
    if command[1] == "label":
        budget = int(command[command.index("--budget") + 1])
        assert 0 < budget <= result.answers["label"].isna().sum()
        assert f" {budget:,} " in said.step.text
    everything = " ".join([said.headline, said.lead, said.gaps, said.trust, str(said.step)])
    assert not re.search(r"default|`|RUN|\bnan\b", everything)
    assert labelled or ("unchecked" in said.trust and "corrected" not in everything)


@pytest.mark.parametrize("kind", ["score", "compare", "rating"])
@settings(max_examples=3)
@given(SKILLS, SEEDS)
def test_with_a_baseline_the_headline_is_about_it(kind, skills, seed):
    source, result = calibrated(kind, *tables(kind, skills, 30, seed))
    gate = judge_gate(source, result, "m0")
    said = conclude(source, result, gate)
    headline = said.headline
    assert " to m0 " in said.gaps
    assert "m0" in named(headline)
    assert ("beat" in headline) == ((gate.gaps["lower"] > 0) | (gate.gaps["upper"] < 0)).any()


def test_an_average_of_criteria_is_the_headline_only_on_request():
    both = zip(*(tables("rating", [0.1, 0.9], 30, seed) for seed in (0, 1)), strict=True)
    parts = (pd.concat([a.assign(criterion="x"), b.assign(criterion="y")]) for a, b in both)
    source, result = calibrated("rating", *parts)
    assert conclude(source, result).headline == "m1 leads on both criteria"
    said = conclude(source, source.calibrate(method="ppi", average_criteria=True))
    assert (said.headline, said.gaps) == ("m1 leads on average", "The gap is clear.")


def test_two_models_have_one_win_rate_and_one_interval():
    _, result = calibrated("compare", *tables("compare", [0.9, 0.1], 0, 0, questions=4))
    ends = ["estimate", "lower", "upper"]
    assert result.ranks[ends].iloc[0].tolist() == pytest.approx(result.estimates[ends].iloc[0])


def test_head_to_head_on_vicuna80(data_dir):
    folder = data_dir / "pairs" / "vicuna80"
    verdicts = readers.read_pair_verdicts(folder / "verdicts.csv.gz")
    source, result = calibrated("compare", verdicts, readers.read_pairs(folder / "pairs.jsonl.gz"))
    rows = {line.label: line.span for line in View(source, result).head_to_head[0].chart().lines}
    assert all(span.estimate >= 0.5 for span in rows.values())
    assert rows["vicuna-13b beats gpt-3.5"].lower > 0.5
    grid = who_beats_whom(conclude(source, result).leaderboards[0])
    cell = grid.cells[grid.rows.index("gpt-3.5")][grid.rows.index("vicuna-13b")]
    assert cell[:3] == ("39", -4, True) and cell.detail.startswith("38.7% (")
