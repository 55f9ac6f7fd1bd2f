"""What a fit assumed, and what looks wrong with it, in plain sentences."""

import numpy as np

from ensemble_eval.calibration import checks, diagnostics
from ensemble_eval.calibration.baselines.bwrs import Soundness
from ensemble_eval.calibration.checks import Replicates
from ensemble_eval.calibration.data import Bools, number_rows
from ensemble_eval.calibration.duplicates import conflicts, shared_labels
from ensemble_eval.calibration.predictive import mostly_silent
from ensemble_eval.calibration.signals import reversed_judges
from ensemble_eval.charts.wording import is_named, on_task
from ensemble_eval.estimation.methods import DESIGN_BASED, PUBLISHED, Estimator
from ensemble_eval.estimation.vote_table import VoteTable
from ensemble_eval.messages import counted, listed
from ensemble_eval.tables import ON_SCALE, name_rows

# How the warnings begin that are left out where they would repeat, or speak of a hidden figure.
NO_LABELS = "There are no labels, "
AT_EQUAL_LENGTH = "The length-controlled rate"

_OWN_LABELS = "Each model's labels are right, and are a random sample or carry their probabilities."
_ASSUMPTIONS = {
    "raw": "The judges' vote is taken as the truth. The interval shows only the sampling of "
    "questions, and no judge error.",
    "anchored": "The labels are right, and are a random sample or carry their probabilities. The "
    "judges err in related ways across models and tasks, as far as the labels bear that out.",
    "strict": f"{_OWN_LABELS} Nothing is assumed of the judges, or of the other models.",
    "dawid-skene": "The judges err independently of each other. Real judges seldom do, and then "
    "these intervals are too narrow.",
    "bwrs": "Each judge is as accurate on the unlabelled rows as on the labelled ones. Draws "
    "outside 0 to 1 are dropped.",
    "ppi": _OWN_LABELS,
}
_OVER_PERIODS = (
    "Each period's labels are right, and are a random sample of it or carry their probabilities. "
    "How the judges vote on answers of a given quality changes only slowly, unless labels show "
    "otherwise."
)


def cell_names(vote_table: VoteTable) -> np.ndarray:
    systems, criteria = vote_table.systems(), vote_table.votes.cells.criterion
    first, *others = (systems[name] for name in vote_table.outcome.systems)
    names = sum((" against " + other for other in others), first)
    if len(vote_table.scales) > 1:
        names = names + [f" on {vote_table.scales[number].name}" for number in criteria]
    return (names + systems["task"].map(on_task)).to_numpy(object)


def _on(vote_table: VoteTable, cells: Bools) -> str:
    """Which criteria a sentence is about, unless it is about them all."""
    numbers = np.unique(vote_table.votes.cells.criterion[cells])
    names = [vote_table.scales[number].name for number in numbers]
    return "" if len(names) == len(vote_table.scales) else f" on {listed(names)}"


def assumptions(estimator: Estimator) -> list[str]:
    vote_table, method = estimator.vote_table, estimator.method
    votes, checked = vote_table.votes, bool(estimator.checked.any())
    stated = not vote_table.exact_cells.all() and (checked or method != "anchored")
    found = [
        _OVER_PERIODS if estimator.carries_over else _ASSUMPTIONS[method]
    ] * stated + _without_labels(estimator)
    if checked and estimator.profile:
        found.append("A judge profile gives the starting point, which the labels move.")
    if checked and votes.by_raters:
        found.append(
            "The figures are what the average rater would give. Each rater is taken to lean alike "
            "on every model, and raters who labelled the same row to have done so independently."
        )
    if method not in PUBLISHED:
        groups = (np.array(vote_table.judges)[votes.copies == one] for one in set(votes.copies))
        found += [
            f"{listed(names)} vote almost alike, so they count as one judge."
            for names in groups
            if len(names) > 1
        ]
    if vote_table.guessed_scale:
        found.append(
            f"The raw figure takes {listed(vote_table.guessed_scale)} to rate on the labels' "
            f"scale, going by the range of the verdicts. An {ON_SCALE} column in them can say "
            "otherwise."
        )
    if vote_table.exact_judges:
        found.append(f"The verdicts of {listed(list(vote_table.exact_judges))} are the truth.")
    if (vote_table.exact == vote_table.outcome.even).any():
        found.append("Where a comparison's two responses are the same text, it is a tie.")
    elif not (np.isnan(vote_table.exact) | vote_table.certain).all():
        found.append(
            "Log-likelihood tasks, and tasks whose logs hold no reference, are not judged: the "
            "harness's metric is the score, with the plain interval for the sampling of questions."
        )
    return found


