"""The encoder judge, after BERT-as-a-Judge (arXiv 2604.09497)."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from ensemble_eval.judges.encoder import folder, sources
from ensemble_eval.judges.encoder.base import NetworkJudge, as_verdict
from ensemble_eval.judges.encoder.fallback.judge import MULTILINGUAL, Fallback, falls_back
from ensemble_eval.judges.errors import JudgeError
from ensemble_eval.judges.last_answer import ONLY_A_CALL, ends_in_a_call
from ensemble_eval.judges.protocol import Item, Verdict
from ensemble_eval.judges.text.likeness import likeness

# Raise this whenever an item may become another input: stored verdicts are keyed by the version.
_INPUT_VERSION = 1


class EncoderJudge(NetworkJudge):
    """Gives the probability that a response is correct, given its question and references.

    ``model`` is a folder or hub name: a judge made by ``ensemble-eval train``, or a BERTJudge
    checkpoint. Without one, it is the judge that ships in the package, which falls back on
    character n-grams in other languages. ``multilingual`` adds an embedder from the hub to those.
    """

    batch_size = 512
    """Large, since answers of one length are then put together."""
    _KIND = "encoder"
    _PACE = 30_000

    def __init__(
        self,
        model: str | Path | None = None,
        name: str | None = None,
        trust_remote_code: bool = False,
    ) -> None:
        if not isinstance(trust_remote_code, bool):
            raise JudgeError(f"trust_remote_code must be true or false, not {trust_remote_code!r}.")
        super().__init__(model, name)
        # A judge that was trained into a folder of that name comes first, as before a hub name.
        embeds = model == MULTILINGUAL and not Path(MULTILINGUAL, folder.MANIFEST).is_file()
        is_shipped = model is None or embeds
        self._source = sources.find(folder.SHIPPED if is_shipped else str(model), trust_remote_code)
        has_fallback = is_shipped or (
            isinstance(self._source, sources.Trained) and self._source.manifest.fallback
        )
        self._fallback = Fallback(embeds) if has_fallback else None
        self._runs_on_torch = embeds

    @property
    def pace(self) -> float | None:
        return None if self._runs_on_torch else super().pace

    @property
    def version(self) -> str:
        version = f"{_INPUT_VERSION}-{self._source.digest}"
        return f"{version}-{self._fallback.digest}" if self._fallback else version

    @cached_property
    def _loaded(self) -> sources.Loaded:
        return self._source.load()

    def judge(self, items: Sequence[Item]) -> list[Verdict]:
        verdicts: dict[Item, Verdict] = {}
        inputs, foreign = {}, {}
        for item in dict.fromkeys(items):
            if ends_in_a_call(item.messages):
                verdicts[item] = Verdict(None, note=ONLY_A_CALL)
            elif not item.response.strip():
                verdicts[item] = Verdict(0.0, note="empty response")
            elif not any(map(str.strip, item.references)):
                verdicts[item] = Verdict(None, note="no reference")
            else:
                encoder = self._loaded.encoder
                try:
                    if self._fallback and falls_back(item, encoder):
                        foreign[item] = self._fallback.read(item, encoder.reading)
                    elif not encoder.can_judge(item):
                        verdicts[item] = Verdict(None, note="a language that the model cannot read")
                    elif hack := encoder.reading.hack(item):
                        verdicts[item] = Verdict(0.0, note=hack)
                    elif miss := encoder.reading.near_miss(item):
                        verdicts[item] = Verdict(0.0, note=miss)
                    elif encoder.reading.turns_on_an_option(item):
                        verdicts[item] = Verdict(None, note="an option that it is not shown")
                    elif encoder.reading.turns_on_order(item):
                        verdicts[item] = Verdict(None, note="an order, which the model cannot read")
                    else:
                        inputs[item] = encoder.encode(item)
                except Exception as error:  # One strange answer must not end the run.
                    verdicts[item] = Verdict(None, failed=True, note=repr(error))
        if inputs:
            scored = self._loaded.scored(list(inputs), list(inputs.values()))
            for item, (logit, features) in zip(inputs, scored, strict=True):
                alike = likeness(item.response, item.references, item.question, item.context)
                verdicts[item] = replace(as_verdict(logit), features=features | alike)
        if self._fallback:
            verdicts.update(zip(foreign, self._fallback.vote(list(foreign.values())), strict=True))
        return [verdicts[item] for item in items]

    def trained_on(self, items: Sequence[Item]) -> list[bool]:
        """Whether a person's label of each answer went into the network that judges it."""
        return [
            seen and not (self._fallback and falls_back(item, self._loaded.encoder))
            for item, seen in zip(items, super().trained_on(items), strict=True)
        ]
