"""Which rows are disputed, and which of them the page shows."""

import re
from dataclasses import replace

import pandas as pd
import pytest
from hypothesis import given, settings

from ensemble_eval import readers
from ensemble_eval.views import exports, page
from ensemble_eval.views.cards import cards
from ensemble_eval.views.disputes import ORDER, RATERS, SPLIT, find_disputes
from tests.views.tables import LABELLED, SEEDS, SKILLS, calibrated, tables


@pytest.mark.parametrize("kind", ["score", "compare", "rating"])
@settings(max_examples=4)
@given(SKILLS, LABELLED, SEEDS)
def test_every_row_with_opinions_at_odds_is_listed_once(kind, skills, labelled, seed):
    verdicts, labels = tables(kind, skills, labelled, seed)
    disputes = find_disputes(*calibrated(kind, verdicts, labels))
    keys = list(labels.columns[:-1])
    opinions = pd.concat([verdicts, labels.rename(columns={"label": "verdict"})])
    each = opinions.groupby(keys)["verdict"]
    at_odds = each.max() - each.min() >= 2 if kind == "rating" else each.nunique() > 1
    assert sorted(map(tuple, disputes.table[keys].to_numpy())) == list(at_odds.index[at_odds])
    first = disputes.table["dispute"]
    assert set(first[: first.nunique()]) == set(first)


def test_nq301_shows_its_split_votes(data_dir):
    folder = data_dir / "answers" / "nq301"
    verdicts = readers.read_verdicts(folder / "verdicts.csv.gz")
    labels = readers.read_answers(folder / "answers.jsonl.gz")
    disputes = find_disputes(*calibrated("score", verdicts, labels))
    assert (len(disputes.table), disputes.counts[SPLIT]) == (819, 519)
    first = list(cards(disputes, 10**6))[:12]
    assert {card.label for card in first} >= {"labelled right", "labelled wrong"}
    assert {sum(vote.dissents for vote in card.votes[""]) for card in first} > {3}


def test_vicuna80_counts_every_flip(data_dir):
    folder = data_dir / "pairs" / "vicuna80"
    verdicts = readers.read_pair_verdicts(folder / "verdicts.csv.gz")
    assert find_disputes(*calibrated("compare", verdicts, verdicts[:0])).counts[ORDER] == 730


def test_a_flip_between_orders_is_a_dispute_with_each_response_by_its_model(compared):
    assert compared.disputes.kinds_of == [[ORDER]] * 12
    for card in cards(compared.disputes, 10**6):
        first, second = card.models
        texts = {text.heading: text.body for text in card.texts}
        assert (texts[f"A: {first}"], texts[f"B: {second}"]) == (f"by {first}", f"by {second}")
        assert card.votes[""][0].text == "A or B, by the order"


def test_raters_dispute_only_where_they_differ():
    rows = pd.DataFrame({"id": list("123456789"), "model": "m"})
    verdicts = rows.assign(judge="j", verdict=[1, 1, 0, 1, 1, 0, 0, 0, 1])
    ann, bo = [1, 1, 1, 1, 1, 0, 0, 0, 1], [1, 0, 1, 1, 1, 0, 0, 0, 1]
    labels = pd.concat([rows.assign(rater="ann", label=ann), rows.assign(rater="bo", label=bo)])
    table = find_disputes(*calibrated("score", verdicts, labels)).table.sort_values("id")
    assert table[["id", "dispute", "raters"]].to_numpy().tolist() == [
        ["2", RATERS, "ann 1, bo 0"],
        ["3", "all judges fail a right answer", "ann 1, bo 1"],
    ]


def test_a_full_page_says_so_and_keeps_every_kind_while_the_export_has_all(forty, monkeypatch):
    whole = page.render(forty)
    assert whole.count("<article") == len(forty.disputes) and 'id="part"' not in whole
    monkeypatch.setattr(page, "_MOST_BYTES", most := len(whole.encode()) - 200_000)
    part = page.render(forty)
    assert most - 1000 < len(part.encode()) < most + 5000
    shown = re.search(r"room for ([\d,]+) of the", part)[1]
    assert part.count("<article") == int(shown.replace(",", "")) < len(forty.disputes)
    assert len(exports.tables_of(replace(forty))["disputed"]) == len(forty.disputes)
