"""Times the encoder of whichever tree is on the path. ``encoder_speed`` starts one for each.

A line of input is a list of items. The reply is the CPU seconds, and then each item's verdict.
"""

import json
import sys
import time

from ensemble_eval.judges.encoder.judge import EncoderJudge
from ensemble_eval.judges.protocol import Item

if __name__ == "__main__":
    judge = EncoderJudge()
    for line in sys.stdin:
        items = [Item(a, tuple(b), c, tuple(d)) for a, b, c, d in json.loads(line)]
        start = time.process_time()
        verdicts = judge.judge(items)
        seconds = time.process_time() - start
        print(seconds, *("nan" if v.value is None else v.value for v in verdicts), flush=True)
