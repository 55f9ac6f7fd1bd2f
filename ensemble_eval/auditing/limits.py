"""What an audit could not show, said plainly."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from ensemble_eval.auditing.criterion_audit import CriterionAudit
from ensemble_eval.auditing.measures import measures_on
from ensemble_eval.auditing.wording import Detail, on_criterion
from ensemble_eval.messages import listing

FEW_LABELS = 200
CURE = "Labels would show more, and ensemble-eval label picks the rows."


def notes(
    parts: Sequence[CriterionAudit], reference: str, routed: Collection[str]
) -> Iterator[str]:
    """``reference`` is the best that any criterion has."""
    labels = sum(int((~np.isnan(part.data.label)).sum()) for part in parts)
    rows = sum(len(part.data.row) for part in parts)
    if reference == "none":
        yield (
            "With no labels and no second judge on the same rows, there is nothing to measure "
            f"agreement or bias against. {CURE}"
        )
    elif reference == "consensus":
        yield (
            f"With {'so few' if labels else 'no'} labels, each judge is measured against the "
            "consensus of the others. That cannot show a bias or a mistake that they share, it "
            "flatters judges that are alike, and it may blame the one judge that is right. "
            f"{CURE}"
        )
    elif labels < FEW_LABELS:
        yield (
            f"{labels} labels can show only very large biases, so the lack of a finding is no "
            "proof of fairness." + f" {CURE}" * (labels < rows)
        )
    if reference == "labels":
        yield from _beside_labels(parts)
    if routed:
        yield (
            f"The cascade shows {', '.join(routed)} only the doubtful rows, so those figures are "
            "about the hard cases, and they need labels."
        )
    measured = {bias.kind for part in parts for bias in part.biases}
    needs = measures_on(parts[0].data).checks.NEEDS
    untested = [text for kind, text in needs.items() if kind not in measured]
    if untested and reference != "none":
        yield Detail(f"Not tested: {'; '.join(untested)}.")
    if (examined := sum(part.examined for part in parts)) < rows:
        yield (
            f"Agreement and biases were measured on {examined:,} of the {rows:,} rows, drawn by "
            "whole questions."
        )


def _beside_labels(parts: Sequence[CriterionAudit]) -> Iterator[str]:
    if bare := [part.name for part in parts if part.reference != "labels"]:
        yield (
            f"There are too few labels on {listing(bare)}, so there a judge is measured only "
            "against the others, which cannot show a bias that they share."
        )
    for part in parts:
        scaling, label, on = part.data.scaling, part.data.label, on_criterion(part.name)
        if scaling.positive and part.reference == "labels":
            for value, rate in ((1, "TPR"), (0, "TNR")):
                if not (label == value).any():
                    yield (
                        f"No row is labelled {value}{on}, so there is no {rate}, and judges cannot "
                        f"be compared. {CURE}"
                    )
    if any((part.tables["judges"].eval("votes > 0 and not on_scale")).any() for part in parts):
        yield Detail(
            "A judge on a scale of its own cannot be called lenient or compressed. Its other "
            "biases are given as if it had the labels' mean and spread."
        )
