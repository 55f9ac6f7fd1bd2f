"""The process in which a copy of a judge runs. See ``workers.py``.

It reads a pickled judge and then pickled lists of items, and writes the verdicts on each list.
It ends when either pipe does, so it outlives a killed parent by one list at most.
"""

import os
import pickle
import sys

from ensemble_eval.judges.calls import GRADE
from ensemble_eval.judging import guard


def main() -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    # What a library prints must not be taken for a reply.
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    judge = pickle.load(sys.stdin.buffer)
    while items := pickle.load(sys.stdin.buffer):
        pickle.dump(list(guard.ask(judge, items, GRADE)), replies)
        replies.flush()


if __name__ == "__main__":
    main()
