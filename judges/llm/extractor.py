"""The learned extractor, after xFinder (arXiv 2405.11874).

A language model finds the key answer without seeing the reference, and the rules compare it.
"""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from ensemble_eval.judges.answer_types import answer_type
from ensemble_eval.judges.errors import JudgeError
from ensemble_eval.judges.llm.backend import Reply, Request
from ensemble_eval.judges.llm.base import FEWEST_CHARACTERS, ModelJudge, unreadable
from ensemble_eval.judges.llm.options import OF_OWN_VERDICTS, Options, Spec
from ensemble_eval.judges.llm.prompts import TEMPLATES, Template, letter, lettered, unescape
from ensemble_eval.judges.protocol import Item, PairItem, Verdict
from ensemble_eval.judges.rules.compare import matches
from ensemble_eval.judges.rules.extractor import ExtractorJudge
from ensemble_eval.judges.rules.key import NO_VALID_ANSWER

NO_ANSWER = "[No valid answer]"
"""As the model writes it. xFinder's checkpoints spell it this way too."""
CARD, TEMPLATE = "extractor.json", "extract.jinja"
CARD_FORMAT = 1

_ANSWER_TOKENS = 64
_LETTERS_IF_UNLISTED = 10
_NUMBER = r"[-+]?[$€£]?-?\.?[0-9][^\n]{0,30}"
_LINE = r"[^\s][^\n]{0,119}"


def extraction_request(item: Item, template: Template) -> tuple[Request, str]:
    """Training builds its prompts here too, so that they are the ones that the judge sends."""
    kind = answer_type(item)
    shown = list(item.choices)
    choices: tuple[str, ...] = ()
    if kind == "multiple_choice":
        choices = tuple(map(letter, range(len(item.choices) or _LETTERS_IF_UNLISTED)))
        shown = lettered(item.choices)
    elif kind == "category":
        choices = tuple(" ".join(choice.split()) for choice in item.choices if choice.strip())
    allowed = [_literal(choice) for choice in choices] or [_NUMBER if kind == "numeric" else _LINE]
    prompt, note = template.render(
        {"question": item.question, "choices": shown, "response": item.response},
        answer_type=kind,
        no_answer=NO_ANSWER,
    )
    pattern = f"({'|'.join([*allowed, _literal(NO_ANSWER)])})"
    listed = (*choices, NO_ANSWER) if choices else ()
    return Request(prompt, _ANSWER_TOKENS, pattern=pattern, choices=listed), note


def says_no_answer(text: str) -> bool:
    return text.strip("[]. ").casefold() == NO_VALID_ANSWER


def _literal(text: str) -> str:
    """Like ``re.escape``, less the escapes of spaces and the like, which xgrammar does not know."""
    return re.sub(r"[\\.^$*+?()\[\]{}|]", r"\\\g<0>", text)


class LearnedExtractor(ModelJudge):
    def __init__(self, spec: Spec, given: dict[str, Any]):
        for key in given.keys() & {"mode", "rubric", *OF_OWN_VERDICTS}:
            raise JudgeError(f"extractor:{spec.model} has no option '{key}'. Leave it out.")
        # A cut keeps the end of a response, where its answer is.
        usual = {"max_characters": FEWEST_CHARACTERS}
        options = Options.parse(spec, usual | _as_trained(spec) | given)
        self._template = Template(options.prompt or TEMPLATES / TEMPLATE, options.max_characters)
        self._template.require("response")
        name = f"extractor:{str(spec).removeprefix('llm:')}"
        # The rules compare what is extracted, so their version is part of ours.
        super().__init__(spec, options, name, [self._template.source, ExtractorJudge().version])
        self.settings = {key: value for key, value in self.settings.items() if key in given}

    def _settled(self, row: Item | PairItem) -> Verdict | None:
        assert isinstance(row, Item)
        if not row.references:
            return Verdict(None, **self._accounts(Reply(note="no reference")))
        if row.response.strip() and answer_type(row) == "long_form":
            return Verdict(None, **self._accounts(Reply(note="a long answer has no key")))
        return super()._settled(row)

    def _ask(self, row: Item | PairItem, most: int | None = None) -> tuple[Request, str]:
        assert isinstance(row, Item)
        return extraction_request(row, self._template)

    def _verdict(self, item: Item, reply: Reply) -> Verdict:
        key = reply.text.strip()
        if not reply.error and says_no_answer(key):
            return Verdict(0.0, NO_VALID_ANSWER, **self._accounts(reply))
        # Under the grammar, running out of tokens means that the model is copying on and on.
        if reply.cut_off and not self._model.spec.url:
            return Verdict(None, **self._accounts(replace(reply, note="no short key was found")))
        # A server may have ignored the constraint.
        if reply.error or reply.cut_off or not re.fullmatch(self._ask(item)[0].pattern, key):
            return Verdict(None, **self._accounts(reply, unreadable(reply)))
        key = unescape(key)
        same = matches(key, item)
        return Verdict(None if same is None else float(same), key, **self._accounts(reply))


def _as_trained(spec: Spec) -> dict[str, Any]:
    """The options that give a folder made by ``train`` the prompts that it was trained on."""
    path = Path(spec.model) / CARD
    if spec.url or not path.is_file():
        return {}
    try:
        card = json.loads(path.read_text(encoding="utf-8"))
        if card["format"] > CARD_FORMAT:
            raise JudgeError(f"{path} was written by a newer ensemble-eval. Upgrade to use it.")
        return {"prompt": path.with_name(TEMPLATE), "max_characters": card["max_characters"]}
    except (ValueError, KeyError, TypeError) as error:
        raise JudgeError(f"{path} is damaged ({error}). Train the extractor again.") from None
