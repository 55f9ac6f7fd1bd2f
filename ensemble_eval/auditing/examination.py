"""Running every check on every judge, with one allowance for false alarms between them all."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from ensemble_eval.auditing.bias import Bias
from ensemble_eval.auditing.checks import Checks
from ensemble_eval.auditing.evidence import Evidence
from ensemble_eval.auditing.families import kin
from ensemble_eval.auditing.measures import measures_on
from ensemble_eval.auditing.reference import FEWEST_LABELS, Labels, Reference
from ensemble_eval.auditing.shared_errors import ErrorCorrelations

# Bonferroni's division of the allowance. Checks of many small groups get the larger parts, and
# a fifth is left unspent because the effective sample sizes are themselves estimates.
_PARTS = {
    "models": 0.35,
    "length": 0.12,
    "formats": 0.06,
    "self_preference": 0.10,
    "tasks": 0.05,
    "shared": 0.03,
    "overall": 0.05,
    "orders": 0.04,
}


@dataclass(frozen=True)
class Examination:
    reference: Reference
    """What accuracy is measured against."""
    biases: list[Bias]
    shared: ErrorCorrelations


def examine(
    data: Evidence,
    alpha: float,
    seed: int,
    routed: Collection[str] = (),
    families: Mapping[str, Sequence[str]] | None = None,
) -> Examination:
    """Measure every bias on one criterion.

    If no judge has any, the chance of a finding is at most ``alpha``.
    """
    measures, references = measures_on(data), _references(data, routed)
    judges = range(len(data.judges))
    relatives = [kin(judge, data.models, families or {}) for judge in data.judges]
    shared = [measures.shared_errors(reference, seed) for reference in references]
    part = alpha * _PARTS["orders"] / len(judges)
    biases = [b for judge in judges for b in measures.checks.without_reference(data, judge, part)]
    for reference, errors in zip(references, shared, strict=True):
        if reference.name != "none":
            part = alpha / len(references)
            panel = [measures.checks(reference, judge) for judge in judges]
            biases += _check(panel, part, relatives) + errors.biases(part * _PARTS["shared"])
    return Examination(references[0], _reconcile(biases), shared[0])


def _references(data: Evidence, routed: Collection[str]) -> list[Reference]:
    """The labels first. While they are few, the consensus may show what they cannot yet."""
    measures, labels = measures_on(data), Labels(data)
    count = len(labels.evidence.row)
    if count >= min(measures.enough_labels, len(data.row) / 2):
        return [labels]
    consensus = measures.consensus(data, routed)
    if not consensus.exists:
        return [labels]
    return [labels, consensus] if count >= FEWEST_LABELS else [consensus]


def _check(
    panel: Sequence[Checks], alpha: float, relatives: Sequence[Mapping[str, Sequence[int]]]
) -> list[Bias]:
    part = {name: alpha * size / len(relatives) for name, size in _PARTS.items()}
    biases: list[Bias] = []
    favour = cache(_favour)
    for checks, own in zip(panel, relatives, strict=True):
        biases += checks.overall(part["overall"])
        biases += checks.models(part["models"]) + checks.tasks(part["tasks"])
        biases += checks.length(part["length"]) + checks.formats(part["formats"])
        for name, members in own.items():
            strangers = [
                other
                for other, theirs in zip(panel, relatives, strict=True)
                if not any(set(group) & set(members) for group in theirs.values())
            ]
            for bias in checks.self_preference(part["self_preference"] / len(own), name, members):
                asked = strangers if bias.found else ()
                shifts = [shift for other in asked for shift in favour(other, tuple(members))]
                biases.append(replace(bias, peers=float(np.median(shifts))) if shifts else bias)
    return biases


def _favour(stranger: Checks, members: Sequence[int]) -> list[float]:
    """How much an unrelated judge favours these models, if that can be measured."""
    theirs = stranger.self_preference(0.05, "", members)
    return [bias.shift.estimate for bias in theirs if bias.shift]


def _reconcile(biases: Sequence[Bias]) -> list[Bias]:
    """Keep one measurement of each bias: the first, unless a later one finds what it cannot.

    Where the labels rule out what the consensus found, it is the other judges who are biased.
    """
    kept: dict[tuple[str | None, ...], Bias] = {}
    for bias in biases:
        first = kept.setdefault(bias.subject, bias)
        if first.found or not bias.found:
            continue
        if bias.basis == "consensus" and first.basis == "labels":
            ours = bias.effect if bias.kind == "leniency" else bias.shift or bias.effect
            if not first.effect.lower <= ours.estimate <= first.effect.upper:
                continue
        kept[bias.subject] = bias
    return list(kept.values())
