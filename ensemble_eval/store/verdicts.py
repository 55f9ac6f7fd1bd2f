"""Verdicts: those of our judges, kept by text, and imported ones, kept by row."""

import json
import time
from collections.abc import Sequence

import pandas as pd

from ensemble_eval.calibration.families import BINARY
from ensemble_eval.judges.protocol import PairVerdict, Verdict
from ensemble_eval.outcomes.base import EFFORT
from ensemble_eval.store import variables
from ensemble_eval.store.database import Database, as_list
from ensemble_eval.store.records import JudgeRecord
from ensemble_eval.tables import (
    EXACT_JUDGE,
    FEATURES,
    HARNESS_SCORED,
    LOG_LIKELIHOOD,
    ON_SCALE,
    WEIGHT,
)

Subject = tuple[int, int]
"""What a verdict is about: a text and 0, the two texts of a pair in the order shown, or a text
and the number of a criterion. For a prompt that uses columns, the second stands for those too."""

HARNESS = "harness"
"""The source of the scores that came inside a harness's log."""

_LONGEST_REMARK = 1000
_PATIENCE, _LONGEST_HOLD = 5, 0.5
_IMPORTED = [
    FEATURES,
    *("judge", "shown_first", "verdict", "probability_a", "status", "extracted", *EFFORT),
    *("judge_version", "answer_type", "length", LOG_LIKELIHOOD, ON_SCALE, WEIGHT, EXACT_JUDGE),
]
_FIRST_TOKEN = "no log-probs: verdict read from the text"
"""How version 0.1.0 ends its note on a verdict that it took from a reply cut after one token.
That may have been the start of other words, so the verdict stands only until it is asked again."""
_UNSOUND = f"coalesce(note, '') LIKE '%{_FIRST_TOKEN}'"
# The same version quoted a server's error body after these words.
_ERROR_BODY = r"(?s)(HTTP \d{3}|not a chat completion): .*"

# What a verdict that is replaced cost was paid, so it carries over.
_SAVE = f"""
INSERT INTO verdicts VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?)
ON CONFLICT (judge, text, second) DO UPDATE SET
    verdict = excluded.verdict, probability_first = excluded.probability_first,
    status = excluded.status, extracted = excluded.extracted, note = excluded.note,
    seconds = excluded.seconds, trained_on = excluded.trained_on, reasoning = excluded.reasoning,
    features = excluded.features,
    tokens = coalesce(tokens + excluded.tokens, excluded.tokens, tokens),
    cost = coalesce(cost + excluded.cost, excluded.cost, cost)
WHERE status = 'failed' OR {_UNSOUND}
"""


def _judge_number(database: Database, judge: JudgeRecord) -> int | None:
    with database.reading():
        found = database.connection.execute(
            "SELECT judge FROM judges WHERE name = ? AND version = ?", (judge.name, judge.version)
        ).fetchone()
    return found[0] if found else None


class Writer:
    """Commits a judge's verdicts as they finish. Only a failed or unsound one is replaced.

    A commit waits for the disk, which allows about 40 a second. Verdicts that come faster than
    that may be ``held`` for the next commit, which is never more than a few commits' time away
    while the judge keeps its pace. One that cost money is never held.
    """

    def __init__(self, database: Database, judge: JudgeRecord, *, held: bool) -> None:
        self._database, self._judge, self._held = database, judge, held
        self._finished: list[tuple[object, ...]] = []
        self._due = 0.0

    def add(
        self,
        subjects: Sequence[Subject],
        verdicts: Sequence[Verdict | PairVerdict],
        trained_on: Sequence[bool],
    ) -> None:
        self._finished += [
            (*subject, *_fields(verdict), bool(trained), *_long_fields(verdict))
            for subject, verdict, trained in zip(subjects, verdicts, trained_on, strict=True)
        ]
        paid = any(verdict.cost for verdict in verdicts)
        if paid or not self._held or time.monotonic() >= self._due:
            self.close()

    def close(self) -> None:
        """Commit what is finished."""
        database, judge, start = self._database, self._judge, time.monotonic()
        if not self._finished:
            return
        with database.writing():
            execute = database.connection.execute
            execute("INSERT OR IGNORE INTO judges VALUES (NULL, ?, ?)", (judge.name, judge.version))
            number = _judge_number(database, judge)
            database.connection.executemany(_SAVE, [(number, *fields) for fields in self._finished])
        self._finished.clear()
        now = time.monotonic()
        self._due = now + min(_PATIENCE * (now - start), _LONGEST_HOLD)


