"""Times the rule judges of whichever tree is on the path. ``rule_speed`` starts one for each.

A line of input is a list of items. The reply is the CPU seconds of both judges, then of the
extractor alone.
"""

import json
import sys
import time

from ensemble_eval.judges.protocol import Item
from ensemble_eval.judges.rules.extractor import ExtractorJudge
from ensemble_eval.judges.rules.regex import RegexJudge


def forget() -> None:
    """Empty the judges' caches, so that a repeat costs what the first run did."""
    for name, module in list(sys.modules.items()):
        if name.startswith("ensemble_eval.judges"):
            for function in vars(module).values():
                if hasattr(function, "cache_clear"):
                    function.cache_clear()


def seconds(items: list[Item], *judges: RegexJudge | ExtractorJudge) -> float:
    forget()
    start = time.process_time()
    for judge in judges:
        judge.judge(items)
    return time.process_time() - start


if __name__ == "__main__":
    for line in sys.stdin:
        items = [Item(a, tuple(b), c, tuple(d)) for a, b, c, d in json.loads(line)]
        both = seconds(items, RegexJudge(), ExtractorJudge())
        print(both, seconds(items, ExtractorJudge()), flush=True)
