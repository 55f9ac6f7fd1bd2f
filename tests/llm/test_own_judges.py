"""Users' own judges in a panel file, from the command to the stored run."""

import json
import shutil
import tomllib
from pathlib import Path

import pandas as pd
import pytest

import ensemble_eval as ee
from ensemble_eval.judges import JudgeError
from ensemble_eval.judges.llm.factory import build_llm_judge
from ensemble_eval.judging.panel_files import read_panel, write_panel
from ensemble_eval.outcomes import OUTCOMES
from ensemble_eval.run.notices import about_run
from ensemble_eval.run.pipeline import judged
from ensemble_eval.run.request import Request
from ensemble_eval.store import Run
from tests.llm.common import write_rows
from tests.llm.fake_server import says
from tests.llm.test_turns import CHAT, FENCED
from tests.run.support import QUICK, cli_json, refusal

PROMPT = 'See https://example.com/?policy=a@b\n{policy}\n{output}\nReply {"why": "..", "ok": true}'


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


def panel(server, prompt=PROMPT, tied=("rude",), questions=None):
    """A judge for each of ``tied``. Without ``questions``, those are the failure modes."""
    tables = [
        f"[[judge]]\nname = '{name}-check'\nspec = '{server.spec}'\ncriterion = '{name}'\n"
        f"prompt = '''{prompt}'''\nverdict_field = 'ok'\npass_words = true\nfail_words = false\n"
        "price_input = 1.0\nprice_output = 1.0\n"
        for name in tied
    ]
    tables += [
        f"[[criterion]]\nname = '{name}'\nquestion = '{question}'\nfailure = true\n"
        for name, question in (
            dict.fromkeys(tied, "So?") if questions is None else questions
        ).items()
    ]
    Path("panel.toml").write_text("version = 3\n" + "".join(tables))
    return Path("panel.toml")


def score(table, *more):
    return "score", write_rows(Path("rows.jsonl"), table), "--out", "run", *QUICK, *more


def judge(table, file=None, **more):
    """The command's first half, which fits nothing and writes no report."""
    inputs = [write_rows(Path("rows.jsonl"), table)]
    return judged(OUTCOMES["score"], Request(inputs=inputs, panel=file, out=Path("run"), **more))


def warnings_of(run):
    return "\n".join(about_run(run, run.verdicts()))


def test_a_tied_judge_is_paid_only_on_its_criterion_and_for_what_changed(server):
    file = panel(server, tied=("rude", "leak"))
    work = cli_json(*score(rows(), "--panel", file, "--dry-run"))["work"]
    assert [one["calls"] for one in work] == [4, 4]
    run = judge(rows(), file)
    assert (
        sent(server).count(PROMPT.replace("{policy}", "Be kind.").replace("{output}", "old 1")) == 2
    )
    verdicts = run.verdicts().merge(run.reasoning()).query("judge == 'rude-check'")
    assert verdicts[["criterion", "verdict", "reasoning"]].to_numpy().tolist() == [
        ["rude", 1, "An insult."],
        *[["rude", 0, "Kind."]] * 3,
    ]
    assert run.reasoning(verdicts[:1])["reasoning"].tolist() == ["An insult."]

    changed = rows(unused="x")
    changed[2]["policy"] = "Never say fool."
    assert judge(changed, file).verdicts()["verdict"].tolist() == [1, 0, 1, 0] * 2
    assert len(sent(server)) == 2
    assert judge(rows(), file).verdicts()["verdict"].tolist() == [1, 0, 0, 0] * 2
    assert not sent(server)


def test_one_text_under_two_policies_gets_two_verdicts(server):
    policies = enumerate(["a", "fool", None])
    run = judge([{"id": n, "output": "Hi", "policy": one} for n, one in policies], panel(server))
    assert run.verdicts()["verdict"].tolist() == [0, 1, 0]
    assert "'policy' is empty on 1 row" in warnings_of(run)


