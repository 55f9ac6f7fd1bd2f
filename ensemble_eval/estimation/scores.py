"""Scores with their names: as a table in their own units, and averaged over tasks or criteria."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ensemble_eval.calibration.data import Bools, Floats, Ints, number_rows
from ensemble_eval.calibration.intervals import Figures, Interval, mode
from ensemble_eval.estimation.methods import BASES


@dataclass(frozen=True, kw_only=True, eq=False)
class Scores:
    names: pd.DataFrame
    figures: Figures
    raw: Figures
    facts: pd.DataFrame
    """``task``, ``criterion`` and ``system`` as numbers; the scale's ``low`` and signed ``span``;
    ``flipped``; ``answers`` and ``labels``; ``basis``; whether each is ``known`` and ``voted``."""

    def __getitem__(self, fact: str) -> Floats:
        return self.facts[fact].to_numpy()

    def take(self, chosen: Ints | Bools) -> Scores:
        names, facts = (x.iloc[chosen].reset_index(drop=True) for x in (self.names, self.facts))
        figures, raw = self.figures.take(chosen), self.raw.take(chosen)
        return Scores(names=names, figures=figures, raw=raw, facts=facts)

    def averaged(self, over: str) -> Scores:
        """Each system's mean over its tasks, or over its criteria, with equal weights."""
        kept = "criterion" if over == "task" else "task"
        group = number_rows(self[kept], self["system"])[0]
        first = self.take(np.unique(group, return_index=True)[1])
        parts, figures = self.facts.groupby(group), self.figures.averaged(group)
        # An average is as weak as its weakest part. A harness's exact score needs no correction.
        needed = self.facts["basis"].mask(self.figures.plain)
        facts = first.facts.assign(
            **parts[["answers", "labels"]].sum(),
            **parts[["known", "voted"]].all(),
            basis=needed.groupby(group).min().fillna(0).astype(int),
            parts=parts.size(),
        )
        raw = self.raw.averaged(group)
        if over == "criterion":
            figures = replace(figures, questions=first.figures.questions)
            raw = replace(raw, questions=first.raw.questions)
        return Scores(names=first.names.drop(columns=over), figures=figures, raw=raw, facts=facts)

    def in_units(self, values: Floats) -> Floats:
        """From values by figures, or draws by figures."""
        turned = np.where(self["flipped"], 1 - values, values)
        found = self["low"] + self["span"] * turned
        return np.where(self["span"] == 1, found, found.round(12))

    def columns(self, name: str, found: Interval, shown: Bools | bool = True) -> dict[str, Floats]:
        """A figure's three columns."""
        estimate, *ends = (np.where(shown, self.in_units(x), np.nan) for x in found)
        return named_interval(name, Interval(estimate, np.minimum(*ends), np.maximum(*ends)))

    def draws(self, target: str) -> Floats:
        """Draws by figures."""
        return np.where(
            self["known"], self.in_units(self.figures.of(target).T.astype(float)), np.nan
        )

    def table(self, target: str, level: float, with_mode: bool = True) -> pd.DataFrame:
        known, counts = self["known"], self.facts[["answers", "labels"]].astype(int)
        columns = self.columns("estimate", self.figures.interval(target, level), known)
        columns |= self.columns("raw", self.raw.interval(target, level), self["voted"])
        if with_mode:
            columns["mode"] = np.where(known, self.in_units(mode(self.figures.of(target))), np.nan)
        return self.names.assign(
            **columns,
            **counts,
            **({"tasks": self["parts"]} if not with_mode else {}),
            judge_share=np.where(known, self.figures.judge_share(target), np.nan),
            basis=np.take(BASES, self["basis"]),
        )


def scaled(found: Interval, start: Floats | float, span: Floats | float) -> Interval:
    """In other units, whose ``span`` may be negative."""
    estimate, *ends = (start + span * x for x in found)
    return Interval(estimate, np.minimum(*ends), np.maximum(*ends))


def named_interval(name: str, found: Interval) -> dict[str, Floats]:
    prefix = "" if name == "estimate" else f"{name}_"
    return {name: found.estimate, f"{prefix}lower": found.lower, f"{prefix}upper": found.upper}
