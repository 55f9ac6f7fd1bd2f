"""vLLM forks its workers, which cannot use CUDA once their parent has asked the driver for it."""

import os
import sys
from types import SimpleNamespace

import pytest

from ensemble_eval.judges import JudgeError
from ensemble_eval.judges.llm import local
from ensemble_eval.judges.llm.factory import build_llm_judge
from tests.llm.common import item


def test_nothing_asks_the_driver_before_vllm_starts(monkeypatch):
    import torch

    events = []

    def engine(*_):
        events.append("vLLM starts")
        raise RuntimeError("a stand-in")

    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(local, "require_extra", lambda *_: None)
    monkeypatch.setattr(local, "_engines", {})
    for module in (torch.accelerator, torch.cuda):
        monkeypatch.setattr(module, "is_available", lambda: events.append("driver asked"))
    stand_in = SimpleNamespace(VllmEngine=engine)
    monkeypatch.setitem(sys.modules, "ensemble_eval.judges.llm.vllm_engine", stand_in)
    judge = build_llm_judge("vllm:m")
    assert os.environ["PYTORCH_NVML_BASED_CUDA_CHECK"] == "1"
    with pytest.raises(JudgeError, match="a stand-in"):
        judge.judge([item("Paris")])
    assert events == ["vLLM starts"]