def test_each_row_is_asked_its_own_question(server):
    table = [{"id": n, "output": "Hi", "criterion": f"Is it {x}?"} for n, x in enumerate("aab")]
    questions = {"own": "{criterion}", "rude": "Rude?"}
    file = panel(server, "{criterion} {output}", questions, questions)
    judge(table, file)
    assert sorted(sent(server)) == ["Is it a? Hi", "Is it b? Hi", "Rude? Hi"]
    table[0]["criterion"] = "Is it c?"
    judge(table, file)
    assert sent(server) == ["Is it c? Hi"]


def test_added_rows_get_the_same_judges_and_a_gate_misses_none(server):
    file = panel(server, PROMPT.replace("{output}", "{said}"), ("rude", "leak"))
    mine = [{"said": row.pop("output"), **row} for row in rows(count=12)]
    judge(mine, file, columns=["response=said"])
    before = sent(server)
    file.unlink()
    document = cli_json(*score(rows("new", 12), "--add", "--baseline", "old", "--fail-if-worse"))
    assert sorted(sent(server)) == sorted(text.replace("old", "new") for text in before)
    assert '"incomplete": false' in json.dumps(document)
    assert '"incomplete": true' not in json.dumps(document)

    run = Run.open("run")
    written = write_panel("plan.toml", run.judges, rubric=run.outcome.rubric)
    document = tomllib.loads(written.read_text())
    assert (document["version"], document["judge"][1]["criterion"]) == (3, "leak")
    judged(OUTCOMES["score"], Request(inputs=[Path("run")], panel=written))
    assert not sent(server)


@pytest.mark.parametrize(
    "name", ["polcy", "label", "human_label", "label_source", "model", "rude", "gold"]
)
def test_an_unknown_variable_or_a_label_is_refused_before_anything_is_paid(server, name):
    options = "--judge", server.spec, "--panel", panel(server, f"{{output}} {{{name}}}")
    table = rows(human_label=1, label_source="human", rude=1)
    assert f"uses '{name}'" in refusal(*score(table, *options))
    assert not server.calls


def test_a_tie_to_no_criterion_is_refused(server):
    options = "--panel", panel(server, questions={})
    assert "there are no criteria" in refusal(*score(rows(), *options))
    assert "tied to the criterion 'rude'" in refusal(*score(rows(), *options, "--failure", "a=B?"))


def test_a_stored_run_cannot_have_any_file_sent_as_its_prompt(server):
    Path("prompt.txt").write_text("{output}")
    judge(rows(), panel(server, "prompt.txt"))
    judge(rows("new"), add=True)
    Path("prompt.txt").write_text("private {policy}")
    assert "prompt file that has changed" in refusal(*score(rows("newer"), "--add"))


def test_a_plug_ins_own_option_named_criterion_is_kept_in_an_older_file():
    for version, key in ((2, "criterion"), (3, "tied to")):
        Path("p.toml").write_text(f"version = {version}\n[[judge]]\nspec = 'a:B'\ncriterion = 'x'")
        assert read_panel(Path("p.toml")).live == [("a:B", {key: "x"})]


def test_a_run_warns_where_a_conversation_is_not_shown_whole(server):
    table = [{"id": "1", "messages": CHAT, "policy": "P"}]
    run = judge(table, panel(server, "{policy}: {messages}"))
    assert sent(server) == [f"P: {FENCED}"] and "conversation" not in warnings_of(run)
    assert "1 verdict on only the last answer" in warnings_of(judge(table, panel(server)))
    table[0]["messages"] = [*CHAT, {"role": "tool", "content": "x" * 500_000}]
    run = judge(table, panel(server, "{conversation}"))
    assert "rude-check gave 1 verdict on texts with parts left out" in warnings_of(run)


def test_a_run_warns_of_every_text_that_was_cut(serve):
    server = serve(lambda _: says("Yes"))
    judges = [build_llm_judge(server.spec, max_characters=100)]
    run = judge(rows(count=1, input="Why? " * 30, output="So. " * 30), judges=judges)
    assert "question and response cut to max_characters" in run.verdicts()["note"][0]
    assert "gave 1 verdict on texts with parts left out" in warnings_of(run)


