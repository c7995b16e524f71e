"""`predict --address`, from its flags."""

from argparse import Namespace

from aspectune.api.loading import model_folders
from aspectune.bulk.job import BulkJob
from aspectune.bulk.run import label_in_parts
from aspectune.cli import flags
from aspectune.spaces.categories import read_categories
from aspectune.spaces.read_settings import read_options_of


def predict_on_ray(args: Namespace, output_format: str) -> None:
    job = BulkJob(
        models=model_folders(args.model, *args.then),
        source=args.file,
        read_options=read_options_of(flags.data_overrides(args)),
        is_plain_text=args.text,
        level=args.level or "",
        descriptions=read_categories(args.categories),
        aspects=flags.aspects(args),
        given_aspects=args.given_aspects,
        all_scores=args.all_scores,
        out=args.out,
        output_format=output_format,
        per_opinion=args.per_opinion,
    )
    label_in_parts(job, args.address)
