import json
import shutil
from collections import Counter
from dataclasses import replace
from random import Random

import numpy as np
import pytest
import torch
from scipy.special import expit
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import DebertaV2Config, DebertaV2ForSequenceClassification, TokenizersBackend

from ensemble_eval.judges.encoder import folder
from ensemble_eval.judges.encoder.blend import Signals
from ensemble_eval.judges.encoder.features.reading import Reading
from ensemble_eval.judges.encoder.judge import EncoderJudge
from ensemble_eval.judges.encoder.layouts import Layout
from ensemble_eval.judges.encoder.network import Network
from ensemble_eval.judges.encoder.sources import find
from ensemble_eval.judges.errors import JudgeError
from ensemble_eval.judges.grounded.judge import GroundedJudge
from ensemble_eval.judges.protocol import Item
from ensemble_eval.judges.text.cleaner import Cleaner
from ensemble_eval.judges.text.conventions import CLEANER
from ensemble_eval.judges.training import export
from ensemble_eval.judges.training.base import load_base
from ensemble_eval.judges.training.calibration import calibrate, fit_blend, left_out_logits
from ensemble_eval.judges.training.examples import Example, balanced, mix, split, thinned, weighed
from ensemble_eval.judges.training.loop import schedule
from ensemble_eval.judges.training.pipeline import train_judge
from ensemble_eval.judges.training.reading import READING
from ensemble_eval.judges.training.recipe import Recipe, load_recipe

NEW = [Item(text, ("red",), "what colour is box 999 ?") for text in ("it is red", "it is not red")]


def test_the_default_recipe_is_the_papers():
    recipe = load_recipe()
    assert recipe == Recipe()
    assert (recipe.base, recipe.epochs, recipe.batch_size) == ("EuroBERT/EuroBERT-210m", 1, 32)
    assert (recipe.learning_rate, recipe.warmup) == (2e-5, 0.05)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("epoch = 2", "unknown setting 'epoch'"),
        ("epochs = 'two'", "must be of type float"),
        ("epochs = 0", "above 0"),
        ("format = 2", "Upgrade"),
        ("[mix]\na = 1.5", "whole numbers"),
        ("=", "Cannot read"),
    ],
)
def test_a_bad_recipe(tmp_path, text, message):
    (tmp_path / "recipe.toml").write_text(text)
    with pytest.raises(JudgeError, match=message):
        load_recipe(tmp_path / "recipe.toml")


def test_a_tiny_eurobert_learns_and_its_folder_is_complete(trained, examples):
    judge = EncoderJudge(trained)
    right, wrong = judge.judge(NEW)
    assert wrong.value < 0.2 < 0.8 < right.value
    assert judge.trained_on([examples[0].item, NEW[0]]) == [True, False]
    figures = json.loads((trained / folder.FIGURES).read_text())
    assert figures["held_out"]["colours"]["agreement"] == 1
    assert figures["parity"]["int8"]
    assert judge.version.split("-")[1] in (trained / folder.CARD).read_text()


def test_a_judge_keeps_the_reading_that_it_was_trained_with(trained, tmp_path):
    copy = shutil.copytree(trained, tmp_path / "copy")
    assert Reading.load(copy / folder.READING).cleaner == CLEANER
    replace(READING, cleaner=Cleaner()).save(copy / folder.READING)
    spoken = [
        find(path, False).load().encoder.reading.spoken("[THINK]a[/THINK]b")
        for path in (trained, copy)
    ]
    assert spoken == [("b", True), ("[THINK]a[/THINK]b", True)]


def test_an_interrupted_run_resumes_to_the_same_judge(trained, examples, recipe, tmp_path):
    def stop(stage, done, total):
        if stage.startswith("Training") and done == 15:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_judge(examples, recipe, tmp_path, stop)
    with pytest.raises(JudgeError, match="other data or settings"):
        train_judge(examples[1:], recipe, tmp_path)
    told = []
    train_judge(examples, recipe, tmp_path, lambda *news: told.append(news))
    assert next(done for stage, done, _ in told if stage.startswith("Training")) == 11
    assert EncoderJudge(tmp_path).version == EncoderJudge(trained).version
    assert train_judge(examples, recipe, tmp_path, lambda *_: pytest.fail("It trained again."))


def test_a_mistyped_base_does_not_use_up_the_folder(examples, recipe, tmp_path):
    with pytest.raises(JudgeError, match="Cannot load"):
        train_judge(examples, replace(recipe, base=str(tmp_path / "no" / "such")), tmp_path)
    assert train_judge(examples, replace(recipe, epochs=0.1, quantise=False), tmp_path)


