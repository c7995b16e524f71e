"""The starts that `pretrain` keeps in the user's Aspectune folder, and the one that suits some texts."""

import logging
from collections.abc import Sequence
from pathlib import Path

from aspectune.data.document import Document
from aspectune.data.public_sets import M_ABSA_LANGUAGES
from aspectune.errors import InputError
from aspectune.files import home
from aspectune.inference.metadata import read_metadata
from aspectune.planning.going_on import EarlierModel, learnt_among
from aspectune.spaces.shortlist import language_of

log = logging.getLogger(__name__)

_PREFIX = "start-"
_FEW_LABELS = 1000


def kept_folders() -> dict[int, Path]:
    """By their numbers, which count up."""
    numbered = {path.name.removeprefix(_PREFIX): path for path in (home() / "starts").glob(f"{_PREFIX}*")}
    return {int(number): path for number, path in numbered.items() if number.isdecimal()}


def folder_for_new_start() -> Path:
    """None is ever replaced, as a sweep that began from one needs it to go on."""
    return home() / "starts" / f"{_PREFIX}{max(kept_folders(), default=0) + 1}"


def suitable_start(language: str | None, documents: Sequence[Document]) -> Path | None:
    """The newest kept start that has learnt this language, and that leaves enough of these texts to score on."""
    for _, folder in sorted(kept_folders().items(), reverse=True):
        try:
            start = EarlierModel(folder, read_metadata(folder))
        except InputError as error:
            log.warning("a start is passed over. %s", error)
            continue
        if language and language in {source.language for source in start.metadata.sources}:
            if 2 * len(learnt_among(documents, [start])) <= len(documents):
                return folder
            log.info("The start %s has learnt most of these texts, and is passed over", folder)
    return None


def suggest_a_start(documents: Sequence[Document]) -> None:
    if not 0 < len(documents) < _FEW_LABELS:
        return
    language = language_of([document.text for document in documents])
    if language == "en":
        how = "`aspectune fetch m-absa`, then `aspectune pretrain data/m-absa/*-en`"
    elif language in M_ABSA_LANGUAGES:
        how = f"`aspectune fetch m-absa --language {language}`, then `aspectune pretrain data/m-absa/*-{language}`"
    else:
        how = "`aspectune pretrain FILE...`, on labelled texts of other domains in your language"
    use = "leave out --model" if language else "name it with --model"
    log.info("With %d training text(s), a start helps most. Make one once: %s. Then %s", len(documents), how, use)
