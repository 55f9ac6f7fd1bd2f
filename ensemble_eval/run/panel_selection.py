"""Panel selection: the judges that were asked for, if they can vote, then the imported ones."""

from dataclasses import replace

from ensemble_eval.errors import InputError
from ensemble_eval.judging.panel import Member, Panel, build_panel
from ensemble_eval.judging.stored import rebuilt
from ensemble_eval.judging.variables import fitted
from ensemble_eval.judging.voting import UNFINISHED
from ensemble_eval.labels import log
from ensemble_eval.messages import counted, listing
from ensemble_eval.outcomes import OUTCOMES, Outcome
from ensemble_eval.readers.columns import parse_columns
from ensemble_eval.readers.metrics import is_a_tools_metric
from ensemble_eval.run.checklists import NEEDS_A_MARKER
from ensemble_eval.run.criteria import NEEDS_A_JUDGE
from ensemble_eval.run.intake import Intake
from ensemble_eval.run.measured import OFFER, about_judges
from ensemble_eval.run.request import Request
from ensemble_eval.store import JudgeRecord, Run
from ensemble_eval.store.verdicts import HARNESS
from ensemble_eval.tables import name_rows


def choose_panel(outcome: Outcome, request: Request) -> Panel | None:
    """The judges to run. ``None`` keeps a run's own, which are then neither built nor run."""
    panel = _asked_for(outcome, request)
    if panel and outcome.weighted:
        if free := [member for member in panel.members if member.record.needs_references]:
            raise InputError(
                f"{free[0].record.name} cannot mark a checklist, so leave it out. {NEEDS_A_MARKER}"
            )
        return panel
    if panel is None or not outcome.rubric:
        return panel
    if outcome.rubric.is_yes_no and (
        free := [m for m in panel.members if m.record.needs_references]
    ):
        raise InputError(
            f"{free[0].record.name} cannot answer {listing(outcome.criteria)}, so leave it out. "
            + NEEDS_A_JUDGE
        )
    if panel.stages and not outcome.family.probabilities:
        raise InputError(
            f"{request.panel}: a stage passes on the answers that may be right or wrong, and "
            "these are rated. Remove the stages."
        )
    return panel.rating()


def _asked_for(outcome: Outcome, request: Request) -> Panel | None:
    if request.judges or request.panel:
        panel = build_panel(list(request.judges), request.panel, outcome.call)
        # A file that only states a rubric leaves the choice of judges open.
        if panel.members or panel.recorded:
            return panel
    if request.again:
        return None
    if request.add and request.out:
        return _own_panel(Run.open(request.out))
    if request.verdicts or outcome.yes or outcome.weighted:
        return Panel()
    return replace(build_panel(outcome.default_judges, call=outcome.call), default=True)


def _own_panel(run: Run) -> Panel:
    live = [judge for judge in run.judges if judge.source == "live"]
    imported = frozenset().union(*run.database.get("imported", {}).values())
    left_out = imported - {judge.name for judge in run.judges}
    return Panel(rebuilt(live, run.outcome.call), stages=run.stages, left_out=left_out)


def record_panel(
    run: Run, request: Request, panel: Panel | None, intake: Intake | None
) -> Panel | None:
    """Record who votes. Returns the judges that are left to run."""
    if panel and panel.members:
        if intake and (intake.readable or not request.add):
            panel = _able_to_judge(run, request, panel, intake)
        elif not run.has_text:
            raise InputError(
                f"{run.path} has no responses for a judge to read. Leave the judges out."
            )
        panel = fitted(run, panel, parse_columns(request.columns), request.keeps)
    if panel is not None or request.verdicts:
        _record(run, request, panel)
        run.keep_warnings("measures", about_judges(run, panel))
    _check_answered(run, request)
    run.keep_warnings("prices", _about_prices(request, panel))
    if panel is None:
        return None
    if not request.dry_run:
        run.database.put("unfinished", UNFINISHED)
    if request.ray is None or request.dry_run:
        return panel
    from ensemble_eval.judges.distributed import RayJudge

    members = [Member(RayJudge(m.judge, **request.ray), m.record) for m in panel.members]
    return replace(panel, members=tuple(members))


def _check_answered(run: Run, request: Request) -> None:
    """Somebody has to answer the yes/no criteria: a judge, or else people."""
    if run.outcome.weighted and not run.judges and not request.labels and log.history(run).empty:
        raise InputError(
            f"{request.first} holds checklists, and no judge to mark them was named. "
            f"{NEEDS_A_MARKER} To score by the references alone, add --columns rubric=."
        )
    questions = run.outcome.rubric.questions if run.outcome.rubric else []
    if not questions:
        return
    able = {judge.criterion for judge in run.judges if not judge.by_correctness}
    unanswered = [name for name in questions if able.isdisjoint(["", name])]
    said = f"No judge can answer {listing(unanswered)}." if unanswered else ""
    if unanswered and not request.labels and log.history(run).empty:
        raise InputError(f"{said} {NEEDS_A_JUDGE}")
    alone = f"{said} Only labels speak for those figures. {NEEDS_A_JUDGE}"
    run.keep_warnings("questions", [alone] * bool(unanswered))


