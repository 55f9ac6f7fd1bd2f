"""A judge's version must change when its verdicts can, and not with a mere refactor.

judge-fingerprints.txt holds what each built-in judge does with each probe, under its version.
To record it again, run: python -m tests.project.test_judge_versions
"""

import hashlib
import json
import random
import sys
from dataclasses import astuple, replace
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest

from benchmarks.fuzz_rules import expression
from ensemble_eval.judges.encoder.fallback.judge import falls_back
from ensemble_eval.judges.encoder.features.reading import Reading
from ensemble_eval.judges.encoder.features.view import view
from ensemble_eval.judges.encoder.judge import EncoderJudge
from ensemble_eval.judges.grounded.judge import GroundedJudge, _why_not
from ensemble_eval.judges.llm.backend import Reply
from ensemble_eval.judges.llm.factory import build_llm_judge
from ensemble_eval.judges.llm.labels import GRADES, PREFERENCES
from ensemble_eval.judges.protocol import Item, PairItem
from ensemble_eval.judges.rules import maths
from ensemble_eval.judges.rules.extractor import ExtractorJudge
from ensemble_eval.judges.rules.regex import RegexJudge
from tests.rules.test_compare import DIFFERENT, SAME, UNCLEAR
from tests.rules.test_kinds import KINDS
from tests.rules.test_traps import ITEMS

RECORD = Path(__file__).with_name("judge-fingerprints.txt")
COMMAND = "python -m tests.project.test_judge_versions"
SERVER = "openai:m@http://127.0.0.1:1/v1"  # never called
REPLIES = [
    form.format(label)
    for form in (
        "{}",
        "**{}**.",
        "{}, it is so.",
        "Yes, or rather {}.",
        '{{"verdict": "{}"}}',
        "<think>No</think>{}",
        "It differs.\nFinal verdict: {}",
        "I would not say {}",
    )
    for label in ("Yes", "no", "Correct", "FALSE", "A", "b", "Tie", "maybe")
]


def digest(thing, size):
    text = json.dumps(thing, default=lambda each: np.asarray(each).tolist())
    return hashlib.sha256(text.encode()).hexdigest()[:size]


