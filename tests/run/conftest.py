import sys

import pytest

from tests.conftest import ROOT


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("JUDGE_LOG", str(tmp_path / "calls.log"))
    monkeypatch.delenv("COLUMNS", raising=False)
    monkeypatch.setenv("PYTHONPATH", str(ROOT))


@pytest.fixture(autouse=True)
def _no_report(request, monkeypatch):
    """Drawing the report takes longer than all else that these tests do."""
    if "report" not in request.node.name:
        monkeypatch.setattr("ensemble_eval.views.page.write_report", lambda *_: None)
