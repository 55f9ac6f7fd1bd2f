"""Answers and pairs from files and folders, a bounded chunk at a time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from ensemble_eval.errors import InputError
from ensemble_eval.messages import counted, listing
from ensemble_eval.readers.checklist_files import Checklists, holds_checklists, lists_checklists
from ensemble_eval.readers.checklists import one_criterion_a_row, with_question_weights
from ensemble_eval.readers.columns import Columns, OtherTableError, parse_columns
from ensemble_eval.readers.failures import answers_asked_for
from ensemble_eval.readers.frames import table_frames
from ensemble_eval.readers.inputs import Input, Paths, find_inputs, tell_apart
from ensemble_eval.readers.joining import References, has_references
from ensemble_eval.readers.keys import Ledger
from ensemble_eval.readers.logs.answers import answers_of
from ensemble_eval.readers.logs.log import laid_out
from ensemble_eval.readers.metrics import (
    on_criteria,
    with_own_grades,
    with_ragas_metrics,
    with_reward,
)
from ensemble_eval.readers.records import Record, batches, frame
from ensemble_eval.readers.rubric import CHECKLIST, Rubric
from ensemble_eval.readers.schemas import (
    ANSWERS,
    INDEXES,
    PAIR_VERDICTS,
    PAIRS,
    VERDICTS,
    Schema,
    plain,
)
from ensemble_eval.readers.source import Source, summarise
from ensemble_eval.readers.tidy import tidy_rows, tidy_verdicts, tidy_votes
from ensemble_eval.readers.traces.rows import Traces
from ensemble_eval.readers.wide import FLAGS, REASONING, RECORDED, melt
from ensemble_eval.tables import (
    ANSWER_KEYS,
    EXACT_JUDGE,
    ON_SCALE,
    PAIR_KEYS,
    QUESTION_WEIGHT,
    TAGS,
    WEIGHT,
)

NAMED_AFTER_FILE = "each model named after its file"


@dataclass(frozen=True)
class Chunk:
    """Some tidy rows, and the verdicts on them that the input already holds.

    The last chunk of a reading says what was read, and what the user should beware of.
    """

    rows: pd.DataFrame
    verdicts: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    unpaired: tuple[tuple[str, str, str, int], ...] = ()
    """Of paired answers: a model, another, a task, and how many questions only the first has."""
    lost: pd.DataFrame | None = None
    """Where answers were left out as failures: ``task``, ``id``, ``model``, and the ``samples``
    that were asked for."""
    dropped: Sequence[Mapping[str, object]] = ()
    """Of those, the rows of tables and traces."""
    named_after_file: bool = False
    """The rows named no model."""
    share_read: float = 0.0
    """Of the input's bytes, by the end of this chunk."""

    def of_model(self, name: str) -> "Chunk":
        """With every answer as this model's."""
        verdicts, lost = (
            x if x is None else x.assign(model=name) for x in (self.verdicts, self.lost)
        )
        return replace(self, rows=self.rows.assign(model=name), verdicts=verdicts, lost=lost)


def stream_answers(
    paths: Paths, columns: Columns = None, rubric: Rubric | None = None, schema: Schema = ANSWERS
) -> Iterator[Chunk]:
    for chunk in stream(paths, schema.rated(rubric), columns):
        rows, verdicts = split_verdicts(chunk.rows, rubric)
        yield replace(chunk, rows=rows, verdicts=verdicts)


def stream_pairs(paths: Paths, columns: Columns = None) -> Iterator[Chunk]:
    return stream(paths, PAIRS, columns)


