"""Replies that never arrived. They are missing, whereas a model's own silence is wrong."""

import re
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd

from ensemble_eval.messages import words_of
from ensemble_eval.readers import values
from ensemble_eval.readers.cells import as_text
from ensemble_eval.readers.keys import TEXTS
from ensemble_eval.readers.source import Source
from ensemble_eval.readers.turns import Turn
from ensemble_eval.readers.wide import RECORDED
from ensemble_eval.tables import ANSWER_KEYS, DEFAULT_KEYS, PAIR_KEYS, RATING_KEYS

ERROR = "whose request ended in an error"
CUT_OFF = "cut off before any answer text"
FILTERED = "withheld by a content filter"

# The finish reasons of OpenAI, Anthropic, Google, Bedrock, vLLM and Inspect.
_CUT_OFF = "length max_tokens max_output_tokens model_length model_context_window_exceeded"
_FILTERED = "content_filter content_filtered guardrail_intervened refusal safety recitation"
_FINISHES = {
    **dict.fromkeys([*_CUT_OFF.split(), "incomplete"], CUT_OFF),
    **dict.fromkeys([*_FILTERED.split(), "blocklist", "prohibited_content", "spii"], FILTERED),
    **dict.fromkeys([*values.FAILED, "abort", "aborted", "cancelled"], ERROR),
}
_FINISH_COLUMN = re.compile(r"(?:\w+ )?(?:(?:finish|stop|done) ?reason|status(?: code)?)")
_FLAG_COLUMNS = {
    **dict.fromkeys(["error", "error message", "error msg", "api error", "exception"], ERROR),
    **dict.fromkeys(["cut off", "truncated", "is truncated"], CUT_OFF),
    **dict.fromkeys(["content filtered", "blocked"], FILTERED),
}
# Such a column may also say how an answer is wrong, so only an outage in it counts.
_ERROR_COLUMN = re.compile(r"\b(?:err(?:ors?)?|exception|failure)\b")
_GRADERS_ERROR = re.compile(r"(?:judge|grader|grading|scorer) (?:error|failed)")
_OF_THE_GRADING = re.compile(r"\b(?:judg|grad|scor|eval|test|exec|pars|metric)")
# A bare time-out is none, since it may be that of the answer's own code.
_OUTAGE = re.compile(
    r"rate ?limit|quota|overloaded|service unavailable|\b(?:api|apitimeout|apiconnection)\b"
    r"|(?:request|read) timed out|(?:connection|server|http) error|^[45]\d\d\b|\bcode [45]\d\d\b"
)
# What FastChat and VLMEvalKit write in place of a reply, and what OpenAI's client raises.
_STAND_IN = r"\$ERROR\$$|Failed to obtain answer via API|(?i:error: )?Error code: [45]\d\d - \{"
_SAYS_ERROR = re.compile(r"(?i)\W*(?:\w*error|exception)?\W*")


def why_empty(response: object, finish: object) -> str:
    """Whose failure a reply with no text is, if its finish reason shows one."""
    if as_text(response).strip():
        return ""
    reason = words_of(as_text(finish).rpartition(".")[2])  # an enum is printed with its class
    return _FINISHES.get(reason.replace(" ", "_"), ERROR if _OUTAGE.search(reason) else "")


