"""Fitting each judge to a run's criteria and columns, before any judge is paid."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from ensemble_eval.errors import InputError
from ensemble_eval.judges.abilities import ROW_TEXTS, Prompted, offers
from ensemble_eval.judges.errors import JudgeError
from ensemble_eval.judging.budget import estimate
from ensemble_eval.judging.panel import Member, Panel
from ensemble_eval.judging.voting import sample_items
from ensemble_eval.messages import counted, listing, shown
from ensemble_eval.readers.chat_columns import NAMES
from ensemble_eval.readers.ratings import named
from ensemble_eval.readers.schemas import ANSWERS, LABELS, PAIR_LABELS, PAIRS, RATED, plain
from ensemble_eval.readers.wide import FLAGS
from ensemble_eval.store import Run, verdicts
from ensemble_eval.store.variables import KEYS, each_values

# What a prompt calls each field of a table.
_TEXTS = {name: name for name in ("question", "context", "choices", "references", "response")} | {
    "messages": "conversation",
    "response_a": "first",
    "response_b": "second",
    "messages_a": "first_conversation",
    "messages_b": "second_conversation",
}
_LABELS = {*LABELS.names("label"), *PAIR_LABELS.names("label"), *RATED["label"].split()}
_OF_A_LABEL = re.compile(r"(?<![^\W_])(?:labels?|rater|verdict)(?![^\W_])|^probability$|^score:")


def fitted(run: Run, panel: Panel, columns: Mapping[str, str], keeps: bool) -> Panel:
    """The panel with each judge's criterion and variables found. ``columns`` is ``--columns``."""
    members = [_tied(run, member) for member in panel.members]
    if any(offers(member.judge, Prompted) for member in members):
        offered = _offered(run, columns, keeps)
        members = [_with_variables(run, member, offered) for member in members]
    gaps = [text for member in members for text in _about_gaps(run, member)]
    run.keep_warnings("variables", gaps)
    return replace(panel, members=tuple(members))


def _tied(run: Run, member: Member) -> Member:
    record = member.record
    if not record.criterion:
        return member
    criteria = run.outcome.criteria if run.outcome.rubric else []
    if name := named(record.criterion, criteria):
        return Member(member.judge, replace(record, criterion=name))
    raise InputError(
        f"The judge {shown(record.name)} is tied to the criterion {shown(record.criterion)}, and "
        + (f"the criteria are {listing(criteria)}. " if criteria else "there are no criteria. ")
        + "Correct the name, or state it with --criterion, --failure or [[criterion]]."
    )


def _with_variables(run: Run, member: Member, offered: Mapping[str, str]) -> Member:
    judge, record = member.judge, member.record
    if not offers(judge, Prompted):
        return member
    try:
        variables = dict(judge.choose_variables(offered, bool(record.criterion)))
        member = Member(judge, replace(record, variables=variables))
        # An estimate writes the prompts, so a fault in one shows now.
        estimate(judge, sample_items(run, member))
    except JudgeError as error:
        raise JudgeError(f"{record.name}: {error}") from None
    return member


def _about_gaps(run: Run, member: Member) -> list[str]:
    record, gaps = member.record, Counter[str]()
    if record.variables:
        subjects = verdicts.subjects_of(run.database, record, run.index()).drop_duplicates("row")
        for values in each_values(run.database, record.variables, subjects):
            gaps.update(name for name, text in values.items() if not text)
    return [
        f"{shown(name)} is empty on {counted(count, 'row')}, so the prompt of {record.name} has a "
        "gap there. Fill in the column if the judge needs it."
        for name, count in gaps.items()
    ]


def _offered(run: Run, columns: Mapping[str, str], keeps: bool) -> dict[str, str]:
    """Each name that a prompt may use, and the text or column that it stands for.

    The file's own name for a text is gone once it is read, so the usual ones are all offered.
    """
    schema = PAIRS if run.outcome.has_opponent else ANSWERS
    texts = {field: text for field, text in _TEXTS.items() if field in schema.fields}
    texts = {field: text for field, text in texts.items() if not _is_absent(run, field)}
    offered = {name: text for field, text in texts.items() for name in schema.names(field, True)}
    if "messages" in texts:
        offered = dict.fromkeys(NAMES, "conversation") | offered
    if "response" in texts and "references" not in texts:
        offered["answer"] = "response"
    for judge in run.judges if keeps else ():
        offered |= {name: text for name, text in judge.variables.items() if text in ROW_TEXTS}
    offered |= {theirs: texts[ours] for ours, theirs in columns.items() if ours in texts and theirs}
    others = [name for name in run.columns() if not _is_withheld(run, name, columns)]
    return offered | {plain(name): name for name in others} | {name: name for name in others}


def _is_absent(run: Run, field: str) -> bool:
    if field not in ("question", "context", "choices", "references", "messages"):
        return False
    return run.database.select(
        "SELECT 1 FROM rows JOIN texts USING (text) "
        f"WHERE position IS NOT NULL AND \"{field}\" NOT IN ('', '[]') LIMIT 1"
    ).empty


def _is_withheld(run: Run, column: str, columns: Mapping[str, str]) -> bool:
    """Whether it is no column of the user's, names a model, or may hold labels."""
    name = plain(column).removeprefix("original_")
    if column in ROW_TEXTS or column in FLAGS:
        return True
    systems = {*ANSWERS.names("model"), *PAIRS.names("model_a"), *PAIRS.names("model_b"), "llm"}
    if name in systems or column in run.keys:
        return column not in KEYS
    labels = {*_LABELS, *run.outcome.criteria, columns.get("label", "")}
    return name in map(plain, labels) or bool(_OF_A_LABEL.search(name))
