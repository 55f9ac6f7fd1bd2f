"""What a round of labels did to the widths of the intervals, with no name and no score."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ensemble_eval.errors import InputError
from ensemble_eval.estimation.results import Result
from ensemble_eval.labels import log
from ensemble_eval.messages import counted
from ensemble_eval.readers.rubric import UNNAMED
from ensemble_eval.run.evidence import LABELS
from ensemble_eval.run.gate import Gate, judge_gate
from ensemble_eval.run.margins import Rule
from ensemble_eval.run.source import Source
from ensemble_eval.store import Run
from ensemble_eval.tables import criteria
from ensemble_eval.views.conclusion import trust

_MOST_LINES = 12


def narrowing(
    path: Path, picks: pd.DataFrame, rater: str, gap: Sequence[str] = ()
) -> dict[str, Any]:
    """The widths without this rater's labels of these picks, and with them. They are those of the
    gaps to ``gap[0]`` where the rows were picked for those, and otherwise the models' own."""
    run = Run.open(path)
    # Only the thread that opened a connection may close it.
    with closing(run.database):
        source = Source.of_run(run)
        result = source.calibrate()
        level, after = run.settings.level, _widths(run, source, result, gap)
        try:
            with log.left_out(run, picks["row"], rater):
                source = Source.of_run(run)
            before = _widths(run, source, source.calibrate(), gap)
        except InputError:
            # Some methods, and a run with no judge, give nothing without labels.
            before = after * np.nan
    table = pd.DataFrame({"before": before, "after": after}).dropna(subset="after")
    groups = table.groupby(level="criterion", sort=False)
    unit, factor = run.outcome.units.of_gap, run.outcome.units.factor
    room = trust.narrowing(result.estimates["judge_share"]).max()
    is_known = not (gap or result.method == "raw" or pd.isna(room))
    return {
        "room": round(100 * float(room)) if is_known else None,
        "level": f"{100 * level:g}%",
        "of_gaps": bool(gap),
        "groups": [_group(name, widths * factor) | {"unit": unit} for name, widths in groups],
    }


def gate_progress(path: Path, gap: Sequence[str]) -> dict[str, Any]:
    """How far the labels have come in deciding the gaps to ``gap[0]``, by the run's last gate. Not
    even the sign of a gap is among it."""
    run = Run.open(path)
    with closing(run.database):
        source, stored = Source.of_run(run), run.database.get("gate")
        gate = _gate(run, source, source.calibrate(), gap)
    what, width = "gate" if stored else "gap", (gate.gaps["upper"] - gate.gaps["lower"]).max()
    if gate.decided:
        text = f"The {what} is decided. You can stop here."
    else:
        text = f"The {what} is not decided yet."
        if (gate.gaps["basis"] == LABELS).any():
            text += f" The gap is known to ±{run.outcome.units.size(width / 2)}."
            if needed := sum(step.labels for step in gate.steps):
                text += f" About {counted(needed, 'more label')} should decide it."
    return {"decided": gate.decided, "text": text}


def _gate(run: Run, source: Source, result: Result, gap: Sequence[str]) -> Gate:
    stored = run.database.get("gate")
    rule = Rule(**stored) if stored else Rule(if_worse=True)
    return judge_gate(source, result, gap[0], gap[1:] or None, rule)


def _widths(run: Run, source: Source, result: Result, gap: Sequence[str]) -> pd.Series:
    if gap:
        table, keys = _gate(run, source, result, gap).gaps.fillna({"task": ""}), ["model"]
    else:
        table, keys = result.estimates, list(run.outcome.systems)
    table = table.assign(criterion=criteria(table)).set_index(["task", *keys, "criterion"])
    return table["upper"] - table["lower"]


def _group(name: str, widths: pd.DataFrame) -> dict[str, Any]:
    both = widths.dropna()
    widths = (both if len(both) else widths).sort_values("after", ascending=False)
    places = np.linspace(0, len(widths) - 1, min(len(widths), _MOST_LINES)).round().astype(int)
    figures = pd.concat([widths.mean().to_frame().T, widths.iloc[places]]).round(4)
    (before, after), *lines = (
        figures.astype(object).where(figures.notna(), None).to_numpy().tolist()
    )
    return {
        "name": "" if name == UNNAMED else name,
        "before": before,
        "after": after,
        "lines": lines,
    }
