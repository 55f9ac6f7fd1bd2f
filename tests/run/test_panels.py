"""Specs, plug-ins, panel files, cascades and costs."""

from pathlib import Path

import pandas as pd
import pytest

from ensemble_eval.errors import InputError
from ensemble_eval.judges.errors import JudgeError
from ensemble_eval.judging.panel import build_panel
from ensemble_eval.judging.panel_files import read_panel, write_panel
from ensemble_eval.outcomes import OUTCOMES
from ensemble_eval.run.pipeline import judged
from ensemble_eval.run.request import Request
from ensemble_eval.store import JudgeRecord, Run, Stage
from tests.run import plugins
from tests.run.support import (
    CONTAINS,
    PLUGINS,
    QUICK,
    answers,
    calls,
    cli,
    cli_json,
    raw_scores,
    refusal,
    save,
    truth,
)

OWN_JUDGE = """
class Mine:
    name, version = "mine", "1"
    def judge(self, items):
        return [1 for _ in items]
def make():
    return Mine()
"""
SCORE = ("score", "answers.jsonl", *QUICK)


@pytest.fixture(autouse=True)
def _answers(_own_folder):
    save(answers(), "answers.jsonl")


def names(*arguments, **options):
    return [member.record.name for member in build_panel(*arguments, **options).members]


def panel(text):
    Path("panel.toml").write_text(text)
    return Path("panel.toml")


def test_a_plug_in_may_be_an_object_a_class_or_a_factory_in_the_current_folder():
    Path("my_own_judge.py").write_text(OWN_JUDGE)
    assert names([plugins.contains]) == names([f"{PLUGINS}:contains"]) == ["contains"]
    assert names(["my_own_judge:Mine"]) == names(["my_own_judge:make"]) == ["mine"]


def test_a_plug_in_may_be_an_entry_point(tmp_path, monkeypatch):
    package = tmp_path / "site" / "extra-1.dist-info"
    package.mkdir(parents=True)
    (package / "METADATA").write_text("Name: extra\nVersion: 1\n")
    (package / "entry_points.txt").write_text(f"[ensemble_eval.judges]\nextra = {CONTAINS}\n")
    monkeypatch.syspath_prepend(package.parent)
    assert names(["extra"]) == ["contains"]


@pytest.mark.parametrize(
    ("judges", "cause"),
    [
        (["regexp"], "Did you mean 'regex'"),
        (["no_such_module:Judge"], "No module named"),
        ([f"{PLUGINS}:Nothing"], "cannot be loaded"),
        ([f"{PLUGINS}:Longer"], "cannot grade answers"),
        ([plugins.Contains], r"Contains\(\)"),
        ([object()], "has no name"),
        (["regex", "regex"], "Two judges are named"),
    ],
)
def test_an_unusable_judge_is_refused_with_the_cure(judges, cause):
    with pytest.raises((JudgeError, InputError), match=cause):
        build_panel(judges)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[[judge]\n", "line 1"),
        ("", "names no judge"),
        ('version = 4\n[[judge]]\nspec = "regex"', "version 4"),
        ('[judge]\nspec = "regex"', "double brackets"),
        ('[[judges]]\nspec = "regex"', "unknown key 'judges'"),
        ('[[judge]]\nname = "x"', "judge 1 has no spec"),
        ('[[judge]]\nspec = "regex"\npatern = "x"', "patern"),
        ('[[judge]]\nspec = "regex"\npattern = 5', "pattern"),
        ('[[judge]]\nspec = "regex"\n[[stage]]\njudges = ["other"]', "'other'"),
        ('[[judge]]\nspec = "regex"\n[[stage]]\njudges = ["regex"]\ndoubtful = [1, 0]', "rising"),
        ('[[judge]]\nname = "gpt"\nrecorded = true', "--verdicts"),
    ],
)
def test_a_faulty_panel_file_is_named(text, cause):
    message = refusal(*SCORE, "--panel", panel(text))
    assert "panel.toml" in message
    assert cause in message


def test_a_written_panel_reads_back():
    options = {"mode": "reasoned", "extra_body": {"a": {"b": 1}, "c": 2}, "rubric": 'x"\ny'}
    judges = [JudgeRecord("big", spec="openai:m@http://127.0.0.1:1", options=options)]
    judges += [JudgeRecord("regex", spec="regex"), JudgeRecord("old", source="recorded")]
    stages = (Stage(("regex", "old"), (0.2, 0.8)), Stage(("big",)))
    written = read_panel(write_panel("p.toml", judges, stages, "two\nlines"))
    assert written.live[0] == (judges[0].spec, options | {"name": "big"})
    assert (written.recorded, written.stages) == (("old",), stages)