def test_an_export_that_differs_is_refused(examples, recipe, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "run_network", lambda _, sample, __: np.full(len(sample), 3.0))
    with pytest.raises(JudgeError, match="export differs"):
        train_judge(examples, replace(recipe, epochs=0.1), tmp_path)
    assert not (tmp_path / folder.MANIFEST).exists()


def tiny_deberta(vocabulary):
    torch.manual_seed(0)
    config = DebertaV2Config(
        vocab_size=vocabulary,
        hidden_size=64,
        intermediate_size=64,
        pooler_hidden_size=64,
        num_hidden_layers=2,
        num_attention_heads=2,
        relative_attention=True,
        share_att_key=True,
        position_buckets=16,
        pos_att_type=["p2c", "c2p"],
        position_biased_input=False,
        norm_rel_ebd="layer_norm",
        initializer_range=0.1,
    )
    return DebertaV2ForSequenceClassification(config).eval()


def test_the_deberta_shortcut_gives_the_logits_of_transformers():
    classifier = tiny_deberta(50)
    ids = torch.randint(1, 50, (3, 40))
    mask = (torch.arange(40) < torch.tensor([[40], [23], [2]])).long()
    network = Network(classifier, Layout(max_tokens=40))
    assert network.distance_rows is not None
    expected = classifier(ids, mask).logits.diff()[:, 0]
    assert torch.allclose(network(ids, mask, None, None), expected, atol=1e-5)


def test_the_shipped_recipe_on_a_tiny_base_and_carrying_on_from_it(examples, eurobert, tmp_path):
    words = ["[PAD]", "[CLS]", "[SEP]", "[UNK]", "▁it", "▁is", "▁not", "▁red", "▁well"]
    words += [*(f"▁rare{n}" for n in range(6000)), *"▁abcdefghijklmnopqrstuvwxyz0123456789"]
    tokenizer = Tokenizer(models.Unigram([(word, -1.0) for word in words], unk_id=3))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 2), ("[CLS]", 1))
    tiny_deberta(len(words)).save_pretrained(tmp_path / "base")
    TokenizersBackend(tokenizer_object=tokenizer).save_pretrained(tmp_path / "base")
    small = {
        "base": str(tmp_path / "base"),
        "vocabulary": 5000,
        "frozen_layers": 1,
        "learning_rate": 3e-3,
        "easy_share": 1.0,
        "batch_size": 12,
        "micro_batch_size": 6,
        "bf16": False,  # so that every processor gives the same judge
        "hard_examples": {"report": 20},
        "most": {"colours": 5000},
        "mix": {"colours": 400, "hard/*": 10},
    }
    first = tmp_path / "first"
    alone = load_recipe("shipped", **small, embedder="", blend={}, grounded=False)
    figures = train_judge(examples, alone, first)
    assert figures["trained"] == {"colours": 400, "hard/report": 10}
    assert figures["parity"]["int8"]
    assert Tokenizer.from_file(str(first / folder.TOKENIZER)).get_vocab_size() == 5037

    small |= {"start_from": str(first), "embedder": str(eurobert), "mix": {"colours": 8}}
    small["mix"]["notes"] = 4
    blend = {"colours": 30, "beetle": 40, "notes": 20}
    recipe = load_recipe("shipped", **small, blend=blend, screen=0.0)
    unseen = [replace(e, task="", folder="beetle") for e in examples]
    notes = [
        Example(Item(f"Box {n + wrong} is red.", context=f"Box {n} is red."), 1.0 - wrong, "notes")
        for n in range(100)
        for wrong in (0, 1)
    ]
    figures = train_judge([*examples[40:], *unseen[20:60], *notes], recipe, tmp_path / "judge")
    assert figures["trained"] == {"colours": 8, "notes": 4}
    supported, other = GroundedJudge(tmp_path / "judge").judge([e.item for e in notes[:2]])
    assert other.value < supported.value
    # Eight rows teach nothing, so this much was carried over from the first judge.
    assert (
        figures["held_out"]["beetle"] | {"rows": 40, "agreement": 1}
        == figures["held_out"]["beetle"]
    )
    judge = EncoderJudge(tmp_path / "judge")
    right, wrong = judge.judge(NEW)
    assert wrong.value < 0.5 < right.value
    assert judge.trained_on([examples[0].item]) == [True]
    with pytest.raises(JudgeError, match="Cannot start from"):
        train_judge(
            [*examples, *unseen, *notes], replace(recipe, frozen_layers=0), tmp_path / "other"
        )

    tiny = {name: small[name] for name in ("base", "vocabulary", "frozen_layers")}
    start, out = tmp_path / "judge", tmp_path / "adapted"
    adapt = load_recipe("adapt", **tiny, start_from=str(start), max_rows=12)
    train_judge(examples, adapt, out)
    before, after = (folder.Manifest.read(path) for path in (start, out))
    assert after.blend["grounded"] == before.blend["grounded"]
    for name in (folder.EMBEDDER, folder.READING):
        assert (out / name).read_bytes() == (start / name).read_bytes()
    assert "Share-alike" in (out / folder.CARD).read_text()
    foreign = Item("答案是北京。", ("北京",), "中国的首都是哪里?")
    right, wrong, fallen_back = EncoderJudge(out).judge([*NEW, foreign])
    assert wrong.value < 0.5 < right.value
    assert fallen_back == EncoderJudge().judge([foreign])[0]


