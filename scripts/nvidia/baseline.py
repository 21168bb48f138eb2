"""Compiles the benchmark's CUDA C baseline to PTX in DIR, with NVRTC."""

import ctypes
import re
import sys
from pathlib import Path

from toolkit import TOOLKIT

SOURCE = Path(__file__).resolve().parents[2] / "benches" / "gpu" / "baseline.cu"


def compile_source(nvrtc: ctypes.CDLL, flags: list[str]) -> str:
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), SOURCE.read_bytes(), b"job.cu", 0, None, None)
    options = (ctypes.c_char_p * len(flags))(*map(str.encode, flags))
    failed = nvrtc.nvrtcCompileProgram(program, len(flags), options)
    product = "nvrtcGetProgramLog" if failed else "nvrtcGetPTX"
    nvrtc[f"{product}Size"](program, ctypes.byref(size))
    text = ctypes.create_string_buffer(size.value)
    nvrtc[product](program, text)
    if failed:
        raise SystemExit(text.value.decode())
    return text.value.decode()


def without_unused_tables(text: str) -> str:
    """cuRAND's header brings a megabyte of tables for its other generators."""

    def keep_if_used(variable: re.Match[str]) -> str:
        return variable[0] if len(re.findall(rf"\b{variable[1]}\b", text)) > 1 else ""

    return re.sub(r"(?m)^\.(?:global|const) \.align \d+ \.\w+ (\w+).*\n", keep_if_used, text)


def main() -> None:
    ctypes.CDLL(str(TOOLKIT / "lib" / "libnvrtc-builtins.so.13.0"))
    nvrtc = ctypes.CDLL(str(TOOLKIT / "lib" / "libnvrtc.so.13"))
    common = ["-arch=compute_75", f"-I{TOOLKIT}/include", f"-I{TOOLKIT}/include/cccl"]
    for name, dates in ("european", []), ("asian", ["-DDATES=252"]):
        for precision, single in ("f64", []), ("f32", ["-DSINGLE"]):
            text = without_unused_tables(compile_source(nvrtc, common + dates + single))
            # The first version that has sm_75, so that older drivers load it too.
            text = text.replace(".version 9.0", ".version 6.3")
            (Path(sys.argv[1]) / f"baseline_{name}_{precision}.ptx").write_text(text)


if __name__ == "__main__":
    main()
