"""Whose labels a page's saves are, and which of them stand."""

import json
from pathlib import Path

import pytest

from ensemble_eval.labels.importing import take_labels
from ensemble_eval.store import Run
from tests.labels.pages import RUN, scored, stored
from tests.run.support import cli


@pytest.fixture
def saved(_own_folder, _no_report):
    """Writes what a browser saves of the page's first rows. None is a label that was undone."""
    scored()
    listed = cli("label", RUN, "--budget", 3, "--sheet", "page.html", "--json").stdout
    picks = json.loads(listed)["picks"]
    # It has the page's name and its ids, and is no save.
    Path("page.picks.json").write_text(listed)

    def write(name, browser, time, labels):
        whose = {"note": "", "rater": "", "browser": browser, "saved": time}
        pairs = zip(picks, labels, strict=False)
        lines = [{"id": pick["sheet_id"], "label": label, **whose} for pick, label in pairs]
        Path(name).write_text(json.dumps(lines))

    return write


def take(name=None, rater=""):
    raters = {Path(name): rater} if name else {}
    return take_labels(Run.open(RUN), print, list(raters), raters=raters)


def labels():
    return sorted(stored()[["rater", "label"]].to_numpy().tolist())


@pytest.mark.parametrize(("first", "second"), [("", ""), ("ann", "")])
def test_a_save_that_overwrites_another_persons_takes_none_of_their_labels(saved, first, second):
    saved("page.json", "ann's", 1, [1, 1])
    take("page.json", first)
    saved("page.json", "bo's", 2, [None, 0])
    take("page.json", second)
    take()
    # Two people with no name are one rater, whose later label counts.
    overruled = [[first, 1]] if first != second else []
    assert labels() == sorted([[first, 1], *overruled, [second, 0]])
    saved("page (1).json", "bo's", 3, [None, None])
    take()
    assert labels() == [[first, 1], [first, 1]]


def test_a_name_that_one_save_was_given_stays_with_its_browser(saved):
    saved("page.json", "ann's", 1, [1, 1])
    take()
    saved("copy.json", "ann's", 1, [1, 1])
    take("copy.json", "ann")
    saved("page-2.json", "ann's", 2, [None, 1, 0])
    take()
    assert labels() == [["ann", 0], ["ann", 1]]
