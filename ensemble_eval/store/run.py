"""A run as its readers see it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import pandas as pd

from ensemble_eval.errors import InputError
from ensemble_eval.outcomes import Outcome
from ensemble_eval.store import cascade, format_failures, rows, verdicts
from ensemble_eval.store.database import FILE_NAME, Database, EmptyRunError
from ensemble_eval.store.records import JudgeRecord, Settings, Stage
from ensemble_eval.tables import (
    EXACT_JUDGE,
    FEATURES,
    HARNESS_SCORED,
    LOG_LIKELIHOOD,
    MEASURES,
    ON_SCALE,
    QUESTION_WEIGHT,
    TAGS,
    WEIGHT,
)

_ONE_VOTE = ["row", "judge", "shown_first"]


@dataclass(frozen=True)
class Run:
    """The answers or pairs that were last scored in a folder, their verdicts and their labels."""

    path: Path
    database: Database

    @classmethod
    def open(cls, path: str | Path) -> Run:
        """Open a run folder. Nothing that it names is imported, run or contacted."""
        path = Path(path)
        if not cls.exists(path):
            raise InputError(
                f"{path} is not a run folder. Make one with: ensemble-eval score ANSWERS --out RUN"
            )
        run = cls(path, Database(path / FILE_NAME))
        if run.database.get("judges") is None:
            raise EmptyRunError(path)
        return run

    @staticmethod
    def exists(path: Path) -> bool:
        return (path / FILE_NAME).is_file()

    @classmethod
    def begun(cls, path: Path) -> bool:
        """Whether a command has stored its input here."""
        with suppress(EmptyRunError):
            return cls.exists(path) and bool(cls.open(path))
        return False

    @property
    def outcome(self) -> Outcome:
        return self.database.outcome

    @property
    def keys(self) -> list[str]:
        """The columns that name a row."""
        return list(self.outcome.keys)

    @property
    def settings(self) -> Settings:
        stored = self.database.get("settings", {})
        tuples = {name: tuple(value) for name, value in stored.items() if isinstance(value, list)}
        return Settings(**stored | tuples)

    @property
    def judges(self) -> tuple[JudgeRecord, ...]:
        return tuple(JudgeRecord(**judge) for judge in self.database.get("judges", ()))

    @property
    def stages(self) -> tuple[Stage, ...]:
        """The cascade. Empty where every judge sees every row."""
        stages = self.database.get("stages", ())
        return tuple(Stage(tuple(stage["judges"]), tuple(stage["doubtful"])) for stage in stages)

    @property
    def has_text(self) -> bool:
        """Whether any response is there to read. Recorded verdicts need none."""
        found = self.database.select(
            "SELECT 1 FROM rows JOIN texts ON texts.text IN (rows.text, text_b) "
            "WHERE position IS NOT NULL AND response != '' LIMIT 1"
        )
        return len(found) > 0

    def keep_warnings(self, part: str, warnings: list[str]) -> None:
        """Each part of the input keeps its warnings until that part is given anew."""
        self.database.put("warnings", self.database.get("warnings", {}) | {part: warnings})

    def set_panel(self, judges: list[JudgeRecord], stages: tuple[Stage, ...]) -> None:
        with self.database.writing():
            self.database.put("judges", [asdict(judge) for judge in judges])
            self.database.put("stages", [asdict(stage) for stage in stages])

    def index(self) -> pd.DataFrame:
        """The rows' keys, with the numbers by which the store knows them."""
        return rows.read_index(self.database)

    def former(self) -> pd.DataFrame:
        """The same for the rows that have left the input, oldest first."""
        found = self.database.select(
            f"SELECT row, {', '.join(self.keys)}, text, text_b FROM rows WHERE position IS NULL"
        )
        numbers = dict.fromkeys(["row", "text", "text_b"], int)
        return found.astype(dict.fromkeys(self.keys, "str") | numbers)

    def rows(self, keys: pd.DataFrame | None = None, text: bool = True) -> pd.DataFrame:
        """The answers or pairs with their other columns: all, or those of ``keys`` in its order."""
        with self.database.reading():
            index = self.index()
            if keys is not None:
                index = keys[self.keys].drop_duplicates().merge(index)
            return rows.read_columns(self.database, index, text=text)

    def facts(self, also: Sequence[str] = ()) -> pd.DataFrame:
        """The rows with their short columns and ``also`` these, and fingerprints of their texts."""
        with self.database.reading():
            table = rows.read_facts(self.database, self.index())
            if bulky := [name for name in also if name not in table or table[name].hasnans]:
                bulky = [name for name in bulky if name in self.columns()]
                table[bulky] = rows.read_columns(self.database, self.index(), text=True, only=bulky)
        return table

    def columns(self) -> list[str]:
        """The columns that results can be sliced by."""
        others = self.database.select(
            " UNION ".join(
                f"SELECT key FROM rows, json_each({column}) WHERE position IS NOT NULL"
                for column in ("facts", "bulk")
            )
        )
        return [*self.keys, "question", "context", *others["key"]]

    def verdicts(self) -> pd.DataFrame:
        """The panel's verdicts. A row that the cascade skips, or not yet judged, has none."""
        with self.database.reading():
            index = self.index()
            table = self.verdicts_by_row(index, self.judges)
            table = format_failures.as_abstentions(self.database, index, table, self.judges)
            if self.stages:
                table = table.merge(index[["row", *self.outcome.facets]])
                table = cascade.replay(self.outcome, table, self.stages, ["row"])
                table = table.drop(columns=list(self.outcome.facets))
            live = table["judge"].isin([j.name for j in self.judges if j.source == "live"])
            place = pd.Index(index["row"]).get_indexer(table["row"])
            table = table.drop(columns="row").reset_index(drop=True)
            if self.outcome.measures:
                table[MEASURES] = self.outcome.measures
            if index[HARNESS_SCORED].any():
                own = table["judge"].isin([j.name for j in self.judges if j.source == "harness"])
                table[HARNESS_SCORED] = own & index[HARNESS_SCORED].to_numpy()[place]
            if (names := self.outcome.verdict_facts) and live.any():
                wanted = [*names, QUESTION_WEIGHT]
                facts = rows.read_columns(self.database, index, text=False, only=wanted)
                absent = [name for name in (TAGS, QUESTION_WEIGHT) if name in wanted]
                absent = [name for name in absent if facts[name].isna().all()]
                facts = facts.drop(columns=absent).rename(columns={QUESTION_WEIGHT: WEIGHT})
                for name in facts:
                    ours = facts[name].take(place).reset_index(drop=True).where(live.to_numpy())
                    table[name] = table[name].fillna(ours) if name in table else ours
        return pd.concat([index[self.keys].take(place).reset_index(drop=True), table], axis=1)

    def reasoning(self, keys: pd.DataFrame | None = None) -> pd.DataFrame:
        """What the judges wrote about all rows, or those of ``keys``: a line for each verdict that
        has any, with the keys, ``judge``, ``shown_first`` for a pair, and ``reasoning``."""
        with self.database.reading():
            index = self.index()
            if keys is not None:
                index = keys[self.keys].drop_duplicates().merge(index)
            found = verdicts.read_reasoning(self.database, self.judges, index)
        return index[["row", *self.keys]].merge(found).drop(columns="row")

    def verdicts_by_row(self, index: pd.DataFrame, judges: tuple[JudgeRecord, ...]) -> pd.DataFrame:
        """All that these judges have said of these rows, whatever the cascade."""
        database = self.database
        parts = [verdicts.read_live(database, j, index) for j in judges if j.source == "live"]
        if imported := [judge.name for judge in judges if judge.source != "live"]:
            for digest in database.get("imported", {}):
                table = verdicts.read_imported(database, digest)
                parts.append(table[table["judge"].isin(imported) & table["row"].isin(index["row"])])
        if not parts:
            return pd.DataFrame(columns=["row", "judge", "verdict", "status"])
        table = pd.concat([part for part in parts if len(part)] or parts[:1], ignore_index=True)
        if len(database.get("imported", {})) > 1:
            # A file that was added to a run may repeat what an earlier one said.
            table = table.drop_duplicates(table.columns.intersection(_ONE_VOTE), keep="last")
        table = table.astype({"verdict": self.outcome.value_type})
        texts = ["extracted", "note", "shown_first", EXACT_JUDGE, FEATURES]
        for name in table.columns.intersection(texts):
            table[name] = table[name].astype("str").where(table[name].notna())
        if LOG_LIKELIHOOD in table:
            table[LOG_LIKELIHOOD] = table[LOG_LIKELIHOOD] == 1
        if ON_SCALE in table:
            table[ON_SCALE] = table[ON_SCALE].astype("Float64").astype("boolean")
        return table

    def training_texts(self) -> list[int]:
        """The texts that one of the panel's judges was trained on, and votes on."""
        found = self.database.select(
            "SELECT DISTINCT text, name, version FROM verdicts JOIN judges USING (judge) "
            "WHERE trained_on AND status = 'ok'"
        )
        on_the_panel = {(judge.name, judge.version) for judge in self.judges}
        return [text for text, *judge in found.to_numpy() if tuple(judge) in on_the_panel]
