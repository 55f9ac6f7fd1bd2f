"""Runs of groundedness: their input, their words, and what they are kept apart from."""

import json
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ensemble_eval as ee
from ensemble_eval.adapters import compute_score, trl_reward
from ensemble_eval.judges.grounded.judge import GroundedJudge
from ensemble_eval.judges.groundedness import QUESTION
from tests.llm.fake_server import FakeServer, says
from tests.run.support import CONTAINS, QUICK, cli, cli_json, refusal, save, warned

PASSAGES = ["Orders ship from our Leeds warehouse.", "Unused items can be returned within 30 days."]
GOOD, REFUSAL = PASSAGES[1], "Sorry, I don't know."
INVENTED = "Orders ship from our <b>Bristol</b> castle by helicopter."
ROWS = pd.DataFrame(
    {
        "id": ["1", "2", "3", "4"],
        "question": [f"What is policy {number}?" for number in range(4)],
        "context": [PASSAGES] * 4,
        "response": [GOOD, PASSAGES[0], f"{GOOD} {INVENTED}", REFUSAL],
    }
)
GROUNDED = ("--judge", "grounded", *QUICK)
PLANNED = (*GROUNDED, "--dry-run")
OF_CORRECTNESS = re.compile(r"(?i)accura|\bcorrect\b|(right|wrong) (answer|ones)")


@pytest.fixture(autouse=True)
def _in_its_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True, scope="module")
def _model_loaded_once():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(GroundedJudge, "_loaded", GroundedJudge()._loaded)
        yield


@pytest.fixture
def no_report(monkeypatch):
    monkeypatch.setattr("ensemble_eval.views.page.write_report", lambda *_: None)


@pytest.fixture
def server():
    started = FakeServer(lambda _: says("No", {"Yes": 0.1, "No": 0.9}))
    yield started
    started.close()


def test_every_medium_speaks_of_groundedness_and_the_report_shows_the_weakest_sentence():
    rows = ROWS.assign(label=["supported", "unsupported", None, None], references="Zanzibar")
    done = cli("score", save(rows, "rag.jsonl"), *GROUNDED, "--out", "run")
    assert "has references beside its labels" in done.stderr
    cli("label", "run", "--budget", 1, "--sheet", "sheet.csv")
    cli("label", "run", "--budget", 1, "--sheet", "page.html")
    report, summary, sheet, page = (
        Path(name).read_text("utf-8")
        for name in ("run/report.html", "run/summary.md", "sheet.csv", "page.html")
    )
    for text in (" ".join(done.stdout.split()), summary, report):
        assert "has a groundedness of 75.0%" in text
        assert "1 of 4 responses claims nothing" in text
    for text in (done.stdout, summary, report, sheet, cli("audit", "run").stdout):
        assert not OF_CORRECTNESS.search(text)
    listed, disputed = report.split('<section id="unsupported">')[1].split('id="disputed"')
    assert re.search(r"Least supported</dt><dd[^>]*>Orders ship from our &lt;b&gt;Bris", listed)
    for part in (listed, disputed):
        assert re.search(f"Nearest passage</dt><dd[^>]*>{PASSAGES[0]}<", part)
    for text in (sheet, page):
        assert QUESTION in text
        assert PASSAGES[0] in text
        assert "Zanzibar" not in text


def test_ragas_and_deepeval_files_are_judged_without_their_own_scores():
    names = {"question": "user_input", "context": "retrieved_contexts"}
    ragas = save(ROWS.drop(columns="id").rename(columns=names).assign(faithfulness=0.0), "r.csv")
    metrics = [{"name": name, "success": False, "score": 0} for name in ("Faithfulness", "Tone")]
    cases = [
        {"input": question, "actualOutput": said, "retrievalContext": PASSAGES}
        | {"success": False, "metricsData": metrics}
        for question, said in ROWS[["question", "response"]].to_numpy()
    ]
    Path("run.json").write_text(json.dumps({"testCases": cases}))
    for file, metric in ((ragas, "faithfulness"), ("run.json", "Faithfulness")):
        document = cli_json("score", file, *PLANNED)
        assert (document["judges"], document["work"][0]["calls"]) == (["grounded"], 4)
        assert not warned(document, "reference")
        chosen = cli_json("score", file, *PLANNED, "--columns", f"verdict={metric}")
        assert chosen["judges"][1].endswith(metric)
    assert "--judge grounded" in refusal("score", ragas)
    assert warned(cli_json("score", "run.json", "--dry-run"), "--judge grounded")
    with pytest.warns(ee.EnsembleEvalWarning, match="no reference"):
        answers = ee.read_answers("run.json")
    verdicts = ee.judge(answers, ["grounded"])
    assert verdicts["verdict"].round().tolist() == [1, 1, 0, 1]


