"""``ensemble-eval score`` and ``ensemble-eval compare``, which are one command on two tables."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from ensemble_eval.cli import console, options
from ensemble_eval.cli.stale import GateShut
from ensemble_eval.errors import InputError

if TYPE_CHECKING:
    from ensemble_eval.run.pipeline import Evaluation
    from ensemble_eval.run.request import Request

_FOR_SCORES = (
    "scale",
    "criteria",
    "failures",
    "average_criteria",
    "over",
    "head",
    "exact",
    "no_exact",
)

Inputs = Annotated[
    list[Path] | None,
    typer.Argument(
        metavar="INPUT...",
        help="Tables, harness logs or folders of them; or one RUN folder, to calibrate it again "
        "with new labels or options and run no judge.",
        show_default=False,
    ),
]


def _command(kind: Literal["score", "compare"], text: str) -> Callable[..., None]:
    def command(
        inputs: Inputs = None,
        verdicts: options.Verdicts = None,
        labels: options.Labels = None,
        columns: options.Columns = None,
        scale: options.Scale = None,
        criteria: options.Criteria = None,
        failures: options.Failures = None,
        judges: options.Judges = None,
        panel: options.PanelFile = None,
        dry_run: options.DryRun = False,
        max_cost: options.MaxCost = None,
        ray: options.Ray = None,
        ray_workers: options.RayWorkers = None,
        ray_gpus: options.RayGpus = 0.0,
        method: options.Method = None,
        target: options.Target = None,
        level: options.Level = None,
        seed: options.Seed = None,
        by: options.By = None,
        over: options.Over = None,
        exact: options.Exact = None,
        no_exact: options.NoExact = False,
        average_criteria: options.AverageCriteria = None,
        head: options.Head = None,
        profile: options.Profile = None,
        save_profile: options.SaveProfile = None,
        out: options.Out = None,
        add: options.Add = False,
        as_json: options.Json = False,
        full: options.Full = False,
        baseline: options.Baseline = None,
        fail_if_worse: options.FailIfWorse = False,
        margin: options.FailUnlessWithin = None,
        allow_partial: options.AllowPartial = False,
    ) -> None:
        if margin and baseline is None:
            raise InputError(
                "--fail-unless-within needs a model to compare with: add --baseline MODEL."
            )
        if exact and no_exact:
            raise InputError("Give --exact or --no-exact, not both.")
        if ray is None and (ray_workers or ray_gpus):
            raise InputError("--ray-workers and --ray-gpus need a cluster: add --ray ADDRESS.")
        from ensemble_eval.outcomes import OUTCOMES
        from ensemble_eval.readers.rubric import Rubric
        from ensemble_eval.run.margins import Rule
        from ensemble_eval.run.pipeline import evaluating
        from ensemble_eval.run.request import Request

        settings = {
            "method": method,
            "target": target,
            "level": level,
            "seed": seed,
            "by": tuple(dict.fromkeys(by)) if by else None,
            "over": over,
            "exact": tuple(exact or ()) if exact or no_exact else None,
            "average_criteria": average_criteria,
            "head": head,
            "profile": profile,
        }
        cluster = {"address": ray, "workers": ray_workers, "gpus_per_worker": ray_gpus}
        request = Request(
            inputs=inputs or (),
            columns=columns or (),
            scale=Rubric.of_options(scale or (), criteria or (), failures or ()),
            judges=judges or (),
            panel=panel,
            verdicts=verdicts or (),
            labels=labels or (),
            out=out,
            add=add,
            settings={name: value for name, value in settings.items() if value is not None},
            save_profile=save_profile,
            baseline=baseline,
            rule=Rule(
                if_worse=fail_if_worse, margins=options.margins(margin), allow_partial=allow_partial
            ),
            dry_run=dry_run,
            max_cost=max_cost,
            ray=cluster if ray else None,
        )
        with evaluating(OUTCOMES[kind], request, console.tell, console.warn) as evaluation:
            reasons = _conclude(evaluation, request, as_json, full)
        for reason in reasons * (as_json or not console.shares_a_screen()):
            console.tell(reason, "red")
        if reasons:
            raise GateShut

    command.__name__, command.__doc__ = kind, text
    if kind == "compare":
        whole = inspect.signature(command, eval_str=True)
        kept = [one for name, one in whole.parameters.items() if name not in _FOR_SCORES]
        vars(command)["__signature__"] = whole.replace(parameters=kept)
    return command


def _conclude(evaluation: Evaluation, request: Request, as_json: bool, full: bool) -> list[str]:
    """Print and write. Returns the reasons, if any, for which the gate stays shut."""
    from ensemble_eval.cli import output
    from ensemble_eval.cli.document import as_document
    from ensemble_eval.estimation.profiles import profile_from
    from ensemble_eval.progress import progress
    from ensemble_eval.run.gate import judge_gate
    from ensemble_eval.views.conclusion.cautions import to_read_first
    from ensemble_eval.views.terminal.result import show_view
    from ensemble_eval.views.view import View

    source, result = evaluation.source, evaluation.result
    if source is None or result is None:
        output.show_forecast(evaluation, as_json)
        return []
    output.tell_work(evaluation.work)
    gate = None
    if baseline := request.baseline:
        gate = judge_gate(source, result, baseline, evaluation.added, request.rule)
    view = View(source, result, gate, request.rule, quick=True)
    if request.save_profile:
        profile = profile_from(source.vote_table, source.texts, source.settings.head)
        profile.save(request.save_profile)
        taught = ", with the head that the labels taught" * bool(profile.head)
        console.tell(f"Saved the judges' profile{taught}: {request.save_profile}")
    if as_json:
        first = to_read_first(source, result, result.warnings)
        for warning in [*first, *(gate.warnings if gate else ()), *result.warnings]:
            console.warn(warning)
    else:
        show_view(view, full, console.warn)
    document = as_document(evaluation, view) if as_json else None
    if request.resolved().out is not None:
        from ensemble_eval.views.page import write_report

        with progress("Writing the report"), console.warnings_held():
            report = write_report(view)
        console.tell(f"Report: {report}")
    # Last, so that a command that fails has printed no verdict for a program to read.
    if document:
        console.print_json(document)
    return view.failures


score = _command(
    "score",
    """Give each model's corrected accuracy, with an interval.

    Each answer needs a response and references. Three free judges grade it on this machine. Human
    labels on a few answers, in a label column or --labels, correct the judges' mistakes.

    \b
    For example:
      ensemble-eval score answers.jsonl --out run
      ensemble-eval label run --browser
      ensemble-eval score run

    It also gives mean ratings (--scale), pass and failure rates on your own questions (--criterion,
    --failure), and the share of responses that their context supports (--judge grounded).""",
)
compare = _command(
    "compare",
    """Give corrected win rates and a leaderboard, from pairs or from several models' answers.

    Answers are paired by question, all against all or against --baseline. An LLM judge sees both
    orders; the free judges decide a pair by which response is correct.""",
)
