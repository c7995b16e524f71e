"""`label`, which has a language model make weak labels."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

from aspectune.api.arguments import Categories, File, SettingsArgument, as_path, checked, overrides_of
from aspectune.api.progress import labelling_progress
from aspectune.data.in_memory import Data, read_data, split_into_parts
from aspectune.data.model_labelled import USUAL_EXAMPLES
from aspectune.data.read import spelt_alike
from aspectune.data.unlabelled import read_unlabelled
from aspectune.settings import LARGEST_WHOLE_NUMBER, Name, Settings
from aspectune.spaces.categories import read_categories
from aspectune.spaces.data_settings import data_settings_of
from aspectune.tasks.opinions import OPINIONS

if TYPE_CHECKING:
    from aspectune.labelling.run import WeakLabels


class _Arguments(Settings):
    endpoint: Name
    llm: Name
    limit: Annotated[int, Field(ge=1, le=LARGEST_WHOLE_NUMBER)]
    max_examples: Annotated[int, Field(ge=0, le=LARGEST_WHOLE_NUMBER)]
    parallel: Annotated[int, Field(ge=1, le=256)]


def label(
    texts: Data,
    *,
    endpoint: str,
    llm: str,
    out: File,
    examples: Data | Sequence[Data] = None,
    categories: Categories = None,
    limit: int | str | None = None,
    max_examples: int | str = USUAL_EXAMPLES,
    parallel: int | str = 8,
    settings: SettingsArgument = None,
    progress: bool = True,
) -> "WeakLabels":
    """Have a language model label texts, for `weak`. Its key, if it needs one, is in ASPECTUNE_LLM_KEY.

    Args:
        texts: A file or a table of unlabelled texts.
        endpoint: The address of an OpenAI-compatible server. The texts and the examples are sent there.
        llm: The model's name on that server.
        out: A file that ends in .jsonl, .csv, .tsv or .xlsx. A second call with it asks only for what is missing.
        examples: Your own labelled texts. With 30 more than `max_examples`, the model is also scored.
        categories: A list of names, `{category: description}`, or a YAML file of either.
        limit: Ask only about the first so many texts.
        parallel: How many requests are under way at once.
        settings: Keys of the sweep file's `data`, as in `{"data.columns.text": "Review"}`.

    Example:
        >>> weak = aspectune.label("more.txt", endpoint=address, llm=name, examples=frame, out="w.csv")
        >>> aspectune.train(out="m", train=frame, weak=weak.file)
    """
    given = {"endpoint": endpoint, "llm": llm, "limit": limit, "max_examples": max_examples, "parallel": parallel}
    arguments = {name: checked(_Arguments, name, value) for name, value in given.items()}
    reading, descriptions = data_settings_of(overrides_of(settings)), read_categories(categories)
    with labelling_progress(progress) as on_progress:
        parts = [] if examples is None else split_into_parts(examples)
        files = spelt_alike(read_data(part, "examples", reading.read_options) for part in parts)
        selected = (OPINIONS.select(reading.preparation.apply(file.documents), file.name) for file in files)
        labelled = [document for documents in selected for document in documents if not document.is_blank]
        unlabelled = read_unlabelled(texts, reading.read_options, reading.preparation)
        from aspectune.labelling.run import LabellingJob, label_texts  # the client is slow to import

        job = LabellingJob(texts=unlabelled, labelled=labelled, categories=descriptions, out=as_path(out), **arguments)
        return label_texts(job, on_progress)
