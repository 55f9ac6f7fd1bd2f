"""Inputs on which a plausible wrong figure is easily printed, each with its right value."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from tests.run.support import (
    CONTAINS,
    PLUGINS,
    QUICK,
    answers,
    cli,
    cli_json,
    refusal,
    save,
    warned,
)


@pytest.fixture
def score(cases_dir):
    return lambda name, *options: cli_json("score", cases_dir / name, *options)


def only(document):
    (row,) = document["estimates"]
    return row


@pytest.mark.parametrize(
    ("name", "right"), [("lm-eval-ifeval", 1), ("promptfoo-all-required.json", 0)]
)
def test_without_a_reference_the_harness_gives_the_score(score, name, right):
    document = score(f"logs/{name}")
    assert only(document)["estimate"] == right
    assert len(document["judges"]) == 1 and warned(document, "free judges do not vote")


def test_the_true_references_are_taken_from_the_log(score):
    document = score("logs/lm-eval-drop")
    assert only(document)["estimate"] > 0.9 and "extractor" in document["judges"]


def test_repeats_are_one_question(score):
    log, table = score("logs/promptfoo-repeat16.json"), score("logs/repeats-as-table.jsonl")
    for end, right in (("lower", 0.25), ("upper", 0.76)):
        assert only(log)[end] == pytest.approx(only(table)[end], abs=0.03)
        assert only(log)[end] == pytest.approx(right, abs=0.05)
    samples = only(score("tables/list-of-samples.jsonl"))
    assert (samples["answers"], samples["raw"]) == (8, 0.75)


def test_each_filter_is_compared_with_what_it_scored(public_cases_dir):
    document = cli_json("score", public_cases_dir / "logs/lm-eval-repeats")
    rows = {row["judge"].split("/")[1]: row for row in document["harness"]}
    assert {name: (row["score"], row["answers"]) for name, row in rows.items()} == {
        "score-first": (0.875, 40),
        "maj@8": (0.975, 40),
    }
    assert abs(rows["maj@8"]["cost"]) < 0.05


@pytest.mark.parametrize(
    ("name", "count", "own"),
    [("deepeval.json", 3, 2 / 3), ("evalscope.jsonl", 3, 2 / 3), ("reasoning-gym.json", 4, 1 / 4)],
)
def test_other_tools_logs_are_scored(score, name, count, own):
    document = score(f"logs/{name}")
    assert only(document)["answers"] == count
    assert [row["score"] for row in document["harness"]] == pytest.approx([own])


def test_a_batch_needs_its_references(cases_dir):
    batch = cases_dir / "logs/openai-batch.jsonl"
    assert "no references" in refusal("score", batch)
    ids = [json.loads(line)["custom_id"] for line in batch.read_text().splitlines()]
    references = save(pd.DataFrame({"id": ids, "reference": "nothing said"}), "references.csv")
    assert only(cli_json("score", batch, references, *QUICK))["answers"] == 3


def test_a_better_raw_score_is_not_corrected_into_a_worse_one(score):
    rows = {
        r["model"]: r for r in score("tables/regex-inverted.csv", "--judge", "regex")["estimates"]
    }
    assert rows["all-right"]["estimate"] > 0.85 and rows["all-wrong"]["estimate"] < 0.15


def test_a_class_column_is_not_taken_for_grades_in_silence(score):
    assert warned(score("tables/class-label.csv"), "label", "column")


def test_answers_in_another_script_get_an_interval_that_holds_the_truth(score):
    rows = {row["model"]: row for row in score("tables/chinese.csv")["estimates"]}
    assert rows["all-right"]["upper"] > 0.95 and rows["all-wrong"]["lower"] < 0.05


def test_an_index_into_the_choices_is_read(score):
    assert only(score("tables/mmlu-index.jsonl"))["raw"] == 1


def test_answers_without_ids_are_paired_by_question(score):
    (gap,) = score("tables/noid-blank-question.csv", *QUICK)["differences"]
    # Paired by row number, the second model's reversed order would make this twice as wide.
    assert gap["estimate"] == pytest.approx(0.1) and gap["upper"] - gap["lower"] < 0.3


def test_a_judges_column_is_not_dropped_in_silence(cases_dir):
    assert warned(cli_json("score", "--verdicts", cases_dir / "tables/wide-score.csv"), "'claude'")


def test_the_labels_probability_is_used_only_where_it_is_named(score):
    case = "tables/prob-column.csv", "--method", "ppi"
    assert warned(score(*case), "--columns probability=")
    named = score(*case, "--columns", "probability=probability")
    assert only(named)["estimate"] == pytest.approx(0.825, abs=0.002)


def test_verdicts_in_a_file_that_was_added_to_stay_with_their_texts(cases_dir):
    stale = cases_dir / "tables/stale"
    shutil.copyfile(stale / "v.csv", "v.csv")
    cli("score", stale / "a1.csv", "--verdicts", "v.csv", "--out", "run")
    Path("v.csv").write_text(Path("v.csv").read_text() + "4,g,0\n")
    for _ in range(2):
        document = cli_json("score", stale / "a2.csv", "--verdicts", "v.csv", "--out", "run")
        assert only(document)["raw"] == 0 and warned(document, "3 verdicts not used")


@pytest.mark.parametrize(
    ("name", "shared", "said"), [("partial", 40, "297"), ("other-ids", 337, "ids")]
)
def test_a_gap_rests_on_the_questions_that_both_answered(public_cases_dir, name, shared, said):
    gate = public_cases_dir / f"gate/{name}.jsonl", "--baseline", "week1", "--fail-if-worse"
    document = cli_json("score", public_cases_dir / "gate/week1.jsonl", *gate, "--allow-partial")
    (gap,) = document["baseline"]
    assert abs(gap["estimate"]) < 0.01 and gap["lower"] <= 0 <= gap["upper"]
    assert gap["shared"] == shared and warned(document, said)


def test_a_copy_has_no_gap_and_a_few_refusals_fail_the_gate(public_cases_dir):
    files = [public_cases_dir / f"gate/{name}.jsonl" for name in ("week1", "copy", "refusals")]
    done = cli("score", *files, "--baseline", "week1", "--fail-if-worse", "--json", status=1)
    copy, refusals = sorted(json.loads(done.stdout)["baseline"], key=lambda gap: gap["model"])
    assert [copy["lower"], copy["upper"]] == pytest.approx([-3 / 337, 3 / 337], abs=0.002)
    assert refusals["upper"] < 0


def test_one_id_for_different_questions_is_warned_of_and_paired_by_question():
    table = answers(strong=12, weak=10)
    tidy = cli_json("score", save(table, "tidy.jsonl"), *QUICK, "--judge", CONTAINS)
    table.loc[table["model"] == "weak", "id"] = table["id"][19::-1].to_numpy()
    mixed = cli_json("score", save(table, "mixed.jsonl"), *QUICK, "--judge", CONTAINS)
    assert warned(mixed, "different questions under the same id") and not tidy["warnings"]
    assert mixed["differences"] == [pytest.approx(tidy["differences"][0], abs=0.03)]


def test_a_model_that_lacks_a_task_does_not_pass_the_gate():
    both = pd.concat([answers(old=10, new=10), answers(old=10).assign(task="more")])
    gate = "score", save(both, "a.jsonl"), *QUICK, "--judge", CONTAINS, "--baseline", "old"
    assert warned(cli_json(*gate), "new has no answers on 'more'")
    assert "new has no answers on 'more'" in cli(*gate, "--fail-if-worse", status=1).stderr


def test_disagreement_with_the_harness_is_said_first():
    table = answers(model=0).assign(**{"verdict:harness:acc": 1})
    command = "score", save(table, "log.jsonl"), "--judge", "extractor"
    assert "disagree on most rows" in cli_json(*command)["warnings"][0]
    shown = cli(*command).output
    assert shown.index("disagree on most rows") < shown.index("Task: sums")
    assert not warned(
        cli_json("score", save(table.assign(**{"verdict:harness:acc": 0}), "log.jsonl")), "disagree"
    )


def test_a_judge_that_fails_on_every_row_ends_the_command_and_the_rest_is_kept():
    command = "score", save(answers(), "a.jsonl"), *QUICK, "--judge", CONTAINS, "--out", "run"
    message = cli(*command, "--judge", f"{PLUGINS}:Broken", status=2).stderr
    assert "broken failed on every row" in message and "no coffee" in message
    assert [one["calls"] for one in cli_json(*command)["work"]] == [0]
