"""The three ways in which ``label`` hands a round out: a web page, the terminal and sheets."""

import os
import shlex
import sys
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ensemble_eval.cli import console
from ensemble_eval.errors import InputError
from ensemble_eval.labels import finding, instructions, log, resuming, rounds, sheets
from ensemble_eval.labels.importing import take_labels
from ensemble_eval.labels.terminal import label_here
from ensemble_eval.messages import counted, listing
from ensemble_eval.run.margins import Rule
from ensemble_eval.store import Run, folder
from ensemble_eval.writing import write_whole

_NO_TEXT = (
    "This run has no responses to show a labeller. With --budget N --json you get the picks' "
    "keys, to look the text up elsewhere."
)


@dataclass
class Labelling:
    run: Run
    budget: int | None
    raters: list[str]
    overlap: float | None
    gap: list[str]
    """A baseline and any models. Where none is given, that of the rows that are taken up again."""
    seed: int | None
    instructions: str | None

    @property
    def rater(self) -> str:
        return self.raters[0] if self.raters else ""

    def in_browser(self, usual: int, port: int | None) -> None:
        from ensemble_eval.labels.page import server, session

        if not self.run.has_text:
            raise InputError(_NO_TEXT)
        with server.listen(port, repr((self.run.path.resolve(), self.rater))) as listener:
            with self._held() as held:
                picks = self._session(held, usual, session.SOURCE)
            gate = self._gate_progress if self.gap else None
            annotation = session.AnnotationSession(
                self.run, self.rater, picks, self.budget or usual, self._another, self._widths, gate
            )
            server.serve(annotation, listener, _open, console.warn)
        _say(f"\nThe run has {counted(len(log.current(self.run)), 'label')}.")
        self._what_next("--browser", annotation.ended)

    def in_terminal(self) -> None:
        with self._held() as held:
            picks = self._session(held)
        self._what_next("--terminal", label_here(self.run, picks, console.out, self.rater))

    def on_sheets(self, sheet: Path | None, as_json: bool) -> None:
        is_page = sheet is not None and finding.is_page(sheet)
        if is_page and not self.run.has_text:
            raise InputError(_NO_TEXT)
        with self._held() as held:
            path = sheet or held.path / f"{finding.STEM}-{rounds.next_round(held)}.csv"
            # The picks are stored first: a sheet whose ids the run did not know would waste work.
            with held.database.writing():
                picks = self._begin(held, self.budget) if self.budget else self._waiting(held)
                written = sheets.shares(picks, path)
                for name in written:
                    sheets.check_sheet_name(name)
                    finding.expect(held, name)
            for name, own in written.items():
                (_write_page if is_page else _write_table)(held, own, name)
        if as_json:
            return self._print_picks(picks, list(map(str, written)))
        for name, own in written.items():
            _say(f"Wrote {len(own)} rows to {name}")
        if is_page:
            saved = shlex.quote(f"{next(iter(written)).stem}.json")
            _say("It opens in any browser, with no network. Its 'Save labels' gives a file.")
            _say(f"When that comes back, run: {self._scoring} --labels {saved}")
        else:
            _say(f"Fill in the label column with {self.run.outcome.words.fill}.")
            if self.instructions:
                _say("A sheet has no place for the instructions, so send them with it.")
            _say("Work from the top: half a sheet still helps.")
            _say(f"Save it in place, then run: {self._scoring}")

    @contextmanager
    def _held(self) -> Iterator[Run]:
        with folder.claim(self.run.path, self.run.outcome, console.tell) as held:
            # The sheets that came back are taken in first, so that no row is asked for twice.
            with held.database.writing():
                for warning in take_labels(held, console.tell):
                    console.warn(warning)
                if self.instructions is not None:
                    instructions.keep(held, self.instructions)
            yield held

    def _begin(self, held: Run, budget: int) -> pd.DataFrame:
        if not held.has_text:
            console.warn(_NO_TEXT)
        with held.database.writing():
            return rounds.begin_round(
                held, budget, self.seed, self.gap, console.tell, self.raters, self.overlap
            )

    def _mind_others(self, held: Run) -> None:
        """For one who has no rows of their own, and may have left out or mistyped their name."""
        others = sorted(set(rounds.waiting(held)["rater"]))
        if not others or {"", self.rater} & set(others):
            return
        said = (
            f"The rows that wait were given to {listing(others)}. If one of them is you, use that "
            f"name, as in --rater {shlex.quote(others[0])}."
        )
        if not self.rater:
            raise InputError(f"{said} Or pick other rows, as in --budget 30.")
        console.warn(said)

    def _session(self, held: Run, usual: int | None = None, source: str = "") -> pd.DataFrame:
        """The rows for one person to label now. A command that is repeated goes on with its own.

        With no budget and no row waiting, ``usual`` rows are picked. Those that were labelled at
        ``source`` are shown again among the rest.
        """
        options = {name: getattr(self, name) for name in ("budget", "gap", "seed", "overlap")}
        if self.budget:
            left = resuming.interrupted(held, self.rater, options)
        elif (left := self._suitable(held, rounds.waiting(held, self.rater))).empty:
            self._mind_others(held)
        if len(left):
            console.tell(f"Going on with the {counted(len(left), 'row')} still to label.")
            picks = resuming.as_it_was_left(held, left, self.rater, source) if source else left
            self.gap = self.gap or resuming.gap_of(held, picks)
        elif budget := self.budget or usual:
            picks = self._begin(held, budget)
        else:
            raise self._none_waits(held)
        resuming.begin_session(held, self.rater, picks, None if len(left) else options)
        return picks

    def _another(self, budget: int) -> pd.DataFrame:
        with self._held() as held:
            picks = self._begin(held, budget)
            resuming.begin_session(held, self.rater, picks, None)
        return picks

    def _widths(self, path: Path, picks: pd.DataFrame, rater: str) -> dict[str, Any]:
        from ensemble_eval.views.conclusion.narrowing import narrowing

        return narrowing(path, picks, rater, self.gap)

    def _gate_progress(self) -> dict[str, Any]:
        from ensemble_eval.views.conclusion.narrowing import gate_progress

        return gate_progress(self.run.path, self.gap)

    def _suitable(self, held: Run, picks: pd.DataFrame) -> pd.DataFrame:
        return resuming.picked_with(held, picks, self.gap, self.seed, self.overlap)

    def _waiting(self, held: Run) -> pd.DataFrame:
        """Everybody's, or those that the named raters may label."""
        own = [rounds.waiting(held, rater).assign(rater=rater) for rater in self.raters]
        picks = self._suitable(held, pd.concat(own or [rounds.waiting(held)]))
        if picks.empty:
            raise self._none_waits(held)
        self.gap = self.gap or resuming.gap_of(held, picks)
        return picks.reset_index(drop=True)

    def _none_waits(self, held: Run) -> InputError:
        given = {"--baseline": self.gap or None, "--seed": self.seed, "--overlap": self.overlap}
        flags = " and ".join(flag for flag, value in given.items() if value is not None)
        if flags and len(rounds.waiting(held, self.rater or None)):
            return InputError(
                f"The rows that wait were not picked with this {flags}. To pick such rows, add "
                f"--budget 30. To go on with those that wait, leave out {flags}."
            )
        return InputError("No picked row is waiting for a label. Pick more, as in --budget 30.")

    @property
    def _scoring(self) -> str:
        """The command that uses the labels, with the gate that they are to decide."""
        words = ["ensemble-eval", self.run.outcome.command, str(self.run.path)]
        if self.gap:
            words += ["--baseline", self.gap[0], *Rule(**self.run.database.get("gate", {})).flags]
        elif baseline := self.run.database.get("baseline"):
            from ensemble_eval.run.gate import stored_rule

            words += ["--baseline", baseline, *stored_rule(self.run).flags]
        return shlex.join(words)

    def _what_next(self, way: str, ended: bool) -> None:
        if ended:
            resuming.end_session(self.run, self.rater)
        if len(left := rounds.waiting(self.run, self.rater)):
            whose = ["--rater", self.rater] if self.rater else []
            if len(for_gap := resuming.picked_with(self.run, left, self.gap, None, None)):
                left = for_gap
                for place, model in enumerate(self.gap):
                    whose += ["--model" if place else "--baseline", model]
            go_on = shlex.join(["ensemble-eval", "label", str(self.run.path), way, *whose])
            _say(f"Still waiting: {len(left)}. To go on: {go_on}")
        _say(f"To use the labels: {self._scoring}")

    def _print_picks(self, picks: pd.DataFrame, files: list[str]) -> None:
        from ensemble_eval.estimation.results import records

        named = picks.merge(self.run.index(), on="row").rename(columns={"ticket": "sheet_id"})
        listed = records(named[["sheet_id", *self.run.keys, "probability", "rater"]])
        number = int(picks["round"].max())
        console.print_json({"sheet": files[0], "sheets": files, "round": number, "picks": listed})


def _say(text: str) -> None:
    console.out.print(console.plain(text), soft_wrap=True)


def _write_table(run: Run, picks: pd.DataFrame, path: Path) -> None:
    table = rounds.blind(run, picks)
    # Where the picks went to nobody, the sheet itself must say whose it is.
    if len(picks.merge(log.picks(run)[["ticket", "rater"]])) < len(picks):
        table["rater"] = picks["rater"].tolist()
    sheets.write_sheet(table, run.outcome, path)


def _write_page(run: Run, picks: pd.DataFrame, path: Path) -> None:
    from ensemble_eval.labels.page.content import round_data
    from ensemble_eval.labels.page.document import document

    path.parent.mkdir(parents=True, exist_ok=True)
    write_whole(path, document(round_data(run, picks, picks["rater"].iloc[0], served=False)))


def _open(address: str) -> None:
    _say(f"Label at {address}")
    _say("Each label is stored as you give it. Ctrl-C here stops the page.")
    # With no screen, Python would start a text browser in this very terminal.
    if sys.platform != "linux" or {"BROWSER", "DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
        threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
