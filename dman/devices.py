"""Selection of the device, the precision and the batch size, and guards for device calls."""

import logging
import platform
import re
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

import torch

from dman.errors import DmanError, InputError

BYTES_PER_TOKEN = 500_000  # an upper estimate for the widest head's IG; a failed batch is halved

# Only CUDA's caching allocator raises `torch.OutOfMemoryError`. These are plain `RuntimeError`s.
_GPU_MEMORY_MESSAGE = re.compile(
    "MPS backend out of memory|Invalid buffer size|CUDA error: out of memory|_STATUS_ALLOC_FAILED"
)
_CPU_MEMORY_MESSAGE = re.compile("DefaultCPUAllocator: |Cannot allocate memory")
_MPS_LOCK = threading.RLock()
_cuda_fallback_causes: set[str] = set()


class AllocationError(DmanError):
    """The GPU or the machine is out of memory."""


def select_device(name: str | None = None) -> torch.device:
    """Return the named device, or by default CUDA, else MPS, else the CPU.

    If CUDA is the default and cannot start, this logs a warning and returns the CPU.

    Raises:
        InputError: This machine has no device `name`, or CUDA cannot start on it.
    """
    gpus = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
    available = ["cuda", *gpus] if gpus else []
    if torch.backends.mps.is_available():
        available.append("mps")
    available.append("cpu")
    if name is not None and name.lower() not in available:
        raise InputError(
            f"This machine has no device {name!r}. Use one of: {', '.join(available)}.",
            code="unknown_device",
            device=name,
        )
    device = torch.device(available[0] if name is None else name.lower())
    if device.type != "cuda" or not (cause := _probe_cuda(device)):
        return device
    message = f"CUDA could not start ({cause}). Check the NVIDIA driver and the GPU's free memory"
    if name is not None:
        raise InputError(
            f"{message}, or select the device 'cpu'.", code="device_unavailable", device=name
        )
    if cause not in _cuda_fallback_causes:
        _cuda_fallback_causes.add(cause)
        logging.getLogger(__name__).warning("%s. Running on the CPU instead.", message)
    return torch.device("cpu")


@contextmanager
def guard_device_calls() -> Iterator[None]:
    """Serialize a block's calls to MPS, which is not thread-safe, and translate memory errors.

    It is reentrant, and also works as a decorator. On a machine without MPS it takes no lock.

    Raises:
        AllocationError: The block ran out of memory.
    """
    lock = _MPS_LOCK if torch.backends.mps.is_available() else nullcontext()
    with lock, translate_memory_errors():
        yield


@contextmanager
def translate_memory_errors() -> Iterator[None]:
    """Raise `AllocationError` for an allocation failure, or for an error that one caused."""
    try:
        yield
    except Exception as error:
        # A loader may have reported the failure as a corrupt file.
        cause = error.__cause__ if isinstance(error, DmanError) else error
        message = str(cause) if isinstance(cause, RuntimeError | OSError) else ""
        if isinstance(cause, torch.OutOfMemoryError) or _GPU_MEMORY_MESSAGE.search(message):
            raise AllocationError(
                "The GPU is out of memory. Free some, or select the device 'cpu'.",
                code="gpu_out_of_memory",
            ) from None
        if isinstance(cause, MemoryError) or _CPU_MEMORY_MESSAGE.search(message):
            raise AllocationError(
                "The machine is out of memory. Close other programs, and try again.",
                code="out_of_memory",
            ) from None
        raise


def select_encoder_dtype(device: torch.device) -> torch.dtype:
    """Return bfloat16 if the hardware supports it natively. Emulation is slower than float32."""
    if device.type == "cuda":
        is_native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        is_native = device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.bfloat16 if is_native else torch.float32


def autocast_cpu_bfloat16(enabled: bool) -> AbstractContextManager[object]:
    """Return a context in which a CPU multiplies float32 tensors in bfloat16, if `enabled`.

    Casts are not cached: all threads share that cache, any of them empties it, and gradients are
    rounded differently through a cached cast than through a new one.
    """
    return torch.autocast("cpu", torch.bfloat16, cache_enabled=False) if enabled else nullcontext()


def get_max_batch_tokens(device: torch.device) -> int:
    """Return the padded batch size that fits a CPU's caches or a GPU's free memory."""
    if device.type != "cuda":
        return 1024 if device.type == "cpu" else 4096
    free_bytes, _ = torch.cuda.mem_get_info(device)
    return min(max(free_bytes // BYTES_PER_TOKEN, 512), 32_768)


def describe_hardware(device: torch.device) -> str:
    """Name the processor and its thread count, or the GPU, for the record of a measurement."""
    if device.type != "cpu":
        return describe_device(device, select_encoder_dtype(device))
    processor = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    thread_count = torch.get_num_threads()
    return f"{processor}, {thread_count} {'threads' if thread_count > 1 else 'thread'}"


def describe_device(device: torch.device, dtype: torch.dtype) -> str:
    """Name the device and the encoder's precision, and note a fallback from CUDA."""
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type.upper()
    note = " (CUDA could not start)" if device.type == "cpu" and _cuda_fallback_causes else ""
    return f"{name}, {str(dtype).removeprefix('torch.')}{note}"


def _probe_cuda(device: torch.device) -> str | None:
    """Run a kernel, and return the first line of its error, or None if it succeeds.

    `torch.cuda.device_count` asks NVML, which also counts a GPU that this build cannot use.
    """
    try:
        torch.ones(1, device=device).add(1).item()
    except Exception as error:  # RuntimeError, AssertionError or DeferredCudaCallError
        return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
    return None
