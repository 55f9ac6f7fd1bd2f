"""The graph that an export holds, and where it runs."""

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from transformers import DebertaV2Config, DebertaV2ForSequenceClassification

from ensemble_eval.judges.encoder import folder, scoring
from ensemble_eval.judges.encoder.layouts import Layout, pad, unmarked_input
from ensemble_eval.judges.encoder.network import Network
from ensemble_eval.judges.training.export import export
from ensemble_eval.judges.training.quantise import restore

INPUTS = [unmarked_input(np.random.default_rng(n).integers(1, 50, n)) for n in (2, 9, 23, 40)]
RANK, HEAD_SIZE = 3, 16


@pytest.fixture(scope="module")
def network():
    """Its positions have few directions, as a trained network's have."""
    torch.manual_seed(0)
    config = DebertaV2Config(
        vocab_size=50,
        hidden_size=64,
        intermediate_size=64,
        pooler_hidden_size=64,
        num_hidden_layers=2,
        num_attention_heads=64 // HEAD_SIZE,
        relative_attention=True,
        share_att_key=True,
        position_buckets=16,
        pos_att_type=["p2c", "c2p"],
        position_biased_input=False,
        initializer_range=0.2,
    )
    classifier = DebertaV2ForSequenceClassification(config)
    for weight in classifier.parameters():
        if weight.ndim == 1:
            weight.data += torch.randn_like(weight) / 10
    positions = classifier.base_model.encoder.rel_embeddings.weight
    positions.data = torch.randn(len(positions), RANK) @ torch.randn(RANK, 64) / 2
    return Network(classifier, Layout(max_tokens=40), frozen_layers=1)


@pytest.fixture(scope="module")
def exported(network, tmp_path_factory):
    path = tmp_path_factory.mktemp("export") / folder.MODEL
    assert export(network, INPUTS, 0, path, embedding_bits=8)["int8"]
    return path


def test_tables_of_positions_are_kept_thin(exported):
    constants = (
        n.attribute[0].t for n in onnx.load(exported).graph.node if n.op_type == "Constant"
    )
    # Those of two heads are the first layer's.
    tables = [tensor.dims for tensor in constants if list(tensor.dims[::2]) == [2, 81]]
    assert len(tables) == 4
    assert all(rank <= RANK + 1 for _, rank, _ in tables)


def test_the_weights_come_back_from_an_export(network, exported):
    stored = restore(onnx.load(exported))
    for name, weight in network.named_parameters():
        if weight.requires_grad:
            assert np.abs(stored[name] - weight.detach().numpy()).max() < 0.1, name


def test_products_are_int8_on_a_cpu_and_agree_when_left_unfused_for_a_gpu(exported, tmp_path):
    def run(fused):
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.optimized_model_filepath = str(tmp_path / "optimised.onnx")
        options.add_session_config_entry("session.disable_quant_qdq", "0" if fused else "1")
        session = onnxruntime.InferenceSession(exported, options, ["CPUExecutionProvider"])
        batch = pad(INPUTS, 0)
        logits = session.run(None, {each.name: batch[each.name] for each in session.get_inputs()})
        nodes = onnx.load(options.optimized_model_filepath).graph.node
        return logits[0], [node.op_type for node in nodes]

    (on_cpu, fused), (on_gpu, unfused) = run(True), run(False)
    assert fused.count("MatMulIntegerToFloat") == 12
    assert "DequantizeLinear" not in fused
    assert "MatMulIntegerToFloat" not in unfused
    assert np.allclose(on_cpu, on_gpu, atol=0.02)


@pytest.mark.parametrize(
    ("offered", "visible", "chosen"),
    [
        (["AzureExecutionProvider"], "0", None),
        (["TensorrtExecutionProvider", "CUDAExecutionProvider"], "0", "CUDAExecutionProvider"),
        (["CUDAExecutionProvider"], "", None),
    ],
)
def test_only_a_local_gpu_is_chosen(exported, monkeypatch, offered, visible, chosen):
    providers = [*offered, "CPUExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: providers)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    assert scoring.gpu_for(exported) == chosen


def test_a_gpu_that_is_offered_but_cannot_start_leaves_the_cpu(exported, monkeypatch):
    expected = scoring.Session(exported, 0)(INPUTS)
    monkeypatch.setattr(scoring, "gpu_for", lambda _: "CUDAExecutionProvider")
    with pytest.warns(UserWarning, match="CUDAExecutionProvider"):
        assert np.array_equal(scoring.Session(exported, 0)(INPUTS), expected)


def test_an_earlier_export_stays_on_the_cpu(tmp_path, monkeypatch):
    product = onnx.helper.make_node("MatMulIntegerToFloat", ["a", "b"], ["c"])
    onnx.save(onnx.helper.make_model(onnx.helper.make_graph([product], "", [], [])), tmp_path / "m")
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    assert scoring.gpu_for(tmp_path / "m") is None
