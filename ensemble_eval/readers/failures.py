"""Replies that never arrived. They are missing, whereas a model's own silence is wrong."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ensemble_eval.readers import values
from ensemble_eval.readers.cells import as_text
from ensemble_eval.readers.columns import plain
from ensemble_eval.readers.source import Source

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
_FINISH_COLUMNS = {"finish_reason", "finishreason", "stop_reason", "done_reason", "status"}
_FLAG_COLUMNS = {
    **dict.fromkeys(["error", "error_message", "error_msg", "api_error", "exception"], ERROR),
    **dict.fromkeys(["cut_off", "truncated"], CUT_OFF),
}


def why_empty(response: object, finish: object) -> str:
    """Whose failure a reply with no text is, if its finish reason shows one."""
    return "" if as_text(response).strip() else _FINISHES.get(plain(as_text(finish)), "")


def without_failures(table: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Tidy answers, less the empty ones beside which a column says that the request failed."""
    telling = [name for name in table if plain(name) in {*_FINISH_COLUMNS, *_FLAG_COLUMNS}]
    if not telling:
        return table
    keep = np.ones(len(table), bool)
    empty = np.flatnonzero(table["response"].str.strip() == "")
    for place, row in zip(empty, table.iloc[empty].to_dict("records"), strict=True):
        if why := next(filter(None, (_said(plain(name), row[name]) for name in telling)), ""):
            source.leave_out("answer", why, row["id"])
            keep[place] = False
    return table[keep]


def answers_asked_for(kept: pd.DataFrame, lost: Sequence[object]) -> pd.DataFrame:
    """For each id that a file lost an answer to: ``task``, ``id``, ``model``, and the ``samples``
    that were asked for. ``kept`` has the keys of the file's other answers.

    A failure seldom says whose it is, so a file's models are taken to have been asked alike, and it
    goes to the task that has the fewest answers under its id.
    """
    models, tasks = kept["model"].unique(), kept["task"].unique()
    counts = pd.Series([as_text(name) for name in lost]).value_counts()
    had = kept[kept["id"].isin(counts.index)].groupby(["id", "task"]).size().unstack()
    had = had.reindex(index=counts.index, columns=tasks).fillna(0)
    samples = np.ceil((had.min(axis=1) + counts) / len(models)).astype(int)
    asked = pd.DataFrame({"task": had.idxmin(axis=1), "id": counts.index, "samples": samples})
    return asked.merge(pd.DataFrame({"model": models}), "cross")[["task", "id", "model", "samples"]]


def _said(column: str, cell: object) -> str:
    if column in _FINISH_COLUMNS:
        return why_empty("", cell)
    word = values.folded(as_text(cell).strip())
    is_unset = word in ("[]", "{}") or (
        word not in values.FAILED
        and values.reads_as(values.grade, word)
        and not values.grade(word) > 0
    )
    return "" if is_unset else _FLAG_COLUMNS[column]
