"""Any table of answers, pairs, verdicts or labels, checked and put in the one form we use."""

import warnings
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ensemble_eval.errors import EnsembleEvalWarning, InputError
from ensemble_eval.readers import cells, limits, options, raters, ratings, values
from ensemble_eval.readers.beside import weights_cure, with_attachments, with_repeats_apart
from ensemble_eval.readers.chats import (
    with_conversations,
    with_last_answers,
    with_quoted_conversations,
    without_unanswered,
)
from ensemble_eval.readers.checklists import (
    check_one_response,
    one_criterion_a_row,
    with_checklists,
    with_tags,
)
from ensemble_eval.readers.columns import missing_column, rename
from ensemble_eval.readers.failures import (
    count_failed_verdicts,
    graders_failures,
    without_failed_verdicts,
    without_failures,
)
from ensemble_eval.readers.keys import (
    TEXTS,
    Ledger,
    check_unique,
    coded_keys,
    has_duplicates,
    with_keys,
)
from ensemble_eval.readers.metrics import for_questions
from ensemble_eval.readers.rubric import Rubric
from ensemble_eval.readers.samples import one_sample_a_row
from ensemble_eval.readers.schemas import (
    ANSWERS,
    INDEXES,
    LABELS,
    PAIR_LABELS,
    PAIR_VERDICTS,
    PAIRS,
    VERDICTS,
    Schema,
    plain,
)
from ensemble_eval.readers.source import Source
from ensemble_eval.readers.wide import FLAGS, RECORDED, lengthen
from ensemble_eval.tables import FEATURES, MESSAGES, ON_SCALE, WEIGHT, row_codes

DUPLICATE_CURES = {
    "answers": "Give each question its own id, or tell the rows apart with a task, model or "
    "repeat column.",
    "pairs": "Give each comparison of these two models its own id.",
    "verdicts": "Keep one verdict for each judge, or give the judges different names.",
    "labels": "The two labels differ: keep one.",
}
_LISTED_TWICE = ' If the checklist has this criterion twice, end the second with " (2)".'
_CONVERTERS: dict[str, Callable[[pd.Series, Source], pd.Series]] = {
    **dict.fromkeys(["probability", "probability_a"], values.probabilities),
    **dict.fromkeys(["tokens", "length", "length_a", "length_b"], values.counts),
    **dict.fromkeys(["seconds", "cost"], values.amounts),
    **dict.fromkeys(["trained_on", *FLAGS], values.flags),
    ON_SCALE: values.stated_flags,
    WEIGHT: values.weights,
    FEATURES: values.as_json,
}


def tidy_answers(
    table: pd.DataFrame, *, text: bool = True, rubric: Rubric | None = None
) -> pd.DataFrame:
    """Checked answers. With ``text=False`` only the keys are needed, and no text is touched."""
    schema = ANSWERS if text else Schema("answers", ("id",), ANSWERS.fields)

    def tidy(table: pd.DataFrame, schema: Schema, source: Source) -> pd.DataFrame:
        table = tidy_rows(table, schema, source, text=text)
        return one_criterion_a_row(table, source) if schema.checklist else table

    return _in_memory(table, schema.rated(rubric), tidy)


def tidy_pairs(table: pd.DataFrame) -> pd.DataFrame:
    return _in_memory(table, PAIRS, tidy_rows)


def tidy_verdicts(table: pd.DataFrame, rubric: Rubric | None = None) -> pd.DataFrame:
    """Checked verdicts, a row for each judge and answer, also from a column for each judge."""
    return _in_memory(table, VERDICTS.rated(rubric), tidy_votes)


def tidy_pair_verdicts(table: pd.DataFrame) -> pd.DataFrame:
    return _in_memory(table, PAIR_VERDICTS, tidy_votes)


def tidy_labels(table: pd.DataFrame, rubric: Rubric | None = None) -> pd.DataFrame:
    """Checked labels, a row for each answer and rater. Rows with no label stay, as NaN."""
    return _in_memory(table, LABELS.rated(rubric), tidy_truths)


def tidy_pair_labels(table: pd.DataFrame) -> pd.DataFrame:
    return _in_memory(table, PAIR_LABELS, tidy_truths)


def _in_memory(
    table: pd.DataFrame,
    schema: Schema,
    tidy: Callable[[pd.DataFrame, Schema, Source], pd.DataFrame],
) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame):
        raise InputError(
            f"The {schema.noun} must be a pandas DataFrame, not a {type(table).__name__}. "
            "Read the file first, or wrap the rows in pandas.DataFrame."
        )
    source = Source(f"The {schema.noun} table")
    if any(name in schema.fields and name not in table for name in table.index.names):
        table = table.reset_index()
    if not table.index.is_unique:
        table = table.reset_index(drop=True)
    if table.shape == (0, 0):
        table = pd.DataFrame(columns=list(schema.required))
    table = tidy(rename(table, schema, {}, source), schema, source)
    for text in source.warnings:
        warnings.warn(f"{source.name}: {text}", EnsembleEvalWarning, stacklevel=3)
    return table.reset_index(drop=True)


