"""A run that grows with ``--add``: its steps, and whether the judges hold up over them."""

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise

import numpy as np
import pandas as pd

from ensemble_eval.calibration.data import majority
from ensemble_eval.calibration.shares import combine, share
from ensemble_eval.calibration.weights import design_weights
from ensemble_eval.errors import InputError
from ensemble_eval.estimation.vote_table import VoteTable
from ensemble_eval.messages import Tell, counted, listing
from ensemble_eval.readers import Chunk
from ensemble_eval.run.periods import as_later_periods
from ensemble_eval.run.request import Request
from ensemble_eval.store import Run
from ensemble_eval.tables import DEFAULT_KEYS, name_rows

_FALSE_ALARMS = 0.05
_UNNAMED = DEFAULT_KEYS["model"]
_FILE_TYPE = re.compile(r"(?<=.)\.[a-z]+(\.gz)?$", re.I)


def steps(run: Run) -> list[tuple[int, str]]:
    """For each addition: how many rows the run held before it, and the name of its first file."""
    return [(start, name) for start, name in run.database.get("steps", ())]


def additions(run: Run, request: Request, chunks: Iterable[Chunk], tell: Tell) -> Iterator[Chunk]:
    """The chunks as they are added. A nameless model that answers held questions is a new one."""
    held, chunks = run.index(), as_later_periods(run, request, chunks)
    if not request.inputs:
        for chunk in chunks:
            # Recorded verdicts bring no text, so they must not stand in for rows that have one.
            rows = chunk.rows.merge(held[run.keys], "left", indicator=True)
            yield Chunk(rows[(rows.pop("_merge") == "left_only") | (not run.has_text)])
        return
    # A command that is repeated must not take its own rows for earlier ones.
    start = next((start for start, file in steps(run) if file == str(request.first)), None)
    name, named = None, []
    for chunk in chunks:
        later = request.period_column(run, chunk.rows.columns)
        if later or "model" not in chunk.rows or (chunk.rows["model"] != _UNNAMED).any():
            yield chunk
            continue
        if name is None:
            name = _name(run, request, held[:start], chunk.rows)
            tell(f"{request.first} names no model, so its answers are added as {name!r}.")
        named.append(chunk.rows[["task", "id"]])
        yield chunk.of_model(name)
    if name not in (None, _UNNAMED):
        _check_same_model(run, request, held[held["model"] == name], pd.concat(named))


def _name(run: Run, request: Request, held: pd.DataFrame, rows: pd.DataFrame) -> str:
    """The file's own, unless it has more questions for a run's only model, which is no baseline."""
    alone = (held["model"] == _UNNAMED).all() and len(held)
    compared = request.baseline or run.database.get("baseline")
    if alone and not compared and rows[run.keys].merge(held).empty:
        return _UNNAMED
    path = request.inputs[0].resolve() if request.inputs[0].is_dir() else request.inputs[0]
    # Only what says how a file is written goes: ckpt-0.5.jsonl.gz is ckpt-0.5.
    return path.name if path.is_dir() else _FILE_TYPE.sub("", path.name)


def _check_same_model(run: Run, request: Request, held: pd.DataFrame, read: pd.DataFrame) -> None:
    """A file that has a held model's name is that model only if it has all of its questions."""
    if len(held[["task", "id"]].merge(read.drop_duplicates())) < len(held):
        raise InputError(
            f"{request.first} names no model, and {run.path} holds other questions under its "
            f"name, {held['model'].iloc[0]!r}. Rename the file if it is another model, or give "
            "it a model column if it is the same."
        )


def close_step(run: Run, request: Request, start: int) -> None:
    """Check and record what was added to a run that held ``start`` rows."""
    index = run.index()
    if (again := index.duplicated(run.keys)).any():
        raise InputError(
            f"{request.first}: {run.path} already holds another text for "
            f"{counted(int(again.sum()), 'row')} ({name_rows(index[again], run.keys)}), and --add "
            "changes nothing that is held. Give the new model a name of its own, or the new "
            "samples a repeat column."
        )
    added = set(index[start:][list(run.outcome.systems)].to_numpy().ravel())
    if request.rule.asked and added == {request.baseline}:
        raise InputError(
            f"{request.first} would only add to the baseline, {request.baseline!r}, and the gate "
            "would test nothing. Give the new model a name of its own, or leave out the gate."
        )
    if len(index) > start:
        run.database.put("steps", [*steps(run), (start, str(request.first))])


def models_in_order(run: Run) -> list[str]:
    return list(pd.unique(run.index()[list(run.outcome.systems)].to_numpy().ravel()))


def about_drift(run: Run, vote_table: VoteTable) -> list[str]:
    """Warnings where the labels of an addition show the judges erring otherwise than before."""
    votes, starts = vote_table.votes, [start for start, _ in steps(run)]
    if not starts or not run.outcome.family.probabilities or not votes.labelled.any():
        return []
    keys = vote_table.keys[votes.labelled]
    place = keys.merge(run.index().reset_index(), how="left")["index"].to_numpy()
    error = (majority(votes.score) - votes.label)[votes.labelled]
    weight, question = design_weights(votes), votes.question[votes.labelled]
    faults = {"pass wrongly": np.maximum(error, 0), "fail wrongly": np.maximum(-error, 0)}
    alpha = _FALSE_ALARMS / len(starts)
    warnings = []
    for start, end in pairwise([*starts, np.inf]):
        new, old = (start <= place) & (place < end), place < start
        for fault, values in faults.items():
            now, then = (
                share(np.where(rows, values, np.nan), weight, question).interval(alpha)
                for rows in (new, old)
            )
            if combine([(1, now), (-1, then)]).lower > 0:
                models = pd.unique(keys[new][list(run.outcome.systems)].to_numpy().ravel())
                warnings.append(
                    f"The judges have drifted: by the labels, they {fault} {now.estimate:.0%} of "
                    f"the rows added with {listing(models, 3)}, against {then.estimate:.0%} "
                    "before. Earlier labels say little about those rows: label more of them, "
                    "and use --method strict."
                )
    return warnings
