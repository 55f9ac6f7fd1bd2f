"""The free judge of whether a response is supported by its context."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ensemble_eval.judges.encoder import folder, sources
from ensemble_eval.judges.encoder.base import NetworkJudge, as_verdict
from ensemble_eval.judges.errors import JudgeError
from ensemble_eval.judges.grounded.support import GROUNDED, Checker, Checks
from ensemble_eval.judges.groundedness import CLAIMS_NOTHING, GROUNDEDNESS, nothing_to_check
from ensemble_eval.judges.protocol import Item, Verdict
from ensemble_eval.judges.text.languages import in_another_language, is_foreign

# Raise this whenever an item may become another input: stored verdicts are keyed by the version.
_INPUT_VERSION = 2
MOST_CONTEXT = 1_000_000
MOST_RESPONSE = 50_000
_NAME = re.compile(
    r"\b[A-ZÀ-Þ]\w*(?: (?:(?:de|del|der|den|van|von|da|das|dos|la|las|los|el|y) ){0,3}[A-ZÀ-Þ]\w*)+"
)
_RECORD = re.compile(r"[\s\[]*\{|\s*\[\s*\[")


class GroundedJudge(NetworkJudge):
    """Gives the probability that the context supports every claim of the response.

    A verdict's ``extracted`` is the least supported sentence, and its ``reasoning`` is the passage
    nearest to that sentence. ``model`` is a judge that ``ensemble-eval train`` made from rows with
    contexts. Without one, it is the judge that ships in the package.
    """

    batch_size = 128
    measures = GROUNDEDNESS
    _KIND = "grounded"
    _PACE = 4_000
    _source: sources.Trained

    def __init__(self, model: str | Path | None = None, name: str | None = None) -> None:
        super().__init__(model, name)
        source = sources.find(folder.SHIPPED if model is None else model, trust_remote_code=False)
        if not (isinstance(source, sources.Trained) and GROUNDED in source.manifest.blend):
            raise JudgeError(
                f"{model} was not trained to check a response against its context. Use it as "
                f"encoder:{model}, or use --judge grounded."
            )
        self._source = source

    @property
    def version(self) -> str:
        return f"{_INPUT_VERSION}-{self._source.digest}"

    @cached_property
    def _loaded(self) -> tuple[Checker, sources.Loaded]:
        loaded = self._source.load()
        return Checker(loaded.encoder), loaded

    def judge(self, items: Sequence[Item]) -> list[Verdict]:
        checker, loaded = self._loaded
        verdicts: dict[Item, Verdict] = {}
        checked: dict[Item, Checks] = {}
        for item in dict.fromkeys(items):
            try:
                if reason := _why_not(item):
                    verdicts[item] = Verdict(None, note=reason)
                elif checks := checker.checks(item):
                    checked[item] = checks
                else:
                    verdicts[item] = Verdict(1.0, note=CLAIMS_NOTHING)
            except Exception as error:  # One strange answer must not end the run.
                verdicts[item] = Verdict(None, failed=True, note=repr(error))
        found = checker.support(list(checked.values()), loaded.score)
        for item, (signals, weakest, nearest) in zip(checked, found, strict=True):
            verdict = as_verdict(signals.logit(self._source.manifest.blend))
            verdicts[item] = replace(
                verdict, extracted=weakest, reasoning=nearest, features=signals.values
            )
        return [verdicts[item] for item in items]


def _why_not(item: Item) -> str:
    if reason := nothing_to_check(item):
        return reason
    if len(item.context) > MOST_CONTEXT or len(item.response) > MOST_RESPONSE:
        return f"over {MOST_CONTEXT:,} characters of context, or {MOST_RESPONSE:,} of response"
    return "" if is_english(item) else "a language that the model cannot read"


def is_english(item: Item) -> bool:
    """Whether the network can read both the response and the context."""
    # A table or a record shows no language, though it may be full of foreign names.
    foreign_context = _is_foreign(item.context) and in_another_language(item.context)
    return not (_is_foreign(item.response) or (foreign_context and not _RECORD.match(item.context)))


def _is_foreign(text: str) -> bool:
    """The "El" of El Paso and the "der" of van der Berg show nothing."""
    return is_foreign(text) and is_foreign(_NAME.sub("", text))
