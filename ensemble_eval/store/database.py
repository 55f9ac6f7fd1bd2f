"""The SQLite file: its schema, its format version and its transactions.

It is one plain file, which can be copied, or read from a read-only folder. It keeps a rollback
journal and no write-ahead log, whose shared memory fails on network file systems.
"""

import json
import sqlite3
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd

from ensemble_eval.errors import InputError
from ensemble_eval.outcomes import OUTCOMES, Outcome
from ensemble_eval.writing import DATABASE

FORMAT_VERSION = 3
FILE_NAME = DATABASE

# Long enough for another command to finish reading a few million answers in.
_PATIENCE_SECONDS = 600
_ROWS_AT_ONCE = 100_000

# An entry with no label takes back the one that its source gave for that rater and row.
_LABELS = """
CREATE TABLE labels (
    entry INTEGER PRIMARY KEY, row INTEGER NOT NULL, label, probability REAL,
    trained_on INTEGER, source TEXT NOT NULL, source_digest TEXT,
    time TEXT DEFAULT CURRENT_TIMESTAMP,
    rater TEXT NOT NULL DEFAULT '', note TEXT NOT NULL DEFAULT '')
"""
# Texts and rows are numbered as they arrive, so every table grows at its end. An index on the
# digests would make each commit touch pages all over a large file.
_SCHEMA = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE texts (
    text INTEGER PRIMARY KEY, digest BLOB NOT NULL, answer_type TEXT, "references" TEXT,
    choices TEXT, question TEXT, context TEXT, response TEXT, messages TEXT);
CREATE TABLE rows (
    row INTEGER PRIMARY KEY, digest BLOB NOT NULL, position INTEGER, {keys},
    text INTEGER NOT NULL, text_b INTEGER NOT NULL, judged INTEGER NOT NULL, facts TEXT, bulk TEXT);
CREATE TABLE judges (judge INTEGER PRIMARY KEY, name TEXT, version TEXT, UNIQUE (name, version));
CREATE TABLE verdicts (
    judge INTEGER, text INTEGER, second INTEGER, verdict, probability_first REAL, status TEXT,
    extracted TEXT, note TEXT, seconds REAL, tokens INTEGER, cost REAL, trained_on INTEGER,
    reasoning TEXT, features TEXT, PRIMARY KEY (judge, text, second)) WITHOUT ROWID;
CREATE TABLE sources (source INTEGER PRIMARY KEY, digest TEXT UNIQUE, columns TEXT);
CREATE TABLE imported (
    source INTEGER, row INTEGER, judge TEXT, verdict, shown_first TEXT, probability_a REAL,
    status TEXT, extracted TEXT, seconds REAL, tokens REAL, cost REAL, judge_version TEXT,
    answer_type TEXT, length REAL, log_likelihood INTEGER, on_scale INTEGER, reasoning TEXT,
    features TEXT, weight REAL, exact_judge TEXT);
{labels};
CREATE TABLE picks (
    ticket TEXT PRIMARY KEY, round INTEGER, row INTEGER, probability REAL, swapped INTEGER,
    rater TEXT NOT NULL DEFAULT '')
