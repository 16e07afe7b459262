"""The structs and functions of Kx's C headers, through ctypes."""

import ctypes
import functools
import os
from ctypes import POINTER, c_char, c_char_p, c_double, c_int32, c_int64, c_void_p
from pathlib import Path

DEVICES = ("cuda", "cpu", "emulate")
TYPES = (
    "f16",
    "bf16",
    "f32",
    "f64",
    "f8E4M3FN",
    "f8E5M2",
    "i32",
    "i1",
    "i8",
    "i16",
    "i64",
    "c64",
    "c128",
)
SUCCESS, INVALID_ARGUMENT, UNAVAILABLE, OUT_OF_MEMORY, DEVICE_ERROR, COMPILE_ERROR = (
    range(6)
)

# The checkout, or the unpacked bundle.
ROOT = Path(__file__).resolve().parents[2]
# The folder that holds bin/ and lib/.
PREFIX = Path(
    os.environ.get("KX_PREFIX") or (ROOT if (ROOT / "bin").is_dir() else ROOT / "build")
)

Extents = c_int64 * 8


class Buffer(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("type", c_int32),
        ("rank", c_int32),
        ("sizes", Extents),
        ("strides", Extents),
    )


class Context(ctypes.Structure):
    _fields_ = (
        ("version", c_int32),
        ("device", c_int32),
        ("stream", c_void_p),
        ("workspace", c_void_p),
        ("workspace_bytes", c_int64),
        ("status", c_int32),
        ("message", c_char * 512),
    )


class DeviceInfo(ctypes.Structure):
    _fields_ = (
        ("name", c_char * 256),
        ("chip", c_char * 16),
        ("sm_count", c_int64),
        ("shared_bytes_per_block", c_int64),
        ("total_bytes", c_int64),
        ("free_bytes", c_int64),
        ("driver_version", c_int64),
    )


class Matrix(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("type", c_int32),
        ("transposed", c_int32),
        ("ld", c_int64),
        ("batch_stride", c_int64),
    )


class Matmul(ctypes.Structure):
    _fields_ = (
        *((name, c_int64) for name in ("batch", "m", "n", "k")),
        *((name, c_double) for name in ("alpha", "beta")),
        *((name, Matrix) for name in "abcd"),
        ("scratch", c_void_p),
        ("scratch_bytes", c_int64),
        ("flags", c_int64),
        ("bias", c_void_p),
        ("bias_stride", c_int64),
        *((name, c_void_p) for name in ("scale_a", "scale_b", "algorithm", "platform")),
    )


class CompileOptions(ctypes.Structure):
    _fields_ = (
        ("device", c_int32),
        ("autotune", c_int32),
        *((name, c_char_p) for name in ("chip", "gemm", "precision", "dump_dir")),
        ("tuning_db", c_char_p),
        ("uses_cache", c_int32),
    )


Report = ctypes.CFUNCTYPE(None, c_void_p, c_char_p)


_CALL = (POINTER(Context), POINTER(Buffer), POINTER(Buffer))


class ArrayType(ctypes.Structure):
    _fields_ = (
        ("type", c_int32),
        ("rank", c_int32),
        ("sizes", Extents),
        ("is_scalar", c_int64),
    )


class Function(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("num_inputs", c_int32),
        ("num_outputs", c_int32),
        ("inputs", POINTER(ArrayType)),
        ("outputs", POINTER(ArrayType)),
        ("entry", ctypes.CFUNCTYPE(c_int32, *_CALL)),
        ("query", ctypes.CFUNCTYPE(c_int32, *_CALL, POINTER(c_int64))),
    )


class KxError(RuntimeError):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def _load(name: str, signatures: dict[str, tuple[type | None, ...]]) -> ctypes.CDLL:
    """A signature is the result's type, then the arguments'."""
    library = ctypes.CDLL(str(PREFIX / "lib" / name))
    for symbol, (result, *arguments) in signatures.items():
        function = getattr(library, symbol)
        function.restype, function.argtypes = result, arguments
    return library


@functools.cache
def runtime() -> ctypes.CDLL:
    call = (c_int32, POINTER(Context))
    count = POINTER(c_int32)
    return _load(
        "libKxRuntime.so",
        {
            "kxInitContext": (None, POINTER(Context), c_int32),
            "kxProbeCuda": (*call, POINTER(DeviceInfo)),
            "kxAllocate": (*call, c_int64, POINTER(c_void_p)),
            "kxFree": (*call, c_void_p),
            "kxUpload": (*call, c_void_p, c_void_p, c_int64),
            "kxDownload": (*call, c_void_p, c_void_p, c_int64),
            "kxSynchronize": call,
            "kxListMatmulCandidates": (*call, POINTER(Matmul), count, count),
            "kxRunMatmulCandidate": (*call, POINTER(Matmul), c_int32),
        },
    )


@functools.cache
def driver() -> ctypes.CDLL:
    source = (c_char_p, c_int64, c_char_p)
    options = POINTER(CompileOptions)
    return _load(
        "libKxDriver.so",
        {
            "kxProgramCompile": (c_int32, *source, options, POINTER(c_void_p)),
            "kxProgramTune": (
                c_int32,
                *source,
                options,
                Report,
                c_void_p,
                POINTER(c_void_p),
            ),
            "kxProgramDiagnostics": (c_char_p, c_void_p),
            "kxProgramExplanation": (c_char_p, c_void_p),
            "kxProgramFunction": (POINTER(Function), c_void_p, c_int32),
            "kxProgramDestroy": (None, c_void_p),
        },
    )


def make_context(device: str) -> Context:
    context = Context()
    runtime().kxInitContext(context, DEVICES.index(device))
    return context


def check(context: Context, status: int) -> None:
    if status != SUCCESS:
        raise KxError(status, context.message.decode(errors="replace"))


@functools.cache
def probe_gpu() -> DeviceInfo | None:
    """None where there is no GPU. Any other failure raises."""
    context, info = make_context("cuda"), DeviceInfo()
    status = runtime().kxProbeCuda(context, info)
    if status == UNAVAILABLE:
        return None
    check(context, status)
    return info
