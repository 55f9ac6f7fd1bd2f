"""A trace's scores, as the columns that a table of answers would have."""

from ensemble_eval.readers.cells import as_text
from ensemble_eval.readers.logs.log import number
from ensemble_eval.readers.records import Record
from ensemble_eval.readers.source import Source
from ensemble_eval.readers.traces.roles import Roles
from ensemble_eval.readers.traces.spans import GRADER, PERSON, PROGRAM, Score
from ensemble_eval.readers.traces.tree import Trace
from ensemble_eval.readers.wide import REASONING, RECORDED

UNUSED = "score:"
"""A column ``score:NAME`` holds a score that is neither a verdict nor a label."""


def with_scores(
    row: Record, trace: Trace, roles: Roles, source: Source
) -> tuple[list[Record], bool]:
    """The row for each criterion and each person who labelled it, and whether any scores clash."""
    cells: dict[str, Record] = {criterion: {} for criterion in roles.rows}
    labels: dict[str, Record] = {criterion: {} for criterion in roles.rows}
    clash = False
    for (name, by, who), scores in _current(trace, roles).items():
        score, criterion = scores[0], roles.criteria.get((name, by))
        # A word stays one, since what "pass" means depends on the criterion.
        value = (
            number(score.value) if isinstance(score.value, float | int) else as_text(score.value)
        )
        if len({as_text(one.value) for one in scores}) > 1:
            clash |= criterion is not None
        elif criterion is None:
            row[UNUSED + name] = None if score.failed else value
        elif score.failed:
            source.leave_out("verdict", f"of {name} on which the grader failed", row["id"])
        elif roles.of[name, by] == PERSON:
            if labels[criterion].setdefault(who, value) != value:
                labels[criterion][who], clash = None, True
        else:
            judge = roles.judges[name, by, who]
            cells[criterion][RECORDED + judge] = value
            if score.reasoning:
                cells[criterion][REASONING + judge] = score.reasoning
    rows = [
        row
        | cells[criterion]
        | ({"criterion": criterion} if criterion else {})
        | ({"label": label, "rater": rater} if roles.labels else {})
        for criterion in roles.rows
        for rater, label in sorted(labels[criterion].items()) or [("", None)]
    ]
    return rows, clash


def _current(trace: Trace, roles: Roles) -> dict[tuple[str, str, str], list[Score]]:
    """Each scorer's latest scores of each name. Those of the whole trace outrank its steps'."""
    outer = {span.id for span in trace.outer}
    given: dict[tuple[str, str, str], dict[str, list[Score]]] = {}
    for span in trace.spans:
        step = "" if span.id in outer or span.kind == GRADER else span.id
        for score in span.scores:
            gives_way = score.is_mean and score.name in roles.itemised
            if not gives_way and (score.value is not None or score.failed):
                named = score.by == PROGRAM or roles.of.get((score.name, score.by)) == PERSON
                key = score.name, score.by, score.who if named else ""
                given.setdefault(key, {}).setdefault(step, []).append(score)
    return {
        key: [
            score
            for own in ([steps[""]] if "" in steps else steps.values())
            for score in own
            if score.time == max(one.time for one in own)
        ]
        for key, steps in given.items()
    }
