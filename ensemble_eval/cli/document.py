"""What ``score`` and ``compare`` print with ``--json``."""

from dataclasses import asdict
from typing import Any

import pandas as pd

from ensemble_eval.cli import console
from ensemble_eval.estimation.results import records
from ensemble_eval.leaderboards import Leaderboard
from ensemble_eval.run.pipeline import Evaluation
from ensemble_eval.views.conclusion.coverage import share_judged, votes_cast
from ensemble_eval.views.conclusion.recorded import recorded_scores
from ensemble_eval.views.conclusion.trust import narrowing
from ensemble_eval.views.view import View

_MOST_MISGRADED = 1000


def as_document(evaluation: Evaluation, view: View) -> dict[str, Any]:
    result, conclusion, gate = view.result, view.conclusion, view.gate
    document = result.to_dict()
    document["warnings"] = list(dict.fromkeys([*console.warned(), *result.warnings]))
    document["complete"] = not evaluation.run.database.get("unfinished")
    document["work"] = [asdict(one) for one in evaluation.work]
    cells = result.estimates.filter(evaluation.run.keys)
    cast = votes_cast(result, view.outcome)
    document["judged"] = records(cells.assign(share=share_judged(cast, cells)))
    document["leaderboards"] = [row for one in view.leaderboards for row in _rows(view, one, cast)]
    document["narrowing"] = [
        row
        for table in (result.estimates, result.averages, result.slices)
        for row in _narrowing(table)
    ]
    document["conclusion"] = {
        **{part: getattr(conclusion, part) for part in ("headline", "lead", "gaps", "trust")},
        "next_step": conclusion.step.text,
        "command": conclusion.step.command,
    }
    document |= _counts(view)
    if gate:
        document["baseline"] = records(gate.gaps.assign(verdict=gate.verdicts))
    if view.rule.asked:
        document["gate"] = {"passed": not view.failures, "failures": view.failures}
    if found := view.misgrading:
        document["harness"] = records(found.models)
        document["misgraded"] = records(found.answers.head(_MOST_MISGRADED))
    return document


def _rows(view: View, leaderboard: Leaderboard, cast: pd.DataFrame) -> list[dict[str, Any]]:
    """Its ranks with what the tables put beside them, such as the ``recorded`` judges' scores."""
    ranks, scores = leaderboard.ranks, recorded_scores(view.source, view.result, leaderboard)
    if "answers" in ranks:
        ranks = ranks.assign(judged=share_judged(cast, ranks))
    recorded = [own.dropna().to_dict() for _, own in scores.iterrows()]
    return records(ranks.assign(recorded=recorded))


def _narrowing(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Each row's names, and the ``share`` of its interval that labels on every row would remove."""
    if "judge_share" not in table:
        return []
    names = table.loc[:, :"estimate"].iloc[:, :-1]
    return records(names.assign(share=narrowing(table["judge_share"])))


def _counts(view: View) -> dict[str, Any]:
    """The run's size, and the lengths of the report's lists."""
    lists = {"new_failures": view.new_failures, "unsupported": view.unsupported}
    counts = view.counts | {name: len(rows) for name, rows in lists.items() if rows is not None}
    found: dict[str, Any] = {"counts": counts}
    if view.disputes is not None:
        found["disputes"] = {"rows": len(view.disputes), "kinds": view.disputes.counts}
    found["changes"] = [
        {
            **dict.fromkeys(view.outcome.result_facets, one.criterion),
            "model": one.model,
            "baseline": one.baseline,
            "worse": len(one.fails),
            "better": len(one.passes),
        }
        for one in view.changes
    ]
    return found
