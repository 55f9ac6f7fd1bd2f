"""The LLM judge: it grades by a reference or a rubric, rates, and compares two responses."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import sha256
from typing import Any, Literal

from ensemble_eval.judges.abilities import ROW_TEXTS
from ensemble_eval.judges.criteria import Criterion
from ensemble_eval.judges.errors import JudgeError
from ensemble_eval.judges.groundedness import SUPPORT, nothing_to_check
from ensemble_eval.judges.llm.backend import Reply, Request
from ensemble_eval.judges.llm.base import ModelJudge, in_order, unreadable
from ensemble_eval.judges.llm.keys import without_long_words
from ensemble_eval.judges.llm.labels import GRADES, PREFERENCES, YES_NO, Labels
from ensemble_eval.judges.llm.options import Options, Spec
from ensemble_eval.judges.llm.own_prompts import OwnPrompt
from ensemble_eval.judges.llm.own_verdicts import FAIL, PASS, Finder
from ensemble_eval.judges.llm.prompts import TEMPLATES, Template
from ensemble_eval.judges.llm.reasoning import reasoning_in
from ensemble_eval.judges.llm.scales import ratings_of
from ensemble_eval.judges.llm.slots import conversations_of, question_beside, texts_of
from ensemble_eval.judges.llm.turns import LAST_ANSWER_NOTE
from ensemble_eval.judges.protocol import Item, PairItem, PairVerdict, Verdict

_WINNERS: dict[str, Literal["first", "second", "tie"]] = {"A": "first", "B": "second", "Tie": "tie"}
# Raise this when a change to the code can change a rating, and no other verdict.
_RATING_REVISION = 1
# The version rests on these templates' text. A change to another needs a higher revision.
_VERSIONED = ("reference", "rubric", "pair")
_KINDS = (
    *_VERSIONED,
    "rating",
    "yes_no",
    "checklist",
    "conversation",
    "conversation_pair",
    "groundedness",
)


class LlmJudge(ModelJudge):
    on_scale = True
    reads_criterion = True

    def __init__(self, spec: Spec, options: Options):
        self._own = OwnPrompt(options.prompt) if options.prompt else None
        self._templates = {
            kind: self._own or Template(TEMPLATES / f"{kind}.jinja") for kind in _KINDS
        }
        self._finder = Finder(options)
        self._variables: dict[str, str] = {}
        self._tied = False
        if options.rubric:
            self._templates["rubric"].require("rubric")
        sources = [self._templates[kind].source for kind in _VERSIONED]
        if any(self._finder.identity):
            sources.append(json.dumps([*self._finder.identity, options.max_tokens]))
        super().__init__(spec, options, str(spec), sources)
        rating = self._templates["rating"].source
        self.rating_version = f"{_RATING_REVISION}-{sha256(rating.encode()).hexdigest()[:8]}"

    def choose_variables(self, offered: Mapping[str, str], tied: bool) -> dict[str, str]:
        self._tied = tied
        self._variables = self._own.choose(offered, bool(self._options.rubric)) if self._own else {}
        return self._variables

    def compare(self, pairs: Sequence[PairItem]) -> list[PairVerdict]:
        return in_order(self.stream_pairs(pairs))

    def stream_pairs(self, pairs: Iterable[PairItem]) -> Iterator[tuple[int, PairVerdict]]:
        """Yield each pair's position and verdict as soon as it is known."""
        return self._stream(pairs, self._pair_verdict)

    def _settled(self, row: Item | PairItem) -> Verdict | None:
        if isinstance(row, Item) and row.criterion == SUPPORT and (why := nothing_to_check(row)):
            return Verdict(None, **self._accounts(Reply(note=why)))
        return super()._settled(row)

    def _ask(self, row: Item | PairItem, most: int | None = None) -> tuple[Request, str]:
        options, labels, texts = self._options, self._labels(row), texts_of(row)
        has_turns, unseen = any(conversations_of(row)), ""
        if self._own:
            unseen = self._check_shown(self._own, row)
            aliases = {name: texts[it] for name, it in self._variables.items() if it in ROW_TEXTS}
            texts = {**row.columns, **texts, **aliases}
        elif has_turns:
            texts["question"] = question_beside(row)
        else:
            # Beside a conversation, the other texts would be escaped more strictly.
            texts.pop("conversation", None)
        reasoned = options.mode == "reasoned"
        settings = {"rubric": options.rubric, "reasoned": reasoned, "ratings": labels.names}
        prompt, note = self._templates[self._kind(row)].render(
            texts, most or self._most, has_turns=has_turns, **settings
        )
        note = "; ".join(filter(None, (note, unseen)))
        grows = options.max_tokens is None
        if self._finder.reads_whole_reply:
            return Request(prompt, options.room, grows=grows), note
        return Request(prompt, options.room, labels, reasoned, grows=grows), note

    def _kind(self, row: Item | PairItem) -> str:
        if isinstance(row, PairItem):
            return "conversation_pair" if any(conversations_of(row)) else "pair"
        if row.criterion == SUPPORT:
            return "groundedness"
        if row.criterion and row.criterion.yes:
            return "checklist" if row.criterion.in_checklist else "yes_no"
        if any(conversations_of(row)):
            return "conversation"
        if row.criterion:
            return "rating"
        return "reference" if row.references and not self._options.rubric else "rubric"

    def _check_shown(self, prompt: OwnPrompt, row: Item | PairItem) -> str:
        """Refuse a prompt that hides what is judged. Give a note if it shows only part."""
        shown = prompt.variables | set(self._variables.values())
        sides = {"response": "conversation"}
        if isinstance(row, PairItem):
            sides = {side: f"{side}_conversation" for side in ("first", "second")}
        if not (isinstance(row, Item) and prompt.variables & row.columns.keys()):
            prompt.require(
                *(answer for answer, whole in sides.items() if not {answer, whole} & shown)
            )
        criterion = row.criterion if isinstance(row, Item) else None
        if criterion == SUPPORT:
            if "context" not in shown or ("references" in shown and "criterion" not in shown):
                raise JudgeError(
                    f"This run measures groundedness, so the prompt template {prompt.name} must "
                    "use {{ context }}, and ask whether that supports the response. It gets no "
                    "references. Leave the prompt out, and ours is used."
                )
        elif criterion and "criterion" not in shown:
            if not self._tied:
                raise JudgeError(
                    f"The prompt template {prompt.name} must use {{{{ criterion }}}}. If it is "
                    f"written for one criterion, add criterion = {json.dumps(criterion.name)} to "
                    "its judge in the panel file."
                )
            if criterion.yes == "failure" and not self._finder.words:
                raise JudgeError(
                    f"'{criterion.name}' is a failure mode, and nothing says which reply to the "
                    f"prompt {prompt.name} means that it occurred. Add fail_words and pass_words "
                    'to its judge, as in fail_words = "Yes" and pass_words = "No".'
                )
        elif criterion and not self._tied and self._turns_round(criterion):
            raise JudgeError(
                f"The prompt {prompt.name} asks each criterion's own question, and its pass_words "
                f"and fail_words would count a Yes to '{criterion.name}' as a No. Leave them out. "
                f"If that is meant, add criterion = {json.dumps(criterion.name)} to its judge."
            )
        has_more = criterion != SUPPORT and any(len(turns) > 2 for turns in conversations_of(row))
        return LAST_ANSWER_NOTE if has_more and not shown.issuperset(sides.values()) else ""

    def _turns_round(self, criterion: Criterion) -> bool:
        """Whether the user's words are Yes and No, and it is the No that gives a verdict of 1."""
        return self._finder.yes_or_no.get("No") == _meaning_of_one(criterion)

    def _labels(self, row: Item | PairItem) -> Labels:
        criterion = row.criterion if isinstance(row, Item) else None
        if words := self._finder.words:
            if isinstance(row, PairItem) or (criterion and criterion.steps != (0, 1)):
                asked = f"rate '{criterion.name}' on {criterion.scale}" if criterion else "compare"
                raise JudgeError(
                    f"The judge with the prompt {self._templates['pair'].name} has pass_words "
                    f"and fail_words, so it cannot {asked}. Leave them out, or tie the judge to "
                    "a yes/no criterion."
                )
            return words if self._finder.reads_whole_reply else YES_NO
        if isinstance(row, PairItem):
            return PREFERENCES
        if criterion and not criterion.yes:
            return ratings_of(criterion)
        may_be_a_fault = criterion and (criterion.yes == "failure" or criterion.in_checklist)
        return YES_NO if may_be_a_fault or (criterion and not self._own) else GRADES

    def _read(self, row: Item | PairItem, reply: Reply) -> tuple[dict[str, float], dict[str, Any]]:
        """Each label's share, and the verdict's other fields."""
        finder, labels = self._finder, self._labels(row)
        if finder.reads_whole_reply and not reply.error:
            reply.label = finder.read(reply.text, labels, reply.cut_off)
        shares = reply.probabilities or ({reply.label: 1.0} if reply.label else {})

        def is_verdict(line: str) -> str | None:
            return finder.read(line, labels) or labels.read(line)

        parts = (
            reasoning_in(text, is_verdict, finder.field) if shares else without_long_words(text)
            for text in filter(None, (reply.earlier_text, reply.text))
        )
        fields = self._accounts(reply, "" if shares else unreadable(reply))
        return shares, fields | {"reasoning": "\n\n".join(filter(None, parts))}

    def _verdict(self, item: Item, reply: Reply) -> Verdict:
        shares, fields = self._read(item, reply)
        criterion = item.criterion
        if not shares:
            return Verdict(None, **fields)
        if self._finder.words:
            meant = {self._finder.yes_or_no.get(name, name): p for name, p in shares.items()}
            return Verdict(meant.get(_meaning_of_one(criterion), 0.0), **fields)
        if not criterion or criterion.yes:
            return Verdict(shares.get("Yes", 0.0), **fields)
        expected = sum(float(rating) * share for rating, share in shares.items())
        # Rounding may carry a sum just past the end of the scale.
        return Verdict(min(max(expected, criterion.low), criterion.high), **fields)

    def _pair_verdict(self, pair: PairItem, reply: Reply) -> PairVerdict:
        shares, fields = self._read(pair, reply)
        if reply.probabilities:
            best = "Tie" if shares["A"] == shares["B"] else max(shares, key=shares.__getitem__)
            return PairVerdict(_WINNERS[best], shares["A"] + shares["Tie"] / 2, **fields)
        return PairVerdict(_WINNERS[reply.label] if reply.label else None, **fields)


def _meaning_of_one(criterion: Criterion | None) -> str:
    return FAIL if criterion and criterion.yes == "failure" else PASS
