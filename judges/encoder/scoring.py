"""Running an exported judge on ONNX Runtime."""

import math
import mmap
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ensemble_eval.judges.cores import usable_cores
from ensemble_eval.judges.encoder import folder
from ensemble_eval.judges.encoder.layouts import is_claim, pad
from ensemble_eval.judges.errors import JudgeError

Inputs = Sequence[NDArray[np.int32]]
Logits = NDArray[np.float64]
# A batch that fits the processor's cache is faster than a larger one.
_BATCH_TOKENS = 384
_GPU_BATCH_TOKENS = 8192
_CPU = "CPUExecutionProvider"
# By name, since ONNX Runtime also offers providers that call a server or compile for each shape.
_GPUS = {
    "CUDAExecutionProvider": {"use_tf32": "0"},
    "ROCMExecutionProvider": {},
    "DmlExecutionProvider": {},
}
# Earlier exports name this operator. CUDA lacks it, so each product would cross to the CPU.
_CPU_ONLY = b"MatMulIntegerToFloat"


def batches(lengths: Sequence[int], tokens: int) -> Iterator[list[int]]:
    """Row numbers in order of length, each batch within ``tokens`` once it is padded."""
    batch: list[int] = []
    for row in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[row] > tokens:
            yield batch
            batch = []
        batch.append(row)
    if batch:
        yield batch


def in_batches(
    run: Callable[[dict[str, NDArray[np.int64]]], NDArray[np.float32]],
    inputs: Inputs,
    pad_id: int,
    tokens: int,
) -> Logits:
    """The model's output for each input: log-odds, or an embedder's vector."""
    outputs: dict[int, NDArray[np.float32]] = {}
    for batch in batches([len(rows) for rows in inputs], tokens):
        outputs.update(zip(batch, run(pad([inputs[row] for row in batch], pad_id)), strict=True))
    return np.array([outputs[row] for row in range(len(inputs))], dtype=np.float64)


def settled(screen_logits: Logits, confidence: float) -> NDArray[np.bool_]:
    return np.abs(screen_logits) >= math.log(confidence / (1 - confidence))


def _runtime() -> Any:
    # It would otherwise report its use to Microsoft. It reads this as it is imported.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    return onnxruntime


def gpu_for(path: Path) -> str | None:
    """The provider of the GPU that an ONNX file should run on, if ONNX Runtime offers one."""
    offered = [name for name in _GPUS if name in _runtime().get_available_providers()]
    if not offered or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    if not (path.is_file() and path.stat().st_size):
        return None
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as stored:
        return offered[0] if stored.find(_CPU_ONLY) < 0 else None


class Session:
    """One ONNX file."""

    def __init__(
        self, path: Path, pad_id: int, batch_tokens: int = _BATCH_TOKENS, gpu: bool = True
    ) -> None:
        self._path, self._pad_id, self._batch_tokens = path, pad_id, batch_tokens
        self._gpu = gpu_for(path) if gpu else None
        self._by_cores: dict[int, Any] = {}
        self._names = [wanted.name for wanted in self._session().get_inputs()]

    def _session(self) -> Any:
        """One whose threads fit the cores that may be used just now."""
        cores = usable_cores()
        if cores not in self._by_cores:
            self._by_cores[cores] = self._load(cores)
        return self._by_cores[cores]

    def _load(self, cores: int) -> Any:
        options = _runtime().SessionOptions()
        options.log_severity_level = 3
        # Left to itself, it takes every physical core, whatever this process is allowed.
        options.intra_op_num_threads = 0 if cores == os.cpu_count() else cores
        # Idle threads would otherwise spin, and take the cores from the other judges.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # DirectML refuses memory patterns.
        options.enable_mem_pattern = not self._gpu
        providers = [(self._gpu, _GPUS[self._gpu]), _CPU] if self._gpu else [_CPU]
        try:
            return _runtime().InferenceSession(self._path, options, providers)
        except Exception as error:  # ONNX Runtime's errors share no other base class.
            raise JudgeError(
                f"Cannot load {self._path}: {error} Copy the judge's whole folder again."
            ) from error

    def __call__(self, inputs: Inputs) -> Logits:
        session = self._session()

        def run(batch: dict[str, NDArray[np.int64]]) -> NDArray[np.float32]:
            return session.run(None, {name: batch[name] for name in self._names})[0]

        tokens = _GPU_BATCH_TOKENS if self._gpu in session.get_providers() else self._batch_tokens
        return in_batches(run, inputs, self._pad_id, tokens)


class Exported:
    """A judge's folder, loaded: inputs in, calibrated log-odds out."""

    def __init__(self, path: Path, manifest: folder.Manifest) -> None:
        self._manifest = manifest
        self._model = Session(path / folder.MODEL, manifest.pad_id)
        self._screen = None
        if manifest.screen:
            # One input at a time, since a batch moves the last digit of its verdicts.
            self._screen = Session(path / folder.SCREEN, manifest.pad_id, batch_tokens=1, gpu=False)

    def screened(self, inputs: Inputs) -> tuple[Logits, NDArray[np.bool_]]:
        """The screen's log-odds, and which of them stand."""
        logits = np.zeros(len(inputs))
        if self._screen is None:
            return logits, np.zeros(len(inputs), dtype=bool)
        # The screen learns only from answers with references.
        answers = [row for row, rows in enumerate(inputs) if not is_claim(rows)]
        logits[answers] = self._screen([inputs[row] for row in answers])
        return logits, settled(logits, self._manifest.screen)

    def __call__(self, inputs: Inputs) -> Logits:
        return self.scored(inputs)[0]

    def scored(self, inputs: Inputs) -> tuple[Logits, NDArray[np.bool_]]:
        """The log-odds, and which of them are the screen's."""
        logits, stand = self.screened(inputs)
        doubtful = np.flatnonzero(~stand).tolist()
        raw = self._model([inputs[row] for row in doubtful])
        logits[doubtful] = self._manifest.scale * raw + self._manifest.shift
        return logits, stand


def best_of_each(score: Callable[[Inputs], Logits], items: Sequence[Inputs]) -> list[float]:
    """The highest log-odds among each item's inputs. Identical inputs are scored once."""
    distinct = {rows.tobytes(): rows for inputs in items for rows in inputs}
    logits = dict(zip(distinct, score(list(distinct.values())).tolist(), strict=True))
    return [max(logits[rows.tobytes()] for rows in inputs) for inputs in items]
