"""Whether a run is one of checklists, and where each of its answers gets its criteria."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from ensemble_eval import readers
from ensemble_eval.errors import InputError
from ensemble_eval.fingerprints import QUESTION
from ensemble_eval.outcomes.checklist import NO_MERIT
from ensemble_eval.readers import Chunk
from ensemble_eval.readers.checklists import with_criteria_of, with_tags
from ensemble_eval.readers.columns import OtherTableError, parse_columns
from ensemble_eval.readers.inputs import as_input
from ensemble_eval.readers.rubric import CHECKLIST
from ensemble_eval.readers.schemas import ANSWERS
from ensemble_eval.readers.streaming import check_holds
from ensemble_eval.run.layout import Layout
from ensemble_eval.run.recorded import Recorded
from ensemble_eval.run.request import Request
from ensemble_eval.store import Run
from ensemble_eval.tables import ANSWER_KEYS, TAGS, WEIGHT, name_rows

NEEDS_A_MARKER = (
    "The free judges only compare an answer with its reference. To have each criterion marked, "
    "add an LLM judge, such as --judge openai:MODEL@BASE_URL or --judge llm:MODEL, or --verdicts."
)


def has_checklists(request: Request) -> bool:
    if isinstance(request.table, pd.DataFrame):
        return readers.is_a_checklist(request.table)
    graded = [*request.verdicts, *([] if request.again else request.labels)]
    return any(
        readers.holds_checklists(paths, request.columns, answers=answers)
        for paths, answers in ((request.inputs, True), (graded, False))
        if paths
    )


def with_answers_first(request: Request) -> Request:
    """An added model is named after the first input, so that is not the file of checklists."""
    return replace(request, inputs=sorted(request.inputs, key=partial(_lacks_answers, request)))


def _lacks_answers(request: Request, path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        check_holds(ANSWERS.rated(CHECKLIST), parse_columns(request.columns), as_input(path))
    except OtherTableError:
        return True
    return False


def of_criteria(lines: pd.DataFrame) -> list[str]:
    """The columns of tidy verdicts or labels that describe the criterion."""
    return [WEIGHT, *(with_tags(lines[[TAGS]]) if TAGS in lines else ())]


def _heaviest(rows: pd.DataFrame) -> pd.Series:
    return rows.groupby(ANSWER_KEYS)[WEIGHT].max()


class ChecklistLayout(Layout):
    """Gives an answer that lists no criteria those of the verdicts, the run or the labels."""

    def __init__(self, run: Run, request: Request, recorded: Recorded) -> None:
        self._run, self._request, self._recorded = run, request, recorded

    def chunks(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        held = [self._run.rows(text=False)] if self._request.add else []
        lines, heaviest = None, [_heaviest(rows) for rows in held if len(rows)]
        for chunk in chunks:
            if "criterion" not in chunk.rows:
                if lines is None:
                    self._check_questions(chunk.rows)
                    lines = self._lines()
                chunk = replace(chunk, rows=self._spread(chunk.rows, lines))
            weights = chunk.rows.get(WEIGHT, pd.Series(None, chunk.rows.index, float))
            if weights.hasnans:
                rows = name_rows(chunk.rows[weights.isna()], self._run.keys)
                raise InputError(
                    f"{self._request.first}: there is no weight for {rows}. Give every criterion "
                    "one, in a 'weight' column."
                )
            heaviest.append(_heaviest(chunk.rows.assign(weight=weights)))
            yield chunk
        # Before any judge is paid. An answer's criteria may lie in several chunks.
        most = pd.concat(heaviest).groupby(ANSWER_KEYS).max()
        if len(lacking := most[most <= 0].index.to_frame(index=False)):
            problem = NO_MERIT.format(name_rows(lacking, ANSWER_KEYS))
            raise InputError(f"{self._request.first}: {problem}")

    def _check_questions(self, answers: pd.DataFrame) -> None:
        """A judge that is not shown the question marks the new model otherwise than the rest."""
        run, request = self._run, self._request
        if not request.add or request.verdicts or {"question", "messages"} & {*answers}:
            return
        if run.facts()[QUESTION].any():
            raise InputError(
                f"{request.first} has no questions, and the answers in {run.path} were judged "
                "with theirs. Give the file of checklists too, or add a question column."
            )

    def _lines(self) -> pd.DataFrame:
        run, request = self._run, self._request
        tables = [table for table in map(self._recorded, request.verdicts) if WEIGHT in table]
        if not tables and request.add:
            tables = [run.rows(text=False).assign(model="", repeat="")]
        for path in () if tables else request.labels:
            if WEIGHT in (table := run.outcome.read.labels(path, request.columns)):
                tables.append(table)
                warning = (
                    f"The checklists are those of {path}, so it must list every criterion of an "
                    "answer, labelled or not. If it does not, give each answer a 'rubric'."
                )
                run.keep_warnings("checklists", [warning])
        if not tables:
            raise InputError(
                f"{request.first} has no checklists, and {run.path} is a run of those. Give each "
                "answer a 'rubric', or give --out another folder."
            )
        return pd.concat(tables, ignore_index=True)

    def _spread(self, answers: pd.DataFrame, lines: pd.DataFrame) -> pd.DataFrame:
        request = self._request
        if "label" in answers and answers.pop("label").notna().any():
            raise InputError(
                f"{request.first}: its labels are of whole answers, and a checklist's are of "
                "single criteria. To pass over them, add --columns label=."
            )
        by = request.settings.get("by", self._run.settings.by if request.keeps else ())
        asked = [name for name in by if name not in answers and name not in self._run.keys]
        rows, unlisted = with_criteria_of(answers, lines, [*of_criteria(lines), *asked])
        if len(unlisted):
            raise InputError(
                f"{request.first}: no criterion is listed for "
                f"{name_rows(unlisted, ANSWER_KEYS)}. Make the files' keys agree, give "
                "each answer a 'rubric', or delete those rows."
            )
        return rows
