import gc
import os
import re
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).resolve().parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

gc.set_threshold(20_000)


def pytest_collection_finish():
    """What the tests import lives to the end, so no search for cycles need go through it."""
    gc.freeze()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _without_a_quiet_skip((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _without_a_quiet_skip((yield))


def _without_a_quiet_skip(report):
    """In CI a skip is a failure, unless its reason matches ENSEMBLE_EVAL_MAY_SKIP."""
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2]
        if not re.search(os.environ.get("ENSEMBLE_EVAL_MAY_SKIP") or "(?!)", reason):
            report.outcome = "failed"
            report.longrepr = f"{reason}. CI should have this part: see .ci/run."
    return report


@pytest.fixture(scope="session", autouse=True)
def _shipped_networks_loaded_once():
    """An ONNX session is slow to load and keeps nothing between calls, so judges share them."""
    from ensemble_eval.judges.encoder.folder import SHIPPED
    from ensemble_eval.judges.encoder.scoring import Session

    load, loaded = Session._load, {}

    def shared(session, cores):
        if session._path.parent != SHIPPED:
            return load(session, cores)
        if (key := (session._path, session._gpu, cores)) not in loaded:
            loaded[key] = load(session, cores)
        return loaded[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Session, "_load", shared)
        yield


def _folder(variable, name):
    folder = Path(os.environ.get(variable, ROOT.parent / "shared" / name))
    if not folder.is_dir():
        pytest.skip(f"{folder} is absent: set {variable} to run this test")
    return folder


@pytest.fixture(scope="session")
def firefox(tmp_path_factory):
    from tests.browsers import FIREFOX, started_firefox

    if FIREFOX is None:
        pytest.skip("firefox is not on the PATH")
    with started_firefox(tmp_path_factory.mktemp("firefox")) as browser:
        yield browser


@pytest.fixture(scope="session")
def data_dir():
    """The public evaluation and training sets."""
    return _folder("ENSEMBLE_EVAL_DATA", "data")


@pytest.fixture(scope="session")
def formats_dir():
    """Real logs of evaluation harnesses."""
    return _folder("ENSEMBLE_EVAL_FORMATS", "formats")


@pytest.fixture(scope="session")
def traces_dir():
    """Real conversations and traces."""
    return _folder("ENSEMBLE_EVAL_TRACES", "traces")


@pytest.fixture(scope="session")
def cases_dir():
    """Small inputs with known right values."""
    return ROOT / "tests" / "cases"


@pytest.fixture(scope="session")
def public_cases_dir():
    """The cases that hold rows of public sets, and so are not in the repository."""
    return _folder("ENSEMBLE_EVAL_CASES", "cases")
