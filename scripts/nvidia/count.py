"""Counts, by pipe, the H100 instructions for one path in our loop and in the baseline's.

DIR holds european_*.ptx and baseline_*.ptx. Each root in a loop stands for two paths. A stretch that a
branch skips counts as never run if it is short, calls a routine or clamps: those are the slow cases
of sqrt and exp, and carries of the counter. Our inner loop, which joins waiting subtrees, counts
once, which is how often it runs on average.
"""

import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from toolkit import TOOLKIT, assemble

SHORT = 16
PIPES = {
    "FP64": r"D(ADD|MUL|FMA|SETP)",
    "FMA": r"F(ADD|MUL|FMA)|IMAD|HFMA2",
    "XU": r"MUFU|I2F$|F2I$|F2F$|FRND",
    "Memory": r"LD|ST",
    "Uniform": r"U|S2UR|R2UR",
    "Branch": r"BRA|BSSY|BSYNC|CALL|NOP",
    "ALU": r"",
}


def listing(ptx: Path) -> list[str]:
    """The kernel's labels and instructions."""
    with tempfile.NamedTemporaryFile(suffix=".cubin") as cubin:
        assemble(ptx, "sm_90", Path(cubin.name))
        text = subprocess.check_output([TOOLKIT / "bin" / "nvdisasm", "-c", cubin.name], text=True)
    found = re.findall(r"^(\.L_x_\d+):|/\*[0-9a-f]{4}\*/\s+(.*?)\s*;", text, re.MULTILINE)
    return [label or instruction for label, instruction in found]


def hot_loop(lines: list[str]) -> list[str]:
    targets = ((at, re.search(r"BRA.*(\.L_x_\d+)", line)) for at, line in enumerate(lines))
    jumps = [(at, lines.index(target[1])) for at, target in targets if target]
    end, start = max(jumps, key=lambda jump: jump[0] - jump[1])
    cold: set[int] = set()
    for at, to in jumps:
        is_rare = to - at <= SHORT + 1 or any(
            re.search("CALL|FMNMX", line) for line in lines[at:to]
        )
        if is_rare and at not in cold:
            cold.update(range(at + 1, to) if start < at < end else ())
    return [lines[at] for at in range(start, end + 1) if at not in cold and lines[at][0] != "."]


def pipe(instruction: str) -> str:
    opcode = re.split(r"[ .]", re.sub(r"^@\S+ ", "", instruction))[0]
    return next(name for name, pattern in PIPES.items() if re.match(pattern, opcode))


def main() -> None:
    print("| | " + " | ".join(PIPES) + " | All |\n" + "|---" * (len(PIPES) + 2) + "|")
    for precision in "f64", "f32":
        for name, stem in ("mithra", "european"), ("baseline", "baseline_european"):
            loop = hot_loop(listing(Path(sys.argv[1]) / f"{stem}_{precision}.ptx"))
            counts, paths = Counter(map(pipe, loop)), 2 * sum("MUFU.RSQ" in line for line in loop)
            cells = [*(counts[key] for key in PIPES), counts.total()]
            print(
                f"| {precision}, {name} | " + " | ".join(f"{n / paths:.1f}" for n in cells) + " |"
            )


if __name__ == "__main__":
    main()
