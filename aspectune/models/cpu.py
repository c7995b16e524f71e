"""Which kernels are the fastest on this CPU. The choice goes by its kind, not by a timing, so all runs agree.

torch sends a product in fp32 to MKL on x86, and to the Arm Compute Library or Accelerate on ARM. Each is tuned for its
CPU, except MKL on AMD. It sends one in bf16 to oneDNN even where that only emulates bf16, which is slower than fp32.
"""

import os
from collections.abc import Mapping
from typing import Any

import torch

# oneDNN keeps a kernel of up to half a MiB for each shape, by default 1,024. One pass needs some 50.
for _cache in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
    os.environ.setdefault(_cache, "160")


def prefers_onednn(capabilities: Mapping[str, Any]) -> bool:
    """Whether oneDNN is faster than torch's default in fp32. MKL leaves half of an AMD core with AVX-512 unused."""
    return "AMD" in capabilities.get("cpu_name", "") and bool(capabilities.get("avx512_f"))


def prefers_bf16(capabilities: Mapping[str, Any]) -> bool:
    """Whether the CPU is sure to multiply matrices faster in bf16.

    On Intel that takes AMX, as its AVX-512 instruction for bf16 may be no faster than fp32. On ARM, only some builds
    of torch reach the bf16 instructions, and the others are far slower than in fp32.
    """
    if capabilities.get("amx_bf16"):
        return True
    return "AMD" in capabilities.get("cpu_name", "") and bool(capabilities.get("avx512_bf16"))


_HAS_ONEDNN = torch.backends.mkldnn.is_available()
_CAPABILITIES: Mapping[str, Any] = getattr(torch.cpu, "get_capabilities", dict)()  # a GPU image may have an older torch

USE_ONEDNN = _HAS_ONEDNN and prefers_onednn(_CAPABILITIES)
HAS_FAST_BF16 = _HAS_ONEDNN and prefers_bf16(_CAPABILITIES)
