"""NVIDIA's tools, as its PyPI packages install them."""

import subprocess
import sysconfig
from pathlib import Path

TOOLKIT = Path(sysconfig.get_path("purelib")) / "nvidia" / "cu13"
ARCHITECTURES = ("sm_75", "sm_90", "sm_120")


def assemble(ptx: Path, architecture: str, cubin: Path) -> str:
    """Runs ptxas, and returns its report of registers and spills."""
    command = [
        TOOLKIT / "bin" / "ptxas",
        "-v",
        "-Werror",
        f"-arch={architecture}",
        ptx,
        "-o",
        cubin,
    ]
    result = subprocess.run([*map(str, command)], capture_output=True, text=True, check=False)
    if result.returncode:
        raise SystemExit(f"{ptx} does not assemble for {architecture}:\n{result.stderr}")
    return result.stderr