def without_failures(table: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Tidy answers, less those whose request failed, as a column or the response itself says."""
    responses = table["response"].str.strip()
    stand_ins = responses.str.match(_STAND_IN).to_numpy()
    lacking = (responses == "").to_numpy() | stand_ins
    lacking |= _last_turns(table, _is_silent)
    awaited = _last_turns(table, lambda turn: turn["role"] != "assistant")
    others = [name for name in table if name not in TEXTS]
    for name in others:
        if _FLAG_COLUMNS.get(words_of(name)) == ERROR:
            pairs = zip(responses.tolist(), values.text(table[name]).tolist(), strict=True)
            lacking |= np.array([_only_repeats(*pair) for pair in pairs], bool)
            # A conversation may well end on another's turn, so only an outage shows a lost reply.
            lacking |= awaited & values.where(table[name], _names_an_outage)
    reasons = np.full(len(table), "", object)
    places = np.flatnonzero(lacking)
    for place, row in zip(places, table[others].iloc[places].to_dict("records"), strict=True):
        reasons[place] = next(_failures_in(row), ERROR if stand_ins[place] else "")
    return without(table, reasons, "answer", source)


def without(table: pd.DataFrame, reasons: np.ndarray, noun: str, source: Source) -> pd.DataFrame:
    """Tidy rows, less those that have a reason to be left out."""
    if not (lost := reasons != "").any():
        return table
    rows = table[lost].drop(columns=TEXTS, errors="ignore")
    first = _first_lines(rows)
    for row, why in zip(rows[first].to_dict("records"), reasons[lost][first], strict=True):
        source.leave_out(noun, why, row["id"])
        source.dropped.append(row)
    return table[~lost]


def _first_lines(rows: pd.DataFrame) -> np.ndarray:
    """An answer may have a line for each criterion and each rater."""
    return ~rows.duplicated(rows.columns.intersection([*ANSWER_KEYS, *PAIR_KEYS])).to_numpy()


def _last_turns(table: pd.DataFrame, test: Callable[[Turn], bool]) -> np.ndarray:
    """Which rows have a conversation whose last turn passes a test."""
    if "messages" not in table:
        return np.zeros(len(table), bool)
    return np.array([bool(chat) and test(chat[-1]) for chat in table["messages"]], bool)


def _is_silent(turn: Turn) -> bool:
    return turn["role"] == "assistant" and not turn["content"].strip() and "tool_calls" not in turn


def _names_an_outage(said: str) -> bool:
    return bool(_OUTAGE.search(words_of(said)))


def may_tell_of_a_failure(name: str) -> bool:
    """Whether a column of this name may say why a request or a grader failed."""
    words = words_of(name)
    patterns = (_FINISH_COLUMN.fullmatch, _ERROR_COLUMN.search, _GRADERS_ERROR.fullmatch)
    return words in _FLAG_COLUMNS or any(matches(words) for matches in patterns)


def _only_repeats(response: str, error: str) -> bool:
    """Whether a script put its error message in place of the response."""
    before, found, after = response.partition(error.strip() or "\0")
    return " " in found and bool(_SAYS_ERROR.fullmatch(before + after))


def without_failed_verdicts(table: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Tidy answers, with no recorded verdict where a column says that the judge failed."""
    judges = [name for name in table if name.startswith(RECORDED)]
    if not judges or not (failed := graders_failures(table)).any():
        return table
    count_failed_verdicts(table[failed], source)
    return table.assign(**{name: table[name].mask(failed) for name in judges})


def count_failed_verdicts(rows: pd.DataFrame, source: Source) -> None:
    for name in rows.drop_duplicates(rows.columns.intersection(RATING_KEYS))["id"]:
        source.leave_out("verdict", "on which the grader failed", name)


def graders_failures(votes: pd.DataFrame) -> np.ndarray:
    """Which verdicts stand beside a column that says that the judge failed."""
    failed = np.zeros(len(votes), bool)
    for name in votes:
        if _GRADERS_ERROR.fullmatch(words_of(name)):
            failed |= values.where(votes[name], _is_set)
        elif _ERROR_COLUMN.search(words_of(name)):
            failed |= values.where(votes[name], _names_an_outage)
    return failed


def answers_asked_for(kept: pd.DataFrame, source: Source) -> pd.DataFrame:
    """For each id that a file lost an answer to: ``task``, ``id``, ``model``, and the ``samples``
    that were asked for. ``kept`` has the keys of the file's other answers.

    Where a failure does not say whose it is, a file's models are taken to have been asked alike,
    and it goes to the task that has the fewest answers under its id.
    """
    lost, keys = source.lost, ["task", "id", "model"]
    named = pd.DataFrame(source.dropped, dtype=object).reindex(columns=keys)
    named = named.map(as_text).replace({"task": {"": DEFAULT_KEYS["task"]}})
    if len(named) == len(lost) and (named != "").all(axis=None):
        asked = pd.concat([named, kept[keys].merge(named.drop_duplicates())])
        return asked.groupby(keys).size().reset_index(name="samples")
    models, tasks = kept["model"].unique(), kept["task"].unique()
    counts = pd.Series([as_text(name) for name in lost]).value_counts()
    had = kept[kept["id"].isin(counts.index)].groupby(["id", "task"]).size().unstack()
    had = had.reindex(index=counts.index, columns=tasks).fillna(0)
    samples = np.ceil((had.min(axis=1) + counts) / len(models)).astype(int)
    asked = pd.DataFrame({"task": had.idxmin(axis=1), "id": counts.index, "samples": samples})
    return asked.merge(pd.DataFrame({"model": models}), "cross")[["task", "id", "model", "samples"]]


def _failures_in(value: object) -> Iterator[str]:
    """What a record's fields, at any depth, say went wrong with the request."""
    if isinstance(value, list | np.ndarray):
        for part in value:
            yield from _failures_in(part)
    elif isinstance(value, dict):
        for name, cell in value.items():
            if _OF_THE_GRADING.search(words_of(name)):
                continue
            if why := _said(words_of(name), cell):
                yield why
            yield from _failures_in(cell)


def _said(column: str, cell: object) -> str:
    if column in _FLAG_COLUMNS:
        return _FLAG_COLUMNS[column] if _is_set(as_text(cell)) else ""
    if _FINISH_COLUMN.fullmatch(column) or _ERROR_COLUMN.search(column):
        return why_empty("", cell)
    return ""


def _is_set(cell: str) -> bool:
    word = values.folded(cell.strip())
    if word in values.FAILED or not values.reads_as(values.grade, word):
        return word not in ("[]", "{}")
    return values.grade(word) > 0
