"""What ``train`` learns from: labels by people, by a teacher, or from a run's calibration."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ensemble_eval import readers
from ensemble_eval.cli import console
from ensemble_eval.errors import InputError
from ensemble_eval.judges.training.examples import Example
from ensemble_eval.labels import log
from ensemble_eval.outcomes import OUTCOMES
from ensemble_eval.readers.cells import as_references
from ensemble_eval.readers.raters import mean_labels
from ensemble_eval.run.pipeline import judged
from ensemble_eval.run.request import Request
from ensemble_eval.run.source import Source
from ensemble_eval.store import Run
from ensemble_eval.store.rows import items_of
from ensemble_eval.tables import ANSWER_KEYS
from ensemble_eval.tasks import load_questions


def records(paths: Sequence[Path], columns: Sequence[str]) -> list[dict[str, Any]]:
    return [row for path in paths for row in _records(readers.read_answers(path, columns))]


def examples(
    paths: Sequence[Path], columns: Sequence[str], labels: Sequence[Path], teachers: Sequence[str]
) -> list[Example]:
    """Every answer, with the best label there is: a given one, or else a judge's probability."""
    files = [path for path in paths if not Run.exists(path)]
    if not files and (labels or teachers):
        raise InputError(
            "A run has its labels and judges already. Add to them with ensemble-eval score RUN."
        )
    tables = [_of_run(path) for path in paths if path not in files]
    if files:
        tables.append(_of_files(files, columns, labels, teachers))
    found = [example for table in tables for example in _examples(table)]
    labelled = sum(example.label is not None for example in found)
    if not labelled:
        raise InputError(
            f"{paths[0]}: no answer has a label. Add a label column, --labels FILE or --teacher "
            "SPEC, or name a run folder."
        )
    console.tell(f"Read {len(found):,} answers, {labelled:,} of them with a label.")
    return found


def unanswered(paths: Sequence[Path]) -> list[Example]:
    return _examples(pd.DataFrame([row for path in paths for row in load_questions(str(path))]))


def _of_run(path: Path) -> pd.DataFrame:
    run = Run.open(path)
    if run.outcome is not OUTCOMES["score"]:
        raise InputError(
            f"{path} compares pairs or holds ratings. An encoder learns from a run made by score, "
            "of right and wrong answers."
        )
    graded = Source.of_run(run).calibrate().answers
    rows = run.rows().drop(columns=["label", "probability"], errors="ignore")
    # Labels that trained an earlier judge are left out of calibration, but are still labels.
    given = mean_labels(log.current(run))
    rows = rows.merge(given, how="left", on=ANSWER_KEYS)
    taught = graded.loc[graded["vote"].notna(), [*ANSWER_KEYS, "probability"]]
    return rows.merge(taught.rename(columns={"probability": "_taught"}), how="left", on=ANSWER_KEYS)


def _of_files(
    paths: Sequence[Path], columns: Sequence[str], labels: Sequence[Path], teachers: Sequence[str]
) -> pd.DataFrame:
    if not labels and not teachers:
        tables = (readers.read_answers(p, columns).assign(_folder=p.parent.name) for p in paths)
        return pd.concat(tables, ignore_index=True)
    rows = readers.read_answers(list(paths), columns)
    if "label" not in rows:
        rows["label"] = float("nan")
    for path in labels:
        given = mean_labels(readers.read_labels(path))
        found = rows[ANSWER_KEYS].merge(given, how="left", on=ANSWER_KEYS)["label"]
        if found.isna().all():
            raise InputError(
                f"{path}: no label has the task, id and model of an answer. Check those columns."
            )
        if stray := len(given) - found.count():
            console.warn(f"{path}: {stray:,} labels match no answer, and are left out.")
        rows["label"] = found.fillna(rows["label"])
        if "label_source" in rows:
            rows["label_source"] = rows["label_source"].where(found.isna(), "human")
    if teachers:
        request = Request(inputs=paths, columns=columns, judges=teachers)
        verdicts = judged(OUTCOMES["score"], request).verdicts()
        if failed := int((verdicts["status"] == "failed").sum()):
            console.warn(f"The teacher failed on {failed:,} answers, which get no label from it.")
        votes = verdicts.groupby(ANSWER_KEYS, observed=True)["verdict"].mean()
        rows = rows.merge(votes.rename("_taught").reset_index(), how="left", on=ANSWER_KEYS)
    return rows


def _records(table: pd.DataFrame) -> list[dict[str, Any]]:
    return table.astype(object).where(table.notna(), None).to_dict("records")


def _examples(table: pd.DataFrame) -> list[Example]:
    found = []
    for item, row in zip(items_of(table, "response"), _records(table), strict=True):
        given = row.get("label") is not None
        label = row["label"] if given else row.get("_taught")
        human = given and row.get("label_source") != "rule"
        model, folder = row.get("model") or "", row.get("_folder") or ""
        spans = tuple(as_references(row.get("spans"), written_out=True))
        found.append(
            Example(item, label, row["task"], model, human, folder, id=str(row["id"]), spans=spans)
        )
    return found
