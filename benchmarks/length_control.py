"""Length-controlled win rates, beside AlpacaEval's own."""

import pandas as pd

import ensemble_eval as ee
from benchmarks.common import publish
from benchmarks.sets import recorded

_THEIRS = {
    "claude-2": 0.282,
    "gpt-3.5-turbo-1106_verbose": 0.220,
    "gpt-3.5-turbo-1106": 0.193,
    "gpt-3.5-turbo-1106_concise": 0.158,
    "vicuna-13b": 0.092,
}


def main() -> None:
    verdicts, pairs = recorded("alpaca-eval")
    ours = ee.calibrate_pairs(verdicts, pairs=pairs).estimates.set_index("model_a")
    table = ours.loc[list(_THEIRS), ["estimate", "length_controlled"]].assign(theirs=_THEIRS)
    columns = ["Model", "Win rate", "Length-controlled", "AlpacaEval's own"]
    publish(
        "Length-controlled win rates",
        pd.DataFrame(table.reset_index().to_numpy(), columns=columns),
        method="The recorded verdicts of alpaca-eval, with no labels.",
        tuned="the length control was written with these figures in view.",
    )


if __name__ == "__main__":
    main()
