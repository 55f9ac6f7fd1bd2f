"""Two equal models, each labelled mostly by another rater."""

from functools import cache

import numpy as np
import pandas as pd

QUESTIONS = 400
OPPONENT = "base"
SCALE = (1, 5)


def _opinions(story, latent, rng):
    """What ann and bo would say of every row."""

    def seen(noise=0.4):
        return latent + noise * rng.standard_normal(len(latent))

    def slips(rate):
        return rng.random(len(latent)) < rate

    def sides(opinion):
        return np.select([opinion > 0.25, opinion < -0.25], [1, 0], 0.5)

    def stars(opinion):
        return np.clip(np.rint(2.6 + opinion), *SCALE)

    stories = {
        "alike": lambda: (seen() > 0, seen() > 0),
        "other thresholds": lambda: (seen() > 0.5, seen() > -0.5),
        "one-sided slips": lambda: ((latent > 0) & ~slips(0.3), (latent > 0) | slips(0.4)),
        "one careless": lambda: (seen() > 0, (latent > 0) ^ slips(0.3)),
        "pairs": lambda: (sides(seen() - 0.5), sides(seen() + 0.5)),
        "ratings": lambda: (stars(seen() - 0.5), stars(seen() + 0.5)),
    }
    return dict(zip(("ann", "bo"), (1.0 * x for x in stories[story]()), strict=True))


def world(story, seed, own=80, shared=20, questions=QUESTIONS):
    """Verdicts, labels, and the average rater's figure, which is the same for both models.

    Of each model, one rater labels ``own`` rows alone, and both label ``shared`` more.
    """
    rng = np.random.default_rng(seed)
    latent = 0.6 + rng.standard_normal(2 * questions)
    rows = pd.DataFrame({"id": np.tile(np.arange(questions), 2)})
    rows["model"] = np.repeat(["first", "second"], questions)
    verdicts = pd.concat(
        rows.assign(
            judge=judge, verdict=1.0 * (latent + 0.7 * rng.standard_normal(len(latent)) > 0)
        )
        for judge in "xyz"
    )
    place = np.concatenate([rng.permutation(questions) for _ in range(2)])
    said = _opinions(story, latent, rng)
    labels = pd.concat(
        rows.assign(rater=rater, label=said[rater])[place < shared + own * (rows["model"] == model)]
        for rater, model in zip(said, ("first", "second"), strict=True)
    )
    tables = verdicts.reset_index(drop=True), labels.reset_index(drop=True)
    return *(map(_as_pairs, tables) if story == "pairs" else tables), _truth(story)


def whole(story):
    """What ann and bo would say of very many rows."""
    many = np.random.default_rng(0)
    return pd.DataFrame(_opinions(story, 0.6 + many.standard_normal(200_000), many))


@cache
def _truth(story):
    return whole(story).to_numpy().mean()


def _as_pairs(table):
    sides = {1: "a", 0.5: "tie", 0: "b"}
    table = table.assign(**{n: table[n].map(sides) for n in ("verdict", "label") if n in table})
    return table.rename(columns={"model": "model_a"}).assign(model_b=OPPONENT)
