"""The free judge of whether a response is supported by its context."""

import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ensemble_eval.judges.encoder import folder, sources
from ensemble_eval.judges.encoder.judge import as_verdict
from ensemble_eval.judges.errors import JudgeError
from ensemble_eval.judges.grounded.support import GROUNDED, Checker, Checks
from ensemble_eval.judges.groundedness import CLAIMS_NOTHING, GROUNDEDNESS, nothing_to_check
from ensemble_eval.judges.protocol import Item, Verdict
from ensemble_eval.judges.text.languages import in_another_language, is_foreign

# Raise this whenever an item may become another input: stored verdicts are keyed by the version.
_INPUT_VERSION = 1
_PACE = 4_000
MOST_CONTEXT = 1_000_000
MOST_RESPONSE = 50_000
_NAME = re.compile(
    r"\b[A-ZÀ-Þ]\w*(?: (?:(?:de|del|der|den|van|von|da|das|dos|la|las|los|el|y) ){0,3}[A-ZÀ-Þ]\w*)+"
)
_RECORD = re.compile(r"[\s\[]*\{|\s*\[\s*\[")


class GroundedJudge:
    """Gives the probability that the context supports every claim of the response.

    A verdict's ``extracted`` is the least supported sentence, and its ``reasoning`` is the passage
    nearest to that sentence. ``model`` is a judge that ``ensemble-eval train`` made from rows with
    contexts. Without one, it is the judge that ships in the package.
    """

    batch_size = 128
    measures = GROUNDEDNESS

    def __init__(self, model: str | Path | None = None, name: str | None = None) -> None:
        self.name = name or ("grounded" if model is None else f"grounded:{model}")
        self.settings: dict[str, Any] = {} if model is None else {"model": str(model)}
        source = sources.find(folder.SHIPPED if model is None else model, trust_remote_code=False)
        if not (isinstance(source, sources.Trained) and GROUNDED in source.manifest.blend):
            raise JudgeError(
                f"{model} was not trained to check a response against its context. Use it as "
                f"encoder:{model}, or use --judge grounded."
            )
        self._source = source

    @property
    def pace(self) -> float | None:
        return _PACE if self._source.may_be_copied else None

    @property
    def version(self) -> str:
        return f"{_INPUT_VERSION}-{self._source.digest}"

    @cached_property
    def _loaded(self) -> tuple[Checker, sources.Loaded]:
        loaded = self._source.load()
        return Checker(loaded.encoder), loaded

    def __getstate__(self) -> dict[str, Any]:
        """A copy sent to another process loads the model there."""
        return {name: value for name, value in vars(self).items() if name != "_loaded"}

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

    def trained_on(self, items: Sequence[Item]) -> list[bool]:
        """Whether a person's label of each answer went into this judge."""
        return [folder.content_hash(item) in self._source.trained_on for item in items]


def _why_not(item: Item) -> str:
    if reason := nothing_to_check(item):
        return reason
    if len(item.context) > MOST_CONTEXT or len(item.response) > MOST_RESPONSE:
        return f"over {MOST_CONTEXT:,} characters of context, or {MOST_RESPONSE:,} of response"
    # A table or a record shows no language, though it may be full of foreign names.
    foreign_context = _is_foreign(item.context) and in_another_language(item.context)
    if _is_foreign(item.response) or (foreign_context and not _RECORD.match(item.context)):
        return "a language that the model cannot read"
    return ""


def _is_foreign(text: str) -> bool:
    """The "El" of El Paso and the "der" of van der Berg show nothing."""
    return is_foreign(text) and is_foreign(_NAME.sub("", text))
