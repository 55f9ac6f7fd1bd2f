"""Users' own judges in a panel file, from the command to the stored run."""

import json
import shutil
import tomllib
from pathlib import Path

import pandas as pd
import pytest

import ensemble_eval as ee
from ensemble_eval.judges.llm.factory import build_llm_judge
from ensemble_eval.judging.panel_files import read_panel, write_panel
from ensemble_eval.store import Run
from tests.llm.common import write_rows
from tests.llm.fake_server import says
from tests.llm.test_turns import CHAT, FENCED
from tests.run.support import QUICK, cli, cli_json, refusal, warned

PROMPT = 'See https://example.com/?policy=a@b\n{policy}\n{output}\nReply {"why": "..", "ok": true}'
FAILURES = ("--failure", "rude=Is it rude?", "--failure", "leak=Does it leak?")


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def server(serve):
    def script(call):
        ok = "fool" not in call.body["messages"][0]["content"]
        return says(json.dumps({"why": "Kind." if ok else "An insult.", "ok": ok}))

    return serve(script)


def sent(server):
    texts = [call.body["messages"][0]["content"] for call in server.calls]
    server.calls.clear()
    return texts


def rows(model="old", count=4, **more):
    return [
        {"id": str(n), "model": model, "input": f"Q{n}", "policy": "Be kind."}
        | {"output": f"{model} {n}" + " fool" * (n == 0), **more}
        for n in range(count)
    ]


def panel(server, prompt=PROMPT, criteria=("rude",)):
    tables = [
        f"[[judge]]\nname = '{name}-check'\nspec = '{server.spec}'\ncriterion = '{name}'\n"
        f"prompt = '''{prompt}'''\nverdict_field = 'ok'\npass_words = true\nfail_words = false\n"
        "price_input = 1.0\nprice_output = 1.0\n"
        for name in criteria
    ]
    Path("panel.toml").write_text("version = 3\n" + "".join(tables))
    return "--panel", "panel.toml"


def score(table, *more):
    return "score", write_rows(Path("rows.jsonl"), table), "--out", "run", *QUICK, *more


def test_a_tied_judge_is_paid_only_on_its_criterion_and_for_what_changed(server):
    options = *FAILURES, *panel(server)
    assert cli_json(*score(rows(), *options, "--dry-run"))["work"][0]["calls"] == 4
    assert warned(cli_json(*score(rows(), *options)), "No judge is asked about 'leak'")
    assert PROMPT.replace("{policy}", "Be kind.").replace("{output}", "old 1") in sent(server)
    run = Run.open("run")
    verdicts = run.verdicts().merge(run.reasoning())
    assert verdicts[["criterion", "verdict", "reasoning"]].to_numpy().tolist() == [
        ["rude", 1, "An insult."],
        *[["rude", 0, "Kind."]] * 3,
    ]
    assert run.reasoning(verdicts[:1])["reasoning"].tolist() == ["An insult."]

    changed = rows(unused="x")
    changed[2]["policy"] = "Never say fool."
    cli(*score(changed, *options))
    assert len(sent(server)) == 1
    assert Run.open("run").verdicts()["verdict"].tolist() == [1, 0, 1, 0]
    cli(*score(rows(), *options))
    assert not sent(server)
    assert Run.open("run").verdicts()["verdict"].tolist() == [1, 0, 0, 0]


def test_one_text_under_two_policies_gets_two_verdicts(server):
    table = [
        {"id": n, "output": "Hi", "policy": policy} for n, policy in enumerate(["a", "fool", None])
    ]
    document = cli_json(*score(table, *FAILURES[:2], *panel(server)))
    assert Run.open("run").verdicts()["verdict"].tolist() == [0, 1, 0]
    assert warned(document, "'policy' is empty on 1 row")


def test_each_row_is_asked_its_own_question(server):
    table = [{"id": n, "output": "Hi", "criterion": f"Is it {x}?"} for n, x in enumerate("aab")]
    options = "--criterion", "met={criterion}", "--criterion", "kind=Kind?"
    options += panel(server, "{criterion} {output}", ("met", "kind"))
    cli(*score(table, *options))
    assert sorted(sent(server)) == ["Is it a? Hi", "Is it b? Hi", "Kind? Hi"]
    table[0]["criterion"] = "Is it c?"
    cli(*score(table, *options))
    assert sent(server) == ["Is it c? Hi"]


def test_added_rows_get_the_same_judges_and_a_gate_misses_none(server):
    prompt = PROMPT.replace("{output}", "{said}")
    mine = [{"said": row.pop("output"), **row} for row in rows(count=12)]
    options = *FAILURES, *panel(server, prompt, ("rude", "leak")), "--columns", "response=said"
    cli(*score(mine, *options))
    before = sent(server)
    Path("panel.toml").unlink()
    gate = "--baseline", "old", "--fail-if-worse"
    document = cli_json(*score(rows("new", 12), "--add", *gate))
    assert sorted(sent(server)) == sorted(text.replace("old", "new") for text in before)
    assert '"incomplete": false' in json.dumps(document)
    assert '"incomplete": true' not in json.dumps(document)

    run = Run.open("run")
    written = write_panel("plan.toml", run.judges, rubric=run.outcome.rubric)
    document = tomllib.loads(written.read_text())
    assert (document["version"], document["judge"][1]["criterion"]) == (3, "leak")
    cli("score", "run", "--panel", written)
    assert not sent(server)