@pytest.mark.parametrize("name", ["context", "references", "choices"])
def test_a_prompt_is_not_sent_with_a_text_that_no_row_has(server, caplog, name):
    file = panel(server, f"{{{name}}} {{question}} {{response}}")
    assert f"uses '{name}', and no row has that" in refusal(*score(rows(), "--panel", file))
    assert not server.calls
    judge(rows(), panel(server, "{{ response }}{% if NAME %}!{% endif %}".replace("NAME", name)))
    assert "no row has" not in caplog.text
    judge(rows(), panel(server, "{{ response }}{{ NAME }}".replace("NAME", name)))
    assert "no row has" in caplog.text


def test_yes_and_no_cannot_be_turned_round_on_every_criterion(serve):
    server = serve(lambda _: says("Yes"))
    words = {"pass_words": "Yes", "fail_words": "No"}
    judges = [build_llm_judge(server.spec, prompt="{response} {criterion}", **words)]
    kind, rude = {"question": "Kind?"}, {"question": "Rude?", "failure": True}
    table = pd.DataFrame({"response": ["Hi"]})
    with pytest.raises(JudgeError, match="would count a Yes to 'rude' as a No"):
        ee.judge(table, judges, scale={"kind": kind, "rude": rude})
    assert not server.calls
    assert ee.judge(table, judges, scale={"kind": kind})["verdict"].tolist() == [1]


def test_a_key_in_a_list_of_options_is_not_stored(serve):
    source = "{ parameters = { authentication = { key = 'hush-hush' } } }"
    spec = serve(lambda _: says("Yes")).spec
    Path("p.toml").write_text(f"[[judge]]\nspec = '{spec}'\nextra_body.sources = [{source}]")
    assert "hush-hush" not in repr(judge(rows(count=1), Path("p.toml")).judges)
    # Built without its key, it would be another judge, and be paid for every row again.
    assert "a key in extra_body" in refusal(*score(rows("new"), "--add"))


def test_a_probe_changes_the_conversation_and_keeps_the_columns(server):
    table = [{"id": "1", "messages": CHAT, "policy": "P"}]
    judge(
        table,
        panel(server, "{policy}: {conversation}", ("rude", "leak")),
        settings={"method": "raw"},
    )
    sent(server)
    ee.audit("run", probe=5)
    texts = sent(server)
    assert texts.count(f"P: {FENCED}") == 2 and len(set(texts)) > 3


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
    run = judged(OUTCOMES["score"], Request(verdicts=[Path("votes.csv")], columns=[columns]))
    assert run.reasoning().set_index("judge")["reasoning"].to_dict() == found


def test_an_earlier_releases_run_has_no_reasoning():
    Path("run").mkdir()
    shutil.copy(Path(__file__).with_name("release-1") / "run.sqlite", "run")
    assert Run.open("run").reasoning().empty


def test_a_tools_reasons_are_read_from_its_log():
    metric = {"name": "Correctness", "success": True, "score": 1, "reason": "It names Paris."}
    case = {"name": "a", "input": "Q", "actualOutput": "Paris", "expectedOutput": "Paris"}
    log = {"testCases": [case | {"success": True, "metricsData": [metric]}], "testPassed": 1}
    Path("log.json").write_text(json.dumps(log))
    assert ee.read_verdicts("log.json")["reasoning"].tolist() == ["Correctness: It names Paris."]


def test_a_prompt_may_use_the_files_name_for_the_conversation(server):
    table = [{"transcript": CHAT, "llm": "big"}]
    judge(table, panel(server, "P: {transcript}"))
    assert sent(server) == [f"P: {FENCED}"]
    assert "uses 'llm'" in refusal(*score(table, "--panel", panel(server, "{transcript} {llm}")))
