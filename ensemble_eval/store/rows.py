"""A run's answers or pairs.

A *text* is what a judge sees, stored once however often it occurs; verdicts hang on it. A *row* is
a key together with its text and attachments; labels hang on it. An answer that changes under the
same key becomes a new row, so nothing stale can reach it, and the old row stays with its labels in
case it returns.
"""

import json
from collections.abc import Iterator, Sequence
from hashlib import blake2b
from itertools import repeat
from typing import Any
from uuid import uuid4

import numpy as np
import pandas as pd

from ensemble_eval import attachments
from ensemble_eval.fingerprints import fingerprints
from ensemble_eval.judges.last_answer import adds_nothing
from ensemble_eval.judges.protocol import Item, Message
from ensemble_eval.store.database import Database, as_list
from ensemble_eval.styles import count_styles
from ensemble_eval.tables import HARNESS_SCORED, LOG_LIKELIHOOD, MESSAGES, flagged

_SHARED_TEXT = ["question", "references", "choices", "context"]
# A column with longer values is read only together with the text.
_LONGEST_FACT = 300
_ROWS_AT_ONCE = 5000
_BY_NO_JUDGE, _BY_EVERY_JUDGE, _NOT_BY_REFERENCE = range(3)


class RowWriter:
    """Replaces a run's rows, or adds to them, a chunk at a time, in the caller's transaction."""

    def __init__(self, database: Database, *, adding: bool = False) -> None:
        self._database = database
        execute = database.connection.execute
        self._texts: dict[bytes, int] = dict(execute("SELECT digest, text FROM texts"))
        self._rows: dict[bytes, int] = dict(execute("SELECT digest, row FROM rows"))
        if not adding:
            execute("UPDATE rows SET position = NULL")
        self._held = {row for (row,) in execute("SELECT row FROM rows WHERE position IS NOT NULL")}
        self.count = len(self._held)
        database.put("generation", uuid4().hex)

    def add(self, table: pd.DataFrame) -> list[int]:
        """Store a tidy table of answers or pairs. Returns the rows' numbers."""
        if table.empty:
            return []
        database = self._database
        sides = [items_of(table, column) for column in database.outcome.responses]
        stored = [self._store_texts(items) for items in sides]
        keys = {key: table[key].tolist() for key in database.outcome.keys}
        identities = zip(*keys.values(), *(digests for _, digests in stored), strict=True)
        digests = [_digest(repr(identity).encode()) for identity in identities]
        facts, bulk = _other_columns(table, sides, database)
        digests = self._told_apart(digests, attachments.of_rows(table))
        numbers = [self._rows.setdefault(digest, len(self._rows) + 1) for digest in digests]
        rows = {
            "row": numbers,
            "digest": digests,
            **keys,
            "text": stored[0][0],
            "text_b": stored[1][0] if len(stored) > 1 else 0,
            "judged": np.select(
                [flagged(table, LOG_LIKELIHOOD), flagged(table, HARNESS_SCORED)],
                [_BY_NO_JUDGE, _NOT_BY_REFERENCE],
                _BY_EVERY_JUDGE,
            ),
            "facts": facts,
            "bulk": bulk,
        }
        new = pd.DataFrame(rows)[[number not in self._held for number in numbers]]
        # A row may stand in the input once for each of its raters.
        new = new.drop_duplicates("row")
        self._held.update(numbers)
        database.insert("rows", new.assign(position=range(self.count, self.count + len(new))))
        database.put("generation", uuid4().hex)
        self.count += len(new)
        return numbers

    def _told_apart(self, digests: list[bytes], attached: list[str]) -> list[bytes]:
        """A row takes its attachments into its digest only where a stored row has its keys and
        text, and other attachments. So adding or dropping such a column loses no label."""
        known = [
            self._rows[digest]
            for digest, own in zip(digests, attached, strict=True)
            if own and digest in self._rows
        ]
        stored = read_attachments(self._database, pd.Series(known, dtype=int))
        before = dict(zip(known, stored, strict=True))
        found = []
        for digest, own in zip(digests, attached, strict=True):
            other = own and before.get(self._rows.get(digest, 0))
            if other and not attachments.agree(own, other):
                digest = _digest(digest + own.encode(errors="replace"))
            found.append(digest)
        return found

    def _store_texts(self, items: list[Item]) -> tuple[list[int], list[bytes]]:
        """Each item's number, and a digest of the part of it that a person would label."""
        numbers, digests, new, as_chats = list[int](), list[bytes](), [], []
        for item, before in zip(items, [None, *items], strict=False):
            if item == before:  # as on each of an answer's criteria
                numbers.append(numbers[-1])
                digests.append(digests[-1])
                continue
            lists = json.dumps(item.references), json.dumps(item.choices)
            parts = (*lists, item.question, item.context, item.response)
            messages = json.dumps(item.messages) if item.messages else None
            # A question and its answer are the same text, whether or not they came as a chat.
            is_plain = adds_nothing(item.messages, item.question, item.response)
            wording = _digest(json.dumps(parts if is_plain else (*parts, messages)).encode())
            digest = _digest(wording + item.answer_type.encode())
            if digest not in self._texts:
                self._texts[digest] = len(self._texts) + 1
                new.append((len(self._texts), digest, item.answer_type, *parts, messages))
            elif messages and is_plain:
                as_chats.append((messages, self._texts[digest]))
            numbers.append(self._texts[digest])
            digests.append(wording)
        execute = self._database.connection.executemany
        execute("INSERT INTO texts VALUES (?,?,?,?,?,?,?,?,?)", new)
        execute("UPDATE texts SET messages = ? WHERE text = ? AND messages IS NULL", as_chats)
        return numbers, digests