def tidy_rows(
    table: pd.DataFrame,
    schema: Schema,
    source: Source,
    ledger: Ledger | None = None,
    text: bool = True,
) -> pd.DataFrame:
    """Answers or pairs that already have our column names."""
    if chats := text or "messages" in table:
        table = with_conversations(table, schema, source)
    if text:
        table = with_text(with_attachments(table), schema, source)
    if schema.checklist:
        table = with_checklists(table, source)
    if (rubric := schema.rubric) and rubric.questions:
        table = for_questions(ratings.without_questions(table, rubric, source), rubric, source)
        if text and rubric.by_row and len(table):
            ratings.check_own_questions(table, source)
    if "id" not in table:
        system = [name for name in schema.keys if name.startswith(("model", "criterion"))]
        by_rater = {"rater", "label"} <= {*table} and {*MESSAGES, *MESSAGES.values()} & {*table}
        numbered = "repeat" in table
        if by_rater and len(table):
            table = (ledger or Ledger()).ids_by_rater(table, system, source)
        else:
            table = (ledger or Ledger()).invent_ids(table, system)
        if "repeat" in table and not numbered:
            if cure := weights_cure(table):
                raise source.error(f"it holds several runs. {cure}")
            table = with_repeats_apart(table, source)
    if "response" in table and "response" in schema.fields:
        table = one_sample_a_row(table, schema, source)
    sides = [name for response, name in MESSAGES.items() if response not in table]
    only_chats = [name for name in sides if name in table and name in schema.fields]
    if chats:
        table = with_last_answers(table, schema, source)
    if text:
        responses = dict.fromkeys(["response", "response_a", "response_b"], cells.as_message)
        table = _as_text(table, responses, schema, source)
    # An answer that names no criterion is rated on them all.
    keys = _keys(table, schema, source, "criterion" in table)
    schema.check_systems(keys, source)
    once, cure = keys, _cure(table, schema)
    if schema.lists_raters(set(map(plain, table))):
        texts = {name: table[name].map(str).array for name in TEXTS if text and name in table}
        once = keys[~(ledger or Ledger()).further(keys.astype("str").assign(**texts))]
        cure += " If several people labelled one row, its texts must be the same on each line."
    check_unique(once, source, cure)
    if ledger:
        ledger.add(once, source, DUPLICATE_CURES[schema.noun])
    table = _converted(with_keys(table, keys), schema, source)
    if text and schema.checklist and {"criterion", "response"} <= {*table}:
        check_one_response(table, ledger or Ledger(), source)
    if len(once) < len(keys) and "label" in table:
        tidy_truths(table, schema, Source(source.name, source.unit))
    if text and "response" in table and "response" in schema.fields:
        table = without_failures(table, source)
    table = without_unanswered(table, only_chats, source) if text else table
    return without_failed_verdicts(table, source)


def _keys(
    table: pd.DataFrame, schema: Schema, source: Source, by_criterion: bool = True
) -> pd.DataFrame:
    if by_criterion:
        table = schema.with_criteria(table, source)
    names = [name for name in schema.keys if by_criterion or name != "criterion"]
    return coded_keys(table, names + ["judge"] * ("judge" in schema.fields), source)


def _cure(table: pd.DataFrame, schema: Schema, noun: str = "") -> str:
    """What to do about a key that is there twice."""
    if cure := schema.criterion_cure(table):
        return cure
    if "repeat" in schema.fields and not noun and (cure := weights_cure(table)):
        return cure
    labelled = "rater" in schema.fields and {"label", "winner"} & {*table}
    naming = labelled and (noun or "rater" not in table)
    cure = DUPLICATE_CURES[noun or schema.noun] + f" {raters.naming_cure(table)}" * bool(naming)
    return cure + _LISTED_TWICE * (schema.checklist and "criterion" in table)


def _as_text(
    table: pd.DataFrame,
    converters: Mapping[str, Callable[[object], str]],
    schema: Schema,
    source: Source,
) -> pd.DataFrame:
    changed = {}
    for name, convert in converters.items():
        if name in table and name in schema.fields:
            changed[name] = values.text(table[name], convert).rename(name)
            values.check_length(changed[name], source)
    return table.assign(**changed)


