import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import ensemble_eval as ee
from benchmarks.audit_simulation import World, answers, pairs
from benchmarks.planning import BILLIONS, Tables, nearest, outcome
from ensemble_eval.errors import InputError
from ensemble_eval.outcomes import OUTCOMES
from ensemble_eval.planning.designs import Design
from ensemble_eval.planning.goals import Goal
from ensemble_eval.planning.options import Option
from ensemble_eval.planning.widths import Job
from ensemble_eval.store import Run
from ensemble_eval.store.cascade import replay
from tests.run import support
from tests.run.support import QUICK, cli, cli_json, refusal, save

pytestmark = pytest.mark.filterwarnings(
    "ignore::ensemble_eval.errors.EnsembleEvalWarning", "error::RuntimeWarning"
)
WORLD = World(rows=2000, labels=600, skills=(0.6, 0.85, 0.85, 0.97))
COSTS = dict(zip(WORLD.judges, (0.0001, 0.001, 0.001, 0.1), strict=True))


@pytest.fixture(scope="module")
def plan():
    verdicts, rows = answers(WORLD, 0)
    return lambda **options: ee.plan(verdicts, rows=rows, **{"costs": COSTS} | options)


def test_the_frontier_is_cheapest_first_and_its_costs_add_up(plan):
    result = plan(label_cost=2, size=10_000)
    frontier = result.frontier
    assert (frontier["cost"].diff()[1:] > 0).all() and (frontier["width"].diff()[1:] < 0).all()
    for point in frontier.itertuples():
        stages = point.cascade or [{"judges": point.judges, "share": 1}]
        per_row = sum(stage["share"] * COSTS[name] for stage in stages for name in stage["judges"])
        assert point.cost == pytest.approx(10_000 * per_row + 2 * point.labels)
    assert result.chosen["cost"] in frontier["cost"].tolist()


def test_the_dear_judge_is_asked_only_where_the_cheap_ones_disagree(plan):
    panels = plan().panels.dropna(subset="cascade")
    (row,) = panels[
        panels["description"].str.match(r"judge-1 \+ judge-2, then judge-3 on")
    ].itertuples()
    assert row.cascade[1]["share"] == pytest.approx(2 * 0.85 * 0.15, abs=0.03)
    assert row.agreement_lower < 0.85**2 + 2 * 0.85 * 0.15 * 0.97 < row.agreement_upper


def test_a_budget_and_a_width_are_two_views_of_one_frontier(plan):
    bought = plan(budget=200)
    assert 199 < bought.chosen["cost"] <= 200
    assert bought.frontier["cost"].iloc[-1] == bought.chosen["cost"]
    wanted = plan(width=bought.chosen["width"] + 1e-9)
    # A budget is not spent on the last 1% of the width, which takes about 3% more labels.
    assert 0.97 * bought.chosen["cost"] < wanted.chosen["cost"] <= bought.chosen["cost"] + 1
    labels_only = bought.baselines.query("name == 'labels only' and cost <= 200")
    assert labels_only["width"].min() > bought.chosen["width"]


def test_it_says_when_only_more_questions_can_help(plan, tmp_path):
    result = plan(width=0.04)
    assert result.chosen is None
    assert result.summary[0].startswith("Only more questions can reach ±2.0 points")
    # 4 models, each of which needs 1.96² * 0.24 / 0.02² questions.
    assert plan(width=0.04, size=8_800).chosen is None
    assert plan(width=0.04, size=9_800).chosen["width"] <= 0.04
    assert plan(width=0.04, target="benchmark").chosen["labels"] < 2000
    with pytest.raises(InputError, match="no plan to write"):
        result.save(tmp_path / "plan.toml")


