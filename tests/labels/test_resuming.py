"""A round that is taken up again, the options that go with it, and the files beside its sheet."""

import json
import shlex
from pathlib import Path

import pytest

from ensemble_eval.labels import log, rounds
from ensemble_eval.store import Run
from tests.browsers import until
from tests.labels.pages import MODELS, RUN, SECRETS, scored, served, stored
from tests.labels.test_page import as_file, downloaded, label, shows, text
from tests.labels.test_page_slips import tab  # noqa: F401
from tests.run.support import CONTAINS, QUICK, answers, cli, cli_json, refusal, save
from tests.views.conftest import browser  # noqa: F401

BASELINE, OTHER = MODELS


@pytest.fixture(autouse=True)
def _run(_own_folder, _no_report):
    scored()


def in_terminal(*options, keys="q"):
    return cli("label", RUN, "--terminal", *options, keys=keys).stdout


def rounds_begun():
    return rounds.next_round(Run.open(RUN)) - 1


def test_the_same_command_picks_again_once_its_round_was_seen_to_the_end():
    in_terminal("--budget", 3, keys="yq")
    assert "1 of 2" in in_terminal("--budget", 3, keys="sy")
    assert "1 of 3" in in_terminal("--budget", 3)
    assert "1 of 3" in in_terminal("--budget", 3, "--seed", 5)
    assert rounds_begun() == 3


def test_the_second_of_two_raters_goes_on_with_rows_that_the_first_has_finished():
    cli("label", RUN, "--budget", 4)
    assert "Still waiting: 3" in in_terminal("--rater", "bo", keys="yq")
    in_terminal("--rater", "ann", keys="nnn")
    assert "1 of 3" in in_terminal("--rater", "bo", keys="yyy")
    assert stored()["rater"].value_counts().to_dict() == {"bo": 4, "ann": 3}
    assert "No picked row" in refusal("label", RUN, "--terminal", "--rater", "bo")


def test_no_option_is_ignored_for_rows_that_wait():
    way = "--sheet", "again.csv"
    cli("label", RUN, "--budget", 4)
    for option in (("--baseline", BASELINE), ("--seed", 5), ("--overlap", 1, "--rater", "bo")):
        assert f"not picked with this {option[0]}" in refusal("label", RUN, *way, *option)
    assert "no model 'typo'" in refusal("label", RUN, *way, "--baseline", "typo")
    assert "Leave out --overlap" in refusal("label", RUN, *way, "--rater", "final", "--overlap", 1)
    cli("label", RUN, "--budget", 6, "--baseline", BASELINE)
    assert "Wrote 6 rows" in cli("label", RUN, *way, "--baseline", BASELINE).stdout
    assert "1 of 6" in in_terminal("--baseline", BASELINE, "--model", OTHER)


def test_second_opinions_for_a_gap_are_on_its_models():
    table = answers(4, **MODELS, third=2).assign(label=1)
    scored(table)
    gap = "--baseline", BASELINE, "--model", OTHER
    picks = cli_json("label", RUN, "--budget", 8, "--rater", "bo", "--overlap", 1, *gap)["picks"]
    assert {pick["model"] for pick in picks} == set(MODELS)


def test_a_gates_round_ends_with_its_gap_and_its_command(tab):  # noqa: F811
    gate = ["--baseline", BASELINE, "--fail-unless-within", "0.05", "--allow-partial"]
    in_terminal("--budget", 14, keys="yn" * 5 + "q")
    cli("score", RUN, "--method", "ppi", *gate, status=1)
    with served("--baseline", BASELINE) as server:
        tab.open(server.url, 800, 200)
        picks = log.picks(Run.open(RUN)).query("round == 2")
        assert text(tab, "#count") == f"0 of {len(picks)} labelled"
        label(tab, len(picks))
        shows(tab, "#narrowing", "interval of the gap")
        told = text(tab, "#narrowing")
        assert not SECRETS.search(text(tab, "body"))
        tab.press(" ")
        until(lambda: tab.evaluate("scrollY"))
        tab.press("ArrowLeft")
        tab.click("#stop")
        assert server.wait() == 0
    assert rounds_begun() == 2
    command = shlex.split(server.said.partition("To use the labels: ensemble-eval ")[2])
    assert command == ["score", RUN, *gate]
    (gap,) = json.loads(cli(*command, "--json", status=1).stdout)["baseline"]
    assert f"{100 * (gap['upper'] - gap['lower']):.3g} points wide" in told


def test_an_ordinary_round_ends_with_the_command_that_last_scored_the_run():
    Run.open(RUN).database.put("gate", {"if_worse": True})
    cli("score", RUN, "--baseline", BASELINE)
    assert in_terminal("--budget", 1).endswith(f"--baseline {BASELINE}\n")


def test_a_round_that_leaves_the_intervals_wider_blames_nobody(tab):  # noqa: F811
    tab.open(as_file("page.html", "--budget", 1))
    group = "{name: '', unit: ' points', before: 20, after: 25, lines: [[20, 25]]}"
    widths = f"{{level: '95%', room: null, groups: [{group}]}}"
    tab.press("y")
    tab.evaluate(f"fill($('narrowing'), narrowingNodes({widths}))")
    assert "did not narrow: from 20 to 25 points wide" in text(tab, "#narrowing")
    assert "judges" not in text(tab, "#narrowing")


def test_two_runs_whose_pages_had_one_name_each_take_their_own_labels(tab):  # noqa: F811
    cli("score", "answers.jsonl", "--judge", CONTAINS, *QUICK, "--out", "other")
    for run, keys, name in ((RUN, "y", "page.json"), ("other", "nn", "page (1).json")):
        cli("label", run, "--budget", 2, "--sheet", "out/page.html")
        tab.open(Path("out/page.html").resolve().as_uri()).press(*keys, "d")
        downloaded(tab, "page.json").rename(f"out/{name}")
        Path("out/page.html").unlink()
    for run, labels in ((RUN, [1]), ("other", [0, 0])):
        assert "page" not in " ".join(cli_json("score", run)["warnings"])
        assert log.current(Run.open(run))["label"].tolist() == labels
    said = refusal("score", "other", "--labels", "out/page.json")
    assert "another run" in said and "other --labels" not in said


def test_a_file_that_only_has_the_sheets_name_is_left_alone():
    save(answers(**MODELS).assign(label=1), "answers.csv")
    for name in ("answers.py", "answers.json", "answers.md"):
        Path(name).write_text("Not a table {")
    cli("label", RUN, "--budget", 2, "--sheet", "answers.html")
    assert "answers." not in cli("score", RUN).stderr + cli("label", RUN, "--budget", 1).stderr
    assert stored().empty