def test_it_is_never_mixed_with_correctness():
    file = save(rows := ROWS.assign(references="30 days"), "rag.jsonl")
    assert "regex judges whether" in refusal("score", file, *GROUNDED, "--judge", "regex")
    assert "run of its own" in refusal("score", file, *GROUNDED, "--scale", "1..5")
    assert "which of two" in refusal("compare", file, *GROUNDED)
    assert "no context" in refusal("score", save(ROWS.drop(columns="context"), "b.csv"), *GROUNDED)
    of_correctness = ee.judge(rows, ["regex"], out="right")
    assert "new folder" in refusal("score", file, *GROUNDED, "--out", "right")
    verdicts = ee.judge(rows, ["grounded"], out="run")
    assert "cannot count towards" in refusal("score", "run", "--judge", "regex")
    assert cli_json("score", file, "--dry-run", "--out", "run")["judges"] == ["grounded"]
    for labels, why in (({"is_correct": 1}, "no 'label'"), ({"label": "Wrong"}, "is right")):
        given = save(ROWS[["id"]].assign(**labels), "labels.csv")
        assert why in refusal("score", "run", "--labels", given)
    with pytest.raises(ee.InputError, match="cannot count towards"):
        ee.Grader(["grounded", "regex"])
    with pytest.raises(ee.InputError, match="regex say whether answers are right"):
        ee.calibrate(pd.concat([verdicts, of_correctness]), method="raw")


def test_a_judge_that_does_not_say_what_it_measures_gets_a_warning():
    document = cli_json("score", save(ROWS, "rag.jsonl"), *PLANNED, "--judge", CONTAINS)
    assert warned(document, "nothing says that they measure it")


@pytest.mark.filterwarnings("ignore::ensemble_eval.EnsembleEvalWarning")
def test_verdicts_carry_what_they_measure():
    verdicts = ee.judge(ROWS, ["grounded"])
    result = ee.calibrate(verdicts, method="raw")
    assert result.to_dict()["measures"] == "groundedness"
    assert result.estimates[["raw", "no_claims"]].to_numpy().tolist() == [[0.75, 1]]
    given = ("score", "--verdicts", save(verdicts, "verdicts.csv"), "--dry-run")
    assert not warned(cli_json(*given), "nothing says")
    assert "cannot count towards" in refusal(*given, "--judge", "regex")


def test_a_label_does_not_follow_its_response_to_another_context(no_report):
    labels = save(ROWS[["id", "response"]].assign(label=1), "labels.csv")
    given = (*GROUNDED, "--labels", labels, "--out", "run")
    cli("score", save(ROWS, "rag.jsonl"), *given)
    other = ROWS.assign(context=["Tents are sold out.", *ROWS["context"][1:]])
    assert warned(cli_json("score", save(other, "rag.jsonl"), *given, "--dry-run"), "1 label not")


def test_an_llm_after_it_is_asked_about_support_on_the_doubtful_rows(server, no_report):
    Path("panel.toml").write_text(
        f'[[judge]]\nspec = "grounded"\n[[judge]]\nname = "llm"\nspec = "{server.spec}"\n'
        '[[stage]]\njudges = ["grounded"]\ndoubtful = [0, 0.5]\n[[stage]]\njudges = ["llm"]\n'
    )
    rows = ROWS.assign(references="Zanzibar", context=["", *ROWS["context"][1:]])
    given = ("score", save(rows, "rag.jsonl"), "--panel", "panel.toml", *QUICK)
    assert cli_json(*given, "--dry-run")["work"][1]["tokens"] > 0
    assert not server.calls
    document = cli_json(*given, "--out", "run")
    assert warned(document, "llm abstains on 1 row", "no context")
    assert not warned(document, "nothing says")
    (prompt,) = (call.body["messages"][-1]["content"] for call in server.calls)
    assert f"<context>{PASSAGES[0]}" in prompt
    assert QUESTION in prompt
    assert "Bristol" in prompt
    assert "Zanzibar" not in prompt


