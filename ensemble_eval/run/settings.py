"""How a run is calibrated: taking the settings in, and checking that they fit it."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from ensemble_eval.errors import InputError
from ensemble_eval.estimation.exact import check_exact
from ensemble_eval.estimation.methods import check_method
from ensemble_eval.estimation.profiles import Profile, load_profile
from ensemble_eval.estimation.scales import AVERAGE, check_averageable
from ensemble_eval.labels import log
from ensemble_eval.messages import listing
from ensemble_eval.readers.pairing import check_baseline
from ensemble_eval.readers.periods import column_and_unit, timeline
from ensemble_eval.run.margins import check_margins
from ensemble_eval.run.request import Request
from ensemble_eval.store import Run, Settings


def take_settings(run: Run, request: Request) -> None:
    profiled = bool(request.save_profile) or "profile" in request.settings
    averaged = bool(request.settings.get("average_criteria"))
    run.outcome.check_options(profile=profiled, average_criteria=averaged)
    if request.table is not None:
        return
    given = dict(request.settings)
    if "profile" in given:
        # The run keeps a copy, so that it does not depend on a file elsewhere.
        path = Path(given["profile"])
        load_profile(path)
        run.database.put("profile", path.read_text(encoding="utf-8"))
        given["profile"] = path.name
    settings = replace(run.settings if request.keeps else Settings(), **given)
    check_exact(settings.exact or (), [judge.name for judge in run.judges], run.outcome)
    if settings.by:
        columns = run.columns()
        if absent := [name for name in settings.by if name not in columns]:
            raise InputError(f"--by: there is no column {absent[0]!r}. Use {listing(columns, 30)}.")
    if settings.over:
        name, unit = column_and_unit(settings.over, run.columns())
        timeline(run.facts([name])[name], unit)
    elif request.rule.if_worse and request.baseline is None:
        raise InputError(
            "--fail-if-worse needs something to compare with: add --baseline MODEL, or for the "
            "periods of one system --over COLUMN."
        )
    run.database.put("settings", asdict(settings))
    # For the origin of Elo, and so that the report can be written again as it was.
    run.database.put("baseline", request.baseline)
    if request.rule.asked:
        # Only so that the labelling page can say when the gate is decided.
        run.database.put("gate", asdict(request.rule))
    check_margins(request.rule.margins, _scales(run, settings))
    if request.save_profile and log.current(run).empty:
        raise InputError("--save-profile needs labels, and there are none. Add --labels.")
    if request.baseline is not None:
        models = run.index()[list(run.outcome.systems)].melt()["value"]
        check_baseline(request.baseline, list(models.unique()))


def _scales(run: Run, settings: Settings) -> dict[str, tuple[float, float]]:
    """Those of the figures to come. Settings that cannot give any fail before a judge is paid."""
    check_method(settings.method, run.outcome, settings.over)
    asked = [
        run.outcome.scale_of(name) for name in run.outcome.result_criteria(run.index()).unique()
    ]
    scales = {one.name: (one.low, one.high) for one in asked}
    if settings.average_criteria and len(asked) > 1:
        check_averageable(asked)
        scales[AVERAGE] = asked[0].low, asked[0].high
    return scales


@contextmanager
def on_trial(run: Run, earlier: Settings | None) -> Iterator[None]:
    """Settings that do not suit the run are taken back, or they would fail every later command."""
    try:
        yield
    except InputError:
        run.database.put("settings", asdict(earlier or Settings()))
        raise


def profile_of(run: Run) -> Profile | None:
    """The profile that was given with ``--profile``."""
    if run.settings.profile is None:
        return None
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder) / "profile.json"
        copy.write_text(run.database.get("profile"), encoding="utf-8")
        return load_profile(copy)