def _able_to_judge(run: Run, request: Request, panel: Panel, intake: Intake) -> Panel:
    """Drop the default judges where they have nothing to go on; stop if none is then left."""
    if run.outcome.against == "context" and intake.readable and not intake.in_context:
        raise InputError(
            f"{request.first} has no context to check its responses against. Add a 'context' "
            "column with the passages that were retrieved, or name yours with --columns "
            "context=NAME. In a trace they come from the retriever's span."
        )
    is_plain = run.outcome is OUTCOMES["score"]
    is_open = is_plain and not (intake.referenced or intake.settled)
    offer = f" {OFFER}" * bool(is_open and intake.in_context)
    by_reference = [member.record.needs_references for member in panel.members]
    idle = not intake.readable or (all(by_reference) and not intake.referenced)
    labelled = request.labels or not log.history(run).empty
    if panel.default and labelled and not intake.readable and run.outcome.has_opponent:
        return Panel()
    # A column that is only called "label" may as well hold references that went unrecognised.
    if panel.default and labelled and idle and parse_columns(request.columns).get("label"):
        return Panel()
    # Right and wrong stand in for ratings only where the input brings none.
    rated = HARNESS in run.database.get("imported") or (idle and labelled)
    if run.outcome.rubric and panel.default and rated:
        return Panel()
    # A table in Python gets its abstentions back, and a warning.
    if idle and request.table is None:
        if HARNESS in run.database.get("imported") and not (request.judges or request.panel):
            run.keep_warnings("judges", [f"The rows have no references.{offer}"] * bool(offer))
            return panel if request.add else Panel()
        if intake.lacking:
            raise InputError(
                f"{request.first} has no references, and the free judges need them.{offer} "
                f"{'To check whether it is right, add' if offer else 'Add'} a "
                "'references' column, or name yours with --columns references=NAME; or use "
                "--verdicts, or an LLM judge such as --judge openai:MODEL@BASE_URL."
                + intake.cure
                + "".join(f" {warning}" for warning in intake.warnings)
            )
        if not intake.readable and run.index()["judged"].any():
            raise InputError(
                f"{request.first} has no responses for a judge to read. Add the "
                f"{' and '.join(run.outcome.responses)} columns, or give recorded votes with "
                "--verdicts and no --judge."
            )
    warnings = []
    if any(by_reference) and intake.first_lacking is not None:
        warnings.append(
            f"The free judges abstain on {counted(intake.lacking, 'row')} with no reference "
            f"({name_rows(intake.first_lacking, run.keys, intake.lacking)}). "
            f"Fill in the references column.{offer}"
        )
    if intake.readable and not run.has_text and not run.outcome.measures:
        warnings.append(
            "Every response is empty, so the judges mark them all wrong. If the votes were "
            "recorded elsewhere, give them with --verdicts and no --judge."
        )
    run.keep_warnings("judges", warnings)
    return panel


def _record(run: Run, request: Request, panel: Panel | None) -> None:
    if panel is None:
        live = [judge for judge in run.judges if judge.source == "live"]
    else:
        live = [member.record for member in panel.members]
    others = {
        name: JudgeRecord(
            name, source="harness" if digest == HARNESS and is_a_tools_metric(name) else "recorded"
        )
        for digest, names in run.database.get("imported", {}).items()
        for name in names
        if not (panel and name in panel.left_out)
    }
    if panel and panel.recorded:
        if absent := [name for name in panel.recorded if name not in others]:
            raise InputError(
                f"{request.panel} replays the recorded judge {absent[0]!r}, which has no verdicts "
                "here. Give them with --verdicts."
                + (f" There are verdicts by {listing(list(others))}." if others else "")
            )
        others = {name: others[name] for name in panel.recorded}
    if twice := [judge.name for judge in live if judge.name in others]:
        raise InputError(
            f"{twice[0]!r} is the name of both a judge to run and a recorded one. Drop one, or "
            "give the judge another name in a panel file."
        )
    run.set_panel([*live, *others.values()], panel.stages if panel else run.stages)


def _about_prices(request: Request, panel: Panel | None) -> list[str]:
    if panel is None or (request.max_cost is None and not request.dry_run):
        return []
    unpriced = [member.record.name for member in panel.members if not member.priced]
    cure = "Set both price_input and price_output in a panel file, to 0 if it is free."
    if unpriced and not request.dry_run:
        raise InputError(f"--max-cost cannot stop {unpriced[0]}, whose price is unknown. {cure}")
    return [f"{name} has no price, so its cost is unknown. {cure}" for name in unpriced]
