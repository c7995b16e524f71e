"""Whether an encoder can read some texts at all, which it cannot where its tokenizer lacks their script."""

from collections.abc import Callable, Sequence
from contextlib import suppress

from aspectune.data.document import Document
from aspectune.errors import InputError
from aspectune.models.encoder import Encoder, load_tokenizer
from aspectune.planning.going_on import earlier_models
from aspectune.spaces.shortlist import SHORTLISTS, shortlist_name

_MOST_UNKNOWN = 0.2  # of the letters
_TEXTS, _CHARACTERS = 200, 500  # that are looked at


def unknown_share(encoder: Encoder, documents: Sequence[Document]) -> float:
    """The share of the texts' letters that lie in unknown pieces. Emoji and other marks do not count."""
    texts = [document.text[:_CHARACTERS] for document in documents[:: max(1, len(documents) // _TEXTS)]]
    tokenizer, unknown = load_tokenizer(encoder.folder), 0
    for text, encoding in zip(texts, tokenizer(texts, verbose=False).encodings if texts else (), strict=True):
        pieces = zip(encoding.ids, encoding.offsets, strict=True)
        unknown += sum(_letters(text[start:end]) for piece, (start, end) in pieces if piece == tokenizer.unk_token_id)
    return unknown / max(1, sum(map(_letters, texts)))


def _letters(text: str) -> int:
    return sum(map(str.isalpha, text))


def can_read(encoder: Encoder, documents: Sequence[Document]) -> bool:
    return unknown_share(encoder, documents) <= _MOST_UNKNOWN


def require_known_script(
    names: Sequence[str], documents: Sequence[Document], find_encoder: Callable[[str], Encoder]
) -> None:
    """Refuse an encoder that the user has named, if it would learn from unknown pieces."""
    earlier_models(names)  # which refuses what is no encoder at all
    for name in names:
        if (share := unknown_share(find_encoder(name), documents)) > _MOST_UNKNOWN:
            raise InputError(
                f"model '{name}' reads {share:.0%} of the letters in the training texts as unknown pieces, so it "
                f"cannot learn them. {_advice(documents, find_encoder)}"
            )


def _advice(documents: Sequence[Document], find_encoder: Callable[[str], Encoder]) -> str:
    multilingual = SHORTLISTS[shortlist_name(None)][0].name  # the larger ones have the same pieces
    with suppress(InputError):
        if can_read(find_encoder(multilingual), documents):
            return f"Pass --model {multilingual}, which knows their script."
    return "Pass --model with an encoder that was pretrained on their language."
