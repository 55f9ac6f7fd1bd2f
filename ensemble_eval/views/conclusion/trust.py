"""What the figures rest on, how wide their intervals are, and what would narrow them."""

import numpy as np
import pandas as pd

from ensemble_eval.charts.wording import ELO, names, percent
from ensemble_eval.estimation.results import Result
from ensemble_eval.messages import counted
from ensemble_eval.outcomes import Outcome
from ensemble_eval.run.power import row_noun
from ensemble_eval.run.source import Source
from ensemble_eval.tables import criteria

_WORTH_SAYING = 0.05


def own_estimates(result: Result) -> pd.DataFrame:
    """The estimates that have rows of their own, which an average of criteria has not."""
    own = criteria(result.answers.filter(result.estimates.columns)).unique()
    return result.estimates[criteria(result.estimates).isin(own)]


def labels_given(source: Source) -> int:
    """The rows that people labelled. The estimates also count the answers identical to those."""
    return int((source.vote_table.votes.labelled & ~source.vote_table.certain).sum())


def of_exactness(source: Source) -> str:
    vote_table, noun = source.vote_table, row_noun(source)
    if not (count := int(vote_table.certain.sum())):
        return ""
    said = f"The verdicts of {names(list(vote_table.exact_judges))} are taken as exact"
    if vote_table.certain.all():
        return f"{said}, so judge error plays no part."
    return f"{said}. They cover {count:,} of {counted(len(vote_table.keys), noun)}."


def of_basis(source: Source, result: Result) -> str:
    table, noun = own_estimates(result), row_noun(source)
    labels, rows = int(table["labels"].sum()), int(table["answers"].sum())
    judged = table[table["judge_share"] != 0]
    unchecked = int((judged["basis"] == "unchecked").sum())
    if result.method == "raw":
        return "The figures are unchecked: the intervals take the judges' votes to be right."
    if labels >= rows:
        judges = ", not on the judges" * bool(result.judges)
        return f"Every {noun} has a label, so the figures rest on people{judges}."
    if labels:
        text = f"The judges were checked against labels on {labels:,} of {counted(rows, noun)}."
        if (given := labels_given(source)) < labels:
            text = (
                f"{counted(given, 'label')} checked the judges. With identical answers, that is "
                f"{labels:,} of the {rows:,}."
            )
        return text + f" No label reaches {counted(unchecked, 'unchecked figure')}." * (
            unchecked > 0
        )
    if judged.empty:
        return "No text had to be judged, so the judges' mistakes play no part."
    if unchecked == len(judged):
        return "The figures are unchecked: no labels say how these judges err."
    return f"There are no labels on the {counted(rows, noun)}, so the judges' error is assumed."


def of_precision(result: Result, estimates: pd.DataFrame, outcome: Outcome) -> str:
    table = estimates.dropna(subset="estimate")
    margin = (table["upper"] - table["lower"]).mean() / 2
    if not margin > 0:
        return ""
    outcome = outcome.on(*criteria(table).unique())
    each = outcome.words.one_figure + (" on one task" if table["task"].nunique() > 1 else "")
    size, scales = outcome.units.size(margin), result.scales.set_index("criterion")
    width = criteria(table).map(scales["high"] - scales["low"])
    if width.nunique() > 1:
        size = f"{percent(((table['upper'] - table['lower']) / width).mean() / 2)} of its scale"
    if "elo" in result.ranks and result.ranks["model"].nunique() > 2:
        widths = result.ranks["elo_upper"] - result.ranks["elo_lower"]
        each, size = "A model's Elo", ELO.size(widths[widths > 0].median() / 2)
    text = f"{each} is typically known to ±{size}"
    all_labelled = table["labels"].sum() >= table["answers"].sum()
    if result.method == "raw":
        return f"{text}."
    if result.target == "benchmark" and all_labelled:
        return f"{text}, because raters differ."
    if result.target == "benchmark":
        return f"{text}, which labels on every {outcome.words.judged} would bring to zero."
    if (most := narrowing(table["judge_share"]).max()) < _WORTH_SAYING:
        return f"{text}, which only more questions can narrow."
    more = f"{text}. More {'raters' if all_labelled else 'labels'} could"
    if most > 1 - _WORTH_SAYING:
        return f"{more} remove nearly all of that from some intervals."
    return f"{more} narrow that by up to {percent(most, 0)}. The rest takes more questions."


def narrowing(judge_share: pd.Series) -> pd.Series:
    """The part of an interval's width that a label on every row would remove."""
    return 1 - np.sqrt(1 - judge_share.clip(0, 1))