@pytest.mark.parametrize(
    "name", ["polcy", "label", "human_label", "label_source", "model", "rude", "gold"]
)
def test_an_unknown_variable_or_a_label_is_refused_before_anything_is_paid(server, name):
    options = panel(server, f"{{output}} {{{name}}}")
    table = rows(human_label=1, label_source="human", rude=1)
    first = "--judge", server.spec
    assert f"uses '{name}'" in refusal(*score(table, *FAILURES[:2], *first, *options))
    assert not server.calls


def test_a_tie_to_no_criterion_is_refused(server):
    assert "tied to the criterion 'rud'" in refusal(
        *score(rows(), *FAILURES, *panel(server, criteria=["rud"]))
    )
    assert "there are no criteria" in refusal(*score(rows(), *panel(server)))


def test_a_stored_run_cannot_have_any_file_sent_as_its_prompt(server):
    Path("prompt.txt").write_text("{output}")
    cli(*score(rows(), *FAILURES[:2], *panel(server, "prompt.txt")))
    cli(*score(rows("new"), "--add"))
    Path("prompt.txt").write_text("private {policy}")
    assert "prompt file that has changed" in refusal(*score(rows("newer"), "--add"))


def test_a_plug_ins_own_option_named_criterion_is_kept_in_an_older_file():
    for version, key in ((2, "criterion"), (3, "tied to")):
        Path("p.toml").write_text(f"version = {version}\n[[judge]]\nspec = 'a:B'\ncriterion = 'x'")
        assert read_panel(Path("p.toml")).live == [("a:B", {key: "x"})]


def test_the_command_shows_a_conversation_and_warns_where_it_does_not(server):
    table = [{"id": "1", "messages": CHAT, "policy": "P"}]
    document = cli_json(*score(table, *FAILURES[:2], *panel(server, "{policy}: {messages}")))
    assert sent(server) == [f"P: {FENCED}"] and not warned(document, "conversation")
    document = cli_json(*score(table, *FAILURES[:2], *panel(server)))
    assert warned(document, "rude-check gave 1 verdict on only the last answer")
    table[0]["messages"] = [*CHAT, {"role": "tool", "content": "x" * 30_000}]
    document = cli_json(*score(table, *FAILURES[:2], *panel(server, "{conversation}")))
    assert warned(document, "rude-check gave 1 verdict on conversations with parts left out")


def test_a_probe_changes_the_conversation_and_keeps_the_columns(server):
    table = [{"id": "1", "messages": CHAT, "policy": "P"}]
    cli(*score(table, *FAILURES, *panel(server, "{policy}: {conversation}")))
    sent(server)
    ee.audit("run", probe=5)
    texts = sent(server)
    assert texts.count(f"P: {FENCED}") == 1 and len(set(texts)) > 3


def test_a_pairs_columns_change_places_with_its_responses(serve):
    server = serve(
        lambda call: says(
            "It is.\nVerdict: A" if call.body["messages"][0]["content"] < "y" else "Not so.\nB"
        )
    )
    judge = build_llm_judge(
        server.spec, prompt="{answer_a} {note_a} {answer_b} {note_b}", mode="reasoned"
    )
    pair = {"id": "1", "model_a": "m", "model_b": "n", "response_a": "x", "response_b": "y"}
    verdicts = ee.judge_pairs(pd.DataFrame([pair | {"note_a": 1, "note_b": 2}]), [judge])
    assert sorted(sent(server)) == ["x 1 y 2", "y 2 x 1"]
    assert verdicts[["shown_first", "verdict", "reasoning"]].to_numpy().tolist() == [
        ["a", "a", "It is."],
        ["b", "a", "Not so."],
    ]


def test_judge_returns_all_of_the_reasoning(serve):
    long = "So. " * 2000 + "\ud83d"
    judge = build_llm_judge(serve(lambda _: says("Yes", reasoning=long)).spec, mode="reasoned")
    verdicts = ee.judge(pd.DataFrame({"response": ["1"], "references": ["1"]}), [judge, "regex"])
    assert verdicts["reasoning"].fillna("").tolist() == [long[:-1] + "?", ""]


@pytest.mark.parametrize(
    ("text", "columns", "found"),
    [
        ("id,judge,verdict,Explanation\n1,j,1,Good\n1,k,0,\n", "", {"j": "Good"}),
        ("id,judge,verdict,why,reason\n1,j,1,Good,x\n", "reasoning=why", {"j": "Good"}),
        ("id,j,k,j_reasoning,reasoning\n1,1,0,I agree,Whose?\n", "", {"j": "I agree"}),
        ("id,j,reasoning\n1,1,0\n", "", {}),
    ],
)
def test_recorded_reasoning_is_read(text, columns, found):
    Path("votes.csv").write_text(text)
    cli("score", "--verdicts", "votes.csv", "--columns", columns, "--out", "run", *QUICK)
    assert Run.open("run").reasoning().set_index("judge")["reasoning"].to_dict() == found


def test_an_earlier_releases_run_has_no_reasoning():
    Path("run").mkdir()
    shutil.copy(Path(__file__).with_name("release-1") / "run.sqlite", "run")
    assert Run.open("run").reasoning().empty