def _fields(verdict: Verdict | PairVerdict) -> tuple[object, ...]:
    said: tuple[object, object]
    if isinstance(verdict, Verdict):
        said, extracted = (verdict.value, None), verdict.extracted
    else:
        said, extracted = (verdict.winner, verdict.probability_first), None
    return (
        *((None, None) if verdict.failed else said),
        verdict.status,
        _storable(extracted),
        _storable(verdict.note or None),
        verdict.seconds,
        verdict.tokens,
        verdict.cost,
    )


def _long_fields(verdict: Verdict | PairVerdict) -> tuple[str | None, str | None]:
    features = isinstance(verdict, Verdict) and verdict.status == "ok" and verdict.features
    written = json.dumps(dict(features), separators=(",", ":")) if features else None
    return _storable(verdict.reasoning or None, None), written


def _storable(text: str | None, longest: int | None = _LONGEST_REMARK) -> str | None:
    return text and text[:longest].encode(errors="replace").decode()


def subjects_of(database: Database, judge: JudgeRecord, index: pd.DataFrame) -> pd.DataFrame:
    """What the judge has to look at for these rows: ``row``, ``text``, ``beside`` and ``side``,
    and the ``second`` that its verdict is kept under."""
    wanted = index["judged"] & ~(index[HARNESS_SCORED] & judge.needs_references)
    if judge.criterion:
        wanted &= database.outcome.criteria_of(index) == judge.criterion
    subjects = database.outcome.subjects(index[wanted], judge.by_correctness)
    second = variables.keyed(database, judge, subjects)
    return subjects.assign(beside=subjects["second"], second=second.to_numpy())


def stored(database: Database, judge: JudgeRecord, columns: str) -> pd.DataFrame:
    """Columns of all that this version of the judge has ever said, by ``text`` and ``second``."""
    found = database.select(
        f"SELECT text, second, {columns} FROM verdicts WHERE judge = ?",
        _judge_number(database, judge),
    )
    if "note" in found and (noted := found["note"].notna()).any():
        found.loc[noted, "note"] = found["note"][noted].str.replace(_ERROR_BODY, r"\1", regex=True)
    return found.astype({"text": int, "second": int})


def missing(database: Database, judge: JudgeRecord, index: pd.DataFrame) -> pd.DataFrame:
    """The distinct subjects that these rows still need, each with its ``status``."""
    subjects = subjects_of(database, judge, index).drop_duplicates(["text", "second"])
    status = f"CASE WHEN {_UNSOUND} THEN 'failed' ELSE status END AS status"
    subjects = subjects.merge(stored(database, judge, status), how="left")
    return subjects[~subjects["status"].isin(["ok", "abstained"])]


def from_first_token(table: pd.DataFrame) -> int:
    """How many of these verdicts are unsound, and wait to be asked for again."""
    if "note" not in table:
        return 0
    return int(table["note"].dropna().astype("str").str.endswith(_FIRST_TOKEN).sum())


def read_live(database: Database, judge: JudgeRecord, index: pd.DataFrame) -> pd.DataFrame:
    """A judge's verdicts on these rows, by ``row``."""
    columns = f"verdict, probability_first, status, extracted, note, {', '.join(EFFORT)}"
    if database.outcome.family == BINARY:
        columns += f", {database.column('verdicts', FEATURES)}"
    found = subjects_of(database, judge, index).merge(stored(database, judge, columns))
    found = found.astype(dict.fromkeys([*EFFORT, "probability_first"], float))
    table = database.outcome.verdicts(found, judge.by_correctness)
    table.insert(1, "judge", judge.name)
    if FEATURES in found and found[FEATURES].notna().any():
        table[FEATURES] = found[FEATURES]
    if judge.on_scale is not None:
        table[ON_SCALE] = judge.on_scale
    return table.assign(judge_version=judge.version)


