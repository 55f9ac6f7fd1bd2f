"""The same arithmetic as transformers does for a classifier, less the parts that nothing reads."""

import math
from typing import Any

import torch
from transformers.models.deberta_v2.modeling_deberta_v2 import make_log_bucket_position

# In an export, so that the scores of a long input stay in the processor's cache.
_HEADS_AT_ONCE = 2


def is_deberta_v3(config: Any) -> bool:
    return (
        config.model_type == "deberta-v2"
        and config.relative_attention
        and getattr(config, "share_att_key", False)
        and getattr(config, "position_buckets", -1) > 0
        and sorted(config.pos_att_type) == ["c2p", "p2c"]
        and not (getattr(config, "conv_kernel_size", 0) or config.position_biased_input)
        and getattr(config, "embedding_size", config.hidden_size) == config.hidden_size
        and not config.type_vocab_size
    )


def distance_rows(classifier: Any, longest: int) -> Any:
    """The row of the relative embeddings for each distance from ``-longest`` to ``longest``."""
    encoder = classifier.base_model.encoder
    buckets = make_log_bucket_position(
        torch.arange(-longest, longest + 1),
        encoder.position_buckets,
        encoder.max_relative_positions,
    )
    return (buckets.long() + encoder.position_buckets).clamp(0, 2 * encoder.position_buckets - 1)


def deberta_logits(
    classifier: Any, input_ids: Any, mask: Any, rows: Any, marks: Any, marks_layer: int
) -> Any:
    """DeBERTa-v3 at about twice the speed on short inputs.

    It scores only the distances that the batch holds, not all 512, and works out the last layer
    for the first token alone. ``marks`` are added to the input of layer ``marks_layer``.
    """
    body = classifier.base_model
    hidden = body.embeddings.LayerNorm(body.embeddings.word_embeddings(input_ids))
    hidden = body.embeddings.dropout(hidden)
    distances = body.encoder.get_rel_embedding()[rows]
    hide = ((mask - 1) * 1e4).to(hidden.dtype)[:, None, None, :]
    for depth, layer in enumerate(body.encoder.layer):
        if marks is not None and depth == marks_layer:
            hidden = hidden + marks
        is_last = depth == len(body.encoder.layer) - 1
        attend = _attend_from_first if is_last else _attend
        attended = attend(layer.attention.self, hidden, distances, hide)
        hidden = layer.attention.output(attended, hidden[:, :1] if is_last else hidden)
        hidden = layer.output(layer.intermediate(hidden), hidden)
    return classifier.classifier(classifier.dropout(classifier.pooler(hidden)))


def _attend(attention: Any, hidden: Any, distances: Any, hide: Any) -> Any:
    length, zero = hidden.shape[1], (len(distances) - 1) // 2
    span = slice(zero - length + 1, zero + length + 1)
    group = _HEADS_AT_ONCE if torch.jit.is_tracing() else attention.num_attention_heads

    def heads(project: Any) -> Any:
        return _heads(attention, project(hidden)).split(group, dim=1)

    def aligned(scores: Any) -> Any:
        """From a column per distance to a column per token: each row slides by one more."""
        count = int(scores.shape[1])
        flat = scores.reshape(-1, count, 2 * length * length)[:, :, length - 1 : -1]
        return flat.reshape(-1, count, length, 2 * length - 1)[..., :length]

    attended = []
    for query, key, value, position_keys, position_queries in zip(
        heads(attention.query_proj),
        heads(attention.key_proj),
        heads(attention.value_proj),
        _by_distance(attention, attention.key_proj, distances.flip(0), span, group),
        _by_distance(attention, attention.query_proj, distances, span, group),
        strict=True,
    ):
        scores = query @ key.transpose(2, 3) * _scale(attention)
        scores = scores + aligned(query @ position_keys)
        scores = scores + aligned(key @ position_queries).transpose(2, 3)
        attended.append(attention.dropout(torch.softmax(scores + hide, dim=-1)) @ value)
    return _joined(attention, torch.cat(attended, dim=1))


def _attend_from_first(attention: Any, hidden: Any, distances: Any, hide: Any) -> Any:
    zero, count = (len(distances) - 1) // 2, attention.num_attention_heads
    falling, span = distances.flip(0), slice(zero, zero + hidden.shape[1])
    (position_keys,) = _by_distance(attention, attention.key_proj, falling, span, count)
    (position_queries,) = _by_distance(attention, attention.query_proj, falling, span, count)
    query = _heads(attention, attention.query_proj(hidden[:, :1]))
    key = _heads(attention, attention.key_proj(hidden)).transpose(2, 3)
    scores = query @ key * _scale(attention) + query @ position_keys
    scores = scores + (key * position_queries).sum(dim=2, keepdim=True)
    weights = attention.dropout(torch.softmax(scores + hide, dim=-1))
    return _joined(attention, weights @ _heads(attention, attention.value_proj(hidden)))


def _by_distance(attention: Any, project: Any, distances: Any, span: slice, group: int) -> Any:
    """For each group of heads, the scaled projections of a span of the distances, in columns."""

    def projected(rows: Any) -> Any:
        return _heads(attention, project(rows[None]))[0].transpose(1, 2) * _scale(attention)

    if not torch.jit.is_tracing():
        return projected(distances[span]).split(group)
    # By way of NumPy, the whole table enters the graph as a constant.
    tables = projected(distances).detach().split(group)
    return [torch.tensor(table.numpy())[:, :, span] for table in tables]


def _scale(attention: Any) -> float:
    return 1 / math.sqrt(3 * attention.attention_head_size)


def _heads(attention: Any, states: Any) -> Any:
    shape = (attention.num_attention_heads, attention.attention_head_size)
    return states.reshape(-1, states.shape[1], *shape).transpose(1, 2)


def _joined(attention: Any, heads: Any) -> Any:
    return heads.transpose(1, 2).reshape(-1, heads.shape[2], attention.all_head_size)
