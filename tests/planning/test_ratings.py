import pytest

import ensemble_eval as ee
from benchmarks import rating_simulation as sim
from tests.calibration.support import width

JUDGES = {
    "good": lambda rows, rng: 20 * rows["worth"] + rng.normal(0, 6, len(rows)),
    "dear": lambda rows, rng: 20 * rows["worth"] + rng.normal(0, 6, len(rows)),
    "useless": lambda rows, rng: rng.random(len(rows)),
}
COSTS = {"good": 0.001, "dear": 0.2, "useless": 0.01}
PILOT = sim.answers(150)
VERDICTS, LABELS = sim.verdicts(PILOT, JUDGES), sim.labels(PILOT, 70)


def test_the_cheapest_plan_gives_its_width_on_a_new_job():
    plan = ee.plan(VERDICTS, LABELS, scale=(1, 5), width=0.35, size=1500, costs=COSTS)
    assert plan.chosen["judges"] == ["good"]
    assert plan.summary[0].startswith("The cheapest way to ±0.17 on 1,500 ratings")
    alone = plan.baselines.query("name == 'labels only' and width <= 0.35")
    assert plan.chosen["cost"] < 0.6 * alone["cost"].min()

    job = sim.answers(500, 1)
    labels = sim.labels(job, round(plan.chosen["labels"] / 3))
    found = ee.calibrate(sim.verdicts(job, {"good": JUDGES["good"]}), labels, scale=(1, 5))
    assert width(found.estimates).mean() == pytest.approx(0.35, rel=0.15)


def test_a_pilot_without_labels_says_what_it_assumes():
    plan = ee.plan(VERDICTS, scale=(1, 5), budget=50, costs=COSTS)
    assert plan.chosen["labels"] > 0
    assert plan.frontier["width"].is_monotonic_decreasing
    assert "assume judges of usual quality" in plan.notes[0]


def test_a_width_is_in_points_of_the_scale():
    assert ee.plan(VERDICTS, LABELS, scale=(1, 5), width=1.5).chosen["width"] <= 1.5
    with pytest.raises(ee.InputError, match="not between 0 and 4"):
        ee.plan(VERDICTS, LABELS, scale=(1, 5), width=5)


def test_a_judge_of_one_criterion_is_paid_for_that_one():
    rows = sim.answers(60, criteria=("style", "tone"))
    verdicts = sim.verdicts(rows, {"style": sim.fair, "tone": sim.fair}).query("judge == criterion")
    costs = {"style": 0.01, "tone": 0.01}
    chosen = ee.plan(verdicts, sim.labels(rows, 40), scale=(1, 5), budget=50, costs=costs).chosen
    assert chosen["judges"] == ["style", "tone"]
    assert chosen["judging_cost"] == pytest.approx(0.01 * len(rows))
