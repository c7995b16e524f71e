"""The task `opinions`: one network for all that the data is labelled with.

Four heads read one pass of the encoder. The first tags the words that are targets. `columns.py` describes the other
three, `text_scores.py` gathers what they say of a text, and `decoder.py` makes one list of opinions from that.
"""

from aspectune.tasks.base import Task
from aspectune.tasks.opinions.annotations import WholeOpinions
from aspectune.tasks.opinions.decoder import GivenAspectDecoder, OpinionDecoder
from aspectune.tasks.opinions.examples import OpinionExamples
from aspectune.tasks.opinions.scorer import GivenAspectScorer, OpinionScorer
from aspectune.tasks.pair_polarity import PAIR_POLARITY

_ANNOTATIONS = WholeOpinions()
_EXAMPLES = OpinionExamples(_ANNOTATIONS)

OPINIONS = Task(
    name="opinions",
    role="opinions",
    annotations=_ANNOTATIONS,
    examples=_EXAMPLES,
    decoder=OpinionDecoder(),
    scorer=OpinionScorer(_ANNOTATIONS),
    extra_settings=("threshold", "crf", "category_names"),
    on_given_aspects=Task(
        name="opinions",
        role=PAIR_POLARITY.role,
        annotations=PAIR_POLARITY.annotations,
        examples=_EXAMPLES,
        decoder=GivenAspectDecoder(),
        scorer=GivenAspectScorer(PAIR_POLARITY.annotations),
    ),
)