@cache
def probes():
    """Each is known by its content, so one that is added or removed disturbs no other."""
    rng = random.Random(0)
    items = [*ITEMS, *(item for item, _ in KINDS)]
    items += [Item(f"Final answer: {a}", (b,)) for a, b in SAME + DIFFERENT + UNCLEAR]
    items += [Item(rf"\boxed{{{expression(rng, 3)}}}", (expression(rng, 2),)) for _ in range(50)]
    for name in ("ensemble_eval/example/answers.jsonl", "benchmarks/data/long-form.jsonl"):
        lines = (RECORD.parents[2] / name).read_bytes().splitlines()
        for row in map(json.loads, lines[:: len(lines) // 100]):
            fields = row["question"], tuple(row.get("choices") or ()), row.get("context") or ""
            items.append(Item(row["response"], tuple(row["references"]), *fields))
    return {digest(astuple(item)[:6], 8): item for item in items}


def votes(judge):
    def vote(item):
        with patch.object(maths, "symbolically_equal", lambda *_: False):  # it can time out
            (verdict,) = judge.judge([item])
        return verdict.value, verdict.extracted, verdict.failed

    return judge.version, vote


def encoder_inputs():
    """The weights are hashed into the version already, so only what they are fed is left."""
    judge = EncoderJudge()
    encoder, blend = judge._loaded.encoder, judge._loaded.blend

    def inputs(item):
        seen = [encoder.can_judge(item), encoder.reading.hack(item), encoder.encode(item)]
        seen.append(encoder.reading.turns_on_order(item))
        seen += [encoder.reading.near_miss(item), encoder.reading.turns_on_an_option(item)]
        if falls_back(item, encoder):
            (verdict,) = judge.judge([item])
            seen += [verdict.value and round(verdict.value, 4)]
        if blend:
            (kind, signals), texts = blend._read(item, {"network": 1.0})
            seen += [kind, texts, {name: round(float(x), 4) for name, x in signals.items()}]
        return seen

    return judge.version, inputs


def first_format_inputs():
    """What every judge trained in the first format is shown, whatever its weights."""
    reading = Reading.load()

    def inputs(item):
        seen = view(item, reading, True)
        return (
            seen.premise,
            seen.hypothesis,
            seen.premise_marks,
            seen.hypothesis_marks,
            seen.summary,
        )

    return EncoderJudge().version.partition("-")[0], inputs


def grounded_inputs():
    """A probe with no context is checked against a record of its question and references."""
    judge = GroundedJudge()
    checker, _ = judge._loaded

    def inputs(item):
        record = json.dumps({"question": item.question, "answers": item.references})
        item = replace(item, context=item.context or record)
        return _why_not(item) or [(claim, astuple(seen)) for claim, seen in checker.checks(item)]

    return judge.version, inputs


def llm_exchanges():
    options = ({}, {"mode": "reasoned"}, {"rubric": "It is polite."})
    judges = [build_llm_judge(SERVER, **each) for each in options]

    def exchange(item):
        pair = PairItem(item.response, item.references[0], item.question, choices=item.choices)
        reply = REPLIES[int(digest(astuple(item)[:6], 4), 16) % len(REPLIES)]
        top = [(reply[:5], -0.5), (" No", -2.0), ("B", -3.0)]
        read = [
            (labels.read(reply), [round(p, 6) for p in (labels.weigh(top) or {}).values()])
            for labels in (GRADES, PREFERENCES)
        ]
        return read, [repr(judge._ask(row)[0].prompt) for judge in judges for row in (item, pair)]

    return judges[0].version, exchange


def learned_extractor_exchanges():
    judge = build_llm_judge(f"extractor:{SERVER}")

    def exchange(item):
        request = judge._ask(item)[0]
        with patch.object(maths, "symbolically_equal", lambda *_: False):
            verdict = judge._verdict(
                item, Reply(item.response.split()[-1] if item.response else "")
            )
        return repr(request.prompt), request.pattern, verdict.value, verdict.extracted

    return judge.version, exchange


RULES = "RULES_VERSION in judges/rules/voting.py"
INPUT = "_INPUT_VERSION in judges/encoder/judge.py"
REVISION = "_REVISION in judges/llm/base.py"
JUDGES = {
    "regex": (partial(votes, RegexJudge()), RULES),
    "regex:PATTERN": (partial(votes, RegexJudge(r"(?s)(?:.*(?:is|:) )?(.+)")), RULES),
    "extractor": (partial(votes, ExtractorJudge()), RULES),
    "encoder": (encoder_inputs, INPUT),
    "encoder:FORMAT-1": (first_format_inputs, INPUT),
    "grounded": (grounded_inputs, "_INPUT_VERSION in judges/grounded/judge.py"),
    "llm": (llm_exchanges, REVISION),
    "extractor:MODEL": (learned_extractor_exchanges, f"{RULES} or {REVISION}"),
}


def fingerprint(name):
    version, behaviour = JUDGES[name][0]()
    return {"version": version} | {key: digest(behaviour(x), 3) for key, x in probes().items()}


def recorded(name):
    """A row for the versions and one for each probe, with a column for each judge."""
    header, *rows = map(str.split, RECORD.read_text().splitlines())
    return {row[0]: row[header.index(name)] for row in rows} if name in header else {}


def unannounced_change(name, now, before):
    changed = [probes()[key] for key in probes() if now[key] != before.get(key, now[key])]
    if now["version"] != before.get("version") or not changed:
        return ""
    return (
        f"{name} treats {len(changed)} probes differently under the same version, such as "
        f"{changed[0]}. Users' stored verdicts would be stale. Undo the change, or raise "
        f"{JUDGES[name][1]} and run: {COMMAND}"
    )


@pytest.mark.parametrize("name", JUDGES)
def test_a_version_stands_for_one_behaviour(name):
    now, before = fingerprint(name), recorded(name)
    assert not (message := unannounced_change(name, now, before)), message
    assert now["version"] == before.get("version"), (
        f"{name} has a new version, so users pay for its verdicts again. If they can change, "
        f"run: {COMMAND}. If this is only a refactor, keep the old version."
    )
    assert len(now.keys() & before.keys()) > 0.9 * len(now), f"Record the new probes: {COMMAND}"


def test_a_changed_rule_is_caught(monkeypatch):
    before = fingerprint("extractor")
    monkeypatch.setattr(maths, "measures", lambda *_: None)
    assert "raise RULES_VERSION" in unannounced_change(
        "extractor", fingerprint("extractor"), before
    )


if __name__ == "__main__":
    columns = {name: fingerprint(name) for name in JUDGES}
    for name, column in columns.items():
        if RECORD.exists() and (problem := unannounced_change(name, column, recorded(name))):
            sys.exit(problem)
    table = [[key, *(column[key] for column in columns.values())] for key in ["version", *probes()]]
    RECORD.write_text("".join(" ".join(row) + "\n" for row in [["probe", *columns], *table]))