def warnings(estimator: Estimator, replicates: Replicates | None) -> list[str]:
    vote_table, method = estimator.vote_table, estimator.method
    votes, cells = vote_table.judged_votes, cell_names(vote_table)
    found = (_about_silence(estimator) or _about_unmarked(estimator)) + _about_unknown(estimator)
    by_people = (vote_table.votes.labelled & ~vote_table.certain).any()
    if by_people:
        found += _about_labels(vote_table)
    found += [f"{text} Label a few rows to measure it." for text in _without_labels(estimator)]
    if len(judges := np.array(vote_table.judges)[estimator.left_out]):
        found.append(
            f"The corrected figures leave out {listed(judges)}, for having seen hardly any rows "
            "but the labelled ones. Judge the other rows too."
        )
    sampled = votes
    if periods := estimator.periods:
        sampled = votes.split(number_rows(votes.cell, periods.of_row[vote_table.judged])[0])
    if estimator.carries_over and estimator.shifted[0].speed.max() > 1:
        found.append(
            "The judges have drifted: by the labels, they do not vote in every period as they did "
            "in the others. Older labels therefore count for less. Label some rows in each period."
        )
    if by_people and estimator.checked.any() and checks.unlike_a_random_sample(sampled):
        found.append(
            "The labelled rows do not look like a random sample: the judges vote differently on "
            "them than on the rest. Give each label its probability of having been picked, or "
            "let ensemble-eval label pick the rows."
        )
    if method in DESIGN_BASED and (bare := ~estimator.checked & ~vote_table.exact_cells).any():
        found.append(f"{method} can say nothing about {listed(cells[bare])}, for want of labels.")
    if replicates and by_people:
        found += _about_single_cells(vote_table, replicates)
    if (run := estimator.fit.diagnostics) and not diagnostics.passed(run):
        found.append(
            "The sampler failed its checks after {attempts} attempts (R-hat {r_hat:.2f}, "
            "{effective_draws:.0f} effective draws, {divergences} divergences), so the intervals "
            "are unreliable. Add labels, or use the strict method.".format(**run)
        )
    if estimator.soundness:
        found += _about_bwrs(estimator.soundness, vote_table.judges, cells)
    return found


def _without_labels(estimator: Estimator) -> list[str]:
    vote_table, method, profile = estimator.vote_table, estimator.method, estimator.profile
    cells = ~estimator.checked & ~vote_table.exact_cells & estimator.known
    if method not in ("anchored", *PUBLISHED) or not cells.any():
        return []
    start = (
        f"There are no labels{_on(vote_table, cells)}, so the judges' error is assumed, not "
        "measured: "
    )
    if profile:
        known = [vote_table.judges[number] for number in profile.judges]
        others = [name for name in vote_table.judges if name not in known]
        said = f"a profile says how {listed(known)} erred on other data"
        unknown = f" It does not cover {listed(others)}, whose votes count for less." * bool(others)
        if method != "anchored":
            return [f"{start}{said}."]
        return [f"{start}{said}, and the intervals allow for how that varies.{unknown}"]
    if estimator.carries_over:
        return [f"{start}the estimate is their vote, unchecked, and the intervals are wide."]
    if method != "anchored":
        return [f"{start}the judges are taken to be better than chance."]
    return [
        f"{start}no profile covers these judges, so the estimate is their vote, unchecked, and the "
        "intervals allow for a bias like that of other judges on public data. It could be larger."
    ]


def _about_unknown(estimator: Estimator) -> list[str]:
    vote_table, unknown, plain = estimator.vote_table, ~estimator.known, estimator.method == "raw"
    if not unknown.any():
        return []
    criterion = vote_table.votes.cells.criterion
    whole = (np.bincount(criterion, estimator.known) == 0)[criterion]
    which = _on(vote_table, unknown)
    if (whole != unknown).any():
        which = f" for {listed(cell_names(vote_table)[unknown])}"
    cure = "Use the default method with labels" if plain else "Label a few rows"
    return [
        f"There is no estimate{which}: no judge is known to rate on the labels' scale"
        f"{'' if plain else ', and there are no labels to link them to it'}. Each judge's own mean "
        f"is shown. {cure}, or add a true {ON_SCALE} column to the verdicts of a judge that does "
        "use the scale."
    ]


def _about_unmarked(estimator: Estimator) -> list[str]:
    """One criterion can be most of a score, so even a few with no verdict are named."""
    vote_table = estimator.vote_table
    unmarked = np.isnan(vote_table.votes.score) & np.isnan(vote_table.exact)
    if not vote_table.votes.checklists or estimator.method != "raw" or not unmarked.any():
        return []
    rows = name_rows(vote_table.keys[unmarked], vote_table.outcome.keys)
    return [
        f"There is no verdict on {counted(int(unmarked.sum()), 'check')} ({rows}). An answer's "
        "other criteria of the same sign stand in. With none, a fault costs nothing, and an answer "
        "with no verdict on a positive criterion is left out."
    ]