"""
_FROM_FORMAT_1 = f"""
ALTER TABLE labels RENAME TO unnamed;
{_LABELS};
INSERT INTO labels SELECT *, '', '' FROM unnamed;
DROP TABLE unnamed;
ALTER TABLE picks ADD COLUMN rater TEXT NOT NULL DEFAULT '';
ALTER TABLE imported ADD COLUMN on_scale INTEGER
"""
# In the schema's order, since rows are inserted by position.
_SINCE_FORMAT_2 = {
    "texts": {"messages": "TEXT"},
    "verdicts": {"reasoning": "TEXT", "features": "TEXT"},
    "imported": {"reasoning": "TEXT", "features": "TEXT", "weight": "REAL", "exact_judge": "TEXT"},
}


class EmptyRunError(InputError):
    """The command that began this run was stopped before it had read its input."""

    def __init__(self, file: Path | None) -> None:
        super().__init__(f"{file} holds no answers yet. Repeat the command that began it.")


class Database:
    """A connection to a run's file, or to a nameless file that SQLite removes by itself."""

    def __init__(self, file: Path | None, *, create: Outcome | None = None) -> None:
        self.file = file
        self._name = file or "The run"
        self.indexes: dict[str, pd.DataFrame] = {}
        """The index of the rows as last read, by the generation of rows that it describes."""
        mode = "rwc" if create else "rw"
        address = f"{file.resolve().as_uri()}?mode={mode}" if file else ""
        with self._plain_errors():
            self.connection = sqlite3.connect(
                address,
                uri=True,
                isolation_level=None,
                timeout=_PATIENCE_SECONDS,
                check_same_thread=False,  # the cycle collector may close it from any thread
            )
            self.close = weakref.finalize(self, self.connection.close)
            self.connection.execute("PRAGMA trusted_schema = OFF")
            if not self._version():
                if create is None:
                    raise EmptyRunError(file)
                self._set_up(create)
            if create:
                # A killed command of an earlier release may have left a write-ahead log.
                with suppress(sqlite3.OperationalError):
                    self.connection.execute("PRAGMA journal_mode = DELETE")
        if (kind := self.get("kind")) not in OUTCOMES:
            raise InputError(f"{file} is not a run of ensemble-eval. Use another folder.")
        self.outcome = OUTCOMES[kind].restored(self.get("outcome", {}))

    def _version(self) -> int:
        """The file's format version, or 0 while it is empty."""
        (version,) = self.connection.execute("PRAGMA user_version").fetchone()
        if version > FORMAT_VERSION:
            raise InputError(
                f"{self._name} has run format version {version}, which is newer than this "
                f"ensemble-eval reads (version {FORMAT_VERSION}). It was left untouched. "
                "Upgrade ensemble-eval, or use another folder."
            )
        if not version and self.connection.execute("SELECT 1 FROM sqlite_master").fetchone():
            raise InputError(f"{self._name} is not a run of ensemble-eval. Use another folder.")
        return int(version)

    def _set_up(self, outcome: Outcome) -> None:
        keys = ", ".join(f"{key} TEXT NOT NULL" for key in outcome.keys)
        with self.writing():
            for statement in _SCHEMA.format(keys=keys, labels=_LABELS).split(";"):
                self.connection.execute(statement)
            self.connection.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
            self.put("kind", outcome.kind)
            self.put("outcome", outcome.record())

    @contextmanager
    def reading(self) -> Iterator[None]:
        """See one state of the file throughout, whatever other commands do."""
        with self._transaction("BEGIN", "COMMIT"):
            yield

    @contextmanager
    def writing(self, *, keep: bool = True) -> Iterator[None]:
        """Write all or nothing. With ``keep=False`` it is a rehearsal that is always undone.

        An older format is migrated as part of the write, so that reading never changes a file.
        """
        with self._transaction("BEGIN IMMEDIATE", "COMMIT" if keep else "ROLLBACK"):
            if version := self._version():
                self._migrate(version)
            yield

    def _migrate(self, version: int) -> None:
        execute = self.connection.execute
        if version == 1:
            for statement in _FROM_FORMAT_1.split(";"):
                execute(statement)
        for table, added in _SINCE_FORMAT_2.items():
            present = self._columns(table)
            for name, kind in added.items():
                if name not in present:
                    execute(f"ALTER TABLE {table} ADD COLUMN {name} {kind}")
        if version < FORMAT_VERSION:
            execute(f"PRAGMA user_version = {FORMAT_VERSION}")

    def column(self, table: str, name: str) -> str:
        """How a query selects a column that an older format lacks: it is then null."""
        with self.reading():
            return name if name in self._columns(table) else f"NULL AS {name}"

    def _columns(self, table: str) -> set[str]:
        query = "SELECT name FROM pragma_table_info(?)"
        return {name for (name,) in self.connection.execute(query, (table,))}

    @contextmanager
    def _transaction(self, begin: str, end: str) -> Iterator[None]:
        if self.connection.in_transaction:
            yield
            return
        with self._plain_errors():
            try:
                self.connection.execute(begin)
                yield
                self.connection.execute(end)
            finally:
                self.connection.rollback()

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.DatabaseError as error:
            code = getattr(error, "sqlite_errorname", "")
            if code.startswith(("SQLITE_FULL", "SQLITE_IOERR")):
                cure = "Free some disk space"
            elif code.startswith("SQLITE_BUSY"):
                cure = "Wait for the other command on this run to end"
            elif code.startswith(("SQLITE_READONLY", "SQLITE_CANTOPEN")):
                cure = "Check the free disk space, or work on a copy if the folder is read-only"
            elif code.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
                raise InputError(
                    f"{self._name} is damaged or is not a run ({error}). "
                    "Restore it from a copy, or use another folder."
                ) from error
            else:
                raise
            raise OSError(
                f"{self._name}: {error}. What was stored before is safe. "
                f"{cure}, then repeat the command."
            ) from error

    def get(self, key: str, default: Any = None) -> Any:
        """A value from the ``meta`` table."""
        with self.reading():
            query = "SELECT value FROM meta WHERE key = ?"
            found = self.connection.execute(query, (key,)).fetchone()
        return json.loads(found[0]) if found else default

    def put(self, key: str, value: Any) -> None:
        with self.writing():
            text = json.dumps(value, default=str)
            self.connection.execute("REPLACE INTO meta VALUES (?, ?)", (key, text))

    def select(self, query: str, *parameters: object) -> pd.DataFrame:
        """A query's result, fetched in parts because Python tuples are far larger than columns."""
        with self.reading():
            cursor = self.connection.execute(query, parameters)
            columns = [column[0] for column in cursor.description]
            parts = []
            while records := cursor.fetchmany(_ROWS_AT_ONCE):
                parts.append(pd.DataFrame.from_records(records, columns=columns))
        if not parts:
            return pd.DataFrame(columns=columns)
        return pd.concat(parts, ignore_index=True).infer_objects()

    def insert(self, table: str, frame: pd.DataFrame) -> None:
        """Add a frame's rows. Its column names are ours, never a user's."""
        marks = ", ".join("?" * frame.shape[1])
        statement = f"REPLACE INTO {table} ({', '.join(frame.columns)}) VALUES ({marks})"
        with self.writing():
            for start in range(0, len(frame), _ROWS_AT_ONCE):
                part = frame.iloc[start : start + _ROWS_AT_ONCE]
                columns = [part[name].to_numpy(object, na_value=None) for name in part]
                self.connection.executemany(statement, zip(*columns, strict=True))


def as_list(numbers: Sequence[int]) -> str:
    """Numbers as the parameter of ``IN (SELECT value FROM json_each(?))``."""
    return json.dumps([int(number) for number in numbers])