def split_verdicts(
    answers: pd.DataFrame, rubric: Rubric | None = None
) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """Tidy answers without their ``verdict:NAME`` columns, and those as a verdicts table."""
    judges = [name for name in answers if name.startswith(RECORDED)]
    if not judges:
        return answers, None
    kept = [name for name in (*VERDICTS.rated(rubric).keys, *FLAGS, EXACT_JUDGE) if name in answers]
    kept += [ON_SCALE] * (rubric is not None and ON_SCALE in answers)
    kept += [name for name in (WEIGHT, TAGS) if rubric is CHECKLIST and name in answers]
    votes = melt(answers[[*kept, *judges]], judges)
    if QUESTION_WEIGHT in answers:
        votes[WEIGHT] = answers[QUESTION_WEIGHT].tolist() * len(judges)
    reasons = [REASONING + name.removeprefix(RECORDED) for name in judges]
    if not answers.columns.intersection(reasons).empty:
        written = answers.reindex(columns=reasons).astype("str")
        votes["reasoning"] = pd.concat([written[name] for name in reasons]).array
        answers = answers.drop(columns=reasons, errors="ignore")
    votes = votes[votes["verdict"].notna()]
    if "rater" in answers:  # an answer may stand once for each
        votes = votes.drop_duplicates(votes.columns.drop(TAGS, errors="ignore"))
    if rubric and rubric is not CHECKLIST:
        votes = on_criteria(votes, rubric, "label" in answers and answers["label"].notna().any())
    return answers.drop(columns=judges), tidy_verdicts(votes, rubric) if len(votes) else None


def stream(paths: Paths, schema: Schema, columns: Columns, whole: bool = False) -> Iterator[Chunk]:
    """With ``whole``, an answer that has a ``rubric`` stays one row."""
    mapping = parse_columns(columns)
    check = partial(check_holds, schema, mapping)
    inputs, folders = find_inputs(
        paths,
        schema.noun,
        check,
        partial(has_references, mapping),
        lambda one: schema.checklist and lists_checklists(mapping, one),
    )
    inputs, checklists = _set_checklists_aside(inputs, schema, mapping)
    inputs, references = _set_references_aside(inputs, mapping)
    if "response" in schema.fields and not folders:  # a folder may also hold a file of labels
        schema = replace(schema, grades_suffice=True)
    reader = _Reader(schema, mapping, references, checklists, inputs)
    held = None  # one chunk is held back, so that the last can carry the notes
    before, size = 0, max(1, sum(one.file.size for one in inputs))
    for one in inputs:
        kept = []
        for chunk in reader.chunks(one):
            if held:
                yield held
            rows = chunk.rows
            if schema.checklist and not whole:
                rows = one_criterion_a_row(rows, one.file.source)
            share = (before + one.file.position) / size
            held = replace(chunk, rows=rows.reset_index(drop=True), share_read=share)
            rows = _once_each(chunk.rows, schema)
            for side in ("model_a", "model_b") if schema.paired else ("model",):
                kept.append(rows.filter(["task", "id"]).assign(model=rows.get(side)))
        before += one.file.size
        if held and one.file.source.rows and one.file.source.lost:
            asked = answers_asked_for(pd.concat(kept), one.file.source)
            held = replace(held, lost=asked, dropped=one.file.source.dropped)
    sources = [one.file.source for one in inputs]
    if held is None:
        why = " ".join(sources[0].warnings) or "check that it is the right file."
        raise sources[0].error(f"it holds no {schema.noun}: {why}")
    references.tell_unanswered()
    checklists.tell_unanswered()
    sources += [*references.sources, *checklists.sources, *folders]
    notes, warnings = summarise(sources, schema.noun)
    yield replace(held, notes=notes, warnings=warnings)


def _once_each(rows: pd.DataFrame, schema: Schema) -> pd.DataFrame:
    """An answer may have a line for each criterion and each rater."""
    if schema.paired or rows.columns.intersection(["criterion", "rater"]).empty:
        return rows
    return rows.drop_duplicates(ANSWER_KEYS)


def _set_checklists_aside(
    inputs: list[Input], schema: Schema, columns: Mapping[str, str]
) -> tuple[list[Input], Checklists]:
    """A table of checklists with no responses is for the answers in the other files."""
    tables = []
    for one in (one for one in inputs if schema.checklist and not one.log):
        try:
            check_holds(schema, columns, one)
        except OtherTableError as error:
            if not holds_checklists(one.file.path, columns):
                raise
            tables.append(one)
            if len(tables) == len(inputs):
                raise OtherTableError(
                    f"{error} If the answers are in another file, with the same ids, give both."
                ) from None
    if tables:
        inputs = [one for one in inputs if one not in tables]
        tell_apart(inputs)
    return inputs, Checklists(tables, columns)


