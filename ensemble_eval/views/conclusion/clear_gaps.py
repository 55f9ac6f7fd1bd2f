"""Which gaps are clear, in a sentence or two."""

import pandas as pd

from ensemble_eval.charts.wording import name, names
from ensemble_eval.leaderboards import Leaderboard
from ensemble_eval.run.gate import Gate
from ensemble_eval.views.conclusion.headline import (
    MOST_NAMED,
)


def of_gaps_to(gate: Gate) -> str:
    gaps, baseline = gate.gaps, name(gate.baseline)
    clear = int(((gaps["lower"] > 0) | (gaps["upper"] < 0)).sum())
    if len(gaps) == 1:
        return f"The gap to {baseline} is {'clear' if clear else 'not clear'}."
    share = {0: "None of the", len(gaps): "All"}.get(clear, f"{clear:,} of the")
    return f"{share} {len(gaps):,} gaps to {baseline} {'are' if clear > 1 else 'is'} clear."


def of_gaps(leaderboards: list[Leaderboard], level: float) -> str:
    if all(leaderboard.gaps.empty for leaderboard in leaderboards):
        return ""
    gaps = pd.concat([leaderboard.gaps for leaderboard in leaderboards], ignore_index=True)
    clear, upsets = gaps[gaps["clear"]], ""
    if "head_to_head" in gaps and len(lost := gaps[gaps["head_to_head_upper"] < 0.5]):
        upsets = (
            f" {name(lost['model_b'].iloc[0])} beats {name(lost['model_a'].iloc[0])} head to head "
            "but does worse against all opponents, which leaves their order open."
        )
    if len(gaps) == 1:
        verdict = "is clear." if len(clear) else "is not clear: either model may be the better."
        level_pair = gaps["lower"][0] == gaps["upper"][0] == 0
        return "There is no gap between the two." if level_pair else f"The gap {verdict}"
    if clear.empty:
        return f"None of the {len(gaps):,} gaps between pairs of models is clear.{upsets}"
    if len(clear) == len(gaps):
        return f"All {len(gaps):,} gaps between pairs of models are clear."
    verb = "is" if len(clear) == 1 else "are"
    text = f"{len(clear):,} of the {len(gaps):,} gaps between pairs of models {verb} clear"
    if len(leaderboards) > 1:
        text += "."
    elif len(clear) <= MOST_NAMED:
        sides = ((gap.model_a, gap.model_b)[:: gap.ahead] for gap in clear.itertuples(index=False))
        text += f": {'; '.join(f'{name(a)} is ahead of {name(b)}' for a, b in sides)}."
    elif len(steps := clear.query("second == first + 1 and ahead > 0")):
        text += f", with a clear step down after {names(steps['model_a'].tolist())}."
    else:
        text += ", but none between neighbours in the ranking."
    chance = " Among so many, a few may look clear by chance." * (len(gaps) * (1 - level) >= 1)
    return text + upsets + chance
