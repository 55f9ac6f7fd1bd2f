"""A trained judge on disk: its files, and the manifest that says how to read them."""

import base64
import hashlib
import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path

from tokenizers import Tokenizer

from ensemble_eval.judges.encoder.features.reading import FORMAT_1, Reading
from ensemble_eval.judges.encoder.layouts import Layout
from ensemble_eval.judges.errors import JudgeError
from ensemble_eval.judges.protocol import Item

FORMAT = 3
SHIPPED = Path(__file__).parent / "shipped"
MANIFEST = "judge.json"
MODEL = "model.onnx"
SCREEN = "screen.onnx"
TOKENIZER = "tokenizer.json"
READING = "reading.json"
EMBEDDER = "embedder.onnx"
EMBEDDER_TOKENIZER = "embedder-tokenizer.json"
TRAINED_ON = "trained-on.json"
FIGURES = "figures.json"
CARD = "README.md"
_DIGEST_BYTES = 6


@dataclass(frozen=True)
class Manifest:
    layout: Layout
    pad_id: int
    scale: float = 1.0
    shift: float = 0.0
    """The probability is the logistic function of ``scale * logit + shift``."""
    screen: float = 0.0
    """The confidence from which the screen's verdict stands, or 0 if there is no screen."""
    blend: dict[str, dict[str, float]] = field(default_factory=dict)
    """The weights that join the network to other signals, by kind of reference, if it has any."""
    fallback: bool = False
    """Whether n-grams vote in the languages that its network cannot read."""
    digest: str = ""
    """Of the weights, the tokenizers, the reading and the fields above."""
    format: int = FORMAT

    def write(self, folder: Path) -> None:
        partial = folder / f"{MANIFEST}.partial"
        partial.write_text(json.dumps(asdict(self), indent=2) + "\n")
        partial.replace(folder / MANIFEST)

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        path = folder / MANIFEST
        try:
            fields = json.loads(path.read_text(encoding="utf-8"))
            if (stored := fields["format"]) > FORMAT:
                raise JudgeError(
                    f"{path} is in judge format {stored}, and this release reads up to {FORMAT}. "
                    "Upgrade ensemble-eval."
                )
            return cls(**fields | {"layout": Layout(**fields["layout"])})
        except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
            raise JudgeError(
                f"{path} is damaged ({error!r}). Run its training command again to rewrite it."
            ) from error


def read_tokenizer(path: Path) -> Tokenizer:
    try:
        return Tokenizer.from_file(str(path))
    except Exception as error:  # The library raises nothing narrower.
        raise JudgeError(f"Cannot load {path}: {error}. Copy the whole folder again.") from error


def read_reading(folder: Path, manifest: Manifest) -> Reading:
    path = FORMAT_1 if manifest.format == 1 else folder / READING
    try:
        return Reading.load(path)
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise JudgeError(f"Cannot load {path}: {error}. Copy the whole folder again.") from error


def content_hash(item: Item) -> bytes:
    """Identifies an answer whatever its id, model name, case and spacing, without revealing it."""
    text = "\0".join("".join(part.casefold().split()) for part in (item.question, item.response))
    return hashlib.sha256(text.encode(errors="replace")).digest()[:_DIGEST_BYTES]


def write_trained_on(folder: Path, hashes: Iterable[bytes]) -> None:
    packed = b"".join(sorted(hashes))
    (folder / TRAINED_ON).write_text(json.dumps(base64.b64encode(packed).decode()) + "\n")


def read_trained_on(folder: Path) -> frozenset[bytes]:
    path = folder / TRAINED_ON
    try:
        packed = base64.b64decode(json.loads(path.read_text()))
    except (OSError, ValueError, TypeError) as error:
        raise JudgeError(f"Cannot read {path} ({error}). Copy the judge's whole folder.") from error
    return frozenset(packed[i : i + _DIGEST_BYTES] for i in range(0, len(packed), _DIGEST_BYTES))