def _set_references_aside(
    inputs: list[Input], columns: Mapping[str, str]
) -> tuple[list[Input], References]:
    """Beside a log of bare responses, a table with no responses holds their references."""
    bare = [one for one in inputs if one.log and one.log.takes_references]
    tables = []
    if columns.get("response"):  # the user reads it as a table
        for one in (one for one in inputs if one in bare or (one.log and one.log.holds_spans)):
            one.log, one.file.source.format = None, ""
    elif bare:
        for one in (one for one in inputs if not one.log):
            try:
                check_holds(ANSWERS, columns, one)
            except OtherTableError:
                tables.append(one)
        inputs = [one for one in inputs if one not in tables]
        tell_apart(inputs)
    return inputs, References(tables, columns)


def check_holds(schema: Schema, columns: Mapping[str, str], one: Input) -> None:
    """Raise ``OtherTableError`` unless the file holds this kind of table."""
    if one.log is None:
        with one.file.guard():
            if next(table_frames(one.file, schema, columns), None) is None:
                raise OtherTableError(f"{one.file.source.name}: it is empty.")
    elif one.log.holds_pairs != schema.paired:
        holds, command = ("pairs", "compare") if one.log.holds_pairs else ("answers", "score")
        raise OtherTableError(
            f"{one.file.source.name}: this is {one.log.name}, with {holds} in it. "
            f"Use 'ensemble-eval {command}', or read_{holds} in Python."
        )
    elif one.log.holds_checklists and not schema.checklist:
        raise InputError(
            f"{one.file.source.name}: this is {one.log.name}, in which each question has its own "
            "criteria. Score it with no scale or criterion, and in a folder of its own."
        )
    elif one.log.scale and not schema.rubric:
        low, high = one.log.scale
        raise InputError(
            f"{one.file.source.name}: this is {one.log.name}, which are ratings. Give the scale "
            f"that people rate on, as in --scale {low}..{high}, or scale=({low}, {high}) in Python."
        )


