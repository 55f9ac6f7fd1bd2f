"""Which rows to label next: a random design that favours the rows whose labels say most."""

import numpy as np

from ensemble_eval.calibration.data import Bools, Floats, Ints, Votes, number_rows, ratio
from ensemble_eval.calibration.design import build_design
from ensemble_eval.calibration.differing import Contrast
from ensemble_eval.calibration.duplicates import shared_labels
from ensemble_eval.calibration.paired import predictors
from ensemble_eval.calibration.priors import PRIORS
from ensemble_eval.calibration.profile_prior import ProfilePrior
from ensemble_eval.calibration.regression import Regression

# Rows that look certain keep this much of an even chance, because that is where a panel's
# shared blind spot would hide. The strict method takes no row for certain, and needs far more.
_EVEN_SHARE, _STRICT_EVEN_SHARE = 0.1, 0.9


def pick(
    votes: Votes,
    answer: Ints,
    budget: int,
    eligible: Floats,
    profile: ProfilePrior | None,
    rng: np.random.Generator,
    strict: bool = False,
) -> tuple[Ints, Floats]:
    """Up to ``budget`` eligible rows in random order, and each one's chance.

    ``eligible`` weighs each row from 0 to 1. Rows with the same ``answer`` are picked together, so
    that it is read once for all its criteria, or for a few of a checklist's. One row stands for all
    the identical answers, and none is picked if one of them has a label.
    """
    votes = shared_labels(votes)
    design = build_design(votes, profile)
    expected = Regression(design).fit().expected()[design.pattern]
    # A rating in the middle of its scale is no more in doubt than one near an end.
    worth = (expected * (1 - expected) + 1e-9) ** (1.5 * votes.family.probabilities)
    even = _STRICT_EVEN_SHARE if strict else _EVEN_SHARE
    worth = (1 - even) * worth + even * votes.mean(worth)[votes.cell]

    # A cell's share of all labels, old and new, grows with how uncertain its rows are.
    share = np.ones(len(votes.cells)) if strict else np.sqrt(votes.mean(worth))
    rows, weight = _candidates(votes, budget, share, worth * eligible * votes.weight, rng)
    if not len(rows):
        return rows, weight
    # Identical answers are one, and are known by the first of their texts.
    first = np.full(answer.max() + 1, len(answer))
    np.minimum.at(first, answer, votes.text)
    unit = number_rows(first[answer[rows]])[0]
    size, cell = np.bincount(unit), np.full(unit.max() + 1, len(votes.cells))
    np.minimum.at(cell, unit, votes.cell[rows])
    if votes.checklists:
        picked, chance = in_two_stages(weight, unit, budget, cell, expected[rows], rng)
        return rows[picked], chance
    weight, kind = np.bincount(unit, weight) / size, np.bincount(unit, expected[rows])
    picked, chance = _systematic(weight, -(-budget // size.min()), cell, kind, rng)
    place = np.full(len(size), len(picked))
    place[picked] = np.arange(len(picked))
    lines = np.lexsort((votes.cell[rows], place[unit]))[: size[picked].sum()]
    return rows[lines[:budget]], chance[place[unit[lines[:budget]]]] * min(budget / len(lines), 1)


def pick_for_gaps(
    votes: Votes, gaps: list[Contrast], budget: int, eligible: Bools, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """Whole questions on which the models differ, up to ``budget`` rows or one question: a row for
    each of their answers that lacks a label, and its chance.

    A question's chance goes with the largest error that the judges could have made on it, which
    bounds what the unlabelled ones can hide. On a checklist each criterion is picked by itself.
    """
    called, size = predictors(votes)[:, 0] - 0.5, votes.item.max() + 1
    weight, wanted = np.zeros(size), np.zeros(len(votes.cell), bool)
    for gap in gaps:
        whole, judged = (
            np.bincount(votes.item, x, size) for x in (np.abs(gap.weight), gap.weight * called)
        )
        weight = np.maximum(weight, whole / 2 + np.abs(judged))
        wanted |= gap.weight != 0
    wanted &= eligible & (np.bincount(votes.text, votes.labelled)[votes.text] == 0)
    rows = np.flatnonzero(wanted)[np.unique(votes.text[wanted], return_index=True)[1]]
    questions, first, unit = np.unique(votes.item[rows], return_index=True, return_inverse=True)
    if not len(rows):
        return rows, np.zeros(0)
    cost, weight = np.bincount(unit), weight[questions]
    count = int(np.ceil(budget / np.average(cost, weights=weight) - 1e-6))
    count = len(cost) if budget >= cost.sum() else count
    task = votes.cells.task[votes.cell[rows[first]]]
    picked, chance = _systematic(weight, count, task, weight, rng)
    kept = max(np.count_nonzero(cost[picked].cumsum() <= budget), 1)
    chances = np.zeros(len(questions))
    chances[picked[:kept]] = chance[:kept] * kept / len(picked)
    return rows[chances[unit] > 0], chances[unit][chances[unit] > 0]


def _candidates(
    votes: Votes, budget: int, share: Floats, worth: Floats, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """A row for each unlabelled text, and weights that bring each cell to its ``share``."""
    wanted = share / share.sum() * (budget + votes.labels.sum())
    owed = np.maximum(wanted - votes.labels, _EVEN_SHARE * budget / len(share))
    worth = worth * (np.bincount(votes.text, votes.labelled)[votes.text] == 0)
    weight = worth * ratio(owed, votes.total(worth), empty=0)[votes.cell]
    rows = rng.permutation(np.flatnonzero(weight))
    text, example = number_rows(votes.text[rows])
    return rows[example], np.bincount(text, weight[rows])


def in_two_stages(
    weight: Floats, answer: Ints, count: int, cell: Ints, kind: Floats, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """Answers, and then up to ``count`` of their rows, an answer's together. ``cell`` is by answer.

    A row's chance is its answer's times its own in the second stage. That is close to its share of
    ``weight``, and weighting by it is unbiased (Särndal and Swensson, 1987).
    """
    count = min(count, len(weight))
    wanted, size = inclusion_probabilities(weight, count), np.bincount(answer)
    reach = np.minimum(np.bincount(answer, wanted) / PRIORS.criteria_an_answer, 1)
    np.maximum.at(reach, answer, wanted)
    # Where checklists are short, so many answers that their rows will very probably be enough.
    usual = np.average(size, weights=reach)
    spread = np.sqrt(np.average((size - usual) ** 2, weights=reach) * reach.sum())
    answers = int(np.ceil(max(reach.sum(), (count + 3 * spread) / usual) - 1e-6))
    read, chance = _systematic(reach, answers, cell, np.bincount(answer, kind) / size, rng)
    place = np.full(len(size), -1)
    place[read] = np.arange(len(read))
    rows = np.flatnonzero(place[answer] >= 0)
    place = place[answer[rows]]
    # Answers have equal shares, so any fixed order within them would make every pick of one kind.
    picked, within = _systematic(wanted[rows] / chance[place], count, place, 0 * place, rng)
    order = np.argsort(place[picked], kind="stable")
    return rows[picked[order]], (chance[place[picked]] * within)[order]


def _systematic(
    weight: Floats, count: int, cell: Ints, kind: Floats | Ints, rng: np.random.Generator
) -> tuple[Ints, Floats]:
    """A sample in random order, spread over the cells and kinds, and each pick's chance."""
    probability = inclusion_probabilities(weight, min(count, len(weight)))
    order = np.lexsort((rng.random(len(weight)), kind, cell))
    reached = np.floor(np.cumsum(probability[order]) + rng.uniform(1e-6, 1 - 1e-6))
    picked = rng.permutation(order[np.diff(reached, prepend=0) > 0])
    return picked, probability[picked]


def inclusion_probabilities(weight: Floats, count: int) -> Floats:
    """Probabilities that add up to ``count``, in proportion to ``weight`` but at most 1."""
    certain = np.zeros(len(weight), bool)
    while True:
        rest = weight * ~certain
        probability = certain + rest * ratio(np.array(count - certain.sum()), rest.sum(), empty=0)
        if (probability <= 1).all():
            return probability
        certain |= probability >= 1
