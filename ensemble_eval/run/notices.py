"""What a user should hear about a run's input, labels and judging."""

import pandas as pd

from ensemble_eval.judges.errors import JudgeError
from ensemble_eval.judges.last_answer import ONLY_A_CALL
from ensemble_eval.judges.llm.turns import CUT_NOTE, LAST_ANSWER_NOTE
from ensemble_eval.judging.panel import Panel
from ensemble_eval.labels import log, sheets
from ensemble_eval.messages import counted
from ensemble_eval.run.harness import about_disagreement
from ensemble_eval.run.measured import about_unchecked
from ensemble_eval.store import Run, verdicts
from ensemble_eval.tables import name_rows

_UNSEEN = {
    CUT_NOTE: "{judge} gave {rows} on texts with parts left out, as each verdict's note says. "
    "To show all, use a model with more context, or a higher max_characters.",
    LAST_ANSWER_NOTE: "{judge} gave {rows} on only the last answer of a conversation. To show it "
    "every turn, put the variable 'conversation' in its prompt.",
}


def about_input(run: Run) -> list[str]:
    kept = [text for part in run.database.get("warnings", {}).values() for text in part]
    return kept + log.about_unused(run) + sheets.about_unread(run)


def about_run(run: Run, table: pd.DataFrame) -> list[str]:
    """All the warnings about a run with these verdicts, gravest first."""
    warnings = about_disagreement(run, table) + about_input(run)
    if unfinished := run.database.get("unfinished"):
        warnings.append(
            f"{unfinished} These figures rest on the verdicts so far. "
            "Repeat that command to judge the rest."
        )
    live = [judge.name for judge in run.judges if judge.source == "live"]
    if cut := verdicts.from_first_token(table):
        warnings.append(
            f"An earlier version read {counted(cut, 'verdict')} from the first token of a reply, "
            "which may have gone on to say the opposite. Repeat the command that judged this run: "
            "it asks for those again, and for no others."
        )
    warnings += _about_unseen(run, table) + _about_calls(table, run.outcome.answer_keys)
    warnings += about_unchecked(run, table)
    failed = table[(table["status"] == "failed") & table["judge"].isin(live)]
    return warnings + [
        f"{judge} failed on {counted(len(own), 'row')}, which count as missing, not as wrong. "
        f"Repeat the command to retry them. The first failure: {own['note'].fillna('').iloc[0]}"
        for judge, own in failed.groupby("judge", sort=False)
    ]


def _about_unseen(run: Run, table: pd.DataFrame) -> list[str]:
    """The texts that a judge did not see whole. An extractor needs only a response's end."""
    notes = table.reindex(columns=["judge", "note"]).dropna().astype("str")
    notes = notes[~notes["judge"].isin([one.name for one in run.judges if one.needs_references])]
    return [
        warning.format(judge=judge, rows=counted(len(own), "verdict"))
        for note, warning in _UNSEEN.items()
        for judge, own in notes[notes["note"].str.contains(note, regex=False)].groupby("judge")
    ]


def _about_calls(table: pd.DataFrame, keys: list[str]) -> list[str]:
    """A model that gives up on its hard questions in this way would look better than it is."""
    calls = table.loc[table.reindex(columns=["note"])["note"] == ONLY_A_CALL, keys]
    if (calls := calls.drop_duplicates()).empty:
        return []
    return [
        f"The free judges abstain on {counted(len(calls), 'row')} whose last reply is a tool call "
        f"({name_rows(calls, keys)}), so those count as neither right nor wrong. To grade them, "
        "add an LLM judge or label them."
    ]


def check_judges_worked(run: Run, panel: Panel) -> None:
    """Figures that silently lack a judge are not the ones that were asked for."""
    stopped = run.database.get("unfinished")
    for judge in (member.record for member in panel.members):
        subjects = verdicts.subjects_of(run.database, judge, run.index())
        said = subjects.merge(verdicts.stored(run.database, judge, "status, note"))
        if len(said) and (said["status"] == "failed").all():
            raise JudgeError(
                f"{judge.name} failed on every row. The first failure: {said['note'].iloc[0]}\n"
                "What the other judges said is stored. Mend this one or leave it out, and repeat "
                "the command." + (f"\n{stopped}" if stopped else "")
            )
