"""The domains that `pretrain` learns, as one set of training data in which each has categories of its own."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from aspectune.data.document import NO_CATEGORY, Document, categories_in
from aspectune.data.prepare import Preparation
from aspectune.data.public_sets import terms_of
from aspectune.data.read import read_labelled, spelt_alike
from aspectune.data.spelling import folded
from aspectune.errors import InputError
from aspectune.files import sha256
from aspectune.inference.metadata import DomainRecord
from aspectune.planning.training_data import TrainingData
from aspectune.spaces.shortlist import language_of
from aspectune.spaces.spec import SweepSpec
from aspectune.tasks.opinions import OPINIONS
from aspectune.tasks.phrases import default_phrase

_NOT_DATA = (".", "~$", "readme", "licence", "license")  # how such names begin


@dataclass(frozen=True)
class Domain:
    record: DomainRecord
    documents: list[Document]


def files_by_domain(paths: Sequence[Path]) -> dict[str, list[Path]]:
    """A file is a domain, and so is a folder of files. A folder of only folders holds a domain in each."""
    found: dict[Path, list[Path]] = {}
    for path in paths:
        found |= _domains_at(path)
    counts: Counter[str] = Counter()
    named = {}
    for path, files in found.items():
        name = path.name if path.is_dir() else path.stem
        counts[name] += 1
        named[name if counts[name] == 1 else f"{name} ({counts[name]})"] = files
    return named


def _domains_at(path: Path) -> dict[Path, list[Path]]:
    if not path.is_dir():
        return {path.resolve(): [path]}
    inside = sorted(child for child in path.iterdir() if not child.name.lower().startswith(_NOT_DATA))
    if not inside:
        raise InputError(f"{path} holds no files. Name labelled files, or folders of them.")
    files = [child for child in inside if not child.is_dir()]
    if files and files != inside:
        raise InputError(f"{path} holds both files and folders. Name each domain's folder or file, as in {path}/*.")
    return (
        {path.resolve(): files} if files else {key: its for child in inside for key, its in _domains_at(child).items()}
    )


def read_domains(spec: SweepSpec) -> list[Domain]:
    by_domain = files_by_domain(spec.data.train)
    paths = [path for files in by_domain.values() for path in files]
    read = spelt_alike(read_labelled(path, spec.data.read_options) for path in paths)
    spec.data.preparation.require_known([document for file in read for document in file.documents])
    by_path, domains = dict(zip(paths, read, strict=True)), []
    for name, files in by_domain.items():
        prepared = {str(path): spec.data.preparation.apply(by_path[path].documents) for path in files}
        documents = [document for path in prepared for document in OPINIONS.select(prepared[path], path)]
        hashes = {path.name: sha256(path) for path in files}
        language = language_of([document.text for document in documents])
        record = DomainRecord(
            name=name, texts=len(documents), language=language, files=hashes, terms=terms_of(hashes.values())
        )
        domains.append(Domain(record, documents))
    return domains


def training_data_of(domains: Sequence[Domain], spec: SweepSpec) -> TrainingData:
    """Each category is called `DOMAIN: CATEGORY`, and described by its own name, unless the user describes it."""
    descriptions = {folded(category): description for category, description in spec.data.categories.items()}
    documents, phrases, domain_of = [], {}, {}
    for domain in domains:
        name = domain.record.name
        renamed = {category: f"{name}: {category}" for category in categories_in(domain.documents)}
        for category, in_start in renamed.items():
            phrases[in_start] = descriptions.get(folded(category)) or default_phrase(category)
            domain_of[in_start] = name
        for document in domain.documents:
            opinions = document.opinions and tuple(
                replace(opinion, category=renamed.get(opinion.category, NO_CATEGORY)) for opinion in document.opinions
            )
            documents.append(replace(document, opinions=opinions, domain=name))
    if not phrases:
        raise InputError(
            f"{spec.data.train[0]}: no text is labelled with a category. Add a domain that has categories."
        )
    schema = OPINIONS.examples.schema(documents, phrases)
    schema = replace(schema, domains=tuple(domain_of[category] for category in schema.categories))
    data = TrainingData(
        task_name=OPINIONS.name,
        train=documents,
        dev=[],
        schema=schema,
        whole_schema=schema,
        folds=[],
        preparation=Preparation(spec.data.level),
    )
    return data.learning_all_of(documents)