def _digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=16).digest()


def items_of(table: pd.DataFrame, response: str) -> list[Item]:
    """What a judge sees of each row."""

    def texts(name: str) -> list[str]:
        cells = table[name].tolist() if name in table else [""] * len(table)
        return [cell if isinstance(cell, str) else "" for cell in cells]

    def lists(name: str) -> list[tuple[Any, ...]]:
        cells = table[name].tolist() if name in table else [()] * len(table)
        return [tuple(cell) if hasattr(cell, "__len__") else () for cell in cells]

    columns = (
        texts(response),
        lists("references"),
        texts("question"),
        lists("choices"),
        texts("context"),
        texts("answer_type"),
    )
    chats = (list(turns) or () for turns in lists(MESSAGES[response]))
    return list(map(Item, *columns, repeat(None), chats))


def _other_columns(
    table: pd.DataFrame, sides: list[list[Item]], database: Database
) -> tuple[list[str | None], list[str | None]]:
    """The remaining columns as JSON, a line a row: the short ones, and the bulky ones."""
    responses = database.outcome.responses
    texts = [*responses, *map(MESSAGES.get, responses), *_SHARED_TEXT]
    rest = table.drop(columns=[*database.outcome.keys, *texts, "label"], errors="ignore")
    for column, length, items in zip(responses, database.outcome.lengths, sides, strict=True):
        if length not in rest and column in table:
            rest[length] = [len(item.response) for item in items]
    rest = rest.assign(**database.outcome.facts(sides[0]))
    bulky = [name for name in rest if _is_bulky(rest[name])]
    return _json_lines(rest.drop(columns=bulky)), _json_lines(rest[bulky])


def _is_bulky(column: pd.Series) -> bool:
    if column.dtype.kind != "O":
        return False
    return bool(column.astype(str).str.len().max() > _LONGEST_FACT)


def _json_lines(table: pd.DataFrame) -> list[str | None]:
    if not table.shape[1]:
        return [None] * len(table)
    text = table.to_json(
        orient="records", lines=True, double_precision=15, date_format="iso", default_handler=str
    )
    return text.rstrip("\n").split("\n")


def read_index(database: Database) -> pd.DataFrame:
    """The current rows in input order: their keys, and the numbers of the row and its texts."""
    with database.reading():
        generation = database.get("generation")
        if generation not in database.indexes:
            index = database.select(
                f"SELECT row, position, {', '.join(database.outcome.keys)}, text, text_b, judged "
                "FROM rows WHERE position IS NOT NULL"
            )
            index = index.sort_values("position", ignore_index=True)
            index[HARNESS_SCORED] = index["judged"] == _NOT_BY_REFERENCE
            index["judged"] = index["judged"] != _BY_NO_JUDGE
            database.indexes = {generation: index.drop(columns="position")}
    return database.indexes[generation].copy(deep=False)


def read_items(database: Database, texts: Sequence[int]) -> list[Item]:
    """The numbered texts, in the order asked for."""
    with database.reading():
        found = database.connection.execute(
            'SELECT text, response, "references", question, choices, context, answer_type, '
            f"{database.column('texts', 'messages')} "
            "FROM texts WHERE text IN (SELECT value FROM json_each(?))",
            (as_list(texts),),
        ).fetchall()
    items = {
        text: Item(
            response,
            _strings(references),
            question,
            _strings(choices),
            context,
            kind,
            messages=_chat(chat),
        )
        for text, response, references, question, choices, context, kind, chat in found
    }
    return [items[text] for text in texts]


