"""What `precision: auto` becomes, and that a sweep keeps it."""

from dataclasses import replace

import pytest
from helpers import SAMPLE, TINY, play

import aspectune
from aspectune.models.cpu import prefers_bf16, prefers_onednn
from aspectune.planning.inputs import read_inputs
from aspectune.planning.memory_check import MemoryCheck
from aspectune.planning.resources import TrialResources
from aspectune.search.state import attributes
from aspectune.spaces.overrides import Override
from aspectune.spaces.sweep_file import load_spec
from aspectune.units import GIB


@pytest.fixture(scope="module")
def inputs():
    return read_inputs(load_spec(SAMPLE / "demo.yaml", [Override("space.model", TINY, "test")]))


@pytest.mark.parametrize(
    ("capabilities", "onednn", "bf16"),
    [
        ({"cpu_name": "AMD EPYC", "avx512_f": True, "avx512_bf16": True}, True, True),
        ({"cpu_name": "AMD Ryzen", "avx2": True}, False, False),
        ({"cpu_name": "Intel Xeon", "avx512_f": True, "avx512_bf16": True}, False, False),
        ({"cpu_name": "Intel Xeon", "avx512_f": True, "avx512_bf16": True, "amx_bf16": True}, False, True),
        ({"cpu_name": "Apple M2", "bf16": True}, False, False),
    ],
)
def test_each_cpu_gets_its_faster_kernels(capabilities, onednn, bf16):
    assert (prefers_onednn(capabilities), prefers_bf16(capabilities)) == (onednn, bf16)


@pytest.mark.parametrize(
    ("gpus", "has_bf16", "encoder", "expected"),
    [
        (0, True, {"hidden": 384}, "bf16"),
        (0, True, {}, "fp32"),
        (0, False, {"hidden": 384}, "fp32"),
        (0, None, {"hidden": 384}, "fp32"),
        (0, True, {"hidden": 384, "allows_mixed_precision": False}, "fp32"),
        (1, True, {}, "bf16"),
        (1, False, {}, "fp16"),
        (1, None, {}, "auto"),
    ],
)
def test_auto_is_settled_before_any_trial(inputs, gpus, has_bf16, encoder, expected):
    inputs = replace(inputs, encoders={TINY: replace(inputs.encoders[TINY], **encoder)})
    assert MemoryCheck.of(inputs, "auto", TrialResources(1, gpus, 8 * GIB, 1, has_bf16)).precision == expected


def test_auto_stays_fp32_under_a_limit_that_only_fp32_meets(inputs):
    inputs = replace(inputs, encoders={TINY: replace(inputs.encoders[TINY], hidden=384)})
    resources = TrialResources(1, 0, 8 * GIB, 1, has_bf16=True)
    in_fp32 = MemoryCheck.of(inputs, "fp32", resources)
    tight = replace(resources, memory=in_fp32.least_memory(in_fp32.heaviest_config(TINY)) + 1)
    assert MemoryCheck.of(inputs, "auto", tight).precision == "fp32"


@pytest.mark.parametrize(
    ("stored", "ran_on_gpus", "changes", "expected"),
    [("bf16", False, {}, "bf16"), ("fp16", True, {"resources.gpus": 0}, "fp32")],
)
def test_a_sweep_goes_on_in_its_precision_unless_it_leaves_its_gpus(start, stored, ran_on_gpus, changes, expected):
    driver = start(precision=stored, **{"budget.trials": 1})
    play(driver, driver.next_trial(), [0.5])
    driver.study.write(attributes.RAN_ON_GPUS, ran_on_gpus)
    aspectune.open(driver.folder.path).resume(settings=changes, progress=False)
    assert load_spec(driver.folder.sweep_file).precision == expected


def test_the_sweep_file_and_the_winners_config_state_the_precision(sweep):
    assert "precision: fp32" in (sweep.path / "sweep.yaml").read_text()
    assert load_spec(sweep.path / "models" / f"trial-{sweep.best['trial']}" / "config.yaml").precision == "fp32"