def _about_silence(estimator: Estimator) -> list[str]:
    vote_table, method = estimator.vote_table, estimator.method
    votes, cells = vote_table.votes, cell_names(vote_table)
    settled = vote_table.exact_cells | (votes.labels == votes.size) & (method != "raw")
    # The warning about an exact judge's missing verdicts speaks for its cells.
    settled |= votes.total(vote_table.certain) > 0
    if not (blind := mostly_silent(vote_table.judged_votes) & ~settled & estimator.known).any():
        return []
    silent = blind[votes.cell] & np.isnan(votes.value).all(axis=1) & np.isnan(vote_table.exact)
    verdicts, row = vote_table.sources["verdicts"]
    foreign = np.zeros(len(silent), bool)
    if "note" in verdicts:
        notes = verdicts["note"][silent[row]].astype("str")
        foreign[row[silent[row]][notes.str.contains("language", na=False).to_numpy()]] = True
    rows = (
        f"{silent.sum():,} of the {int(votes.size[blind].sum()):,} rows of {listed(cells[blind])}"
    )
    if foreign.sum() > silent.sum() / 2:
        cause, judge = f"The judges cannot read the language of {rows}.", "that reads it"
    else:
        cause, judge = f"No judge cast a vote on {rows}.", "that can tell, such as an LLM"
    if method == "raw":
        effect = "The figures leave those rows out."
    elif votes.labelled.any() or method != "anchored":
        effect = "Only labels speak for those rows."
    else:
        effect = "The intervals allow for any outcome on those rows."
    return [f"{cause} {effect} Label some with ensemble-eval label, or add a judge {judge}."]


def _about_labels(vote_table: VoteTable) -> list[str]:
    votes, found = vote_table.votes, []
    against, count = checks.contradicted(votes)
    if count.any():
        tasks = list(filter(is_named, vote_table.tasks[np.flatnonzero(count)]))
        where = f" on {listed(tasks)}" if tasks else ""
        found.append(
            f"The labels contradict the judges{where}: {against.sum():,} of {count.sum():,} "
            "disagree, which is no better than chance. The label column must say how a person "
            f"graded the response: {vote_table.outcome.words.fill}. If it holds something else, "
            "such as the question's class, rename or remove it. If its coding is reversed, turn "
            "it round. If the labels are right, these judges are of no use here."
        )
    if (falling := reversed_judges(votes)).any():
        judges = listed(np.array(vote_table.judges, object)[falling.any(axis=0)])
        on = _on(vote_table, falling.sum(axis=1)[votes.cells.criterion] > 0)
        found.append(
            f"The verdicts of {judges} fall as the labels rise{on}, so they are read in reverse. "
            "That suits a measure of error. If instead the labels run the wrong way, turn them "
            "round."
        )
    if (torn := conflicts(votes) & votes.labelled).any():
        named = name_rows(vote_table.keys[torn], vote_table.outcome.keys)
        found.append(
            f"{counted(int(torn.sum()), 'label')} conflict: they differ on identical answers to "
            f"one question ({named}). Each is kept for its own row. Correct the wrong ones."
        )
    return found


def _about_single_cells(vote_table: VoteTable, replicates: Replicates) -> list[str]:
    votes, cell = vote_table.judged_votes, replicates.cell
    kind = (replicates.observed < replicates.drawn.mean(axis=1)) != vote_table.flipped[cell]
    left = votes.total(~shared_labels(votes).labelled) > 0
    named = replicates.surprising & left[cell]
    cases = [
        f"too {'kind to' if lenient else 'harsh on'} {name}"
        for name, lenient in zip(cell_names(vote_table)[cell[named]], kind[named], strict=True)
    ]
    if not cases or len(cell) < 2:
        return []
    return [
        f"The labels show that the judges are {listed(cases)}, more than elsewhere. The estimate "
        "allows for that only in part. Label more of those rows."
    ]


def _about_bwrs(soundness: Soundness, judges: list[str], cells: np.ndarray) -> list[str]:
    found = [
        f"bwrs cannot tell that {judge} is better than chance for {listed(cells[doubtful])}, and "
        "its correction is unstable there. Add labels, or leave the judge out."
        for judge, doubtful in zip(judges, (soundness.above_chance < 0.95).T, strict=True)
        if doubtful.any()
    ]
    if (dropped := np.nanmean(soundness.dropped)) >= 0.005:
        found.append(f"bwrs dropped {dropped:.0%} of its draws, which fell outside 0 to 1.")
    return found
