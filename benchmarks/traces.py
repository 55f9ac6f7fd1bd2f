"""The time and the memory that it takes to read 100,000 traces."""

import json
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.common import cpu_seconds, publish
from benchmarks.reading import read_under_cap

TRACES = 100_000
SPANS_A_LINE = 50
_NEW_YEAR = 1_767_225_600 * 10**9
_SYSTEM = "You help the customers of a shop. Look an order up before you say where it is. " * 4


def span(trace: int, step: int) -> dict:
    """Of an agent, its call to a model, the tool that this asks for, and the call that answers."""
    call = {"type": "tool_call", "id": "c1", "name": "find_order", "arguments": {"order": trace}}
    found = f"Order {trace} left the warehouse on Monday and is with the carrier. " * 4
    turns = [
        ("system", {"type": "text", "content": _SYSTEM}),
        ("user", {"type": "text", "content": f"Where is order {trace}? I need it this week."}),
        ("assistant", call),
        ("tool", {"type": "tool_call_response", "id": "c1", "response": found}),
        ("assistant", {"type": "text", "content": f"Order {trace} is on its way to you. " * 6}),
    ]
    messages = [{"role": role, "parts": [part]} for role, part in turns]
    if step == 0:
        attributes = {"gen_ai.operation.name": "invoke_agent", "plan": f"plan-{trace % 3}"}
    elif step == 2:
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": "find_order",
            "gen_ai.tool.call.arguments": json.dumps(call["arguments"]),
            "gen_ai.tool.call.result": found,
        }
    else:
        attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.request.model": "shop-1",
            "gen_ai.input.messages": json.dumps(messages[: step + 1]),
            "gen_ai.output.messages": json.dumps([messages[step + 1]]),
        }
    start = _NEW_YEAR + (60 * trace + step) * 10**9
    return {
        "traceId": f"{trace + 1:032x}",
        "spanId": f"{step + 1:016x}",
        "parentSpanId": f"{1:016x}" if step else "",
        "name": attributes["gen_ai.operation.name"],
        "startTimeUnixNano": str(start),
        "endTimeUnixNano": str(start + (1 if step else 8) * 5 * 10**8),
        "attributes": [{"key": k, "value": {"stringValue": v}} for k, v in attributes.items()],
    }


def lines(count: int) -> Iterator[str]:
    """Every span in a random place, so that no trace is whole before the file's end."""
    order = np.random.default_rng(0).permutation(4 * count).tolist()
    for start in range(0, len(order), SPANS_A_LINE):
        spans = [span(*divmod(number, 4)) for number in order[start : start + SPANS_A_LINE]]
        yield json.dumps({"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}) + "\n"


def parse(path: Path) -> None:
    """The least that any reader does: the lines, and the JSON inside their attributes."""
    with path.open(encoding="utf-8") as file:
        for line in file:
            for one in json.loads(line)["resourceSpans"][0]["scopeSpans"][0]["spans"]:
                for attribute in one["attributes"]:
                    if (text := attribute["value"]["stringValue"])[0] in "[{":
                        json.loads(text)


def measure(count: int, folder: Path) -> dict[str, object]:
    path = folder / "spans.jsonl"
    with path.open("w", encoding="utf-8") as file:
        file.writelines(lines(count))
    seconds, peak, rows = read_under_cap(path)
    assert rows == str(count), rows
    return {
        "traces": count,
        "file_mb": path.stat().st_size // 10**6,
        "seconds": seconds,
        "ratio": seconds / cpu_seconds(parse, path),
        "peak_mb": peak,
    }


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        table = pd.DataFrame([measure(count, Path(folder)) for count in (TRACES // 10, TRACES)])
    publish(sizes=table)
    if table["peak_mb"].max() >= 1000:
        sys.exit("Reading took 1 GB or more.")


if __name__ == "__main__":
    main()
