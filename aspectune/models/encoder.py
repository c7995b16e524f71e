"""Finding a Hugging Face encoder by name or folder, describing it, and loading it."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub as hub
from huggingface_hub import errors as hub_errors

from aspectune.errors import InputError, cause, causes
from aspectune.files import sha256
from aspectune.models import families

BYTES_PER_WEIGHT = 4
_WEIGHT_FILES = (
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
)
_TEXT_SUFFIXES = (".json", ".txt", ".model", ".codes")  # the config and the tokenizer
_OF_A_SAVED_MODEL = ("head.safetensors", "part-*.safetensors")
_FIRST_PART = "part-0.safetensors"  # a saved model with a network for each label has no file of an encoder alone
_SERVER_ERROR = 500
_LOG_IN = "log in with `hf auth login`, or set HF_TOKEN"
_ADVICE = "Give a Hugging Face name such as sentence-transformers/all-MiniLM-L6-v2, or a model's folder."


@dataclass(frozen=True)
class Encoder:
    """The facts about a pretrained encoder. Its weights are loaded apart, by `load_weights`."""

    name: str  # as the user gave it
    folder: Path
    parameters: int
    body_parameters: int  # without the embedding tables, and with shared layers counted at each use
    max_length: int
    vocabulary: int
    layers: int
    hidden: int
    intermediate: int
    heads: int
    has_fast_path: bool
    extra_score_copies: int = 0  # see `FastFamily`
    is_gated: bool = False  # whether its feed-forward part has a gate
    can_checkpoint: bool = True  # whether it has gradient checkpointing
    allows_mixed_precision: bool = True
    summary_token: families.SummaryToken = "first"

    def files(self) -> list[Path]:
        """The files that loading needs, without other frameworks' weights or a training run's state."""
        files = sorted(path for path in self.folder.iterdir() if path.is_file())
        has_safetensors = any(path.name in _WEIGHT_FILES[:2] for path in files)
        weights = "model*.safetensors" if has_safetensors else "pytorch_model*.bin"
        patterns = (weights, *_OF_A_SAVED_MODEL)
        return [path for path in files if path.suffix in _TEXT_SUFFIXES or any(map(path.match, patterns))]

    def identity(self) -> dict[str, str]:
        """What tells this encoder from a later one of the same name."""
        if not Path(self.name).is_dir():
            return {"revision": self.folder.name}
        return {path.name: sha256(path) for path in self.files()}


@contextmanager
def quiet() -> Iterator[None]:
    """Hide transformers' load reports and progress bars, and restore the user's settings afterwards."""
    from transformers.utils import logging

    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()


def resolve(name: str, *, weights: bool = True, revision: str | None = None) -> Encoder:
    """Check that `name` is an encoder that can be fine-tuned, and download it if need be."""
    is_local = Path(name).is_dir()
    if is_local and not (Path(name) / "config.json").is_file():
        raise InputError(f"model '{name}': the folder holds no config.json. {_ADVICE}")
    if not is_local and (Path(name).is_absolute() or name.startswith(".") or name.count("/") > 1):
        raise InputError(f"model '{name}': no such folder. {_ADVICE}")
    try:
        if is_local:
            folder = Path(name).resolve()
        else:
            folder = Path(hub.hf_hub_download(name, "config.json", revision=revision)).parent
            revision = folder.name
        encoder = describe(name, folder)
        tokenizer = load_tokenizer(folder, None if is_local else name)
        if not tokenizer.is_fast or len(tokenizer) <= len(tokenizer.all_special_ids):
            raise InputError(f"model '{name}' has no usable tokenizer. Save a tokenizer.json beside its weights.")
        if weights and not any((folder / file).is_file() for file in (*_WEIGHT_FILES, _FIRST_PART)):
            _download_weights(name, None if is_local else revision)
        if weights:
            model = load_weights(folder)  # quick, as the file is only mapped
            if not encoder.has_fast_path:
                _require_token_states(name, model)
    except InputError:
        raise
    except Exception as error:  # the hub client and transformers raise many unrelated types
        raise InputError(f"model '{name}' {_why_not_loaded(error)}") from None
    return encoder


def _why_not_loaded(error: Exception) -> str:
    for link in causes(error):
        if isinstance(link, hub_errors.GatedRepoError):
            return f"is gated. Accept its terms on its page at huggingface.co, and then {_LOG_IN}."
        if isinstance(link, hub_errors.RepositoryNotFoundError):
            return f"cannot be found on the hub. {_ADVICE} If it is private, {_LOG_IN}."
        is_down = isinstance(link, hub_errors.HfHubHTTPError) and link.response.status_code >= _SERVER_ERROR
        if is_down or isinstance(link, hub_errors.LocalEntryNotFoundError):
            return (
                "is not wholly in the local cache, and the hub cannot be reached. "
                "Check the network and HF_HUB_OFFLINE, try again later, or give a model's folder."
            )
    return f"cannot be found or loaded ({cause(error)}). {_ADVICE}"


def _require_token_states(name: str, model: Any) -> None:
    """Refuse a family that needs more input than tokens, or gives no state for each."""
    import torch

    ids = torch.ones(1, 8, dtype=torch.long)
    try:
        with torch.no_grad(), quiet():
            shape = model(input_ids=ids, attention_mask=torch.ones_like(ids)).last_hidden_state.shape
    except Exception as error:
        reason = f"cannot read a plain text ({cause(error)})"
        raise families.unusable(name, model.config.model_type, reason) from None
    if shape != (*ids.shape, model.config.hidden_size):
        raise families.unusable(name, model.config.model_type, "gives no state for each token")


def _download_weights(name: str, revision: str | None) -> None:
    for file in _WEIGHT_FILES if revision else ():
        try:
            path = Path(hub.hf_hub_download(name, file, revision=revision))
        except hub_errors.RemoteEntryNotFoundError:
            continue
        if file.endswith(".json"):
            for shard in set(json.loads(path.read_text(encoding="utf-8"))["weight_map"].values()):
                hub.hf_hub_download(name, shard, revision=revision)
        return
    raise InputError(f"model '{name}' has no weights ({_WEIGHT_FILES[0]}). {_ADVICE}")


def _load_config(name: object, folder: Path) -> Any:
    """The config of a family that can be used, without any request for code from the hub.

    An early BERT, such as deepset/gbert-base, names its architecture and no family.
    """
    from transformers import CONFIG_MAPPING, AutoConfig, BertConfig

    stored = json.loads((folder / "config.json").read_text(encoding="utf-8"))
    family = stored.get("model_type")
    is_early_bert = not family and any(re.match("Bert(For|Model)", name) for name in stored.get("architectures") or ())
    if family and family not in CONFIG_MAPPING:
        raise families.unusable(name, family, "transformers lacks, and Aspectune runs no code from a model's folder")
    with quiet():
        config = (BertConfig if is_early_bert else AutoConfig).from_pretrained(folder, trust_remote_code=False)
    families.require_usable(name, config)
    config._attn_implementation = None  # these two may name a kernel on the hub
    config._experts_implementation = None
    return config


def describe(name: str, folder: Path) -> Encoder:
    """The facts about an encoder, from its config alone."""
    import torch
    from transformers import AutoModel

    from aspectune.models.fast import fast_family

    config = _load_config(name, folder)
    with quiet(), torch.device("meta"):
        skeleton = AutoModel.from_config(config, trust_remote_code=False)
    family = fast_family(config)
    has_fast_path = family is not None
    return Encoder(
        name=name,
        folder=folder,
        parameters=skeleton.num_parameters(),
        body_parameters=families.body_parameters(skeleton),
        max_length=families.max_length(skeleton),
        vocabulary=config.vocab_size,
        layers=config.num_hidden_layers,
        hidden=config.hidden_size,
        intermediate=families.feed_forward_width(config),
        heads=config.num_attention_heads,
        has_fast_path=has_fast_path,
        extra_score_copies=family.extra_score_copies if family else 0,
        is_gated=bool(family and family.is_gated),
        can_checkpoint=has_fast_path or skeleton.supports_gradient_checkpointing,
        allows_mixed_precision=families.allows_mixed_precision(config),
        summary_token=families.summary_token(config),
    )


def load_tokenizer(folder: Path, hub_name: str | None = None) -> Any:
    """The tokenizer in an encoder's folder. With its name on the hub, missing files are downloaded into that folder."""
    from transformers import AutoTokenizer

    with quiet():
        return AutoTokenizer.from_pretrained(
            hub_name or folder,
            revision=folder.name if hub_name else None,
            config=_load_config(folder, folder),
            trust_remote_code=False,
            truncation_side="right",
            split_special_tokens=True,
        )


