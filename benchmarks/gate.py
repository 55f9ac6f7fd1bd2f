"""How often ``--fail-unless-within`` lets a model through, by how good the model really is."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import permutations

import numpy as np
import pandas as pd

import ensemble_eval as ee
from benchmarks.common import publish
from benchmarks.protocol import World, repetitions
from benchmarks.sets import answers_of, panel_verdicts, recorded
from ensemble_eval.calibration.data import Votes, number_rows
from ensemble_eval.calibration.differing import contrast
from ensemble_eval.calibration.fit import TARGETS
from ensemble_eval.calibration.label_design import pick_for_gaps
from ensemble_eval.calibration.paired import UNRECORDED, Samples, gap_test, predictors
from ensemble_eval.calibration.sequential import GapTest
from ensemble_eval.estimation.arrays import arrange
from ensemble_eval.run.gate import judge_gate
from ensemble_eval.run.margins import Rule
from ensemble_eval.run.source import Source

QUESTIONS, MARGIN, REWRITTEN, ACCURACY, FLATTERY = 1000, 0.03, 0.3, 0.7, 0.2
ERRORS = (0.05, 0.08, 0.12)
FIVE_LOOKS = (40, 80, 120, 160, 200)
MANY_LOOKS = (*range(10, 200, 10), *range(200, 601, 40))
REAL_MARGIN, ALPHA = 0.1, 0.025


def simulated(
    rng: np.random.Generator,
    loss: float,
    flattery: float = 0,
    errors: Sequence[float] = ERRORS,
    exactly: bool = False,
) -> Votes:
    """Two models' fully labelled answers. Model 0 rewrites some of model 1's, and gets the share
    ``flattery`` of those past every judge. It is worse by ``loss``: on average, or ``exactly``."""
    rewritten, old = rng.random(QUESTIONS) < REWRITTEN, rng.random(QUESTIONS) < ACCURACY
    new = np.where(rewritten, rng.random(QUESTIONS) < ACCURACY - loss / REWRITTEN, old)
    if exactly:
        right = old[rewritten].sum() - round(loss * QUESTIONS)
        new[rewritten] = rng.permutation(rewritten.sum()) < right
    votes = _layout()
    fresh = (votes.cell == 0) & rewritten[votes.question]
    label = np.where(votes.cell == 0, new[votes.question], old[votes.question])
    text = votes.question + QUESTIONS * fresh
    value = label[:, None] ^ (rng.random((len(text), len(errors))) < errors)[text]
    value |= (fresh & (rng.random(len(text)) < flattery))[:, None]
    return replace(votes, text=text, value=value.astype(np.float32), label=1.0 * label)


@cache
def _layout() -> Votes:
    keys = pd.MultiIndex.from_product([range(QUESTIONS), ["new", "old"], list("abc")])
    return arrange(keys.to_frame(False, ["id", "model", "judge"]).assign(verdict=1)).votes


def as_tables(votes: Votes) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The verdicts, and the answers with their labels."""
    rows = pd.DataFrame({"id": votes.question, "model": np.take(["new", "old"], votes.cell)})
    verdicts = [rows.assign(judge=str(n), verdict=x) for n, x in enumerate(votes.value.T)]
    return pd.concat(verdicts), rows.assign(response=votes.text.astype(str), label=votes.label)


