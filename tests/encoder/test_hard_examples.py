import gzip
import json
from random import Random

import pytest

from ensemble_eval.judges.errors import JudgeError
from ensemble_eval.judges.protocol import Item
from ensemble_eval.judges.rules.extractor import ExtractorJudge
from ensemble_eval.judges.training import hard
from ensemble_eval.judges.training.examples import Example
from ensemble_eval.judges.training.hard_near import near_misses
from ensemble_eval.judges.training.hard_text import written_facts
from ensemble_eval.judges.training.hard_written import written_answers
from ensemble_eval.judges.training.recipe import load_recipe


@pytest.fixture(scope="module")
def seeds(data_dir):
    found = []
    for name in ("evouna-train", "thoughtsource", "question-bank", "physics"):
        [path] = (data_dir / "training" / name).glob("*.gz")
        with gzip.open(path, "rt") as lines:
            for row in map(json.loads, list(lines)[:3000]):
                texts = (row.get("response", ""), tuple(row["references"]), row["question"])
                item = Item(*texts, tuple(row.get("choices", ())), row.get("context", ""))
                found.append(Example(item, row.get("label")))
    return found


@pytest.mark.parametrize("kind", load_recipe("shipped").hard_examples)
def test_each_kind_is_repeatable_and_has_both_labels(seeds, kind):
    material = (seeds, written_facts(), written_answers())
    first, second = (hard.build({kind: 60}, *material, Random(0), near_misses()) for _ in range(2))
    assert first == second
    assert len(first) == 60
    assert 0.1 < sum(example.label for example in first) / 60 < 0.9


@pytest.mark.parametrize("kind", ["number", "option"])
def test_the_labels_agree_with_an_independent_judge(seeds, kind):
    built = hard.build({kind: 150}, seeds, [], [], Random(0))
    verdicts = ExtractorJudge().judge([example.item for example in built])
    agreed = [v.value == e.label for v, e in zip(verdicts, built, strict=True) if v.status == "ok"]
    assert len(agreed) > 75
    assert sum(agreed) / len(agreed) > 0.8


def test_kinds_without_material_are_empty_and_unknown_kinds_are_refused():
    counts = dict.fromkeys(load_recipe("shipped").hard_examples, 2)
    built = hard.build(counts, [], [], [], Random(0))
    assert {example.task for example in built} == {"hard/report"}
    with pytest.raises(JudgeError, match="Use: number"):
        hard.build({"riddle": 1}, [], [], [], Random(0))
