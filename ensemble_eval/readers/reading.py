"""Whole tables from files and folders."""

import logging
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import partial

import pandas as pd

from ensemble_eval.errors import EnsembleEvalWarning
from ensemble_eval.readers.checklist_files import holds_checklists, names_criteria
from ensemble_eval.readers.columns import Columns, OtherTableError, parse_columns
from ensemble_eval.readers.explanations import with_reasoning
from ensemble_eval.readers.frames import table_frames, whole_table
from ensemble_eval.readers.inputs import Input, Paths, as_paths, find_inputs
from ensemble_eval.readers.keys import Ledger
from ensemble_eval.readers.metrics import with_exact_reward
from ensemble_eval.readers.raters import by_file, check_unnamed, names_in
from ensemble_eval.readers.rubric import CHECKLIST, Scale
from ensemble_eval.readers.schemas import (
    ANSWERS,
    GROUNDED_ANSWERS,
    LABELS,
    PAIR_LABELS,
    PAIR_VERDICTS,
    PAIRS,
    VERDICTS,
    Schema,
)
from ensemble_eval.readers.source import Source, summarise
from ensemble_eval.readers.streaming import (
    Chunk,
    check_holds,
    stream,
    stream_answers,
    stream_pairs,
)
from ensemble_eval.readers.tidy import (
    DUPLICATE_CURES,
    one_label_each,
    tidy_truths,
    tidy_votes,
)
from ensemble_eval.readers.wide import FLAGS, lengthen
from ensemble_eval.tables import MESSAGES

_LOG = logging.getLogger("ensemble_eval")

LabelFiles = Paths | Mapping[str, Paths]
_FILE_CURE = (
    "The two labels differ: keep one. If the files are different people's, name each, as in "
    '--labels ann=FILE --labels bo=FILE, or {"ann": FILE, "bo": FILE} in Python.'
)


def read_answers(
    path: Paths, columns: Columns = None, *, scale: Scale | None = None
) -> pd.DataFrame:
    """Read answers from tables or harness logs.

    Args:
        path: A file, a folder, or several of them.
        columns: Our column names mapped to the file's, as in ``{"id": "item"}`` or
            ``"id=item"``, for those that are not found by themselves.
        scale: Where they are ratings, the scale, as ``calibrate`` takes it.

    Returns:
        A row for each answer: ``task``, ``id``, ``model``, ``repeat``, ``response``,
        ``references`` and the file's other columns. A conversation is in ``messages``, in
        OpenAI's chat form, with its last answer as the ``response``. A harness's own scores are in
        ``verdict:NAME`` columns, which ``judge`` passes on. A checklist is in ``rubric``, as a list
        of ``criterion`` and ``weight``.

    Raises:
        InputError: If a file cannot be read or holds something else. It names the row and the cure.
    """
    path = as_paths(path)
    if scale is None and holds_checklists(path, columns, answers=True):
        scale = CHECKLIST
    schema = ANSWERS.rated(scale)
    return _joined(chunk.rows for chunk in _told(stream(path, schema, columns, whole=True)))


def read_pairs(path: Paths, columns: Columns = None) -> pd.DataFrame:
    """Read pairs of responses from tables or a harness's judgments.

    Args:
        path: A file, a folder, or several of them.
        columns: Our column names mapped to the file's, as in ``{"id": "item"}`` or
            ``"id=item"``, for those that are not found by themselves.

    Returns:
        A row for each pair: ``task``, ``id``, ``model_a``, ``model_b`` and any texts.
        ``read_pair_verdicts`` gives the verdicts in the same judgments.

    Raises:
        InputError: If a file cannot be read or holds something else. It names the row and the cure.
    """
    return _joined(chunk.rows for chunk in _told(stream_pairs(path, columns)))


def read_verdicts(
    path: Paths, columns: Columns = None, *, scale: Scale | None = None
) -> pd.DataFrame:
    """Read verdicts on answers: a long table, a column for each judge, or a harness's scores.

    Args:
        path: A file, a folder, or several of them.
        columns: Our column names mapped to the file's, as in ``{"id": "item"}`` or
            ``"id=item"``, for those that are not found by themselves.
        scale: Where they are ratings, the scale, as ``calibrate`` takes it.

    Returns:
        A row for each answer and judge: the answer's keys, ``judge``, ``verdict`` (from 0 to 1,
        any number with a scale, or NaN) and ``status`` (``ok``, ``abstained`` or ``failed``).
        Checklists have a row for each ``criterion``, with its ``weight``.

    Raises:
        InputError: If a file cannot be read or holds something else. It names the row and the cure.
    """
    path = as_paths(path)
    if scale is None and holds_checklists(path, columns):
        scale = CHECKLIST
    return verdicts_as(VERDICTS.rated(scale), path, columns)


