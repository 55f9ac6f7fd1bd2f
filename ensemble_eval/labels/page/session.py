"""One person at the served page: the round in front of them, and what they can do with it."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from ensemble_eval.labels import log, rounds, saves
from ensemble_eval.labels.page import content
from ensemble_eval.labels.page.document import LONGEST_NOTE, document
from ensemble_eval.store import Run

SOURCE = "the browser"


class RefusedError(Exception):
    """A request that the page would not make. Its message is safe to show to a rater."""


@dataclass
class AnnotationSession:
    run: Run
    rater: str
    picks: pd.DataFrame
    budget: int
    """The size of round that the page suggests."""
    begin_round: Callable[[int], pd.DataFrame]
    narrowing: Callable[[Path, pd.DataFrame, str], dict[str, Any]]
    """What a rater's labels of some picks did to the intervals. It runs in another thread."""
    gate: Callable[[], dict[str, Any]] | None = None
    """Where rows are picked for a gap: how far it is decided. It too runs in another thread."""
    ended: bool = False
    """The rater pressed Finish at the end of a round, and not part of the way through."""

    def page(self) -> bytes:
        data = content.round_data(self.run, self.picks, self.rater, served=True)
        served = {"budget": self.budget, "browser": saves.served_browser(self.rater)}
        return document(data | served | {"gated": self.gate is not None})

    def label(self, ticket: object, label: object, note: object) -> None:
        """Any round's ticket is taken: a browser may hold labels from before a restart."""
        asked = log.picks(self.run)
        found = asked[(asked["ticket"] == str(ticket)) & asked["rater"].isin([self.rater, ""])]
        if found.empty:
            raise RefusedError("This run did not ask you for that row.")
        pick = found.iloc[0]
        if not isinstance(label, float | str | None) or not self._allows(pick, label):
            raise RefusedError("That is not a label for this row.")
        if not isinstance(note, str) or len(note) > LONGEST_NOTE:
            raise RefusedError(f"A note is a text of at most {LONGEST_NOTE:,} characters.")
        # A browser's text may end in half an emoji, which UTF-8 cannot hold.
        note = note.encode(errors="replace").decode().strip()
        with self.run.database.writing():
            saves.supersede_as_served(self.run, pick, self.rater, SOURCE)
            rounds.record(self.run, pick, label, rater=self.rater, note=note, source=SOURCE)

    def _allows(self, pick: pd.Series, label: float | str | None) -> bool:
        """Whether the page could have given this label to this pick. None takes a label back."""
        outcome, row = self.run.outcome, self.run.index().query(f"row == {int(pick['row'])}")
        prompts = (outcome.prompt(criterion) for criterion in outcome.criteria_of(row))
        return label is None or all(prompt.allows(label) for prompt in prompts)

    def next_round(self, budget: object, after: object) -> None:
        if not (isinstance(budget, float) and budget >= 1 and budget.is_integer()):
            raise RefusedError("A round has a whole number of rows, 1 or more.")
        # A second tab, or a second click, joins the round that the first began.
        if after == self.picks["round"].max():
            self.picks, self.budget = self.begin_round(int(budget)), int(budget)
