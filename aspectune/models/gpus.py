"""Finding out whether the GPUs that torch counts can be used.

torch also counts a GPU whose driver is too old, or for which it has no kernels. Only an operation shows that.
This file imports nothing of ours, so that it can run as a script, also on a node that lacks Aspectune.
"""

import ctypes
import gc
import json
import subprocess
import sys
from pathlib import Path
from typing import TypedDict

_BUSY = ("out of memory", "busy or unavailable")  # another program has the GPU for now
_SURVEY_SECONDS = 120
_FIRST_GENERATION_WITH_BF16 = 8
_LEAST_CONTEXT_BYTES = 300 * 2**20  # which this process has taken by asking, and which a trial's limit includes
_COMPUTE_MODE, _EXCLUSIVE_PROCESS = 20, 3  # an attribute of a device and one of its values, as cuda.h numbers them


class Gpu(TypedDict):
    memory: int
    free_memory: int  # that no other program holds
    has_bf16: bool
    is_exclusive: bool  # whether it admits only one process
    fault: str | None  # why it cannot be used


def inspect_gpu(index: int) -> Gpu:
    """Try one operation on a GPU, in this process."""
    import torch

    gpu = _unusable(None)
    try:
        properties = torch.cuda.get_device_properties(index)
        gpu["memory"] = gpu["free_memory"] = properties.total_memory
        gpu["has_bf16"] = properties.major >= _FIRST_GENERATION_WITH_BF16
        gpu["is_exclusive"] = _is_exclusive(index)
        torch.ones(1, device=f"cuda:{index}").add(1).item()
        free_memory = torch.cuda.mem_get_info(index)[0] + torch.cuda.memory_reserved(index) + _LEAST_CONTEXT_BYTES
        gpu["free_memory"] = min(free_memory, gpu["memory"])
    except (RuntimeError, AssertionError, torch.cuda.DeferredCudaCallError) as error:
        if not gpu["memory"] or not any(phrase in str(error) for phrase in _BUSY):
            gpu["fault"] = str(error).strip().partition("\n")[0]
    return gpu


def _unusable(fault: str | None) -> Gpu:
    return Gpu(memory=0, free_memory=0, has_bf16=False, is_exclusive=False, fault=fault)


def _is_exclusive(index: int) -> bool:
    """torch does not tell, so this asks the driver that torch has started."""
    try:
        driver = ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    device, mode = ctypes.c_int(), ctypes.c_int()
    driver.cuDeviceGet(ctypes.byref(device), index)
    driver.cuDeviceGetAttribute(ctypes.byref(mode), _COMPUTE_MODE, device)
    return mode.value == _EXCLUSIVE_PROCESS


def release_gpus() -> None:
    """Hand back the GPU memory that this process no longer uses, as later trials plan with the whole GPU."""
    import torch

    if torch.cuda.is_initialized():
        gc.collect()
        torch.cuda.empty_cache()


def survey_script() -> str:
    """A Python program that prints every `Gpu` as JSON."""
    return Path(__file__).read_text(encoding="utf-8")


def survey_gpus() -> list[Gpu]:
    """Inspect every GPU from a process of its own.

    An operation leaves a CUDA context, which would take memory from the trials, or a whole GPU in exclusive mode.
    """
    import torch

    if not torch.cuda.device_count():
        return []
    try:
        done = subprocess.run(
            [sys.executable, "-c", survey_script()], capture_output=True, text=True, timeout=_SURVEY_SECONDS
        )
    except subprocess.TimeoutExpired:
        return [_unusable(f"it did not answer within {_SURVEY_SECONDS} seconds")]
    return read_survey(done.stdout, done.returncode)


def read_survey(output: str, exit_code: int) -> list[Gpu]:
    if exit_code:
        return [_unusable(f"trying it crashed Python with code {exit_code}")]
    gpus: list[Gpu] = json.loads(output.splitlines()[-1])
    return gpus


def fault_message(gpus: list[Gpu], where: str) -> str | None:
    """What to tell the user, if any of these GPUs cannot be used."""
    for index, gpu in enumerate(gpus):
        if gpu["fault"]:
            return (
                f"GPU {index} of {where} cannot be used ({gpu['fault']}). Update its driver, or install a build of "
                "torch that supports the GPU. To leave it out, set CUDA_VISIBLE_DEVICES; "
                "to train on CPUs, pass --set resources.gpus=0."
            )
    return None


if __name__ == "__main__":
    import torch

    sys.stdout.write(json.dumps([inspect_gpu(index) for index in range(torch.cuda.device_count())]))
