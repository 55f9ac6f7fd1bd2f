"""What rows hold beside their texts, put where the rule for attachments finds it."""

import re
from typing import Any

import pandas as pd

from ensemble_eval import attachments
from ensemble_eval.messages import listing, shown, words_of
from ensemble_eval.readers import cells, cures, values
from ensemble_eval.readers.keys import TEXTS
from ensemble_eval.readers.schemas import is_checklist, plain
from ensemble_eval.readers.source import Source

IN_THE_CHAT = "question_attachment"
_A_COUNTER = re.compile(
    r"(?:sample|epoch|attempt|rollout|generation|iteration)(?:_(?:idx|index|number|no))?|index|idx"
)
_MAY_BE_MATERIAL = re.compile(
    r"(?:(?:customer|user|product|movie|clinical|medical|bug|stack) )?"
    r"(?:review|report|comment|note|log|request|trace|error|time series)s?(?: text| body)?"
)
_WEIGHTS = re.compile(r"(?:model )?(?:revision|checkpoint|ckpt)|model version|global step")


def with_attachments(table: pd.DataFrame) -> pd.DataFrame:
    """The table with what a chat holds beside its last question, and digests for files' bytes."""
    changed = {}
    for name in table.columns[table.dtypes == "object"]:
        if name == "question":
            if any(beside := list(map(cells.beside_question, table[name].tolist()))):
                changed[IN_THE_CHAT] = beside
        elif name not in TEXTS and any(map(_has_bytes, table[name].tolist())):
            changed[name] = list(map(attachments.described, table[name].tolist()))
    return table.assign(**changed)


def _has_bytes(cell: Any) -> bool:
    if isinstance(cell, dict | list):
        return any(map(_has_bytes, cell.values() if isinstance(cell, dict) else cell))
    return isinstance(cell, bytes)


def _is_material(column: pd.Series) -> bool:
    """A "review" may be a rater's remark, or the text that is asked about. Every row has that."""
    named = _MAY_BE_MATERIAL.fullmatch(words_of(column.name))
    return bool(named and values.where(column, lambda cell: " " in cell).all())


def with_repeats_apart(table: pd.DataFrame, source: Source) -> pd.DataFrame:
    """Rows with no id that are alike but for a column that we do not know may be samples of one
    question, or several questions. They stay one question, but no longer one answer."""
    alike = [name for name in ("task", "id", "model", "response", "messages") if name in table]
    alike += ["criterion"] * is_checklist(table.columns)
    others = [
        name
        for name in table
        if (not attachments.is_incidental(name) or _is_material(table[name]))
        and not _A_COUNTER.fullmatch(plain(name))
        and not pd.api.types.is_float_dtype(table[name])
        and not pd.api.types.is_bool_dtype(table[name])
    ]
    if not others or "response" not in table or attachments.OF_RESPONSE in table:
        return table
    answer = pd.util.hash_pandas_object(table[alike].apply(values.text), index=False).to_numpy()
    twice = pd.Index(answer).duplicated(keep=False)
    differing = [
        name
        for name in others
        if values.text(table[name][twice]).groupby(answer[twice]).nunique().gt(1).any()
    ]
    if not differing:
        return table
    source.warn(
        f"rows with the same question differ in {listing(differing)}. They count as samples of one "
        "question, but share no label. If that column is part of the question, add "
        f"--columns attachment={differing[0]}."
    )
    said = table[differing].to_numpy().tolist()
    return table.assign(**{attachments.OF_RESPONSE: list(map(attachments.described, said))})


def weights_cure(table: pd.DataFrame) -> str:
    """For answers to one question that a column such as ``checkpoint`` tells apart."""
    keys = list(table.columns.intersection(["task", "id", "model"]))
    for name in (name for name in table if _WEIGHTS.fullmatch(words_of(name))):
        runs = table[[*keys, name]].apply(values.text).drop_duplicates()
        if runs.duplicated(keys).any():
            several = "model" in runs and runs["model"].nunique() > 1
            cure = "put it in each model's name" if several else f"add {cures.option(model=name)}"
            return (
                f"Answers to one question differ in {shown(name)}. To score each apart, {cure}. "
                f"To count them as samples of one model, set repeat={name} in --columns."
            )
    return ""
