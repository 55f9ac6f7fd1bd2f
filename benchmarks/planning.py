"""Does a plan deliver on fresh questions what it promised on a pilot?"""

import sys
import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

import ensemble_eval as ee
from benchmarks import audit_simulation as simulated
from benchmarks.common import cpu_seconds, publish
from benchmarks.sets import SCALES, answers_of, ratings, recorded
from ensemble_eval.errors import EnsembleEvalWarning
from ensemble_eval.outcomes import outcome_of
from ensemble_eval.store import Stage
from ensemble_eval.store.cascade import replay

SPLITS, JOBS = 3, 6
PILOT_LABELS = 400
PRICE_A_BILLION = 1e-5
BILLIONS = {
    "judging-judges": {
        **{"exact-match": 0, "contains": 0, "gemma-2b": 2, "judgelm-7b": 7, "llama-2-7b": 7},
        **{"mistral-7b": 7, "llama-3-8b": 8, "llama-2-13b": 13, "llama-2-70b": 70},
        **{"llama-3-70b": 70, "gpt-4-turbo": 200},
    },
    "nq301": {"bem": 0.1, "text-davinci-003": 175, "gpt-4": 200},
    "vicuna80": {"vicuna-13b": 13, "gpt-3.5": 20, "bard": 100, "claude": 100, "gpt-4": 200},
}


@dataclass(frozen=True)
class Tables:
    verdicts: pd.DataFrame
    labels: pd.DataFrame

    @classmethod
    def read(cls, name):
        verdicts, rows = recorded(name)
        labels = rows[[*outcome_of(rows).keys, "label"]].dropna()
        return cls(verdicts.merge(labels[outcome_of(rows).keys]), labels)

    def questions(self, ids):
        """These questions. One that is drawn twice becomes two."""
        drawn = pd.DataFrame({"id": ids, "new": np.arange(len(ids)).astype(str)})
        tables = (drawn.merge(table) for table in (self.verdicts, self.labels))
        return Tables(*(table.assign(id=table.pop("new")) for table in tables))

    def halves(self, random):
        ids = random.permutation(self.labels["id"].unique())
        return self.questions(ids[::2]), self.questions(ids[1::2])

    def redrawn(self, random):
        ids = self.labels["id"].unique()
        return self.questions(random.choice(ids, len(ids)))

    def revealing(self, count, random):
        return Tables(
            self.verdicts, self.labels.sample(min(count, len(self.labels)), random_state=random)
        )

    def under(self, point):
        """The verdicts that a plan would have asked for."""
        stages = [Stage(tuple(s["judges"]), tuple(s["doubtful"])) for s in point["cascade"] or ()]
        own = self.verdicts[self.verdicts["judge"].isin(point["judges"])]
        return Tables(replay(outcome_of(own), own, stages, outcome_of(own).keys), self.labels)

    def calibrate(self):
        method = ee.calibrate if "model" in self.labels else ee.calibrate_pairs
        return method(self.verdicts, self.labels).estimates

    def plan(self, billions, **options):
        costs = {judge: size * PRICE_A_BILLION for judge, size in billions.items()}
        return ee.plan(self.verdicts, self.labels, costs=costs, **options)


def outcome(fresh, point, jobs, seed):
    """The mean width and the coverage of jobs redrawn from the fresh questions."""
    random, systems = np.random.default_rng(seed), outcome_of(fresh.labels).keys[2:]
    systems = [name for name in systems if name != "repeat"]
    value = fresh.labels["label"].replace({"a": "1", "tie": "0.5", "b": "0"}).astype(float)
    truth = fresh.labels.assign(truth=value).groupby(systems)["truth"].mean().reset_index()
    estimates = pd.concat(
        fresh.redrawn(random).revealing(point["labels"], random).under(point).calibrate()
        for _ in range(jobs)
    ).merge(truth)
    covered = estimates["truth"].between(estimates["lower"], estimates["upper"])
    return (estimates["upper"] - estimates["lower"]).mean(), covered.mean()


def nearest(frontier, labels):
    return frontier.loc[(frontier["labels"] - labels).abs().idxmin()].to_dict()


def promises(splits, jobs):
    """A row for each set, split and plan. One plan of each split is the whole panel's rival."""
    records = []
    for name, billions in BILLIONS.items():
        tables = Tables.read(name)
        for split in range(splits):
            random = np.random.default_rng(split)
            pilot, fresh = tables.halves(random)
            plan = pilot.revealing(PILOT_LABELS, random).plan(billions, size=len(fresh.labels))
            whole = plan.baselines.query("name == 'whole panel'")
            frugal = plan.frontier[plan.frontier["judging_cost"] <= whole["judging_cost"].max() / 5]
            points = {"about 50": nearest(plan.frontier, 50), "about 200": nearest(frugal, 200)}
            for size, point in points.items():
                width, coverage = outcome(fresh, point, jobs, split)
                record = {"set": name, "labels": size, "promised": point["width"]}
                record |= {
                    "obtained": width,
                    "coverage": coverage,
                    "cascade": bool(point["cascade"]),
                }
                if name == "judging-judges" and size == "about 200":
                    everyone = nearest(whole, point["labels"]) | {"labels": point["labels"]}
                    record["whole"] = outcome(fresh, everyone, jobs, split)[0]
                    record["spent"] = point["judging_cost"] / everyone["judging_cost"]
                records.append(record)
    return pd.DataFrame(records)


