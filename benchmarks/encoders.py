"""Encoders of real sizes with random weights, which take the same time and memory and need no network."""

import random

import transformers

from aspectune.data.document import Document, Opinion
from aspectune.models.encoder import describe, quiet

WORDS, LABELS = 8000, 20
_DEBERTA_V3 = {
    "hidden_size": 768,
    "num_hidden_layers": 12,
    "num_attention_heads": 12,
    "intermediate_size": 3072,
    "relative_attention": True,
    "position_buckets": 256,
    "pos_att_type": ["p2c", "c2p"],
    "share_att_key": True,
    "norm_rel_ebd": "layer_norm",
    "position_biased_input": False,
    "pooler_hidden_size": 768,
}
ENCODERS = {
    "BERT-tiny": (
        "bert",
        {"hidden_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 512},
    ),
    "MiniLM-L6": ("bert", {"hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536}),
    "RoBERTa-base": ("roberta", {"max_position_embeddings": 514}),
    "ModernBERT-base": ("modernbert", {}),
    "MPNet-base": ("mpnet", {"max_position_embeddings": 514}),
    "ELECTRA-small": ("electra", {}),
    "DeBERTa-v3-base": ("deberta-v2", _DEBERTA_V3),
    # This one takes the plain path.
    "RoFormer-small": ("roformer", {"hidden_size": 384, "num_hidden_layers": 6, "intermediate_size": 1536}),
}


def make_encoder(name, folder, tokenizer_of=None, **sizes):
    """Without the name of a model to take the tokenizer of, it knows the words of `made_up_reviews`."""
    kind, own_sizes = ENCODERS[name]
    words = ["[PAD]", "[unused]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *(f"w{number}" for number in range(WORDS))]
    with quiet():
        config = transformers.AutoConfig.for_model(kind, **own_sizes | sizes)
        transformers.AutoModel.from_config(config).save_pretrained(folder)
        if tokenizer_of:
            transformers.AutoTokenizer.from_pretrained(tokenizer_of).save_pretrained(folder)
        else:
            transformers.BertTokenizer(vocab={word: i for i, word in enumerate(words)}).save_pretrained(folder)
    return describe(name, folder)


def made_up_reviews(lengths):
    """A review of each of these numbers of words, with one opinion on its first."""
    rng, documents = random.Random(0), []
    for number, length in enumerate(lengths):
        words = [f"w{rng.randrange(WORDS)}" for _ in range(length)]
        opinion = Opinion(f"category {number % LABELS}", ("positive", "negative")[number % 2], 0, len(words[0]))
        documents.append(Document(number, " ".join(words), opinions=(opinion,)))
    return documents


def skewed_lengths(median, count):
    rng = random.Random(0)
    return [max(2, round(median * rng.lognormvariate(0, 0.6))) for _ in range(count)]
