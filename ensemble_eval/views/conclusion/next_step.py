"""The one thing to do next, aimed at the question that a result leaves open."""

from ensemble_eval.auditing.limits import FEW_LABELS
from ensemble_eval.charts.shapes import Span, span
from ensemble_eval.charts.wording import names
from ensemble_eval.estimation.results import Result
from ensemble_eval.leaderboards import Leaderboard, leaderboards, main_leaderboards
from ensemble_eval.messages import counted
from ensemble_eval.readers.rubric import UNNAMED
from ensemble_eval.run.gate import Gate, stored_gate, stored_rule
from ensemble_eval.run.power import (
    LARGEST_ROUND,
    Step,
    advise,
    has_fallible_judges,
    open_rows,
    row_noun,
    step,
)
from ensemble_eval.run.source import Source
from ensemble_eval.views.conclusion.trend import step_of_trend
from ensemble_eval.views.next_battles import next_battles

_MOST_RIVALS = 3
_SMALLEST_ROUND, _LABELS_A_FIGURE = 30, 10
# Above this share of the variance, labels narrow the intervals more cheaply than questions do.
_WORTH_LABELLING = 0.3


def next_step(source: Source, result: Result, main: list[Leaderboard], gate: Gate | None) -> Step:
    table, outcome = result.estimates, source.outcome
    judges = "judge" if len(result.judges) == 1 else counted(len(result.judges), "judge")
    if source.run and source.run.database.get("unfinished"):
        live = [judge for judge in source.judges if judge.source == "live"]
        text = f"Finish judging: repeat the command that ran the {counted(len(live), 'judge')}."
        return step(source, f"{text} Then write the report again.", "report")
    if gate and gate.asked and gate.gaps["incomplete"].any():
        text = (
            "Supply the missing answers or verdicts, and repeat the command. Meanwhile, see how "
            "often the judges fail or abstain."
        )
        return step(source, text, "audit")
    # Scoring again without these would drop the gate, and exit with 0.
    flags = stored_rule(source.run).flags if source.run else []
    if gate:
        flags = ["--baseline", gate.baseline, *gate.rule.flags]
    if gate and gate.steps:
        return gate.steps[0]
    if result.method == "raw" and not source.vote_table.certain.all():
        text = f"Allow for the mistakes of the {judges}, which these figures leave out."
        return step(source, text, outcome.command, "--method", "auto", *flags)
    if len(result.trend) and not gate:
        return step_of_trend(source, result)

    budget = max(_SMALLEST_ROUND, _LABELS_A_FIGURE * len(table))
    budget = min(budget, LARGEST_ROUND, open_rows(source))

    def label(why: str) -> Step:
        text = f"Label {counted(budget, row_noun(source))} {why}."
        return step(source, text, "label", "--budget", budget)

    share = table["judge_share"].fillna(1)
    if budget and share.any() and not (table["labels"].any() or source.vote_table.certain.any()):
        if not main:
            return label("to turn the judges' scores into ratings")
        return label("to measure how the judges err")
    anchor, gaps, criterion = _open_gaps(main, gate)
    aimed = advise(source, result, anchor, gaps, criterion, flags=flags) if gaps else None
    if aimed and aimed.verb == "label":
        return aimed
    if budget and share.mean() > _WORTH_LABELLING:
        return label("to narrow the intervals")
    if aimed:
        return _battles(source, result, main, flags) or aimed
    if not has_fallible_judges(source):
        return step(source, "Export the figures.", "report", "--export", "csv")
    text = f"Before you rely on the figures, check the {judges} for bias."
    if result.exact:
        text = f"See how the other judges agree with {names(list(result.exact))}."
    elif not budget:
        text = f"See how well the {judges} would do in place of people."
    return step(source, text, "audit")


def _battles(
    source: Source, result: Result, main: list[Leaderboard], flags: list[str]
) -> Step | None:
    if not (wanted := next_battles(result, main, 1)):
        return None
    text = (
        f"Add battles, with --add: {wanted.names['pair'][0]} would settle the most ranks. The "
        "full output lists other pairs."
    )
    return step(source, text, source.outcome.command, *flags, "--full")


def after_an_audit(source: Source, result: Result) -> Step | None:
    """The run's next step if that is to label, or else labels for the audit's own sake."""
    following = next_step(
        source,
        result,
        main_leaderboards(leaderboards(result, source.outcome)),
        stored_gate(source, result),
    )
    if following.verb == "label":
        return following
    known = result.answers["label"].count() + source.vote_table.certain.sum()
    budget = min(FEW_LABELS - int(known), open_rows(source)) * has_fallible_judges(source)
    if budget <= 0:
        text = "Find the cheapest judges and labels for the next job."
        return step(source, text, "plan") if has_fallible_judges(source) else None
    text = f"Label {counted(budget, row_noun(source))}, so that the audit can see smaller biases."
    return step(source, text, "label", "--budget", budget)


def _open_gaps(main: list[Leaderboard], gate: Gate | None) -> tuple[str, dict[str, Span], str]:
    """A model, the unclear gaps to it that keep the headline open, and the criterion of those."""
    if gate:
        rows = [] if gate.rule.margins else gate.gaps.to_dict("records")
        anchor, gaps = (
            gate.baseline,
            [(r["model"], span(r), r.get("criterion", UNNAMED)) for r in rows],
        )
    else:
        leaderboard = next((one for one in main if len(one.contenders) > 1), None)
        if leaderboard is None:
            return "", {}, UNNAMED
        anchor, *rivals = leaderboard.contenders["model"][: 1 + _MOST_RIVALS]
        gaps = [(rival, leaderboard.gap(rival, anchor), leaderboard.criterion) for rival in rivals]
    unclear: dict[str, dict[str, Span]] = {}
    for model, gap, criterion in gaps:
        if gap and gap.lower <= 0 <= gap.upper and gap.lower < gap.upper:
            unclear.setdefault(criterion, {})[model] = gap
    criterion = next(iter(unclear), UNNAMED)
    return anchor, dict(list(unclear.get(criterion, {}).items())[:_MOST_RIVALS]), criterion