def _strings(stored: str) -> tuple[str, ...]:
    return () if stored == "[]" else tuple(json.loads(stored))


def _chat(stored: str | None) -> Sequence[Message]:
    return json.loads(stored) if stored else ()


def read_columns(
    database: Database, index: pd.DataFrame, *, text: bool, only: Sequence[str] = ()
) -> pd.DataFrame:
    """The table that was stored for the rows of ``index``, or ``only`` some of its columns."""
    parts = (_read_part(database, part, text) for part in _parts(index))
    kept = [part.reindex(columns=only) if only else part for part in parts]
    table = pd.concat(kept, ignore_index=True)
    for name in table.columns.intersection(list(MESSAGES.values())):
        chats = [chat if isinstance(chat, list) else [] for chat in table[name].tolist()]
        table[name] = pd.Series(chats, dtype=object)
    return table


def read_facts(database: Database, index: pd.DataFrame) -> pd.DataFrame:
    """The rows of ``index`` with their short columns, and fingerprints in place of the rest.
    Pairs also have their counts of Markdown."""
    found, outcome = [], database.outcome
    for part in _parts(index):
        facts = _read_part(database, part, text=False)
        # A checklist's rows have the texts of their answer, which are read once.
        is_new = ~part.duplicated(outcome.answer_keys).to_numpy() | (not outcome.weighted)
        read = part[is_new]
        rest = [_read_texts(database, read), *_read_others(database, read["row"], "bulk")]
        whole = _once_each(pd.concat([facts[is_new].reset_index(drop=True), *rest], axis=1))
        if outcome.has_opponent:
            facts = facts.assign(**count_styles(whole, outcome.responses))
        marks = fingerprints(whole, outcome.responses)
        if not is_new.all():
            answer = part.groupby(outcome.answer_keys, sort=False).ngroup()
            marks = marks.take(answer).reset_index(drop=True)
        found.append(facts.join(marks))
    return pd.concat(found, ignore_index=True)


def read_attachments(database: Database, rows: pd.Series) -> list[str]:
    """Those of the numbered rows, whether or not they are still in the input."""
    found = []
    for part in _parts(rows.to_frame("row")):
        others = pd.concat(_read_others(database, part["row"], "facts", "bulk"), axis=1)
        found += attachments.of_rows(_once_each(others))
    return found


def _once_each(table: pd.DataFrame) -> pd.DataFrame:
    """A column is there twice where it was short in one chunk of the input and bulky in another."""
    twice = table.columns.duplicated()
    kept, again = table.loc[:, ~twice], table.loc[:, twice]
    return kept.assign(**{name: kept[name].combine_first(again[name]) for name in again})


def _parts(index: pd.DataFrame) -> Iterator[pd.DataFrame]:
    for start in range(0, max(len(index), 1), _ROWS_AT_ONCE):
        yield index.iloc[start : start + _ROWS_AT_ONCE]


def _read_part(database: Database, index: pd.DataFrame, text: bool) -> pd.DataFrame:
    parts = [index[database.outcome.keys].reset_index(drop=True)]
    if text:
        parts.append(_read_texts(database, index))
    parts += _read_others(database, index["row"], "facts", *["bulk"] * text)
    return _once_each(pd.concat(parts, axis=1))


def _read_others(database: Database, rows: pd.Series, *kinds: str) -> list[pd.DataFrame]:
    stored = database.select(
        f"SELECT row, {', '.join(kinds)} FROM rows WHERE row IN (SELECT value FROM json_each(?))",
        as_list(rows.tolist()),
    )
    stored = stored.set_index("row").loc[rows]
    found = (json.loads(f"[{','.join(stored[name].fillna('{}'))}]") for name in stored)
    # Earlier formats kept a column of this name as it came, and no judge read it.
    earlier = {MESSAGES[name]: f"original_{MESSAGES[name]}" for name in database.outcome.responses}
    return [pd.DataFrame(records).rename(columns=earlier) for records in found]


def _read_texts(database: Database, index: pd.DataFrame) -> pd.DataFrame:
    columns: dict[str, Any] = {}
    chats: dict[str, Any] = {}
    for name, side in zip(database.outcome.responses, ("text", "text_b"), strict=False):
        items = read_items(database, index[side].tolist())
        columns[name] = [item.response for item in items]
        chats[MESSAGES[name]] = [list(item.messages) for item in items]
    shared = {
        "question": [item.question for item in items],
        "references": [list(item.references) for item in items],
        "choices": [list(item.choices) for item in items],
        "context": [item.context for item in items],
    }
    return pd.DataFrame(shared | columns | (chats if any(map(any, chats.values())) else {}))
