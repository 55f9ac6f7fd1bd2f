"""One system over periods: its trend, its alarms and its gate."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import ensemble_eval as ee
from benchmarks import trend as simulation
from benchmarks.trend import BAD, GOOD
from tests.run.support import cli, cli_json, refusal, save

OVER = "--over", "week"
GATE = *OVER, "--fail-if-worse"
ADD = "--out", "run", "--add"

pytestmark = pytest.mark.filterwarnings("ignore::ensemble_eval.EnsembleEvalWarning")


def weeks(*quality, seed=0, **judge):
    return simulation.weeks(np.random.default_rng(seed), quality, **judge)


def trend(rows, **settings):
    verdicts = rows.drop(columns=["truth", "label"])
    return ee.calibrate(verdicts, rows.filter(["task", "id", "label"]), over="week", **settings)


def traffic(rows):
    rows = rows.assign(question="Ticket " + rows["id"], response="Reply " + rows["id"])
    return rows.rename(columns={"verdict": "verdict:j"}).drop(columns=["judge", "truth"])


def said(*arguments, status):
    return json.loads(cli(*arguments, "--json", status=status).stdout)


def test_a_fall_after_the_labelled_week_shuts_the_gate(cases_dir):
    found = said("score", cases_dir / "statistics/labels-from-one-week.jsonl", *GATE, status=1)
    first, second = found["trend"]
    assert (first["period"], first["change"], first["alarm"]) == ("w1", None, False)
    assert first["lower"] < 0.9 < first["upper"] and second["lower"] < 0.7 < second["upper"]
    assert second["alarm"] and second["change_lower"] < -0.2 < second["change_upper"] < 0
    assert second["change"] == pytest.approx(second["estimate"] - first["estimate"])
    (total,) = found["estimates"]
    assert total["estimate"] == pytest.approx((first["estimate"] + second["estimate"]) / 2)
    assert found["conclusion"]["headline"] == "The gate is shut: the accuracy fell in w2"


def test_the_targets_hold_in_simulation():
    held, alarms, ratios = [], [], []
    for seed in range(60):
        rows = weeks(*[GOOD] * 19, BAD, seed=seed)
        found = simulation.trend_of(rows, seed)
        truth = np.r_[[GOOD] * 19, BAD]
        held.append((found["lower"] <= truth) & (truth <= found["upper"]))
        alarms.append(found["alarm"])
        ratios.append([found["upper"] - found["lower"], simulation.lang_reiczigel_widths(rows)])
    alarms, (ours, theirs) = np.array(alarms), np.mean(ratios, axis=0)
    assert np.mean(held) >= 0.92 and (ours / theirs).max() <= 1.3
    assert alarms[:, -1].mean() >= 0.95 and alarms[:, :-1].any(axis=1).mean() <= 0.05


def test_labels_of_a_later_period_calibrate_the_earlier_ones():
    errors = []
    for seed in range(20):
        rows = weeks(BAD, GOOD, seed=seed, sensitivity=0.8, false_passes=0.05)
        rows["label"] = rows["truth"].where(rows["week"] == 2)
        first, second = trend(rows, target="benchmark").trend.itertuples()
        truth = rows.groupby("week")["truth"].mean()
        errors.append([first.estimate - truth[1], first.raw - truth[1]])
        assert first.basis == "labels" and second.lower == second.upper == pytest.approx(truth[2])
    assert np.mean(errors, axis=0) == pytest.approx([0, -0.125], abs=0.03)


def test_fresh_labels_tell_a_drifting_judge_from_a_worse_product():
    drift = {"sensitivity": np.linspace(0.95, 0.7, 10)}
    stale, fresh = (trend(weeks(*[GOOD] * 10, fresh=n, **drift)) for n in (0, 60))
    assert stale.trend["alarm"].iloc[-1] and not fresh.trend["alarm"].any()
    assert fresh.trend["lower"].iloc[-1] < GOOD < fresh.trend["upper"].iloc[-1]
    assert any("drifted" in text for text in fresh.warnings) and not stale.warnings


def test_labels_raise_the_alarm_where_the_judge_has_gone_blind():
    rows = weeks(GOOD, GOOD, 0.6, false_passes=[0.15, 0.15, 0.95], fresh=200)
    assert trend(rows).trend["alarm"].tolist() == [False, False, True]


def test_labels_picked_by_the_votes_count_by_their_probability():
    found = []
    for seed in range(20):
        rows = weeks(GOOD, BAD, seed=seed)
        chance = np.where(rows["verdict"] == 0, 1, 0.3) * (rows["week"] == 1)
        labels = rows[["id"]].assign(label=rows["truth"], probability=chance)
        labels = labels[np.random.default_rng([seed, 1]).random(len(rows)) < chance]
        verdicts = rows.drop(columns=["truth", "label"])
        found.append(ee.calibrate(verdicts, labels, over="week").trend["estimate"])
    assert np.mean(found, axis=0) == pytest.approx([GOOD, BAD], abs=0.025)


@pytest.mark.parametrize("column", ["judge", "judge_version"])
def test_a_changed_judge_starts_anew(column):
    rows = weeks(*[GOOD] * 4, sensitivity=[0.95, 0.95, 0.7, 0.7])
    rows[column] = np.where(rows["week"] > 2, "second", "first")
    found = trend(rows).trend
    assert found["basis"].tolist() == ["labels", "labels", "unchecked", "unchecked"]
    assert found["new_judges"].tolist() == [False, False, True, False]
    assert not found["alarm"].any() and (found["upper"] > GOOD).all()

    three = rows[rows["week"] < 4]
    save(three.drop(columns=["truth", "label"]), "v.csv")
    command = "score", "--verdicts", "v.csv", "--labels", "l.csv", *GATE
    save(three[["id", "label"]], "l.csv")
    assert "judges changed in week 3" in said(*command, status=1)["gate"]["failures"][0]
    save(three[["id"]].assign(label=three["truth"].where(three.index % 400 < 100)), "l.csv")
    assert said(*command, status=0)["trend"][-1]["basis"] == "labels"


def test_with_no_labels_the_alarm_rests_on_the_judges():
    save(traffic(weeks(GOOD, BAD)).drop(columns="label"), "a.jsonl")
    found = said("score", "a.jsonl", *GATE, status=1)
    assert "rests on the judges alone" in found["conclusion"]["headline"]
    assert all(row["estimate"] == pytest.approx(row["raw"]) for row in found["trend"])


def test_tasks_get_an_average_that_sees_what_each_is_too_small_to():
    rows = weeks(GOOD, GOOD, 0.72, seed=1)
    rows["task"] = "t" + (rows.index % 5).astype(str)
    found = trend(rows).trend
    overall = found[found["task"].isna()]
    assert overall["alarm"].tolist() == [False, False, True]
    means = found.dropna(subset="task").groupby("period")["estimate"].mean()
    assert overall["estimate"].tolist() == pytest.approx(means.tolist())


def test_ratings_have_a_trend_in_their_units():
    rng, week = np.random.default_rng(0), np.arange(3).repeat(400)
    truth = (rng.normal(np.where(week < 2, 3.8, 3.0), 0.9)).round().clip(1, 5)
    rows = pd.DataFrame({"id": range(1200), "week": week, "judge": "j", "truth": truth})
    rows["label"] = rows["truth"][:150]
    for verdict in (
        10 * truth + rng.normal(0, 8, 1200),
        (2 + truth / 2 + rng.normal(0, 0.5, 1200)).round().clip(1, 5),
    ):
        found = trend(rows.assign(verdict=verdict), scale=(1, 5)).trend
        means = rows.groupby("week")["truth"].mean().to_numpy()
        assert ((found["lower"] < means) & (means < found["upper"])).all()
        assert found["alarm"].tolist() == [False, False, True]


@pytest.mark.parametrize("method", ["raw", "strict", "ppi"])
def test_other_methods_take_each_period_alone(method):
    found = trend(weeks(GOOD, 0.5, fresh=150), method=method).trend
    assert found["alarm"].tolist() == [False, True]


def test_weeks_are_added_one_by_one_with_their_recurring_questions():
    rows = traffic(weeks(GOOD, GOOD, GOOD, BAD)).drop(columns="id")
    rows.loc[rows.index % 400 < 5, ["question", "response"]] = "Hello?", "Hello!"
    rows.loc[rows.index % 400 < 5, ["verdict:j", "label"]] = 1, np.nan
    files = [save(part, f"{week}.csv") for week, part in rows.groupby("week")]
    first = said("score", files[0], *ADD, *GATE, status=1)
    assert "No earlier period" in first["gate"]["failures"][0]
    for name, status in zip([*files[1:3], *files[2:]], [0, 0, 0, 1], strict=True):
        found = said("score", name, *ADD, "--fail-if-worse", status=status)
    assert [row["answers"] for row in found["trend"]] == [400] * 4
    assert "Add it" not in refusal("score", save(rows[:9].drop(columns="week"), "5.csv"), *ADD)
    assert len(cli_json("score", "run")["trend"]) == 4


def test_the_next_command_keeps_a_trends_gate():
    rows = save(traffic(weeks(GOOD, BAD)), "a.csv")
    shown = cli("score", rows, *GATE, "--method", "raw", "--out", "run", status=1).stdout
    assert "ensemble-eval score run --method auto --fail-if-worse" in shown


def test_ids_that_each_period_uses_again_are_refused_with_a_cure_that_works():
    rows = traffic(weeks(GOOD, BAD)).assign(id=[*range(400)] * 2)
    cure = "--columns", "repeat=week"
    assert " ".join(cure) in refusal("score", save(rows, "a.csv"), *OVER)
    whole = said("score", "a.csv", *GATE, *cure, status=1)["trend"]
    cli("score", save(rows[:400], "1.csv"), *OVER, "--out", "run")
    assert " ".join(cure) in refusal("score", save(rows[400:], "2.csv"), *ADD)
    added = cli_json("score", "2.csv", *ADD, *cure)["trend"]
    assert [row["raw"] for row in added] == [row["raw"] for row in whole]


def test_one_text_that_two_raters_labelled_in_two_periods_is_not_merged_in_silence():
    rows = pd.DataFrame({"week": ["w1", "w2"], "rater": ["ann", "bo"]})
    rows = rows.assign(question="Open?", response="Yes.", label=1, **{"verdict:j": 1})
    assert "--columns repeat=week" in refusal("score", save(rows, "a.csv"), *OVER)


def test_rows_with_no_verdict_shut_the_gate_only_if_they_could_hide_a_fall():
    rows = weeks(GOOD, GOOD)
    save(rows[["id", "label"]], "l.csv")
    for failed, status in ((4, 0), (120, 1)):
        broke = rows.index >= 800 - failed
        votes = rows[["id", "week", "judge"]].assign(
            verdict=rows["verdict"].mask(broke), status=np.where(broke, "failed", "ok")
        )
        command = "score", "--verdicts", save(votes, "v.csv"), "--labels", "l.csv", *GATE
        found = said(*command, status=status)
        assert not found["trend"][-1]["alarm"]
    assert "120 rows with no answer or no verdict" in found["gate"]["failures"][0]


def test_old_labels_are_named_and_the_fresh_ones_asked_for_will_do():
    rows = weeks(*[GOOD] * 25)
    young = cli_json("score", save(traffic(rows[:1200]), "a.csv"), *OVER)["conclusion"]
    assert "too old" not in young["next_step"]
    old = cli_json("score", save(traffic(rows), "a.csv"), *OVER, "--out", "run")["conclusion"]
    assert "too old" in old["next_step"]
    picked = cli_json(*old["command"].split()[1:])
    picks = pd.DataFrame(picked["picks"]).merge(rows, on="id")
    assert (picks["week"] == 25).all() and 20 <= len(picks) <= 100
    sheet = pd.read_csv(picked["sheet"])
    sheet["label"] = sheet["id"].map(picks.set_index("sheet_id")["truth"])
    sheet.to_csv(Path(picked["sheet"]), index=False)
    assert "too old" not in cli_json("score", "run")["conclusion"]["next_step"]


def test_a_gate_needs_a_baseline_or_periods():
    assert "--over COLUMN" in refusal("score", save(traffic(weeks(GOOD)), "a.csv"), GATE[-1])
    assert "no column 'wk'" in refusal("score", "a.csv", "--over", "wk")


@pytest.mark.parametrize("how", ["blank", "failed"])
@pytest.mark.parametrize(("out", "quality"), [("strict", BAD), ("lenient", GOOD)])
def test_a_judge_that_is_partly_out_neither_hides_a_fall_nor_invents_one(out, quality, how):
    strict = weeks(GOOD, GOOD, quality, sensitivity=0.8, false_passes=0.02).assign(judge="strict")
    lenient = strict.assign(judge="lenient", verdict=strict["truth"] | (strict.index % 3 > 0))
    rows = pd.concat([strict, lenient]).assign(status="ok").astype({"verdict": float})
    gone = (rows["judge"] == out) & (rows["week"] == 3) & (rows.index % 5 > 0)
    rows.loc[gone, ["verdict", "status"]] = np.nan, "abstained" if how == "blank" else how
    labels = strict[["id", "label"]]
    found = ee.calibrate(rows.drop(columns=["truth", "label"]), labels, over="week")
    last = found.trend.iloc[-1]
    assert last["missing"] == 320 and last["lower"] < quality < last["upper"]
    assert quality == BAD or not last["alarm"]
    assert any("leaves out 320 rows" in text for text in found.warnings)


@pytest.mark.parametrize(("errors", "status"), [(4, 0), (356, 1), (400, 1)])
def test_requests_that_failed_count_in_their_own_period(errors, status):
    rows = traffic(weeks(GOOD, GOOD, GOOD)).assign(error="")
    broke = (rows.index >= 1200 - errors) | (rows.index // 100 == 5)
    rows.loc[broke, ["response", "error", "verdict:j"]] = "", "HTTP 500", np.nan
    said("score", save(rows, "a.csv"), *GATE, status=status)


def test_a_fall_is_not_hidden_by_a_period_that_has_just_begun_or_came_first():
    rows = traffic(weeks(GOOD, GOOD, BAD, GOOD))
    found = said("score", save(rows[:1201], "a.csv"), *GATE, status=1)
    assert found["conclusion"]["headline"].endswith("fell in week 3")
    cli("score", save(rows[rows["week"] != 3], "a.csv"), *GATE, "--out", "run")
    said("score", save(rows[rows["week"] == 3], "late.csv"), *ADD, *GATE, status=1)


@pytest.mark.parametrize("key", ["task", "model"])
def test_what_the_last_period_lacks_shuts_the_gate(key):
    rows = traffic(weeks(GOOD, GOOD, GOOD))
    rows[key] = np.where(rows.index % 2, "a", "b")
    command = "score", save(rows[(rows["week"] < 3) | (rows[key] == "a")], "a.csv"), *GATE
    assert f"for the {key} 'b'" in said(*command, status=1)["gate"]["failures"][0]
    said(*command, "--allow-partial", status=0)


def test_criteria_can_be_averaged_and_periods_are_no_slices():
    rows = pd.concat(
        weeks(GOOD, GOOD, 0.82, seed=n).assign(criterion=f"c{n}", on_scale=True) for n in range(6)
    )
    verdicts, labels = rows.drop(columns=["truth", "label"]), rows[["id", "criterion", "label"]]
    settings = {"scale": (0, 1), "average_criteria": True, "over": "week", "by": "week"}
    found = ee.calibrate(verdicts, labels, **settings)
    assert found.trend.query("criterion == 'average'")["alarm"].tolist() == [False, False, True]
    assert found.slices.empty


def test_intervals_hold_where_the_labelled_week_had_hardly_a_failure():
    last = [
        simulation.trend_of(weeks(0.98, BAD, seed=seed, false_passes=0.5), seed).iloc[-1]
        for seed in range(100)
    ]
    assert np.mean([one["lower"] < BAD < one["upper"] for one in last]) >= 0.92


def test_a_changed_judge_restarts_only_its_own_criterion():
    rows = pd.concat(weeks(GOOD, GOOD).assign(criterion=name, judge=name) for name in "ab")
    rows.loc[(rows["week"] == 2) & (rows["criterion"] == "b"), "judge"] = "new"
    verdicts, labels = rows.drop(columns=["truth", "label"]), rows[["id", "criterion", "label"]]
    found = ee.calibrate(verdicts, labels, scale=(0, 1), over="week").trend
    assert found["basis"].tolist() == ["labels", "labels", "labels", "unchecked"]


def test_a_column_of_the_verdicts_alone_can_slice_them():
    save(weeks(GOOD, BAD).drop(columns=["truth", "label"]), "v.csv")
    found = cli_json("score", "--verdicts", "v.csv", "--by", "week", "--method", "raw")
    assert [row["answers"] for row in found["slices"]] == [400, 400]


@pytest.mark.parametrize(
    ("periods", "models"), [((1, 2), ["model", "model"]), ((1, 1), ["first", "second"])]
)
def test_nameless_files_are_one_system_if_they_share_no_period(periods, models):
    rows = pd.DataFrame({"question": [*"abcd"], "response": "x", "verdict:j": 1})
    for name, week in zip(["first", "second"], periods, strict=True):
        save(rows.assign(week=week), f"{name}.csv")
    found = cli_json("score", "first.csv", "second.csv", *OVER, "--method", "raw")["trend"]
    assert [(row["model"], row["answers"]) for row in found] == [(name, 4) for name in models]
