"""A table of references, joined by id to a log that holds only responses."""

from collections.abc import Mapping, Sequence

import pandas as pd

from ensemble_eval.messages import counted, listing
from ensemble_eval.readers import values
from ensemble_eval.readers.columns import OtherTableError
from ensemble_eval.readers.conversations import alternating
from ensemble_eval.readers.frames import table_frames, whole_table
from ensemble_eval.readers.inputs import Input
from ensemble_eval.readers.keys import check_unique
from ensemble_eval.readers.logs.mt_bench import ANSWERED, turn_id
from ensemble_eval.readers.schemas import QUESTIONS
from ensemble_eval.readers.source import Source
from ensemble_eval.readers.tidy import with_text

_ASKED = "asked turns"


class References:
    """What the user's tables say about each question."""

    def __init__(self, inputs: Sequence[Input], columns: Mapping[str, str]) -> None:
        tables = [_questions(one, columns) for one in inputs]
        self.sources = [one.file.source for one in inputs]
        self._table = pd.concat(tables) if tables else pd.DataFrame({"id": []}, dtype="str")
        for source in self.sources[-1:]:
            check_unique(self._table[["id"]], source, "Give each question one row.")
        self._unanswered = set(self._table["id"])

    def join(self, answers: pd.DataFrame, source: Source) -> pd.DataFrame:
        return _as_conversations(self._joined(answers, source), source)

    def _joined(self, answers: pd.DataFrame, source: Source) -> pd.DataFrame:
        if not self.sources:
            source.note("to add references, also give a table with an id and a reference column")
            return answers
        ids = values.text(values.key(answers["id"], source))
        self._unanswered -= set(ids)
        if len(unknown := ids[~ids.isin(self._table["id"])].unique()):
            source.warn(
                f"{self.sources[0].name} has no row for {counted(len(unknown), 'id')} "
                f"({listing(unknown, 3)}). Its ids must be those of the log."
            )
        source.note(f"references from {self.sources[0].name}")
        added = self._table.set_index("id").reindex(ids).set_axis(answers.index)
        if "task" in added:
            added["task"] = added["task"].fillna("default")
        return answers.assign(**added.drop(columns=["model", "repeat"], errors="ignore"))

    def tell_unanswered(self) -> None:
        if self._unanswered:
            self.sources[0].warn_of_unanswered(self._unanswered)


def has_references(columns: Mapping[str, str], one: Input) -> bool:
    """Whether a file is a table of ids and references."""
    try:
        with one.file.guard():
            return "references" in next(table_frames(one.file, QUESTIONS, columns), ())
    except OtherTableError:
        return False


def _by_turn(table: pd.DataFrame) -> pd.DataFrame:
    """MT-Bench's questions are lists of ``turns``, with a reference for each: a row for a turn."""
    turns = table.get("turns", [None])
    if not all(isinstance(own, list) and all(isinstance(t, str) for t in own) for own in turns):
        return table
    rows, places = [], []
    for place, row in zip(table.index, table.to_dict("records"), strict=True):
        asked, given = row.pop("turns"), row.get("references")
        for turn, question in enumerate(asked, 1):
            reference = given[turn - 1 : turn] if isinstance(given, list) and asked[1:] else given
            own = {"id": turn_id(row["id"], turn), "question": question, "references": reference}
            rows.append(row | own | {_ASKED: asked})
            places.append(place)
    return pd.DataFrame(rows, places)


def _as_conversations(table: pd.DataFrame, source: Source) -> pd.DataFrame:
    """A later turn's answer means nothing without the questions before it."""
    if ANSWERED in table:
        turns = table.reindex(columns=[_ASKED, ANSWERED]).to_numpy().tolist()
        chats = [
            alternating(*own) if all(isinstance(t, list) for t in own) else [] for own in turns
        ]
        table = table.assign(messages=pd.Series(chats, table.index, dtype=object))
        if (alone := (table["messages"].map(len) == 0) & (table[ANSWERED].str.len() > 1)).any():
            source.warn("answers to later turns were left out. Give question.jsonl with the file.")
            table = table[~alone]
    return table.drop(columns=[_ASKED, ANSWERED], errors="ignore")


def _questions(one: Input, columns: Mapping[str, str]) -> pd.DataFrame:
    source = one.file.source
    table = with_text(_by_turn(whole_table(one.file, QUESTIONS, columns)), QUESTIONS, source)
    ids = table.pop("custom_id") if "custom_id" in table else table["id"]
    return table.assign(id=values.text(values.key(ids, source)))