class _Reader:
    """What one reading remembers from chunk to chunk and from file to file."""

    def __init__(
        self,
        schema: Schema,
        columns: Mapping[str, str],
        references: References,
        checklists: Checklists,
        inputs: list[Input],
    ) -> None:
        self.schema, self.columns, self._references = schema, columns, references
        self._checklists = checklists
        self._traces = {
            log: Traces([one for one in inputs if one.log == log], columns, schema)
            for log in {one.log for one in inputs if one.log and one.log.holds_spans}
        }
        self._ledger = Ledger()
        self._judges_of_pair: dict[tuple[str, ...], set[str]] = {}

    def chunks(self, one: Input) -> Iterator[Chunk]:
        source = one.file.source
        needs_references = self.schema.keys == ANSWER_KEYS and not self.schema.grounded
        unreferenced: list[object] = []
        with one.file.guard():
            for table, verdicts in self._from_log(one) if one.log else self._from_table(one):
                nameless = not self.schema.paired and "model" not in table and bool(one.name)
                if nameless:
                    source.note(NAMED_AFTER_FILE)
                    table = table.assign(model=one.name)
                if self.columns.get("verdict") != "":
                    table = with_reward(table, self.schema, source, self.columns.get("verdict", ""))
                table = self._checklists.join(table, source)
                if not self.schema.paired and not self.schema.checklist:
                    table = with_question_weights(table, self.columns.get(WEIGHT), source)
                rows = tidy_rows(table, self.schema, source, self._ledger)
                self._ledger.check_spelling(rows, source)
                source.rows += len(once := _once_each(rows, self.schema))
                if needs_references:
                    lacking = once["references"].map(len) == 0
                    for flag in once.columns.intersection(FLAGS):
                        lacking &= ~once[flag]
                    unreferenced += once.index[lacking].tolist()
                yield Chunk(rows, verdicts, named_after_file=nameless)
        if not source.rows and not one.log:
            problem = f"it is empty: there are no {self.schema.noun} in it."
            raise source.error(" ".join([problem, *source.warnings]))
        in_other_files = self._judges_of_pair or one.log in self._traces
        if not source.rows and not source.warnings and not in_other_files:
            source.warn("samples are missing. Run the harness so that it logs them.")
        if 0 < len(unreferenced) < source.rows:
            places = ", ".join(map(str, unreferenced[:5])) + (", ..." if unreferenced[5:] else "")
            source.note(
                f"no reference for {counted(len(unreferenced), 'answer')}: {source.unit} {places}"
            )
        elif unreferenced:
            source.note("with no references")

    def _from_table(self, one: Input) -> Iterator[tuple[pd.DataFrame, None]]:
        for table in table_frames(one.file, self.schema, {"probability": ""} | dict(self.columns)):
            if "probability" not in self.columns and "original_probability" in map(plain, table):
                one.file.source.warn(
                    "the column 'probability' was not used, since it may be a model's confidence. "
                    "If it is each row's chance of having been picked for labelling, "
                    "add --columns probability=probability."
                )
            source, chosen = one.file.source, self.columns.get("verdict", "")
            table = with_ragas_metrics(table, self.schema, source, self.columns.get(WEIGHT, ""))
            yield with_own_grades(table, self.schema, source, chosen), None

    def _from_log(self, one: Input) -> Iterator[tuple[pd.DataFrame, pd.DataFrame | None]]:
        assert one.log
        check_holds(self.schema, self.columns, one)
        if one.log.holds_spans:
            yield from ((table, None) for table in self._traces[one.log].tables())
            return
        source = one.file.source
        if one.setup.shortfall:
            source.warn(f"{one.setup.shortfall}, so it may hold only a part of its task.")
        answers = answers_of(one.log, source, self.columns.get("verdict", ""), self.schema)
        rows = ((source.place[0], row, source.place[1]) for row in one.log.rows(one.file))
        with laid_out(one.file):
            for numbers, records in batches(rows):
                if one.log.holds_pairs:
                    yield self._pairs(numbers, records, source)
                    continue
                kept = [
                    pair for pair in zip(numbers, answers.finish(records), strict=True) if pair[1]
                ]
                if not kept:
                    continue
                table = frame([number for number, _ in kept], [row for _, row in kept], source)
                if judges := [name[len(RECORDED) :] for name in table if name.startswith(RECORDED)]:
                    source.note(f"its own verdicts as {listing(judges)}")
                if one.log.takes_references and not self._checklists.sources:
                    table = self._references.join(table, source)
                elif stated := [name for name in INDEXES if self.columns.get(name)]:
                    table = table.rename(columns={"references": stated[0]})
                if one.variant:
                    table = table.assign(model=table["model"] + one.variant)
                yield (table.assign(task=one.task) if one.task else table), None

    def _pairs(
        self, numbers: list[object], records: list[Record], source: Source
    ) -> tuple[pd.DataFrame, pd.DataFrame | None]:
        """A pair is given once, though each judge's file repeats it."""
        pairs, votes = {}, []
        for number, record in zip(numbers, records, strict=True):
            key = {name: record[name] for name in PAIR_KEYS}
            verdicts = record.pop("verdicts")
            if (known := tuple(map(str, key.values()))) not in self._judges_of_pair:
                pairs[number] = record
            heard = self._judges_of_pair.setdefault(known, set())
            judges = {str(verdict["judge"]) for verdict in verdicts}
            if judges & heard:
                source.warn("a judge judged some pairs twice, and its first verdict was kept.")
                continue
            heard |= judges
            votes += [(number, key | verdict) for verdict in verdicts]
        table = (
            frame(list(pairs), list(pairs.values()), source)
            if pairs
            else pd.DataFrame(columns=PAIR_KEYS)
        )
        if not votes:
            return table, None
        given = frame([number for number, _ in votes], [vote for _, vote in votes], source)
        return table, tidy_votes(given, PAIR_VERDICTS, source).reset_index(drop=True)
