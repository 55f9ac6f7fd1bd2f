"""The real TRL trains on our reward, and the real lm-evaluation-harness runs our metric."""

import json
import os
import pickle
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import ensemble_eval as ee
from ensemble_eval.adapters import compute_score, panel_match, trl_reward
from tests.grading.support import PROSE, Fixed
from tests.llm.common import MODEL

MANUAL = (Path(__file__).parents[2] / "docs" / "training-loops.md").read_text("utf-8")
QUESTION = "What is the capital of France?"


@pytest.fixture(scope="module")
def model_folder():
    from huggingface_hub import snapshot_download

    return snapshot_download(MODEL, allow_patterns=["*.json", "*.txt", "*.safetensors"])


@pytest.mark.parametrize(
    "prompt",
    [f"Question: {QUESTION}\nAnswer:", [{"role": "user", "content": f"{QUESTION} One word."}]],
    ids=["plain", "chat"],
)
def test_grpo_trains_on_the_reward(prompt, grader, model_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("CI", "true")  # or TRL reports each trainer to the hub
    trl = pytest.importorskip("trl")
    from datasets import Dataset

    written = []

    def record(completions, **_):
        written.append([one if isinstance(one, str) else one[0]["content"] for one in completions])
        return [0.0] * len(completions)

    settings = trl.GRPOConfig(
        str(tmp_path),
        max_steps=2,
        per_device_train_batch_size=4,
        num_generations=4,
        max_completion_length=8,
        learning_rate=1e-3,
        optim="sgd",
        gradient_checkpointing=False,
        bf16=False,
        use_cpu=True,
        logging_steps=1,
        save_strategy="no",
        report_to="none",
        model_init_kwargs={"dtype": "float32"},
    )
    trainer = trl.GRPOTrainer(
        model_folder,
        [trl_reward("answer", grader=grader), record],
        settings,
        Dataset.from_list([{"prompt": prompt, "answer": ["Paris"]}] * 2),
    )
    before = trainer.model.model.norm.weight.detach().clone()
    trainer.train()

    logged = [step["rewards/correctness/mean"] for step in trainer.state.log_history[:2]]
    assert logged == [np.mean([grader(t, "Paris", prompt) > 0.5 for t in step]) for step in written]
    assert 0 < np.mean(logged) < 1, written
    assert not before.equal(trainer.model.model.norm.weight)


def test_the_trl_reward_reads_the_columns_that_it_is_given():
    class Shown(Fixed):
        def judge(self, items):
            return [
                0.7 * (item == ee.Item("B", ("Mars",), "Which?", ("Moon", "Mars")))
                for item in items
            ]

    row = {"prompts": ["Long prompt"], "completions": ["B"], "trainer_state": None}
    row |= {"gold": ["Mars"], "asked": ["Which?"], "options": [["Moon", "Mars"]]}
    settings = {"question": "asked", "choices": "options", "grader": ee.Grader([Shown()])}
    assert trl_reward("gold", **settings)(**row) == [1]
    assert trl_reward("gold", **settings, threshold=None)(**row) == [0.7]
    assert pickle.loads(pickle.dumps(trl_reward("gold", choices="options")))(**row) == [1]
    with pytest.raises(ee.InputError, match=r"no column 'answer'.* 'gold', 'asked', 'options'"):
        trl_reward("answer")(**row)
    with pytest.raises(ee.InputError, match="threshold is 50"):
        trl_reward("gold", threshold=50)


def test_compute_score_takes_what_verls_reward_managers_pass(grader):
    assert compute_score("openai/gsm8k", "So she earns\n#### 18", "18", None) == 1
    response, references, question = PROSE
    keywords = {
        "data_source": "nq",
        "solution_str": response,
        "ground_truth": {"target": np.array(references, object)},
        "extra_info": {"question": question, "num_turns": None, "rollout_reward_scores": {}},
        "reward_router_address": None,
        "reward_model_tokenizer": None,
    }
    chance = grader(*PROSE)
    assert 0 < compute_score(**keywords, threshold=None) == chance < 1
    assert compute_score(**keywords) == (chance > 0.5)
    assert compute_score(**keywords, threshold=chance / 2) == 1
    assert compute_score(**keywords, judges=["regex"]) == 0
    assert compute_score("arc", "B", "Mars", {"choices": np.array(["Moon", "Mars"])}) == 1


def test_the_metric_passes_or_fails_each_answer():
    assert panel_match(references=["Lisbon"], predictions=[PROSE[0]]) == 0
    assert panel_match(references=["4"], predictions=[["It is 4.", "It is 5."]]) == 0.5
    assert panel_match(references=["4"], predictions=["4\nUser: And 3 + 4?\nAssistant: 7"]) == 1


def test_lm_eval_runs_the_metric_of_the_manual(model_folder, tmp_path):
    pytest.importorskip("lm_eval")
    # The model answers Paris both times.
    documents = [{"q": QUESTION, "a": a} for a in (["Paris", "Lutetia"], ["Berlin", "Bonn"])]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, documents)))
    task = {
        "task": "capitals",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(tmp_path / "rows.jsonl")}},
        "test_split": "test",
        "output_type": "generate_until",
        "doc_to_text": "Question: {{q}}\nAnswer:",
        "doc_to_target": "a",
        "generation_kwargs": {"until": ["\n"], "max_gen_toks": 8, "do_sample": False},
    }
    fields = "".join(f"{key}: {json.dumps(value)}\n" for key, value in task.items())
    (tmp_path / "capitals.yaml").write_text(
        fields + re.search(r"```yaml\n(.*?)```", MANUAL, re.S)[1]
    )
    options = f"--model hf --model_args pretrained={model_folder},dtype=float32 --device cpu "
    options += "--tasks capitals.yaml --batch_size 2 --log_samples --output_path out"
    offline = {"HF_HUB_OFFLINE": "1", "HF_DATASETS_CACHE": str(tmp_path / "cache")}
    done = subprocess.run(
        [sys.executable, "-m", "lm_eval", *options.split()],
        cwd=tmp_path,
        env=os.environ | offline,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    assert re.search(r"panel_match.*0\.5", done.stdout)
    (log,) = tmp_path.glob("out/*/samples_*.jsonl")
    samples = list(map(json.loads, log.read_text("utf-8").splitlines()))
    assert [sample["panel_match"] for sample in samples] == [1, 0], samples
