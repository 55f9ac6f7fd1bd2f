"""A whole run, from the input to the result."""

import hashlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

import platformdirs

from ensemble_eval.estimation.results import Result
from ensemble_eval.judges.abilities import Estimates, offers
from ensemble_eval.judging.panel import Panel
from ensemble_eval.judging.voting import Work, forecast, run_panel
from ensemble_eval.labels.importing import take_labels
from ensemble_eval.messages import Tell
from ensemble_eval.outcomes import Outcome
from ensemble_eval.progress import progress
from ensemble_eval.run import notices
from ensemble_eval.run.checklists import with_answers_first
from ensemble_eval.run.criteria import layout_for, outcome_for
from ensemble_eval.run.gate import store_gate
from ensemble_eval.run.intake import take_rows, with_own_votes
from ensemble_eval.run.measured import as_measured
from ensemble_eval.run.panel_selection import choose_panel, record_panel
from ensemble_eval.run.periods import ids_by_period
from ensemble_eval.run.recorded import take_verdicts, verdict_files
from ensemble_eval.run.request import Request
from ensemble_eval.run.settings import on_trial, take_settings
from ensemble_eval.run.source import Source
from ensemble_eval.store import Run, folder


@dataclass(frozen=True)
class Evaluation:
    run: Run
    work: list[Work]
    """What each judge did; in a dry run, what it would do."""
    source: Source | None = None
    result: Result | None = None
    added: set[str] | None = None
    """With ``add``, the models of the input."""


@contextmanager
def evaluating(
    outcome: Outcome, request: Request, tell: Tell, warn: Tell = lambda _: None
) -> Iterator[Evaluation]:
    """Read, judge and calibrate. Other commands are kept out of the run until the block ends."""
    request = request.resolved()
    outcome = outcome_for(outcome, request)
    if outcome.weighted and request.add:
        request = with_answers_first(request)
    panel = choose_panel(outcome, request)
    outcome = as_measured(outcome, panel, request)
    with _claim(outcome, request, panel, tell) as run:
        earlier = run.settings

        # All input is read and checked in one transaction before any judge starts, so bad input
        # costs nothing and leaves the run as it was.
        with run.database.writing(keep=not request.dry_run):
            recorded = verdict_files(run, request)
            with ids_by_period(request):
                layout = layout_for(run, request, outcome, panel, recorded)
                intake = take_rows(run, request, panel, recorded, layout, tell)
            layout.check()
            with progress("Storing verdicts"):
                take_verdicts(run, request, recorded, tell)
            request = with_own_votes(run, request, intake, tell)
            panel = record_panel(run, request, panel, intake)
            take_labels(run, tell, request.labels, request.columns, request.inputs, request.raters)
            layout.check_labels()
            take_settings(run, request)
            added = intake.models if intake and request.add else None
            if request.table is None:
                store_gate(run, request.rule, added)
            del recorded
            if request.dry_run:
                yield Evaluation(run, forecast(run, panel or Panel()))
                return

        # Before the judges, who may take hours or money.
        for warning in notices.about_input(run):
            warn(warning)
        work = [] if panel is None else run_panel(run, panel, request.max_cost)
        if not request.calibrate:
            yield Evaluation(run, work)
            return
        notices.check_judges_worked(run, panel or Panel())

        with progress("Calibrating"), on_trial(run, earlier if request.keeps else None):
            source = Source.of_run(run)
            result = source.calibrate()
        yield Evaluation(run, work, source, result, added)


def judged(outcome: Outcome, request: Request) -> Run:
    """The run as it is once every verdict is in."""
    with evaluating(outcome, replace(request, calibrate=False), lambda _: None) as evaluation:
        return evaluation.run


def _claim(
    outcome: Outcome, request: Request, panel: Panel | None, tell: Tell
) -> AbstractContextManager[Run]:
    path = request.out or _safe_place(outcome, request, panel, tell)
    if path is None or (request.dry_run and not Run.exists(path)):
        return nullcontext(folder.temporary(outcome))
    return folder.claim(path, outcome, tell)


def _safe_place(outcome: Outcome, request: Request, panel: Panel | None, tell: Tell) -> Path | None:
    """Without ``--out``, only verdicts that cost money or hours are kept, in the user's cache."""
    dear = panel and any(offers(member.judge, Estimates) for member in panel.members)
    if not dear or request.table is not None:
        return None
    files = [path.resolve() for path in (*request.inputs, *request.verdicts, *request.labels)]
    name = hashlib.sha256(repr((outcome.kind, files)).encode()).hexdigest()[:12]
    path = platformdirs.user_cache_path("ensemble-eval") / "runs" / name
    if not request.dry_run:
        tell(f"There is no --out, so verdicts are kept in {path} and are not paid for twice.")
    return path