def test_some_cells_forecast_like_them_all(monkeypatch):
    verdicts, rows = answers(WORLD, 0)
    for table in (verdicts, rows):
        table["task"] = (table["id"].astype(int) % 6).astype(str)
    every = ee.plan(verdicts, rows=rows, costs=COSTS).baselines
    monkeypatch.setattr("ensemble_eval.calibration.forecast._CELLS", 10)
    some = ee.plan(verdicts, rows=rows, costs=COSTS).baselines
    assert not some["width"].equals(every["width"])
    assert some["width"].tolist() == pytest.approx(every["width"].tolist(), rel=0.07)


def test_a_budget_that_buys_nothing_says_so(plan):
    result = plan(budget=0.01)
    assert result.frontier.empty and "Nothing fits the budget" in result.summary[0]


def test_agreement_can_be_required(plan):
    assert plan(agreement=0.94).frontier["agreement"].min() >= 0.94
    with pytest.raises(InputError, match="No panel reaches"):
        plan(agreement=0.999)


def test_picking_the_luckiest_of_many_judges_is_not_taken_for_skill():
    world, claimed, seen = World(rows=400, labels=60, skills=(0.75,) * 15), [], []
    for seed in range(6):
        verdicts, rows = answers(world, seed)
        result = ee.plan(verdicts, rows=rows)
        claimed.append(result.baselines.query("name.str.startswith('best')")["agreement"].iloc[0])
        labelled = verdicts.merge(rows.dropna(subset="label"))
        seen.append(labelled.eval("verdict == label").groupby(labelled["judge"]).mean().max())
    assert np.mean(seen) > 0.82
    assert np.mean(claimed) == pytest.approx(0.75, abs=0.045)


def test_a_biased_judge_is_never_planned_without_labels():
    verdicts, rows = answers(replace(WORLD, skills=(0.95,)), 0)
    assert ee.plan(verdicts, rows=rows).frontier["labels"].min() == 0
    verdicts.loc[np.random.default_rng(99).random(len(verdicts)) < 0.5, "verdict"] = 1
    assert ee.plan(verdicts, rows=rows).frontier["labels"].min() > 0


def test_costs_are_stated_measured_or_timed_and_both_orders_are_paid():
    verdicts, rows = pairs(replace(WORLD, rows=300), 0)
    verdicts["cost"] = verdicts["judge"].map({WORLD.judges[0]: 0.5, "judge-1": 0.01})
    verdicts["seconds"] = verdicts["judge"].map({"judge-1": 1, "judge-2": 36})
    result = ee.plan(verdicts, rows=rows, costs={WORLD.judges[0]: 0.3}, hour_cost=2)
    assert result.costs["cost"].tolist() == pytest.approx([0.3, 0.02, 0.04, 0])
    assert result.costs["source"].tolist() == ["stated", "measured", "time", "unknown"]
    assert not result.costs_known and "No price is known for judge-3" in " ".join(result.notes)


def test_a_judge_tried_on_the_labelled_rows_only_can_be_planned():
    verdicts, rows = answers(WORLD, 0)
    tried = (verdicts["judge"] != "judge-3") | np.tile(rows["label"].notna(), 4)
    result = ee.plan(verdicts[tried], rows=rows, costs=COSTS)
    best = result.baselines.query("name == 'best judge on everything'").iloc[0]
    assert (best["judges"], best["judging_cost"]) == (["judge-3"], pytest.approx(200))


@pytest.mark.parametrize("make", [answers, pairs])
@pytest.mark.parametrize(("rows", "labels", "judges"), [(6, 0, 1), (12, 12, 2), (200, 0, 3)])
def test_thin_pilots_get_a_plan_and_a_warning(make, rows, labels, judges):
    verdicts, table = make(World(rows=rows, labels=labels, skills=(0.9,) * judges), 0)
    result = ee.plan(verdicts, rows=table, label_cost=0 if rows == 12 else 1)
    assert "Label it first" in result.notes[0]
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["frontier"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"budget": 1, "width": 0.1}, "not both"),
        ({"width": 4}, "give 0.04"),
        ({"label_cost": -1}, "amount of money"),
        ({"budget": float("nan")}, "amount of money"),
        ({"size": 0}, "all models"),
        ({"costs": {"nobody": 1}}, "not among the judges"),
        ({"target": "moon"}, "Unknown target"),
    ],
)
def test_bad_options_are_refused(plan, options, message):
    with pytest.raises(InputError, match=message):
        plan(**options)


