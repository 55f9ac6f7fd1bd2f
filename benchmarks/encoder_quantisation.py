"""What int8 costs the shipped encoder.

The package holds no fp32 weights, so this takes the folder made by ``train --recipe shipped``.
"""

import sys
from pathlib import Path

import numpy as np
from safetensors.torch import load_file
from scipy.special import expit

from benchmarks.agreement import as_item, evaluation
from benchmarks.common import publish
from ensemble_eval.judges.encoder import folder
from ensemble_eval.judges.encoder.blend import SETTLED
from ensemble_eval.judges.encoder.network import run_network
from ensemble_eval.judges.encoder.sources import find
from ensemble_eval.judges.training.base import load_base
from ensemble_eval.judges.training.pipeline import WORK
from ensemble_eval.judges.training.recipe import load_recipe


def main() -> None:
    if len(sys.argv) != 2:
        print("Skipped: give the folder that ensemble-eval train --recipe shipped made.")
        return
    trained = Path(sys.argv[1])
    weights = folder.Manifest.read(trained).blend
    base = load_base(load_recipe("shipped"), trust_remote_code=False)
    base.network.load_state_dict(load_file(trained / WORK / "encoder.safetensors"), strict=False)
    judge = find(trained, trust_remote_code=False)
    encoder, _, blend = judge.load()

    rows = evaluation("evouna-test")
    labels = np.array([row["label"] for row in rows]) == 1
    items = [as_item(row) for row in rows]
    inputs = [encoder.encode(item) for item in items]
    signals = blend.signals(items, inputs)
    int8 = expit([row.logit(weights) for row in signals])
    doubtful = [at for at, row in enumerate(signals) if row.kind != SETTLED]
    exact = run_network(base.network.eval(), [inputs[at][0] for at in doubtful], base.pad_id)
    for at, logit in zip(doubtful, exact, strict=True):
        signals[at].values["network"] = logit
    fp32 = expit([row.logit(weights) for row in signals])
    before, after = (np.mean((each > 0.5) == labels) for each in (fp32, int8))
    publish(
        judge=judge.digest,
        rows=len(rows),
        agreement={"fp32": before, "int8": after},
        mean_change=np.abs(fp32 - int8)[doubtful].mean(),
    )


if __name__ == "__main__":
    main()
