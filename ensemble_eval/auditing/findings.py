"""From the biases that were measured to those that are told."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from ensemble_eval.auditing.bias import SMALLEST, Bias
from ensemble_eval.auditing.evidence import Evidence

NET = "net error"
_ECHO = 0.75


def with_net_errors(biases: Sequence[Bias], data: Evidence, effects: pd.DataFrame) -> list[Bias]:
    """Restate as a net error the leniency of a judge that moves every model the same way.

    Where most answers are right, a yes-or-no judge that errs evenly does that too, so it is
    ``mild``. Sound probabilities would not, since they average to the share of right answers.
    """
    shifts = effects.groupby(["judge", "model"])["shift"].mean()
    if data.outcome.weighted:
        # A checklist's score falls with each yes on a negative criterion.
        shifts *= data.scaling.better

    def restated(bias: Bias) -> Bias:
        if bias.kind != "leniency" or bias.basis != "labels" or bias.found or not bias.shift:
            return bias
        net, sign = replace(bias, effect=bias.shift, detail=NET), np.sign(bias.shift.estimate)
        own = shifts[shifts.index.get_level_values("judge") == bias.judge]
        if not (net.found and len(own) > 1 and (sign * own > 0).all()):
            return bias
        judge = data.judges.index(bias.judge)
        stated = data.stated[:, judge]
        rows = ~np.isnan(stated + data.label)
        off = np.average((stated - data.label)[rows], weights=data.weight[rows])
        plain = np.allclose(stated[rows], data.votes[rows, judge])
        return replace(net, mild=bool(plain or sign * off < SMALLEST))

    return [restated(bias) for bias in biases]


def without_echoes(biases: Sequence[Bias], data: Evidence, effects: pd.DataFrame) -> list[Bias]:
    """One judge's bias enters the others' mean rating, and gives each a smaller, opposite one."""
    effects = defaultdict(list)
    for bias in biases:
        effects[bias.subject[1:]].append(bias.effect.estimate)

    def is_echo(bias: Bias) -> bool:
        own = bias.effect.estimate
        return any(
            own * other < 0 and abs(own) < _ECHO * abs(other) for other in effects[bias.subject[1:]]
        )

    return [replace(b, mild=is_echo(b)) if b.basis == "consensus" else b for b in biases]


def once_each(findings: pd.DataFrame, judges: Sequence[str]) -> pd.DataFrame:
    """A judge's favour for its own model is not a second bias, nor is a shared error reversed."""
    kind, subject = findings["kind"], findings[["criterion", "judge", "model"]]
    subject = pd.MultiIndex.from_frame(subject.fillna(""))
    own = subject[(kind == "self_preference") & findings["model"].notna()]
    repeated = (kind == "model_specific") & subject.isin(own)
    shared = findings.loc[kind == "shared_errors", ["criterion", "judge", "detail"]]
    pairs = set(shared.itertuples(index=False, name=None))
    for row, criterion, judge, other in shared.itertuples():
        is_second = judges.index(other) < judges.index(judge)
        repeated[row] = is_second and (criterion, other, judge) in pairs
    return findings[~repeated].reset_index(drop=True)