def load_weights(folder: Path) -> Any:
    """The encoder with its stored weights, as a model of transformers."""
    import torch
    from safetensors.torch import load_model
    from transformers import AutoModel

    if (folder / _FIRST_PART).is_file():
        encoder = load_blank(folder)
        load_model(torch.nn.ModuleDict({"encoder": encoder}), folder / _FIRST_PART, strict=False)  # without its head
        return encoder
    with quiet():
        encoder, report = AutoModel.from_pretrained(
            folder,
            config=_load_config(folder, folder),
            trust_remote_code=False,
            use_kernels=False,  # else, on CUDA, train() and eval() fetch native code from the hub
            dtype=torch.float32,
            output_loading_info=True,
        )
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        raise InputError(
            f"{folder}: {len(missing)} of the encoder's weights, such as {missing[0]}, are not in its file. "
            "Save the encoder itself with save_pretrained, not a wrapper around it."
        )
    for weight in encoder.parameters():  # a .bin file may hold transposed views, which safetensors cannot save
        weight.data = weight.data.contiguous()
    return encoder


def load_blank(folder: Path) -> Any:
    """The encoder with random weights."""
    import torch
    from transformers import AutoModel

    with quiet():
        return AutoModel.from_config(_load_config(folder, folder), trust_remote_code=False, dtype=torch.float32)