VOTES = st.sampled_from([0, 0.1, 0.2, 0.5, 0.65, 0.8, 1, np.nan])
BANDS = st.tuples(st.sampled_from([0, 0.2, 0.5]), st.sampled_from([0.5, 0.65, 1]))


@given(st.lists(st.tuples(*[VOTES] * 4), min_size=1, max_size=8), BANDS, BANDS)
def test_the_planner_skips_the_rows_that_score_skips(votes, first, second):
    design, names = Design(((2,), (0, 3), (1,)), (first, second)), list("abcd")
    table = pd.DataFrame(votes, columns=names, dtype=float).rename_axis("row").reset_index()
    verdicts = table.melt("row", var_name="judge", value_name="verdict")
    kept = replay(OUTCOMES["score"], verdicts, design.cascade(names), ["row"])
    _, reached = design.play(np.array(votes, dtype=np.float32))
    for judge, rows in zip("cab", reached, strict=True):
        assert kept[kept["judge"] == judge]["row"].tolist() == np.flatnonzero(rows).tolist()


def test_the_promised_width_is_obtained_on_fresh_questions(data_dir):
    pilot, fresh = Tables.read("judging-judges").halves(np.random.default_rng(0))
    result = pilot.plan(BILLIONS["judging-judges"])
    whole = result.baselines.query("name == 'whole panel'")["judging_cost"].max()
    point = nearest(result.frontier[result.frontier["judging_cost"] <= whole / 5], 200)
    width, _ = outcome(fresh, point, jobs=3, seed=0)
    assert point["cascade"]
    assert point["width"] == pytest.approx(width, rel=0.15)


def test_the_written_plan_runs_and_skips_calls(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = support.answers(80, strong=60, weak=30)
    table["label"] = support.truth(table)
    uncued = table["response"].str.replace("Final answer:", "Let me add.\nThat makes") + "\nDone."
    table.loc[::4, "response"] = uncued
    judges = "--judge", "regex", "--judge", "tests.auditing.probed:Gullible"
    cli("score", save(table, "answers.jsonl"), *judges, "--out", "pilot", *QUICK)
    goal = "--cost", "gullible=0.1", "--agreement", 0.99, "--budget", 20
    result = cli_json("plan", "pilot", *goal)
    assert {"judges", "cascade", "labels", "cost", "width"} <= set(result["frontier"][0])
    assert result["chosen"]["description"] == "regex, then gullible on 25%"
    assert "The best that $20.00 buys" in cli("plan", "pilot", *goal).stdout

    cli("score", "answers.jsonl", "--panel", Path(result["panel_file"]), "--out", "job", *QUICK)
    assert Run.open("job").verdicts()["judge"].value_counts().to_dict() == {
        "regex": 160,
        "gullible": 40,
    }
    # A cascade's run can be the next pilot, and can be audited.
    assert "only as it was run" in " ".join(cli_json("plan", "job")["notes"])
    assert "only the doubtful rows" in " ".join(cli_json("audit", "job")["notes"])
    assert "JUDGE=PRICE" in refusal("plan", "pilot", "--cost", "gullible")


@pytest.mark.parametrize(("width", "bought"), [(0.1995, "free"), (0.19, "paid")])
def test_a_budget_is_spent_only_on_a_clear_narrowing(width, bought):
    job = Job(size=100, label_cost=50, level=0.95, target="population")
    options = [
        Option(
            design=None,
            facts={"description": name, "judging_cost": cost},
            job=job,
            counts=np.array([10]),
            widths=np.array([0.1]),
            width_without_labels=alone,
        )
        for name, cost, alone in (("free", 0, 0.2), ("paid", 16, width))
    ]
    assert Goal(budget=20, width=None).best(options)["description"] == bought