def read_reasoning(
    database: Database, judges: Sequence[JudgeRecord], index: pd.DataFrame
) -> pd.DataFrame:
    """What these judges wrote about these rows: ``row``, ``judge``, ``shown_first`` for a pair, and
    ``reasoning``. It is read apart from the verdicts, being far longer."""
    names = ["row", "judge", *["shown_first"] * database.outcome.has_opponent]
    parts = [pd.DataFrame(columns=[*names, "reasoning"])]
    for judge in (judge for judge in judges if judge.source == "live"):
        subjects = subjects_of(database, judge, index)
        found = database.select(
            f"SELECT text, second, {database.column('verdicts', 'reasoning')} FROM verdicts "
            "WHERE judge = ? AND text IN (SELECT value FROM json_each(?)) AND reasoning NOTNULL",
            _judge_number(database, judge),
            as_list(subjects["text"].drop_duplicates().tolist()),
        )
        found = subjects.merge(found.astype({"text": int, "second": int}))
        if judge.by_correctness and database.outcome.has_opponent:
            # Its one verdict on a pair comes from grading each response alone.
            found["reasoning"] = found["side"].str.upper() + ": " + found["reasoning"].astype("str")
            found = found.groupby("row", as_index=False)["reasoning"].agg("\n\n".join)
        parts.append(found.assign(judge=judge.name, shown_first=found.get("side")))
    for digest in database.get("imported", {}):
        found = database.select(
            f"SELECT {', '.join(names)}, {database.column('imported', 'reasoning')} FROM imported "
            "JOIN sources USING (source) WHERE digest = ? "
            "AND row IN (SELECT value FROM json_each(?))",
            digest,
            as_list(index["row"].tolist()),
        )
        parts.append(found[found["judge"].isin([j.name for j in judges if j.source != "live"])])
    table = pd.concat(parts, ignore_index=True)[[*names, "reasoning"]]
    table = table.astype(dict.fromkeys(table, "str") | {"row": int})
    return table.drop_duplicates(names, keep="last").dropna(subset="reasoning")


def save_imported(
    database: Database, digest: str, verdicts: pd.DataFrame, rows: Sequence[int]
) -> None:
    """Store a source's verdicts, by ``row``, in place of what it had on these rows."""
    columns = [name for name in (*_IMPORTED, "reasoning") if name in verdicts]
    with database.writing():
        execute = database.connection.execute
        execute("INSERT OR IGNORE INTO sources VALUES (NULL, ?, NULL)", (digest,))
        query = "SELECT source, coalesce(columns, '[]') FROM sources WHERE digest = ?"
        source, before = execute(query, (digest,)).fetchone()
        every = json.dumps(sorted({*columns, *json.loads(before)}))
        execute("UPDATE sources SET columns = ? WHERE source = ?", (every, source))
        execute(
            "DELETE FROM imported WHERE source = ? AND row IN (SELECT value FROM json_each(?))",
            (source, as_list(rows)),
        )
        database.insert("imported", verdicts[["row", *columns]].assign(source=source))


def rows_of_source(database: Database, digest: str) -> pd.Series:
    """Every row, current or not, that verdicts from this file were tied to."""
    query = "SELECT DISTINCT row FROM imported JOIN sources USING (source) WHERE digest = ?"
    return database.select(query, digest)["row"]


def read_imported(database: Database, digest: str) -> pd.DataFrame:
    """A source's verdicts, by ``row``, with the columns that it came with."""
    found = database.select("SELECT source, columns FROM sources WHERE digest = ?", digest)
    columns = [name for name in _IMPORTED if name in json.loads(found["columns"][0])]
    query = f"SELECT row, {', '.join(columns)} FROM imported WHERE source = ?"
    table = database.select(query, int(found["source"][0]))
    types: dict[str, type | str] = dict.fromkeys(
        [*EFFORT, "probability_a", "length", WEIGHT], float
    )
    types |= {"row": int, "verdict": database.outcome.value_type}
    return table.astype({name: types[name] for name in table if name in types})


def read_recorded(database: Database) -> pd.DataFrame:
    """The verdicts of every file that was ever given, oldest first."""
    digests = database.select("SELECT digest FROM sources WHERE digest != ?", HARNESS)["digest"]
    tables = [read_imported(database, digest) for digest in digests]
    return pd.concat(tables) if tables else pd.DataFrame(columns=["row", "judge"])