def read_pair_verdicts(path: Paths, columns: Columns = None) -> pd.DataFrame:
    """Read verdicts on pairs: a long table, a column for each judge, or a harness's judgments.

    Args:
        path: A file, a folder, or several of them.
        columns: Our column names mapped to the file's, as in ``{"id": "item"}`` or
            ``"id=item"``, for those that are not found by themselves.

    Returns:
        A row for each pair, judge and order shown: the pair's keys, ``judge``, ``verdict``
        (``a``, ``b``, ``tie`` or missing) and ``status``.

    Raises:
        InputError: If a file cannot be read or holds something else. It names the row and the cure.
    """
    return verdicts_as(PAIR_VERDICTS, path, columns)


def read_labels(
    path: LabelFiles, columns: Columns = None, *, scale: Scale | None = None
) -> pd.DataFrame:
    """Read human labels of answers from tables or a Label Studio export.

    Args:
        path: A file, a folder, or several of them; or each rater's, as in ``{"ann": "ann.csv"}``.
        columns: Our column names mapped to the file's, as in ``{"id": "item"}`` or
            ``"id=item"``, for those that are not found by themselves.
        scale: Where they are ratings, the scale, as ``calibrate`` takes it.

    Returns:
        A row for each answer and any ``rater``: its keys and ``label`` (1, 0, a rating, or NaN).
        Labels of checklists have a row for each ``criterion``, and 0.5 where it is half met.

    Raises:
        InputError: If a file cannot be read or holds something else. It names the row and the cure.
    """
    if isinstance(path, Mapping):
        path = {rater: as_paths(own) for rater, own in path.items()}
        files = [file for own in path.values() for file in as_paths(own)]
    else:
        path = files = as_paths(path)
    if scale is None and names_criteria(files, columns):
        scale = CHECKLIST
    return labels_as(LABELS.rated(scale), path, columns)


def read_pair_labels(path: LabelFiles, columns: Columns = None) -> pd.DataFrame:
    """Read human labels of pairs from tables or a Label Studio export.

    Args:
        path: A file, a folder, or several of them; or each rater's, as in ``{"ann": "ann.csv"}``.
        columns: Our column names mapped to the file's, as in ``{"id": "item"}`` or
            ``"id=item"``, for those that are not found by themselves.

    Returns:
        A row for each pair and any ``rater``: its keys and ``label`` (``a``, ``b``, ``tie`` or
        missing). Several votes on one pair in one file are several raters'.

    Raises:
        InputError: If a file cannot be read or holds something else. It names the row and the cure.
    """
    return labels_as(PAIR_LABELS, path, columns)


def holds_pairs(paths: Paths, columns: Columns = None) -> bool:
    """Whether to read these as pairs. If not, they are answers, to be paired by question."""
    mapping = parse_columns(columns)
    refusals = []
    for schema in (PAIRS, ANSWERS):
        try:
            inputs, _ = find_inputs(paths, schema.noun, partial(check_holds, schema, mapping))
            check_holds(schema, mapping, next((one for one in inputs if one.log), inputs[0]))
        except OtherTableError as refusal:
            refusals.append(refusal)
        else:
            return schema.paired
    raise refusals[0]


def _told(chunks: Iterable[Chunk]) -> Iterable[Chunk]:
    for chunk in chunks:
        _tell(chunk.notes, chunk.warnings)
        yield chunk


def _tell(notes: Iterable[str], cautions: Iterable[str]) -> None:
    for note in notes:
        _LOG.info(note)
    for caution in cautions:
        warnings.warn(caution, EnsembleEvalWarning, stacklevel=2)


