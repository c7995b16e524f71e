"""`review`."""

from aspectune.api.arguments import File, as_path
from aspectune.search.review import Review, review_sweep
from aspectune.search.state.folder import SweepFolder


def review(sweep: File, out: File | None = None) -> Review:
    """List a sweep's labelled texts, from the one whose labels are most likely wrong.

    Args:
        sweep: The folder of `auto`, `finish` or `sweep`.
        out: A new `.xlsx`, `.csv` or `.tsv` file with all the labels, to mend and to train on again.

    Example:
        >>> aspectune.review("sweeps/first", "mend.xlsx").texts[0].predicted
    """
    return review_sweep(SweepFolder(as_path(sweep)), as_path(out) if out else None)
