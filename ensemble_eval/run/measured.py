"""What a run measures, where its judges say that it is not whether answers are right."""

from contextlib import suppress

import pandas as pd

from ensemble_eval.errors import InputError
from ensemble_eval.judges.abilities import Asked, offers
from ensemble_eval.judging.panel import Panel
from ensemble_eval.messages import counted, listing
from ensemble_eval.outcomes import OUTCOMES, Outcome, measuring, stated_measure
from ensemble_eval.readers.frames import table_frames
from ensemble_eval.readers.inputs import as_input
from ensemble_eval.readers.schemas import VERDICTS
from ensemble_eval.run.request import Request
from ensemble_eval.store import Run
from ensemble_eval.store.records import FREE_JUDGES
from ensemble_eval.tables import name_rows

OFFER = "To check whether each response is supported by its context, add --judge grounded."


def as_measured(outcome: Outcome, panel: Panel | None, request: Request) -> Outcome:
    """The outcome that the panel or the files of verdicts state, if they state one."""
    records = [member.record for member in panel.members] if panel else []
    stated = {record.name: record.measures for record in records}
    stated |= {str(request.panel): panel.measures if panel else ""} | _recorded(request)
    for who, measure in stated.items():
        if not measure or measure == outcome.measures:
            continue
        asked = measuring(measure, who)
        if outcome is not OUTCOMES["score"]:
            raise InputError(f"{who} measures {measure}, and {_cure(outcome)}")
        if request.out and Run.begun(request.out):
            raise InputError(
                f"{request.out} holds {outcome.holds}, and {who} measures {measure}. Its labels "
                "and verdicts say something else, so give the answers with --out and a new folder."
            )
        outcome = asked
    if panel:
        panel.check_measures(outcome.measures)
    return outcome


def _cure(outcome: Outcome) -> str:
    if outcome.has_opponent:
        return "cannot say which of two responses is better. Use score, which gives the gaps."
    if outcome.weighted:
        return "cannot mark a checklist. Leave it out, or the checklists with --columns rubric=."
    return "cannot judge other criteria. Give it a run of its own, with no scale or criterion."


def _recorded(request: Request) -> dict[str, str]:
    """A first look at each table of verdicts. Its faults are reported when it is imported."""
    found = {}
    for path in filter(lambda path: path.is_file(), request.verdicts):
        with suppress(InputError):
            if not (one := as_input(path)).log:
                with one.file.guard():
                    first = next(table_frames(one.file, VERDICTS, {}), None)
                found[str(path)] = stated_measure(first)
    return found


def about_judges(run: Run, panel: Panel | None) -> list[str]:
    """The judges that neither say what they measure nor take the run's question."""
    if not (measure := run.outcome.measures):
        return []
    asked = [m.record.name for m in (panel.members if panel else ()) if offers(m.judge, Asked)]
    stated = [*asked, *run.database.get("measuring", ())]
    silent = [
        judge.name
        for judge in run.judges
        if not (judge.measures or judge.name in stated) and (panel or judge.source != "live")
    ]
    if free := [name for name in silent if name in FREE_JUDGES]:
        raise InputError(
            f"The verdicts of {free[0]} say whether answers are right, and cannot count towards "
            f"{measure}. Leave them out, and score them apart."
        )
    warning = (
        f"The verdicts of {listing(silent)} count as {measure}, though nothing says that they "
        "measure it. If they say whether an answer is right, leave them out."
    )
    return [warning] * bool(silent)


def about_unchecked(run: Run, verdicts: pd.DataFrame) -> list[str]:
    """The rows on which a judge of the context abstained."""
    if run.outcome.against != "context" or "note" not in verdicts:
        return []
    notes = verdicts["note"].fillna("").astype("str")
    abstained = verdicts[(verdicts["status"] == "abstained") & (notes != "")]
    return [
        f"{judge} abstains on {counted(len(own), 'row')} ({name_rows(own, run.keys)}): {note}. "
        "Those count as neither supported nor unsupported."
        for (judge, note), own in abstained.groupby(["judge", "note"])
    ]