def with_text(table: pd.DataFrame, schema: Schema, source: Source) -> pd.DataFrame:
    """The table with its questions, passages, options and references in their one form."""
    written_out = not source.has_lists
    if written_out and source.headers.get("context", "").lower().endswith("contexts"):
        table = table.astype({"context": object})  # so that each cell is looked at
    converters: Mapping[str, Callable[[object], str]] = {
        "question": cells.as_question,
        "context": partial(cells.as_passage, written_out=written_out),
        "answer_type": cells.as_text,
    }
    table = _as_text(table, converters, schema, source)
    stated = next((base for base, name in enumerate(INDEXES) if name in table), None)
    if stated is not None:
        table = table.assign(references=table[INDEXES[stated]]).drop(columns=INDEXES[stated])
    lists: dict[str, Any] = {}
    if "references" in table or "response" in schema.fields:
        given = table["references"].tolist() if "references" in table else [None] * len(table)
        lists["references"] = [cells.as_references(cell, written_out=written_out) for cell in given]
    if (choices := options.choices(table, source)) is not None:
        lists["choices"] = choices
    elif stated is not None:
        raise missing_column("choices", table.columns, source)
    for name, column in lists.items():
        for row, texts in zip(table.index, column, strict=True):
            if sum(map(len, texts)) > limits.FIELD:
                raise limits.field_too_long(source, row, f"the {name} field")
    table = table.assign(**{k: pd.Series(v, table.index, dtype=object) for k, v in lists.items()})
    return options.without_indexes(table, stated, source) if len(lists) == 2 else table


def _converted(table: pd.DataFrame, schema: Schema, source: Source) -> pd.DataFrame:
    changed = {
        name: convert(table[name], source)
        for name, convert in _CONVERTERS.items()
        if name in table and (name in schema.fields or name in FLAGS)
    }
    if "response" in schema.fields:
        for name in (name for name in table if name.startswith(RECORDED)):
            changed[name], failed = _verdicts(table, name, schema, source)
            count_failed_verdicts(table[failed], source)
    if "label" in table and "label" in schema.fields:
        changed["label"] = schema.outcomes(table, "label", source)
    table = table.assign(**changed)
    return with_tags(table) if schema.checklist and "criterion" in table else table


def tidy_votes(table: pd.DataFrame, schema: Schema, source: Source) -> pd.DataFrame:
    """Verdicts on answers or on pairs that already have our column names."""
    table = with_quoted_conversations(lengthen(table, schema, source), schema)
    keys = _keys(table, schema, source)
    table = _converted(with_keys(table, keys), schema, source)
    if schema.paired and "shown_first" in table:
        first = values.sides(table, "shown_first", source)
        if (first == "tie").any():
            raise source.error("shown_first must be a, b or empty.", (first == "tie").idxmax())
        table, keys = table.assign(shown_first=first), keys.assign(shown_first=first)
    check_unique(keys, source, _cure(table, schema))
    verdict, failed = _verdicts(table, "verdict", schema, source)
    status = verdict.isna().to_numpy().astype(np.int8)
    status[failed | graders_failures(table)] = 2
    if "status" in table:
        status = np.maximum(status, values.statuses(table["status"], source))
    compact = values.is_categorical(table.get("status", table["judge"]))
    return table.assign(
        verdict=verdict.mask(status > 0) if status.any() else verdict,
        status=values.spelled(["ok", "abstained", "failed"], status, table.index, compact),
    )


def _verdicts(
    table: pd.DataFrame, name: str, schema: Schema, source: Source
) -> tuple[pd.Series, np.ndarray]:
    """A column of verdicts, and where it says that the judge failed."""
    failed = _says(table[name], values.FAILED)
    # Beside "passed", "failed" is about the answer and not about the judge.
    if failed.any() and _says(table[name], {"passed"}).any():
        wrong = _says(table[name], {"failed"})
        table = table.assign(**{name: values.text(table[name]).mask(wrong, "fail").array})
        failed &= ~wrong
    return schema.outcomes(table, name, source), failed


def _says(verdicts: pd.Series, words: set[str]) -> np.ndarray:
    if pd.api.types.is_numeric_dtype(verdicts.dtype):
        return np.zeros(len(verdicts), dtype=bool)
    return values.where(verdicts, lambda word: word.casefold() in words)


def tidy_truths(table: pd.DataFrame, schema: Schema, source: Source) -> pd.DataFrame:
    """Labels on answers or on pairs that already have our column names."""
    table = with_quoted_conversations(table, schema)
    keys = _keys(table, schema, source, schema.noun == "labels" or "criterion" in table)
    table = schema.with_raters(_converted(with_keys(table, keys), schema, source))
    return one_label_each(table, schema, source, _cure(table, schema, "labels"))


def one_label_each(table: pd.DataFrame, schema: Schema, source: Source, cure: str) -> pd.DataFrame:
    """Tidy labels with one line for each row and rater. Only a named one may change their mind."""
    keys = table.filter(schema.keys)
    if "rater" in table:
        table = table.assign(rater=raters.names_in(table))
        keys["rater"] = table["rater"].astype("category")
    if not has_duplicates(keys):
        return table
    current = ~raters.replaced(table, keys, source)
    table, keys = table[current], keys[current]
    # The same label twice is harmless, and a filled row outranks an empty one.
    rows = pd.DataFrame({"key": row_codes(keys, keys.columns), "label": table["label"].to_numpy()})
    filled = rows["label"].notna()
    keep = (~rows.duplicated() & (filled | ~rows["key"].isin(rows["key"][filled]))).to_numpy()
    check_unique(keys[keep], source, cure)
    return table[keep]
