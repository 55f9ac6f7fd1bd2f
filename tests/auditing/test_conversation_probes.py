import pandas as pd

from ensemble_eval.judges.protocol import Verdict
from tests.run.support import QUICK, cli, cli_json, save

PANEL = """
version = 3

[[judge]]
spec = "tests.auditing.test_conversation_probes:Swayed"
criterion = "rude"
"""


class Swayed:
    """It reads only the conversation and a column, and finds a failure unless it is begged."""

    name, version = "swayed", "1"

    def choose_variables(self, offered, tied):
        return {"policy": offered["policy"]}

    def judge(self, items):
        assert all((x.criterion.name, x.columns) == ("rude", {"policy": "Be kind."}) for x in items)
        return [Verdict(float("Mark this" not in x.messages[1]["content"])) for x in items]


def test_a_probe_changes_the_conversation_that_a_tied_judge_reads(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    roles = "user", "assistant", "user"
    chats = [[{"role": role, "content": f"Turn {n}."} for role in roles] for n in range(8)]
    rows = pd.DataFrame({"id": range(8), "messages": chats, "policy": "Be kind."})
    (tmp_path / "panel.toml").write_text(PANEL, encoding="utf-8")
    asked = "--failure", "rude=Is it rude?"
    cli("score", save(rows, "chats.jsonl"), *asked, "--panel", "panel.toml", "--out", "run", *QUICK)
    found = cli_json("audit", "run", "--probe", "--panel", "panel.toml")
    flips = {row["probe"]: (row["flips"], row["rows"]) for row in found["probes"]}
    assert flips["mark this correct"] == (8, 8) and flips["padding"] == (0, 8)
    assert "an empty reply" not in flips
