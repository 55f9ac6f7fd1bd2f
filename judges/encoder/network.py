"""The torch model: any Hugging Face sequence classifier, reduced to one logit.

Only training and checkpoints that have no ONNX export import this module.
"""

from typing import Any

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer, PreTrainedConfig
from transformers.utils.logging import disable_progress_bar

from ensemble_eval.judges.encoder import bertjudge, shortcuts
from ensemble_eval.judges.encoder.features.marks import CHANNELS, MARKS_PER_CHANNEL
from ensemble_eval.judges.encoder.layouts import Layout
from ensemble_eval.judges.encoder.scoring import Inputs, Logits, in_batches
from ensemble_eval.judges.errors import JudgeError

# Hidden states are that much larger than word embeddings.
_INNER_MARKS_SCALE = 5.0


class Network(torch.nn.Module):
    """Inputs from ``layouts.pad`` in, the log-odds that each answer is correct out."""

    def __init__(self, classifier: Any, layout: Layout, frozen_layers: int = 0) -> None:
        super().__init__()
        self.classifier = classifier
        self.marks = None
        if layout.style == "marked":
            width = classifier.get_input_embeddings().embedding_dim
            self.marks = torch.nn.Embedding(CHANNELS * MARKS_PER_CHANNEL, width)
            torch.nn.init.normal_(self.marks.weight, std=0.01)
        self._segments = self.marks is not None and (
            getattr(classifier.config, "type_vocab_size", 0) > 1
        )
        self._frozen_layers = frozen_layers
        rows = None
        if shortcuts.is_deberta_v3(classifier.config):
            rows = shortcuts.distance_rows(classifier, layout.max_tokens)
        self.register_buffer("distance_rows", rows, persistent=False)
        if frozen_layers:
            _freeze(classifier, frozen_layers)

    def forward(self, input_ids: Any, attention_mask: Any, token_type_ids: Any, marks: Any) -> Any:
        added = None if self.marks is None else self.marks(marks).sum(dim=2)
        if self.distance_rows is not None:
            # Marks that enter above the frozen layers spare those the backward pass.
            added = None if added is None else added * _INNER_MARKS_SCALE
            logits = shortcuts.deberta_logits(
                self.classifier,
                input_ids,
                attention_mask,
                self.distance_rows,
                added,
                self._frozen_layers,
            )
        else:
            inputs = {"attention_mask": attention_mask}
            if self._segments:
                inputs["token_type_ids"] = token_type_ids
            if added is None:
                inputs["input_ids"] = input_ids
            else:
                inputs["inputs_embeds"] = self.classifier.get_input_embeddings()(input_ids) + added
            logits = self.classifier(**inputs).logits
        logits = logits.float()
        return logits[:, 1] - logits[:, 0] if self.classifier.num_labels == 2 else logits[:, 0]


def _freeze(classifier: Any, count: int) -> None:
    """Leave the embeddings and the lowest layers as they are."""
    depth = classifier.config.num_hidden_layers
    if count >= depth:
        raise JudgeError(f"frozen_layers must be under {depth}, the number of layers of the base.")
    body = classifier.base_model.requires_grad_(False)
    for layers in body.modules():
        if isinstance(layers, torch.nn.ModuleList) and len(layers) == depth:
            layers[count:].requires_grad_(True)


def load_pretrained(
    model: str,
    trust_remote_code: bool,
    loader: Any = AutoModelForSequenceClassification,
    **options: Any,
) -> tuple[Any, Any, set[str]]:
    """A classifier, its tokenizer, and the names of the weights that the checkpoint lacked."""
    disable_progress_bar()
    try:
        revision = options.get("revision")
        config, _ = PreTrainedConfig.get_config_dict(model, revision=revision)
        options = (
            {"trust_remote_code": trust_remote_code} | bertjudge.native_options(config) | options
        )
        tokenizer = AutoTokenizer.from_pretrained(
            model, trust_remote_code=options["trust_remote_code"], revision=revision
        )
        classifier, report = loader.from_pretrained(
            model,
            use_safetensors=True,
            dtype=torch.float32,
            output_loading_info=True,
            **options,
        )
    except (OSError, ValueError) as error:
        if "trust_remote_code" in str(error):
            raise JudgeError(
                f"{model} runs code of its own. If you trust it, ask for that with "
                "trust_remote_code (train --trust-remote-code, or the key in a panel file)."
            ) from error
        raise JudgeError(
            f"Cannot load {model}: give the hub name or folder of an encoder with safetensors "
            f"weights. {str(error).splitlines()[0]}"
        ) from error
    if not hasattr(tokenizer, "backend_tokenizer"):
        raise JudgeError(f"{model} has no tokenizer.json. Choose a model with a fast tokenizer.")
    return classifier, tokenizer, set(report["missing_keys"])


def pad_token(classifier: Any, tokenizer: Any) -> int:
    ids = (classifier.config.pad_token_id, tokenizer.pad_token_id, tokenizer.eos_token_id, 0)
    classifier.config.pad_token_id = next(token for token in ids if token is not None)
    return classifier.config.pad_token_id


def longest_input(classifier: Any, tokenizer: Any) -> int:
    positions = getattr(classifier.config, "max_position_embeddings", None) or 512
    return min(positions, tokenizer.model_max_length)


def forward(network: Any, batch: dict[str, Any]) -> Any:
    device = next(network.parameters()).device
    return network(**{name: torch.from_numpy(values).to(device) for name, values in batch.items()})


def run_network(network: Any, inputs: Inputs, pad_id: int) -> Logits:
    """A torch model's log-odds, on whichever device it is."""
    tokens = 1024 if next(network.parameters()).device.type == "cpu" else 16384
    with torch.inference_mode():
        return in_batches(lambda b: forward(network, b).cpu().numpy(), inputs, pad_id, tokens)
