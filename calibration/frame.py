"""The model frame: the labels as lines for the likelihood, and the sites that they bear on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from ensemble_eval.calibration.cutpoints import BEYOND
from ensemble_eval.calibration.data import Bools, Floats, Ints, number_rows
from ensemble_eval.calibration.design import Design
from ensemble_eval.calibration.predictor import (
    CLUSTERS,
    EFFECTS,
    SCALES,
    Lines,
    Parameters,
    Sites,
    Structure,
    latent_score,
)
from ensemble_eval.calibration.shares import whole_questions
from ensemble_eval.calibration.weights import likelihood_weights

MOST_LINES = 20_000
"""Beyond it the model is fitted on a random sample of the labelled questions."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Frame:
    design: Design
    lines: Lines
    clusters: dict[str, Ints]
    """For ``CLUSTERS``: each row's, whether it has a label or not."""
    shared: dict[str, Ints]
    """For ``CLUSTERS``: those that several lines share, in the order of their site."""
    informed: dict[str, Bools]
    """For each site, the entries that some label bears on. The rest keep their prior. Sites that
    many labels bear on come first, and ``CLUSTERS`` last."""

    def unpack(self, entries: Floats, rng: np.random.Generator | None = None) -> dict[str, Floats]:
        """Sites from draws by informed entries. The others are drawn or, with no ``rng``, are 0."""
        sites, start = {}, 0
        for name, mask in self.informed.items():
            shape = (*mask.shape, len(entries))
            sites[name] = (rng.standard_normal if rng else np.zeros)(shape, np.float32)
            sites[name][mask] = entries[:, start : start + mask.sum()].T
            start += mask.sum()
        return sites


def model_frame(design: Design) -> Frame:
    votes, labels = design.votes, design.votes.lines
    weight = np.zeros(len(votes.cell))
    weight[votes.labelled] = likelihood_weights(votes, _alike(design))
    kept = whole_questions(
        votes.question[labels.row], np.ones(len(labels.row), bool), MOST_LINES, 0
    )
    kept &= weight[labels.row] > 0
    # With one rater and a label on every row, nothing is left to predict.
    kept &= votes.by_raters is not None or not votes.labelled.all()
    labels, level = labels.take(kept), design.levels.of_line[kept]

    response = number_rows(votes.question, votes.cells.system[votes.cell])[0]
    clusters = dict(
        zip(CLUSTERS, (votes.question, response, np.arange(len(response))), strict=True)
    )
    shared: dict[str, Ints] = {}
    members = []
    for name, cluster in clusters.items():
        rows = labels.row if name == "row" else np.unique(labels.row)
        shared[name] = np.flatnonzero(np.bincount(cluster[rows]) > 1)
        own = cluster[labels.row]
        members.append(np.where(np.isin(own, shared[name]), np.searchsorted(shared[name], own), -1))

    # Lines that are alike in every way are counted.
    pattern, side = design.pattern[labels.row], votes.side[labels.row] * (labels.rater > 0)
    row, example = number_rows(pattern, *(x + 1 for x in members))
    line, first = number_rows(row, level, labels.rater, 1 * (side < 0))
    lines = Lines(
        terms=design.terms.take(pattern[example]),
        cluster=np.column_stack(members)[example],
        row=row[first],
        level=level[first],
        weight=np.bincount(line, weight[labels.row]).astype(np.float32),
        rater=labels.rater[first],
        side=side[first].astype(np.float32),
    )
    informed = _informed(design, lines, shared)
    return Frame(design=design, lines=lines, clusters=clusters, shared=shared, informed=informed)


def _alike(design: Design) -> Ints:
    """Rows of one cell with about the same mean vote share a number."""
    band = np.rint(3 * (design.terms.vote - design.terms.vote.min())).astype(int)
    return number_rows(design.terms.group, band)[0][design.pattern]


def _informed(design: Design, lines: Lines, shared: dict[str, Ints]) -> dict[str, Bools]:
    structure, groups = design.structure, np.unique(lines.terms.group)
    effects = np.zeros((sum(design.members.values()), 2))
    np.add.at(effects, structure.member[groups], np.abs(structure.loading[groups]))
    ends = np.cumsum([*design.members.values()])
    sites = dict(zip(EFFECTS, np.split(effects > 0, ends[:-1]), strict=True))

    def marked(members: Ints, size: int) -> Bools:
        return np.bincount(members, minlength=size) > 0

    gaps = structure.cutpoints < BEYOND
    gaps[:, 0] = gaps[:, 1:].any(axis=1)
    systems = marked(structure.system[groups], structure.system.max() + 1)
    rated = structure.raters > 0
    informed = {
        "panel": lines.terms.panel.any(axis=0),
        "cutpoints": gaps & marked(structure.criterion[groups], len(gaps))[:, None],
        "judge": lines.terms.judge.any(axis=0),
        "task": sites["task"],
        "model": sites["model"],
        "unjudged": sites["unjudged"],
        "severity": rated,
        "noise": rated,
        "cell": sites["cell"],
        "contamination": np.column_stack([systems, systems]),
        # A site has an entry even where nothing is shared, for the number -1 to point to.
        **{name: np.arange(len(x) + 1) < len(x) for name, x in shared.items()},
    }
    scales = np.array([informed[name].any() for name in SCALES])
    # The clusters' variances are shares of one total, so a label that bears on one bears on all.
    scales[-len(CLUSTERS) :] = scales[-len(CLUSTERS) :].any() or rated.any()
    return {"scale": scales} | informed


def reached(found: Parameters, sites: Sites, structure: Structure, lines: Lines) -> Floats:
    """Lines by cutpoints by draws: the chance that a line's label is above the cutpoint."""
    mean, sd = latent_score(found, sites, lines)
    group = lines.group
    cutpoints = found.cutpoints[structure.criterion[group]]
    lowest, highest = np.split(found.contamination[group], 2, axis=1)
    chance = ndtr((mean[:, None] - cutpoints) / sd[:, None])
    return ((1 - lowest - highest) * chance + highest) * (cutpoints < BEYOND / 2)
