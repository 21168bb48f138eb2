"""Where a job runs. None of them changes a bit of its result."""

from dataclasses import dataclass
from typing import ClassVar

from mithra import _native
from mithra._checks import whole


@dataclass(frozen=True)
class Backend:
    """The base of mithra's own backends."""

    _NAME: ClassVar[str]

    def __post_init__(self) -> None:
        if (threads := getattr(self, "threads", None)) is not None:
            object.__setattr__(self, "threads", whole("threads", threads, 1))
        _native.describe_backend(self._named)

    @property
    def _named(self) -> tuple[str, int | None]:
        return self._NAME, getattr(self, "threads", None)


@dataclass(frozen=True)
class Serial(Backend):
    """The calling thread, one number at a time. Every other backend is tested against it."""

    _NAME = "serial"


@dataclass(frozen=True)
class Cpu(Backend):
    """So many threads, or all cores, with kernels in SIMD."""

    _NAME = "cpu"
    threads: int | None = None


@dataclass(frozen=True)
class Auto(Backend):
    """The default: the GPUs if there are any and the job repays starting them, or else the CPU."""

    _NAME = "auto"
    threads: int | None = None


@dataclass(frozen=True)
class Cuda(Backend):
    """Every visible NVIDIA GPU. It needs the driver, and no toolkit."""

    _NAME = "cuda"

    @property
    def devices(self) -> list[str]:
        """The number and the model of each."""
        return _native.describe_backend(self._named)


@dataclass(frozen=True)
class Hybrid(Backend):
    """Every GPU and the CPU, each taking work as it comes free."""

    _NAME = "hybrid"
    threads: int | None = None
