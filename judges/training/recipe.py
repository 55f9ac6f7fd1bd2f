"""The settings of a training run. The defaults are those of BERT-as-a-Judge (arXiv 2604.09497)."""

import tomllib
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal

from ensemble_eval.judges.encoder.folder import SHIPPED
from ensemble_eval.judges.encoder.layouts import Layout
from ensemble_eval.judges.errors import JudgeError

RECIPE_FORMAT = 1
_BUNDLED = Path(__file__).parent / "recipes"


@dataclass(frozen=True)
class Recipe:
    """docs/training.md describes each setting."""

    base: str = "EuroBERT/EuroBERT-210m"
    start_from: str = ""
    adapt: bool = False
    layout: Literal["plain", "marked"] = "plain"
    with_question: bool = True
    english: bool = False
    grounded: bool = False
    max_tokens: int = 1024
    epochs: float = 1.0
    learning_rate: float = 2e-5
    warmup: float = 0.05
    weight_decay: float = 0.1
    batch_size: int = 32
    micro_batch_size: int = 8
    frozen_layers: int = 0
    vocabulary: int = 0
    dropout: bool = True
    bf16: bool = False
    held_out: float = 0.15
    held_out_models: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)
    trust: dict[str, float] = field(default_factory=dict)
    even_labels: list[str] = field(default_factory=list)
    max_rows: int = 0
    most: dict[str, int] = field(default_factory=dict)
    mix: dict[str, int] = field(default_factory=dict)
    hard_examples: dict[str, int] = field(default_factory=dict)
    screen: float = 0.0
    easy_share: float = 0.1
    embedder: str = ""
    blend: dict[str, int] = field(default_factory=dict)
    quantise: bool = True
    embedding_bits: int = 8
    checkpoint_steps: int = 200
    seed: int = 0
    credit: str = ""

    def __post_init__(self) -> None:
        tables = (self.most, self.mix, self.hard_examples, self.blend)
        counts = [count for table in tables for count in table.values()]
        patterns = [*self.held_out_models, *self.left_out, *self.even_labels]
        checks = {
            "layout must be 'plain' or 'marked'": self.layout in ("plain", "marked"),
            "max_tokens must be 16 or more": self.max_tokens >= 16,
            "epochs must be above 0": 0 < self.epochs < float("inf"),
            "learning_rate must be between 0 and 1": 0 < self.learning_rate < 1,
            "warmup must be from 0 to 1": 0 <= self.warmup <= 1,
            "batch_size must be 1 or more": self.batch_size >= 1,
            "micro_batch_size must be 1 or more": self.micro_batch_size >= 1,
            "checkpoint_steps must be 1 or more": self.checkpoint_steps >= 1,
            "held_out must be between 0 and 1": 0 < self.held_out < 1,
            "easy_share must be from 0 to 1": 0 <= self.easy_share <= 1,
            "screen must be 0, or between 0.5 and 1": self.screen == 0 or 0.5 < self.screen < 1,
            "a screen needs layout = 'marked'": not self.screen or self.layout == "marked",
            "embedding_bits must be 4 or 8": self.embedding_bits in (4, 8),
            "weight_decay, max_rows, frozen_layers, vocabulary and seed cannot be negative": (
                min(self.weight_decay, self.max_rows, self.frozen_layers, self.vocabulary) >= 0
                and self.seed >= 0
            ),
            "held_out_models, left_out and even_labels must list names": all(
                isinstance(pattern, str) for pattern in patterns
            ),
            "trust must give weights above 0, up to 1": all(
                isinstance(weight, int | float) and 0 < weight <= 1
                for weight in self.trust.values()
            ),
            "an embedder and a blend need each other, and layout = 'marked'": (
                bool(self.embedder) == bool(self.blend)
                and (not self.blend or self.layout == "marked")
            ),
            "adapt keeps a judge's own screen, embedder and blend, so it takes none": (
                not self.adapt or not (self.screen or self.blend)
            ),
            "adapt needs layout = 'marked'": not self.adapt or self.layout == "marked",
            "grounded needs a blend": not self.grounded or bool(self.blend),
            "most, mix, blend and hard_examples must give whole numbers of rows": all(
                type(count) is int and count >= 0 for count in counts
            ),
        }
        for rule, holds in checks.items():
            if not holds:
                raise JudgeError(f"In the recipe, {rule}.")

    @property
    def start(self) -> Path | None:
        """The folder of the judge that training carries on from."""
        if self.start_from:
            return Path(self.start_from)
        return SHIPPED if self.adapt else None

    @property
    def input_layout(self) -> Layout:
        return Layout(self.layout, self.with_question, self.max_tokens)


def load_recipe(source: str | Path = "paper", **overrides: Any) -> Recipe:
    """The bundled recipe of that name, or a TOML file, with some of its settings replaced."""
    bundled = {path.stem: path for path in _BUNDLED.glob("*.toml")}
    path = bundled.get(str(source), Path(source))
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8"))
    except (OSError, ValueError) as error:
        raise JudgeError(
            f"Cannot read the recipe {source}: {error}. "
            f"Give a TOML file, or one of: {', '.join(sorted(bundled))}."
        ) from error
    if settings.pop("format", RECIPE_FORMAT) != RECIPE_FORMAT:
        raise JudgeError(f"{path} is in a newer recipe format. Upgrade ensemble-eval.")
    defaults = Recipe()
    for name, value in settings.items():
        if name not in (known := [setting.name for setting in fields(Recipe)]):
            raise JudgeError(f"{path} has an unknown setting '{name}'. Use: {', '.join(known)}.")
        expected = type(getattr(defaults, name))
        if type(value) is not expected and (type(value), expected) != (int, float):
            raise JudgeError(f"In {path}, {name} must be of type {expected.__name__}: {value!r}.")
    return Recipe(**settings | overrides)
