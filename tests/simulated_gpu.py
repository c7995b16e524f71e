"""A CUDA GPU for machines that have none.

Its tensors are fakes: they hold real numbers in RAM, and say that they are on `cuda:0`. Like a real GPU, it refuses
an operation on tensors of both devices, and NumPy on its own; it counts its memory, and runs out of it.
torch's FakeTensorMode has no numbers, and in a build without CUDA no backward pass, so it cannot run a trial.
"""

import weakref
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace
from unittest.mock import patch

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

CARD, HOST = torch.device("cuda", 0), torch.device("cpu")
aten = torch.ops.aten
MAY_MIX = {aten.copy_, aten._has_compatible_shallow_copy_type}
MAY_INDEX_FROM_HOST = {aten.index, aten.index_put, aten.index_put_, aten._index_put_impl_}
ASK_AUTOCAST = ("is_autocast_enabled", "get_autocast_dtype")
WAIT = {aten._local_scalar_dense, aten.nonzero, aten.masked_select, aten.equal, aten.bincount, aten._unique2}
LAUNCH_NOTHING = {aten._unsafe_view, aten.empty, aten.empty_like, aten.new_empty, aten.new_empty_strided}


def on_gpu(tensor):
    return getattr(tensor.untyped_storage(), "on_gpu", False)


class SimulatedGpu(TorchDispatchMode):
    def __init__(self, memory, has_bf16, fault):
        super().__init__()
        self.memory, self.has_bf16, self.fault = memory, has_bf16, fault
        self.fraction = 1.0
        self.taken_by_others = self.in_use = self.peak = self.refusals = 0
        self.operators = self.waits = 0
        self.matrix_types = set()
        self.is_default = False  # whether new tensors go on the GPU

    def hold(self, tensor):
        storage = tensor.untyped_storage()
        if on_gpu(tensor):
            return
        if self.fault:
            raise RuntimeError(self.fault)
        if self.in_use + storage.nbytes() > min(self.fraction * self.memory, self.memory - self.taken_by_others):
            self.refusals += 1
            raise torch.OutOfMemoryError("CUDA out of memory.")
        storage.on_gpu = True
        self.in_use += storage.nbytes()
        self.peak = max(self.peak, self.in_use)
        weakref.finalize(storage, self.free, storage.nbytes())

    def free(self, size):
        self.in_use -= size

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        kwargs = dict(kwargs or {})
        inputs = [leaf for leaf in tree_leaves((args, kwargs)) if isinstance(leaf, torch.Tensor)]
        uses_gpu = any(map(on_gpu, inputs))
        if uses_gpu and operator.overloadpacket not in MAY_MIX:
            self.require_one_device(operator, args, inputs)
        if uses_gpu and operator.overloadpacket in (aten.mm, aten.addmm):
            self.matrix_types.add(args[0].dtype)
        is_asked_for = kwargs.get("device") is not None and kwargs["device"].type == "cuda"
        if is_asked_for:
            kwargs["device"] = HOST
        result = operator(*args, **kwargs)
        if uses_gpu or is_asked_for:
            self.count(operator, inputs, is_queued=kwargs.get("non_blocking") or args[-1] is True)
        # The backward pass makes its zeros for the device that C++ sees.
        is_in_backward = torch._C._current_graph_task_id() >= 0 and not inputs and operator != aten.empty.memory_format
        if (
            (uses_gpu and operator.overloadpacket is not aten.copy_)
            or is_asked_for
            or is_in_backward
            or self.is_default
        ):
            for output in tree_leaves(result):
                if isinstance(output, torch.Tensor):
                    self.hold(output)
        return result

    def count(self, operator, inputs, is_queued):
        """Count what would launch a kernel, and what would make the host wait."""
        packet = operator.overloadpacket
        self.operators += not operator.is_view and packet not in LAUNCH_NOTHING
        is_copied_across = packet in (aten.copy_, aten._to_copy) and not all(map(on_gpu, inputs))
        is_masked = packet in MAY_INDEX_FROM_HOST and any(tensor.dtype == torch.bool for tensor in inputs[1:])
        self.waits += packet in WAIT or is_masked or (is_copied_across and not is_queued)

    def require_one_device(self, operator, args, inputs):
        if operator.overloadpacket in MAY_INDEX_FROM_HOST:
            inputs = [args[0], *args[2:3]]
        if any(tensor.ndim and not on_gpu(tensor) for tensor in inputs):
            raise AssertionError(f"{operator} got tensors on the GPU and on the host")
        if "mkldnn" in str(operator):
            raise AssertionError(f"{operator} is for CPUs only")

    def reset_peak(self, device=None):
        self.peak = self.in_use