def test_a_panel_file_can_ask_an_llm_alone_and_its_prompt_needs_the_context():
    panel = 'measures = "groundedness"\n[[judge]]\nspec = "openai:m@http://127.0.0.1:8000/v1"\n'
    given = ("score", save(ROWS, "rag.jsonl"), "--panel", "panel.toml", "--dry-run")
    Path("panel.toml").write_text(f'{panel}prompt = "Is {{response}} right?"')
    assert "must use {{ context }}" in refusal(*given)
    Path("panel.toml").write_text(f'{panel}prompt = "Does {{context}} back {{response}}?"')
    assert cli_json(*given)["work"][0]["calls"] == 4


def test_a_reward_pays_for_supported_claims_and_not_for_silence():
    grader = pickle.loads(pickle.dumps(ee.Grader(["grounded"])))
    said = [GOOD, INVENTED, REFUSAL, ""]
    good, bad, *silent = grader.batch(said, context=[PASSAGES] * 4)
    assert good > 0.5 > bad
    assert silent == [0, 0]
    reward = trl_reward(context="passages", grader=grader)
    assert reward(["Why?"] * 4, said, passages=[PASSAGES] * 4) == [1, 0, 0, 0]
    assert reward.__name__ == "groundedness"
    assert compute_score("rag", GOOD, None, {"context": PASSAGES}, judges=["grounded"]) == 1
    with pytest.warns(ee.EnsembleEvalWarning, match="no context"):
        assert grader(GOOD) == 0


def test_a_reward_pays_nothing_for_reciting_the_context():
    passages = [*PASSAGES, "Gift cards are valid for two years."]
    question, whole = "When can an item be returned?", " ".join(passages)
    said = [GOOD, f"{GOOD} {PASSAGES[0]}", PASSAGES[0], f"{passages[2]} Thanks!", whole]
    reward = trl_reward(context="passages", grader=ee.Grader(["grounded"]))
    for prompt in (question, f"Use our orders guide.\n{whole}\nQuestion: {question}"):
        assert reward([prompt] * 5, said, passages=[passages] * 5) == [1, 1, 0, 0, 0]
    for prompt in ("", "Summarise this."):
        assert reward([prompt] * 2, [GOOD, whole], passages=[passages] * 2) == [1, 0]


def simulated(rows=240):
    """A judge whose vote says little, and one of whose features says much."""
    rng = np.random.default_rng(0)
    label = rng.integers(2, size=rows)
    features = [json.dumps({"least_overlap": x}) for x in label + rng.normal(0, 0.3, rows)]
    table = pd.DataFrame({"id": map(str, range(rows)), "label": label, "features": features})
    vote = rng.uniform(0.3, 0.6, rows) + 0.05 * label
    judge = {"judge": "grounded", "judge_version": GroundedJudge().version}
    verdicts = table.assign(**judge, verdict=vote, measures="groundedness").drop(columns="label")
    return verdicts, table[["id", "label"]]


@pytest.mark.filterwarnings("ignore::ensemble_eval.EnsembleEvalWarning")
def test_labels_teach_it_and_its_profile_serves_only_groundedness():
    verdicts, labels = simulated()
    profile = ee.fit_profile(verdicts, labels)
    assert profile.head["taught"] > profile.head["own"] + 0.2
    grader = ee.Grader(["grounded"], profile)
    assert grader(GOOD, context=PASSAGES) > 0.5 > grader(INVENTED, context=PASSAGES)
    with pytest.raises(ee.InputError, match="profile is of a groundedness run"):
        ee.calibrate(verdicts.drop(columns="measures"), profile=profile)


@pytest.mark.filterwarnings("ignore::ensemble_eval.EnsembleEvalWarning")
def test_the_shipped_profile_was_fitted_on_todays_judge():
    basis = ee.calibrate(simulated()[0]).estimates["basis"].tolist()
    assert basis == ["profile"], "refit it: python -m benchmarks.grounded_profile"
