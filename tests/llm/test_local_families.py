"""Tiny models of the families that need care of their own, and the memory that engines hold."""

import base64
import json
import weakref

import pandas as pd
import pytest
import torch
import transformers
from transformers.integrations.mistral import convert_tekken_tokenizer

import ensemble_eval as ee
from ensemble_eval.judges.llm import transformers_engine
from ensemble_eval.judges.llm.backend import Prompt
from ensemble_eval.judges.llm.chat import ChatTokenizer, load_tokenizer
from ensemble_eval.judges.llm.engine import Written
from ensemble_eval.judges.llm.factory import build_llm_judge
from ensemble_eval.judges.llm.options import Options, Spec
from ensemble_eval.judges.llm.replies import without_thoughts
from ensemble_eval.judges.llm.transformers_engine import TransformersEngine
from tests.llm.common import MODEL, item

FINAL = "<|channel|>final<|message|>"
ANALYSIS, SWITCH = "<|channel|>analysis<|message|>", f"<|end|><|start|>assistant{FINAL}"


@pytest.fixture(scope="module")
def gpt_oss(tiny):
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL)
    marks = ["<|start|>", "<|channel|>", "<|message|>", "<|end|>"]
    tokenizer.add_special_tokens({"additional_special_tokens": marks})
    tokenizer.chat_template = (
        "{% for m in messages %}<|start|>{{ m.role }}<|message|>{{ m.content }}<|end|>{% endfor %}"
        "<|start|>assistant"
    )
    experts = {"num_local_experts": 2, "num_experts_per_tok": 1, "head_dim": 8}
    folder = tiny("gpt_oss", vocab_size=len(tokenizer), **experts)
    tokenizer.save_pretrained(folder)
    return folder


@pytest.mark.parametrize(
    ("written", "answer"),
    [
        (f"{ANALYSIS}Yes? Hm.{SWITCH}No", "No"),
        (
            f"{ANALYSIS}Yes<|end|><|start|>assistant<|channel|>commentary<|message|>Hm{SWITCH}No",
            "No",
        ),
        (f"{FINAL}No", "No"),
        (f"{ANALYSIS}Yes", ""),
        (f"{ANALYSIS}Yes<|end|><|start|>assist", ""),
        ("<|channel|>anal", ""),
    ],
)
def test_gpt_oss_channels_part_the_thought_from_the_answer(gpt_oss, written, answer):
    chat = ChatTokenizer(load_tokenizer(gpt_oss, False))
    text = chat.decode(chat.encode(written))
    assert without_thoughts(text) == answer and "<|" not in text and "assist" not in text


def test_gpt_oss_gives_its_verdict_in_the_final_channel(gpt_oss, monkeypatch):
    write, asked = TransformersEngine.write, []

    def thinking(engine, jobs):
        if not jobs[0].pattern:
            return [Written(engine.chat.encode(f"{ANALYSIS}Hm"), cut_off=True)]
        asked.append(engine.chat.tokenizer.decode(jobs[0].ids))
        return write(engine, jobs)

    monkeypatch.setattr(TransformersEngine, "write", thinking)
    for mode in ("direct", "reasoned"):
        assert build_llm_judge(f"llm:{gpt_oss}", mode=mode).judge([item("Paris")])[0].status == "ok"
    assert asked[0].endswith(f"<|start|>assistant{FINAL}Verdict:")
    assert asked[1].endswith(f"<|start|>assistant{ANALYSIS}Hm{SWITCH}Verdict:")


@pytest.fixture(scope="module")
def mistral(tmp_path_factory):
    """As Mistral publishes them: the text model inside an image model, and a tekken.json."""
    folder = tmp_path_factory.mktemp("mistral")
    special = ["<unk>", "<s>", "</s>", "[INST]", "[/INST]", "<pad>", "[THINK]", "[/THINK]"]
    pieces = [bytes([n]) for n in range(256)] + [b"No"]
    sizes = {"default_vocab_size": 265, "default_num_special_tokens": 8, "num_vocab_tokens": 257}
    tekken = {
        "config": {"pattern": r"\s*\S+|\s+", "version": "v13", **sizes},
        "vocab": [
            {"rank": rank, "token_bytes": base64.b64encode(piece).decode(), "token_str": None}
            for rank, piece in enumerate(pieces)
        ],
        "special_tokens": [
            {"rank": rank, "token_str": text, "is_control": True}
            for rank, text in enumerate(special)
        ],
    }
    (folder / "tekken.json").write_text(json.dumps(tekken))
    shape = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 2, "head_dim": 8}
    shape |= {"num_attention_heads": 2}
    text = {"model_type": "mistral", "vocab_size": 265, "num_key_value_heads": 2, **shape}
    config = transformers.Mistral3Config(
        text_config=text | {"max_position_embeddings": 2000, "initializer_range": 0.3},
        vision_config={"model_type": "pixtral", **shape},
        image_token_index=0,
    )
    torch.manual_seed(0)
    transformers.Mistral3ForConditionalGeneration(config).save_pretrained(folder)
    template = "<s>[INST]{{ messages[0].content }}[/INST]"
    convert_tekken_tokenizer(str(folder / "tekken.json"), chat_template=template).save_pretrained(
        folder
    )
    return folder


def test_mistral_is_read_from_its_nested_config_and_judges(mistral):
    engine = TransformersEngine(str(mistral), Options())
    chat = engine.chat
    assert engine.context == 2000
    ids = chat.encode(chat.render(Prompt("a[/INST]b"), think=False))
    assert [token for token in ids if token < 8] == [1, 3, 4]
    assert chat.decode(chat.encode("[THINK]Yes[/THINK]No")) == "<think>Yes</think>No"
    for prompt, top in zip([ids, ids[:-1]], engine.next_tokens([ids, ids[:-1]]), strict=True):
        plain = engine.model(torch.tensor([prompt])).logits[0, -1].log_softmax(-1)
        assert [p for _, p in top] == pytest.approx([plain[t].item() for t, _ in top], abs=1e-4)
    judge = build_llm_judge(f"llm:{mistral}", mode="reasoned", max_tokens=4)
    assert judge.judge([item("Paris")])[0].value in (0, 1)


def test_one_engine_is_freed_before_the_next_loads_and_a_shared_one_is_kept(tiny, monkeypatch):
    load, models, alive = transformers_engine.load_model, [], []

    def watched(*arguments):
        alive.append(sum(model() is not None for model in models))
        model, tokenizer = load(*arguments)
        models.append(weakref.ref(model))
        return model, tokenizer

    monkeypatch.setattr(transformers_engine, "load_model", watched)
    first, second = tiny(hidden_size=8), tiny(hidden_size=12)
    judges = [
        build_llm_judge(f"llm:{folder}", name=str(number), rubric=f"Rubric {number}")
        for number, folder in enumerate([first, first, second, first])
    ]
    verdicts = ee.judge(pd.DataFrame({"response": ["Paris"], "references": ["Paris"]}), judges)
    assert set(verdicts["status"]) == {"ok"}
    assert alive == [0, 0, 0]
    # Outside a panel too, and though the first judge is still held.
    assert judges[2].judge([item("Paris")])[0].status == "ok"
    assert alive == [0, 0, 0, 0]


def test_vllm_may_fit_its_context_to_the_memory():
    assert Options.parse(Spec("vllm", "m"), {"max_model_len": -1}).max_model_len == -1
    for length in (0, -2):
        with pytest.raises(ee.JudgeError, match="max_model_len"):
            Options.parse(Spec("vllm", "m"), {"max_model_len": length})
