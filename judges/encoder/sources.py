"""Where a judge's weights come from. Finding them is cheap, and loading waits for the first use."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

from ensemble_eval.judges.encoder import bertjudge, folder
from ensemble_eval.judges.encoder.blend import Blend, Scored
from ensemble_eval.judges.encoder.features.reading import Reading
from ensemble_eval.judges.encoder.layouts import MARKERS, Encoder, Layout
from ensemble_eval.judges.encoder.scoring import Exported, Inputs, Logits, best_of_each, gpu_for
from ensemble_eval.judges.errors import JudgeError, require_extra
from ensemble_eval.judges.protocol import Item

_CONFIG = "config.json"
# A larger network spends its time in ONNX Runtime's threads, and its copies would fill the memory.
_LARGEST_COPIED = 100e6
_HUB_NAME = re.compile(r"\w[\w.-]*(?:/\w[\w.-]*)?")


class Loaded(NamedTuple):
    encoder: Encoder
    score: Callable[[Inputs], Logits]
    blend: Blend | None = None

    def scored(self, items: Sequence[Item], inputs: Sequence[Inputs]) -> list[Scored]:
        if self.blend:
            return self.blend(items, inputs)
        return [Scored(logit, {"network": logit}) for logit in best_of_each(self.score, inputs)]


@dataclass
class Trained:
    """A folder made by ``ensemble-eval train``. It runs without torch."""

    path: Path
    manifest: folder.Manifest
    hub_name: str = ""

    @property
    def digest(self) -> str:
        return self.manifest.digest

    @cached_property
    def may_be_copied(self) -> bool:
        """Whether a copy on each core is the quickest way to run it."""
        self._fetch("*.json", "*.onnx", "*.onnx_data")
        size = sum(file.stat().st_size for file in self.path.glob(f"{folder.MODEL}*"))
        return size < _LARGEST_COPIED and not gpu_for(self.path / folder.MODEL)

    @cached_property
    def trained_on(self) -> frozenset[bytes]:
        self._fetch(folder.TRAINED_ON)
        return folder.read_trained_on(self.path)

    def load(self) -> Loaded:
        self._fetch("*.json", "*.onnx", "*.onnx_data")
        tokenizer = folder.read_tokenizer(self.path / folder.TOKENIZER)
        encoder = Encoder(
            tokenizer, self.manifest.layout, folder.read_reading(self.path, self.manifest)
        )
        network = Exported(self.path, self.manifest)
        blend = (
            Blend(self.path, self.manifest.blend, encoder, network) if self.manifest.blend else None
        )
        return Loaded(encoder, network, blend)

    def _fetch(self, *files: str) -> None:
        if self.hub_name:
            _download(self.hub_name, list(files), revision=self.path.name)


@dataclass
class Checkpoint:
    """A transformers classifier that reads BERTJudge's input format."""

    model: str
    weights: str
    trust_remote_code: bool
    revision: str | None = None
    trained_on: frozenset[bytes] = frozenset()
    may_be_copied = False

    @property
    def digest(self) -> str:
        return f"{self.weights}-{bertjudge.REVISION}"

    def load(self) -> Loaded:
        require_extra("llm", "torch", "transformers")
        import torch

        from ensemble_eval.judges.encoder import network

        classifier, tokenizer, missing = network.load_pretrained(
            self.model, self.trust_remote_code, revision=self.revision
        )
        knows_markers = tokenizer.backend_tokenizer.token_to_id(MARKERS[1]) is not None
        if missing or classifier.num_labels > 2 or not knows_markers:
            raise JudgeError(
                f"{self.model} is not a trained judge. Make one from it with: "
                f"ensemble-eval train DATA --base {self.model} --out FOLDER"
            )
        # BERTJudge's names end in the parts that they read: Question, Candidate, Reference.
        with_question = not self.model.rstrip("/").endswith("-CR")
        layout = Layout("plain", with_question, network.longest_input(classifier, tokenizer))
        model = network.Network(classifier, layout).eval()
        model.to("cuda" if torch.cuda.is_available() else "cpu")
        pad_id = network.pad_token(classifier, tokenizer)
        score = partial(network.run_network, model, pad_id=pad_id)
        encoder = bertjudge.CheckpointEncoder(tokenizer.backend_tokenizer, layout, Reading.load())
        return Loaded(encoder, score)


def find(model: str | Path, trust_remote_code: bool) -> Trained | Checkpoint:
    path, hub_name = Path(model).expanduser(), ""
    if not path.exists():
        if not _HUB_NAME.fullmatch(hub_name := str(model)):
            raise JudgeError(f"There is no folder {model}. Check the path.")
        path = _download(hub_name, [folder.MANIFEST, _CONFIG])
    if (path / folder.MANIFEST).is_file():
        return Trained(path.absolute(), folder.Manifest.read(path), hub_name)
    if not (path / _CONFIG).is_file():
        raise JudgeError(
            f"{model} has neither {folder.MANIFEST} nor {_CONFIG}. Name a judge's folder. If its "
            "training was interrupted, repeat the train command to finish it."
        )
    if hub_name:
        return Checkpoint(hub_name, path.name[:12], trust_remote_code, revision=path.name)
    return Checkpoint(str(path.resolve()), _folder_digest(path), trust_remote_code)


def _download(name: str, files: list[str], revision: str | None = None) -> Path:
    """The local snapshot, whose name is the commit's hash."""
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(name, allow_patterns=files, revision=revision))
    except Exception as error:  # The hub's errors vary with its HTTP library.
        raise JudgeError(
            f"{name} is not a folder, and cannot be fetched from the Hugging Face hub "
            f"({type(error).__name__}). Check the name, or download it and give its folder."
        ) from error


def _folder_digest(path: Path) -> str:
    """From samples of each file: any training changes all the weights, and they may be large."""
    digest = hashlib.sha256()
    for file in sorted(path.iterdir()):
        if file.suffix in (".json", ".safetensors", ".py"):
            size = file.stat().st_size
            with file.open("rb") as stream:
                for start in (*range(0, size, 2**22), max(0, size - 2**16)):
                    stream.seek(start)
                    digest.update(stream.read(2**16))
    return digest.hexdigest()[:12]
