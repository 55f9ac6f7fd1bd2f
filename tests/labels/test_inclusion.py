"""A row that two rounds picked has the probability of the round in which it was labelled."""

import pytest

from ensemble_eval.labels import log
from ensemble_eval.labels.inclusion import IN_ITS_ROUND
from ensemble_eval.store import Run
from tests.labels.pages import MODELS, RUN, scored
from tests.run.support import cli


def assert_own(run, labelled, picks, share=1):
    """With those rows labelled, these picks count as this share of their own round."""
    with run.database.writing(keep=False):
        for rows in labelled:
            log.add(run, rows[["row"]].assign(label=1), "a test")
        found = picks[["row"]].merge(log.current(run).merge(run.index()))
    assert found["round"].tolist() == picks["round"].tolist()
    assert found[IN_ITS_ROUND].tolist() == pytest.approx((share * picks["probability"]).tolist())


def test_a_round_that_is_picked_while_another_waits_changes_no_probability():
    scored()
    cli("label", RUN, "--budget", 16)
    cli("label", RUN, "--budget", 16, "--baseline", next(iter(MODELS)))
    run = Run.open(RUN)
    first, second = both = [own for _, own in log.picks(run).groupby("round")]
    is_shared = second["row"].isin(first["row"])
    assert 2 < is_shared.sum() < 14
    for picks in both:
        assert_own(run, [picks[:8]], picks[:8], 0.5)
        assert_own(run, [picks], picks)
    # Rounds that were finished out of turn are as if in turn.
    assert_own(run, [second, first], first)
    assert_own(run, [second, first], second[~is_shared])