def looks(
    whole: Votes,
    rng: np.random.Generator,
    labels: Sequence[int] = FIVE_LOOKS,
    picked: bool = True,
    models: tuple[int, int] = (0, 1),
) -> Iterator[GapTest]:
    """The gate's test after each round. Rows are picked as ``label --baseline`` does, or else as
    both answers of questions drawn evenly from those that differ."""
    gap, rows = contrast(whole, *models), len(whole.cell)
    known, samples = np.zeros(rows, bool), Samples(np.full(rows, UNRECORDED), np.ones(rows))
    votes = replace(whole, label=np.full(rows, np.nan))
    order = rng.permutation(np.unique(whole.question[gap.weight != 0]))
    for number, count in enumerate(labels, 1):
        if picked:
            new, chance = pick_for_gaps(votes, [gap], count - known.sum(), ~known, rng)
            known[new], samples.number[new], samples.chance[new] = True, number, chance
        else:
            known = np.isin(whole.question, order[: count // 2]) & (gap.weight != 0)
        votes = replace(whole, label=np.where(known, whole.label, np.nan))
        yield gap_test(votes, gap, samples, predictors(votes))


def highest_lower_end(tests: Iterator[GapTest], target: str) -> float:
    """The gate passes at some look if this is at or above minus the margin."""
    return max(test.interval(target, ALPHA, ALPHA)[0] for test in tests)


def passes(seed: int, target: str, loss: float, flattery: float, errors=ERRORS, **design) -> bool:
    rng = np.random.default_rng(seed)
    # A loss of exactly the margin is within it once every answer is labelled.
    exactly = target == "benchmark" and loss > 0
    whole = simulated(rng, loss, flattery, errors, exactly)
    return highest_lower_end(looks(whole, rng, **design), target) > 1e-9 - MARGIN


def passes_unlabelled(seed: int, loss: float, flattery: float) -> bool:
    verdicts, rows = as_tables(simulated(np.random.default_rng(seed), loss, flattery))
    source = Source.of_tables(verdicts, None, rows.drop(columns="label"))
    rule = Rule(margins={"": MARGIN})
    return not judge_gate(source, source.calibrate(), "old", rule=rule).failures


def on_real_pairs(world: World, count: int) -> dict[str, dict[str, float]]:
    votes, found = world.votes, []
    pairs = list(permutations(range(len(votes.cells)), 2))
    for seed in range(count):
        rng = np.random.default_rng(seed)
        sample = world.redraw(rng).votes
        # Two models may have given the same answers to all of these questions.
        shuffled = (pairs[place] for place in rng.permutation(len(pairs)))
        models = next(pair for pair in shuffled if contrast(sample, *pair).weight.any())
        tests = list(looks(sample, rng, models=models))
        truths = (contrast(x, *models).weight @ (x.label - 0.5) for x in (votes, sample))
        ends = (highest_lower_end(iter(tests), target) for target in TARGETS)
        found.append([end - truth for end, truth in zip(ends, truths, strict=True)])
    wrong, equal = (np.mean(np.array(found) > x, axis=0) for x in (1e-9, -REAL_MARGIN))
    return {
        "worse": dict(zip(TARGETS, wrong, strict=True)),
        "as_good": dict(zip(TARGETS, equal, strict=True)),
    }


def _real(name: str) -> World:
    rows = answers_of(name)
    verdicts = recorded(name)[0] if name == "nq301" else panel_verdicts(name, rows)
    world = World.of(verdicts, rows)
    # Where people labelled one text differently, each label stays with its model.
    return world.with_votes(
        replace(world.votes, text=number_rows(world.votes.text, world.votes.label.astype(int))[0])
    )


def main() -> None:
    warnings.simplefilter("ignore", ee.EnsembleEvalWarning)
    count = repetitions(1000)
    cases = {"worse": (MARGIN, 0), "fooling": (MARGIN, FLATTERY), "as_good": (0, 0)}
    designs = {
        "five looks": {},
        "five looks, judges that err on 15%": {"errors": (0.15,) * 3},
        "five looks, questions drawn evenly": {"picked": False},
        "one look, at 200 labels": {"labels": (200,)},
        "30 looks up to 600 labels, drawn evenly": {"labels": MANY_LOOKS, "picked": False},
    }

    def share(run: Callable[..., bool], runs: int, *case: object, **design: object) -> float:
        return np.mean([run(seed, *case, **design) for seed in range(runs)])

    table = {}
    for name, design in designs.items():
        runs = count // 4 if design.get("labels") == MANY_LOOKS else count
        table[name] = {"runs": runs} | {
            model: {target: share(passes, runs, target, *case, **design) for target in TARGETS}
            for model, case in cases.items()
        }
        print(name, table[name], flush=True)
    table["no labels"] = {"runs": count // 10} | {
        model: {"population": share(passes_unlabelled, count // 10, *case)}
        for model, case in cases.items()
    }
    for name in ("nq301", "evouna-test"):
        table[f"five looks, {name}"] = {"runs": count} | on_real_pairs(_real(name), count)
    publish(
        runs=count,
        alpha=ALPHA,
        margin=MARGIN,
        real_margin=REAL_MARGIN,
        questions=QUESTIONS,
        rewritten=REWRITTEN,
        designs=table,
    )


if __name__ == "__main__":
    main()
