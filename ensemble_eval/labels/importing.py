"""Bringing labels into a run, from tables and from the sheets that ``label`` wrote."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from ensemble_eval.labels import finding, log, saves, sheets
from ensemble_eval.labels.matching import file_digest, match
from ensemble_eval.messages import Tell, counted
from ensemble_eval.readers.raters import names_in
from ensemble_eval.store import Run


def take_labels(
    run: Run,
    tell: Tell,
    files: Sequence[Path] = (),
    columns: Sequence[str] = (),
    inputs: Sequence[Path] = (),
    raters: Mapping[Path, str] | None = None,
) -> list[str]:
    """Store the labels of the run's own sheets and of these files, some of them one rater's.

    Returns warnings. The run keeps each file's until that file is read again.
    """
    warnings = []
    waiting = {path.resolve(): path for path in finding.waiting(run)}
    paths = waiting | {path.resolve(): path for path in files}
    named = {path.resolve(): rater for path, rater in (raters or {}).items()}
    for place, path in paths.items():
        name, rater = finding.logged_name(run, path), named.get(place, "")
        sheets.attribute(run, path, rater, columns, keep=place in waiting)
        table, said = sheets.read(run, path)
        if table is None and path in files:
            is_input = place in map(Path.resolve, inputs)
            table, said = _from_table(run, path, rater, columns, is_input)
        if table is not None:
            if not saves.is_save(table):
                new = log.add(run, table, name, file_digest(path))
            else:
                new = _from_save(run, table, path, tell)
                # The name now stays with the browser. The next save here may be another's.
                sheets.attribute(run, path, "", (), keep=False)
                if table.empty and path in files:
                    tell(f"{path} adds nothing: the run has this save of the page, or a later one.")
            if len(new):
                tell(f"Stored {counted(len(new), 'new label')} from {path}.")
            said += log.about_revisions(run, new, str(path))
            run.keep_warnings(f"labels in {name}", said)
        warnings += said
    return warnings


def _from_save(run: Run, lines: pd.DataFrame, path: Path, tell: Tell) -> pd.DataFrame:
    """Log what a page saved. Returns the labels that no earlier save had given."""
    if lines.empty:
        return lines.assign(revised=False)
    before, digest = log.standing(run)[["row", "rater", "label"]], file_digest(path)
    saves.supersede(run, lines)
    new = pd.concat(log.add(run, own, str(name), digest) for name, own in lines.groupby("source"))
    kept = log.standing(run)[["row", "rater"]]
    if undone := len(log.without(before.merge(lines[lines["label"].isna()][["row"]]), kept)):
        tell(f"Took back {counted(undone, 'label')}, undone in {path}.")
    return log.without(new, before)


def _from_table(
    run: Run, path: Path, rater: str, columns: Sequence[str], is_input: bool
) -> tuple[pd.DataFrame, list[str]]:
    table = run.outcome.read.labels(path, columns).dropna(subset="label")
    table = table.assign(rater=names_in(table, rater))
    table = table.drop_duplicates([*run.keys, "rater"], keep="last")
    if table.empty:
        return table.assign(row=0), [f"{path} holds no labels: its label column is empty."]
    given, systems = log.history(run), list(run.outcome.systems)
    # A file that was rewritten for a model of another name is a new file.
    renamed = run.former().merge(run.index()[systems].drop_duplicates(), "left", indicator=True)
    renamed = given["given_to"].isin(renamed.query("_merge == 'left_only'")["row"])
    same = (given["source"] == finding.logged_name(run, path)) & ~renamed
    same |= given["source_digest"] == file_digest(path)
    # Labels that lie beside their answers cannot be stale.
    table, warnings = match(run, table, path, "label", given["given_to"][same & (not is_input)])
    return run.outcome.settled(table), warnings
