"""A run in a few lines of Markdown, for a pull request."""

import pandas as pd

from ensemble_eval.charts import wording
from ensemble_eval.estimation.boards import winners_first
from ensemble_eval.messages import counted, unticked
from ensemble_eval.views import history
from ensemble_eval.views.contents import Contents
from ensemble_eval.views.exports import as_markdown, to_markdown

# A comment on GitHub holds 65,536 characters.
_MOST_ROWS, _MOST_QUESTIONS, _MOST_WARNINGS, _LONGEST = 30, 10, 10, 600
_MOST_CHANGES = 6


def summary(contents: Contents) -> str:
    result, gate, run = contents.result, contents.gate, contents.run
    units = run.outcome.units
    interval = f"{100 * result.level:g}% interval"
    said = contents.conclusion
    parts = [f"### {_text(said.headline)}", _text(said.lead), _text(f"{said.gaps} {said.trust}")]
    parts += map(_text, gate.failures[:_MOST_ROWS] if gate else ())
    if gate and len(gate.gaps):
        gaps = {
            **wording.keys_shown(gate.gaps, ["model", *run.outcome.facets, "task"]),
            f"gap,{units.of_gap}".rstrip(","): gate.gaps["estimate"].map(units.gap),
            interval: [f"{units.gap(a)} to {units.gap(b)}" for a, b in _ends(gate.gaps)],
            "verdict": gate.verdicts,
        }
        parts.append(_table(pd.DataFrame(gaps)))
    scores = result.averages
    scores = winners_first(scores) if run.outcome.has_opponent else scores
    figures = {
        run.outcome.words.system_figure.lower(): scores["estimate"].map(units.figure),
        interval: [f"{units.figure(a)} to {units.figure(b)}" for a, b in _ends(scores)],
    }
    names = wording.keys_shown(scores, [*run.outcome.facets, *run.outcome.systems])
    if "verb" in scores:
        names = {"result": scores[["model_a", "verb", "model_b"]].agg(" ".join, axis=1).tolist()}
    table = pd.DataFrame(names, scores.index).assign(**figures)
    table = table.join(scores[["answers", "labels", "basis"]])
    facets = list(run.outcome.facets)
    order = scores.sort_values([*facets, "estimate"], ascending=[True] * len(facets) + [False])
    parts.append(_table(table.loc[order.index]))
    for change in contents.changes[:_MOST_CHANGES]:
        (down, worse), (up, better) = change.sides
        told = (
            f"Against {change.baseline}{change.about}, {change.model} {down} "
            f"{counted(len(worse), 'question')} and {up} {len(better):,}."
        )
        failed = history.quoted(contents.source, change.fails.head(_MOST_QUESTIONS))
        lines = [f"{row['id']}{wording.on_task(row['task'])}: {row['question']}" for row in failed]
        parts += [
            _text(told),
            *_folded(
                "The steepest falls" if change.criterion else "The surest new failures", lines
            ),
        ]
    # An indented block is code whatever it holds, which a fence is not.
    parts += [
        f"**Next:** {_text(said.step.text)}",
        f"    {wording.name(said.step.command, _LONGEST)}",
    ]
    warnings = [*(gate.warnings if gate else ()), *result.warnings]
    parts += _folded(counted(len(warnings), "warning"), warnings[:_MOST_WARNINGS])
    return "\n\n".join(parts) + "\n"


def _ends(table: pd.DataFrame) -> list[tuple[float, float]]:
    return list(zip(table["lower"], table["upper"], strict=True))


def _text(text: str) -> str:
    return as_markdown(wording.name(unticked(text), _LONGEST))


def _table(table: pd.DataFrame) -> str:
    more = f"\n\nAnd {len(table) - _MOST_ROWS:,} more." * (len(table) > _MOST_ROWS)
    return to_markdown(table.head(_MOST_ROWS)).decode().rstrip() + more


def _folded(title: str, lines: list[str]) -> list[str]:
    body = "\n".join(f"- {_text(line)}" for line in lines)
    return [f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"] if lines else []
