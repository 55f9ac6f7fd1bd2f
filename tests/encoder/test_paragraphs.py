import numpy as np
import pytest

from ensemble_eval.judges.encoder.blend import PARAGRAPH, Signals
from ensemble_eval.judges.training.calibration import fit_blend, refit_blend

NAMES = ("network", "recall", "precision", "beyond_question")


def answers(unread):
    """Only the network's signal bears on their labels."""
    table = np.random.default_rng(0).normal(size=(200, 4))
    rows = [
        Signals("sentence", {"constant": 1, "unread": unread, **dict(zip(NAMES, row, strict=True))})
        for row in table
    ]
    return rows, 1.0 * (table[:, 0] > 0), np.ones(200)


def test_only_a_paragraph_takes_its_weights_and_only_from_a_blend_that_has_them():
    whole, cut = (Signals("sentence", {"constant": 1, "unread": share}) for share in (0, 0.3))
    older = {"sentence": {"constant": 1.0}}
    newer = older | {PARAGRAPH: {"constant": 2.0}}
    assert [whole.logit(newer), cut.logit(newer), cut.logit(older)] == [1, 2, 1]


def test_a_paragraphs_weights_are_shrunk_towards_equal_ones():
    blend = fit_blend(*answers(0.3), ["built"] * 200)
    added = [blend[PARAGRAPH][name] - blend["sentence"][name] / 2 for name in NAMES]
    assert min(added) > 0.1
    assert added == pytest.approx([np.mean(added)] * 4, rel=0.2)
    assert PARAGRAPH not in fit_blend(*answers(0), ["built"] * 200)


def test_labelled_paragraphs_refit_their_own_weights():
    blend = {"sentence": {"network": 0.5}, PARAGRAPH: {"network": 0.5}}
    refitted = refit_blend(*answers(0.3), blend)
    assert refitted["sentence"] == blend["sentence"]
    assert refitted[PARAGRAPH]["network"] > 1