def tensor_patches():
    base = torch._C.TensorBase

    def to(self, *args, **kwargs):
        is_copied = kwargs.pop("copy", False)
        if args and isinstance(args[0], torch.Tensor):
            args = (args[0].device, args[0].dtype)
        device, dtype, non_blocking, _ = torch._C._nn._parse_to(*args, **kwargs)
        if device is None or (device.type == "cuda") == on_gpu(self):
            return base.to(self, dtype or self.dtype, copy=is_copied)
        if device.type != "cpu":
            return aten._to_copy(self, device=device, dtype=dtype, non_blocking=non_blocking)
        return torch.empty(self.shape, dtype=dtype or self.dtype).copy_(self, non_blocking)

    def numpy(self, **options):
        assert not on_gpu(self), "NumPy cannot read a tensor on the GPU"
        return base.numpy(self, **options)

    return {
        "device": property(lambda self: CARD if on_gpu(self) else base.device.__get__(self)),
        "is_cuda": property(on_gpu),
        "is_cpu": property(lambda self: self.device == HOST),
        "to": to,
        "cpu": lambda self: self.to(HOST),
        "numpy": numpy,
        "pin_memory": lambda self: self,
    }


@contextmanager
def simulated_gpu(memory=16 * 2**30, has_bf16=True, fault=None):
    """`fault` is the error that every operation on the GPU raises."""
    gpu, real_autocast, real_tensor = SimulatedGpu(memory, has_bf16, fault), torch.autocast, torch.tensor

    def autocast(device_type, *args, **kwargs):
        return real_autocast("cpu", *args, **kwargs)

    def tensor(data, device=None, **options):
        return real_tensor(data, **options).to(device) if device else real_tensor(data, **options)

    def for_host(function):
        return lambda device_type="cuda": function("cpu")

    def making_tensors(function):
        """For a function whose C++ makes tensors on its input's device, which it takes for the host."""

        def call(first, *args, **kwargs):
            with patch.object(gpu, "is_default", on_gpu(tree_leaves(first)[0])):
                return function(first, *args, **kwargs)

        return call

    cuda = {
        "_lazy_init": lambda: None,
        "is_available": lambda: True,
        "device_count": lambda: 1,
        "current_device": lambda: 0,
        "is_current_stream_capturing": lambda: False,
        "get_device_properties": lambda device=None: SimpleNamespace(total_memory=memory, major=8 if has_bf16 else 7),
        "get_device_name": lambda device=None: "Simulated gpu",
        "is_bf16_supported": lambda including_emulation=True: has_bf16 or including_emulation,
        "get_per_process_memory_fraction": lambda: gpu.fraction,
        "set_per_process_memory_fraction": lambda fraction: setattr(gpu, "fraction", fraction),
        "mem_get_info": lambda device=None: (memory - gpu.taken_by_others - gpu.in_use, memory),
        "memory_reserved": lambda device=None: gpu.in_use,
        "max_memory_reserved": lambda device=None: gpu.peak,
        "reset_peak_memory_stats": gpu.reset_peak,
        "empty_cache": lambda: None,
    }
    with ExitStack() as stack:
        stack.enter_context(patch.multiple(torch.cuda, **cuda))
        stack.enter_context(patch.multiple(torch.Tensor, **tensor_patches()))
        stack.enter_context(patch.multiple(torch, autocast=autocast, tensor=tensor))
        for module, name in ((torch._C._nn, "pad_sequence"), (torch.nn.functional, "scaled_dot_product_attention")):
            stack.enter_context(patch.object(module, name, making_tensors(getattr(module, name))))
        stack.enter_context(patch.multiple(torch, **{name: for_host(getattr(torch, name)) for name in ASK_AUTOCAST}))
        stack.enter_context(gpu)
        yield gpu


@contextmanager
def fused_kernels():
    """For counting: dropout and attention are one operator each, as on a GPU. Attention loses its dropout."""
    attention = torch.nn.functional.scaled_dot_product_attention

    def fused_attention(query, key, value, attn_mask=None, dropout_p=0.0, **options):
        return attention(query, key, value, attn_mask, **options)

    def fused_dropout(values, p=0.5, training=True, inplace=False):
        return torch.native_dropout(values, p, True)[0] if p and training else values

    with patch.multiple(torch.nn.functional, scaled_dot_product_attention=fused_attention, dropout=fused_dropout):
        yield
