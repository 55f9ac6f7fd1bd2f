"""Whether a run is one of ratings, and which criteria each of its answers is rated on."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd

from ensemble_eval.errors import EnsembleEvalWarning, InputError
from ensemble_eval.judging.panel import Panel
from ensemble_eval.judging.panel_files import read_panel
from ensemble_eval.labels import log
from ensemble_eval.messages import listing, shown
from ensemble_eval.outcomes import OUTCOMES, Outcome
from ensemble_eval.outcomes.choice import continued, with_scale
from ensemble_eval.outcomes.on_criteria import naming
from ensemble_eval.readers import Chunk
from ensemble_eval.readers.rubric import UNNAMED, Rubric
from ensemble_eval.run.checklists import ChecklistLayout, has_checklists
from ensemble_eval.run.layout import Layout
from ensemble_eval.run.recorded import Recorded
from ensemble_eval.run.request import Request
from ensemble_eval.store import Run
from ensemble_eval.store.verdicts import HARNESS
from ensemble_eval.tables import ANSWER_KEYS, DEFAULT_KEYS, name_rows

_PLACE = ["task", "criterion"]
NEEDS_A_JUDGE = (
    "The free judges only compare an answer with its reference. To have a question answered, add "
    "an LLM judge, such as --judge openai:MODEL@BASE_URL or --judge llm:MODEL, or --verdicts."
)


def outcome_for(outcome: Outcome, request: Request) -> Outcome:
    """One on criteria, where the request states a scale or a rubric, or its run has one."""
    stated = read_panel(request.panel).rubric if request.panel else None
    if request.scale is not None:
        stated = (stated or Rubric()).under(Rubric.of(request.scale))
    asked = with_scale(outcome, stated, request.panel)
    if stated is None and not outcome.has_opponent and has_checklists(request):
        asked = OUTCOMES["checklist"]
    held = _held_outcome(request.out)
    return continued(held, asked, request.out, keeps_rows=request.keeps) if held else asked


def _held_outcome(path: Path | None) -> Outcome | None:
    if path is None or not Run.begun(path):
        return None
    with closing(Run.open(path).database) as database:
        return database.outcome


def layout_for(
    run: Run, request: Request, outcome: Outcome, panel: Panel | None, recorded: Recorded
) -> Layout:
    if outcome.weighted:
        return ChecklistLayout(run, request, recorded)
    rubric = outcome.rubric
    return RubricLayout(run, request, rubric, panel, recorded) if rubric else Layout()


class RubricLayout(Layout):
    """Makes a row for each criterion of an answer that names none.

    The criteria are those of the rubric, and those that the labels and verdicts name for its task.
    """

    def __init__(
        self,
        run: Run,
        request: Request,
        rubric: Rubric,
        panel: Panel | None,
        recorded: Recorded,
    ) -> None:
        self._run, self._request, self._rubric = run, request, rubric
        self._check_change(panel)
        new = [name for name in rubric.questions if name not in run.outcome.criteria]
        if request.again and new:
            raise InputError(
                f"{run.path} has no rows for {listing(new)}. Score the answers again, with every "
                f"criterion and --out {run.path}: stored verdicts are not paid for twice."
            )
        stored = run.database.select(
            "SELECT DISTINCT task, criterion FROM rows WHERE row IN (SELECT row FROM labels)"
        )
        self._check_labelled(stored["criterion"].unique())
        self._warn_of_rescaled(stored["criterion"].unique())
        held = run.index()[_PLACE].drop_duplicates() if request.keeps else stored
        self._store(held["criterion"])
        self._labels = {path: self._labelled(path) for path in request.labels}
        # What people rated decides whether a tool's metrics are criteria, or judges of one.
        self._store(name for table in self._labels.values() for name in table["criterion"])
        parts = [held, *self._labels.values(), *map(recorded, request.verdicts)]
        self._named = pd.concat([naming(part)[_PLACE].drop_duplicates() for part in parts])
        self._store(self._named["criterion"])
        rates = panel is not None and any(not m.record.by_correctness for m in panel.members)
        mentioned = () if rates else set(self._named["criterion"])
        self._everywhere = [one.name for one in self._rubric.criteria if one.name not in mentioned]
        self._unrated = [] if rates else self._everywhere

    def _store(self, found: Iterable[str]) -> None:
        self._rubric = self._rubric.knowing(found)
        self._run.database.outcome = self._run.outcome.restored(self._rubric.record())
        self._run.database.put("outcome", self._rubric.record())

    def _check_change(self, panel: Panel | None) -> None:
        """Judges' ratings were given under the old rubric, and mean nothing under the new."""
        run, request = self._run, self._request
        sources = {judge.source for judge in run.judges}
        in_the_input = HARNESS in run.database.get("imported", {})
        if not request.keeps or not (in_the_input or ("live" in sources and not panel)):
            return
        for name in run.index()["criterion"].unique():
            old, new = run.outcome.scale_of(name), self._rubric[name]
            if old.yes and old != new and "live" in sources and not panel:
                raise InputError(
                    f"The judges of {run.path} answered another question for {shown(name)}. To "
                    "ask them this one, name them again with --judge or --panel."
                )
            if old.scale != new.scale or (old != new and "live" in sources and not panel):
                raise InputError(
                    f"The judges of {run.path} rated {shown(name)} on the scale {old.scale}, and "
                    f"the rubric has changed. Score the answers again with --out {run.path}."
                )

    def _check_labelled(self, labelled: Iterable[str]) -> None:
        """Labels keep their criterion in the run, and keep what a 1 means."""
        run, now = self._run, {one.name: one.yes for one in self._rubric.criteria}
        for name in labelled:
            if (was := run.outcome.scale_of(name).yes) and now.get(name) != was:
                flag = "--failure" if was == "failure" else "--criterion"
                raise InputError(
                    f"{run.path} holds labels of {shown(name)}. State it again with {flag}, or "
                    "give --out another folder."
                )

    def _warn_of_rescaled(self, labelled: Iterable[str]) -> None:
        for name in labelled:
            with suppress(InputError):  # a criterion that the new rubric drops
                was, now = self._run.outcome.scale_of(name), self._rubric[name]
                if was.yes and was != now:
                    warnings.warn(
                        f"{self._run.path} holds labels of {shown(name)} that answered "
                        f"{shown(was.description)}, and they still count. If the new question "
                        "asks something else, give it another name.",
                        EnsembleEvalWarning,
                        stacklevel=1,
                    )
                if (old := was.scale) != (new := now.scale):
                    warnings.warn(
                        f"{self._run.path} holds labels of {shown(name)} that were given on the "
                        f"scale {old}, and they now count as they are on {new}. If people rate on "
                        "another scale now, score into a new folder.",
                        EnsembleEvalWarning,
                        stacklevel=1,
                    )

    def _labelled(self, path: Path) -> pd.DataFrame:
        """A first look at a file of labels. Its faults are reported when it is imported."""
        with warnings.catch_warnings(), suppress(InputError):
            warnings.simplefilter("ignore", EnsembleEvalWarning)
            table = self._run.outcome.read.labels(path, self._request.columns)
            return table.dropna(subset="label")[_PLACE].drop_duplicates()
        return pd.DataFrame(columns=_PLACE)

    def chunks(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        for chunk in chunks:
            rows, scores, named = chunk.rows, chunk.verdicts, self._named
            if scores is not None:
                named = pd.concat([named, naming(scores)[_PLACE].drop_duplicates()])
                self._unrated = [n for n in self._unrated if n not in set(scores["criterion"])]
            wanted = self._by_task(rows["task"].unique(), named)
            if self._request.inputs or self._request.table is not None:
                rows = self._spread(rows, wanted)
            else:
                rows = self._completed(rows, wanted)
            self._store(rows["criterion"].unique())
            if scores is not None:
                scores = self._run.outcome.spread(scores, rows)
            yield replace(chunk, rows=rows, verdicts=scores)

    def _by_task(self, tasks: Iterable[str], named: pd.DataFrame) -> pd.DataFrame:
        places = []
        for task in tasks:
            own = named[named["task"].isin([task, DEFAULT_KEYS["task"]])]
            names = [*self._everywhere, *(own if len(own) else named)["criterion"]]
            places += [(task, name) for name in dict.fromkeys(names or [UNNAMED])]
        return pd.DataFrame(places, columns=_PLACE, dtype="str")

    def _spread(self, rows: pd.DataFrame, wanted: pd.DataFrame) -> pd.DataFrame:
        spread = self._run.outcome.spread(rows, wanted)
        if "criterion" in rows:
            self._unrated = [n for n in self._unrated if n not in set(rows["criterion"])]
        if len(spread) > len(rows) and "label" in rows and rows["label"].notna().any():
            raise InputError(_which_criterion(self._request.first, wanted["criterion"]))
        return spread

    def _completed(self, keys: pd.DataFrame, wanted: pd.DataFrame) -> pd.DataFrame:
        """The rows of recorded verdicts, and those of the criteria that no verdict names."""
        answers = keys[ANSWER_KEYS].drop_duplicates()
        general = keys[keys["criterion"] == UNNAMED][ANSWER_KEYS]
        unjudged = wanted.merge(keys[_PLACE].drop_duplicates(), "left", indicator=True)
        unjudged = unjudged[unjudged.pop("_merge") == "left_only"]
        parts = [keys.merge(wanted), general.merge(wanted), answers.merge(unjudged)]
        return pd.concat(parts).drop_duplicates(ignore_index=True)

    def check(self) -> None:
        run, index = self._run, self._run.index()
        held = list(index["criterion"].unique())
        for path, table in self._labels.items():
            theirs = list(table["criterion"].unique())
            if theirs == [UNNAMED] and UNNAMED not in held and len(held) > 1:
                raise InputError(_which_criterion(path, held))
            if held == [UNNAMED] and len(theirs) > 1:
                raise InputError(
                    f"{path} rates {listing(theirs)}, and {run.path} has no criteria. Score the "
                    f"answers again, with --labels {path} --out {run.path}."
                )
        unrated = [name for name in self._unrated if name in held and len(held) > 1]
        warning = f"No verdict or label names {listing(unrated)}. Check its spelling."
        if set(unrated) & set(self._rubric.questions):
            warning += f" {NEEDS_A_JUDGE}"
        run.keep_warnings("criteria", [warning] if unrated and not self._request.keeps else [])

    def check_labels(self) -> None:
        run = self._run
        for name, own in log.current(run).groupby("criterion"):
            scale = run.outcome.scale_of(str(name))
            if len(off := own[~own["label"].between(scale.low, scale.high)]):
                raise InputError(
                    f"{run.path} holds the label {off['label'].iloc[0]:g} "
                    f"({name_rows(off.head(1), run.keys)}), which is off the scale {scale.scale}. "
                    "Keep the run's scale, or use another folder."
                )


def _which_criterion(file: object, criteria: Iterable[str]) -> str:
    return (
        f"{file}: nothing says which of {listing(list(dict.fromkeys(criteria)))} its labels are "
        "on. Add a criterion column, or give each criterion a column of its own name in a file "
        "for --labels."
    )