def test_no_rule_votes_in_front_of_the_papers_network(recipe):
    reading = load_base(recipe, trust_remote_code=False).encoder.reading
    assert not reading.near_miss(Item("endothermic", ("exothermic",)))
    assert not reading.turns_on_an_option(Item("red", ("B",), "Which? A. blue B. red C. green"))


def test_a_large_set_is_thinned_and_the_others_are_not():
    rows = [Example(Item(str(n)), 1, task) for task in ("large", "small") for n in range(9)]
    kept = thinned(rows, Recipe(most={"lar*": 4}), Random(0))
    assert sorted(example.task for example in kept) == ["large"] * 4 + ["small"] * 9


def test_rows_weigh_by_trust_and_even_labels():
    rows = [Example(Item(""), n < 1, "skewed") for n in range(4)] + [Example(Item(""), 1, "other")]
    recipe = Recipe(trust={"skew*": 0.6}, even_labels=["skewed"])
    assert [e.weight for e in weighed(rows, recipe)] == pytest.approx([1.2, 0.4, 0.4, 0.4, 1])


def test_a_large_source_does_not_outweigh_a_small_one_in_the_blend():
    rows = [Signals("short", {"constant": 1.0})] * 2200
    labels, sources = np.repeat([0.2, 0.8], [2000, 200]), ["strict"] * 2000 + ["lenient"] * 200
    fitted = fit_blend(rows, labels, np.ones(2200), sources)
    assert fitted["short"]["constant"] == pytest.approx(0, abs=0.01)


def test_no_question_is_on_both_sides(examples, recipe):
    training, held_out = split(examples, recipe)
    assert len(training) + len(held_out) == len(examples)
    assert 0.15 < len(held_out) / len(examples) < 0.35
    assert not {e.item.question for e in training} & {e.item.question for e in held_out}


def test_the_mix_is_even_over_tasks_then_models():
    sizes = {("big", "a"): 500, ("big", "b"): 50, ("mid", "a"): 100, ("small", "a"): 10}
    rows = [Example(Item(str(n)), 1, *key) for key, size in sizes.items() for n in range(size)]
    drawn = Counter((e.task, e.model) for e in balanced(rows, 130, Random(0)))
    assert drawn == {("big", "a"): 30, ("big", "b"): 30, ("mid", "a"): 60, ("small", "a"): 10}
    with pytest.raises(JudgeError, match="The tasks are: big, mid, small"):
        mix(rows, Recipe(mix={"huge": 5}), Random(0))


@pytest.mark.parametrize("processes", [1, 3])
def test_an_epoch_has_every_row_with_little_padding(processes):
    lengths = np.random.default_rng(0).integers(10, 200, 3000).tolist()
    steps = schedule(lengths, Recipe(), processes)
    micro_batches = [rows for step in steps for rows in step]
    assert {row for rows in micro_batches for row in rows} == set(range(3000))
    assert all(len(step) % processes == 0 for step in steps)
    padded = sum(len(rows) * max(lengths[row] for row in rows) for rows in micro_batches)
    assert padded < 1.03 * sum(lengths)


def test_a_blend_recovers_known_weights_and_is_measured_without_each_source():
    random = np.random.default_rng(0)
    network, cosine, recall = random.normal(0, 2, (3, 6000))
    labels = (random.random(6000) < expit(0.5 * network + cosine - 0.1 * recall - 1)).astype(float)
    rows = [
        Signals("short", {"constant": 1, "network": n, "cosine": c, "recall": r})
        for n, c, r in zip(network, cosine, recall, strict=True)
    ]
    expected = {"constant": -1, "network": 0.5, "cosine": 1, "recall": 0}
    sources = [str(row % 30) for row in range(6000)]
    fitted = fit_blend(rows, labels, np.ones(6000), sources)
    assert fitted["short"] == pytest.approx(expected, abs=0.08)
    assert left_out_logits(rows, labels, np.ones(6000), ["only"] * 6000) == pytest.approx(network)


def test_calibration_recovers_a_known_distortion():
    random = np.random.default_rng(0)
    logits = random.normal(0, 4, 8000)
    labels = (random.random(8000) < expit(0.5 * logits + 1)).astype(float)
    assert calibrate(logits, labels) == pytest.approx((0.5, 1), abs=0.08)
