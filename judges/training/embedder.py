"""A pretrained sentence embedder, exported as it is to lie beside a judge's network."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from transformers import AutoModel

from ensemble_eval.judges.encoder import folder
from ensemble_eval.judges.encoder.layouts import unmarked_input
from ensemble_eval.judges.encoder.network import load_pretrained
from ensemble_eval.judges.training.export import export

_LONGEST_SENTENCE = 96


class _MeanOfTokens(torch.nn.Module):
    def __init__(self, body: Any) -> None:
        super().__init__()
        self.body = body

    def forward(self, input_ids: Any, attention_mask: Any, token_type_ids: Any, marks: Any) -> Any:
        hidden = self.body(input_ids=input_ids, attention_mask=attention_mask).last_hidden_state
        present = attention_mask[:, :, None].to(hidden.dtype)
        # In single precision, the order of the sum would let a batch move the last digit.
        return (hidden * present).double().sum(dim=1).to(hidden.dtype) / present.sum(dim=1)


def export_embedder(
    model: str, sample: Sequence[str], out: Path, embedding_bits: int | None
) -> None:
    body, loaded, _ = load_pretrained(model, trust_remote_code=False, loader=AutoModel)
    tokenizer = loaded.backend_tokenizer
    tokenizer.no_padding()
    tokenizer.enable_truncation(_LONGEST_SENTENCE)
    tokenizer.save(str(out / folder.EMBEDDER_TOKENIZER), pretty=False)
    inputs = [unmarked_input(tokenizer.encode(text).ids) for text in sample]
    export(_MeanOfTokens(body), inputs, 0, out / folder.EMBEDDER, embedding_bits)
