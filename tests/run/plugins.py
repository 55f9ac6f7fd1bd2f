"""Judges such as a user might write, good and bad. Each logs what it is asked."""

import json
import os
import time
from pathlib import Path

from ensemble_eval.judges.protocol import PairVerdict, Verdict


def log(name, *texts):
    if path := os.environ.get("JUDGE_LOG"):
        with Path(path).open("a", encoding="utf-8") as file:
            file.write("".join(json.dumps([name, text]) + "\n" for text in texts))


class Contains:
    """Correct if a reference is in the response."""

    name = "contains"
    version = "1"
    batch_size = 8

    def grade(self, item):
        return Verdict(float(any(reference in item.response for reference in item.references)))

    def judge(self, items):
        log(self.name, *(item.response for item in items))
        return [self.grade(item) for item in items]


contains = Contains()


class Newer(Contains):
    version = "2"


class Chatty(Contains):
    def judge(self, items):
        print("loading my model")
        return super().judge(items)


class Slow(Contains):
    def judge(self, items):
        time.sleep(0.02)
        return super().judge(items)


class Constant(Contains):
    name = "constant"

    def __init__(self, value=1.0, api_key=""):
        self.value = value

    def grade(self, item):
        return Verdict(self.value)


class Flaky(Contains):
    """Raises on the fourth question for as long as FLAKY is set."""

    name = "flaky"

    def grade(self, item):
        if os.environ.get("FLAKY") and item.question.startswith("What is 3 +"):
            raise RuntimeError("out of coffee")
        return super().grade(item)


class Unsure(Contains):
    """Sure of even sums, and doubtful or silent on odd ones."""

    name = "unsure"

    def grade(self, item):
        total = int(item.references[0])
        if total % 2 == 0:
            return Verdict(0.05 + 0.9 * super().grade(item).value)
        return Verdict(0.6 if total % 4 == 1 else None)


class Paid(Contains):
    """A cent a row, which it guesses at half."""

    name = "paid"

    def estimate(self, items):
        return 10 * len(items), 0.005 * len(items)

    def grade(self, item):
        return Verdict(super().grade(item).value, tokens=10, cost=0.01)


class Streaming(Paid):
    """Delivers the last first, and breaks off after STREAM_LIMIT verdicts."""

    name = "streaming"

    def stream(self, items):
        for count, place in enumerate(reversed(range(len(items)))):
            if count == int(os.environ.get("STREAM_LIMIT", -1)):
                raise KeyboardInterrupt
            yield place, self.judge([items[place]])[0]


class Learned(Contains):
    name = "learned"

    def trained_on(self, items):
        return [item.question.startswith("What is 0 +") for item in items]


class Longer:
    """Prefers the longer response, and the first one where they are equally long."""

    name = "longer"
    version = "1"

    def compare(self, pairs):
        log(self.name, *(f"{pair.first}|{pair.second}" for pair in pairs))
        firsts = [len(pair.first) >= len(pair.second) for pair in pairs]
        return [PairVerdict("first" if x else "second", 0.9 if x else 0.2) for x in firsts]


class Broken(Contains):
    name = "broken"

    def grade(self, item):
        raise RuntimeError("no coffee")


class Rater:
    """Reads its rating from the response, which is JSON with a key for each criterion."""

    name = "rater"
    version = "1"
    on_scale = True

    def judge(self, items):
        log(self.name, *(item.response for item in items))
        return [Verdict(json.loads(item.response)[item.criterion.name]) for item in items]


class Allergic(Contains):
    """Raises on any response that ends in "Boom"."""

    name = "allergic"

    def grade(self, item):
        if item.response.endswith("Boom"):
            raise RuntimeError("hay fever")
        return super().grade(item)
