"""A view in a few lines of Markdown, for a pull request."""

import pandas as pd

from ensemble_eval.charts import wording
from ensemble_eval.charts.tables import Table
from ensemble_eval.messages import counted, unticked
from ensemble_eval.views import history, listed, support
from ensemble_eval.views.exports import as_markdown, to_markdown
from ensemble_eval.views.view import View

# A comment on GitHub holds 65,536 characters.
_MOST_ROWS, _MOST_QUESTIONS, _MOST_WARNINGS, _LONGEST = 30, 10, 10, 600
_MOST_CHANGES, _MOST_PERIODS, _MOST_REPEATS, _MOST_MODELS = 6, 12, 12, 200


def summary(view: View) -> str:
    said = view.conclusion
    # With no table, the words have to give the interval.
    lead = said.lead if view.has_its_score_in_the_headline else said.remarks
    parts = [f"### {_text(said.headline)}", _text(lead), _text(said.basis)]
    parts += map(_text, _first(view.other_failures, _MOST_ROWS))
    series = view.trend_tables(_MOST_PERIODS)
    figures = series[:_MOST_CHANGES]
    if not (series or view.has_its_score_in_the_headline):
        figures = view.overview()
    figures += view.tables.repeats(_MOST_REPEATS)
    # A comparison's gaps to the baseline are pairs, which come after its leaderboard.
    tables = (
        [*figures, view.against_baseline]
        if view.head_to_head
        else [view.against_baseline, *figures]
    )
    parts += [_table(table) for table in tables if table]
    parts.append(wording.only(_MOST_CHANGES, len(series), "series"))
    if view.new_failures is not None:
        parts += _folded(view.outcome.words.worst_changes, _questions(view, view.new_failures))
    if view.unsupported is not None:
        parts += _folded(support.TITLE, support.lines(view.unsupported, _MOST_QUESTIONS))
    for change in view.changes[:_MOST_CHANGES]:
        parts += _change(view, change)
    parts.append(wording.only(_MOST_CHANGES, len(view.changes), "comparisons with earlier models"))
    # An indented block is code whatever it holds, which a fence is not.
    parts += [
        f"**Next:** {_text(said.step.text)}",
        f"    {wording.name(said.step.command, _LONGEST)}",
    ]
    parts += _folded(counted(len(view.warnings), "warning"), _first(view.warnings, _MOST_WARNINGS))
    return "\n\n".join(filter(None, parts)) + "\n"


def _text(text: str) -> str:
    return as_markdown(wording.name(text, _LONGEST))


def _first(messages: list[str], most: int) -> list[str]:
    more = [f"And {len(messages) - most:,} more."] * (len(messages) > most)
    return [*map(unticked, messages[:most]), *more]


def _table(table: Table) -> str:
    write = table.units.gap if table.signed else table.units.figure
    spans, nothing = table.estimates.spans, wording.NOTHING
    columns = {
        **table.names,
        table.heading: [write(one.estimate) if one else nothing for one in spans],
        table.interval: [
            f"{write(one.lower)} to {write(one.upper)}" if one else nothing for one in spans
        ],
        **table.written(table.columns),
    }
    figures = [heading not in table.names for heading in columns]
    most = _MOST_MODELS if table.whole else _MOST_ROWS
    body = to_markdown(pd.DataFrame(columns).head(most), figures).decode().rstrip()
    more = f"And {len(table) - most:,} more." * (len(table) > most)
    return "\n\n".join(filter(None, [f"**{_text(table.title)}**", body, more, _text(table.note)]))


def _change(view: View, change: history.Change) -> list[str]:
    (down, worse), (up, better) = change.sides
    told = (
        f"Against {change.baseline}{change.about}, {change.model} {down} "
        f"{counted(len(worse), 'question')} and {up} {len(better):,}."
    )
    title = view.outcome.on(change.criterion).words.worst_changes
    return [_text(told), *_folded(title, _questions(view, change.fails))]


def _questions(view: View, rows: pd.DataFrame) -> list[str]:
    return [
        ": ".join(filter(None, [f"{row['id']}{wording.on_task(row['task'])}", row["question"]]))
        for row in listed.quoted(view.source, rows.head(_MOST_QUESTIONS))
    ]


def _folded(title: str, lines: list[str]) -> list[str]:
    body = "\n".join(f"- {_text(line)}" for line in lines)
    return [f"<details><summary>{title}</summary>\n\n{body}\n\n</details>"] if lines else []
