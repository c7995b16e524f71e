from types import SimpleNamespace

import pytest
from helpers import SAMPLE, sample

from aspectune import InputError
from aspectune.planning import encoder_choice
from aspectune.planning.resources import CoreRates, Machine
from aspectune.spaces.overrides import Override
from aspectune.spaces.shortlist import SHORTLISTS, language_of
from aspectune.spaces.sweep_file import load_spec
from aspectune.units import GIB

pytestmark = pytest.mark.usefixtures("any_script")

GERMAN = ["Der Zug war wieder zu spät.", "Das Personal ist sehr freundlich.", "Leider gab es keinen Sitzplatz."] * 20
FRENCH = ["Le train était encore en retard.", "Le personnel est très aimable.", "Il n'y avait plus de place."] * 20


def test_the_language_is_that_of_nearly_all_texts():
    english = [document.text for document in sample("train")[:60]]
    assert list(map(language_of, (english, GERMAN))) == ["en", "de"]
    assert (language_of(FRENCH), language_of(english + GERMAN)) == ("fr", None)


def chosen(settings, gpus=0, missing=()):
    def find_encoder(name):
        if any(part in name for part in missing):
            raise InputError("no such model")

    machine = Machine(2, 32 * GIB, gpus, gpus * 16 * GIB, core_rates=CoreRates(2.5e11, 2.5e11))
    given = {"data.train": str(SAMPLE / "train.jsonl"), **settings}
    spec = load_spec(None, [Override(key, value, "test") for key, value in given.items()])
    spec = encoder_choice.with_encoders(
        spec, find_encoder, lambda _: SimpleNamespace(documents=sample("train")), lambda: machine
    )
    return [name.partition("/")[2] for name in spec.encoder_names]


@pytest.mark.parametrize(
    ("settings", "gpus", "larger"),
    [
        ({}, 0, []),
        ({}, 1, ["roberta-base"]),
        ({"budget.time": "30s"}, 0, []),
        ({"budget.time": "6min"}, 0, ["all-MiniLM-L12-v2"]),  # a base-size one would get too few steps
        ({"budget.time": "20min"}, 0, ["roberta-base"]),
        ({"budget.time": "30min"}, 0, ["roberta-base"]),  # time for three epochs of the large one, but too few steps
        ({"budget.time": "2h"}, 0, ["roberta-large"]),
        ({"budget.time": "40s", "finish.auto": True}, 1, ["roberta-base"]),  # each step takes its time on a GPU too
        ({"budget.time": "10min", "finish.auto": True}, 1, ["roberta-base", "roberta-large"]),
        ({"budget.time": "2h", "resources.memory": "4GiB"}, 0, ["roberta-base"]),
        ({"budget.time": "20min", "finish.max_size": "200MB"}, 0, ["roberta-base", "all-MiniLM-L12-v2"]),
    ],
)
def test_more_time_or_a_gpu_adds_a_larger_encoder(settings, gpus, larger):
    assert chosen(settings, gpus) == ["all-MiniLM-L6-v2", *larger]


def test_an_encoder_that_cannot_be_downloaded_is_passed_over_with_a_note(caplog):
    assert chosen({"budget.time": "2h"}, missing=["L6", "large"]) == ["all-MiniLM-L12-v2", "roberta-base"]
    assert caplog.text.count("is passed over") == 2
    with pytest.raises(InputError, match="Pass --model"):
        chosen({}, missing=["/"])


@pytest.mark.parametrize(
    ("body", "texts", "expected"), [(11e6, 50, "start"), (11e6, 500, "start base large"), (85e6, 50, "v2 v2 start")]
)
def test_a_start_has_rivals_only_of_a_clearly_other_size(body, texts, expected):
    start = SimpleNamespace(name="start", body_parameters=body)
    names = encoder_choice._with_start(SHORTLISTS["English"], start, texts)
    assert " ".join(name.split("-")[-1] for name in names) == expected
