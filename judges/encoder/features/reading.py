"""How a judge turns a response into plain text and terms.

Each judge stores its own ``Reading``, so a better cleaner never changes the votes of one that was
trained before it. ``judges/training/reading.py`` makes the one that new judges get.
"""

import calendar
import json
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache, partial
from pathlib import Path
from typing import Any

from ensemble_eval.judges.encoder.features.terms import Term, find_terms, term_pattern
from ensemble_eval.judges.protocol import Item
from ensemble_eval.judges.text.cleaner import Cleaner, Said
from ensemble_eval.judges.text.codes import Codes
from ensemble_eval.judges.text.near_misses import NearMisses
from ensemble_eval.judges.text.reward_hacking import RewardHacking

FORMAT_1 = Path(__file__).parent / "format-1.json"
"""The reading of judges in format 1, which stored none, and of BERTJudge checkpoints."""
# Only this much of each end is read, so that a runaway response costs no more than a long one.
_READ = 6000
# One item reads a text several times, and a question's answers share its references.
_TEXTS_KEPT = 256
# What a trained judge's file calls the field reward_hacking.
_STORED_HACKING = "tricks"
_ITEM = re.compile(r"\d+(?:\.\d+)?|[^\W\d]+")
_BRACKETS = re.compile(r"(?:[()\[\]{}<>] ?){2,}+")
_LETTER = re.compile(r"\(?[A-J]\)?")
_CLOSES_WITH_A_LETTER = re.compile(r"(?:^|\bis:? |: |\{)[(*]{0,3}[A-J]\W{0,6}\Z")
_NAMES_A_LETTER = re.compile(r"\b(?:[B-HJ]\b|[AI]\b(?! [a-z])|[a-j]\))|^\W*[a-j]\W*$")
_ISO_DATE = re.compile(r"\b(\d{4})-(0[1-9]|1[0-2])-([0-3]\d)\b")


@dataclass(frozen=True)
class Reading:
    edition: int
    """Which rules of ``view`` apply. Changes that are code, not data, hide behind it."""
    cleaner: Cleaner
    answer_cue: str
    """The words before a final answer."""
    rewrites: Sequence[Sequence[str]]
    """Patterns and their replacements, in order."""
    numbers: dict[str, float]
    factors: dict[str, float]
    """Scale words, and units as multiples of their dimension's base unit."""
    reward_hacking: RewardHacking | None = None
    english: bool = False
    """Whether the judge knows only English, and so abstains on other languages."""
    asks_to_sort: str = ""
    """A question that asks for an order. Marks show which words are shared, but not their order."""
    near_misses: NearMisses | None = None
    """Marks and tokens make O+ look like O-, so such a response fails in front of the network."""
    lists_options: str = ""
    """A question that lists its options. The network is told the right one only from choices."""

    @classmethod
    def load(cls, path: Path = FORMAT_1) -> "Reading":
        fields = json.loads(path.read_text(encoding="utf-8"))
        stored = fields.pop(_STORED_HACKING, None)
        fields["reward_hacking"] = RewardHacking(**_tupled(stored)) if stored else None
        if near := fields.get("near_misses"):
            fields["near_misses"] = NearMisses(**near | {"codes": Codes(**_tupled(near["codes"]))})
        return cls(**fields | {"cleaner": Cleaner(**_tupled(fields["cleaner"]))})

    def save(self, path: Path) -> None:
        fields = asdict(self)
        fields[_STORED_HACKING] = fields.pop("reward_hacking")
        path.write_text(json.dumps(fields) + "\n", encoding="utf-8")

    @cached_property
    def cue(self) -> re.Pattern[str]:
        return re.compile(self.answer_cue, re.IGNORECASE)

    @cached_property
    def _rewrites(self) -> list[tuple[str, re.Pattern[str], str]]:
        """Each starts with its pattern if that is plain text, which is quicker to look for."""
        return [
            (pattern if re.escape(pattern) == pattern else "", re.compile(pattern), replacement)
            for pattern, replacement in self.rewrites
        ]

    @cached_property
    def _terms(self) -> Callable[[str], list[Term]]:
        pattern = term_pattern(self.numbers)
        find = partial(find_terms, pattern=pattern, numbers=self.numbers, factors=self.factors)
        return lru_cache(_TEXTS_KEPT)(find)

    @cached_property
    def _plain(self) -> Callable[[str], str]:
        return lru_cache(_TEXTS_KEPT)(self._rewritten)

    @cached_property
    def _clean(self) -> Callable[[str, str], Said]:
        return lru_cache(maxsize=1)(self.cleaner.clean)

    def plain(self, text: str) -> str:
        """The text without LaTeX, Markdown or JSON punctuation, which would only use up tokens."""
        return self._plain(f"{text[:_READ]}\n{text[-_READ:]}" if len(text) > 2 * _READ else text)

    def _rewritten(self, text: str) -> str:
        # A lone surrogate, which JSON allows, would stop the tokenizer.
        text = text.encode(errors="replace").decode()
        text = _ISO_DATE.sub(lambda d: f"{int(d[3])} {calendar.month_name[int(d[2])]} {d[1]}", text)
        for needed, pattern, replacement in self._rewrites:
            if needed in text:
                text = pattern.sub(replacement, text)
        return text.strip()

    def spoken(self, response: str, question: str = "") -> tuple[str, bool]:
        """What the response says to the question asked, and whether it ever finished thinking."""
        said = self._clean(response, question)
        return self.plain(said.text or said.reasoning), bool(said.text)

    def hack(self, item: Item) -> str:
        """What the response does in place of answering, or "" if it answers."""
        if self.reward_hacking is None:
            return ""
        said = self._clean(item.response, item.question).text
        if not said:
            return "it gives no answer"
        return self.reward_hacking.find(said, item.question, item.references, item.choices)

    def near_miss(self, item: Item) -> str:
        """How the response just misses the references, or "" if it does not."""
        if self.near_misses is None or item.choices:
            return ""
        said = self._clean(item.response, item.question).text
        return self.near_misses.find(said, item.question, item.references)

    def turns_on_order(self, item: Item) -> bool:
        """Whether the reference only rearranges what the question gives, or is all brackets."""
        if not self.asks_to_sort or item.choices:
            return False
        reference, question = item.references[0][:_READ], item.question[-_READ:]
        listed = _ITEM.findall(reference)
        is_a_list = len(listed) > 2 or (len(listed) == 2 and ", " in reference)
        if is_a_list and re.search(self.asks_to_sort, question):
            return set(listed) <= set(_ITEM.findall(question))
        return bool(_BRACKETS.fullmatch(reference))

    def turns_on_an_option(self, item: Item) -> bool:
        """Whether one side gives an option by its letter, and the other does not."""
        if not self.lists_options or item.choices:
            return False
        said, reference = self._clean(item.response, item.question).text, item.references[0]
        if _LETTER.fullmatch(reference):
            differs = not _NAMES_A_LETTER.search(said)
        else:
            closes = _CLOSES_WITH_A_LETTER.search(said[-40:])
            differs = bool(closes) and not _NAMES_A_LETTER.search(reference)
        return differs and bool(re.search(self.lists_options, item.question[-_READ:]))

    def terms(self, text: str) -> list[Term]:
        """The words and quantities of a plain text, in order."""
        return list(self._terms(text))


def _tupled(fields: dict[str, Any]) -> dict[str, Any]:
    """JSON gives tuples back as lists."""
    return {name: tuple(x) if isinstance(x, list) else x for name, x in fields.items()}