def rating_promises(jobs):
    """Of the whole panel, from one pilot with 30 labelled answers a model, on the same set."""
    records = []
    for name in ("conala", "topical-chat"):
        verdicts, labels = ratings(name)
        answers = labels[["task", "model", "id"]].drop_duplicates().groupby(["task", "model"])
        pilot = labels.merge(answers.sample(30, random_state=0))
        whole = ee.plan(verdicts, pilot, scale=SCALES[name]).baselines.query(
            "name == 'whole panel'"
        )
        for each in (5, 40):
            given = (labels.merge(answers.sample(each, random_state=n + 1)) for n in range(jobs))
            found = pd.concat(
                ee.calibrate(verdicts, x, scale=SCALES[name]).estimates for x in given
            )
            count = np.log([found["labels"].sum() / jobs, *whole["labels"]])
            promised = np.exp(np.interp(count[0], count[1:], np.log(whole["width"])))
            obtained = (found["upper"] - found["lower"]).mean()
            records.append([name, f"{each} a cell", promised, obtained])
    return pd.DataFrame(records, columns=["set", "labels", "promised", "obtained"])


def agreement(tables, point):
    """How often the last stage that votes agrees with the labels. No vote earns half."""
    keys, decided = outcome_of(tables.labels).keys, tables.labels.assign(score=np.nan)
    asked = tables.under(point).verdicts
    for stage in point["cascade"] or [point]:
        votes = asked[asked["judge"].isin(stage["judges"])].groupby(keys)["verdict"].mean()
        decided["score"] = decided.join(votes, on=keys)["verdict"].fillna(decided["score"])
    said = (np.sign(decided["score"].fillna(0.5) - 0.5) + 1) / 2
    return 1 - (said - decided["label"]).abs().mean(), (asked["judge"] == "gpt-4").sum() / len(said)


def cascade_to_gpt4(splits):
    """The plan picks a cascade on half of the questions, and it is measured on the others."""
    nq301 = Tables.read("nq301")
    free = ee.judge(answers_of("nq301").dropna(subset="label"))
    gpt4 = nq301.verdicts.query("judge == 'gpt-4'")
    tables, records = Tables(pd.concat([free, gpt4], ignore_index=True), nq301.labels), []
    for split in range(splits):
        halves = tables.halves(np.random.default_rng(split))
        for pilot, fresh in (halves, halves[::-1]):
            panels = pilot.plan({"gpt-4": 200}).panels
            quarter = len(pilot.labels) * 200 * PRICE_A_BILLION / 4
            point = panels[panels["judging_cost"] <= quarter].iloc[-1].to_dict()
            alone = agreement(fresh, {"judges": ["gpt-4"], "cascade": None})[0]
            records.append((point["agreement"], *agreement(fresh, point), alone))
    return pd.DataFrame(records, columns=["promised", "obtained", "calls", "alone"]).mean()


def time_against_calibration(tables, billions):
    times = [(cpu_seconds(tables.calibrate), cpu_seconds(tables.plan, billions)) for _ in range(3)]
    calibrating, planning = np.min(times, axis=0)
    return {"planning": planning, "calibrating": calibrating}


def speeds():
    random = np.random.default_rng(0)
    world = simulated.World(skills=tuple(np.linspace(0.7, 0.95, 20)))
    verdicts, rows = simulated.answers(world, seed=0)
    scored, hanna = Tables(verdicts, rows[[*outcome_of(rows).keys, "label"]]), Tables.read("hanna")
    cases = {
        "simulated, 4,000 answers, 200 labels": scored.revealing(200, random),
        "simulated, 4,000 answers, all labelled": scored,
        "hanna, 5,280 comparisons, 1,100 labels": hanna.revealing(1100, random),
    }
    found = {}
    for name, tables in cases.items():
        billions = {judge: 1.4**n for n, judge in enumerate(tables.verdicts["judge"].unique())}
        found[name] = time_against_calibration(tables, billions)
    return found


def main(splits=SPLITS, jobs=JOBS):
    warnings.simplefilter("ignore", EnsembleEvalWarning)
    plans = pd.concat([promises(splits, jobs), rating_promises(jobs)], ignore_index=True)
    plans["miss"] = plans["promised"] / plans["obtained"] - 1
    widths = plans.groupby(["set", "labels"], sort=False).agg(
        promised=("promised", "mean"),
        obtained=("obtained", "mean"),
        miss=("miss", "mean"),
        worst=("miss", lambda miss: miss[miss.abs().idxmax()]),
        coverage=("coverage", "mean"),
    )
    cascades, frugal = plans[plans["cascade"].eq(True)], plans.dropna()
    publish(
        splits=splits,
        jobs=jobs,
        pilot_labels=PILOT_LABELS,
        widths=widths.reset_index(),
        cascades={"plans": len(cascades), "coverage": cascades["coverage"].mean()},
        frugal={
            "width": frugal["obtained"].sum() / frugal["whole"].sum(),
            "cost": frugal["spent"].mean(),
        },
        gpt4={"splits": 5 * splits, **cascade_to_gpt4(5 * splits)},
        seconds=speeds(),
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
