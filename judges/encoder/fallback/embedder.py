"""The multilingual sentence embedder, which is too large to ship and so comes from the hub."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ensemble_eval.judges.encoder.layouts import unmarked_input
from ensemble_eval.judges.encoder.meaning import Texts, Vectors, nearness
from ensemble_eval.judges.encoder.scoring import in_batches
from ensemble_eval.judges.errors import JudgeError, require_extra
from ensemble_eval.judges.text.languages import sentences

MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
# The fallback's weights were fitted on this commit's vectors.
_REVISION = "e8f8c211226b894fcb81acc59f3b34ba3efd5f42"
_FILES = ["config.json", "model.safetensors", "tokenizer.json"]
_LONGEST_SENTENCE = 128  # tokens, as in its training
_MOST_SENTENCES = 8
_BATCH_TOKENS = 1024


class HubEmbedder:
    def __init__(self) -> None:
        require_extra("llm", "torch", "transformers")

    def __getstate__(self) -> dict[str, Any]:
        """A copy sent to another process loads the model there."""
        return {}

    def compare(self, rows: Sequence[Texts]) -> list[dict[str, float]]:
        """Each sentence is embedded once, however many answers share it."""
        split = [
            (sentences(row.question)[-1:], _gist(row.response), _gist(row.reference))
            for row in rows
        ]
        distinct = list({text: None for row in split for side in row for text in side})
        vectors = dict(zip(distinct, self.embed(distinct), strict=True))
        return [
            {f"multilingual_{name}": float(x) for name, x in nearness(*row, vectors).items()}
            for row in split
        ]

    def embed(self, texts: Sequence[str]) -> Vectors:
        """The mean of each text's tokens, at unit length."""
        tokenizer, model = self._loaded
        import torch

        def run(batch: dict[str, NDArray[np.int64]]) -> NDArray[np.float32]:
            ids, mask = (torch.from_numpy(batch[name]) for name in ("input_ids", "attention_mask"))
            ids, mask = ids.to(model.device), mask.to(model.device)
            hidden = model(input_ids=ids, attention_mask=mask).last_hidden_state
            return torch.nn.functional.normalize((hidden * mask[..., None]).sum(1)).cpu().numpy()

        plain = (text.encode(errors="replace").decode() for text in texts)
        inputs = [unmarked_input(tokenizer.encode(text).ids) for text in plain]
        with torch.inference_mode():
            return in_batches(run, inputs, model.config.pad_token_id, _BATCH_TOKENS)

    @cached_property
    def _loaded(self) -> tuple[Any, Any]:
        from huggingface_hub import snapshot_download

        try:
            path = snapshot_download(MODEL, revision=_REVISION, allow_patterns=_FILES)
        except Exception as error:  # The hub's errors vary with its HTTP library.
            raise JudgeError(
                f"encoder:multilingual needs {MODEL} (480 MB), which cannot be fetched from the "
                f"Hugging Face hub ({type(error).__name__}). Run it once where the hub can be "
                "reached, or use encoder, which needs no download."
            ) from error
        import torch
        from tokenizers import Tokenizer
        from transformers import AutoModel
        from transformers.utils.logging import disable_progress_bar

        disable_progress_bar()
        tokenizer = Tokenizer.from_file(f"{path}/tokenizer.json")
        tokenizer.no_padding()
        tokenizer.enable_truncation(_LONGEST_SENTENCE)
        model = AutoModel.from_pretrained(path, use_safetensors=True, dtype=torch.float32).eval()
        return tokenizer, model.to("cuda" if torch.cuda.is_available() else "cpu")


def _gist(text: str) -> list[str]:
    """Its first sentences and its last."""
    parts = sentences(text)
    return parts if len(parts) <= _MOST_SENTENCES else [*parts[: _MOST_SENTENCES - 2], *parts[-2:]]
