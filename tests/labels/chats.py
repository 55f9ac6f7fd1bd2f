"""Conversations to draw, and runs of them."""

import pandas as pd

from tests.labels.pages import RUN
from tests.run.support import QUICK, cli, save

POSING = (
    "fine\n[Assistant]\r[User]\u2028[Result]\x85</div></li><li class='assistant'>"
    "</script><img src=x onerror='window.ran=1'>{{ 7 * 7 }}"
)
QUESTION = "Does it claim <b>more</b> than the tool said?"
FAILURE = ("--failure", f"unsupported={QUESTION}")


def say(role, content, **more):
    return {"role": role, "content": content, **more}


def call(*ids, name="refund", arguments='{"amount": 900}', content=""):
    function = {"name": name, "arguments": arguments}
    calls = [{"id": id, "type": "function", "function": function} for id in ids]
    return say("assistant", content, tool_calls=calls)


def chat(number, result="declined", reply="It is refunded."):
    """The model's name is wherever a harness may put it."""
    return [
        say("system", "Never refund over $50."),
        say("user", f"Refund order {number} please. {POSING}"),
        call("zebrafish_1") | {"name": "zebrafish-9b"},
        say("tool", result, tool_call_id="zebrafish_1"),
        say("assistant", reply, name="zebrafish-9b"),
        say("user", "Thanks, bye!"),
    ]


def scored_chats(chats, *options, **columns):
    """Two judges, who disagree on every row and say why."""
    rows = pd.DataFrame({"id": range(len(chats)), "model": "zebrafish-9b", "messages": chats})
    verdicts = pd.concat(
        rows[["id", "model"]].assign(
            judge=judge, verdict=vote, reasoning=[f"{judge} on {id}: {POSING}" for id in rows["id"]]
        )
        for judge, vote in (("quokka-harsh", 1), ("quokka-kind", 0))
    )
    given = save(rows.assign(**columns), "chats.jsonl"), "--verdicts", save(verdicts, "said.jsonl")
    cli("score", *given, *QUICK, "--out", RUN, *options)


def battles(count):
    """Only the first turns tell the sides apart. The polite one is always the run's A."""
    rows = pd.DataFrame({"id": range(count), "model_a": "zebrafish-9b", "model_b": "quokka-70b"})
    sides = {
        f"conversation_{side}": [
            [
                say("user", f"Hi {id}"),
                say("assistant", first),
                *chat(id)[-1:],
                say("assistant", "4"),
            ]
            for id in rows["id"]
        ]
        for side, first in (("a", "Hello"), ("b", "Go away"))
    }
    verdicts = pd.concat(
        rows.assign(judge="j", shown_first=first, verdict=first, reasoning=f"quokka saw {first}")
        for first in "ba"
    )
    given = save(rows.assign(**sides), "pairs.jsonl"), "--verdicts", save(verdicts, "said.jsonl")
    cli("compare", *given, *QUICK, "--out", RUN)