def _joined(tables: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Tidy tables as one that is still tidy, though some of them lack a column."""
    table = pd.concat(tables, ignore_index=True)
    for name in {*FLAGS, "trained_on"}.intersection(table):
        table[name] = table[name].eq(True)
    texts = {"question", "context", "answer_type", "response_a", "response_b", "rater"}
    for name in texts.intersection(table.select_dtypes(exclude="number")):
        table[name] = table[name].fillna("")
    for name in {"choices", "references", *MESSAGES.values()}.intersection(table):
        if table[name].dtype == object:
            table[name] = [[] if isinstance(cell, float) else cell for cell in table[name]]
    return table


def verdicts_as(schema: Schema, paths: Paths, columns: Columns = None) -> pd.DataFrame:
    return _read(paths, schema, columns, tidy_votes)


def labels_as(schema: Schema, paths: LabelFiles, columns: Columns = None) -> pd.DataFrame:
    if not isinstance(paths, Mapping):
        return _read(paths, schema, columns, tidy_truths)
    named = by_file((rater, path) for rater, own in paths.items() for path in as_paths(own))
    tables = [_read(path, schema, columns, tidy_truths) for path in as_paths(named)]
    tables = [
        table.assign(rater=names_in(table, rater))
        for table, rater in zip(tables, named.values(), strict=True)
    ]
    tables = [table.set_axis(table.index + 1) for table in tables]
    return _together(tables, [Source(str(path), "label") for path in named], schema)


def _together(tables: list[pd.DataFrame], sources: list[Source], schema: Schema) -> pd.DataFrame:
    """Several files' labels as one table, in which those with no name are one rater's."""
    places = [
        source.at(row) for source, table in zip(sources, tables, strict=True) for row in table.index
    ]
    source = Source("The labels", unit="at")
    table = one_label_each(_joined(tables).set_axis(places), schema, source, _FILE_CURE)
    _tell((), source.warnings)
    return table.reset_index(drop=True)


def _read(
    paths: Paths,
    schema: Schema,
    columns: Columns,
    tidy: Callable[[pd.DataFrame, Schema, Source], pd.DataFrame],
) -> pd.DataFrame:
    mapping = parse_columns(columns)
    inputs, folders = find_inputs(paths, schema.noun, partial(_check, schema, mapping))
    tables, ledger = [], Ledger()
    if logs := [one for one in inputs if one.log]:
        for one in logs:
            _check(schema, mapping, one)
        rubric = CHECKLIST if schema.checklist else schema.rubric
        answers = GROUNDED_ANSWERS if schema.grounded else ANSWERS
        read = (
            stream_pairs
            if schema.paired
            else partial(stream_answers, rubric=rubric, schema=answers)
        )
        chunks = _told(read([one.file.path for one in logs], mapping))
        if tidy is tidy_truths:
            kept = [*schema.keys, "label", "rater"]
            tables = [chunk.rows.filter(kept) for chunk in chunks if "label" in chunk.rows]
            tables = [tidy(table, schema, logs[0].file.source) for table in tables]
            lack = "it holds no labels. If people gave a score, name it: --columns label=NAME."
        else:
            tables = [chunk.verdicts for chunk in chunks if chunk.verdicts is not None]
            lack = "the harness recorded no verdicts. Judge its answers."
        if not tables:
            raise logs[0].file.source.error(lack)
    sources = [one.file.source for one in inputs if not one.log]
    for one in (one for one in inputs if not one.log):
        table = whole_table(one.file, schema, mapping)
        if tidy is tidy_votes:
            table = lengthen(table, schema, one.file.source, one.name, "verdict" in mapping)
            table = with_exact_reward(table, one.file.source)
        elif "rater" not in mapping:
            check_unnamed(table, one.file.source)
        table = tidy(table, schema, one.file.source)
        if tidy is tidy_votes:
            table = with_reasoning(table, mapping.get("reasoning"), one.file.source)
        one.file.source.rows = len(table)
        ledger.check_spelling(table, one.file.source)
        if len(sources) > 1 and tidy is tidy_votes:
            keys = table.reindex(columns=[*schema.keys, "judge", "shown_first"]).astype("str")
            ledger.add(keys, one.file.source, DUPLICATE_CURES["verdicts"])
        tables.append(table)
    _tell(*summarise([*sources, *folders], schema.noun))
    if len(sources) > 1 and tidy is tidy_truths:
        sources = [logs[0].file.source for _ in tables[len(sources) :]] + sources
        return _together(tables, sources, schema)
    return _joined(tables)


def _check(schema: Schema, columns: Mapping[str, str], one: Input) -> None:
    check_holds(schema, columns, one)
    if one.log and not one.log.holds_spans and "judge" not in schema.fields:
        raise OtherTableError(
            f"{one.file.source.name}: this is {one.log.name}, which has no human labels. "
            "Give it as the input, and not as the labels."
        )
    if not one.log and "judge" in schema.fields:
        with one.file.guard():
            first = next(table_frames(one.file, schema, columns))
            lengthen(first, schema, Source(one.file.source.name))
