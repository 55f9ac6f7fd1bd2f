"""Length-controlled win rates, beside AlpacaEval's own."""

import ensemble_eval as ee
from benchmarks.common import publish
from benchmarks.sets import recorded


def main() -> None:
    verdicts, pairs = recorded("alpaca-eval")
    ours = ee.calibrate_pairs(verdicts, pairs=pairs).estimates.set_index("model_a")
    publish(models=ours[["estimate", "length_controlled"]].to_dict("index"))


if __name__ == "__main__":
    main()
