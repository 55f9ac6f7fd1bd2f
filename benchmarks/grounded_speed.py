"""The speed of ``grounded`` against DeBERTa-v3-base on the same claims."""

import os

import pandas as pd
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from benchmarks.common import cpu_seconds, publish
from benchmarks.encoder_speed import in_transformers, typical
from benchmarks.grounded import SETS, rows_of
from ensemble_eval.judges.encoder import folder, sources
from ensemble_eval.judges.grounded.judge import GroundedJudge
from ensemble_eval.judges.grounded.support import Checker
from ensemble_eval.store.rows import items_of

PEER = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
ROWS, PEER_CLAIMS = 12, 24


def main() -> None:
    os.environ["OMP_NUM_THREADS"] = "1"
    torch.set_num_threads(1)
    sample = pd.concat(rows_of(name).sample(ROWS + 1, random_state=0) for name in SETS)
    items = list(items_of(sample, "response"))
    warm_up, items = items[:: ROWS + 1], [x for i, x in enumerate(items) if i % (ROWS + 1)]
    judge = GroundedJudge()
    judge.judge(warm_up)
    seconds = cpu_seconds(judge.judge, items)

    checker = Checker(sources.find(folder.SHIPPED, trust_remote_code=False).load().encoder)
    seen = [evidence for item in items for _, evidence in checker.checks(item)]
    tokenizer = AutoTokenizer.from_pretrained(PEER)
    model = AutoModelForSequenceClassification.from_pretrained(PEER, dtype=torch.float32).eval()
    tokens = tokenizer([each.premise for each in seen], [each.hypothesis for each in seen])
    few = typical(tokens["input_ids"], PEER_CLAIMS)
    peer = len(few) / min(cpu_seconds(in_transformers(model, tokenizer, few, n)) for n in (1, 8))
    ours = len(seen) / seconds
    publish(
        peer=PEER,
        rows=ROWS,
        peer_claims=PEER_CLAIMS,
        responses_a_second=len(items) / seconds,
        claims_a_second={"ours": ours, "peer": peer},
        ratio=ours / peer,
    )


if __name__ == "__main__":
    main()
