"""Verdict and label tables, arranged as the arrays that calibration works on.

Rows, models and judges are put in order of name, and each pair of models too, so that no result
depends on the order of the input.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ensemble_eval.calibration.data import (
    Bools,
    Cells,
    Checklists,
    Floats,
    Ints,
    Votes,
    number_rows,
    ratio,
)
from ensemble_eval.calibration.position import position_bias
from ensemble_eval.errors import InputError
from ensemble_eval.estimation.exact import with_exact_judges, with_harness_scores
from ensemble_eval.estimation.identity import with_identities
from ensemble_eval.estimation.scales import with_unit_scales
from ensemble_eval.estimation.vote_table import VoteTable, line_of_each_row, turned
from ensemble_eval.estimation.weights import with_weights
from ensemble_eval.outcomes import Outcome, outcome_of
from ensemble_eval.readers.raters import about_spelling
from ensemble_eval.readers.rubric import UNNAMED
from ensemble_eval.tables import (
    ANSWER_KEYS,
    FINAL,
    PAIR_KEYS,
    factorize,
    name_rows,
)

VERDICTS_FAILED = "verdicts failed. They count as missing, not as wrong."


def arrange(
    verdicts: pd.DataFrame,
    labels: pd.DataFrame | None = None,
    rows: pd.DataFrame | None = None,
    outcome: Outcome | None = None,
    exact: Sequence[str] | None = (),
) -> VoteTable:
    """``rows`` are the answers or pairs. They add the rows that no judge saw, and more columns.
    ``exact`` names the judges that are the truth, and ``None`` leaves that to the verdicts."""
    outcome = outcome or outcome_of(verdicts, rows)
    names, systems = outcome.keys, outcome.systems
    tables = _tidied({"rows": rows, "verdicts": verdicts, "labels": labels}, outcome)
    if not len(tables["verdicts"]) and not len(tables.get("rows", ())):
        raise InputError("The verdicts table has no rows. Judge some answers first.")
    parts = list(tables.values())
    codes: dict[str, Ints] = {}
    values: dict[str, pd.Index] = {}
    for together in [*([name] for name in names if name not in systems), list(systems)]:
        coded, seen = _shared_codes([table[name] for name in together for table in parts])
        codes |= dict(zip(together, np.split(coded, len(together)), strict=True))
        values |= dict.fromkeys(together, seen)
    task, question = codes["task"], codes["id"]
    facets = [codes[name] for name in outcome.facets]
    repeats = [codes[name] for name in outcome.answer_keys[2:] if name not in systems]
    criterion = facets[0] if outcome.result_facets else np.zeros_like(task)
    first, second = codes[systems[0]], codes[systems[-1]]
    swapped, model = first > second, np.minimum(first, second)
    opponent = np.maximum(first, second) if outcome.has_opponent else np.full(len(task), -1)

    # Labels say nothing about which rows exist, so they come last and are left out here.
    ends = np.cumsum([len(table) for table in parts])
    stated = ends[list(tables).index("verdicts")]
    number = number_rows(task, criterion, model, opponent + 1, *repeats, question, *facets)[0]
    line = line_of_each_row(number[:stated], int(number.max()) + 1)
    row = np.where(line >= 0, np.cumsum(line >= 0) - 1, -1)[number]
    line = line[line >= 0]
    row_of = dict(zip(tables, np.split(row, ends[:-1]), strict=True))
    swapped_of = dict(zip(tables, np.split(swapped, ends[:-1]), strict=True))

    cell, example = number_rows(task[line], criterion[line], model[line], opponent[line] + 1)
    first_line = np.full(len(example), len(task))
    np.minimum.at(first_line, cell, line)
    # A criterion that only a label names does not exist.
    present, of_cell = np.unique(criterion[first_line], return_inverse=True)
    criteria = values[outcome.facets[0]][present] if outcome.result_facets else [UNNAMED]
    cells = Cells(
        task=task[first_line],
        criterion=of_cell,
        model=model[first_line],
        opponent=opponent[first_line],
    )
    warnings: list[str] = []
    votes, judges = _votes(
        outcome,
        tables["verdicts"],
        row_of["verdicts"],
        swapped_of["verdicts"],
        cells,
        cell,
        warnings,
    )
    side = np.where(swapped[line], -1, 1).astype(np.int8)
    votes = replace(votes, question=number_rows(task[line], question[line])[0], side=side)
    if outcome.weighted:
        item = number_rows(votes.question, facets[0][line])[0]
        lists = Checklists(np.ones(len(line)), repeats[0][line], item)
        votes = replace(votes, checklists=lists)
    if "labels" in tables:
        votes = _with_labels(
            outcome, votes, tables["labels"], row_of["labels"], swapped_of["labels"], warnings
        )
    vote_table = VoteTable(
        outcome=outcome,
        votes=votes,
        keys=pd.DataFrame({name: values[name].take(codes[name][line]) for name in names}),
        flipped=swapped[first_line],
        tasks=values["task"],
        models=values[names[2]],
        scales=[outcome.scale_of(name) for name in criteria],
        judges=judges,
        judges_as_given=[str(name) for name in tables["verdicts"]["judge"].unique()],
        versions=_versions(tables["verdicts"]),
        guessed_scale=[],
        answer_types=[""],
        exact=np.full(len(cell), np.nan),
        sources={name: (table, row_of[name]) for name, table in tables.items()},
        warnings=warnings,
    )
    vote_table = with_weights(with_identities(vote_table))
    vote_table = with_harness_scores(with_unit_scales(_with_row_facts(vote_table)))
    return with_exact_judges(vote_table, exact)


def _tidied(tables: dict[str, pd.DataFrame | None], outcome: Outcome) -> dict[str, pd.DataFrame]:
    read = outcome.read
    tidy = {"rows": read.tidy_rows, "verdicts": read.tidy_verdicts, "labels": read.tidy_labels}
    given = {name: table for name, table in tables.items() if table is not None}
    return outcome.aligned({name: tidy[name](_compact(table)) for name, table in given.items()})


def _compact(table: Any) -> Any:
    """With its keys as categories a table is tidied without copying their text."""
    if not isinstance(table, pd.DataFrame) or not table.columns.is_unique:
        return table
    names = {*ANSWER_KEYS, *PAIR_KEYS, "judge", "status"} & set(table.select_dtypes("string"))
    return table.assign(
        **{name: pd.Categorical.from_codes(*factorize(table[name])) for name in names}
    )


def _shared_codes(columns: Sequence[pd.Series]) -> tuple[Ints, pd.Index]:
    """Several columns end to end, as codes into their sorted values."""
    coded = [factorize(column) for column in columns]
    position, seen = pd.factorize(
        pd.concat([pd.Series(values, dtype="str") for _, values in coded]), sort=True
    )
    starts = np.cumsum([0, *(len(values) for _, values in coded)])
    parts = [position[start:][codes] for start, (codes, _) in zip(starts, coded, strict=False)]
    return np.concatenate(parts).astype(np.int32), pd.Index(seen)


def _votes(
    outcome: Outcome,
    verdicts: pd.DataFrame,
    row: Ints,
    swapped: Bools,
    cells: Cells,
    cell: Ints,
    warnings: list[str],
) -> tuple[Votes, list[str]]:
    judge, names = _shared_codes([verdicts["judge"]])
    shape = len(cell), len(names)
    value = turned(outcome.votes(verdicts), swapped)
    cast, place = ~np.isnan(value), row * len(names) + judge

    def total(lines: Bools, weights: Floats | None = None) -> Floats:
        chosen = None if weights is None else weights[lines]
        return np.bincount(place[lines], chosen, shape[0] * shape[1]).reshape(shape)

    count = total(cast)
    covariates, tied = {}, np.zeros(shape, bool)
    if outcome.even is not None:
        tied = (count > 0) & (total(outcome.numbers(verdicts["verdict"]) == outcome.even) == count)
        if "shown_first" in verdicts:
            first = np.nan_to_num(2 * turned(outcome.numbers(verdicts["shown_first"]), swapped) - 1)
            bias = position_bias(judge[cast], cell[row[cast]], first[cast], value[cast], len(names))
            covariates = _position(ratio(total(cast, first), count), bias, names, warnings)
    criteria = int(cells.criterion.max()) + 1
    votes = Votes(
        family=outcome.family,
        cells=cells,
        levels=(np.array(outcome.family.levels),) * criteria,
        on_scale=np.ones((criteria, len(names)), bool),
        copies=np.arange(len(names)),
        cell=cell,
        question=cell,
        text=np.arange(len(cell)),
        weight=np.ones(len(cell)),
        stratum=np.zeros(len(cell), np.int8),
        side=np.ones(len(cell), np.int8),
        value=ratio(total(cast, value), count).astype(np.float32 if outcome.levels else float),
        abstained=(count == 0) & (total((verdicts["status"] == "abstained").to_numpy()) > 0),
        tied=tied,
        label=np.full(len(cell), np.nan),
        picked=np.full(len(cell), np.nan),
        answer_type=np.zeros(len(cell), np.int8),
        covariates=covariates,
    )
    if failed := int((verdicts["status"] == "failed").sum()):
        warnings.append(f"{failed:,} {VERDICTS_FAILED}")
    return votes, list(names)


def _position(
    first: Floats, bias: Floats, judges: pd.Index, warnings: list[str]
) -> dict[str, Floats]:
    """How far the order in which single-order judges saw a row pushes its mean vote."""
    count, first = (~np.isnan(first)).sum(axis=1), np.nan_to_num(first)
    blind = first.any(axis=0) & np.isnan(bias)
    if blind.any():
        warnings.append(
            f"{', '.join(judges[blind])} saw each pair of models in one order only, so only labels "
            "can correct a liking for the first or the second response."
        )
    pushes = {"position": first @ np.nan_to_num(bias), "first": first @ blind}
    return {name: ratio(push, count, empty=0) for name, push in pushes.items() if push.any()}


def _with_labels(
    outcome: Outcome,
    votes: Votes,
    labels: pd.DataFrame,
    row: Ints,
    swapped: Bools,
    warnings: list[str],
) -> Votes:
    value = turned(outcome.numbers(labels["label"]), swapped)
    use = ~np.isnan(value)
    if (unmatched := use & (row < 0)).any():
        example = name_rows(labels[unmatched].head(1), outcome.keys)
        warnings.append(
            f"{unmatched.sum():,} labels match no judged row and were not used, such as {example}. "
            f"Check their task, id and model{', and the criterion' * bool(outcome.facets)}."
        )
    use &= row >= 0
    if "trained_on" in labels and (trained := use & labels["trained_on"].to_numpy(bool)).any():
        warnings.append(
            f"{trained.sum():,} labels trained one of the judges, so they cannot also check it. "
            "They were left out."
        )
        use &= ~trained
    if "rater" in labels:
        final = use & (labels["rater"] == FINAL).to_numpy()
        use &= final | ~np.isin(row, row[final])
        warnings += about_spelling(labels["rater"])
    rows = len(votes.cell)
    # A comparison that was labelled in both orders, and differently, is a tie.
    label = ratio(np.bincount(row[use], value[use], rows), np.bincount(row[use], minlength=rows))
    picked = np.full(rows, np.nan)
    if "probability" in labels:
        stated = labels["probability"].to_numpy(float, na_value=np.nan)
        np.fmin.at(picked, row[row >= 0], np.where(~np.isnan(value), stated, np.nan)[row >= 0])
        picked[np.isnan(label)] = np.nan
        if (picked == 0).any():
            raise InputError(
                "A label has a probability of 0 of having been picked. Correct it, or clear it."
            )
    label = (np.sign(label - 0.5) + 1) / 2 if outcome.levels else label
    return replace(votes, label=label, picked=picked)


def _versions(verdicts: pd.DataFrame) -> dict[str, str]:
    if "judge_version" not in verdicts:
        return {}
    seen = verdicts[["judge", "judge_version"]].dropna().drop_duplicates().astype(str)
    return seen.groupby("judge")["judge_version"].agg(", ".join).to_dict()


def _with_row_facts(vote_table: VoteTable) -> VoteTable:
    """Add answer types and lengths.

    Only the verdicts table informs the model, so that it alone reproduces a run's figures.
    """
    votes, facts = vote_table.votes, vote_table.outcome.verdict_facts
    judged = replace(vote_table, sources={"verdicts": vote_table.sources["verdicts"]})
    answer_types = [""]
    if "answer_type" in facts and (stated := judged.column("answer_type")) is not None:
        codes, names = _shared_codes([stated.astype("str").fillna("")])
        votes, answer_types = replace(votes, answer_type=codes), list(names)
    if "length" in facts and (length := judged.column("length")) is not None:
        size = np.log1p(length.astype(float))
        size -= size.groupby(votes.cells.task[votes.cell]).transform("median")
        length = np.tanh(size.fillna(0).to_numpy() / 2)
        votes = replace(votes, covariates=votes.covariates | {"length": length})
    return replace(vote_table, votes=votes, answer_types=answer_types)
