"""A torch model as an ONNX file that is shown to give the same answers."""

import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from scipy.special import expit

from ensemble_eval.judges.encoder.layouts import pad
from ensemble_eval.judges.encoder.network import run_network
from ensemble_eval.judges.encoder.scoring import Inputs, Session
from ensemble_eval.judges.errors import JudgeError
from ensemble_eval.judges.training.positions import factorise
from ensemble_eval.judges.training.quantise import quantise

_EXACT = 1e-3
_MOST_MEAN_INT8_ERROR = 0.03
_LARGEST_PROTOBUF = 1.9e9


def export(
    network: Any, sample: Inputs, pad_id: int, path: Path, embedding_bits: int | None
) -> dict[str, Any]:
    """Write the file, in int8 unless ``embedding_bits`` is None or int8 strays too far.

    Returns how far its probabilities are from torch's on ``sample``.
    """
    network = network.eval().cpu()
    expected = expit(run_network(network, sample, pad_id))

    def gaps(file: Path) -> Any:
        return np.abs(expit(Session(file, pad_id)(sample)) - expected)

    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        exact = Path(scratch) / path.name
        _trace(network, sample, pad_id, exact)
        report: dict[str, Any] = {"rows": len(sample), "fp32_largest": float(gaps(exact).max())}
        if not report["fp32_largest"] <= _EXACT:
            raise JudgeError(
                f"The ONNX export differs from the trained model by {report['fp32_largest']:.3g} "
                "in probability, so it was not kept. This architecture does not export: choose "
                "another base."
            )
        if embedding_bits:
            model = onnx.load(exact)
            factorise(model)
            quantise(model, embedding_bits)
            _save(model, path)
            int8 = gaps(path)
            report |= {"int8_largest": float(int8.max()), "int8_mean": float(int8.mean())}
        report["int8"] = report.get("int8_mean", np.inf) <= _MOST_MEAN_INT8_ERROR
        if not report["int8"]:
            _save(onnx.load(exact), path)
    return report


def _trace(network: Any, sample: Inputs, pad_id: int, path: Path) -> None:
    # With padding in the batch, since transformers drops the mask from a batch without any.
    longest = max(sample, key=len)
    batch = pad([longest, longest[:-1]], pad_id)
    with warnings.catch_warnings(), torch.no_grad():
        # The tracer warns of every Python condition. The parity check finds those that matter.
        warnings.simplefilter("ignore")
        torch.onnx.export(
            network,
            tuple(torch.from_numpy(values) for values in batch.values()),
            str(path),
            dynamo=False,
            input_names=list(batch),
            output_names=["logit"],
            dynamic_axes={name: {0: "rows", 1: "tokens"} for name in batch}
            | {"logit": {0: "rows"}},
            opset_version=20,
        )


def _save(model: Any, path: Path) -> None:
    # The exporter's names spell out the module tree, and are a good part of a small file.
    keep = {value.name for value in (*model.graph.input, *model.graph.output)} | {""}
    if not any(attribute.HasField("g") for n in model.graph.node for attribute in n.attribute):
        keep |= {tensor.name for tensor in model.graph.initializer}
        short: dict[str, str] = {}
        for node in model.graph.node:
            node.name = ""
            for names in (node.input, node.output):
                names[:] = [
                    n if n in keep else short.setdefault(n, f"v{len(short)}") for n in names
                ]
        del model.graph.value_info[:]
    large = sum(len(tensor.raw_data) for tensor in model.graph.initializer) > _LARGEST_PROTOBUF
    data = path.with_suffix(".onnx_data")
    data.unlink(missing_ok=True)
    onnx.save(model, path, save_as_external_data=large, location=data.name)
