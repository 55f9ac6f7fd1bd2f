"""What ``train`` learns from: labels by people, by a teacher, or from a run's calibration."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ensemble_eval import readers
from ensemble_eval.cli import console
from ensemble_eval.errors import InputError
from ensemble_eval.judges.training.examples import PEOPLE, Example
from ensemble_eval.labels import log
from ensemble_eval.messages import listed
from ensemble_eval.outcomes import OUTCOMES
from ensemble_eval.readers.cells import as_references
from ensemble_eval.readers.raters import mean_labels
from ensemble_eval.run.pipeline import judged
from ensemble_eval.run.request import Request
from ensemble_eval.run.source import Source
from ensemble_eval.store import Run
from ensemble_eval.store.records import FREE_JUDGES
from ensemble_eval.store.rows import items_of
from ensemble_eval.tables import ANSWER_KEYS
from ensemble_eval.tasks import load_questions

_FREE = (*FREE_JUDGES, "grounded")
_LLMS = ("llm", "vllm", "openai")


def records(paths: Sequence[Path], columns: Sequence[str]) -> list[dict[str, Any]]:
    return [row for path in paths for row in _records(readers.read_answers(path, columns))]


def examples(
    paths: Sequence[Path],
    columns: Sequence[str],
    labels: Sequence[Path],
    teachers: Sequence[str],
    adapts: bool = False,
) -> list[Example]:
    """Every answer, with the best label there is: a given one, or else a judge's probability.

    A recipe that ``adapts`` the shipped judge learns nothing from a free judge's votes.
    """
    files = [path for path in paths if not Run.exists(path)]
    if not files and labels:
        raise InputError(
            "A run has its labels already. Add to them with ensemble-eval score RUN --labels FILE."
        )
    if adapts and (free := [spec for spec in teachers if _kind(spec) in _FREE]):
        raise InputError(
            f"{free[0]} is a free judge, and would teach the shipped one little but its errors. "
            "Name an LLM judge, or add --recipe paper to train a new network on its votes."
        )
    stored = [] if files else teachers
    tables = [_of_run(path, stored, adapts) for path in paths if path not in files]
    if files:
        tables.append(_of_files(files, columns, labels, teachers))
    found = [example for table in tables for example in _examples(table)]
    labelled = sum(example.label is not None for example in found)
    if not labelled and not files:
        raise InputError(
            f"{paths[0]} has no labels and no LLM judge's verdicts, and the free judges cannot "
            f"teach themselves. Label some answers with ensemble-eval label {paths[0]}, or judge "
            f"them once with ensemble-eval score {paths[0]} --judge openai:MODEL."
        )
    if not labelled:
        raise InputError(
            f"{paths[0]}: no answer has a label. Add a label column, --labels FILE or --teacher "
            "SPEC, or name a run folder."
        )
    whose = Counter(e.labelled_by or "judges" for e in found if e.label is not None)
    shares = listed([f"{count:,} by {name}" for name, count in whose.most_common()])
    console.tell(f"Read {len(found):,} answers, {labelled:,} of them with a label: {shares}.")
    return found


def unanswered(paths: Sequence[Path]) -> list[Example]:
    return _examples(pd.DataFrame([row for path in paths for row in load_questions(str(path))]))


def _kind(spec: str) -> str:
    return spec.partition(":")[0]


def _of_run(path: Path, teachers: Sequence[str], adapts: bool) -> pd.DataFrame:
    run = Run.open(path)
    if run.outcome.kind not in ("score", "groundedness"):
        raise InputError(
            f"{path} holds {run.outcome.holds}. An encoder learns from a run made by score, of "
            "right and wrong answers or of groundedness."
        )
    rows = run.rows().drop(columns=["label", "probability"], errors="ignore")
    if run.outcome.kind == "score":
        rows = _without_bare_contexts(rows)
    # Labels that trained an earlier judge are left out of calibration, but are still labels.
    given = mean_labels(log.current(run))
    rows = rows.merge(given, how="left", on=ANSWER_KEYS)
    if adapts or teachers:
        names = _stored_teachers(run, teachers, adapts)
        if set(names) & {name for stage in run.stages[1:] for name in stage.judges}:
            console.warn(
                "The teacher saw only the answers that the cascade passed on. The shipped judge "
                "is at its worst on those, so the comparison flatters the new one."
            )
        verdicts = run.verdicts()
        kinds = [judge.spec or judge.name for judge in run.judges if judge.name in names]
        return _taught(rows, verdicts[verdicts["judge"].isin(names)], kinds)
    graded = Source.of_run(run).calibrate().answers
    taught = graded.loc[graded["vote"].notna(), [*ANSWER_KEYS, "probability"]]
    return rows.merge(taught.rename(columns={"probability": "_taught"}), how="left", on=ANSWER_KEYS)


def _without_bare_contexts(rows: pd.DataFrame, unless: pd.Series | bool = False) -> pd.DataFrame:
    """A context with no reference would make a label of right or wrong pass for one of support."""
    if "context" not in rows:
        return rows
    kept = rows["references"].map(_any_text) | unless
    return rows.assign(context=rows["context"].where(kept, ""))


def _any_text(references: Sequence[str]) -> bool:
    return any(map(str.strip, references))


def _stored_teachers(run: Run, asked: Sequence[str], adapts: bool) -> list[str]:
    """The judges asked for. Failing that its LLMs, and failing those the user's own judges."""
    kinds = {judge.name: _kind(judge.spec or judge.name) for judge in run.judges}
    able = [name for name, kind in kinds.items() if not (adapts and kind in _FREE)]
    names = {judge.spec: judge.name for judge in run.judges} | {name: name for name in kinds}
    for name in asked:
        if names.get(name) not in able:
            raise InputError(
                f"{run.path} has no verdicts by {name} to learn from. Its judges are "
                f"{listed(kinds)}. Add one with ensemble-eval score {run.path} --judge SPEC."
            )
    llms = [name for name in able if kinds[name] in _LLMS]
    own = [judge.name for judge in run.judges if judge.name in able and judge.source != "harness"]
    return [names[name] for name in asked] or llms or own


def _taught(rows: pd.DataFrame, verdicts: pd.DataFrame, specs: Sequence[str]) -> pd.DataFrame:
    """The rows with their teachers' mean verdict."""
    if failed := int((verdicts["status"] == "failed").sum()):
        console.warn(f"The teacher failed on {failed:,} answers, which get no label from it.")
    votes = verdicts.groupby(ANSWER_KEYS, observed=True)["verdict"].mean()
    rows = rows.merge(votes.rename("_taught").reset_index(), how="left", on=ANSWER_KEYS)
    is_free = any(_kind(spec) in _FREE for spec in specs)
    rows["_teacher"] = "" if is_free else listed(sorted(set(verdicts["judge"])))
    return rows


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
        of_support = "context" in rows and not rows["references"].map(_any_text).any()
        if not of_support:
            rows = _without_bare_contexts(rows, unless=rows["label"].notna())
        outcome = OUTCOMES["groundedness" if of_support else "score"]
        rows = _taught(rows, judged(outcome, request).verdicts(), teachers)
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
        source = str(row.get("label_source") or "human") if given else row.get("_teacher") or ""
        by = PEOPLE if source.casefold() == "human" else source
        found.append(
            Example(
                item,
                label,
                row["task"],
                model,
                human,
                folder,
                id=str(row["id"]),
                spans=spans,
                labelled_by=by,
            )
        )
    return found
