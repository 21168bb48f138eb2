"""Compile each .cu file in this folder to the .ptx file beside it, with NVIDIA's NVRTC.

pip install nvidia-cuda-nvrtc==13.0.88
python3 mithra-cuda/emulator/tests/kernels/regenerate.py
"""

import ctypes
from importlib.metadata import distribution
from pathlib import Path


def load_nvrtc() -> ctypes.CDLL:
    """Open the compiler from its installed package."""
    folder = Path(str(distribution("nvidia-cuda-nvrtc").locate_file("nvidia/cu13/lib")))
    # The compiler opens its builtins by name, which works only once they are loaded.
    ctypes.CDLL(str(folder / "libnvrtc-builtins.so.13.0"))
    return ctypes.CDLL(str(folder / "libnvrtc.so.13"))


def fetch(nvrtc: ctypes.CDLL, program: ctypes.c_void_p, what: str) -> str:
    """Read a program's `PTX` or `ProgramLog`."""
    size = ctypes.c_size_t()
    nvrtc[f"nvrtcGet{what}Size"](program, ctypes.byref(size))
    text = ctypes.create_string_buffer(size.value)
    nvrtc[f"nvrtcGet{what}"](program, text)
    return text.value.decode()


def compile_kernel(nvrtc: ctypes.CDLL, source: Path) -> str:
    """Compile one source file for the compute capability that the emulator reports."""
    program = ctypes.c_void_p()
    name = source.name.encode()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.read_bytes(), name, 0, None, None)
    options = (ctypes.c_char_p * 1)(b"--gpu-architecture=compute_75")
    if nvrtc.nvrtcCompileProgram(program, len(options), options) != 0:
        raise SystemExit(fetch(nvrtc, program, "ProgramLog"))
    ptx = fetch(nvrtc, program, "PTX")
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    return ptx


def main() -> None:
    nvrtc = load_nvrtc()
    for source in sorted(Path(__file__).parent.glob("*.cu")):
        source.with_suffix(".ptx").write_text(compile_kernel(nvrtc, source).rstrip() + "\n")


if __name__ == "__main__":
    main()