def test_one_judge_under_several_options_and_no_key_in_the_run():
    entry = f'[[judge]]\nspec = "{PLUGINS}:Constant"\napi_key = "sk-SECRET"\n'
    file = panel(f'{entry}name = "yes"\n{entry}name = "other"\nvalue = 0.0')
    assert set(raw_scores(cli_json(*SCORE, "--panel", file, "--out", "run")).values()) == {0.5}
    assert not any(b"SECRET" in path.read_bytes() for path in Path("run").iterdir())
    panel(file.read_text().replace("0.0", "1.0"))
    assert set(raw_scores(cli_json(*SCORE, "--panel", file, "--out", "run")).values()) == {1}


CASCADE = """
[[judge]]
spec = "tests.run.plugins:Unsure"
[[judge]]
{last}
[[stage]]
judges = ["unsure"]
doubtful = [0.2, 0.8]
[[stage]]
judges = ["paid"]
"""


def test_a_cascade_skips_the_calls_for_decided_rows():
    file = panel(CASCADE.format(last=f'spec = "{PLUGINS}:Paid"'))
    cli(*SCORE, "--panel", file, "--out", "run")
    assert len(calls("paid")) == 20
    paid = Run.open("run").verdicts().query("judge == 'paid'")
    assert set(paid["id"].astype(int) % 2) == {1}


def test_a_cascade_gives_the_same_verdicts_fresh_cached_and_replayed():
    def verdicts(run):
        return Run.open(run).verdicts()[["id", "model", "judge", "verdict"]]

    live = panel(CASCADE.format(last=f'spec = "{PLUGINS}:Paid"'))
    cli(*SCORE, "--panel", live, "--out", "fresh")
    cli(*SCORE, "--judge", f"{PLUGINS}:Paid", "--out", "cached")
    cli(*SCORE, "--panel", live, "--out", "cached")
    keys = answers()[["task", "id", "model"]]
    save(keys.assign(paid=truth(answers()), unlisted=0), "votes.csv")
    recorded = panel(CASCADE.format(last='name = "paid"\nrecorded = true'))
    cli(*SCORE, "--panel", recorded, "--verdicts", "votes.csv", "--out", "replayed")
    pd.testing.assert_frame_equal(verdicts("cached"), verdicts("fresh"))
    pd.testing.assert_frame_equal(verdicts("replayed"), verdicts("fresh"))


def test_a_recorded_judge_that_was_left_out_stays_out_as_the_run_grows():
    keys = answers()[["task", "id", "model"]]
    votes = keys.assign(listed=truth(answers()), unlisted=0)
    old = save(votes[votes["model"] == "strong"], "old.csv")
    new = save(votes[votes["model"] == "weak"].assign(later=1), "new.csv")
    file = panel('[[judge]]\nname = "listed"\nrecorded = true')
    judged(OUTCOMES["score"], Request(verdicts=[Path(old)], panel=file, out=Path("run")))
    run = judged(OUTCOMES["score"], Request(verdicts=[Path(new)], add=True, out=Path("run")))
    assert [judge.name for judge in run.judges] == ["listed", "later"]


def test_a_dry_run_estimates_what_is_left_and_changes_nothing():
    command = (*SCORE, "--judge", f"{PLUGINS}:Paid", "--out", "run")
    assert cli_json(*command, "--dry-run")["cost"] == pytest.approx(0.2)
    assert not calls()
    assert not Path("run").exists()
    cli(*command)
    before = Path("run/run.sqlite").read_bytes()
    save(answers(25), "answers.jsonl")
    assert "0.0500" in cli(*command, "--dry-run").stdout
    assert Path("run/run.sqlite").read_bytes() == before


@pytest.mark.parametrize("judge", ["Paid", "Streaming"])
def test_max_cost_stops_under_the_limit_and_the_rerun_pays_only_for_the_rest(judge):
    command = (*SCORE, "--judge", f"{PLUGINS}:{judge}", "--judge", "regex", "--out", "run")
    stopped = cli_json(*command, "--max-cost", 0.155)
    first = calls()
    assert len(first) == 15
    assert not stopped["complete"]
    assert any("--max-cost" in warning for warning in stopped["warnings"])
    verdicts = Run.open("run").verdicts()
    assert (verdicts["judge"] == "regex").sum() == 40
    assert set(verdicts["model"][verdicts["cost"] > 0]) == {"strong", "weak"}
    assert not cli_json("score", "run")["complete"]
    assert cli_json(*command)["complete"]
    assert sorted(first + calls()) == sorted(answers()["response"])


def test_a_limit_of_nothing_spends_nothing():
    result = cli(*SCORE, "--judge", f"{PLUGINS}:Paid", "--max-cost", 0, "--out", "run", status=2)
    assert "--max-cost" in result.stderr
    assert not calls()


def test_without_out_only_paid_verdicts_are_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for judge, again in (("Contains", 40), ("Paid", 0)):
        cli(*SCORE, "--judge", f"{PLUGINS}:{judge}")
        assert len(calls()) == 40
        cli(*SCORE, "--judge", f"{PLUGINS}:{judge}")
        assert len(calls()) == again
    assert len(list((tmp_path / "cache").rglob("run.sqlite"))) == 1
