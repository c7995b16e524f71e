"""What differs between families of encoders, and which families cannot be used."""

from typing import Any, Literal

from aspectune.errors import InputError

SummaryToken = Literal["first", "last"]
"""The token that `cls` pooling reads."""

_FETCH_HUB_KERNELS = ("mra", "rwkv", "yoso")  # their constructors download native code
_OVERFLOW_IN_MIXED_PRECISION = ("deberta",)  # version 1 masks 16-bit scores with the lowest 32-bit number
_TEXT_ENCODER_SIZES = ("vocab_size", "hidden_size", "num_hidden_layers", "num_attention_heads")
_USUAL_MAX_LENGTH = 512


def unusable(name: object, family: object, reason: str) -> InputError:
    return InputError(
        f"model '{name}' is of the family '{family}', which {reason}. "
        "Choose an encoder such as sentence-transformers/all-MiniLM-L6-v2 or FacebookAI/roberta-base."
    )


def require_usable(name: object, config: Any) -> None:
    """Refuse a family that cannot be fine-tuned here, as far as its config tells."""
    if config.is_encoder_decoder:
        raise unusable(name, config.model_type, "is an encoder-decoder, not an encoder")
    if config.model_type in _FETCH_HUB_KERNELS:
        raise unusable(name, config.model_type, "downloads native code, and Aspectune runs no code from the hub")
    if not all(isinstance(getattr(config, size, None), int) for size in _TEXT_ENCODER_SIZES):
        raise unusable(name, config.model_type, "is not a transformer for text alone")
    if getattr(config, "quantization_config", None):
        raise InputError(f"model '{name}' is quantised, so it cannot be fine-tuned. Name its full-precision version.")


def summary_token(config: Any) -> SummaryToken:
    """A decoder's first token sees no text, so its last is read. XLNet puts its summary token last too."""
    from transformers.models.auto import modeling_auto

    is_causal = config.model_type in modeling_auto.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES
    is_masked = config.model_type in modeling_auto.MODEL_FOR_MASKED_LM_MAPPING_NAMES
    is_decoder = getattr(config, "is_decoder", False) or (is_causal and not is_masked)
    return "last" if is_decoder else "first"


def allows_mixed_precision(config: Any) -> bool:
    return config.model_type not in _OVERFLOW_IN_MIXED_PRECISION


def max_length(model: Any) -> int:
    """The most tokens that the model reads at once."""
    positions = getattr(model.config, "max_position_embeddings", None)
    if positions is None or positions < 0:  # relative positions have no limit, which XLNet writes as -1
        return _USUAL_MAX_LENGTH
    table = getattr(getattr(model, "embeddings", None), "position_embeddings", None)
    padding_index = getattr(table, "padding_idx", None)
    if padding_index is not None:  # RoBERTa's positions start after the padding index
        return int(positions - padding_index - 1)
    return int(positions)


def body_parameters(model: Any) -> int:
    """The weights that a token passes through, without the embedding tables. Shared ones count at each use."""
    from torch import nn

    tables = sum(module.weight.numel() for module in model.modules() if isinstance(module, nn.Embedding))
    count = model.num_parameters() - tables
    if model.config.model_type == "albert":
        groups = model.encoder.albert_layer_groups
        per_layer = sum(weight.numel() for weight in groups[0].parameters())
        count += per_layer * (model.config.num_hidden_layers - len(groups))
    return int(count)


def feed_forward_width(config: Any) -> int:
    for name in ("intermediate_size", "hidden_dim", "d_inner", "n_inner"):
        if width := getattr(config, name, None):
            return int(width)
    return int(4 * config.hidden_size)


def set_dropout(model: Any, rate: float) -> None:
    """Set every dropout of the model. ModernBERT, EuroBERT and most decoders keep theirs as plain numbers."""
    from torch import nn

    for module in model.modules():
        if isinstance(module, nn.Dropout):
            module.p = rate
        for name, value in list(vars(module).items()):
            if name.endswith("dropout") and type(value) in (int, float):
                setattr(module, name, rate)
