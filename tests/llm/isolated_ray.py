"""Judge on a real Ray cluster. ``common.isolated`` runs this where there is only loopback."""

import json
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path

from ensemble_eval.judges import Item, JudgeError, PairItem, Verdict
from ensemble_eval.judges.distributed import RayJudge
from ensemble_eval.judges.errors import CapReachedError
from ensemble_eval.judges.llm.factory import build_llm_judge
from tests.llm.common import write_rows
from tests.llm.fake_server import FakeServer, refuses, says


class Fragile:
    """Its process is killed once at row 25, and always at row 50. It raises on row 7."""

    name, version = "fragile", "1"

    def __init__(self, marker):
        self.marker = marker

    def judge(self, items):
        numbers = [int(item.response) for item in items]
        if 25 in numbers and not self.marker.exists():
            self.marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        if 50 in numbers:
            os.kill(os.getpid(), signal.SIGKILL)
        return [Verdict(1 / abs(number - 7), str(number)) for number in numbers]


def refusal(call):
    try:
        call()
    except JudgeError as error:
        return str(error)


def spent_under_a_cap(spec):
    """Each row costs 1."""
    judge = RayJudge(build_llm_judge(spec, price_input=0, price_output=1e6), "local", workers=2)
    judge.spend_at_most(7)
    spent = 0
    with suppress(CapReachedError):
        for _, verdict in judge.stream([Item("x", ("x",))] * 40):
            spent += verdict.cost
    return spent


def through_the_command(folder, address):
    from typer.testing import CliRunner

    from ensemble_eval.cli.app import app
    from ensemble_eval.store import Run

    rows = [{"response": f"Final answer: {n % 3}", "references": "1", "id": n} for n in range(30)]
    answers = write_rows(folder / "answers.jsonl", rows)
    stored = {}
    for name, flags in {"ray": ["--ray", address, "--ray-workers", "1"], "local": []}.items():
        arguments = ["score", str(answers), "--judge", "regex", "--method", "raw", *flags]
        outcome = CliRunner().invoke(app, [*arguments, "--out", str(folder / name)])
        assert outcome.exit_code == 0, (outcome.output, outcome.exception)
        columns = ["id", "judge", "judge_version", "verdict", "extracted"]
        stored[name] = Run.open(folder / name).verdicts()[columns].to_numpy().tolist()
    return stored


def main(folder):
    import ray

    ray.init(
        address="local",
        include_dashboard=False,
        _node_ip_address="127.0.0.1",
        num_gpus=0,
        num_cpus=2,
    )
    fragile = RayJudge(Fragile(folder / "killed"), "local")
    streamed = list(fragile.stream(Item(str(number)) for number in range(60)))

    def script(call):
        if call.body["model"] == "wrong":
            return refuses(404)
        return says("A", {"A": 1 / (2 + len(str(call.body)) % 7), "B": 0.25})

    server = FakeServer(script)
    judge = build_llm_judge(server.spec)
    pairs = [PairItem("x" * number, "y") for number in range(10)]
    wrong = build_llm_judge(f"openai:wrong@{server.url}")
    result = {
        "streamed": [[at, verdict.status, verdict.extracted] for at, verdict in streamed],
        "pairs": [
            [verdict.probability_first for verdict in each.compare(pairs)]
            for each in (judge, RayJudge(judge, "local"))
        ],
        "wrong model": refusal(lambda: RayJudge(wrong, "local").judge([Item("x")])),
        "no gpu": refusal(lambda: RayJudge(judge, "local", gpus_per_worker=1).judge([Item("x")])),
        "stored": through_the_command(folder, "local"),
    }
    paid = FakeServer(lambda _: says("Yes", top={"Yes": 0.9, "No": 0.1}))
    result["capped"] = [spent_under_a_cap(paid.spec), len(paid.calls)]
    ray.shutdown()
    result["no cluster"] = refusal(lambda: RayJudge(judge, "127.0.0.1:1").judge([Item("x")]))
    (folder / "result.json").write_text(json.dumps(result))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
